-- Statements as applications and ORMs send them. tests/shard_scripts.py says what is compared.
-- direct: CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy')
CREATE TABLE users (id int PRIMARY KEY, name varchar(40) NOT NULL, email text, mood mood DEFAULT 'ok', ip inet, tags text[], prefs jsonb, born date, seen timestamptz, active boolean DEFAULT true, country char(2))
CREATE TABLE orders (user_id int NOT NULL, id bigint NOT NULL, total numeric(10,2) CHECK (total >= 0), status text DEFAULT 'new', placed timestamp, took interval, token uuid, PRIMARY KEY (user_id, id))
CREATE TABLE items (id int PRIMARY KEY, order_id bigint, sku text, qty smallint, price numeric, weight real, photo bytea)
CREATE TABLE stock (region text, sku text, qty int, PRIMARY KEY (region, sku))
CREATE TABLE countries (code char(2) PRIMARY KEY, name text, id serial)
CREATE TABLE odd (id int PRIMARY KEY, net cidr, mac macaddr, cash money, flags bit(4), span int4range, at timetz, doc json, words tsvector, wait interval, old timestamptz, nums int[], spot point)
CREATE TABLE visits (user_id int, page text, ms int)
CREATE INDEX orders_status ON orders (status) WHERE status <> 'done'
CREATE INDEX users_email ON users (lower(email))
CREATE INDEX users_email_like ON users (email text_pattern_ops)
CREATE INDEX users_prefs ON users USING gin (prefs)
COMMENT ON TABLE users IS 'People'
COMMENT ON COLUMN users.name IS 'As they spell it'
ALTER TABLE orders ADD CONSTRAINT orders_user FOREIGN KEY (user_id) REFERENCES users (id) DEFERRABLE INITIALLY DEFERRED
ALTER TABLE orders DROP CONSTRAINT orders_user
INSERT INTO countries (code, name) VALUES ('de', 'Germany'), ('fr', 'France'), ('us', 'USA') RETURNING id
INSERT INTO users VALUES (1, 'Ann', 'ann@a.org', 'happy', '10.0.0.10', '{a,b}', '{"theme": "dark", "n": 1}', '1990-01-31', '2026-01-01 10:00+00', true, 'de'), (2, 'bob', 'BOB@b.org', 'sad', '10.0.0.9', '{b}', '{"theme": "light", "n": 10}', '1985-06-15', '2026-03-08 06:30+00', false, 'fr'), (3, 'Émile', NULL, 'ok', '9.0.0.1/8', '{}', '{"n": 2}', NULL, NULL, true, 'fr'), (4, 'Dora', 'dora@a.org', NULL, NULL, NULL, NULL, '2000-02-29', '2025-12-31 23:59:59.5+00', NULL, NULL), (5, 'Eve', 'eve@e.org', 'happy', '::1', '{c,"d e"}', '{"theme": "dark", "n": 1.0}', '1990-01-31', '2026-07-01 00:00+00', true, 'us'), (6, 'O''Neil', 'o@n.org', 'sad', '10.0.0.9', '{a}', '[]', '1970-01-01', '2026-01-01 10:00+00', true, 'us')
INSERT INTO orders VALUES (1, 10, 19.99, 'paid', '2026-01-05 10:00', '1 day', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'), (1, 11, 5, 'new', '2026-02-05 11:00', '24 hours', NULL), (2, 12, 100.5, 'paid', '2026-01-06 09:00', '1 mon', 'f0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'), (3, 13, NULL, 'new', NULL, NULL, NULL), (5, 14, 42, 'done', '2026-02-28 23:00', '-1 day +02:00:00', '00eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'), (5, 15, 7.25, 'paid', '2026-03-01 00:00', '30 days', NULL)
INSERT INTO items VALUES (1, 10, 'A', 1, 9.99, 0.1, '\x00ff'), (50, 10, 'B', 2, 5, 1.5, NULL), (150, 12, 'A', 10, 10.050, 0.1, ''), (250, 14, 'C', 3, 14, NULL, 'abc'), (300, NULL, 'B', NULL, NULL, 2, NULL)
INSERT INTO stock VALUES ('eu', 'A', 5), ('us', 'A', 0), ('asia', 'B', 7), ('mars', 'C', 1), ('us', 'B', 2)
INSERT INTO odd VALUES (1, '10.0.0.0/8', '08:00:2b:01:02:03', 1000, '1010', '[1,10)', '10:00+02', '{"b": 1,  "a": 2}', 'a b', '1 year 2 mons -3 days', '1880-01-01 00:00+00', '{10,2}', '(1,2)'), (2, '9.0.0.0/8', '08:00:2b:01:02:04', 20.5, '0001', '[2,3)', '09:00+00', '[1]', 'c', '-00:00:01.5', '1500-06-01 12:00+00', '{9}', '(0,0)'), (3, '192.168.0.0/16', NULL, -3, NULL, '[10,20)', NULL, NULL, NULL, '100:00:00', 'infinity', '{{1,2},{3,4}}', NULL), (4, '9.0.0.0/8', '08:00:2b:01:02:03', 20.5, '1010', 'empty', '08:00+00', '"x"', 'a', '0', '1930-06-01 00:00+00', NULL, NULL)
INSERT INTO visits SELECT n % 7, '/p' || n % 3, n * 10 FROM generate_series(1, 20) n
-- Types
SELECT * FROM users ORDER BY id
SELECT * FROM users WHERE id = 1
SELECT * FROM odd ORDER BY id
SELECT * FROM odd WHERE id = 1
SELECT * FROM orders ORDER BY id
SELECT * FROM items ORDER BY id
SELECT id FROM users ORDER BY ip, id
SELECT id, mood FROM users ORDER BY mood DESC, id LIMIT 4
SELECT mood, count(*) FROM users GROUP BY mood ORDER BY mood
SELECT min(mood), max(mood), min(ip), max(ip), count(DISTINCT ip) FROM users
SELECT DISTINCT mood FROM users ORDER BY 1
SELECT id FROM users ORDER BY mood::text, id
SELECT id FROM users ORDER BY coalesce(mood, 'ok'), id
SELECT id FROM users WHERE mood = 'happy'::mood
SELECT id FROM users WHERE mood > 'sad'
SELECT a.id, b.id FROM users a JOIN users b ON a.mood < b.mood
SELECT a.id, b.id FROM users a JOIN users b ON a.ip = b.ip AND a.id <> b.id
SELECT mood FROM users GROUP BY mood HAVING max(ip) > '10.0.0.9'
SELECT mood FROM users GROUP BY mood HAVING mood <> 'ok'
SELECT id FROM users WHERE mood = (SELECT max(mood) FROM users)
SELECT id FROM users WHERE ip IN (SELECT ip FROM users WHERE id = 2)
SELECT id, rank() OVER (ORDER BY mood) FROM users
SELECT id, lag(mood) OVER (ORDER BY id) FROM users
SELECT min(id), count(*) FROM users GROUP BY prefs -> 'n'
SELECT prefs ->> 'theme' AS theme, count(*) FROM users GROUP BY 1 ORDER BY 1
SELECT id FROM users ORDER BY prefs -> 'n', id
SELECT id FROM users ORDER BY prefs, id
SELECT id FROM users ORDER BY tags, id
SELECT id FROM users WHERE prefs @> '{"theme": "dark"}' AND tags && ARRAY['a', 'c']
SELECT id FROM users WHERE prefs ? 'theme' AND 'a' = ANY (tags)
SELECT id, unnest(tags) FROM users
SELECT tag, count(*) FROM users, unnest(tags) AS tag GROUP BY tag
SELECT u.id, e.key, e.value FROM users u, jsonb_each_text(u.prefs) e WHERE u.id < 3
SELECT u.id, e.key FROM users u, jsonb_each(u.prefs) e WHERE u.id = 1
SELECT net, count(*) FROM odd GROUP BY net ORDER BY net
SELECT id FROM odd ORDER BY cash, id
SELECT sum(cash) FROM odd -- refused: only its backend can compute
SELECT min(cash), max(net), min(nums) FROM odd
SELECT id FROM odd ORDER BY flags, span, id
SELECT id FROM odd ORDER BY at, id
SELECT id FROM odd ORDER BY lower(span), id
SELECT id FROM odd ORDER BY cash * 2, id
SELECT id FROM odd ORDER BY net::inet, id
SELECT id FROM odd ORDER BY nums, id
SELECT id FROM odd ORDER BY doc
SELECT id, wait FROM odd ORDER BY wait
SELECT sum(wait), min(wait), max(wait) FROM odd
SELECT sum(took), avg(took), count(DISTINCT took) FROM orders
SELECT id FROM orders ORDER BY token, id
SELECT id, old FROM odd ORDER BY old
SET TIME ZONE 'Europe/Amsterdam'
SELECT id, old FROM odd ORDER BY id
SELECT id, old FROM odd ORDER BY old -- refused: other rules than its backend
SELECT min(old), min(old)::text, min(old)::timestamp FROM odd -- refused: whole number of minutes
SELECT max(old), date_trunc('day', max(old)), extract(hour FROM max(old)) FROM odd WHERE old < '1900-01-01' -- refused: whole number of minutes
SET TIME ZONE 'America/New_York'
SELECT id, old FROM odd ORDER BY id
SELECT id, old FROM odd ORDER BY old
SELECT seen::date, count(*) FROM users GROUP BY 1
SELECT max(seen), min(seen) + interval '1 day' FROM users
INSERT INTO odd (id, old) SELECT id + 10, old FROM odd
SELECT id, extract(epoch FROM old) FROM odd WHERE id IN (11, 12, 14)
DELETE FROM odd WHERE id > 10
SET TIME ZONE 'UTC'
-- Nested queries that pass such types on
SELECT count(*) FROM (SELECT * FROM users ORDER BY id LIMIT 4) AS anon_1
SELECT * FROM (SELECT * FROM users ORDER BY id LIMIT 4) AS anon_1 ORDER BY id
SELECT anon_1.mood, anon_1.tags, anon_1.prefs, o.total FROM (SELECT * FROM users ORDER BY name LIMIT 3 OFFSET 1) AS anon_1 LEFT OUTER JOIN orders o ON anon_1.id = o.user_id
SELECT * FROM (SELECT u.*, row_number() OVER (PARTITION BY country ORDER BY id) AS n FROM users u) t WHERE n = 1
SELECT * FROM (SELECT mood, count(*) AS n FROM users GROUP BY mood) t ORDER BY mood
SELECT count(*) FROM (SELECT DISTINCT id, mood, prefs, tags FROM users) t
SELECT count(*) FROM (SELECT DISTINCT mood, prefs FROM users) t
WITH t AS (SELECT * FROM users) SELECT a.mood, b.ip FROM t a JOIN t b ON a.id = b.id + 1
SELECT id, mood, tags FROM users WHERE id < 3 UNION ALL SELECT id, mood, tags FROM users WHERE id > 4
SELECT mood FROM users WHERE id < 3 UNION SELECT mood FROM users WHERE id > 4 ORDER BY 1
SELECT count(*) FROM (SELECT prefs -> 'n' FROM users WHERE id < 3 UNION SELECT prefs -> 'n' FROM users WHERE id > 4) t
SELECT i.id, (SELECT mood FROM users u WHERE u.id = i.qty) FROM items i
SELECT i.id, u.mood, u.prefs ->> 'theme' FROM items i LEFT JOIN users u ON u.id = i.qty
SELECT i.id, coalesce(u.mood, 'ok'), u.mood::text FROM items i LEFT JOIN users u ON u.id = i.qty
SELECT i.id, u.tags[1], cardinality(u.tags) FROM items i LEFT JOIN users u ON u.id = i.qty
SELECT i.id FROM items i LEFT JOIN users u ON u.id = i.qty WHERE u.mood = 'happy' OR u.id IS NULL
SELECT DISTINCT ON (country) * FROM users ORDER BY country, seen DESC, id
SELECT u.*, count(i.id) FROM users u LEFT JOIN items i ON i.qty = u.id GROUP BY u.id ORDER BY u.id
SELECT country, array_agg(mood ORDER BY id) FROM users GROUP BY country -- refused: only its backend can compute
SELECT country, array_agg(name ORDER BY id), string_agg(name, ', ' ORDER BY name) FROM users GROUP BY country
SELECT json_agg(json_build_object('id', id, 'name', name, 'prefs', prefs) ORDER BY id) FROM users
SELECT jsonb_agg(prefs ORDER BY id), jsonb_object_agg(name, id) FROM users
SELECT row_to_json(u) FROM users u
SELECT to_jsonb(u.*) FROM users u WHERE id = 1
SELECT json_agg(t ORDER BY id) FROM (SELECT id, name FROM users) t
SELECT count(u.*), count(u) FROM users u -- refused: a whole row
SELECT id, rank() OVER w FROM users WINDOW w AS (PARTITION BY mood ORDER BY ip DESC)
SELECT string_agg(name, ',' ORDER BY mood, ip, id) FROM users
SELECT a.id, b.id FROM users a FULL JOIN users b USING (mood) ORDER BY mood, 1, 2
SELECT id FROM (SELECT id, CASE WHEN id > 4 THEN 'sad' ELSE mood END AS m FROM (SELECT * FROM users LIMIT 9) a) b ORDER BY m, id
SELECT id FROM (SELECT * FROM users LIMIT 9) t WHERE mood IN ('sad', 'ok') OR ip = '::1/128' OR tags = '{a, b}'
SELECT id FROM (SELECT * FROM users LIMIT 9) t WHERE mood BETWEEN 'sad' AND 'ok'
SELECT id FROM (SELECT * FROM users LIMIT 9) t WHERE prefs = '{"n": 2.0}'
SELECT id FROM (SELECT * FROM users LIMIT 9) t WHERE prefs @> '{"n": 1}' AND tags && ARRAY['a', 'c'] OR 'b' = ANY (tags)
SELECT id, prefs ->> 'theme', mood FROM (SELECT * FROM users LIMIT 9) t ORDER BY prefs ->> 'theme', id
SELECT id FROM (SELECT * FROM users LIMIT 9) t ORDER BY prefs -> 'n', id -- refused: only its backend
SELECT id FROM (SELECT * FROM users LIMIT 9) t ORDER BY mood::text, id
SELECT id FROM (SELECT * FROM users LIMIT 9) t WHERE mood = 'sad'::mood -- refused: only its backend
SELECT id FROM (SELECT * FROM users LIMIT 9) t WHERE (mood, id) > ('ok', 1)
SELECT max(mood) IS NULL, greatest(min(mood), 'ok') FROM users
SELECT max(ip)::text FROM users -- refused: only its backend
SELECT DISTINCT ON (ip) ip, id FROM users ORDER BY ip, id DESC
SELECT count(DISTINCT (mood, prefs -> 'n')) FROM users -- refused: only its backend
SELECT id FROM users ORDER BY (name, id) -- refused: only its backend
SELECT a.id, b.id FROM users a JOIN users b ON (a.name, a.id) < (b.name, b.id)
SELECT id FROM users ORDER BY ARRAY[name]
SELECT min(ARRAY[a.name, b.name])::text FROM users a, users b WHERE a.id <> b.id AND a.id > 1
SELECT a.id, b.id FROM users a JOIN users b ON a.name < ANY (ARRAY[b.name, 'B'])
SELECT 'a' < 'B', greatest('a', 'B'), min(name), count(*) FILTER (WHERE 'a' < 'B') FROM users
SELECT mood, active, count(*) FROM users GROUP BY CUBE (mood, active) ORDER BY 1, 2, 3
SELECT mood FROM users EXCEPT SELECT mood FROM users WHERE id = 1 ORDER BY mood DESC
SELECT NULL AS ip UNION ALL SELECT ip FROM users
SELECT 'sad' AS mood UNION ALL SELECT mood FROM users ORDER BY 1
SELECT id FROM users WHERE mood > ALL (SELECT mood FROM users WHERE id IN (2, 3))
SELECT id FROM users WHERE mood NOT IN (SELECT mood FROM users WHERE id IN (2, 3))
SELECT tag FROM users, unnest(tags || ARRAY['B', 'Z']) tag ORDER BY 1
SELECT u.id, o.id FROM users u JOIN odd o ON u.ip << o.net -- refused: only its backend
SELECT o.id, i.id FROM odd o JOIN items i ON i.qty = ANY (o.nums) WHERE o.id < 3
SELECT o.id, i.id FROM odd o JOIN items i ON i.qty = ANY (o.nums) -- refused: several dimensions
SELECT u.id, x.mood FROM users u, LATERAL (SELECT mood FROM users v WHERE v.ip > u.ip ORDER BY ip, id LIMIT 1) x
SELECT country, array_agg(mood::text ORDER BY mood), json_agg(mood ORDER BY id) FROM users GROUP BY country
SELECT country, jsonb_agg(u ORDER BY id) FILTER (WHERE active) FROM users u GROUP BY country
SELECT (SELECT coalesce(json_agg(o ORDER BY id), '[]') FROM (SELECT id, total, placed FROM orders WHERE user_id = u.id) o) FROM users u
SELECT coalesce(json_agg(t), '[]') FROM (SELECT id, mood, ip FROM users ORDER BY id LIMIT 1) t
-- Everyday queries
SELECT "users"."id", "users"."name" FROM "users" WHERE UPPER("users"."email"::text) LIKE UPPER('%@A.org') ORDER BY "users"."id" ASC LIMIT 21
SELECT 1 AS "a" FROM "users" WHERE "users"."email" = 'eve@e.org' LIMIT 1
SELECT COUNT(*) AS "__count" FROM "public"."users" WHERE NOT ("public"."users"."active" AND "public"."users"."active" IS NOT NULL)
SELECT id FROM users WHERE id = ANY ('{1,2,3}') ORDER BY id
SELECT id FROM users WHERE id = ANY (%s) AND name ILIKE %s -- with [[1, 2, 5], "%e%"]
SELECT id, mood FROM users WHERE mood = %s ORDER BY id LIMIT %s OFFSET %s -- with ["happy", 5, 1]
SELECT id, mood, ip FROM users WHERE id = %s AND mood = %s AND ip = %s -- with [1, "happy", "10.0.0.10"]
SELECT id FROM users WHERE ip << %s -- with ["10.0.0.0/8"]
SELECT id, total * %s FROM orders WHERE (user_id, id) > (%s, %s) ORDER BY user_id, id LIMIT 3 -- with [2, 1, 10]
SELECT id FROM users WHERE (%s::text IS NULL OR name = %s) -- with [None, None]
SELECT id FROM orders WHERE (user_id, id) IN ((1, 10), (5, 15))
SELECT id FROM users ORDER BY id FETCH FIRST 2 ROWS ONLY
SELECT id FROM users ORDER BY id LIMIT ALL OFFSET 4
SELECT id FROM users ORDER BY array_position(ARRAY[3, 1, 2], id), id
SELECT id, count(*) OVER () FROM users ORDER BY id LIMIT 2
SELECT date_trunc('month', placed), sum(total), avg(total), count(*) FILTER (WHERE status = 'paid') FROM orders GROUP BY 1 ORDER BY 1
SELECT to_char(placed, 'YYYY-MM'), round(avg(total), 2) FROM orders GROUP BY 1
SELECT to_char(max(placed), 'Mon DD, YYYY'), age(max(placed), min(placed)), max(placed) - min(placed) FROM orders
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total), percentile_disc(0.5) WITHIN GROUP (ORDER BY total), mode() WITHIN GROUP (ORDER BY user_id) FROM orders
SELECT stddev(total), variance(id) FROM orders
SELECT status, user_id, sum(total) FROM orders GROUP BY ROLLUP (status, user_id)
SELECT sum(qty * price), avg(price), sum(weight), max(price) FROM items
SELECT d::date, count(o.id) FROM generate_series('2026-01-04'::date, '2026-01-07', '1 day') d LEFT JOIN orders o ON o.placed::date = d::date GROUP BY 1 ORDER BY 1
SELECT u.id, o.id FROM users u LEFT JOIN LATERAL (SELECT id FROM orders WHERE user_id = u.id ORDER BY placed DESC LIMIT 1) o ON true
SELECT o.id, i.sku FROM orders o CROSS JOIN LATERAL (SELECT sku FROM items WHERE order_id = o.id ORDER BY price DESC LIMIT 1) i
SELECT u.name, c.name FROM users u JOIN countries c ON c.code = u.country
SELECT u.name, v.n FROM users u JOIN (VALUES (1, 'x'), (2, 'y')) v (id, n) USING (id)
SELECT u.name FROM unnest(ARRAY[3, 1]) WITH ORDINALITY t (id, n) JOIN users u USING (id) ORDER BY n
SELECT EXISTS (SELECT 1 FROM orders WHERE total > 100), (SELECT count(*) FROM users)
SELECT id, ARRAY(SELECT sku FROM items WHERE order_id = o.id ORDER BY 1) FROM orders o
WITH RECURSIVE up AS (SELECT id FROM users WHERE id = 1 UNION ALL SELECT u.id FROM users u JOIN up ON u.id = up.id + 1) SELECT * FROM up
WITH RECURSIVE up AS (SELECT id, mood, tags FROM users WHERE id = 1 UNION ALL SELECT u.id, u.mood, u.tags FROM users u JOIN up ON u.id = up.id + 1) SELECT * FROM up
SELECT name FROM users ORDER BY name COLLATE "C" DESC
SELECT name FROM users ORDER BY name COLLATE "en-x-icu"
SELECT id FROM odd WHERE words @@ to_tsquery('simple', 'a')
SELECT id, ts_rank(to_tsvector('english', name), plainto_tsquery('english', 'ann')) FROM users
SELECT a, b FROM users AS u (a, b) ORDER BY a -- refused: a list of names
SELECT j.sku FROM (orders o JOIN items i ON i.order_id = o.id) j -- refused: an alias for a join
SELECT FROM users -- refused: no columns
SELECT id, current_user IS NULL FROM users
TABLE stock
SELECT nope FROM users
SELECT id / 0 FROM users
SELECT id FROM users WHERE id = 'x'
SELECT id FROM users, orders
SELECT name, count(*) FROM users
SELECT (SELECT id FROM users)
-- Locks
BEGIN
SELECT * FROM users u JOIN orders o ON o.user_id = u.id WHERE u.id = 1 FOR UPDATE OF u
SELECT u.id FROM users u LEFT JOIN countries c ON c.code = u.country FOR UPDATE OF u
SELECT id FROM orders WHERE status = 'new' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED
SELECT id FROM users FOR NO KEY UPDATE NOWAIT
COMMIT
-- Writes
INSERT INTO users (id, name) VALUES (7, 'G'), (8, 'H'), (9, 'I') RETURNING *
INSERT INTO users (id, name, mood) VALUES (%s, %s, %s), (%s, %s, %s) RETURNING id, mood -- with [10, "J", "sad", 11, "K", None]
INSERT INTO users (id, name, mood) VALUES (12, 'L', 'sad'::mood)
INSERT INTO users (id, name) VALUES (20, 'x'), (21, 'y'), (1, 'again')
INSERT INTO users (id, name) VALUES (22, 'x'), (23, NULL)
INSERT INTO users (id, name) VALUES (NULL, 'x')
INSERT INTO users (id, name) VALUES ('x', 'x')
INSERT INTO users (id, name) VALUES (3000000000, 'x')
INSERT INTO users (id, name) VALUES (24.6, 'rounded')
INSERT INTO users (id, name) VALUES (1, 'A2'), (13, 'M'), (2, 'B2'), (14, 'N'), (15, 'O') ON CONFLICT DO NOTHING RETURNING id
INSERT INTO users AS u (id, name) VALUES (1, 'A3'), (16, 'P') ON CONFLICT (id) DO UPDATE SET name = excluded.name || u.name WHERE u.active RETURNING id, name, (xmax = 0) AS inserted
INSERT INTO users (id, name) VALUES (2, 'B4') ON CONFLICT ON CONSTRAINT users_pkey DO UPDATE SET (id, name) = (excluded.id, excluded.name)
INSERT INTO users (id, name) VALUES (2, 'B5'), (2, 'B6') ON CONFLICT (id) DO UPDATE SET name = excluded.name
INSERT INTO stock VALUES ('eu', 'A', 1), ('us', 'Z', 1) ON CONFLICT (region, sku) DO UPDATE SET qty = stock.qty + excluded.qty RETURNING *
INSERT INTO stock VALUES ('eu', 'A', 1) ON CONFLICT (region, sku) DO UPDATE SET qty = (SELECT count(*) FROM users) -- refused: no subquery
INSERT INTO users (id, name, prefs) SELECT p0::int, p1::varchar, p2::jsonb FROM (VALUES (30, 'a', '{"b": 1, "a": 2}', 0), (31, 'b', NULL, 1)) AS imp_sen (p0, p1, p2, sen_counter) ORDER BY sen_counter RETURNING id, prefs
INSERT INTO users (id, name, born, mood) SELECT 32, 'lit', '2020-01-01', 'sad' WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = 32)
INSERT INTO users SELECT id + 100, name, email, mood, ip, tags, prefs, born, seen, active, country FROM users WHERE id < 7
INSERT INTO odd SELECT id + 100, net, mac, cash, flags, span, at, doc, words, wait, old, nums, spot FROM odd
INSERT INTO items SELECT id + 1, order_id, sku, qty, price / 3, weight, photo FROM items
INSERT INTO users (id, name) SELECT id + 200, id FROM users WHERE id < 3
INSERT INTO stock SELECT 'eu', sku, sum(qty) FROM items GROUP BY sku ON CONFLICT (region, sku) DO UPDATE SET qty = excluded.qty
INSERT INTO orders (user_id, id, total) VALUES ((SELECT max(id) FROM users WHERE id < 7), (SELECT max(id) + 1 FROM orders), DEFAULT)
INSERT INTO countries (code, name) SELECT DISTINCT 'xx', 'None' FROM users
UPDATE users SET active = NOT active WHERE country = 'fr' RETURNING id, active
UPDATE "users" SET "name" = CASE WHEN ("users"."id" = 1) THEN 'a' WHEN ("users"."id" = 2) THEN 'b' ELSE NULL END::varchar(40) WHERE "users"."id" IN (1, 2)
UPDATE users SET prefs = jsonb_set(prefs, '{n}', '5'), tags = array_append(tags, 'z') WHERE id IN (1, 2, 3)
UPDATE users SET tags[1] = 'q' WHERE id < 3
UPDATE users SET (name, email) = ('two', NULL) WHERE id IN (7, 8)
UPDATE users SET (name, email) = (SELECT sku, sku FROM items WHERE id = 1) WHERE id IN (7, 8) -- refused: single columns
UPDATE users u SET name = v.name FROM (VALUES (1, 'v1'), (2, 'v2'), (3, 'v3')) AS v (id, name) WHERE u.id = v.id RETURNING u.id, v.name
UPDATE users u SET mood = v.mood::mood FROM (VALUES (1, 'sad'), (2, 'ok')) AS v (id, mood) WHERE u.id = v.id
UPDATE users SET email = c.name FROM countries c WHERE c.code = country AND mood = 'sad'
UPDATE users SET email = c.name FROM countries c WHERE c.code = country AND prefs ->> 'theme' = 'dark' RETURNING users.id, c.code
UPDATE users SET mood = (SELECT max(mood) FROM users), tags = (SELECT tags FROM users WHERE id = 5), ip = (SELECT min(ip) FROM users) WHERE id IN (8, 9)
UPDATE users SET mood = 'happy' WHERE id IN (SELECT qty FROM items)
UPDATE orders SET total = (SELECT sum(qty * price) FROM items WHERE order_id = orders.id)
UPDATE orders SET status = 'taken' WHERE id = (SELECT id FROM orders WHERE status = 'new' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING *
WITH next AS (SELECT user_id, id FROM orders WHERE status = 'new' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) UPDATE orders SET status = 'taken' FROM next WHERE orders.id = next.id RETURNING orders.*
UPDATE orders SET total = total - 50
UPDATE items SET id = id + 1000 WHERE sku = 'A' RETURNING id
UPDATE stock SET region = 'us' WHERE sku = 'A'
UPDATE stock SET region = 'asia' WHERE region = 'eu' AND sku = 'U'
UPDATE odd SET id = id + 1000 WHERE id < 100
UPDATE users SET id = %s, name = %s WHERE id = %s -- with [500, "moved", 5]
UPDATE visits SET ms = ms + (SELECT count(*) FROM users), user_id = user_id + 1
DELETE FROM visits a USING visits b WHERE a.page = b.page AND a.user_id = b.user_id AND a.ms < b.ms
DELETE FROM items i USING orders o WHERE o.id = i.order_id AND o.status = 'done' RETURNING i.id, o.status
DELETE FROM users WHERE NOT EXISTS (SELECT 1 FROM orders WHERE user_id = users.id) AND id BETWEEN 10 AND 15 RETURNING *
DELETE FROM users WHERE id = ANY (%s) -- with [[101, 102]]
WITH gone AS (DELETE FROM visits WHERE ms < 100 RETURNING *) SELECT count(*) FROM gone -- refused: within a shard
WITH new AS (INSERT INTO users (id, name) VALUES (40, 'cte') RETURNING id) INSERT INTO orders (user_id, id) SELECT id, 99 FROM new -- refused: within a shard
WITH changed AS (UPDATE users SET name = 'w' WHERE id = 1 RETURNING *) SELECT id, name FROM changed
MERGE INTO stock s USING (VALUES ('eu', 'A', 9), ('us', 'M', 1)) v (region, sku, qty) ON s.region = v.region AND s.sku = v.sku WHEN MATCHED THEN UPDATE SET qty = v.qty WHEN NOT MATCHED THEN INSERT VALUES (v.region, v.sku, v.qty) -- refused: MERGE needs
WITH gone AS (DELETE FROM orders WHERE user_id = 1 AND id = 11 RETURNING *) SELECT count(*), max(total) FROM gone
WITH moved AS (UPDATE users SET id = 77 WHERE id = 1 RETURNING *) SELECT id FROM moved -- refused: within a shard
UPDATE items SET id = items.id + 7 FROM orders o WHERE o.id = order_id RETURNING items.id, o.total, o.id + items.qty AS sum
UPDATE items SET qty = 0 FROM orders o WHERE o.id = order_id AND o.id < 0 RETURNING items.id, o.status::text
INSERT INTO users (id, name, mood) VALUES (%s, 'P', CAST(%s::text AS "public"."mood")) -- with [41, "ok"]
SELECT 'users'::regclass, NULL::countries FROM users WHERE id = 1 -- refused: countries
INSERT INTO users (id, name, ip, tags, prefs, mood) SELECT id + 600, name, min(ip) OVER (), tags, coalesce(prefs, '{}'), lag(mood) OVER (ORDER BY id) FROM users WHERE id < 7
INSERT INTO orders (user_id, id, took, placed) SELECT 2, 200 + count(*), sum(took), max(placed) FROM orders
INSERT INTO items (id, qty, price, weight) SELECT 900, avg(qty), avg(price), max(weight) FROM items
UPDATE orders SET status = 'typed', total = (SELECT NULL::numeric FROM items LIMIT 1), token = (SELECT NULL::uuid FROM items LIMIT 1) WHERE user_id = 5
UPDATE users SET born = (SELECT max(placed) FROM orders WHERE orders.id = users.id + 9), active = EXISTS (SELECT 1 FROM items WHERE qty = users.id)
UPDATE users SET tags = tags || (SELECT min(sku) FROM items), email = (SELECT min(sku) FROM items) || id
UPDATE users SET prefs = prefs || jsonb_build_object('items', (SELECT count(*) FROM items), 'sku', (SELECT min(sku) FROM items))
UPDATE users SET prefs = to_jsonb((SELECT min(sku) FROM items)) WHERE id = 2
UPDATE users SET email = concat((SELECT max(country) FROM users), (SELECT min(ip) FROM users)::text) WHERE id = 2
UPDATE users SET active = ip > (SELECT min(ip) FROM users) WHERE id < 7
UPDATE users SET active = (SELECT min(mood) FROM users) < (SELECT max(mood) FROM users) WHERE id < 7
UPDATE users SET email = host((SELECT min(ip) FROM users)) WHERE id < 7
UPDATE users SET mood = CASE WHEN id IN (SELECT qty FROM items) THEN 'sad' ELSE mood END
UPDATE users SET name = DEFAULT WHERE id IN (SELECT qty FROM items)
UPDATE odd SET doc = '{}' WHERE spot ~= '(1,2)' AND id IN (SELECT id + 1000 FROM users)
DELETE FROM odd WHERE old < (SELECT min(seen) FROM users) AND wait > '1 day' AND cash > '0'
ALTER TABLE stock ALTER region SET DEFAULT 'us'
INSERT INTO stock (sku, qty) VALUES (%s, 1), ('D2', 2) RETURNING * -- with ["D1"]
INSERT INTO stock VALUES (DEFAULT, 'D3', 3), ('eu', 'D3', 3)
INSERT INTO stock (sku) SELECT 'S' || id FROM users ON CONFLICT DO NOTHING
INSERT INTO stock (sku) SELECT name FROM users WHERE false RETURNING region
INSERT INTO visits (page) VALUES ('/none')
INSERT INTO visits SELECT avg(qty), '/avg' FROM items
INSERT INTO users (name) VALUES ('no key') -- refused: must give its shard key
INSERT INTO stock SELECT * FROM unnest(%s::text[], %s::text[], %s::int[]) -- with [["eu", "us"], ["U", "U"], [1, 2]]
INSERT INTO stock SELECT * FROM jsonb_to_recordset('[{"region": "eu", "sku": "J", "qty": 1}]') AS t (region text, sku text, qty int)
UPDATE users u SET name = v.name FROM unnest(%s::int[], %s::text[]) AS v (id, name) WHERE u.id = v.id -- with [[1, 2], ["u1", "u2"]]
SELECT u.name, t.n FROM users u JOIN jsonb_to_recordset('[{"id": 2, "n": 5}]') AS t (id int, n int) USING (id)
SELECT country FROM users ORDER BY country FETCH FIRST 2 ROWS WITH TIES
UPDATE items SET qty = qty + 1 FROM users u WHERE u.id = qty AND weight > 0
UPDATE odd SET flags = '1111' FROM items i WHERE i.id = 50 AND (doc::text || spot::text || net::text || cash::text || words::text || span::text) <> i.sku
UPDATE users SET active = true FROM items i WHERE i.id = 50 AND (prefs ->> 'sku' <> i.sku OR i.sku = ANY (tags))
-- With smew's own tables
CREATE TABLE events (user_id int, kind text, at timestamptz, addr text)
INSERT INTO events VALUES (1, 'login', '2026-01-01 10:00+00', '10.0.0.10'), (2, 'login', '2026-01-02 10:00+00', '10.0.0.9'), (2, 'buy', NULL, NULL), (999, 'buy', NULL, NULL)
SELECT e.kind, u.mood, u.ip, u.tags, count(*) FROM events e LEFT JOIN users u ON u.id = e.user_id GROUP BY 1, 2, 3, 4 ORDER BY 2, 1, 3
SELECT e.kind, u.id FROM events e JOIN users u ON host(u.ip) = e.addr
SELECT json_agg(e ORDER BY kind, user_id) FROM events e WHERE user_id IN (SELECT id FROM users)
SELECT i.id, to_jsonb(o) FROM items i LEFT JOIN orders o ON o.id = i.order_id
UPDATE users SET seen = e.at FROM events e WHERE e.user_id = users.id AND e.kind = 'login'
DELETE FROM events WHERE user_id NOT IN (SELECT id FROM users)
INSERT INTO events SELECT id, mood, seen, ip FROM users WHERE id < 3 -- refused: only its backend
INSERT INTO events SELECT id, mood::text, seen, host(ip) FROM users WHERE id < 3
UPDATE events SET kind = (SELECT name FROM users WHERE id = user_id)
DELETE FROM events e WHERE NOT EXISTS (SELECT 1 FROM orders o WHERE o.user_id = e.user_id AND o.id = 10)
INSERT INTO visits SELECT user_id, kind, 1 FROM events
CREATE TABLE copied AS SELECT id, name, prefs, tags FROM users WHERE id < 4
SELECT id, name::text, prefs, tags FROM copied
SELECT * FROM events
CREATE SEQUENCE ids START 7000
INSERT INTO users (id, name) VALUES (nextval('ids'), 'counted'), (nextval('ids'), 'too') RETURNING id
BEGIN
INSERT INTO users (id, name) VALUES (nextval('ids'), 'inside') RETURNING id
COMMIT
INSERT INTO users (id, name) SELECT nextval('ids'), sku FROM items WHERE id = 50 RETURNING id
ALTER TABLE stock ADD COLUMN mood mood DEFAULT 'ok'::mood, ADD COLUMN note text
ALTER TABLE stock DROP COLUMN note CASCADE
SELECT * FROM stock ORDER BY mood, region, sku
-- Transactions and settings
BEGIN
UPDATE users SET email = 'one'
SAVEPOINT a
DELETE FROM orders
INSERT INTO users (id, name) VALUES (1, 'again')
SELECT count(*) FROM users
ROLLBACK TO SAVEPOINT a
SELECT count(*), min(email) FROM orders, users
RELEASE SAVEPOINT a
COMMIT
BEGIN
UPDATE users SET seen = now()
UPDATE orders SET placed = now()
SELECT count(*) FROM users WHERE seen = now()
ROLLBACK
BEGIN ISOLATION LEVEL REPEATABLE READ
UPDATE users SET email = 'two'
COMMIT
BEGIN READ ONLY
DELETE FROM users
ROLLBACK
BEGIN
SET LOCAL lock_timeout = '1s'
SET LOCAL TIME ZONE 'Asia/Tokyo'
SELECT seen FROM users
DECLARE c CURSOR FOR SELECT id, mood FROM users ORDER BY id
FETCH 2 FROM c
COMMIT
SELECT seen FROM users
ALTER TABLE orders ADD FOREIGN KEY (user_id) REFERENCES users (id) DEFERRABLE
BEGIN
SET CONSTRAINTS ALL DEFERRED
INSERT INTO orders (user_id, id) VALUES (801, 1), (802, 1)
INSERT INTO users (id, name) VALUES (801, 'late')
SET CONSTRAINTS ALL IMMEDIATE
ROLLBACK
SET search_path TO "$user", public
SELECT count(*) FROM users
PREPARE p (int) AS SELECT name FROM users WHERE id > $1
EXECUTE p (100)
TRUNCATE visits, items RESTART IDENTITY
TRUNCATE visits CASCADE
DROP TABLE visits CASCADE
