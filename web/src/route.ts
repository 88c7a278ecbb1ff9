// A page and its state are in the address after #, so every view has a link and the back button works.
import { useEffect, useState } from "preact/hooks";

export type Params = Record<string, string | undefined>;

export interface Route {
  page: string;
  params: Params;
}

export function link(page: string, params: Params = {}): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return `#/${page}${given.length ? `?${new URLSearchParams(given).toString()}` : ""}`;
}

export function go(page: string, params: Params = {}): void {
  location.hash = link(page, params);
}

function read(): Route {
  const [, page = "", search = ""] = /^#\/(\w*)\??(.*)$/.exec(location.hash) ?? [];
  return { page, params: Object.fromEntries(new URLSearchParams(search)) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(read);
  useEffect(() => {
    const follow = (): void => setRoute(read());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
