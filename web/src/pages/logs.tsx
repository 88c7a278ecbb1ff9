import type { VNode } from "preact";
import { getJson, headerText } from "../api";
import { count } from "../format";
import { Loaded, useLoad } from "../parts/load";
import { Choice, Empty, Entry, Head, OpeningRow, Value } from "../parts/small";
import { go, link, type Params } from "../route";

const MOST_TEMPLATES = 300;
const LINES = 20;
const AGES: [string, string][] = [
  ["", "All time"],
  ["1h", "Last hour"],
  ["1d", "Last day"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
];

interface Template {
  template_id: number;
  template: string | null;
  count: number;
  sparkline: number[];
  severity_number: number | null;
}

interface Change {
  template_id: number;
  change: string;
  template: string;
  old_template: string | null;
  last_time: string;
}

function report<T>(name: string, tenant: string | undefined, args: Params, signal: AbortSignal): Promise<T[]> {
  const search = link("", args).slice(2);
  return getJson<T[]>(`v1/logs/${name}${search}`, {
    signal,
    headers: tenant ? { "X-Scope-OrgID": headerText(tenant) } : {},
  });
}

function Sparkline({ values }: { values: number[] }): VNode {
  const most = Math.max(1, ...values);
  const bars = values.map((value, i) => (value ? `M${i * 4} 20v${-Math.max(1, (20 * value) / most)}h3V20z` : ""));
  return (
    <svg
      class="sparkline"
      width={values.length * 4}
      height="20"
      role="img"
      aria-label={`Lines over time, at most ${most} in a step`}
    >
      <path d={bars.join("")} />
    </svg>
  );
}

function TemplateText({ text }: { text: string | null }): VNode {
  if (!text) return <span class="faint">{text === null ? "Lines with no template" : "Structured records"}</span>;
  return (
    <bdi class="template">
      {text.split("<*>").flatMap((part, i) => (i ? [<mark key={i}>{"<*>"}</mark>, part] : [part]))}
    </bdi>
  );
}

function Severity({ number }: { number: number | null }): VNode | null {
  const name = ["trace", "debug", "info", "warn", "error", "fatal"][Math.floor(((number ?? 0) - 1) / 4)];
  return name ? <span class={`chip ${name}`}>{name}</span> : null;
}

function Lines({ tenant, filters }: { tenant?: string; filters: Params }): VNode {
  const args = { ...filters, limit: String(LINES), newest_first: "true" };
  return (
    <Loaded from={useLoad((signal) => report<{ line: string | null }>("search", tenant, args, signal), [tenant, args])}>
      {(lines) => (
        <ol class="lines">
          {lines.map(({ line }, i) => (
            <li key={i}>
              <Value cell={line} most={2000} />
            </li>
          ))}
        </ol>
      )}
    </Loaded>
  );
}

function Templates({ tenant, since, severity, text }: Params): VNode {
  const args = { since, severity, text, buckets: "36", limit: String(MOST_TEMPLATES) };
  return (
    <Loaded from={useLoad((signal) => report<Template>("templates", tenant, args, signal), [tenant, args])}>
      {(templates) =>
        !templates.length ? (
          <Empty>No line matches.</Empty>
        ) : (
          <div class="scroll">
            <table class="data">
              <Head names={["", "#Lines", "Over time", "Severity", "Template"]} />
              <tbody>
                {templates.map((row) => {
                  const cells = (
                    <>
                      <td class="number">{count(row.count)}</td>
                      <td>
                        <Sparkline values={row.sparkline} />
                      </td>
                      <td>
                        <Severity number={row.severity_number} />
                      </td>
                      <td class="wide wraps">
                        <TemplateText text={row.template} />
                      </td>
                    </>
                  );
                  return (
                    <OpeningRow
                      key={row.template_id}
                      label={`Lines of template ${row.template_id}`}
                      cells={cells}
                      width={4}
                    >
                      {() => (
                        <Lines tenant={tenant} filters={{ since, severity, text, template: String(row.template_id) }} />
                      )}
                    </OpeningRow>
                  );
                })}
              </tbody>
              {templates.length === MOST_TEMPLATES && <caption>These are the {MOST_TEMPLATES} most frequent.</caption>}
            </table>
          </div>
        )
      }
    </Loaded>
  );
}

function Drift({ tenant, since }: Params): VNode {
  const args = { since, limit: String(MOST_TEMPLATES) };
  return (
    <Loaded from={useLoad((signal) => report<Change>("drift", tenant, args, signal), [tenant, args])}>
      {(changes) =>
        !changes.length ? (
          <Empty>No template appeared or changed in that time.</Empty>
        ) : (
          <div class="scroll">
            <table class="data">
              <Head names={["Change", "When, UTC", "Template"]} />
              <tbody>
                {changes.map((row) => (
                  <tr key={row.template_id}>
                    <td>
                      <span class={row.change === "new" ? "chip info" : "chip warn"}>{row.change}</span>
                    </td>
                    <td>{row.last_time.slice(0, 19).replace("T", " ")}</td>
                    <td class="wide wraps">
                      <TemplateText text={row.template} />
                      {row.old_template && row.old_template !== row.template && (
                        <div class="faint">
                          was <TemplateText text={row.old_template} />
                        </div>
                      )}
                    </td>
                  </tr>
                ))}
              </tbody>
              {changes.length === MOST_TEMPLATES && <caption>There are more. Choose a shorter range.</caption>}
            </table>
          </div>
        )
      }
    </Loaded>
  );
}

export function Logs(params: Params): VNode {
  const change = (changes: Params): void => go("logs", { ...params, ...changes });
  const isDrift = params.view === "drift";
  return (
    <Loaded from={useLoad((signal) => report<{ tenant_id: string }>("stats", undefined, {}, signal), [])}>
      {(stats) => {
        const tenants = stats.map(({ tenant_id }) => tenant_id);
        const tenant = params.tenant ?? tenants[0];
        if (!tenant)
          return (
            <Empty>
              The log lake is empty. <a href={link("load")}>Load a .log file</a>, or send OTLP logs to{" "}
              <code>smew serve --log-lake</code>.
            </Empty>
          );
        return (
          <>
            <div class="toolbar">
              <h1>Logs</h1>
              <span class="tabs">
                <button aria-pressed={!isDrift} onClick={() => change({ view: "" })}>
                  Templates
                </button>
                <button aria-pressed={isDrift} onClick={() => change({ view: "drift" })}>
                  Drift
                </button>
              </span>
              {tenants.length > 1 && (
                <Choice label="Tenant" value={tenant} options={tenants} onChoose={(name) => change({ tenant: name })} />
              )}
              <Choice label="Range" value={params.since ?? ""} options={AGES} onChoose={(since) => change({ since })} />
              {!isDrift && (
                <Choice
                  label="Severity"
                  value={params.severity ?? ""}
                  options={[
                    ["", "Any"],
                    ["warn", "Warn and above"],
                    ["error", "Error and above"],
                  ]}
                  onChoose={(severity) => change({ severity })}
                />
              )}
              {!isDrift && <Entry label="Text" value={params.text ?? ""} onEnter={(text) => change({ text })} />}
            </div>
            {isDrift ? <Drift {...params} tenant={tenant} /> : <Templates {...params} tenant={tenant} />}
          </>
        );
      }}
    </Loaded>
  );
}
