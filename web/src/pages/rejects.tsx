import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { query } from "../api";
import { count } from "../format";
import { Loaded, useLoad } from "../parts/load";
import { Choice, Empty, Head, OpeningRow, Pager, Value } from "../parts/small";
import { go, type Params } from "../route";
import { literal } from "../sql";

const ROWS = 20;
const REASON = String.raw`regexp_replace(reason, '\b\d{2,}\b|(byte|line|offset) \d+', '\1 N', 'g')`; // without its places
const RECORD = "coalesce(try(decode(record[:4000])), record[:4000]::VARCHAR)"; // bytes that are not text stay escaped

function Records({ table, reason, total }: { table: string; reason: string; total: number }): VNode {
  const [first, setFirst] = useState(0);
  const sql = `SELECT date_trunc('second', loaded_at), source, line, reason, ${RECORD} FROM _smew.rejects
    WHERE table_name = ${literal(table)} AND ${REASON} = ${literal(reason)} ORDER BY loaded_at DESC, line LIMIT ${ROWS} OFFSET ${first}`;
  return (
    <>
      <Loaded from={useLoad((signal) => query(sql, signal), [sql])}>
        {({ rows }) => (
          <ol class="lines">
            {rows.map(([loaded, source, line, why, record = null], i) => (
              <li key={i}>
                <div class="faint">
                  {loaded} · <bdi>{source}</bdi>, line {line} · <bdi>{why}</bdi>
                </div>
                <Value cell={record} most={4000} />
              </li>
            ))}
          </ol>
        )}
      </Loaded>
      <Pager noun="Records" first={first} size={ROWS} total={total} onMove={setFirst} />
    </>
  );
}

async function readReasons(signal: AbortSignal): Promise<(string | null)[][]> {
  const exists = await query(
    "FROM duckdb_tables() SELECT 1 WHERE schema_name = '_smew' AND table_name = 'rejects'",
    signal,
  );
  const sql = `SELECT table_name, ${REASON} AS why, count(*), count(*) FILTER (stored), date_trunc('second', max(loaded_at))
    FROM _smew.rejects GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 500`;
  return exists.rows.length ? (await query(sql, signal)).rows : [];
}

export function Rejects({ table = "" }: Params): VNode {
  return (
    <Loaded from={useLoad(readReasons, [])}>
      {(reasons) =>
        !reasons.length ? (
          <Empty>Nothing has been rejected. A record that cannot be stored is kept here, with the reason.</Empty>
        ) : (
          <>
            <div class="toolbar">
              <h1>Rejects</h1>
              <Choice
                label="Table"
                value={table}
                options={[["", "All tables"], ...new Set(reasons.map(([name]) => name ?? ""))]}
                onChoose={(name) => go("rejects", { table: name })}
              />
            </div>
            <div class="scroll">
              <table class="data">
                <Head names={["", "Table", "Reason", "#Records", "#Repaired", "Last, UTC"]} />
                <tbody>
                  {reasons
                    .filter(([name]) => !table || name === table)
                    .map(([name = null, reason = null, total = null, repaired = null, last], i) => {
                      const cells = (
                        <>
                          <td>
                            <Value cell={name} most={40} />
                          </td>
                          <td class="wide wraps">
                            <Value cell={reason} />
                          </td>
                          <td class="number">{count(total)}</td>
                          <td class="number">{count(repaired)}</td>
                          <td>{last}</td>
                        </>
                      );
                      return (
                        <OpeningRow
                          key={`${name} ${reason}`}
                          label={`Records of reason ${i + 1}`}
                          cells={cells}
                          width={5}
                        >
                          {() => <Records table={name ?? ""} reason={reason ?? ""} total={Number(total)} />}
                        </OpeningRow>
                      );
                    })}
                </tbody>
              </table>
            </div>
          </>
        )
      }
    </Loaded>
  );
}
