CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(10), n INT)
INSERT INTO t VALUES (1,'a',1), (2,'A',2), (3,'B',NULL), (4,'a ',2), (5,'é',10), (6,'e',NULL)
SELECT 7/2
SELECT 1/0
SELECT 1%0
SELECT 2147483647+1
SELECT 9223372036854775807+1
SELECT 2^3
SELECT 'a' || 'b'
SELECT concat('a',NULL), greatest(1,NULL)
SELECT "S" FROM t WHERE id=1
SELECT length('a\nb'), length('é')
SELECT 0x41
SELECT '10'+1
SELECT count(*) FROM t WHERE id='2abc'
SELECT 1=1, 1+1, COUNT(*), NULL, 'text', -1.50, true
SELECT n FROM t ORDER BY n
SELECT n FROM t ORDER BY n DESC
SELECT count(*), count(DISTINCT s) FROM t WHERE s='a' OR s LIKE 'a%'
SELECT count(*) FROM t x JOIN t y ON x.s=y.s
SELECT id FROM t ORDER BY s, id
SELECT 'a_b' LIKE 'a\_b', 'axb' LIKE 'a\_b', 'a%' LIKE 'a!%' ESCAPE '!'
SELECT 'abc' ~ 'b'
SELECT regexp_replace('aaa','a','b'), substring('hello',-2), CAST('abcdef' AS char(3))
SELECT avg(n), sum(n), min(n), count(n) FROM t
SELECT CAST(1 AS decimal(10,2))/3, CAST(1.2345 AS decimal), CAST(1 AS decimal(50,0))
SELECT round(CAST(2.5 AS float)), round(2.5), round(-2.5), round(1234.567, -2), round(1.5, 3)
SELECT variance(n), stddev(n), var_samp(n), stddev_pop(n) FROM t
SELECT log(100), exp(1), ln(2), sqrt(2), power(2, 10), pi()
SELECT date '2026-01-31' + interval '1' month
SELECT date '2026-03-01' - date '2026-02-28'
SELECT id FROM t ORDER BY id LIMIT 2,1
SELECT n, count(*) FROM t GROUP BY n ORDER BY 2 DESC, 1
SELECT t.id, t.s, count(u.id) FROM t LEFT JOIN t u ON u.n = t.id GROUP BY t.id ORDER BY t.id
SELECT * FROM t a JOIN t b USING (n, id) ORDER BY id
SELECT * FROM t NATURAL LEFT JOIN (SELECT id, n * 2 AS m FROM t WHERE id < 3) u ORDER BY id
SELECT * FROM t a RIGHT JOIN (SELECT 2 AS n, 'x' AS z UNION SELECT 7, 'y') b USING (n) ORDER BY n, id
SELECT id, (SELECT count(*) FROM t u WHERE u.n < t.n) AS below FROM t ORDER BY below, id
SELECT id FROM t WHERE (id, n) IN (SELECT id, n FROM t WHERE id > 3) ORDER BY 1
SELECT id FROM t WHERE (id, n) IN ((1, 1), (2, 3), (3, 3)) OR id NOT IN (SELECT n FROM t) ORDER BY 1
WITH RECURSIVE r(i, f) AS (SELECT 1, 1 UNION ALL SELECT i + 1, f * (i + 1) FROM r WHERE i < 8) SELECT * FROM r ORDER BY i
SELECT 1 AS a UNION SELECT 2.5 UNION SELECT NULL ORDER BY a
(SELECT id FROM t ORDER BY id DESC LIMIT 2) UNION ALL (SELECT n FROM t ORDER BY id LIMIT 1) ORDER BY 1
SELECT id, sum(n) OVER w, avg(n) OVER w, lead(n, 1) OVER (ORDER BY id) FROM t WINDOW w AS (ORDER BY id) ORDER BY id
SELECT n, count(*) * 100.0 / sum(count(*)) OVER () AS share FROM t GROUP BY n ORDER BY n
SELECT n / 3 * 3, n * 1.0 / 3 * 3, 1e3, 1.5e-7, 0.1 + 0.2, .5 * .5 FROM t ORDER BY id
SELECT 99999999999999.99 * 99999999999999.99, 123456789012345678901234567890 + 1
SELECT missing FROM t
SELECT id FROM t a, t b
SELECT (SELECT id FROM t)
UPDATE t SET n=n+1, id=n WHERE id=5
SELECT * FROM t ORDER BY id
UPDATE t SET n = 2 WHERE id < 5
UPDATE t SET s = 'far too long a text' WHERE id = 1
INSERT INTO t VALUES (1, 'again', 0)
INSERT INTO t (id, n) VALUES (20, 2.5), (21, '7')
INSERT INTO t (n, id) SELECT DISTINCT n, 30 + n FROM t WHERE n > 2
DELETE FROM t WHERE id IN (SELECT * FROM (SELECT max(id) FROM t) m)
ALTER TABLE t ADD COLUMN price DECIMAL(8,2) DEFAULT 1.5
SELECT * FROM t ORDER BY id
CREATE VIEW v AS SELECT id, n % 2 AS odd, price * 2 AS twice FROM t
SELECT * FROM v ORDER BY id
CREATE TABLE copy AS SELECT n, sum(price) AS total FROM t GROUP BY n
SELECT * FROM copy ORDER BY n
CREATE INDEX by_n ON t (n)
DROP VIEW v
TRUNCATE TABLE copy
DROP TABLE IF EXISTS copy, t
SELECT * FROM t
