CREATE TABLE `u` (`id` INT UNSIGNED NOT NULL AUTO_INCREMENT, email VARCHAR(20) NOT NULL, n INT DEFAULT 0, kind ENUM('a','b') DEFAULT 'a', at DATETIME DEFAULT '2026-01-01 00:00:00', ms DATETIME(3), doc JSON, ok TINYINT(1), f FLOAT, b BLOB, PRIMARY KEY (id), UNIQUE KEY by_email (email), KEY by_n (n)) ENGINE=InnoDB
INSERT INTO u (email, ms, doc, ok, f, b) VALUES ('a@x', '2026-01-02 03:04:05.6', '{"b": 1.50, "a": {"c": [1, "two", null]}}', TRUE, 0.1, x'00ff'), ("b@x", NULL, '[]', 0, 1234567, 'text')
SELECT LAST_INSERT_ID()
INSERT INTO u (id, email) VALUES (10, 'c@x')
INSERT INTO u SET email = 'd@x', at = 20260304
INSERT INTO u (id, email) VALUES (NULL, 'e@x')
SELECT LAST_INSERT_ID()
SELECT * FROM u ORDER BY id
INSERT INTO u (id, email, n) VALUES (1, 'a@x', 5) ON DUPLICATE KEY UPDATE n = n + VALUES(n)
INSERT INTO u (id, email, n) VALUES (77, 'a@x', 5) ON DUPLICATE KEY UPDATE n = VALUES(n)
INSERT INTO u (id, email, n) VALUES (20, 'f@x', 1), (21, 'f@x', 2), (10, 'z@x', 4) ON DUPLICATE KEY UPDATE n = n + VALUES(n), ok = n
INSERT IGNORE INTO u (id, email) VALUES (1, 'new@x'), (30, 'g@x'), (31, 'g@x')
REPLACE INTO u (id, email, n) VALUES (2, 'c@x', 9), (40, 'h@x', 1)
SELECT id, email, n, ok FROM u ORDER BY id
INSERT INTO u (id, email, kind) VALUES (50, 'i@x', 'c')
INSERT INTO u (id, email, at) VALUES (50, 'i@x', 'soon')
CREATE TABLE counts (word VARCHAR(10) PRIMARY KEY, n INT NOT NULL DEFAULT 1, changed TIMESTAMP NULL ON UPDATE CURRENT_TIMESTAMP)
INSERT INTO counts (word) VALUES ('a'), ('b'), ('a'), ('a') ON DUPLICATE KEY UPDATE n = n + 1
SELECT word, n, changed IS NULL FROM counts ORDER BY word
UPDATE u JOIN counts c ON c.word = LEFT(u.email, 1) SET u.n = c.n * 100
UPDATE u SET n = n + 1 ORDER BY id DESC LIMIT 2
DELETE u FROM u JOIN counts c ON c.n = u.n WHERE u.id > 25
DELETE FROM u ORDER BY email DESC LIMIT 1
SELECT id, email, n FROM u ORDER BY id
SELECT n, COUNT(*) c FROM u GROUP BY n HAVING c > 0 ORDER BY c DESC, n
SELECT id, n * 2 AS twice FROM u HAVING twice > 5 ORDER BY id
SELECT kind, ok, SUM(n) FROM u GROUP BY kind, ok WITH ROLLUP
SELECT EMAIL, U.n FROM u U WHERE Id = 1
SELECT id - 5 FROM u WHERE id = 1
SELECT JSON_EXTRACT(doc, '$.a'), JSON_UNQUOTE(JSON_EXTRACT(doc, '$.a.c[1]')), JSON_EXTRACT(doc, '$.b') + 1, JSON_EXTRACT(doc, '$.a.c[*]'), JSON_LENGTH(doc), JSON_KEYS(doc), JSON_TYPE(doc), JSON_CONTAINS(doc, '1', '$.a.c'), JSON_VALUE(doc, '$.b') FROM u WHERE id = 1
SELECT JSON_OBJECT('a', 1, 'b', 'x"y'), JSON_ARRAY(1, NULL, 2.50), JSON_SET('{"a": 1}', '$.b', 'x'), JSON_REMOVE('[1, 2]', '$[0]'), JSON_ARRAYAGG(id), JSON_VALID('{') FROM u WHERE id = 1
SELECT 5 DIV 2, -5 DIV 2, 5.5 DIV 0.5, 5 MOD 0, -7 % 3, 1 <=> NULL, !0, 6 & 3, ~0, 1 << 63, -1 | 0, 0x41 + 1, b'1000001', 'a' 'b', CAST(-1 AS UNSIGNED), CAST('12.7x' AS SIGNED), CONVERT(1.5, SIGNED)
SELECT 1e15, 1e14, 0.00001e0, 1e-20, 100e0, ROUND(2.567e0, 2), TRUNCATE(2.567, 1), FORMAT(1234567.891, 2), '1.5' * 2, 'x' = 0, IF('0', 'y', 'n'), 1/3*3, 1/3 = 0.3333
SELECT dayofweek(date '2026-01-04'), DATE_ADD('2026-01-31', INTERVAL 1 MONTH), '2026-01-31 10:00' + INTERVAL '1:30' HOUR_MINUTE, ADDDATE('2026-01-01', 3), DATEDIFF('2026-03-01', '20260101'), DATE('nonsense'), YEAR('2026/5/6'), TO_DAYS('2026-01-01'), WEEK('2027-01-01', 2), YEARWEEK('2024-12-30', 1)
SELECT STR_TO_DATE('08/03/2026', '%d/%m/%Y'), STR_TO_DATE('2026-03-08 5:06', '%Y-%m-%d %H:%i'), FROM_UNIXTIME(1700000000), FROM_UNIXTIME(0, '%M %e'), UNIX_TIMESTAMP('2026-01-01'), TIME('2026-01-01 10:11:12'), SEC_TO_TIME(4000), TIME_TO_SEC('01:00:01'), CONVERT_TZ('2026-01-01 00:00', '+00:00', '+05:30'), NOW() > '2020-01-01', LENGTH(NOW()), LENGTH(NOW(3))
SELECT TRIM(BOTH 'ab' FROM 'ababcab'), SUBSTRING_INDEX('a.b.c', '.', 2), LOCATE('b', 'abcb', 3), MID('hello', 2, 2), LPAD('a', 3, ''), QUOTE('it''s'), HEX(255), UNHEX('41'), TO_BASE64('abc'), SHA1('a'), CHAR(65), SPACE(2), CONCAT(1.50, 2e0, TRUE, DATE '2026-01-01')
CREATE TABLE zoned (at TIMESTAMP NULL)
SET time_zone = '+02:00'
INSERT INTO zoned VALUES ('2026-01-01 12:00:00')
SELECT FROM_UNIXTIME(0), at, UNIX_TIMESTAMP(at), at = '2026-01-01 12:00:00' FROM zoned
SET time_zone = '+00:00'
SELECT at, HOUR(at), DATE_FORMAT(at, '%H') FROM zoned
ALTER TABLE zoned ADD note VARCHAR(5) NOT NULL DEFAULT 'x', ADD COLUMN k INT
ALTER TABLE zoned CHANGE k big BIGINT
RENAME TABLE zoned TO renamed
SELECT * FROM renamed
TRUNCATE u
INSERT INTO u (email) VALUES ('a@x')
SELECT id FROM u
DROP TABLE u, counts, renamed
CREATE TABLE ranked (level ENUM('low', 'high', 'extreme'), n INT)
INSERT INTO ranked VALUES ('high', 1), ('low', 2), ('extreme', 3), (NULL, 4), ('low', 5)
INSERT INTO ranked VALUES ('low', 1 / 0)
SELECT level, level > 'high', SUM(n), MAX(level) FROM ranked GROUP BY level ORDER BY level
SELECT third * 3, (SELECT AVG(n) / 7 FROM ranked) * 7 FROM (SELECT n / 3 AS third FROM ranked) r ORDER BY 1
SELECT TIMEDIFF(TIMESTAMP '2026-01-02 10:00:00', '2026-01-01 09:00:01'), TIME_TO_SEC(TIMEDIFF(TIME '09:00:00', '10:00:05')), MAKETIME(1, 2, 3), CONV('ff', 16, 2), OCT(8), INET_NTOA(INET_ATON('1.2.3.4')), PERIOD_DIFF(202603, 202511)
DROP TABLE ranked
CREATE TABLE flagged (id INT, level ENUM('low', 'high'), doc JSON, on_duty BOOLEAN)
INSERT INTO flagged VALUES (1, 'high', '{"ok": true}', 2), (2, 'low', '{"ok": false}', TRUE), (3, NULL, '{}', NULL)
SELECT level + 0, level = 2, CAST(level AS SIGNED), CONCAT(level) + 0, on_duty + on_duty, on_duty * 100 FROM flagged ORDER BY id
SELECT MIN(level), MAX(level), MAX(level) + 0, SUM(level) FROM flagged
SELECT JSON_EXTRACT(doc, '$.ok') = TRUE, JSON_EXTRACT(doc, '$.ok') = FALSE FROM flagged ORDER BY id
ALTER TABLE flagged ALTER COLUMN id SET DEFAULT (7 DIV 2 + LENGTH('é'))
CREATE UNIQUE INDEX flagged_id ON flagged (id)
CREATE TABLE unflagged (id INT)
ALTER TABLE unflagged DROP INDEX flagged_id
DROP INDEX flagged_id ON unflagged
INSERT INTO flagged (id) VALUES (1)
DROP INDEX flagged_id ON flagged
INSERT INTO flagged (id) VALUES (1), (DEFAULT)
SELECT id FROM flagged ORDER BY id
DROP TABLE flagged, unflagged
