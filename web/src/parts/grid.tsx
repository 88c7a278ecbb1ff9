import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Result } from "../api";
import { isNumber } from "../sql";
import { Pager, Value } from "./small";

const ROWS = 100;
const COLUMNS = 40;

// Shows one window of a result, so that thousands of rows or columns cost no more than a few.
export function Grid({ result }: { result: Result }): VNode {
  const [top, setTop] = useState(0);
  const [left, setLeft] = useState(0);
  const columns = result.columns.slice(left, left + COLUMNS);
  const isText = result.columns[0]?.name === "explain_key";
  return (
    <>
      <div class="scroll" tabIndex={0} role="region" aria-label="Results">
        <table class={isText ? "data drawing" : "data"}>
          <thead>
            <tr>
              {columns.map((column) => (
                <th key={column.name} scope="col" title={column.type} class={isNumber(column) ? "number" : ""}>
                  <Value cell={column.name} most={60} />
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {result.rows.slice(top, top + ROWS).map((row, i) => (
              <tr key={i}>
                {columns.map((column, j) => (
                  <td key={j} class={isNumber(column) ? "number" : ""}>
                    <Value cell={row[left + j] ?? null} most={isText ? 100_000 : 300} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <div class="toolbar">
        <Pager noun="Rows" first={top} size={ROWS} total={result.rows.length} onMove={setTop} />
        <Pager noun="Columns" first={left} size={COLUMNS} total={result.columns.length} onMove={setLeft} />
      </div>
    </>
  );
}
