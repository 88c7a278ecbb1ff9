COMMIT
SET autocommit = 1
SELECT c FROM sbtest1 WHERE id = 50210
select sum(k) from sbtest1 where id between 50210 and 50309
SELECT a.id, a.title, a.published_at, w.name FROM articles a INNER JOIN writers w ON w.id = a.writer_id WHERE a.draft = false AND a.title LIKE 'How%' ORDER BY a.published_at DESC, a.id LIMIT 25
SELECT service, extract(hour FROM ts) AS h, count(*), coalesce(max(duration), 0), CAST(avg(duration) AS decimal(10, 2)) FROM spans WHERE status >= 500 GROUP BY 1, 2
WITH recent AS (SELECT * FROM logins WHERE ts > '2026-06-01') SELECT account, rank() OVER (PARTITION BY account ORDER BY ts DESC) FROM recent
SELECT balance FROM accounts WHERE id = 7 AND NOT EXISTS (SELECT 1 FROM holds h WHERE h.account = accounts.id) FOR UPDATE
INSERT INTO readings (sensor, taken_at, celsius) VALUES (12, '2026-06-01 10:00:00', 21.5), (13, '2026-06-01 10:00:00', -3.25)
UPDATE accounts SET balance = balance - 250, version = version + 1 WHERE id = 7 AND version = 41
DELETE FROM sessions WHERE token IN ('9f2c', '77ab', 'c013')
