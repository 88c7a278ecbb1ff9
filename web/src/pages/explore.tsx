import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { listTables, query, type Cell, type Result } from "../api";
import { counted, millisOf, utc } from "../format";
import { Chart } from "../parts/chart";
import { Loaded, useLoad } from "../parts/load";
import { RecordFields } from "../parts/record";
import { Choice, Empty, OpeningRow, Pager, Value } from "../parts/small";
import { go, link, type Params } from "../route";
import { describe, ident, isTime, literal, type Described } from "../sql";

type Filter = [column: string, value: Cell, isNot: boolean];

const ROWS = 50;
const SHOWN_COLUMNS = 8;
const MOST_BARS = 90;
const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const STEPS = [
  1,
  10,
  100,
  ...[1, 2, 5, 15, 30].flatMap((n) => [n * SECOND, n * MINUTE]),
  ...[1, 3, 6, 12].map((n) => n * HOUR),
  ...[1, 2, 7, 30, 365, 36_500].map((n) => n * DAY),
].sort((a, b) => a - b);
const RECENT: [string, string][] = [
  [String(15 * MINUTE), "Last 15 minutes"],
  [String(HOUR), "Last hour"],
  [String(DAY), "Last day"],
  [String(7 * DAY), "Last 7 days"],
  [String(30 * DAY), "Last 30 days"],
];

export const linkToValue = (table: string, column: string, value: Cell): string =>
  link("explore", { table, filters: JSON.stringify([[column, value, false]]) });

// A link can hold anything, so only what has the right shape is taken.
function readFilters(text = "[]"): Filter[] {
  const isFilter = (f: unknown): f is Filter =>
    Array.isArray(f) && typeof f[0] === "string" && (f[1] === null || typeof f[1] === "string");
  try {
    return (JSON.parse(text) as unknown[]).filter(isFilter);
  } catch {
    return [];
  }
}

function wholeNumber(text?: string): number | undefined {
  return text && /^-?\d{1,15}$/.test(text) ? Number(text) : undefined;
}

function conditionOf(table: Described, time: string | undefined, params: Params): string {
  const tests = readFilters(params.filters).map(([name, value, isNot]) => {
    const type = table.columns.find((column) => column.name === name)?.type ?? "VARCHAR";
    if (value === null) return `${ident(name)} IS ${isNot ? "NOT " : ""}NULL`;
    return `${ident(name)} ${isNot ? "IS DISTINCT FROM" : "="} ${literal(value)}${type === "VARCHAR" ? "" : `::${type}`}`;
  });
  const [last, from, to] = [params.last, params.from, params.to].map(wholeNumber);
  if (time && last) tests.push(`${time} >= now()::TIMESTAMP - to_milliseconds(${last})`);
  if (time && from !== undefined) tests.push(`${time} >= epoch_ms(${from})`);
  if (time && to !== undefined) tests.push(`${time} < epoch_ms(${to})`);
  return tests.length ? `\nWHERE ${tests.join("\n  AND ")}` : "";
}

interface Overview {
  total: number;
  x: number[];
  counts: number[];
}

async function readOverview(source: string, time: string | undefined, signal: AbortSignal): Promise<Overview> {
  const millis = time ? `epoch_ms(${time})` : "NULL";
  const [total, min, max] =
    (await query(`SELECT count(*), min(${millis}), max(${millis}) ${source}`, signal)).rows[0] ?? [];
  if (!min) return { total: Number(total), x: [], counts: [] };
  const step = STEPS.find((size) => (Number(max) - Number(min)) / size < MOST_BARS) ?? Number(max) - Number(min);
  const { rows } = await query(
    `SELECT floor(${millis} / ${step})::BIGINT, count(${millis}) ${source} GROUP BY 1 HAVING count(${millis})`,
    signal,
  );
  const found = new Map(rows.map(([bar, times]) => [Number(bar), Number(times)]));
  const first = Math.floor(Number(min) / step);
  const bars = Array.from({ length: Math.floor(Number(max) / step) - first + 1 }, (_, i) => first + i);
  return {
    total: Number(total),
    x: bars.map((bar) => (bar + 0.5) * step),
    counts: bars.map((bar) => found.get(bar) ?? 0),
  };
}

// The time, and then the fields that most of these rows have.
function chooseColumns({ columns, rows }: Result, time?: string): number[] {
  const weight = columns.map(({ name }, i) =>
    name === time ? Infinity : rows.filter((row) => row[i] !== null).length,
  );
  const best = columns
    .map((_, i) => i)
    .sort((a, b) => (weight[b] ?? 0) - (weight[a] ?? 0) || a - b)
    .slice(0, SHOWN_COLUMNS);
  return best.sort((a, b) => Number(columns[b]?.name === time) - Number(columns[a]?.name === time) || a - b);
}

