-- Valid in DuckDB. One statement a line.
FROM events
from events select http.status, count(*) group by all order by all desc nulls last limit 5
SELECT * EXCLUDE (a, e.b) REPLACE (c + 1 AS c) RENAME (d AS x) FROM events e
SELECT e.* EXCLUDE a, s.* FROM e, s
SELECT COLUMNS('^http'), min(COLUMNS(* EXCLUDE (id))), COLUMNS(c -> c LIKE '%a'), coalesce(*COLUMNS(*)) FROM t
SELECT * LIKE 'a%' FROM t
SELECT a, b, FROM t, WHERE a IN (1, 2,) GROUP BY a, b, ORDER BY a
SELECT [1, 2, 3,][2], [], {'a': 1, b: [x]}.a, MAP {1: 'x', 2: 'y'}[1], ARRAY[1, 2], ARRAY(SELECT 1), (1, 2), row(1)
SELECT l[1:2], l[:2], l[2:], l[:], l[1:5:2], l[-1], l[1:-:-1], 'abc'[2], l[1].a.b[2] FROM t
SELECT list_transform(l, x -> x + 1), list_reduce(l, (a, b) -> a || b), list_filter(l, lambda x, i: x > i AND x < 9) FROM t
SELECT [x * 2 FOR x IN l IF x > 0], [x + i for x, i in [1, 2]] FROM t
SELECT struct_pack(a := 1, b := 'x'), round(x, s => 2) FROM read_csv('a.csv', header = true, delim := ';')
SELECT name.lower().trim(), ('a b').split(' ')[1].upper(), 'x'.upper(), (1).add(2), t.a.len() FROM t
SELECT TRY_CAST(a AS INTEGER), a::DECIMAL(10, 2)[], a::STRUCT(x INT, "y z" VARCHAR[]), a::MAP(TEXT, INT), a::UNION(n INT, s TEXT), a::INT[3] FROM t
SELECT a::ENUM('x', 'y'), a::TIMESTAMP WITH TIME ZONE, a::DOUBLE PRECISION, a::double, try(1 / a), a::JSON->>'b' FROM t
SELECT * FROM a ASOF JOIN b ON a.t >= b.t ASOF LEFT JOIN c USING (k, t) SEMI JOIN d ON true ANTI JOIN e USING (k) POSITIONAL JOIN f
SELECT * FROM a NATURAL FULL OUTER JOIN b CROSS JOIN (c INNER JOIN d ON c.k = d.k) x, LATERAL (SELECT a.k) l
SELECT * FROM t USING SAMPLE 10%
SELECT * FROM t WHERE a > 1 USING SAMPLE reservoir(5 ROWS) REPEATABLE (1)
SELECT * FROM t x TABLESAMPLE 10 PERCENT (bernoulli, 3), u TABLESAMPLE system(5%)
SELECT 1 AS a UNION ALL BY NAME SELECT 2 AS b UNION BY NAME FROM t EXCEPT ALL FROM u INTERSECT SELECT 3
SELECT * FROM 'data/*.parquet' p JOIN "b.csv" ON true, db.main.t
SELECT e.order, e.group.by, http.from, e.end, resource.default, "a b".select FROM events e
SELECT user, timestamp, time, date, name, type, value, level, text, status, key, position, year, current_date, interval, map, row FROM t
SELECT id FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY ts DESC) = 1
SELECT sum(a) OVER w, lag(a IGNORE NULLS) OVER (w ROWS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE TIES) FROM t WINDOW w AS (ORDER BY b)
SELECT avg(a) OVER (ORDER BY ts RANGE BETWEEN INTERVAL 5 MINUTES PRECEDING AND INTERVAL '1' DAY FOLLOWING) FROM t
SELECT count(), count(DISTINCT a) FILTER (WHERE b), sum(a) FILTER (b > 1), list(a ORDER BY b DESC), percentile_cont(0.5) WITHIN GROUP (ORDER BY a) FROM t
SELECT total: a + b, "x y": 1 FROM e: events
SELECT a AS 'b', c d, e AS from FROM t AS 'u'
SELECT DISTINCT ON (a) a, #2 FROM t LIMIT 10%
SELECT a FROM t LIMIT 5 PERCENT OFFSET 2
SELECT now() - INTERVAL 1 HOUR, INTERVAL (a + 1) DAYS, INTERVAL '3 days', DATE '2026-01-01', TIMESTAMPTZ '2026-01-01', time_bucket(INTERVAL 5 minute, ts), ts AT TIME ZONE 'UTC' FROM t
SELECT 7 // 2, 2 ** 3 ^ 2, 5!, 1 << 2 | 3 & 4, ~1 + 2, -2 ^ 2, a == b, a != b, 1_000, .5e3, a || b || c, a ^@ 'x', a ~ 'x', a !~~ 'y' FROM t
SELECT j->'a'->>'b', j->>'$.a' = 'x', j.a.b, a IN b, 'x' IN ['x'], a NOT IN (SELECT 1), a GLOB '*', a NOT ILIKE 'x' ESCAPE '!', a NOT NULL, a ISNULL FROM t
SELECT a IS NOT DISTINCT FROM b, a BETWEEN 1 AND 2 AND NOT c, a = ANY (l), a > ALL (SELECT 1), NOT EXISTS (FROM t), a COLLATE nocase.noaccent FROM t
SELECT CASE a WHEN 1 THEN 'x' ELSE 'y' END, if(a, 1, 2), left(s, 1), extract(year FROM d), extract('epoch' FROM d), substring(s FROM 1 FOR 2), trim(BOTH 'x' FROM s), position('a' IN s), coalesce(a, b), nullif(a, b) FROM t
SELECT a IN ((SELECT 1),), (1,), 5 .add(1), x IN a + b
SELECT ?, ?
SELECT $1, $2::INT
SELECT $name
SELECT $$a;b$$, E'a\nb', x'ab', getvariable('v')
SELECT a, b, grouping(a) FROM t GROUP BY GROUPING SETS ((a, b), (a), ()), CUBE (c), ROLLUP (d) HAVING count(*) > 1
SELECT * FROM range(3) r(i), unnest([1]) WITH ORDINALITY AS u(v, n), (VALUES (1, 'a')) v(a, b), (SELECT 1), glob('*')
FROM VALUES (1), (2) t(a)
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3), m AS MATERIALIZED (FROM r) FROM m
WITH RECURSIVE r(k, v) USING KEY (k) AS (SELECT 1, 2 UNION ALL SELECT k, v FROM recurring.r) TABLE r
((SELECT 1) UNION (SELECT 2) ORDER BY 1) LIMIT 1
VALUES (1, 2), (3, 4)
SELECT * FROM t PIVOT (sum(a) AS s FOR y IN (2020, 2021) GROUP BY c) p
SELECT * FROM t UNPIVOT INCLUDE NULLS (v FOR m IN (jan, feb AS f))
PIVOT t ON y IN (2020, 2021) USING sum(a) GROUP BY c ORDER BY c
UNPIVOT t ON COLUMNS(* EXCLUDE (id)) INTO NAME m VALUE v
SELECT column_name FROM (DESCRIBE events)
SELECT * FROM t AT (VERSION => 3)
DESCRIBE SELECT 1
SUMMARIZE events
EXPLAIN ANALYZE FROM t
EXPLAIN (FORMAT json) SELECT 1
CALL raw_ingest('t', '{}', transform := 'x')
SET threads = 2
SET VARIABLE v = (SELECT 1)
SET GLOBAL memory_limit TO '1GB'
SET TIME ZONE 'UTC'
BEGIN TRANSACTION READ ONLY
ABORT
INSERT OR REPLACE INTO raw.ingest.t BY NAME SELECT 1 AS a RETURNING *
INSERT INTO t (a, b) VALUES (1, DEFAULT), (2, 3), ON CONFLICT (a) DO UPDATE SET b = excluded.b WHERE t.b < 5
INSERT INTO t FROM 'a.csv'
WITH x AS (SELECT 1) INSERT INTO t DEFAULT VALUES
UPDATE t SET a = 1, (b, c) = (2, 3) FROM u WHERE t.k = u.k RETURNING a
DELETE FROM t AS x USING u WHERE x.k = u.k
MERGE INTO t USING (SELECT 1 AS k) s USING (k) WHEN MATCHED AND k > 1 THEN UPDATE SET a = 1 WHEN NOT MATCHED THEN INSERT BY NAME WHEN NOT MATCHED BY SOURCE THEN DELETE RETURNING *
CREATE OR REPLACE TEMP TABLE t (a INTEGER PRIMARY KEY, b STRUCT(x INT)[] DEFAULT [], c AS (a + 1), d VARCHAR NOT NULL USING COMPRESSION zstd, CHECK (a > 0), UNIQUE (b),)
CREATE TABLE IF NOT EXISTS t AS FROM 'a.parquet'
CREATE OR REPLACE VIEW v (a) AS FROM t
CREATE MACRO m(a, b := 2) AS a + b, (a INTEGER, b, c) AS a
CREATE TEMP FUNCTION f() AS TABLE SELECT 1
CREATE SCHEMA IF NOT EXISTS db.s
CREATE OR REPLACE TEMP SEQUENCE ids START WITH 5 INCREMENT BY -2 MINVALUE -100 NO MAXVALUE CYCLE
CREATE TYPE mood AS ENUM ('sad', 'ok')
CREATE TYPE hosts AS ENUM (SELECT DISTINCT host FROM t)
CREATE TYPE point AS STRUCT(x DOUBLE, y DOUBLE)
CREATE UNIQUE INDEX IF NOT EXISTS i ON s.t USING art (a, lower(b) DESC, (c + 1))
ALTER TABLE IF EXISTS s.t ADD COLUMN IF NOT EXISTS a INTEGER DEFAULT 1 + 2
ALTER TABLE t ADD s.member VARCHAR
ALTER TABLE t ADD CONSTRAINT k PRIMARY KEY (a)
ALTER TABLE t DROP COLUMN IF EXISTS a CASCADE
ALTER TABLE t ALTER a SET DATA TYPE VARCHAR USING concat(a, '_', b)
ALTER TABLE t ALTER COLUMN a SET DEFAULT now()
ALTER TABLE t ALTER a DROP NOT NULL
ALTER TABLE t RENAME a TO "b c"
ALTER TABLE t RENAME TO u
ALTER TABLE t SET PARTITIONED BY (year(ts), host)
ALTER VIEW v RENAME TO w
ALTER SEQUENCE ids OWNED BY t
DROP TABLE IF EXISTS s.t CASCADE
DROP MACRO TABLE m
COMMENT ON COLUMN t.a IS 'the first'
COMMENT ON TABLE t IS NULL
TRUNCATE TABLE s.t
ANALYZE t (a, b)
VACUUM ANALYZE t
FORCE CHECKPOINT db
USE db.s
RESET SESSION TimeZone
PRAGMA table_info('t')
PRAGMA threads = 4
PREPARE q AS SELECT a FROM t WHERE b = $1
EXECUTE q(1, name := 'x')
DEALLOCATE PREPARE q
