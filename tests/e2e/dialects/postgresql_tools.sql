CREATE TABLE o (id serial PRIMARY KEY, s varchar(20), c char(4), n int, p numeric(10,2), f float8, at timestamptz, ts timestamp, d date, j jsonb, tags text[], ok boolean, u uuid)
INSERT INTO o (s,c,n,p,f,at,ts,d,j,tags,ok,u) VALUES ('Ann Lee','ab',1,10.50,1.5,'2026-01-15 10:30:45.123+00','2026-01-15 10:30:45','2026-01-31','{"a":1,"b":{"c":[1,2,3]},"n":null}','{x,y}',true,'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'),('bob','abcd',2,3.25,-2.5,'2026-03-08 07:05:00+00','2026-03-08 07:05:00','2024-02-29','{"a":"t","l":[{"k":1},{"k":2}]}','{}',false,NULL),(NULL,NULL,2,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL)
SELECT c FROM o UNION SELECT s FROM o ORDER BY 1
SELECT s FROM o UNION SELECT c FROM o ORDER BY 1
SELECT c FROM o UNION ALL SELECT 'x'::char(2) ORDER BY 1
SELECT coalesce(c, s), coalesce(s, c), CASE WHEN n=1 THEN c ELSE s END FROM o ORDER BY id
SELECT x FROM (SELECT coalesce(c, s) x, id FROM o) q ORDER BY id
SELECT s, count(*) FROM o GROUP BY n
SELECT s, count(*) FROM o
SELECT DISTINCT s FROM o ORDER BY n
SELECT DISTINCT ON (n) s FROM o ORDER BY id
SELECT floor(extract(epoch from at)/300)*300 AS "time", avg(f) FROM o WHERE at BETWEEN '2026-01-01T00:00:00Z' AND '2026-12-01T00:00:00.123Z' GROUP BY 1 ORDER BY 1
SELECT CAST(date_trunc('week', at + INTERVAL '1 day') AS date) + INTERVAL '-1 day' FROM o ORDER BY id
SELECT date_trunc('century', ts), date_trunc('decade', ts), date_trunc('millennium', ts), date_trunc('quarter', d) FROM o ORDER BY id
SELECT to_char(at, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"'), to_char(at, 'YYYY-MM-DD HH24:MI:SS TZ') FROM o ORDER BY id
SELECT to_char(at, 'YYYY-MM-DD HH24:MI:SS.FF3TZH:TZM') FROM o ORDER BY id
SELECT to_char(d, 'FMMonth FMDDth, YYYY') FROM o ORDER BY id
SELECT to_char(d, 'J CC Y IY RM BC') FROM o ORDER BY id
SELECT to_char(ts, 'HH12:MI a.m. TMMonth') FROM o ORDER BY id
SELECT to_char(interval '1 day 3 hours 4 minutes', 'DD HH24:MI:SS')
SELECT to_char(interval '30 hours', 'HH24:MI:SS')
SELECT to_char(1234.5, '$9,999.00'), to_char(12, '990%'), to_char(-5, 'S999'), to_char(-5,'999MI'), to_char(0.5,'FM990.00"%"'), to_char(1234.5, 'FM$999,999.00')
SELECT to_timestamp('10:30', 'HH24:MI')::time
SELECT to_date('2026-01-15 10:30', 'YYYY-MM-DD')
SELECT to_timestamp('2026-01-15', 'YYYY-MM-DD HH24:MI:SS')
SELECT to_date('2026/01/15', 'YYYY-MM-DD')
SELECT to_date('20260115', 'YYYYMMDD'), to_date('15 jan 2026','DD Mon YYYY'), to_date('01/02/69','MM/DD/YY')
SELECT to_timestamp('2026-01-15 10:30:45.5', 'YYYY-MM-DD HH24:MI:SS.MS'), to_timestamp('2026-01-15T10:30:45Z','YYYY-MM-DD"T"HH24:MI:SS"Z"')
SELECT interval '1.5 months', interval '1.5 days', interval '1.5 years', interval '1.5 weeks'
SELECT interval 'P1Y2M3DT4H5M6S'
SELECT regexp_instr(s, 'e'), text(n), current_time IS NOT NULL FROM o ORDER BY id
SELECT interval '1 day ago', interval '1h', interval '5m', interval '1d 2h', interval '1 mon', interval '2 days 01:02:03'
SELECT interval '1 2:03:04'
SELECT interval '1-2'
SELECT interval '1 days 0.500000 seconds', '3600'::interval
SELECT interval '1:30', interval '-1:30:00', interval '+1 day', interval '- 1 day'
SELECT interval '1.5' hour
SELECT interval '1 2:03' day to minute
SELECT (n || ' days')::interval, n * interval '1 hour', interval '1 month' / 3, interval '1 day' * 1.5, interval '1 month' * 0.5 FROM o ORDER BY id
SELECT justify_days(interval '65 days'), justify_interval(interval '1 mon -1 hour')
SELECT age(ts, '2020-02-29'), age(d, date '2000-01-31'), ts - '2026-01-01', at - at FROM o ORDER BY id
SELECT (d, d + 10) OVERLAPS (date '2026-02-01', date '2026-02-05') FROM o ORDER BY id
SELECT 'yesterday'::date = current_date - 1, 'tomorrow'::date = current_date + 1
SELECT 'epoch'::timestamp, 'infinity'::timestamp, '-infinity'::date, isfinite(d) FROM o ORDER BY id
SELECT '2026-01-15 10:30 PM'::timestamp
SELECT 'Jan 15 2026 10:30:00'::timestamp, '1/15/2026 10:30'::timestamp
SELECT '20260115T103000'::timestamp
SELECT '2026/01/15'::date, '2026-1-5'::date, '15-Jan-2026'::date
SELECT '2026-01-15 10:30:00+02'::timestamp
SELECT '2026-01-15T10:30:00-05:00'::timestamp, '2026-01-15T23:30:00-05:00'::date
SELECT '2026-01-15 10:30:00 America/New_York'::timestamptz, '2026-01-15 10:30:00 EST'::timestamptz, '2026-07-15 10:30:00 PST'::timestamptz, '2026-01-15 10:30:00 +0530'::timestamptz
SELECT '2026-07-15 10:30:00 CET'::timestamptz, '2026-07-15 10:30:00 BST'::timestamptz
SELECT '2026-01-15 10:30:00.1234567'::timestamp, '10:30 PM'::time
SELECT at AT TIME ZONE 'America/New_York', ts AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Kolkata', at AT TIME ZONE 'utc', at AT TIME ZONE 'EST' FROM o ORDER BY id
SELECT timestamptz '2026-07-01 12:00Z' AT TIME ZONE 'PST', timestamptz '2026-07-01 12:00Z' AT TIME ZONE 'CET', timestamptz '2026-07-01 12:00Z' AT TIME ZONE 'CST'
SELECT timestamptz '2026-07-01 12:00Z' AT TIME ZONE 'PDT', timestamptz '2026-07-01 12:00Z' AT TIME ZONE 'CEST'
SELECT at AT TIME ZONE INTERVAL '-05:00' FROM o ORDER BY id
SELECT d AT TIME ZONE 'UTC', (at AT TIME ZONE 'UTC')::date, EXTRACT(HOUR FROM at AT TIME ZONE '+02:00') FROM o ORDER BY id
SELECT extract(timezone_hour from at), extract(julian from d), extract(milliseconds from ts), date_part('yr', d), date_part('min', ts) FROM o ORDER BY id
SELECT extract(days from interval '40 days'), extract(epoch from time '01:00'), extract(hour from interval '100 hours'), extract(epoch from interval '1 month')
SELECT make_timestamptz(2026,1,2,3,4,5), make_timestamptz(2026,1,2,3,4,5,'America/New_York')
SELECT generate_series(date '2026-01-01', date '2026-01-03', '1 day')
SELECT g::date FROM generate_series('2026-01-31'::timestamp, '2026-04-30', '1 month') g
SELECT generate_series(0, 1, 0.25)
SELECT * FROM generate_series(5, 1, -2) WITH ORDINALITY t(a, b)
SELECT date_bin('15 minutes', at, '2001-01-01') FROM o ORDER BY id
SELECT time '10:00' + date '2026-01-01', interval '1 hour' + time '10:00'
SELECT j->'b'->'c'->>1, j#>>'{b,c,0}', j ? 'a', j @> '{"a":1}', j['b']['c'][0], (j->'a') = '1' FROM o ORDER BY id
SELECT j - 'a' - 'n', j - ARRAY['a','b'] FROM o ORDER BY id
SELECT '[1,2,3]'::jsonb - 1, j #- '{b,c,0}' FROM o ORDER BY id
SELECT jsonb_strip_nulls(j) FROM o ORDER BY id
SELECT jsonb_pretty(j) FROM o ORDER BY id
SELECT jsonb_set(j, '{z}', '1', true), jsonb_set(j, '{z}', '1', false) FROM o ORDER BY id
SELECT jsonb_insert(j, '{b,c,1}', '9') FROM o ORDER BY id
SELECT jsonb_path_query(j, '$.l[*].k') FROM o
SELECT jsonb_path_query_first(j, '$.b.c[1]'), jsonb_path_exists(j, '$.l'), j @? '$.a', jsonb_path_query_array(j, '$.b.c[*]') FROM o ORDER BY id
SELECT * FROM jsonb_to_recordset('[{"a":1,"b":"x"},{"a":2}]') AS x(a int, b text)
SELECT * FROM json_to_record('{"a":1,"b":"x"}') AS x(a int, b text)
SELECT id FROM o WHERE j->'a' > '0' ORDER BY id
SELECT id FROM o ORDER BY j->'a', id
SELECT e->>'k' FROM o, jsonb_array_elements(j->'l') e
SELECT key, value FROM o, jsonb_each(j) ORDER BY id, key
SELECT json_agg(t) FROM (SELECT id, s, at FROM o ORDER BY id) t
SELECT COALESCE(JSONB_AGG(JSONB_BUILD_OBJECT('id', id, 'p', p) ORDER BY id) FILTER (WHERE ok), '[]') FROM o
SELECT row_to_json(o) FROM o ORDER BY id
SELECT to_jsonb(o.*) - 'j' FROM o ORDER BY id
SELECT to_json('null'::jsonb), to_jsonb(NULL::int), '1.0'::jsonb = '1'::jsonb
SELECT jsonb_object_keys(j) FROM o WHERE id=1
SELECT jsonb_exists_any(j, ARRAY['a']), j ?| ARRAY['z','l'] FROM o ORDER BY id
SELECT (j -> 'a') IS NULL, (j #> ARRAY['b','c']::text[]) @> '[1]', (j->>'a') = 't' FROM o ORDER BY id
SELECT (id, s)::text FROM o ORDER BY id
SELECT o::text FROM o ORDER BY id
SELECT count(DISTINCT (n, s)) FROM o
SELECT array_dims(tags), array_ndims(tags) FROM o ORDER BY id
SELECT array_length(ARRAY[[1,2,3],[4,5,6]], 2), cardinality(ARRAY[[1,2],[3,4]]), array_upper(ARRAY[[1,2,3],[4,5,6]], 2)
SELECT unnest(ARRAY[[1,2],[3,4]])
SELECT array_replace(tags,'x','z'), array_positions(tags,'y'), array_fill(0, ARRAY[3]), trim_array(ARRAY[1,2,3],1) FROM o ORDER BY id
SELECT * FROM unnest(ARRAY[1,2], ARRAY['a','b','c']) AS t(a,b)
SELECT string_to_array('a,,b', ',', ''), tags || 'z'::text, 'x' = ANY(tags), tags && ARRAY['y'], tags[1:1], tags = '{}' FROM o ORDER BY id
SELECT ARRAY[1,2] < ARRAY[1,3], array_to_string(ARRAY[true,false], ','), array_to_string(ARRAY[1.0::float8,2.5],','), ARRAY['a']::varchar(10)[]
SELECT array_cat(NULL::int[], NULL::int[]), array_append(NULL::int[], 1), ARRAY[]::int[]
SELECT id FROM o WHERE s ILIKE ANY (ARRAY['a%','%B']) ORDER BY id
SELECT id FROM o WHERE UPPER("o"."s"::text) LIKE UPPER('%ann%') AND u = 'a0eebc999c0b4ef8bb6d6bb9bd380a11'::uuid
SELECT regexp_replace(s, '\s+', '_', 'g'), regexp_replace(s, '\mb', 'X'), s ~ '\yLee\y', regexp_replace(s, '(\w)(\w)', '\2\1') FROM o ORDER BY id
SELECT regexp_match('ab', '(x)?(b)'), substring('foobar' from 'o(.)a'), regexp_split_to_array('a  b','\s*')
SELECT format('%s has %s', s, n), format('%2$s %1$s', 'a', 'b'), format('|%5s|%-5s|', 'a', 'b') FROM o ORDER BY id
SELECT s::bytea, 'abc'::varchar(2), 12.345::numeric(4,1), '1e3'::numeric, ' 12 '::int, 2.5::int, 3.5::float8::int, true::int, 1::boolean FROM o ORDER BY id
SELECT factorial(5), pi(), degrees(1), sin(1.0), atan2(1,2), radians(p), acos(1), sinh(1), cot(1) FROM o ORDER BY id
SELECT @ -5
SELECT width_bucket(p, 0, 20, 4), width_bucket(n, ARRAY[0,2,5]) FROM o ORDER BY id
SELECT 100.0 * count(*) FILTER (WHERE ok) / nullif(count(*),0), round(avg(p),1), sum(p)/sum(n), stddev(p), corr(n,f), percentile_cont(0.5) WITHIN GROUP (ORDER BY p), mode() WITHIN GROUP (ORDER BY n), regr_count(n,f) FROM o
SELECT corr(n,n), regr_slope(f,n), covar_samp(n,f), regr_r2(f,n) FROM o WHERE id = 1
SELECT pg_size_pretty(123456789::bigint), pg_size_pretty(sum(n)) FROM o
SELECT n FROM o ORDER BY n DESC FETCH FIRST 1 ROW WITH TIES
SELECT count(*) FROM o TABLESAMPLE BERNOULLI (100)
SELECT id FROM o ORDER BY id OFFSET 1 ROWS FETCH FIRST 1 ROWS ONLY FOR NO KEY UPDATE SKIP LOCKED
SELECT o.id, x.m FROM o LEFT JOIN LATERAL (SELECT max(b.id) m FROM o b WHERE b.n = o.n LIMIT 1) x ON true ORDER BY 1
SELECT min(u::text), max(ok::int), min(tags), string_agg(DISTINCT n::text, ',' ORDER BY n::text DESC), array_agg(DISTINCT n) FROM o
SELECT id, sum(p) OVER (ORDER BY at RANGE BETWEEN '60 days' PRECEDING AND CURRENT ROW) FROM o ORDER BY id
SELECT 1 WHERE 1 IS NOT DISTINCT FROM 1 AND 'a' NOTNULL
SELECT 1 AS one FROM "o" WHERE "o"."id" IN (1, 2) AND 1=1 LIMIT 1
SELECT "public"."o"."id" FROM "public"."o" WHERE ("public"."o"."id") IN (SELECT 1) OFFSET 0
SELECT regexp_substr(s, '[a-z]+'), regexp_split_to_array(s, ''), substring('abc'::bytea from 2), normalize('a'), min_scale(1.50) FROM o ORDER BY id
SELECT x::timestamptz, x::timestamp, x::date FROM unnest(ARRAY['Thu, 15 Jan 2026 10:30:00 GMT','Thu Jan 15 10:30:00 PST 2026','2026-12-31 23:59:59.9999996+01','2026-01-15 24:00:00','1/2/03','2026.01.15','2026-01-15 10:30 UTC+3','2026-01-15 +02','2026-01-15T10:30Z','12026-01-15','2026-01-15 12:00 am','2026-01-15 1:2:3','2026-01-15 23:59:60','infinity','15.Jan.2026 103000','2026-01-15 10:30:00 Europe/Berlin','2026-01-15 10:30:00-05:30:15']) x
SELECT to_char(ts, 'TZ|OF|TZH'), to_char(d, 'tz OF'), to_char(at, 'ddTH a.m. P.M. rm ad') FROM o ORDER BY id
SELECT to_date('  2026   1  2', 'YYYY MM DD'), to_timestamp('2026-01-01 PM 03', 'YYYY-MM-DD AM HH12')
SELECT x.* FROM o, jsonb_to_recordset(j->'l') x(k numeric, z jsonb) ORDER BY k
SELECT 'a word' ~ '\mword\M', 'a\b' ~ '\\b', extract(year from date 'January 8, 99 BC') < 0
SELECT c FROM o UNION SELECT s::text FROM o ORDER BY 1
SELECT s::text FROM o UNION SELECT c FROM o ORDER BY 1
SELECT coalesce('x', s), coalesce(s, 'x'), greatest(c, s), ARRAY[c, s], length(coalesce(c, s)), coalesce(c,s) || '|', c::bpchar FROM o ORDER BY id
SELECT c, count(*) FROM (SELECT c FROM o UNION ALL SELECT 'ab'::char(4)) q GROUP BY c ORDER BY c
SELECT DISTINCT n + 1, lower(s) FROM o ORDER BY LOWER(o.s) DESC, (n + 1)
SELECT DISTINCT * FROM (SELECT n, s FROM o) q ORDER BY q.s, n
SELECT DISTINCT n, count(*) FROM o GROUP BY n, s ORDER BY count(*), o.n
SELECT DISTINCT ON (n, ok) id FROM o ORDER BY ok, n, id
SELECT DISTINCT ON (n, ok) n FROM o ORDER BY n
SELECT DISTINCT ON (1) n, id FROM o ORDER BY n, id DESC
SELECT DISTINCT tags::text FROM o ORDER BY CAST(tags AS text)
SELECT DISTINCT p/3 FROM o ORDER BY p/3
SELECT DISTINCT j FROM o ORDER BY j
SELECT j->'a' FROM o GROUP BY 1 ORDER BY 1
SELECT x FROM unnest(ARRAY['null','[]','1','-1','-1.5','10','9.99','0','"a"','""','"ab"','true','false','[2]','[1,1]','{"a":1}','{}','{"aa":1}','{"b":0}']::jsonb[]) x ORDER BY x
SELECT x FROM (SELECT n FROM o UNION ALL SELECT 2) q(x) ORDER BY x OFFSET 1 FETCH FIRST 1 ROWS WITH TIES
SELECT n FROM o UNION ALL SELECT 1 ORDER BY 1 FETCH FIRST ROW WITH TIES
SELECT n, count(*) FROM o GROUP BY n ORDER BY count(*) DESC FETCH FIRST 1 ROW WITH TIES
SELECT count(*) FROM o x TABLESAMPLE SYSTEM (0) REPEATABLE (3)
SELECT x / 3 FROM (VALUES (1e30), (-1e25), (0.5)) v(x) WHERE x / 3 <> 7 ORDER BY 1
SELECT t, i FROM o, unnest(tags) WITH ORDINALITY u(t, i)
SELECT * FROM unnest(ARRAY[1.5,2], NULL::text[]) WITH ORDINALITY
SELECT * FROM jsonb_to_record('{"a":[1,2],"b":{"c":1},"d":"2026-01-02","t":true}') x(a int[], b text, d date, t bool)
SELECT jsonb_path_query_array('{"l":[{"k":1,"s":"a"},{"k":2,"s":"b"},{"k":null},{"k":"x"}]}', p::jsonpath) FROM unnest(ARRAY['$.l.k']) p
SELECT jsonb_path_query_array(j, '$.l[*] ? (@.k > 1).k'), jsonb_path_query_array(j, '$.l ? (@.k == 1 || @.k != 1 && @.k <= 2)'), jsonb_path_query_array(j,'$.b.c[last]'), jsonb_path_query_array(j,'$.*'), j @? '$.a ? (@ == "t")', jsonb_path_query_array(j,'$.l.k') FROM o ORDER BY id
SELECT jsonb_path_query_array(j,'$.**.k'), jsonb_path_query_array(j,'$.b.c[-1]') FROM o ORDER BY id
SELECT jsonb_set('[1,2]','{-5}','0'), jsonb_set('[1,2]','{5}','0'), jsonb_set('[1,2]','{-1}','0'), jsonb_set('{}','{a,b}','0'), jsonb_insert('[1,2]','{0}','0',true), jsonb_insert('{}','{a}','1'), '[1]'::jsonb - 5, '[1,2]'::jsonb - -1, jsonb_set('{"a":1}','{}','2')
SELECT jsonb_insert('{"a":1}','{a}','1')
SELECT '{"1":1}'::jsonb - 1
SELECT json_strip_nulls('{"a": null, "b": [null, {"c": null}]}'), jsonb_pretty('{"a":[],"b":{}}'), '{"a":1}'::jsonb ?| '{}', '{"a":1}'::jsonb ?& '{}'
SELECT to_char(-1234.5, 'FM$9,999.00'), to_char(5, '999S'), to_char(5, 'FM999MI'), to_char(5, 'S990.9'), to_char(3, '99 "kg"'), to_char(0.5, 'FM90.0%')
SELECT to_char(ts - '2026-01-01', 'DD "days" HH24:MI'), to_char(time '13:05', 'HH12:MI AM') FROM o ORDER BY id
SELECT to_date('2026 60', 'YYYY DDD'), to_date('2026-01', 'IYYY-IW'), to_date('2026-53-7', 'IYYY-IW-ID'), to_date('March 3rd, 2026', 'Month DDth, YYYY'), to_date('2026','YYYY'), to_timestamp('2026-01-01 12:30 AM -05:30', 'YYYY-MM-DD HH:MI AM TZH:TZM'), to_timestamp('20260101103000','YYYYMMDDHH24MISS')
SELECT to_date('2026-02-30', 'YYYY-MM-DD')
SELECT to_date('abc', 'YYYY-MM-DD')
SELECT '2026-01-15 10'::timestamp
SELECT '2026-01'::date
SELECT '13/01/2026'::date
SELECT '2026-01-15 10:30 Mars'::timestamp
SELECT '2026-01-15 10:30:00.0000005'::timestamp, '2026-01-15 10:30:00.0000015'::timestamp
SELECT x::time FROM unnest(ARRAY['10:30','103000','10:30:00+02','2026-01-01 10:30','24:00:00','12:00 AM','T10:30:00.5']) x
SELECT x::interval FROM unnest(ARRAY['@ 1 min','1 year, 2 mons','-1 day +2:00','-1-2','1 2:03','PT1.5S','P2W','1.5 mons ago','2 centuries','100ms','1:30.5','0','.5 days','1day','-1.5 hours', '00:00:00.123456','100:00:00']) x
SELECT '1 fortnight'::interval
SELECT '1 2'::interval
SELECT interval '3 months'::text, interval '15' month, interval '1.5' year, interval '1 day 2:03:04' hour, interval '1-2' year to month
SELECT timezone('+05:30', timestamptz '2026-01-01'), timezone('UTC-3', timestamptz '2026-01-01'), timezone('EST5EDT', timestamptz '2026-07-01'), timezone('Etc/GMT+5', timestamptz '2026-01-01'), timezone('Japan', timestamptz '2026-01-01'), timezone('5', timestamptz '2026-01-01')
SELECT date_trunc('day', at, 'Asia/Tokyo'), date_trunc('century', at), date_trunc('week', at) FROM o ORDER BY id
SELECT justify_days(interval '-65 days 3 hours'), justify_hours(interval '-30 hours'), justify_days(interval '1 mon -1 day')
SELECT (timestamp '2026-01-01', interval '1 day') OVERLAPS (timestamp '2026-01-02', interval '0'), (date '2026-01-01', NULL::date) OVERLAPS (date '2025-01-01', date '2027-01-01')
SELECT pg_size_pretty(x) FROM unnest(ARRAY[0,10239,10240,10485247,10485248,-20000,1099511627776000]::bigint[]) x
SELECT array_to_string(ARRAY[[1,2],[3,NULL]], ',', '*'), array_to_string(ARRAY[1.50,2], ','), array_to_string(tags, ','), array_lower(tags, 1), array_length(tags, 2), array_length(tags, NULL) FROM o ORDER BY id
SELECT array_to_string('{a,b}'::text[], ','), cardinality(NULL::int[])
SELECT generate_series(1.5, 0, -0.5)
SELECT generate_series(1.0, 3)
SELECT regexp_matches('a1 b', '([a-z])(\d)?', 'g')
SELECT regexp_split_to_array('a,,b,', ','), regexp_split_to_array('a,b', ',?')
SELECT concat(ROW(1,'a"b','')), ROW(1,ROW(2,3))::text
SELECT corr(f, n), regr_slope(f, p), regr_intercept(f, n) FROM o
SELECT sum(CASE WHEN n = 1 THEN n ELSE nullif(p, p) END) FROM o
SELECT left(s, -1), right(s, -1), lpad(s, 2), split_part(s, ' ', -1), initcap('o''neil x_y'), trim(both 'A' from s), ascii(''), md5(n::text), position('' in s), to_hex(-1), chr(233) FROM o ORDER BY id
SELECT 'a' < 'B', nullif(1, 1.0), NULL IN (1), 1 NOT IN (2, NULL), (1,2) IS DISTINCT FROM (1,NULL), 1 BETWEEN SYMMETRIC 2 AND 0, '{1,2}'::int[] @> '{1}', 3 = ALL('{}'::int[])
SELECT '1 '::bool::text, '{"a": 1, "a": 2}'::jsonb, '{"a":1e2}'::jsonb->>'a', '"x"'::jsonb #>> '{}', '[1]'::jsonb->>-1, ('{"a":true}'::jsonb->'a')::bool, '{"a":1}'::json::text
SELECT '{a:1}'::jsonb
SELECT '12'::int[]
SELECT 'abc'::uuid
SELECT '{1.5}'::int[]
SELECT '{t,f,yes}'::bool[], '{"2026-01-01 10:00 PM"}'::timestamp[], '{"1 day"}'::interval[], '{1.50,2}'::numeric[], ARRAY[1.5]::int[], ARRAY[true]::text[], ARRAY[1.0::float8]::text[]
SELECT sum(n) OVER (ORDER BY id GROUPS BETWEEN 1 PRECEDING AND CURRENT ROW EXCLUDE CURRENT ROW), first_value(s) OVER (ORDER BY id DESC) FROM o ORDER BY id
SELECT n, grouping(n), count(*) FROM o GROUP BY GROUPING SETS ((n), ()) ORDER BY 2, 1
SELECT (SELECT sum(o.n)) FROM o
SELECT max(s), min(j::text), bool_and(ok), json_object_agg(id, s ORDER BY id), array_agg(tags) FILTER (WHERE id = 1) FROM o
SELECT x FROM o, LATERAL (VALUES (n), (id)) v(x) ORDER BY 1
SELECT count(*) FROM o a FULL JOIN o b ON a.s = b.s
SELECT CASE WHEN n = 2 THEN NULL ELSE 1/(n-2) END, coalesce(n, 1/(n-n)) FROM o ORDER BY id
CREATE TABLE ix (id serial PRIMARY KEY, a int, b int, c text)
CREATE UNIQUE INDEX ix_ab ON ix (a, b)
CREATE INDEX ix_c ON ix (c text_pattern_ops) WITH (fillfactor = 70) WHERE a > 0
INSERT INTO ix (a, b, c) VALUES (1, 1, 'x'), (1, 2, 'y')
ALTER TABLE ix RENAME a TO "A b"
ALTER TABLE ix ADD COLUMN d int NOT NULL DEFAULT 5
ALTER TABLE ix RENAME TO iy
INSERT INTO iy ("A b", b) VALUES (1, 1)
ALTER TABLE iy ALTER b TYPE int USING 7
INSERT INTO iy ("A b", b) VALUES (1, 2)
ALTER TABLE iy ADD CONSTRAINT uq UNIQUE (b)
ALTER TABLE iy ADD COLUMN e int NOT NULL DEFAULT 1
ALTER TABLE iy RENAME e TO f
INSERT INTO iy ("A b", b) VALUES (5, 2)
SELECT * FROM iy ORDER BY id
ALTER TABLE IF EXISTS missing ADD x int
BEGIN ISOLATION LEVEL REPEATABLE READ
SHOW transaction_isolation
COMMIT
SHOW transaction_isolation
SELECT (SELECT array_agg(upper(x)) FROM unnest(tags) x), ARRAY(SELECT x || 'a' FROM unnest(tags) x WHERE x <> 'q'), (SELECT string_agg(x, ',') FROM unnest(tags) x) FROM o ORDER BY id
SELECT (SELECT jsonb_agg(e->'k') FROM jsonb_array_elements(j->'l') e), ARRAY(SELECT jsonb_array_elements_text(j#>'{b,c}')), (SELECT x FROM unnest(tags) x LIMIT 1) FROM o ORDER BY id
SELECT id, array_agg(e) FROM o, jsonb_array_elements_text(j#>'{b,c}') e GROUP BY id
SELECT id, g FROM o, generate_series(1, n) g WHERE id = 2
SELECT (SELECT string_agg(k::text, ',') FROM jsonb_to_recordset(j->'l') x(k int)), (SELECT array_agg(g) FROM generate_series(1, n) g) FROM o ORDER BY id
SELECT id, e FROM o, jsonb_array_elements(j#>'{b,c}') e
SELECT id, unnest(tags) FROM o ORDER BY id
SELECT array_agg(id), string_agg(s, ',') FROM (SELECT * FROM o ORDER BY id DESC) q
SELECT n, array_agg(id) FROM (SELECT * FROM o ORDER BY id DESC) q GROUP BY n ORDER BY n
SELECT ARRAY(SELECT b.id FROM o b WHERE b.n = o.n ORDER BY b.id DESC), (SELECT json_agg(q) FROM (SELECT b.id FROM o b WHERE b.n = o.n ORDER BY b.id DESC) q) FROM o ORDER BY id
SELECT o.id, r.x FROM o LEFT JOIN LATERAL (SELECT COALESCE(JSONB_AGG(d), '[]') AS x FROM (SELECT JSONB_BUILD_OBJECT('id', t.id) AS d FROM (SELECT b.* FROM o b WHERE b.n = o.n ORDER BY b.id DESC) t) u) r ON true ORDER BY o.id
SELECT o.id, r.x FROM o LEFT JOIN LATERAL (SELECT json_agg(t.id) AS x FROM (SELECT b.* FROM o b WHERE b.n = o.n ORDER BY b.id LIMIT 5) t) r ON true ORDER BY o.id
SELECT (SELECT json_agg(q) FROM (SELECT b.id FROM o b WHERE b.n = o.n ORDER BY b.id) q) FROM o ORDER BY id
INSERT INTO o (s, n) SELECT p0::VARCHAR, p1::INTEGER FROM (VALUES ('a', 1, 0), ('b', 2, 1)) AS imp_sen(p0, p1, sen_counter) ORDER BY sen_counter RETURNING o.id, o.id AS id__1
INSERT INTO o (s, n) SELECT * FROM UNNEST(('{a,b}')::varchar[], ('{1,2}')::integer[]) RETURNING o.id
WITH gone AS (DELETE FROM o WHERE id > 4 RETURNING id) SELECT count(*) > 0 FROM gone
CREATE TABLE "auth_user" ("id" integer NOT NULL PRIMARY KEY GENERATED BY DEFAULT AS IDENTITY, "username" varchar(30) NOT NULL UNIQUE, "email" varchar(75) NOT NULL, "age" integer NOT NULL CHECK ("age" >= 0), "last_login" timestamp with time zone NOT NULL)
CREATE TABLE "post" ("id" bigint NOT NULL PRIMARY KEY GENERATED BY DEFAULT AS IDENTITY, "user_id" integer NOT NULL, "slug" varchar(50) NOT NULL, body text)
ALTER TABLE "post" ADD CONSTRAINT "post_uniq" UNIQUE ("user_id", "slug")
CREATE INDEX "auth_user_like" ON "auth_user" ("username" varchar_pattern_ops)
CREATE INDEX "post_user" ON "post" ("user_id")
ALTER TABLE "auth_user" ALTER COLUMN "last_login" DROP NOT NULL
ALTER TABLE "post" ADD COLUMN "views" integer DEFAULT 0 NOT NULL
ALTER TABLE "post" ALTER COLUMN "views" DROP DEFAULT
ALTER TABLE "post" ADD COLUMN "code" varchar(3) NULL
ALTER TABLE "post" RENAME COLUMN body TO content
ALTER TABLE "post" DROP COLUMN "content" CASCADE
ALTER TABLE "post" RENAME TO posts
SET CONSTRAINTS ALL IMMEDIATE
CREATE TABLE kid2 (id int NOT NULL, a text)
ALTER TABLE ONLY kid2 ADD CONSTRAINT kid2_pkey PRIMARY KEY (id)
ALTER TABLE kid2 OWNER TO smew
CREATE INDEX ON o USING gin (j)
CREATE INDEX i1 ON o (lower(s))
CREATE INDEX i2 ON o (n DESC NULLS LAST) INCLUDE (s) WHERE ok
CREATE TYPE mood AS ENUM ('sad','ok')
CREATE TABLE m (a mood DEFAULT 'ok', b timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP, c uuid DEFAULT gen_random_uuid())
CREATE SEQUENCE sq AS integer START WITH 1 INCREMENT BY 50 NO MINVALUE NO MAXVALUE CACHE 1
COMMENT ON COLUMN o.s IS 'name'
ANALYZE o
VACUUM ANALYZE o
BEGIN
ROLLBACK
PREPARE q(int) AS SELECT $1 + 1
EXECUTE q(2)
CREATE SCHEMA other
SET search_path = other
SELECT count(*) FROM o
DROP TABLE IF EXISTS o
DELETE FROM o
TRUNCATE o
CREATE TABLE IF NOT EXISTS o (k serial PRIMARY KEY, v int)
INSERT INTO o (v) VALUES (5) ON CONFLICT (k) DO UPDATE SET v = 1 RETURNING *
CREATE INDEX ov ON o (v)
ALTER TABLE o RENAME v TO w
SELECT other.o.k, o.w FROM o GROUP BY k
SELECT * FROM o
CREATE TEMP TABLE o (z int)
SELECT * FROM o
INSERT INTO o VALUES (1)
DROP TABLE o
SELECT * FROM o
DROP INDEX ov
CREATE VIEW vo AS SELECT * FROM o
DROP VIEW vo
DROP TABLE o
SELECT * FROM o
RESET search_path
DROP SCHEMA other
SELECT count(*) FROM o
SELECT setval(pg_get_serial_sequence('"o"','id'), coalesce(max("id"), 1) + 5, max("id") IS NOT null) FROM "o"
SELECT nextval(pg_get_serial_sequence('public.o','id'))
