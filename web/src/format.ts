export const count = (value: number | string | null): string => Number(value).toLocaleString("en");

export const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function bytes(size: number): string {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${(size / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power] ?? ""}`;
}

export function duration(nanos: number): string {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(nanos, 1)) / 3));
  return `${Number((nanos / 1000 ** power).toPrecision(3))} ${["ns", "µs", "ms", "s"][power] ?? ""}`;
}

export function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${Math.floor(share * 1000) / 10}%`;
}

// Times are shown in UTC, as the server stores them.
export const utc = (millis: number): string => new Date(millis).toISOString().slice(0, 19).replace("T", " ");

export function millisOf(time: string): number {
  const iso = time.replace(" ", "T").replace(/(:\d\d(\.\d+)?)(\+00)?$/, "$1Z");
  return Date.parse(iso);
}
