"""A smew over three shards beside one server that holds all the rows, and the comparison of their answers."""

import decimal
import unicodedata
from collections import Counter

import psycopg
import pymysql
import shard_queries
from serving import Server

FAILURES = (psycopg.Error, pymysql.Error)
ICU = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"


class Twins:
    """`maps` are the values of --shard, over the backends s1, s2 and s3."""

    def __init__(self, smew, server, maps, *options, database="", shards=None):
        self.dialect, self.whole = server.dialect, server.database(database)
        self.shards = shards or [server.database(database) for _ in range(3)]
        options += tuple(f"--backend={shard.url}?name=s{i + 1}" for i, shard in enumerate(self.shards))
        options += tuple(f"--shard={text}" for text in maps)
        self.smew, self.server = smew, Server(smew, *options, listeners=("http", "postgres", "mysql"))
        self.ours, self.theirs = self.connect(), self.whole.connect()
        if self.dialect == "postgresql":
            self.ours.prepare_threshold = self.theirs.prepare_threshold = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.ours.close()
        self.theirs.close()
        self.server.stop()

    def connect(self, dialect=None, token=None):
        login = {"host": "127.0.0.1", "user": "smew", "password": token or self.server.token, "autocommit": True}
        if (dialect or self.dialect) == "mysql":
            return pymysql.connect(port=self.server.ports["mysql"], charset="utf8mb4", **login)
        return psycopg.connect(port=self.server.ports["postgres"], dbname="smew", **login)

    def change(self, *statements):
        for statement in statements:
            fetch(self.theirs, statement)
            fetch(self.ours, statement)

    def rows(self, sql):
        return fetch(self.ours, sql)[1]

    def check(self, sql):
        """Both give the same names and the same rows, in the same order, down to a decimal's places."""
        ours, theirs = fetch(self.ours, sql), fetch(self.theirs, sql)
        assert repr(ours) == repr(theirs), sql
        return ours[1]

    def plan(self, sql):
        """What each backend gets, as {backend: [SQL]}, without the quotes."""
        found = {}
        for _, backend, text in self.rows(f"EXPLAIN {sql}"):
            found.setdefault(backend, []).append(text.replace('"', "").replace("`", ""))
        return found


def fetch(connection, sql):
    """The names of the columns, and the rows."""
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return (
            ([column[0] for column in cursor.description], list(cursor.fetchall())) if cursor.description else ([], [])
        )


def fold(value):
    """What utf8mb4_general_ci sees of the texts in shard_queries."""
    if not isinstance(value, str):
        return value
    plain = unicodedata.normalize("NFD", value.replace("ß", "s"))
    return "".join(c for c in plain if not unicodedata.combining(c)).upper().rstrip(" ")


def is_same(query, ours, theirs, is_mysql):
    """Numbers must be equal to the last digit, and of one type."""

    def seen(rows, folds):
        return [tuple((type(v), fold(v) if f else v) for v, f in zip(row, folds, strict=True)) for row in rows]

    loose = [value.is_loose for value in query.values]
    if Counter(seen(ours, loose)) != Counter(seen(theirs, loose)):
        return False
    return not query.is_ordered or seen(ours, [is_mysql] * len(loose)) == seen(theirs, [is_mysql] * len(loose))


def compare_seeded(smew, server, seed, count, database=""):
    """Fails if any query's answer differs, or more than 2% are refused. Gives the number of each outcome."""
    maps = [f"{table}:{where}" for table, (where, _, _) in shard_queries.TABLES.items()]
    outcomes, reports = Counter(), {"different": [], "refused": []}
    with Twins(smew, server, maps, database=database) as twins, decimal.localcontext(prec=100):
        twins.change(*shard_queries.make_tables(seed))
        generator = shard_queries.Generator(server.dialect, seed)
        while outcomes.total() - outcomes["invalid"] < count:
            query = generator.statement()
            try:
                theirs = fetch(twins.theirs, query.sql)[1]
            except FAILURES:
                outcomes["invalid"] += 1
                assert outcomes["invalid"] < 20 + count / 20, f"the server itself refuses too many, such as {query.sql}"
                continue
            try:
                ours = twins.rows(query.sql)
                outcome = "different"
                if is_same(query, ours, theirs, server.dialect == "mysql"):
                    outcome = "equal" if theirs else "equal and empty"
                detail = f"ours only {list(Counter(ours) - Counter(theirs))[:4]}, "
                detail += f"theirs only {list(Counter(theirs) - Counter(ours))[:4]}; first {ours[:2]}, {theirs[:2]}"
            except FAILURES as error:
                outcome, detail = "refused", str(error)[:300]
            outcomes[outcome] += 1
            reports.get(outcome, []).append(f"{query.sql}\n    {detail}")
    print(f"{server.dialect} {database}, seed {seed}: {dict(outcomes)}")
    for outcome, found in reports.items():
        print("".join(f"{outcome}: {report}\n" for report in sorted(found, key=len)[:10]), end="")
    assert not outcomes["different"]
    assert outcomes["refused"] <= count * 0.02
    assert outcomes["equal"] > count / 2, "too few of the queries give rows"
    return outcomes
