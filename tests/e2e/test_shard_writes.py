"""Writes through smew to three shards, beside the same statements on one server that holds all the rows."""

import datetime
import decimal
import random
import unicodedata
import uuid

import pytest
from harness import Smew
from sharding import FAILURES, Front, code_of, prepared, run, shard_of

MAPS = ["users:id:s1,s2,s3", "orders:user_id:s1,s2,s3", "notes:n:range:10=s1,20=s2,30=s3", "countries:s2"]
MAPS += ["people:name:s1,s2,s3", "offices:region:list:xx=s1,eu=s2,us=s3", "spare:id:s1,s2,s3", "things:k:s1,s2,s3"]
TABLES = {
    "users": "id bigint PRIMARY KEY, name varchar(20), balance decimal(10,2) NOT NULL DEFAULT 5 CHECK (balance >= 0)",
    "orders": "user_id bigint, line int, item varchar(20), amount int, PRIMARY KEY (user_id, line)",
    "notes": "n int, body varchar(20)",
    "countries": "code varchar(2) PRIMARY KEY, user_id bigint",
    "people": "name varchar(8), age int",
    "offices": "region varchar(8), desks int",
}
ROWS = [
    "INSERT INTO users VALUES " + ", ".join(f"({i}, 'user {i % 7}', {i}.25)" for i in range(1, 31)),
    "INSERT INTO orders VALUES " + ", ".join(f"({i % 12 + 1}, {i}, 'item {i % 5}', {i * 3 % 17})" for i in range(40)),
    "INSERT INTO notes VALUES (1, 'a'), (1, 'a'), (1, 'A'), (10, NULL), (11, 'b'), (25, 'c'), (99, 'd'), (NULL, 'e')",
    "INSERT INTO countries VALUES ('de', 3), ('fr', 14), ('it', NULL)",
]


