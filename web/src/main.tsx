import { render, type VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import "uplot/dist/uPlot.min.css";
import { token } from "./api";
import { Explore } from "./pages/explore";
import { Logs } from "./pages/logs";
import { Query } from "./pages/query";
import { Rejects } from "./pages/rejects";
import { Start } from "./pages/start";
import { Tables } from "./pages/tables";
import { Traces } from "./pages/traces";
import { link, useRoute, type Params } from "./route";
import "./style.css";

const THEME_KEY = "smew-theme";

const PAGES: [path: string, title: string, view: (params: Params) => VNode][] = [
  ["tables", "Tables", Tables],
  ["explore", "Explore", Explore],
  ["sql", "SQL", Query],
  ["logs", "Logs", Logs],
  ["traces", "Traces", Traces],
  ["rejects", "Rejects", Rejects],
  ["load", "Load", Start],
];

function SignIn({ onToken }: { onToken: () => void }): VNode {
  const box = useRef<HTMLInputElement>(null);
  useEffect(() => box.current?.focus(), []);
  function submit(event: Event): void {
    event.preventDefault();
    token.set(box.current?.value.trim() ?? "");
    onToken();
  }
  return (
    <form class="sign-in" onSubmit={submit}>
      <h1>This server needs a token</h1>
      <p>
        Its own is in the file beside the database, such as <code>smew.duckdb.token</code>. One from{" "}
        <code>smew token create</code> works too.
      </p>
      <div class="toolbar">
        <input
          class="grow"
          type="password"
          aria-label="Token"
          placeholder="Token"
          required
          autocomplete="current-password"
          ref={box}
        />
        <button class="primary">Sign in</button>
      </div>
      {token.get() && (
        <p class="problem" role="alert">
          The server did not accept that token.
        </p>
      )}
    </form>
  );
}

function useTheme(): [isDark: boolean, toggle: () => void] {
  const [theme, setTheme] = useState(
    localStorage.getItem(THEME_KEY) ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"),
  );
  const other = theme === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  return [theme === "dark", () => (localStorage.setItem(THEME_KEY, other), setTheme(other))];
}

function Console(): VNode {
  const route = useRoute();
  const [needsToken, setNeedsToken] = useState(false);
  const [isDark, toggleTheme] = useTheme();
  const [page, title, View] = PAGES.find(([path]) => path === route.page) ?? ["tables", "Tables", Tables];
  document.title = `${title} · smew`;
  useEffect(() => addEventListener("unauthorized", () => setNeedsToken(true)), []);
  return (
    <>
      <header>
        <a class="brand" href="#/">
          <img src="console/icon.svg" alt="" width="22" height="22" /> smew
        </a>
        <nav aria-label="Pages">
          {PAGES.map(([path, name]) => (
            <a key={path} href={link(path)} aria-current={path === page ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <button onClick={toggleTheme}>{isDark ? "Light" : "Dark"}</button>
        {token.get() && !needsToken && (
          <button onClick={() => (sessionStorage.clear(), setNeedsToken(true))}>Sign out</button>
        )}
      </header>
      <main>
        {needsToken ? (
          <SignIn onToken={() => setNeedsToken(false)} />
        ) : (
          <View {...route.params} key={page} ref={undefined} />
        )}
      </main>
    </>
  );
}

render(<Console />, document.body);
