// Uses node-postgres as an application would, and prints what it saw as JSON.
const { Client } = require("pg");

async function main(connectionString) {
  const client = new Client({ connectionString });
  const seen = [];
  async function note(...query) {
    try {
      const { command, rowCount, rows, fields } = await client.query(...query);
      seen.push([command, rowCount, rows, fields.map((field) => field.dataTypeID)]);
    } catch (failure) {
      seen.push(failure.code);
    }
  }
  await client.connect();
  await note(
    "CREATE TABLE t (id serial PRIMARY KEY, s text, n numeric(8, 2), at timestamptz, j jsonb, l text[], b bytea, ok bool)",
  );
  const insert = {
    name: "insert",
    text: "INSERT INTO t (s, n, at, j, l, b, ok) VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id",
  };
  await note(insert, ["it's é", 1.5, new Date(1767225600123), { a: [1] }, ['x"y', null], Uint8Array.of(0, 255), true]);
  await note(insert, [null, null, null, null, [], null, false]);
  await note("SELECT * FROM t WHERE id = ANY ($1) ORDER BY id LIMIT $2", [[1, 2], 5]);
  await note({ text: "SELECT g AS n FROM generate_series(1, 5) g", rows: 2 });
  await note("BEGIN");
  await note("UPDATE t SET n = n * $1 WHERE ok", [2]);
  await note("INSERT INTO t (id) VALUES ($1)", [1]);
  await note("SELECT 1");
  await note("ROLLBACK");
  await note("SELECT count(*), sum(n), $1::int + 1 AS next FROM t", [41]);
  await client.end();
  process.stdout.write(JSON.stringify(seen));
}

main(process.argv[2]);
