import type { VNode } from "preact";
import { query, type Result } from "../api";
import { count, counted, duration } from "../format";
import { COLOURS } from "../parts/chart";
import { Loaded, useLoad } from "../parts/load";
import { RecordFields } from "../parts/record";
import { Choice, Empty, Entry, Head, OpeningRow, Value } from "../parts/small";
import { go, link, type Params } from "../route";
import { describe, ident, literal, TABLE_LABEL, type Described } from "../sql";

const SERVICE = "resource.service.name";
const TRACES = 100;
const MOST_SPANS = 2000;
const MOST_INDENT = 24;

interface Span {
  id: string;
  parent: string | null;
  name: string | null;
  service: string | null;
  start: number; // nanoseconds into the trace
  length: number;
  hasFailed: boolean;
  depth: number;
}

const serviceOf = (table: Described): string =>
  table.columns.some(({ name }) => name === SERVICE) ? ident(SERVICE) : "NULL";

// Each span follows its parent. One whose parent is missing, or is among its own descendants, starts a tree.
function inTreeOrder({ rows }: Result): Span[] {
  const spans = rows.map(([id, parent = null, name = null, service = null, start, length, status]): Span => {
    return {
      id: id ?? "",
      parent,
      name,
      service,
      start: Number(start),
      length: Math.max(0, Number(length)),
      hasFailed: status === "2",
      depth: 0,
    };
  });
  const children = new Map<string | null, Span[]>(spans.map(({ id }) => [id, []]));
  for (const span of spans) children.get(span.parent)?.push(span);
  const placed = new Set<Span>();
  function place(span: Span, depth: number): void {
    if (placed.has(span)) return;
    placed.add(span);
    span.depth = depth;
    for (const child of children.get(span.id) ?? []) place(child, depth + 1);
  }
  for (const span of [...spans.filter(({ parent }) => !children.has(parent)), ...spans]) place(span, 0);
  return [...placed];
}

function SpanFields({ table, trace, span }: { table: Described; trace: string; span: Span }): VNode {
  const sql = `FROM ${table.sql} WHERE traceId = ${literal(trace)} AND coalesce(spanId, '') = ${literal(span.id)} LIMIT 1`;
  return (
    <Loaded from={useLoad((signal) => query(sql, signal), [sql])}>
      {({ columns, rows }) => <RecordFields columns={columns} row={rows[0] ?? []} />}
    </Loaded>
  );
}

function Waterfall({ table, trace, spans }: { table: Described; trace: string; spans: Span[] }): VNode {
  if (!spans.length) return <Empty>No span has that trace id.</Empty>;
  const total = Math.max(1, ...spans.map(({ start, length }) => start + length));
  const services = [...new Set(spans.map(({ service }) => service))];
  return (
    <div class="scroll">
      <table class="data waterfall">
        <Head names={["", "Span", "Service", "#Took", `${counted(spans.length, "span")} over ${duration(total)}`]} />
        <tbody>
          {spans.map((span, i) => {
            const background = span.hasFailed
              ? "var(--bad)"
              : `var(--colour-${services.indexOf(span.service) % COLOURS})`;
            const cells = (
              <>
                <td style={{ paddingLeft: `${0.6 + Math.min(span.depth, MOST_INDENT)}em` }}>
                  <Value cell={span.name} most={60} /> {span.hasFailed && <span class="chip error">error</span>}
                </td>
                <td class="faint">
                  <Value cell={span.service} most={30} />
                </td>
                <td class="number">{duration(span.length)}</td>
                <td class="wide">
                  <div
                    class="span"
                    title={`Starts at ${duration(span.start)}`}
                    style={{
                      marginLeft: `${(100 * span.start) / total}%`,
                      width: `${(100 * span.length) / total}%`,
                      background,
                    }}
                  />
                </td>
              </>
            );
            return (
              <OpeningRow key={i} label={`Span ${i + 1}`} cells={cells} width={4}>
                {() => <SpanFields table={table} trace={trace} span={span} />}
              </OpeningRow>
            );
          })}
        </tbody>
        {spans.length === MOST_SPANS && <caption>These are the first {count(MOST_SPANS)} spans.</caption>}
      </table>
    </div>
  );
}