class Pair:
    def __init__(self, front, whole, shards):
        self.front, self.dialect, self.shards = front, whole.dialect, shards
        self.ours, self.theirs = front.log_in(self.dialect), whole.connect()
        self.direct = [shard.connect() for shard in shards]

    def both(self, sql, values=None, ordered=True):
        """Both give the same rows, or count, or kind of error."""
        outcomes = []
        for connection in self.ours, self.theirs:
            try:
                outcome = run(connection, sql, values)
                outcomes.append(outcome if ordered or isinstance(outcome, int) else sorted(outcome, key=repr))
            except FAILURES as error:
                outcomes.append(("error", code_of(error)))
                self.message = str(error) if connection is self.ours else self.message
        assert repr(outcomes[0]) == repr(outcomes[1]), (sql, self.message)
        return outcomes[0]

    message = ""

    def held(self, table):
        """The rows of each shard, read there."""
        return [
            run(link, f"SELECT * FROM {table}") for link in (self.direct[1:2] if table == "countries" else self.direct)
        ]

    def check_rows(self):
        for table in TABLES:
            held = self.held(table)
            ours = [row for rows in held for row in rows]
            assert sorted(ours, key=repr) == sorted(run(self.theirs, f"SELECT * FROM {table}"), key=repr), table
            for i, rows in enumerate(held):
                if table in ("users", "orders"):
                    assert all(shard_of(row[0], 3) == i for row in rows)
                assert table != "notes" or all(min(max((row[0] or 0) - 1, 0) // 10, 2) == i for row in rows)

    def refused(self, sql, words):
        with pytest.raises(FAILURES, match=words):
            run(self.ours, sql)


@pytest.fixture(scope="module", params=["postgres_server", "mariadb_server"])
def running(request, tmp_path_factory):
    server = request.getfixturevalue(request.param)
    shards = [server.database() for _ in range(3)]
    with Front(Smew(tmp_path_factory.mktemp("shards")), [shard.url for shard in shards], MAPS) as front:
        pair = Pair(front, server.database(), shards)
        for table, columns in TABLES.items():
            for connection in pair.ours, pair.theirs:
                run(connection, f"CREATE TABLE {table} ({columns})")
        yield pair
        for connection in pair.ours, pair.theirs, *pair.direct:
            connection.close()


@pytest.fixture
def pair(running):
    for connection in running.ours, running.theirs:
        for statement in "ROLLBACK", "DROP TABLE IF EXISTS spare", *(f"DELETE FROM {table}" for table in TABLES), *ROWS:
            run(connection, statement)
    yield running
    running.check_rows()
    assert prepared(running.shards[0]) == 0


def test_the_hash_is_the_documented_one():
    assert [shard_of(key, 2**64) for key in (1, 42, -1, "abc")] == [
        0x89CD31291D2AEFA4,
        0xFF3ADD6B3789DAEF,
        0x8CF51A8BFCA3883D,
        0xE71FA2190541574B,
    ]


CHANGES = [
    "INSERT INTO users (name, id) VALUES ('a', 100), ('b', -101), ('c', '102'), ('d', 100 + 3), ('e', 104.0)",
    "INSERT INTO users VALUES (200, 'new', 1), (201, 'new', 1), (202, 'new', 1), (7, 'taken', 1)",
    "INSERT INTO users VALUES (200, 'new', 1), (201, 'new', 1), (202, 'new', -1)",
    "INSERT INTO users VALUES (99999999999999999999, 'too large', 1)",
    "INSERT INTO users (id, balance) VALUES ((SELECT max(id) + 1 FROM users), (SELECT avg(amount) FROM orders))",
    "INSERT INTO users (id, name, balance) SELECT id + 1000, upper(name), balance / 3 FROM users",
    "INSERT INTO notes SELECT amount, item FROM orders WHERE line < 9",
    "INSERT INTO countries SELECT concat('x', id), id FROM users WHERE id < 8",
    "INSERT INTO users (id) SELECT id FROM users WHERE id < 0 AND id > 0",
    "UPDATE users SET balance = balance + 1",
    "UPDATE users SET balance = balance - 20",
    "UPDATE users SET name = 'user 1' WHERE id IN (1, 2, 3, 8)",
    "UPDATE users SET id = 4, name = 'same key' WHERE id = 4",
    "UPDATE users SET balance = balance * 2 WHERE id IN (SELECT user_id FROM orders WHERE amount > 12)",
    "UPDATE users SET balance = 0 WHERE id NOT IN (SELECT user_id FROM countries)",
    "UPDATE users SET balance = balance + (SELECT max(n) FROM notes) WHERE name = 'user 2'",
    "UPDATE users SET name = (SELECT min(item) FROM orders WHERE amount = users.id) WHERE id < 20",
    "UPDATE orders SET amount = CASE WHEN amount IN (SELECT n FROM notes) THEN -1 ELSE amount + 1 END",
    "UPDATE notes SET body = 'x' WHERE n IN (SELECT id FROM users WHERE id < 12)",
    "UPDATE countries SET user_id = (SELECT count(*) FROM users) WHERE code <> 'de'",
    "UPDATE orders SET item = 'done', amount = (SELECT max(id) FROM users WHERE id = line) WHERE item = 'item 2'",
    "UPDATE orders SET line = line + 100, amount = (SELECT max(id) FROM users WHERE id = amount) WHERE user_id > 6",
    "UPDATE users SET id = 500 WHERE id = 5",
    "UPDATE users SET id = 501, balance = balance + 1 WHERE id = 6",
    "UPDATE users SET id = id + 5000 WHERE id BETWEEN 10 AND 25",
    "UPDATE users SET id = 2 WHERE id = 1",
    "UPDATE users SET id = 3 WHERE id = 1",
    "UPDATE notes SET n = 30 - n",
    "UPDATE notes SET n = NULL WHERE body = 'b'",
    "DELETE FROM orders WHERE amount < 3",
    "DELETE FROM orders WHERE EXISTS (SELECT 1 FROM notes WHERE n = orders.amount)",
    "DELETE FROM notes WHERE n < (SELECT avg(amount) FROM orders)",
    "DELETE FROM users WHERE id = 3",
    "DELETE FROM users WHERE id IN (SELECT user_id FROM countries)",
]
OWN_CHANGES = {
    "postgresql": [
        "INSERT INTO users (id) VALUES (70), (71), (72), (73), (74), (75), (76) RETURNING id, balance",
        "INSERT INTO users (id) SELECT id FROM users WHERE false RETURNING id",
        "INSERT INTO users (id, name) VALUES (1, 'x'), (2, 'y'), (90, 'z') ON CONFLICT"
        " (id) DO UPDATE SET name = excluded.name",
        "INSERT INTO users (id) VALUES (1), (2), (91) ON CONFLICT DO NOTHING RETURNING id",
        "WITH big AS (SELECT * FROM orders WHERE amount > 14) INSERT INTO notes SELECT line, item FROM big",
        "UPDATE public.USERS u SET name = c.code FROM countries c WHERE c.user_id = u.id"
        " AND c.code = 'fr' RETURNING u.id, name",
        "UPDATE users SET balance = o.amount FROM orders o WHERE o.line = users.id AND users.id < 9",
        "UPDATE users SET id = id + 300 WHERE id < 5 RETURNING *",
        "UPDATE users SET name = 'none' WHERE id IN (SELECT -n FROM notes) RETURNING id",
        "DELETE FROM orders USING notes WHERE notes.n = orders.amount",
        "DELETE FROM orders WHERE amount = 3 RETURNING line",
        "WITH gone AS (DELETE FROM countries WHERE code = 'de' RETURNING code) SELECT * FROM gone",
    ],
    "mysql": [
        "INSERT INTO users SET name = 'set', id = 60",
        "INSERT INTO users SET name = 'set', id = 60 + 1",
        "INSERT IGNORE INTO users (id) VALUES (1), (2), (3), (91), (NULL)",
        "INSERT INTO users (id, name) VALUES (1, 'user 1'), (2, 'y'), (90, 'z') ON"
        " DUPLICATE KEY UPDATE name = VALUES(name)",
        "REPLACE INTO users (id, name) VALUES (1, 'r'), (2, 'r'), (92, 'r')",
        "UPDATE users SET balance = 1, name = balance WHERE id > 25",
        "UPDATE users SET balance = 7 ORDER BY balance DESC, id LIMIT 4",
        "UPDATE users u JOIN countries c ON c.user_id = u.id SET u.name = c.code",
        "UPDATE users u JOIN orders o ON o.line = u.id SET u.name = 'j', u.balance = o.amount WHERE u.name <> 'j'",
        "UPDATE users SET id = id + 1 ORDER BY id DESC",
        "UPDATE users u JOIN orders o ON o.user_id = u.id SET o.item = u.name",
        "UPDATE notes SET body = 'upper' WHERE BINARY body = 'A' AND n IN (SELECT id FROM users)",
        "DELETE FROM orders ORDER BY amount, line LIMIT 7",
        "DELETE o FROM orders o JOIN notes ON notes.n = o.amount",
        "DELETE users FROM users LEFT JOIN orders ON orders.line = users.id WHERE orders.line IS NULL AND id > 10",
    ],
}


def test_changes_equal_one_servers(pair):
    for sql in CHANGES + OWN_CHANGES[pair.dialect]:
        for connection in pair.ours, pair.theirs:
            run(connection, "BEGIN")
        outcome = pair.both(sql, ordered=sql.startswith("INSERT"))
        if pair.dialect == "mysql" or not isinstance(outcome, tuple):
            table = min((table for table in TABLES if table in sql.lower()), key=sql.lower().index)
            pair.both(f"SELECT * FROM {table}", ordered=False)
        for connection in pair.ours, pair.theirs:
            run(connection, "ROLLBACK")
    pair.check_rows()
    for sql in CHANGES + OWN_CHANGES[pair.dialect]:
        pair.both(sql, ordered=sql.startswith("INSERT"))
        pair.check_rows()


def test_seeded_changes_equal_one_servers(pair):
    rng = random.Random(9)

    def condition():
        n = rng.randrange(40)
        some = f"SELECT {rng.choice(['amount FROM orders', 'user_id FROM orders', 'n FROM notes'])}"
        return rng.choice(
            [f"id = {n}", f"id = '{n}'", f"id % 5 = {n % 5}", f"id IN ({n}, {n + 1})", f"id > {n} AND id IN ({some})"]
        )

    for _ in range(120):
        rows = ", ".join(f"({rng.randrange(60)}, 'n{rng.randrange(9)}')" for _ in range(rng.randrange(1, 4)))
        pair.both(
            rng.choice(
                [
                    f"INSERT INTO users (id, name) VALUES {rows}",
                    f"INSERT INTO notes VALUES {rows}",
                    f"UPDATE users SET balance = balance + {rng.randrange(-9, 9)} WHERE {condition()}",
                    f"UPDATE users SET id = {rng.randrange(60)} WHERE id = {rng.randrange(60)}",
                    f"UPDATE notes SET n = n + {rng.randrange(-9, 9)} WHERE n % 3 = {rng.randrange(3)}",
                    f"DELETE FROM users WHERE {condition()} AND balance < 9",
                ]
            )
        )


def test_rows_without_a_key_are_not_found_by_what_was_just_assigned(pair):
    text = "body = 'x'"
    number = "n = (SELECT max(line) FROM orders WHERE amount = n)"
    if pair.dialect == "mysql":
        pair.refused(f"UPDATE notes SET {text}, {number} WHERE body <> 'x'", "needs a primary key")
    assert pair.both(f"UPDATE notes SET {number}, {text} WHERE body <> 'x'") == 7


def test_a_large_insert_goes_in_batches_and_fails_whole(pair):
    rows = ", ".join(f"({i}, 0, '{'x' * 20}', 1)" for i in range(100, 45_000))
    assert pair.both(f"INSERT INTO orders VALUES {rows}, (100, 0, 'again', 1)")[0] == "error"
    assert [len(held) for held in pair.held("orders")] == [
        sum(shard_of(i % 12 + 1, 3) == s for i in range(40)) for s in range(3)
    ]


def test_text_keys_are_folded_by_the_collation(pair):
    names = ["abc", "ABC", "ábc", "abc  ", "Straße", "strase", "O'x\\y", "", " ", "日本", "😀", "12345678   ", None]
    for name in names:
        pair.both("INSERT INTO people VALUES (%s, 1)", (name,))
        pair.both("INSERT INTO offices VALUES (%s, 1), ('EU', 2), ('us', 3)", (name,))
    for name in [*names, "12345678", "ÀBÇ", "😁"]:
        pair.both("SELECT count(*) FROM people WHERE name = %s", (name,))
        pair.both("UPDATE people SET age = age + 1 WHERE name = %s", (name,))
    pair.both("SELECT count(*) FROM offices WHERE region = 'eu'")
    for i, rows in enumerate(pair.held("people")):
        for name in (name for name, _ in rows if name in names[:4]):
            folded = unicodedata.normalize("NFD", name).encode("ascii", "ignore").decode().lower().rstrip()
            assert shard_of(folded if pair.dialect == "mysql" else name, 3) == i
    assert {row[0] for row in pair.held("offices")[2]} == {"us"}
    assert {row[0] for row in pair.held("offices")[1]} == ({"EU"} if pair.dialect == "mysql" else set())
    assert {"abc", None} < {row[0] for row in pair.held("offices")[0]}


def test_a_moved_row_keeps_every_value(pair):
    is_mysql = pair.dialect == "mysql"
    kinds = (
        "b blob, f float, t timestamp(6) NULL, e enum('a','b'), bits bit(9)"
        if is_mysql
        else "b bytea, f real, t timestamptz, e text[], bits bool"
    )
    run(
        pair.ours,
        f"CREATE TABLE spare (id int PRIMARY KEY, s text, d double precision, {kinds},"
        " twice int GENERATED ALWAYS AS (id * 2) STORED)",
    )
    values = ("it's \\ 😀", 0.1 + 0.2, bytes(range(256)), 16777215, datetime.datetime(2026, 1, 2, 3, 4, 5, 6))
    values += ("b", 257) if is_mysql else (["a,b", None], True)
    run(pair.ours, "INSERT INTO spare (id, s, d, b, f, t, e, bits) VALUES (1, %s, %s, %s, %s, %s, %s, %s)", values)
    query = "SELECT s, d, b, f - 16777000, t, e, bits, twice - id * 2 FROM spare"
    before = run(pair.direct[shard_of(1, 3)], query)
    target = next(key for key in range(2, 9) if shard_of(key, 3) != shard_of(1, 3))
    assert run(pair.ours, f"UPDATE spare SET id = {target}") == 1
    assert [run(link, query) for link in pair.direct] == [before if i == shard_of(target, 3) else [] for i in range(3)]
    assert before[0][:4] == (values[0], values[1], values[2], 215)


def test_uuid_and_date_keys_have_one_spelling(pair):
    key = uuid.UUID(int=0xABCDEF_1234_1234_8234_123456789ABC)
    for kind, stored, spellings in [
        ("uuid", key, [str(key), str(key).upper(), key.hex]),
        ("date", datetime.date(2026, 1, 5), ["2026-01-05", "2026-1-5"]),
    ]:
        run(pair.ours, f"CREATE TABLE things (k {kind})")
        run(pair.ours, "INSERT INTO things VALUES (%s)", (stored,))
        assert len(pair.held("things")[shard_of(str(stored), 3)]) == 1
        assert [run(pair.ours, f"SELECT count(*) FROM things WHERE k = '{text}'") for text in spellings] == [
            [(1,)]
        ] * len(spellings)
        run(pair.ours, "DROP TABLE things")


def test_forwarded_queries_equal_one_servers(pair):
    for sql in [
        "SELECT * FROM users WHERE id = 3",
        "SELECT count(*), 1+1, max( balance ), 'a', NULL, balance/3 /* why */ FROM users"
        " WHERE id = '3' GROUP BY balance",
        "SELECT u.name, o.* FROM users u JOIN orders o ON o.user_id = u.id WHERE u.id = 4 ORDER BY line",
        "SELECT * FROM countries ORDER BY code FOR UPDATE",
        "SELECT missing FROM countries",
    ]:
        pair.both(sql)
        if "missing" not in sql:
            names = []
            for connection in pair.ours, pair.theirs:
                with connection.cursor() as cursor:
                    cursor.execute(sql)
                    names.append([column[0] for column in cursor.description])
            assert names[0] == names[1]
            assert [row[0] for row in run(pair.ours, f"EXPLAIN {sql}")] == ["forward"]
    assert run(pair.ours, "SELECT USERS.name, main.Users.id FROM main.Users WHERE id = 8") == [("user 1", 8)]
    assert [row[1] for row in run(pair.ours, "EXPLAIN DELETE FROM users WHERE id > 3")] == ["s1", "s2", "s3"]


def test_prepared_statements_follow_their_values(pair):
    if pair.dialect == "mysql":
        run(pair.ours, "SET time_zone = '+02:00'")
        assert run(pair.ours, "SELECT from_unixtime(0) FROM users WHERE id = 1") == [
            (datetime.datetime(1970, 1, 1, 2),)
        ]
        run(pair.ours, "SET time_zone = '+00:00'")
        return
    for binary in False, True:
        for key in range(1, 12):
            for sql, values in [
                ("SELECT id, name, balance, id > 3, date '2026-01-01' + id::int FROM users WHERE id = %s", (key,)),
                ("SELECT count(*) FROM users WHERE id < %s", (key,)),
                (
                    "UPDATE users SET balance = balance + %s WHERE id = %s RETURNING balance",
                    (decimal.Decimal("0.5"), str(key)),
                ),
                ("INSERT INTO notes VALUES (%s, %s), (%s, 'b') RETURNING *", (key, "it's", key * 3)),
            ]:
                ours, theirs = (
                    link.execute(sql, values, prepare=True, binary=binary).fetchall()
                    for link in (pair.ours, pair.theirs)
                )
                assert ours == theirs, sql


def test_copy_and_variables_reach_shards(pair):
    for connection in pair.ours, pair.theirs:
        if pair.dialect == "mysql":
            run(connection, "SET @last = (SELECT max(id) FROM users)")
            assert run(connection, "DELETE FROM users WHERE id = @last") == 1
            continue
        with connection.cursor().copy("COPY users (name, id) FROM STDIN") as copy:
            copy.write("".join(f"a\\t{i}\t{i}\n" for i in range(100, 130)))


def test_savepoints_span_shards(pair):
    for connection in pair.ours, pair.theirs:
        for sql in [
            "BEGIN",
            "UPDATE users SET balance = 1 WHERE id = 1",
            "SAVEPOINT a",
            "UPDATE users SET balance = 2",
            "SAVEPOINT b",
            "DELETE FROM orders",
            "ROLLBACK TO SAVEPOINT b",
            "RELEASE SAVEPOINT b",
            "DELETE FROM notes",
            "ROLLBACK TO SAVEPOINT a",
            "UPDATE users SET name = 'kept' WHERE id < 9",
            "SAVEPOINT c",
        ]:
            run(connection, sql)
    assert pair.both("INSERT INTO users (id) VALUES (80), (81), (82), (83), (2)")[0] == "error"
    for connection in pair.ours, pair.theirs:
        if pair.dialect == "postgresql":
            run(connection, "ROLLBACK TO c")
        run(connection, "COMMIT")


def test_a_failed_postgresql_transaction_commits_nothing(pair):
    for connection in pair.ours, pair.theirs:
        run(connection, "BEGIN")
        run(connection, "UPDATE users SET balance = balance + 1")
        with pytest.raises(FAILURES):
            run(connection, "UPDATE users SET balance = -1 WHERE id = 9")
        try:
            run(connection, "COMMIT")
        except FAILURES as error:
            assert "rolled back" in str(error)


def test_own_tables_and_backends_are_not_written_together(pair):
    run(pair.ours, "CREATE TABLE IF NOT EXISTS own (id bigint)")
    for first, second in (
        ("INSERT INTO own VALUES (1)", "DELETE FROM users"),
        ("DELETE FROM users", "INSERT INTO own VALUES (1)"),
    ):
        run(pair.ours, "BEGIN")
        run(pair.ours, first)
        pair.refused(second, "cannot write both")
        run(pair.ours, "ROLLBACK")
    assert run(pair.ours, "INSERT INTO own SELECT id FROM users WHERE id < 4") == 3
    assert run(pair.ours, "DELETE FROM users WHERE id IN (SELECT id FROM own)") == run(
        pair.theirs, "DELETE FROM users WHERE id < 4"
    )
    run(pair.ours, "DROP TABLE own")


def test_what_shards_cannot_keep_is_refused(pair):
    counter = "int AUTO_INCREMENT PRIMARY KEY" if pair.dialect == "mysql" else "serial"
    for sql, words in [
        ("CREATE TABLE spare (id int, email varchar(9) UNIQUE)", "must include its shard key"),
        ("CREATE TABLE spare (id int, a int, CONSTRAINT p PRIMARY KEY (a))", "must include its shard key"),
        (f"CREATE TABLE spare (id {counter})", "auto-increment"),
        ("CREATE TABLE spare (a int)", "needs the column id"),
        ("CREATE TABLE spare (id int, a bigint REFERENCES users (id))", "foreign key"),
        ("CREATE TABLE spare AS SELECT * FROM users", "cannot be used"),
        ("CREATE UNIQUE INDEX i ON users (name)", "must include its shard key"),
        ("ALTER TABLE users ADD CONSTRAINT u UNIQUE (name)", "must include its shard key"),
        ("ALTER TABLE users ADD x int, ADD COLUMN y int UNIQUE", "must include its shard key"),
        ("ALTER TABLE users DROP COLUMN id", "shard key"),
        ("ALTER TABLE users RENAME COLUMN id TO other", "shard key"),
        ("ALTER TABLE users RENAME TO other", "cannot be used"),
        ("INSERT INTO users (name) VALUES ('a')", "must give its shard key"),
        ("INSERT INTO users (id) VALUES ('one')", "takes a whole number|invalid input syntax for type bigint"),
        ("CREATE VIEW v AS SELECT * FROM users", "in this place"),
    ]:
        pair.refused(sql, words)
    for link in pair.direct:
        run(link, "CREATE TABLE spare (id int, email varchar(9) UNIQUE)")
    pair.refused("INSERT INTO spare VALUES (1, 'a')", "omits the shard key")
    assert run(pair.ours, "SELECT * FROM spare") == []


def test_ddl_reaches_every_shard_and_reports_those_that_failed(pair):
    run(pair.direct[1], "CREATE TABLE spare (id int, a int)")
    pair.refused("CREATE TABLE spare (id int, a int)", "exists; it failed on s2, and took effect on s1, s3")
    run(pair.ours, "INSERT INTO spare VALUES (1, 1), (2, 2), (3, 3)")
    assert run(pair.ours, "SELECT * FROM spare WHERE id = %s", (1,)) == [(1, 1)]
    for sql in [
        "ALTER TABLE Spare ADD COLUMN b varchar(3) DEFAULT 'x', ALTER COLUMN a SET DEFAULT 4",
        "CREATE UNIQUE INDEX spare_ab ON spare (a, id)",
        "DROP INDEX spare_ab" + (" ON spare" if pair.dialect == "mysql" else ""),
        "ALTER TABLE spare RENAME COLUMN b TO c",
    ]:
        run(pair.ours, sql)
    assert run(pair.ours, "SELECT * FROM spare WHERE id = %s", (1,)) == [(1, 1, "x")]
    listed = "SELECT column_name FROM information_schema.columns WHERE table_name = 'spare' ORDER BY ordinal_position"
    assert run(pair.ours, listed) == [("id",), ("a",), ("c",)]
    names = run(
        pair.ours,
        "SHOW TABLES" if pair.dialect == "mysql" else "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
    )
    assert {name for (name,) in names} == {*TABLES, "spare"}
    run(pair.ours, "TRUNCATE TABLE spare")
    assert pair.held("spare") == [[], [], []]


def test_postgresql_defines_inside_a_transaction(pair):
    for ending, exists in ("ROLLBACK", False), ("COMMIT", True):
        for sql in (
            "BEGIN",
            "CREATE TABLE spare (id int PRIMARY KEY)",
            "INSERT INTO spare VALUES (1), (2), (3), (4)",
            ending,
        ):
            run(pair.ours, sql)
        if pair.dialect == "mysql":  # where DDL commits
            assert sum(map(len, pair.held("spare"))) == 4
            return
        assert [run(link, "SELECT to_regclass('spare') IS NOT NULL") for link in pair.direct] == [[(exists,)]] * 3
