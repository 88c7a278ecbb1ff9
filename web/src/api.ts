// The server's HTTP API. Every value is kept as the text that the server sent, so no digit is lost.

export type Cell = string | null;

export interface Column {
  name: string;
  type: string;
}

export interface Result {
  columns: Column[];
  rows: Cell[][];
  isCut: boolean;
  seconds: number;
}

export interface Table {
  name: string;
  total_rows: number;
  total_bytes: number;
}

const TOKEN_KEY = "smew-token";
const MOST_RESULT_CHARACTERS = 32_000_000;
export const MOST_ROWS = 10_000;

export class Failure extends Error {
  constructor(
    message: string,
    readonly hint = "",
    readonly status = 0,
  ) {
    super(message);
  }
}

// It lasts as long as the tab does.
export const token = {
  get: (): string => sessionStorage.getItem(TOKEN_KEY) ?? "",
  set: (value: string): void => sessionStorage.setItem(TOKEN_KEY, value),
};

// A header holds bytes, so text goes in it as UTF-8.
export const headerText = (text: string): string => String.fromCharCode(...new TextEncoder().encode(text));

export async function request(path: string, options: RequestInit = {}): Promise<Response> {
  const headers = new Headers(options.headers);
  if (token.get()) headers.set("Authorization", `Bearer ${headerText(token.get())}`);
  const reply = await fetch(path, { ...options, headers }).catch(() => {
    throw new Failure("The server did not answer.", "Check that smew serve is still running.");
  });
  if (reply.ok) return reply;
  if (reply.status === 401) dispatchEvent(new Event("unauthorized"));
  const body = (await reply.json().catch(() => ({}))) as { message?: string; hint?: string };
  throw new Failure(body.message ?? `The server answered with status ${reply.status}.`, body.hint, reply.status);
}

export async function getJson<T>(path: string, options: RequestInit = {}): Promise<T> {
  return (await (await request(path, options)).json()) as T;
}

export async function listTables(signal: AbortSignal): Promise<Table[]> {
  return (await getJson<{ tables: Table[] }>("v1/tables", { signal })).tables;
}

function asText(_key: string, value: unknown, context?: { source?: string }): unknown {
  return typeof value === "number" || typeof value === "boolean" ? (context?.source ?? String(value)) : value;
}

// The reply has a row on each line, so a long one can be cut between rows and closed by hand.
async function readUpToLimit(reply: Response): Promise<[string, boolean]> {
  const reader = (reply.body ?? new ReadableStream()).pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  for (let lines = 0; ;) {
    const { done, value } = await reader.read();
    if (done) return [text, false];
    text += value;
    lines += value.split("\n").length - 1;
    if (lines <= MOST_ROWS + 3 && (text.length <= MOST_RESULT_CHARACTERS || lines < 2)) continue;
    await reader.cancel();
    return [`${text.slice(0, text.lastIndexOf("},\n") + 1)}]}`, true];
  }
}

export async function query(sql: string, signal: AbortSignal): Promise<Result> {
  const started = performance.now();
  const reply = await request("v1/query", { method: "POST", body: JSON.stringify({ sql }), signal });
  const [text, wasCut] = await readUpToLimit(reply).catch(() => {
    throw new Failure("The query failed after its first rows.");
  });
  const { meta, data } = JSON.parse(text, asText) as { meta: Column[]; data: Record<string, Cell>[] };
  const rows = data.slice(0, MOST_ROWS).map((row) => meta.map(({ name }) => row[name] ?? null));
  return {
    columns: meta,
    rows,
    isCut: wasCut || data.length > MOST_ROWS,
    seconds: (performance.now() - started) / 1000,
  };
}

// It runs again as a subquery, in which no statement can write.
export async function download(sql: string, format: "csv" | "ndjson"): Promise<void> {
  const reply = await request("v1/query", {
    method: "POST",
    headers: { Accept: format === "csv" ? "text/csv" : "application/x-ndjson" },
    body: JSON.stringify({ sql: `FROM (${sql.replace(/[;\s]+$/, "")}\n)` }),
  });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await reply.blob());
  link.download = `result.${format}`;
  link.click();
  URL.revokeObjectURL(link.href);
}
