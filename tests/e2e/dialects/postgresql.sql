CREATE TABLE u (id serial PRIMARY KEY, email varchar(20) NOT NULL UNIQUE, code char(4), n numeric, at timestamptz DEFAULT '2026-01-01 00:00+00', tags text[] DEFAULT '{}', doc jsonb, raw json, ok boolean DEFAULT false, b bytea, r real, CHECK (n >= 0))
INSERT INTO u (email, code, n, tags, doc, raw) VALUES ('a@x', 'ab', 1.5, '{x,"y z"}', '{"b": 1.50, "a": {"c": [1, "two", null]}}', '{"b":1,  "a":2}'), ('b@x', 'abcd', 2, ARRAY['q'], '[]', 'null') RETURNING id, email, code
INSERT INTO u (email, ok, b, r) VALUES ('c@x', 'yes', '\x00ff', 0.1)
SELECT * FROM u ORDER BY id
SELECT id, code = 'ab', code || '|', length(code), n * 3, n / 7, sum(n) OVER (), r * 2, r = 0.1 FROM u ORDER BY id
INSERT INTO u (id, email, n) VALUES (9, 'a@x', 5) ON CONFLICT (email) DO UPDATE SET n = u.n + excluded.n WHERE u.id = 1 RETURNING n
INSERT INTO u (id, email) VALUES (9, 'a@x'), (10, 'd@x') ON CONFLICT DO NOTHING
INSERT INTO u (id, email) VALUES (11, 'e@x'), (12, 'e@x') ON CONFLICT (email) DO UPDATE SET n = 1
INSERT INTO u (id, email, n) VALUES (13, 'f@x', -1)
UPDATE u SET (n, ok) = (v.x, true) FROM (VALUES (2, 0.25), (10, 3)) v(id, x) WHERE u.id = v.id
WITH gone AS (DELETE FROM u WHERE id = 10 RETURNING id, n) SELECT * FROM gone
MERGE INTO u USING (VALUES (1, 'm@x'), (50, 'n@x')) s(id, email) ON u.id = s.id WHEN MATCHED THEN UPDATE SET ok = true WHEN NOT MATCHED THEN INSERT (id, email) VALUES (id, email)
SELECT id, email, n, ok FROM public.u ORDER BY id
SELECT doc->'a', doc->>'b', doc#>>'{a,c,1}', doc->'a'->'c'->-1, doc @> '{"a": {"c": [1]}}', doc ? 'b', jsonb_typeof(doc), raw->'a', (doc->>'b')::numeric + 1 FROM u ORDER BY id
SELECT doc || '{"z": true}', doc - 'a', jsonb_set(doc, '{a,d}', '5'), doc['b'] FROM u WHERE id = 1
SELECT e.key, e.value FROM u, jsonb_each(doc) e WHERE id = 1 ORDER BY 1
SELECT x, x->>0 FROM jsonb_array_elements('[[1], ["a"], {"b": 2}]') x
SELECT json_agg(email ORDER BY id), jsonb_object_agg(email, n), json_build_object('n', count(*), 'l', json_build_array(1, 'a', NULL)) FROM u
SELECT row_to_json(q) FROM (SELECT id, email, n, at, tags FROM u ORDER BY id) q
SELECT tags[1], tags[-1], array_length(tags, 1), 'x' = ANY (tags), tags || 'k'::text, tags @> '{x}', array_to_string(tags, '+'), cardinality(tags) FROM u ORDER BY id
SELECT tag, place FROM u, unnest(tags) WITH ORDINALITY AS z(tag, place) ORDER BY id, place
SELECT ARRAY(SELECT id FROM u ORDER BY id), string_to_array('a,b', ','), ARRAY[1.5, 2], ARRAY[[1, 2], [3, NULL]], (ARRAY[1, 2, 3])[2:], 2 <> ALL ('{1,3}')
SELECT i, i / 2 FROM generate_series(1, 7, 3) i
SELECT d::date FROM generate_series(date '2026-01-30', date '2026-02-02', '1 day') d
SELECT DISTINCT ON (ok) ok, id FROM u ORDER BY ok, id DESC
SELECT ok, code, count(*), grouping(ok, code) FROM u GROUP BY ROLLUP (ok, code) ORDER BY 4, 1, 2
SELECT u.id, z.m FROM u LEFT JOIN LATERAL (SELECT max(id) m FROM u w WHERE w.id < u.id) z ON true ORDER BY 1
SELECT * FROM (SELECT 1 a) x FULL JOIN (SELECT 2 a) y USING (a) ORDER BY a FETCH FIRST 5 ROWS ONLY
SELECT email, count(*) FROM u GROUP BY ok
SELECT 1::int2 + 1, 32767::int2 + 1, 1::int8 * 2, 5 % -3, -5 / 2, 2.5::int, 2.5::float8::int, '7'::int, 1::bool, 'a'::text, 1::numeric(5,2)
SELECT '2.5'::int
SELECT 1 = 'a'::text
SELECT 1.0::float8 / 0
SELECT 1e308::float8 * 10
SELECT 1e15::float8, 1e14::float8, 0.00001::float8, 1234567::real, 'NaN'::float8, 100::float8
SELECT sqrt(2.0), ln(10.5), log(1000.0), exp(1.5), power(1.5, 2), 2.0 ^ 0.5, power(10.0, -2), 10000000 / 3.0, 0.0001 / 7, 7.5 % 2
SELECT interval '1 year 2 months 3 days 04:05:06.5', interval '-1 day' + interval '2 hours', interval '90 minutes' * 2, timestamp '2026-03-01' - timestamp '2026-01-01 01:00', time '10:00' + interval '1 hour'
SELECT extract(epoch FROM interval '1 year 1 day'), extract(second FROM timestamp '2026-01-01 10:00:05.25'), date_part('week', date '2026-01-01'), extract(epoch FROM date '2026-01-01')
SELECT to_char(timestamp '2026-03-08 15:04:05.678', 'Day, DD Mon YYYY HH12:MI:SS.MS AM "Q"Q'), to_date('08/03/2026', 'DD/MM/YYYY'), to_timestamp(1700000000), make_interval(days => 2)
SELECT to_char(1234.5, 'FM999,999.00'), to_char(-0.5, '99.99'), to_char(7, '000'), to_char(0, '999'), format('%s is %L', 'x', 'it''s')
SELECT regexp_match('foo12bar', '([a-z]+)(\d+)'), regexp_replace('a1b2', '\d', '<\&>', 'g'), regexp_split_to_array('a b  c', '\s+'), E'a\tb', $$q'q$$, overlay('hello' placing 'XY' from 2)
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY id), mode() WITHIN GROUP (ORDER BY ok), string_agg(DISTINCT ok::text, ','), every(ok), avg(at - at) FROM u
SELECT CASE WHEN true THEN 1 END, 1::text, (SELECT 1 AS one), EXISTS (SELECT), coalesce(1), trim(' a'), date '2026-01-01', encode('ab', 'hex'), md5('a')
SET TIME ZONE '+02:00'
SELECT timestamptz '2026-01-01 12:00+00'
SET TIME ZONE 'America/New_York'
SELECT timestamptz '2026-03-08 00:00' + interval '1 day', timestamptz '2026-03-08 00:00' + interval '24 hours', timestamptz '2026-01-01 02:00+00'::date, date_trunc('day', at), at AT TIME ZONE 'Asia/Tokyo', at AT TIME ZONE '+05:30' FROM u WHERE id = 1
SET TIME ZONE 'UTC'
CREATE TABLE "Mixed" ("Id" bigint GENERATED BY DEFAULT AS IDENTITY (START WITH 5), Folded int, twice int GENERATED ALWAYS AS (folded * 2) STORED)
INSERT INTO "Mixed" (FOLDED) VALUES (4) RETURNING *
SELECT "id" FROM "Mixed"
ALTER TABLE u RENAME COLUMN r TO ratio
CREATE TABLE IF NOT EXISTS u (id serial)
DROP TABLE u, "Mixed"
CREATE TABLE u (id serial, x int)
INSERT INTO u DEFAULT VALUES RETURNING id
TRUNCATE u RESTART IDENTITY
INSERT INTO u (x) VALUES (1) RETURNING id
DROP TABLE u
CREATE TYPE mood AS ENUM ('sad', 'ok')
CREATE TABLE felt (m mood)
INSERT INTO felt VALUES ('ok'), ('sad')
SELECT m::text AS said, m > 'sad', m < 'ok'::mood FROM felt ORDER BY m
DROP TABLE felt
DROP TYPE mood
SELECT regexp_matches('a1b2', '([a-z])(\d)', 'g'), 'a b' ~ '\yb', ARRAY['a'] || '{c}', '20260105'::date, 'Jan 5, 2026'::timestamp, 'today'::date = current_date, justify_hours('30 hours'), format('%I %I', 'x', 'A b'), to_number('1,200.5', '9,999.9')
CREATE TABLE retyped (price text, n int, tags text[], "Odd" int)
INSERT INTO retyped VALUES ('1.23456789', 7, NULL, 1)
ALTER TABLE retyped ALTER COLUMN price TYPE numeric USING price::numeric, ALTER n TYPE bigint USING n / 2 + "Odd"
ALTER TABLE retyped ALTER COLUMN n SET DEFAULT 7 / 2, ALTER tags SET DEFAULT '{a,b}', ALTER price SET DEFAULT '0.00001'::numeric
INSERT INTO retyped DEFAULT VALUES
ALTER TABLE retyped ALTER tags SET DEFAULT ARRAY['c', 'd'], ALTER n SET DEFAULT NULL
INSERT INTO retyped DEFAULT VALUES
SELECT * FROM retyped ORDER BY n
DROP TABLE retyped
