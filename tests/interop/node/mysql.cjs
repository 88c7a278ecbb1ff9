// Uses mysql2 as an application would, and prints what it saw as JSON. It takes a port, a password and a database.
const { Buffer } = require("node:buffer");
const mysql = require("mysql2/promise");

async function main([port, password, database]) {
  const settings = { host: "127.0.0.1", port: Number(port), user: "smew", password, database, timezone: "Z" };
  const link = await mysql.createConnection({ ...settings, multipleStatements: true, supportBigNumbers: true });
  const seen = {};
  await link.query(`CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, big bigint, price decimal(10,2), ratio double,
    name varchar(40), bytes blob, at datetime(3), flag boolean)`);
  const row = ["9007199254740993", "12.50", 0.1, "é'😀\\", Buffer.of(0, 255), new Date(1767225600123), true];
  const insert = "INSERT INTO t (big, price, ratio, name, bytes, at, flag) VALUES (?, ?, ?, ?, ?, ?, ?)";
  for (const way of ["query", "execute"]) {
    const [done] = await link[way](insert, row);
    const [rows, fields] = await link[way]("SELECT * FROM t WHERE id = ?", [done.insertId]);
    seen[way] = [done.affectedRows, rows, fields.map((field) => [field.name, field.columnType])];
  }
  await link.beginTransaction();
  await link.execute(insert, Array(row.length).fill(null));
  [seen.inside] = await link.execute("SELECT * FROM t ORDER BY id DESC LIMIT ?", ["1"]);
  await link.rollback();
  [seen.several] = await link.query("SELECT count(*) AS n FROM t; SELECT 'b' AS s");
  seen.failure = await link.execute("SELECT * FROM nowhere WHERE id = ?", [1]).catch((e) => [e.code, e.sqlState]);
  await link.query("SET @x = 1");
  await link.changeUser(settings);
  [seen.renewed] = await link.query("SELECT @x IS NULL AS gone, count(*) AS n FROM t");
  await link.ping();
  await link.end();
  seen.refusal = await mysql.createConnection({ ...settings, password: "wrong" }).catch((e) => e.code);
  process.stdout.write(JSON.stringify(seen));
}

main(process.argv.slice(2));