function OneTrace({ table, trace }: { table: Described; trace: string }): VNode {
  const sql = `SELECT spanId, parentSpanId, name, ${serviceOf(table)}, startTimeUnixNano - min(startTimeUnixNano) OVER (), durationNano, "status.code"
    FROM ${table.sql} WHERE traceId = ${literal(trace)} ORDER BY startTimeUnixNano LIMIT ${MOST_SPANS}`;
  return (
    <Loaded from={useLoad(async (signal) => inTreeOrder(await query(sql, signal)), [sql])}>
      {(spans) => <Waterfall table={table} trace={trace} spans={spans} />}
    </Loaded>
  );
}

// A trace is listed by its root, or by its first span while the root has not arrived.
function TraceList({ table, params }: { table: Described; params: Params }): VNode {
  const order = params.order === "slowest" ? "durationNano DESC" : "timestamp DESC";
  const ofRoot = (column: string): string => `first(${column} ORDER BY parentSpanId IS NOT NULL, timestamp)`;
  const sql = `SELECT traceId, date_trunc('second', min(timestamp))::VARCHAR, ${ofRoot("name")}, ${ofRoot(serviceOf(table))},
      max(endTimeUnixNano) - min(startTimeUnixNano), count(*), count(*) FILTER ("status.code" = 2)
    FROM ${table.sql} WHERE traceId IN (SELECT traceId FROM ${table.sql} ORDER BY ${order} LIMIT ${20 * TRACES})
    GROUP BY 1 ORDER BY ${params.order === "slowest" ? "5" : "min(timestamp)"} DESC LIMIT ${TRACES}`;
  return (
    <Loaded from={useLoad((signal) => query(sql, signal), [sql])}>
      {({ rows }) => (
        <div class="scroll">
          <table class="data">
            <Head names={["Started, UTC", "Trace", "Service", "#Took", "#Spans", "#Errors"]} />
            <tbody>
              {rows.map(([trace, started, name = null, service = null, took, spans = null, errors = null]) => (
                <tr key={trace}>
                  <td>{started}</td>
                  <td class="wide">
                    <a href={link("traces", { ...params, trace: trace ?? "" })}>
                      <Value cell={name} />
                    </a>
                  </td>
                  <td>
                    <Value cell={service} most={40} />
                  </td>
                  <td class="number">{duration(Number(took))}</td>
                  <td class="number">{count(spans)}</td>
                  <td class="number">{errors !== "0" && <span class="chip error">{count(errors)}</span>}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
    </Loaded>
  );
}

export function Traces(params: Params): VNode {
  const found = useLoad(
    async (signal) => {
      const sql = `SELECT ${TABLE_LABEL} AS label FROM duckdb_columns() WHERE schema_name <> '_smew'
        AND column_name IN ('traceId', 'parentSpanId', 'durationNano') GROUP BY 1 HAVING count(*) = 3 ORDER BY 1`;
      const names = (await query(sql, signal)).rows.map(([name]) => name ?? "");
      const label = params.table ?? names[0];
      return { names, label: label ?? "", table: label === undefined ? undefined : await describe(label, signal) };
    },
    [params.table],
  );
  return (
    <Loaded from={found}>
      {({ names, label, table }) =>
        !table ? (
          <Empty>
            There are no traces yet. <a href={link("load")}>Point an OpenTelemetry SDK here.</a>
          </Empty>
        ) : (
          <>
            <div class="toolbar">
              <h1>Traces</h1>
              {params.trace && <a href={link("traces", { ...params, trace: "" })}>All traces</a>}
              {names.length > 1 && (
                <Choice
                  label="Table"
                  value={label}
                  options={names}
                  onChoose={(name) => go("traces", { table: name })}
                />
              )}
              {!params.trace && (
                <Choice
                  label="Order"
                  value={params.order ?? ""}
                  options={[
                    ["", "Newest"],
                    ["slowest", "Slowest"],
                  ]}
                  onChoose={(order) => go("traces", { ...params, order })}
                />
              )}
              <Entry
                label="Trace id"
                value={params.trace ?? ""}
                onEnter={(trace) => go("traces", { ...params, trace: trace.trim().toLowerCase() })}
              />
            </div>
            {params.trace ? (
              <OneTrace table={table} trace={params.trace} />
            ) : (
              <TraceList table={table} params={params} />
            )}
          </>
        )
      }
    </Loaded>
  );
}
