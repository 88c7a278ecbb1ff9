import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { download, query, type Result } from "../api";
import { counted, duration, millisOf } from "../format";
import { Chart, COLOURS, type ChartProps } from "../parts/chart";
import { Editor, type Catalog } from "../parts/editor";
import { Grid } from "../parts/grid";
import { Problem, useLoad } from "../parts/load";
import { Empty } from "../parts/small";
import { link, type Params } from "../route";
import { isNumber, isTime, TABLE_LABEL } from "../sql";

const DRAFT_KEY = "smew-draft";

async function readCatalog(signal: AbortSignal): Promise<Catalog> {
  const sql = `SELECT ${TABLE_LABEL} AS label, list(column_name) FROM duckdb_columns() WHERE NOT internal AND schema_name <> '_smew' GROUP BY 1`;
  const { rows } = await query(sql, signal);
  return new Map(rows.map(([table, columns]) => [table ?? "", JSON.parse(columns ?? "[]") as string[]]));
}

// The first column is the horizontal axis, and each later column of numbers is a series.
function chartOf({ columns, rows }: Result): ChartProps | undefined {
  const [axis] = columns;
  const measures = columns
    .flatMap((column, i) => (i && isNumber(column) ? [{ name: column.name, i }] : []))
    .slice(0, COLOURS);
  if (!axis || !measures.length || !rows.length) return undefined;
  const isOrdered = isTime(axis) || isNumber(axis);
  const points = rows
    .map((row, i) => ({ row, x: !isOrdered ? i : isTime(axis) ? millisOf(row[0] ?? "") : Number(row[0] ?? NaN) }))
    .filter(({ x }) => Number.isFinite(x))
    .sort((a, b) => a.x - b.x);
  const numberOrNull = (cell?: string | null): number | null =>
    cell && Number.isFinite(Number(cell)) ? Number(cell) : null;
  return {
    title: `Chart by ${axis.name}`,
    xName: axis.name,
    x: points.map(({ x }) => x),
    labels: isOrdered ? undefined : rows.map((row) => row[0] ?? "null"),
    series: measures.map(({ name, i }) => ({ name, values: points.map(({ row }) => numberOrNull(row[i])) })),
    isTime: isTime(axis),
    hasBars: !isOrdered && measures.length === 1,
    height: 320,
  };
}

function Outcome({ sql, result }: { sql: string; result: Result }): VNode {
  const [showsChart, setShowsChart] = useState(false);
  const [error, setError] = useState<unknown>();
  const chart = useMemo(() => chartOf(result), [result]);
  const took = duration(result.seconds * 1e9);
  if (!result.columns.length) return <p role="status">Done in {took}.</p>;
  return (
    <>
      <div class="toolbar">
        <span class="tabs">
          <button aria-pressed={!showsChart} onClick={() => setShowsChart(false)}>
            Rows
          </button>
          <button aria-pressed={showsChart} onClick={() => setShowsChart(true)}>
            Chart
          </button>
        </span>
        <span class="faint grow" role="status">
          {result.isCut && "The first "}
          {counted(result.rows.length, "row")} in {took}
          {result.isCut && ". An export has them all"}
        </span>
        {(["csv", "ndjson"] as const).map((format) => (
          <button key={format} onClick={() => void download(sql, format).catch(setError)}>
            Export {format.toUpperCase()}
          </button>
        ))}
      </div>
      {error !== undefined && <Problem error={error} />}
      {!showsChart ? (
        <Grid result={result} />
      ) : chart ? (
        <Chart {...chart} />
      ) : (
        <Empty>A chart needs a first column for its axis, and then a column of numbers.</Empty>
      )}
    </>
  );
}

interface Run {
  sql: string;
  controller: AbortController;
  result?: Result;
  error?: unknown;
}

// SQL from a link is never run unasked, since it could change the data.
function Workbench({ initial }: { initial: string }): VNode {
  const text = useRef(initial);
  const [run, setRun] = useState<Run>();
  const [shared, setShared] = useState("");
  const catalog = useLoad(readCatalog, []);
  const isRunning = run && !run.result && !run.error;
  useEffect(() => () => run?.controller.abort(), [run?.controller]);

  function start(): void {
    const started = { sql: text.current, controller: new AbortController() };
    const settle = (outcome: Partial<Run>): void =>
      setRun((now) => (now === started ? { ...started, ...outcome } : now));
    setRun(started);
    query(started.sql, started.controller.signal).then(
      (result) => settle({ result }),
      (error: unknown) => settle({ error }),
    );
  }

  function edit(edited: string): void {
    text.current = edited;
    sessionStorage.setItem(DRAFT_KEY, edited);
    setShared("");
  }

  return (
    <>
      <div class="toolbar">
        <h1>SQL</h1>
        <span class="faint">Ctrl+Enter runs. Ctrl+Space completes.</span>
        <button onClick={() => setShared(new URL(link("sql", { q: text.current }), location.href).href)}>Share</button>
        <button class="primary" onClick={isRunning ? () => setRun(undefined) : start}>
          {isRunning ? "Cancel" : "Run"}
        </button>
      </div>
      {shared && (
        <input class="share" readOnly aria-label="Link to this query" value={shared} ref={(box) => box?.select()} />
      )}
      <Editor initial={initial} catalog={catalog.value ?? new Map()} onEdit={edit} onRun={start} />
      {isRunning && <p class="waiting">Running…</p>}
      {run?.error !== undefined && <Problem error={run.error} />}
      {run?.result && <Outcome sql={run.sql} result={run.result} />}
    </>
  );
}

export function Query({ q }: Params): VNode {
  return <Workbench key={q} initial={q ?? sessionStorage.getItem(DRAFT_KEY) ?? "SHOW TABLES"} />;
}
