import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { request, token } from "../api";
import { count, counted } from "../format";
import { Problem } from "../parts/load";
import { link } from "../route";

interface Receipt {
  file: string;
  table?: string; // none for the log lake
  stored: number;
  rejected: number;
}

const tableFor = (name: string): string => (name.split(".")[0] ?? "").replace(/[^\p{L}\p{N}_]+/gu, "_") || "events";

async function send(file: File, chosenTable: string): Promise<Receipt> {
  const encoding = file.name.endsWith(".gz") ? "gzip" : file.name.endsWith(".zst") ? "zstd" : "identity";
  const table = /\.(log|txt)(\.\d+)?(\.gz|\.zst)?$/.test(file.name) ? undefined : chosenTable || tableFor(file.name);
  const path = table ? `v1/tables/${encodeURIComponent(table)}?ignore_errors=true` : "v1/logs/lines";
  const reply = await request(path, { method: "POST", body: file, headers: { "Content-Encoding": encoding } });
  const { inserted = NaN } = (await reply.json()) as { inserted?: number };
  return { file: file.name, table, stored: inserted, rejected: Number(reply.headers.get("X-Smew-Rejected")) };
}

function Outcome({ file, table, stored, rejected }: Receipt): VNode {
  return (
    <li>
      <bdi>{file}</bdi>: {Number.isNaN(stored) ? "queued for" : `${counted(stored, table ? "row" : "line")} in`}{" "}
      <a href={table ? link("explore", { table }) : link("logs")}>{table ?? "the log lake"}</a>
      {rejected > 0 && (
        <>
          , and <a href={link("rejects", { table })}>{count(rejected)} rejected</a>
        </>
      )}
    </li>
  );
}

function Drop(): VNode {
  const [table, setTable] = useState("");
  const [state, setState] = useState<{ isOver?: boolean; sending?: string; error?: unknown }>({});
  const [receipts, setReceipts] = useState<Receipt[]>([]);
  async function load(files: File[]): Promise<void> {
    try {
      for (const file of files) {
        setState({ sending: file.name });
        const receipt = await send(file, table.trim());
        setReceipts((earlier) => [...earlier, receipt]);
      }
      setState({});
    } catch (error) {
      setState({ error });
    }
  }
  return (
    <section
      class={state.isOver ? "drop over" : "drop"}
      onDragOver={(event) => (event.preventDefault(), setState({ ...state, isOver: true }))}
      onDragLeave={() => setState({ ...state, isOver: false })}
      onDrop={(event) => (event.preventDefault(), void load([...(event.dataTransfer?.files ?? [])]))}
    >
      <h2>Drop a file here</h2>
      <p class="faint">
        JSON, NDJSON or OTLP/JSON, plain or compressed, becomes a table. A .log or .txt file goes to the log lake.
      </p>
      <div class="toolbar">
        <label>
          Table
          <input placeholder="the file's name" onInput={(event) => setTable(event.currentTarget.value)} />
        </label>
        <input
          type="file"
          multiple
          aria-label="Files to load"
          onChange={(event) => void load([...(event.currentTarget.files ?? [])])}
        />
      </div>
      <ul role="status">
        {receipts.map((receipt, i) => (
          <Outcome key={i} {...receipt} />
        ))}
        {state.sending && <li class="waiting">Loading {state.sending}…</li>}
      </ul>
      {state.error !== undefined && <Problem error={state.error} />}
    </section>
  );
}

function Paste({ title, lines }: { title: string; lines: string[] }): VNode {
  return (
    <section>
      <h2>{title}</h2>
      <pre class="paste" tabIndex={0}>
        {lines.join("\n")}
      </pre>
    </section>
  );
}

export function Start(): VNode {
  const server = new URL(".", location.href).href.slice(0, -1);
  const curl = token.get() ? 'curl -H "Authorization: Bearer $SMEW_TOKEN"' : "curl";
  return (
    <div class="narrow">
      <h1>Load some events</h1>
      <p>Send JSON of any shape. Tables and typed columns are made as it arrives.</p>
      <Drop />
      {token.get() && <p class="faint">These lines expect your token in $SMEW_TOKEN.</p>}
      <Paste
        title="Over HTTP"
        lines={[`${curl} ${server}/v1/tables/events \\`, `  --data-binary '{"user":{"name":"ada"},"ms":12}'`]}
      />
      <Paste
        title="From an OpenTelemetry SDK"
        lines={[
          "export OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf",
          `export OTEL_EXPORTER_OTLP_ENDPOINT=${server}`,
          ...(token.get() ? ['export OTEL_EXPORTER_OTLP_HEADERS="authorization=Bearer%20$SMEW_TOKEN"'] : []),
        ]}
      />
      <Paste
        title="From files on the server's machine"
        lines={["smew ingest 'events/*.ndjson.gz' --table events", "smew logs ingest app.log"]}
      />
    </div>
  );
}
