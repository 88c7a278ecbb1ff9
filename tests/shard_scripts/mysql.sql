-- Statements as applications and ORMs send them. tests/shard_scripts.py says what is compared.
CREATE TABLE `users` (`id` int unsigned NOT NULL, name varchar(40) NOT NULL, email varchar(80), mood enum('sad','ok','happy') DEFAULT 'ok', tags set('b','a','c'), prefs json, born date, seen timestamp(3) NULL, active tinyint(1) DEFAULT 1, country char(2), PRIMARY KEY (`id`), KEY by_email (email)) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4
CREATE TABLE orders (user_id int unsigned NOT NULL, id bigint NOT NULL, total decimal(10,2) CHECK (total >= 0), status varchar(10) DEFAULT 'new', placed datetime, took time, token binary(4), PRIMARY KEY (user_id, id))
CREATE TABLE items (id int PRIMARY KEY, order_id bigint, sku varchar(8), qty smallint, price decimal(8,3), weight float, photo blob)
CREATE TABLE stock (region varchar(8), sku varchar(8), qty int, PRIMARY KEY (region, sku))
CREATE TABLE countries (code char(2) UNIQUE, name text, id int AUTO_INCREMENT PRIMARY KEY)
CREATE TABLE odd (id int PRIMARY KEY, flag bit(1), bits bit(12), yr year, zf int(5) zerofill, big bigint unsigned, addr inet6, uid uuid, latin varchar(10) CHARSET latin1, exact varchar(10) COLLATE utf8mb4_bin, d double(8,2))
CREATE TABLE visits (user_id int, page varchar(10), ms int)
CREATE INDEX orders_status ON orders (status(3))
ALTER TABLE users COMMENT = 'People'
ALTER TABLE orders ADD CONSTRAINT orders_user FOREIGN KEY (user_id) REFERENCES users (id)
SET FOREIGN_KEY_CHECKS = 0
INSERT INTO orders (user_id, id) VALUES (77, 1), (78, 2)
SET FOREIGN_KEY_CHECKS = 1
INSERT INTO orders (user_id, id) VALUES (79, 1)
DELETE FROM orders
ALTER TABLE orders DROP FOREIGN KEY orders_user
INSERT INTO countries (code, name) VALUES ('de', 'Germany'), ('fr', 'France'), ('us', 'USA')
SELECT LAST_INSERT_ID(), ROW_COUNT()
ALTER TABLE users DISABLE KEYS
INSERT INTO users VALUES (1, 'Ann', 'ann@a.org', 'happy', 'a,b', '{"theme": "dark", "n": 1}', '1990-01-31', '2026-01-01 10:00', true, 'de'), (2, 'bob', 'BOB@b.org', 'sad', 'b', '{"theme": "light", "n": 10}', '1985-06-15', '2026-03-08 06:30', false, 'fr'), (3, 'Émile', NULL, 'ok', '', '{"n": 2}', NULL, NULL, true, 'fr'), (4, 'Dora', 'dora@a.org', NULL, NULL, NULL, '2000-02-29', '2025-12-31 23:59:59.5', NULL, NULL), (5, 'Eve', 'eve@e.org', 'happy', 'c', '{"theme": "dark", "n": 1.0}', '1990-01-31', '2026-07-01', true, 'us'), (6, 'O\'Neil', 'o@n.org', 'sad', 'a', '[]', '1970-01-01', '2026-01-01 10:00', true, 'us')
ALTER TABLE users ENABLE KEYS
INSERT INTO orders VALUES (1, 10, 19.99, 'paid', '2026-01-05 10:00', '01:00', 'abcd'), (1, 11, 5, 'new', '2026-02-05 11:00', '00:00:30', NULL), (2, 12, 100.5, 'paid', '2026-01-06 09:00', '23:00', x'00ff0001'), (3, 13, NULL, 'new', NULL, NULL, NULL), (5, 14, 42, 'done', '2026-02-28 23:00', '10:00', 'a'), (5, 15, 7.25, 'paid', '2026-03-01', '02:00', NULL)
INSERT INTO items VALUES (1, 10, 'A', 1, 9.99, 0.1, x'00ff'), (50, 10, 'B', 2, 5, 1.5, NULL), (150, 12, 'A', 10, 10.050, 1.2345678, ''), (250, 14, 'C', 3, 14, NULL, 'abc'), (300, NULL, 'B', NULL, NULL, 2, NULL)
INSERT INTO stock VALUES ('eu', 'A', 5), ('US', 'A', 0), ('asia', 'B', 7), ('mars', 'C', 1), ('us', 'B', 2)
INSERT INTO odd VALUES (1, 1, 256, 2001, 42, 18446744073709551615, '::10', 'a0eebc99-9c0b-1ef8-bb6d-6bb9bd380a11', 'é', 'a', 1.5), (2, 0, 3, 1999, 7, 1, '::9', '00eebc99-9c0b-1ef8-bb6d-fbb9bd380a11', 'E', 'A', 2), (3, NULL, NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL), (4, 1, 255, 2001, 100000, 0, '1::', 'f0eebc99-9c0b-1ef8-bb6d-0bb9bd380a11', 'z', 'B', 0.25)
INSERT INTO visits VALUES (1, '/a', 10), (1, '/a', 10), (1, '/A', 30), (2, '/b', 200), (3, '/a', 50), (NULL, '/c', 5), (4, '/b', 400)
-- Types
SELECT * FROM users ORDER BY id
SELECT * FROM users WHERE id = 1
SELECT * FROM odd ORDER BY id
SELECT * FROM odd WHERE id = 1
SELECT * FROM orders ORDER BY id
SELECT * FROM items ORDER BY id
SELECT id, mood FROM users ORDER BY mood DESC, id LIMIT 4
SELECT mood, count(*) FROM users GROUP BY mood
SELECT DISTINCT mood FROM users ORDER BY mood
SELECT min(mood), max(mood), count(DISTINCT tags) FROM users
SELECT id FROM users ORDER BY tags, id
SELECT tags, count(*) FROM users GROUP BY tags
SELECT sum(mood), sum(tags + 0) FROM users
SELECT group_concat(mood ORDER BY mood) FROM users
SELECT id, rank() OVER (ORDER BY mood) FROM users
SELECT * FROM (SELECT id, mood FROM users ORDER BY id LIMIT 5) t ORDER BY mood, id
SELECT mood FROM users WHERE id < 3 UNION SELECT mood FROM users WHERE id > 2 ORDER BY 1
SELECT i.id, CASE u.mood WHEN 'sad' THEN 1 WHEN 3 THEN 3 END FROM items i LEFT JOIN users u ON u.id = i.qty -- refused: an ENUM or a SET
SELECT i.id, IF(u.mood = 'sad', u.mood, 'x'), find_in_set('a', u.tags) FROM items i LEFT JOIN users u ON u.id = i.qty
SELECT id FROM users WHERE mood IN (SELECT qty FROM items) -- refused: an ENUM or a SET
SELECT id FROM odd ORDER BY bits, id
SELECT flag, count(*) FROM odd GROUP BY flag
SELECT sum(flag), sum(bits), max(bits) FROM odd -- refused: only its backend can compute
SELECT DISTINCT flag FROM odd
SELECT * FROM (SELECT * FROM odd ORDER BY id LIMIT 3) t
SELECT u.id FROM users u LEFT JOIN odd o ON o.id = u.id + 1 WHERE o.flag = 1 OR o.id IS NULL
SELECT yr, count(*) FROM odd GROUP BY yr
SELECT max(zf), max(big), sum(big), sum(d), avg(d), max(d) FROM odd
SELECT id FROM odd ORDER BY addr, id
SELECT id FROM odd ORDER BY uid, id
SELECT min(addr), max(uid) FROM odd
SELECT id FROM odd ORDER BY latin, exact
SELECT a.id, u.id FROM odd a JOIN users u ON a.exact = left(u.name, 1)
SELECT a.id, u.id FROM odd a JOIN users u ON a.latin = left(u.name, 1)
SELECT json_value(prefs, '$.theme') AS theme, count(*) FROM users GROUP BY 1
SELECT id FROM users ORDER BY json_extract(prefs, '$.n'), id
SELECT json_arrayagg(prefs ORDER BY id) FROM users
SELECT json_arrayagg(json_object('id', id, 'name', name) ORDER BY id) FROM users
SELECT sum(time_to_sec(took)), max(took), min(token), sum(weight) FROM orders, items WHERE order_id = orders.id
SET time_zone = '+05:30'
SELECT id, seen, date(seen) FROM users
SELECT max(seen) FROM users
INSERT INTO users (id, name, seen) SELECT id + 900, name, seen FROM users
SET time_zone = '+00:00'
SELECT id, seen FROM users
DELETE FROM users WHERE id > 900
SELECT id, rank() OVER (ORDER BY bits), count(*) OVER (PARTITION BY flag) FROM odd
SELECT t.id FROM (SELECT id, addr, uid FROM odd ORDER BY id LIMIT 9) t ORDER BY t.addr DESC
SELECT a.id, b.id FROM odd a JOIN odd b ON a.uid < b.uid
SELECT a.id, b.id FROM odd a JOIN odd b ON a.addr = b.addr
SELECT uid FROM odd GROUP BY uid
SELECT id FROM odd ORDER BY coalesce(addr, '::2'), id
SELECT zf FROM odd ORDER BY zf
SELECT zf FROM odd UNION SELECT id FROM users
SELECT zf, zf + 1 FROM odd GROUP BY zf
SELECT coalesce(zf, zf) FROM odd GROUP BY zf
SELECT a.id, concat(b.d, a.id) FROM odd a JOIN odd b ON b.id = a.id + 1
SELECT concat(b.zf, a.id) FROM odd a JOIN odd b ON b.id = a.id + 1 -- refused: filled with zeros
SELECT a.id, b.id FROM odd a JOIN odd b ON a.yr = b.id
SELECT d, round(sum(d), 1), max(d) + 0.001 FROM odd GROUP BY d
SELECT tags FROM users ORDER BY tags DESC, id LIMIT 3
SELECT mood, lead(mood) OVER (ORDER BY id) FROM users ORDER BY lead(mood) OVER (ORDER BY id), id
SELECT id FROM users ORDER BY (SELECT mood FROM users x WHERE x.id = users.id + 1), id
SELECT id FROM (SELECT id, mood FROM users UNION ALL SELECT id, mood FROM users) t ORDER BY mood, id
SELECT country, group_concat(yr ORDER BY yr) FROM users JOIN odd USING (id) WHERE yr GROUP BY country
SELECT u.id, json_object('p', u.prefs, 'q', i.qty) FROM users u JOIN items i ON i.qty = u.id
SELECT prefs, count(*) FROM users GROUP BY prefs
SELECT i.id, u.name REGEXP '^a', u.id IN (1, NULL), NOT u.active, u.id BETWEEN 1 AND 2 FROM items i LEFT JOIN users u ON u.id = i.qty
-- Everyday queries
SELECT `users`.`id`, `users`.`name` FROM `users` WHERE `users`.`email` LIKE BINARY '%@a.org' ORDER BY `users`.`id` ASC LIMIT 21
SELECT 1 AS one FROM users WHERE email = 'EVE@e.org' LIMIT 1
SELECT SQL_NO_CACHE id FROM users FORCE INDEX (by_email) WHERE email > 'b' ORDER BY id LIMIT 1, 2
SELECT SQL_CALC_FOUND_ROWS id FROM users ORDER BY id LIMIT 2 -- refused: SQL_CALC_FOUND_ROWS
SELECT id FROM users ORDER BY field(id, 3, 1, 2), id
SELECT id FROM users ORDER BY email IS NULL, email DESC
SELECT id FROM users ORDER BY name COLLATE utf8mb4_bin
SELECT id FROM users ORDER BY BINARY name
SELECT id FROM users ORDER BY id LIMIT 18446744073709551615 OFFSET 4
SELECT country, group_concat(name ORDER BY name SEPARATOR '; '), count(*) n FROM users GROUP BY country HAVING n > 1
SELECT date_format(placed, '%Y-%m') m, sum(total), avg(total), sum(status = 'paid') FROM orders GROUP BY m
SELECT status, user_id, sum(total) FROM orders GROUP BY status, user_id WITH ROLLUP
SELECT ifnull(status, 'all'), count(*) FROM orders GROUP BY status WITH ROLLUP
SELECT datediff(max(placed), min(placed)), timestampdiff(HOUR, min(placed), max(placed)), format(sum(total), 1), std(total) FROM orders
SELECT u.*, count(i.id) FROM users u LEFT JOIN items i ON i.qty = u.id GROUP BY u.id
SELECT u.name, c.name FROM users u STRAIGHT_JOIN countries c ON c.code = u.country
SELECT u.id FROM users u LEFT JOIN countries c ON c.code = u.country WHERE c.name REGEXP '^g' OR instr(c.name, 'SA')
SELECT u.id, c.id FROM users u JOIN countries c ON u.email LIKE concat('%', left(c.code, 1), '%')
SELECT count(*) FROM (SELECT DISTINCT u.* FROM users u JOIN items i ON i.qty >= u.id) subquery
SELECT id FROM orders WHERE (user_id, id) IN ((1, 10), (5, 15))
SELECT id FROM users WHERE id = '2abc' OR id <=> 3
SET @wanted = 2, @who = 'ANN'
SELECT id FROM users WHERE id = @wanted OR name = @who
SET @n = (SELECT max(id) FROM orders)
UPDATE users SET email = @who WHERE id = @wanted
SET sql_select_limit = 2
SELECT id FROM users ORDER BY id
SELECT id FROM orders WHERE user_id = 1 UNION ALL SELECT 99
SET sql_select_limit = DEFAULT
SELECT nope FROM users
SELECT id FROM users, orders
SELECT (SELECT id FROM users)
BEGIN
SELECT id FROM orders WHERE status = 'new' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED
SELECT id FROM users LOCK IN SHARE MODE
COMMIT
-- Writes
INSERT INTO users (id, name) VALUES (7, 'G'), (8, 'H'), (9, 'I') RETURNING id, mood
INSERT INTO users SET id = 10, name = 'J', mood = 1
INSERT INTO users (id, name) VALUES (20, 'x'), (21, 'y'), (1, 'again')
INSERT INTO users (id, name) VALUES (22, 'x'), (23, NULL)
INSERT INTO users (id, name) VALUES (NULL, 'x')
INSERT INTO users (id, name) VALUES (-1, 'x')
INSERT INTO users (id, name) VALUES (24.6, 'rounded'), ('26', 'text'), (0x1b, 'hex'), (2.8e1, 'float') -- refused: takes a whole number
INSERT IGNORE INTO users (id, name) VALUES (1, 'A2'), (13, 'M'), (2, 'B2'), (14, NULL)
INSERT INTO users (id, name) VALUES (1, 'A3'), (2, 'bob'), (16, 'P') ON DUPLICATE KEY UPDATE id = VALUES(id), name = VALUES(name)
INSERT INTO users (id, name) VALUES (1, 'A3') ON DUPLICATE KEY UPDATE id = id
INSERT INTO countries (code) VALUES ('fr') ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id)
SELECT LAST_INSERT_ID()
INSERT INTO orders (user_id, id) VALUES (LAST_INSERT_ID(), 50)
INSERT INTO items (id, order_id, qty) VALUES (400, 3, order_id * 2)
INSERT INTO stock (sku, region) VALUES ('eu', sku) -- refused: sku
REPLACE INTO stock VALUES ('EU', 'A', 6), ('us', 'Z', 1)
INSERT INTO stock SELECT 'eu', sku, sum(qty) FROM items WHERE sku IS NOT NULL GROUP BY sku ON DUPLICATE KEY UPDATE qty = VALUES(qty)
INSERT INTO stock SELECT * FROM (SELECT 'us' r, sku s, sum(qty) n FROM items WHERE sku IS NOT NULL GROUP BY sku) t ON DUPLICATE KEY UPDATE qty = qty + t.n -- refused: t.n
INSERT INTO users (id, name) SELECT 32, 'lit' FROM DUAL WHERE NOT EXISTS (SELECT 1 FROM users WHERE id = 32)
INSERT INTO users SELECT id + 100, name, email, mood, tags, prefs, born, seen, active, country FROM users WHERE id < 7
INSERT INTO odd SELECT id + 100, flag, bits, yr, zf, big, addr, uid, latin, exact, d FROM odd
INSERT INTO items SELECT id + 1, order_id, sku, qty, price / 3, weight, photo FROM items
SELECT id, weight + 0e0 FROM items
INSERT INTO visits (user_id, ms) SELECT id, mood FROM users WHERE id < 3 -- refused: Incorrect integer
INSERT INTO visits (user_id, ms) SELECT id, bits FROM odd WHERE id < 3
INSERT INTO visits (user_id, ms) SELECT id, born FROM users WHERE id < 3
UPDATE users SET active = 1
UPDATE users SET active = 0 ORDER BY name LIMIT 3
UPDATE users SET email = name, name = concat(email, '!') WHERE id < 4
UPDATE users u JOIN countries c ON c.code = u.country SET u.email = c.name WHERE u.mood = 'sad'
UPDATE users u JOIN orders o ON o.user_id = u.id SET u.active = 2, o.status = 'both' WHERE o.id = 12
UPDATE users u JOIN orders o ON o.user_id = u.id SET u.active = 3, o.status = 'one' WHERE u.id = 1
UPDATE orders o JOIN (SELECT order_id, sum(qty * price) s FROM items GROUP BY order_id) t ON t.order_id = o.id SET o.total = t.s
UPDATE orders o LEFT JOIN items i ON i.order_id = o.id SET o.status = 'empty' WHERE i.id IS NULL
UPDATE orders SET total = total - 50
UPDATE IGNORE stock SET sku = 'A'
UPDATE odd SET flag = (SELECT max(active) > 0 FROM users) WHERE bits > 3
UPDATE items SET id = id + 1000 WHERE sku = 'A'
UPDATE stock SET region = 'asia' WHERE region = 'mars'
UPDATE odd SET id = id + 1000 WHERE id < 100
UPDATE visits SET ms = ms + (SELECT count(*) FROM users), user_id = user_id + 1
DELETE FROM visits WHERE ms > 100 ORDER BY ms LIMIT 2
DELETE FROM visits WHERE page = '/a' ORDER BY ms LIMIT 1 -- refused: needs a primary key
DELETE FROM visits WHERE ms > 0 LIMIT 1000
DELETE i FROM items i JOIN orders o ON o.id = i.order_id WHERE o.status = 'done'
DELETE u, o FROM users u JOIN orders o ON o.user_id = u.id WHERE u.country = 'fr'
DELETE FROM users WHERE id IN (SELECT id FROM (SELECT id FROM users ORDER BY id DESC LIMIT 2) t) RETURNING id
INSERT INTO items (id, weight) SELECT id + 5000, coalesce(weight, 0) FROM items
UPDATE items SET weight = (SELECT w FROM (SELECT weight w FROM items WHERE id = 5000 + 1150) t) WHERE id = 50
SELECT id, weight + 0e0 FROM items
UPDATE users SET mood = (SELECT max(qty) > 0 FROM items) + 1, born = (SELECT max(placed) FROM orders) WHERE id < 7
UPDATE users SET email = (SELECT max(price) FROM items) / 3, active = (SELECT 'a' FROM items LIMIT 1) = 'A' WHERE id < 7
UPDATE users SET active = (SELECT exact FROM odd WHERE id = 101) = 'A' WHERE id < 7
UPDATE users SET prefs = json_object('a', (SELECT json_array(count(*)) FROM items)) WHERE id < 7
UPDATE users SET email = concat((SELECT zf FROM odd WHERE id = 101)) WHERE id < 7
UPDATE odd SET yr = (SELECT min(yr) FROM (SELECT yr FROM odd) t) WHERE uid IS NOT NULL AND addr > '::1'
UPDATE users u JOIN orders o ON o.user_id = u.id SET u.active = 4, o.user_id = 9 -- refused: within a shard
DELETE u, i FROM users u JOIN items i ON i.qty = u.id -- refused: within a shard
ALTER TABLE stock ALTER region SET DEFAULT 'us'
INSERT INTO stock (sku, qty) VALUES ('D1', 1), ('D2', 2)
INSERT INTO stock VALUES (DEFAULT, 'D3', 3), ('eu', 'D3', 3)
INSERT INTO stock (sku) SELECT concat('S', id) FROM users ON DUPLICATE KEY UPDATE qty = 0
INSERT INTO visits (page) VALUES ('/none')
INSERT INTO users (name) VALUES ('no key') -- refused: must give its shard key
INSERT INTO visits (user_id, page) SELECT id, concat(weight) FROM items
UPDATE items JOIN users u ON u.id = qty SET qty = qty + 1 WHERE weight > 0
-- With smew's own tables
CREATE TABLE events (user_id int, kind varchar(20), at datetime)
INSERT INTO events VALUES (1, 'login', '2026-01-01 10:00'), (5, 'login', '2026-01-02 10:00'), (5, 'buy', NULL), (999, 'EVE', NULL)
SELECT e.kind, u.mood, u.tags, count(*) FROM events e LEFT JOIN users u ON u.id = e.user_id GROUP BY 2, 1, 3
SELECT e.kind, u.id FROM events e JOIN users u ON u.name = e.kind
UPDATE users u JOIN events e ON e.user_id = u.id AND e.kind = 'login' SET u.seen = e.at
DELETE FROM events WHERE user_id NOT IN (SELECT id FROM users)
INSERT INTO events SELECT id, mood, seen FROM users WHERE id < 6
UPDATE events SET at = (SELECT max(born) FROM users WHERE name = kind OR id = events.user_id)
INSERT INTO visits SELECT user_id, kind, 1 FROM events
SELECT * FROM events
-- Transactions and settings
SET autocommit = 0
UPDATE users SET email = 'one'
SAVEPOINT a
DELETE FROM orders
INSERT INTO users (id, name) VALUES (60, 'x'), (61, 'y'), (1, 'again')
SELECT count(*) FROM users
ROLLBACK TO SAVEPOINT a
COMMIT
UPDATE users SET email = 'two'
ALTER TABLE stock ADD COLUMN note text
ROLLBACK
SET autocommit = 1
SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED
BEGIN
UPDATE users SET seen = now(3)
ROLLBACK
TRUNCATE TABLE visits
