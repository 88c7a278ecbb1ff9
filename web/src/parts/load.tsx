import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Failure } from "../api";

export interface Loading<T> {
  value?: T;
  error?: unknown;
}

// Fetches again when an input changes, and cancels what is no longer wanted.
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, inputs: unknown[]): Loading<T> {
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<Loading<T> & { key?: string }>({});
  useEffect(() => {
    const controller = new AbortController();
    const settle = (outcome: Loading<T>): void => {
      if (!controller.signal.aborted) setState({ ...outcome, key });
    };
    load(controller.signal).then(
      (value) => settle({ value }),
      (error: unknown) => settle({ error }),
    );
    return () => controller.abort();
  }, [key]);
  return state.key === key ? state : {};
}

export function Problem({ error }: { error: unknown }): VNode {
  return (
    <div class="problem" role="alert">
      <pre>{error instanceof Error ? error.message : String(error)}</pre>
      {error instanceof Failure && error.hint && <p>{error.hint}</p>}
    </div>
  );
}

export function Loaded<T>({ from, children }: { from: Loading<T>; children: (value: T) => ComponentChildren }): VNode {
  if (from.error) return <Problem error={from.error} />;
  if (from.value !== undefined) return <>{children(from.value)}</>;
  return (
    <p class="waiting" role="status">
      Loading…
    </p>
  );
}
