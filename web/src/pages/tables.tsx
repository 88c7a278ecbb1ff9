import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { listTables, query, type Column } from "../api";
import { bytes, count, counted, percent } from "../format";
import { Loaded, Problem, useLoad } from "../parts/load";
import { Bar, Empty, Head, OpeningRow, Pager, Value } from "../parts/small";
import { link, type Params } from "../route";
import { describe, ident, type Described } from "../sql";
import { linkToValue } from "./explore";
import { Start } from "./start";

const FIELDS = 50;
const SAMPLE_ROWS = 20_000;

function TopValues({ label, table, column }: { label: string; table: Described; column: Column }): VNode {
  const sql = `SELECT ${ident(column.name)}::VARCHAR, count(*), count(*) / sum(count(*)) OVER () FROM ${table.sql} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10`;
  return (
    <Loaded from={useLoad((signal) => query(sql, signal), [sql])}>
      {({ rows }) => (
        <table class="data plain">
          <tbody>
            {rows.map(([value = null, times = null, share], i) => (
              <tr key={i}>
                <td>
                  <a href={linkToValue(label, column.name, value)}>
                    <Value cell={value} />
                  </a>
                </td>
                <td class="number">{count(times)}</td>
                <td>
                  <Bar share={Number(share)} /> {percent(Number(share))}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Loaded>
  );
}

// Only the fields on show are measured, so a wide table costs no more than a narrow one.
function FieldRows({ label, table, columns }: { label: string; table: Described; columns: Column[] }): VNode {
  const names = columns.map(({ name }) => ident(name));
  const fillSql = `SELECT ${names.map((name, i) => `count(${name}) / greatest(count(*), 1) AS c${i}`).join()} FROM ${table.sql}`;
  const topSql = `SELECT ${names.map((name, i) => `approx_top_k(left(${name}::VARCHAR, 40), 3) AS c${i}`).join()}
    FROM (SELECT ${names.join()} FROM ${table.sql} LIMIT ${SAMPLE_ROWS})`;
  const fills = useLoad((signal) => query(fillSql, signal), [fillSql]);
  const tops = useLoad((signal) => query(topSql, signal), [topSql]);
  const error = fills.error ?? tops.error;
  if (error) return <Problem error={error} />;
  return (
    <div class="scroll">
      <table class="data" aria-busy={!fills.value || !tops.value}>
        <Head names={["", "Field", "Type", "Filled", "Top values"]} />
        <tbody>
          {columns.map((column, i) => {
            const fill = fills.value?.rows[0]?.[i];
            const top = JSON.parse(tops.value?.rows[0]?.[i] ?? "[]") as string[];
            const cells = (
              <>
                <td>
                  <Value cell={column.name} />
                </td>
                <td class="faint">{column.type}</td>
                <td>
                  <Bar share={Number(fill ?? 0)} /> {fill && percent(Number(fill))}
                </td>
                <td class="wide">
                  {top.map((value) => (
                    <span class="chip" key={value}>
                      <Value cell={value} most={28} />
                    </span>
                  ))}
                </td>
              </>
            );
            return (
              <OpeningRow key={column.name} label={`Values of ${column.name}`} cells={cells} width={4}>
                {() => <TopValues label={label} table={table} column={column} />}
              </OpeningRow>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

function Fields({ label, table }: { label: string; table: Described }): VNode {
  const [search, setSearch] = useState("");
  const [first, setFirst] = useState(0);
  const found = table.columns.filter(({ name }) => name.toLowerCase().includes(search.toLowerCase()));
  return (
    <>
      <div class="toolbar">
        <h1>
          <bdi>{label}</bdi> <small>{counted(table.columns.length, "field")}</small>
        </h1>
        <input
          type="search"
          aria-label="Find a field"
          placeholder="Find a field"
          onInput={(event) => (setSearch(event.currentTarget.value), setFirst(0))}
        />
        <a class="button" href={link("sql", { q: `FROM ${table.sql} LIMIT 100` })}>
          Query
        </a>
        <a class="button primary" href={link("explore", { table: label })}>
          Explore
        </a>
      </div>
      {found.length ? (
        <FieldRows label={label} table={table} columns={found.slice(first, first + FIELDS)} />
      ) : (
        <Empty>No field has that in its name.</Empty>
      )}
      <div class="toolbar">
        <span class="faint grow">
          Top values are of the first {count(SAMPLE_ROWS)} rows. Open a field to count them in all rows.
        </span>
        <Pager noun="Fields" first={first} size={FIELDS} total={found.length} onMove={setFirst} />
      </div>
    </>
  );
}

function OneTable({ label }: { label: string }): VNode {
  return (
    <Loaded from={useLoad((signal) => describe(label, signal), [label])}>
      {(table) => <Fields label={label} table={table} />}
    </Loaded>
  );
}

function AllTables(): VNode {
  return (
    <Loaded from={useLoad(listTables, [])}>
      {(tables) =>
        tables.length === 0 ? (
          <Start />
        ) : (
          <div class="narrow">
            <h1>Tables</h1>
            <div class="scroll">
              <table class="data">
                <Head names={["Table", "#Rows", "#Size", ""]} />
                <tbody>
                  {tables.map(({ name, total_rows, total_bytes }) => (
                    <tr key={name}>
                      <td class="wide">
                        <a href={link("tables", { table: name })}>
                          <bdi>{name}</bdi>
                        </a>
                      </td>
                      <td class="number">{count(total_rows)}</td>
                      <td class="number">{bytes(total_bytes)}</td>
                      <td>
                        <a href={link("explore", { table: name })} aria-label={`Explore ${name}`}>
                          Explore
                        </a>
                      </td>
                    </tr>
                  ))}
                </tbody>
              </table>
            </div>
          </div>
        )
      }
    </Loaded>
  );
}

export function Tables({ table }: Params): VNode {
  return table ? <OneTable label={table} /> : <AllTables />;
}
