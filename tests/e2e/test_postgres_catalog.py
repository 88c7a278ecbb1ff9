"""psql and Grafana's queries see the same catalog on smew as on a real PostgreSQL with the same tables."""

import pytest
from harness import Smew
from pgwire import SHOP, PostgresDoor, psql


@pytest.fixture(scope="module")
def shops(tmp_path_factory, postgres_server):
    with PostgresDoor(Smew(tmp_path_factory.mktemp("shop"))) as ours:
        both = ours, postgres_server.database()
        for database in both:
            database.run(*SHOP.split(";"))
        yield both


@pytest.mark.parametrize(
    "command",
    [
        r"\dt", r"\d", r"\dv", r"\di", r"\ds", r"\dt archive.*", r"\dt cust*", r"\d customers", r"\d orders",
        r"\d names", r'\d+ archive."Old Orders"', r"\d orders_by_day",
    ],
)  # fmt: skip
@pytest.mark.unsanitized
def test_psql_describes_as_on_postgresql(shops, command):
    ours, theirs = (psql(database, command) for database in shops)
    assert ours == theirs


@pytest.mark.parametrize(
    ("command", "row"),
    [
        (r"\l", "test|smew|UTF8|C|C.UTF-8|"), (r"\l+", "test|smew|UTF8|"), (r"\dn", "archive|smew\npublic|smew\n"),
        (r"\dt+ archive.*", "archive|Old Orders|table|smew|permanent|heap||It's old"), (r"\du", "smew|"),
        (r"\d+ names", "SELECT"), (r"\d tickets", "bigint|1|1|"), (r"\dp orders", "public|orders|table|"),
        (r"\df", "(0 rows)"), (r"\dx", "(0 rows)"), (r"\dT", "(0 rows)"), (r"\sv names", "VIEW public.names AS"),
    ],
)  # fmt: skip
def test_psql_lists_what_is_smews_own(shops, command, row):
    assert row in psql(shops[0], command, options=["--no-align"])


def test_psql_copies_a_table_out_and_in(door, tmp_path):
    path = tmp_path / "t.csv"
    door.run("CREATE TABLE t (n int, s text, b bytea, l int[])", "CREATE TABLE u AS TABLE t")
    door.run("INSERT INTO t VALUES (1, E'a,\"b\"\\n', '\\x00ff', '{1,NULL}'), (2, '', '', '{}'), (3, NULL, NULL, NULL)")
    assert psql(door, f"\\copy t to '{path}' csv header", f"\\copy u from '{path}' csv header") == "COPY 3\nCOPY 3\n"
    assert door.run("TABLE u ORDER BY n") == door.run("TABLE t ORDER BY n")


# Grafana leaves the schema out of a name if it is in the search path, which it takes apart in SQL.
IN_PATH = """quote_ident(table_schema) IN (
    SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END
    FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','), 1),
                         array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS i,
         string_to_array(current_setting('search_path'), ',') s)"""
GRAFANA_COLUMNS = f"""SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns
    WHERE CASE WHEN array_length(parse_ident('{{0}}'), 1) = 2
        THEN quote_ident(table_schema) = (parse_ident('{{0}}'))[1] AND table_name = (parse_ident('{{0}}'))[2]
        ELSE quote_ident(table_name) = '{{0}}' AND {IN_PATH} END ORDER BY ordinal_position"""
MINE = "IN ('public', 'archive')"

QUERIES = [
    "SELECT current_setting('server_version_num')::int / 10000 AS version",
    "SELECT count(extversion) FROM pg_extension WHERE extname = 'timescaledb'",
    f"""SELECT CASE WHEN {IN_PATH} THEN quote_ident(table_name)
        ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table" FROM information_schema.tables
        WHERE quote_ident(table_schema) NOT IN ('information_schema', 'pg_catalog', '_timescaledb_cache')
        ORDER BY CASE WHEN {IN_PATH} THEN 0 ELSE 1 END, 1""",
    GRAFANA_COLUMNS.format("customers"),
    GRAFANA_COLUMNS.format('archive."Old Orders"'),
    f"""SELECT table_name, column_name, is_nullable, udt_name, character_maximum_length, numeric_precision,
        numeric_scale, column_default FROM information_schema.columns
        WHERE table_schema {MINE} ORDER BY 1, ordinal_position""",
    f"""SELECT c.constraint_name, c.constraint_type, k.column_name FROM information_schema.table_constraints c
        JOIN information_schema.key_column_usage k USING (constraint_schema, constraint_name)
        WHERE c.table_schema {MINE} ORDER BY 1, k.ordinal_position""",
    f"SELECT tablename, indexname, indexdef FROM pg_indexes WHERE schemaname {MINE} ORDER BY 2",
    """SELECT a.attname, format_type(a.atttypid, a.atttypmod), a.atttypid::regtype::text FROM pg_index i
        JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = ANY (i.indkey)
        WHERE i.indrelid = 'public.orders'::regclass AND i.indisprimary ORDER BY 1""",
    "SELECT indkey, indkey[0] FROM pg_index WHERE indexrelid = 'orders_by_day'::regclass",
    """SELECT 'archive."Old Orders"'::regclass::text, to_regclass('nothing') IS NULL, 'int4'::regtype::oid,
        obj_description('archive."Old Orders"'::regclass), col_description('archive."Old Orders"'::regclass, 2)""",
    "SELECT current_schema(), session_user, quote_ident('select'), pg_is_in_recovery(), version() LIKE 'PostgreSQL 1%'",
    "SELECT set_config('bytea_output', 'hex', false) FROM pg_settings WHERE name = 'bytea_output'",
]


@pytest.mark.parametrize("text", QUERIES, ids=range(len(QUERIES)))
def test_a_query_of_the_catalog_gives_postgresqls_rows(shops, text):
    ours, theirs = (database.run(text) for database in shops)
    assert theirs
    assert ours == theirs


def test_a_serial_column_names_its_sequence(door):
    asked = "SELECT pg_get_serial_sequence('g', 'id'), pg_get_serial_sequence('g', 'n')"
    assert door.run("CREATE TABLE g (id serial, n int)", asked) == [("public.g_id_seq", None)]


def test_the_catalog_follows_loads_and_the_transaction(door):
    columns = """SELECT attname, format_type(atttypid, NULL) FROM pg_attribute
        WHERE attrelid = 'events'::regclass ORDER BY attnum"""
    with door.connect() as connection:
        door.http.insert("events", {"n": 1})
        assert connection.execute(columns, prepare=True).fetchall() == [("n", "bigint")]
        door.http.insert("events", {"n": 1.5, "user": {"name": "a"}})
        assert connection.execute(columns, prepare=True).fetchall() == [
            ("n", "double precision"),
            ("user.name", "text"),
        ]
        connection.execute("BEGIN; DROP TABLE events")
        assert connection.execute("SELECT to_regclass('events')").fetchone() == (None,)
