CREATE TABLE altered (id int PRIMARY KEY, s text, at timestamptz(2), ts timestamp(4), clock time(0))
CREATE INDEX ON altered (s)
INSERT INTO altered VALUES (1, 'abcd  ', '2026-01-01 10:00:00.126+00', '2026-01-01 10:00:00.12346', '10:00:00.6')
ALTER TABLE altered ADD COLUMN v varchar(3), ADD c char(4) DEFAULT 'x', ADD j json
INSERT INTO altered (id, v) VALUES (2, 'abcd')
INSERT INTO altered (id, c) SELECT 2, repeat('x', 5)
UPDATE altered SET v = s
INSERT INTO altered (id, v, c, j) VALUES (2, 'éé    ', 'ab', '{"b":1,  "a":2}')
COMMENT ON COLUMN public.altered.v IS 'it''s short'
COMMENT ON COLUMN altered.s IS 'declared char(1)'
SELECT s, col_description('altered'::regclass, 2) FROM altered ORDER BY id
ALTER TABLE altered RENAME v TO w
ALTER TABLE altered ADD COLUMN IF NOT EXISTS w varchar(20)
INSERT INTO altered VALUES (2) ON CONFLICT (id) DO UPDATE SET w = 'abcd'
SELECT * FROM altered ORDER BY id
SELECT format_type(atttypid, atttypmod), col_description(attrelid, attnum) FROM pg_attribute WHERE attrelid = 'altered'::regclass AND attnum > 5 ORDER BY attnum
ALTER TABLE altered ALTER s TYPE varchar(3)
ALTER TABLE altered ALTER s TYPE varchar(5), ALTER w TYPE varchar(4), ALTER at TYPE timestamptz(1)
UPDATE altered SET w = 'abcd'
UPDATE altered SET w = 'abcde'
UPDATE altered SET s = 'abcdef'
ALTER TABLE altered ALTER w TYPE text
UPDATE altered SET w = 'abcdefgh' WHERE id = 2
SELECT *, col_description('altered'::regclass, 6) FROM altered ORDER BY id
ALTER TABLE altered ADD d varchar(2) DEFAULT 'abc'
ALTER TABLE IF EXISTS not_there ADD d varchar(2)
SELECT '[1,]'::jsonb
SELECT '{"a":1 , }'::json
SELECT s::jsonb FROM (VALUES ('[NaN]')) v(s)
SELECT '-inf'::jsonb
UPDATE altered SET j = '[nan]'
SELECT '["a,]", "NaN\",}", null, true, false, 1E3]'::jsonb, to_json('NaN'::float8), to_json(1.5::float8)
SELECT '[1,2]'::jsonb #> '{1a1}', '{"null":1}'::jsonb #> '{NULL}', '[1,2]'::jsonb #> '{-1}'
SELECT jsonb_set('{}', '{NULL}', '1')
SELECT date '0044-03-15 BC', timestamp '0044-03-15 10:00:00.5 BC', timestamptz '0044-03-15 10:00+00 BC', ARRAY[date '0001-12-31 BC', date '0001-01-01']
SELECT date '0044-03-15 BC'::text, timestamp '0044-03-15 10:00 BC' || '', to_json(timestamptz '0044-03-15 10:00+00 BC'), to_json(date '0044-03-15 BC')
SELECT extract(year FROM d), extract(isoyear FROM d), extract(century FROM d), extract(millennium FROM d), make_date(-44, 3, 15), make_timestamp(-1, 1, 2, 3, 4, 5) FROM (SELECT date '0044-03-15 BC' AS d) x
SELECT make_date(0, 1, 1)
SELECT to_char(timestamp 'infinity', 'YYYY'), to_char(date '0001-01-01', 'YYYY BC')
SET TIME ZONE 'America/New_York'
SELECT timestamptz '0044-03-15 10:00+00 BC', timestamptz '2026-03-15 10:00+00', NULL::timestamptz
SET TIME ZONE 'UTC'
SELECT pg_typeof(1)::text, pg_typeof(1.5)::text, pg_typeof('a')::text, pg_typeof(NULL)::text, pg_typeof(now())::text, pg_typeof(ARRAY[[1]])::text, pg_typeof((1, 2))::text
SELECT pg_typeof(s)::text, pg_typeof(c)::text, pg_typeof(j)::text, pg_typeof(id) = 'int4'::regtype, pg_typeof(id)::oid FROM altered
SELECT pg_typeof(sum(id))::text, pg_typeof(avg(id))::text FROM altered
SELECT a[1], a[2][1], a[1][1][1], a[3][1], a[2:2], a[:][2:], a[2][2:2], a[1:2][5:6] FROM (SELECT ARRAY[[1,2],[3,4]] AS a) x
SELECT a[1][1], a[2], a[2:], a[NULL] FROM (SELECT ARRAY['a','b'] AS a) x
SELECT ARRAY[[1,2]] @> ARRAY[[2,1]], ARRAY[[1,2],[3,4]] && ARRAY[4], ARRAY[3] <@ ARRAY[[1,2],[3,4]], 3 = ANY (ARRAY[[1,2],[3,4]])
SELECT generate_subscripts(ARRAY[[1,2,3],[4,5,6]], 2)
SELECT * FROM generate_subscripts(ARRAY[1,2], 2)
SELECT * FROM generate_subscripts(ARRAY[1,2], 1) i
SELECT ARRAY[[1,2]] || ARRAY[[3,4]]
SELECT ARRAY[[1,2],[3]]
SELECT '{{1,2},{3,4}}'::int[]
SELECT ('{{1,2},{3,4}}'::int[])[1]