function Records({
  result,
  time,
  onFilter,
}: {
  result: Result;
  time?: string;
  onFilter: (...filter: Filter) => void;
}): VNode {
  if (!result.rows.length) return <Empty>No row matches.</Empty>;
  const shown = chooseColumns(result, time).map((i) => ({ i, name: result.columns[i]?.name ?? "" }));
  return (
    <div class="scroll">
      <table class="data records">
        <thead>
          <tr>
            <td />
            {shown.map(({ name }) => (
              <th key={name} scope="col">
                <Value cell={name} most={40} />
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {result.rows.map((row, number) => {
            // The keyboard reaches these filters in the opened record, and so has one stop for each row.
            const cells = shown.map(({ i, name }) => (
              <td key={i}>
                <button
                  class="value"
                  tabIndex={-1}
                  title="Only this value"
                  onClick={() => onFilter(name, row[i] ?? null, false)}
                >
                  <Value cell={row[i] ?? null} most={48} />
                </button>
              </td>
            ));
            return (
              <OpeningRow key={number} label={`Record ${number + 1}`} cells={cells} width={shown.length}>
                {() => <RecordFields columns={result.columns} row={row} onFilter={onFilter} />}
              </OpeningRow>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

interface MatchesProps {
  source: string;
  time?: string;
  change: (params: Params) => void;
  onFilter: (...filter: Filter) => void;
}

function Matches({ source, time, change, onFilter }: MatchesProps): VNode {
  const [first, setFirst] = useState(0);
  const sql = `SELECT * ${source}${time ? `\nORDER BY ${ident(time)} DESC` : ""}\nLIMIT ${ROWS}`;
  const overview = useLoad((signal) => readOverview(source, time && ident(time), signal), []);
  const records = useLoad((signal) => query(`${sql} OFFSET ${first}`, signal), [first]);
  const select = (from: number, to: number): void =>
    change({ last: "", from: String(Math.floor(from)), to: String(Math.ceil(to)) });
  return (
    <>
      <Loaded from={overview}>
        {({ total, x, counts }) => (
          <>
            {x.length > 0 && (
              <Chart
                title="Rows over time"
                xName="Time"
                x={x}
                series={[{ name: "Rows", values: counts }]}
                isTime
                hasBars
                height={150}
                onSelect={select}
              />
            )}
            <div class="toolbar">
              <strong role="status">{counted(total, "row")}</strong>
              <span class="faint grow">
                {x.length > 0 && "Drag across the chart to zoom. "}Click a value to filter by it.
              </span>
              <a href={link("sql", { q: sql })}>Open in SQL</a>
              <Pager noun="Rows" first={first} size={ROWS} total={total} onMove={setFirst} />
            </div>
          </>
        )}
      </Loaded>
      {!overview.error && (
        <Loaded from={records}>{(result) => <Records result={result} time={time} onFilter={onFilter} />}</Loaded>
      )}
    </>
  );
}

function Bound({ label, millis, onSet }: { label: string; millis?: string; onSet: (millis: string) => void }): VNode {
  const shown = wholeNumber(millis) === undefined ? "" : utc(Number(millis)).replace(" ", "T");
  const set = ({ currentTarget: { value } }: { currentTarget: HTMLInputElement }): void => {
    if (millisOf(value) !== millisOf(shown)) onSet(value && String(millisOf(value)));
  };
  return (
    <label>
      {label}
      <input
        key={shown}
        type="datetime-local"
        step="1"
        defaultValue={shown}
        onBlur={set}
        onKeyDown={(event) => event.key === "Enter" && set(event)}
      />
    </label>
  );
}

function Explorer({ table, names, params }: { table: Described; names: string[]; params: Params }): VNode {
  const times = table.columns.filter(isTime).map(({ name }) => name);
  const time = times.find((name) => name === params.time) ?? times[0];
  const filters = readFilters(params.filters);
  const change = (changes: Params): void => go("explore", { ...params, ...changes });
  const setFilters = (list: Filter[]): void => change({ filters: list.length ? JSON.stringify(list) : "" });
  const source = `FROM ${table.sql}${conditionOf(table, time && ident(time), params)}`;
  const isCustom = Boolean(params.from ?? params.to);
  return (
    <>
      <div class="toolbar">
        <h1>Explore</h1>
        <Choice
          label="Table"
          value={params.table ?? ""}
          options={names}
          onChoose={(name) => go("explore", { table: name })}
        />
        {times.length > 1 && (
          <Choice label="Time field" value={time ?? ""} options={times} onChoose={(name) => change({ time: name })} />
        )}
        {time && (
          <>
            <Choice
              label="Range"
              value={isCustom ? "custom" : (params.last ?? "")}
              options={[["", "All time"], ...RECENT, ...(isCustom ? ["custom"] : [])]}
              onChoose={(last) => change({ last, from: "", to: "" })}
            />
            <Bound label="From, UTC" millis={params.from} onSet={(from) => change({ from, last: "" })} />
            <Bound label="To" millis={params.to} onSet={(to) => change({ to, last: "" })} />
          </>
        )}
      </div>
      <div class="toolbar">
        {filters.map(([name, value, isNot], i) => (
          <button
            key={i}
            class="chip"
            title="Remove this filter"
            onClick={() => setFilters(filters.filter((_, j) => j !== i))}
          >
            <bdi>{name}</bdi> {isNot ? "≠" : "="} <Value cell={value} most={40} /> ×
          </button>
        ))}
      </div>
      <Matches
        key={source + (time ?? "")}
        source={source}
        time={time}
        change={change}
        onFilter={(...filter) => setFilters([...filters, filter])}
      />
    </>
  );
}

export function Explore(params: Params): VNode {
  const found = useLoad(
    async (signal) => {
      const names = (await listTables(signal)).map(({ name }) => name);
      const label = params.table ?? names[0];
      return { names, label, table: label === undefined ? undefined : await describe(label, signal) };
    },
    [params.table],
  );
  return (
    <Loaded from={found}>
      {({ names, label, table }) =>
        table ? (
          <Explorer table={table} names={names} params={{ ...params, table: label }} />
        ) : (
          <Empty>
            There are no tables yet. <a href={link("load")}>Load some events.</a>
          </Empty>
        )
      }
    </Loaded>
  );
}
