import { acceptCompletion, autocompletion, type Completion, type CompletionSource } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { keywordCompletionSource, PostgreSQL } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView, keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { ident } from "../sql";

export type Catalog = Map<string, string[]>; // a table's name to its columns' names

const theme = EditorView.theme({
  "&": { minHeight: "9em", maxHeight: "45vh" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", minHeight: "9em" },
  ".cm-content": { caretColor: "var(--text)", padding: "10px 4px" },
  ".cm-tooltip": { background: "var(--panel)", border: "1px solid var(--line)", borderRadius: "6px" },
  ".cm-tooltip.cm-tooltip-autocomplete ul li[aria-selected]": {
    background: "var(--accent)",
    color: "var(--on-accent)",
  },
});

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--accent)", fontWeight: "600" },
  { tag: [tags.string, tags.number], color: "var(--string)" },
  { tag: tags.comment, color: "var(--faint)" },
]);

// Offers tables, and the columns of the tables that the text names.
function namesFrom(catalog: () => Catalog): CompletionSource {
  return (context) => {
    const typed = context.matchBefore(/"[^"\s]*|[\w.]+/);
    if (!typed && !context.explicit) return null;
    const text = context.state.doc.toString();
    const quote = typed?.text.startsWith('"') ? '"' : "";
    const option = (name: string, detail: string): Completion => {
      const isKeyword = ` ${PostgreSQL.spec.keywords ?? ""} `.includes(` ${name.toLowerCase()} `);
      const isPlain = !quote && !isKeyword && /^[a-z_]\w*(\.[a-z_]\w*)*$/i.test(name);
      return { label: quote + name, displayLabel: name, detail, apply: isPlain ? name : ident(name), boost: 50 };
    };
    const options = [...catalog()].flatMap(([table, columns]) => [
      option(table, "table"),
      ...(text.includes(table) ? columns.map((column) => option(column, table)) : []),
    ]);
    return { from: typed?.from ?? context.pos, options, validFor: /^("[^"\s]*|[\w.]+)$/ };
  };
}

// Left to replace a selection itself, Chromium would add an inline style, which the security policy forbids.
const typingOverSelection = EditorView.domEventHandlers({
  beforeinput(event, view) {
    if (event.inputType !== "insertText" || view.state.selection.main.empty) return false;
    view.dispatch(view.state.replaceSelection(event.data ?? ""), { userEvent: "input.type" });
    return true;
  },
});

interface Props {
  initial: string;
  catalog: Catalog;
  onEdit: (text: string) => void;
  onRun: () => void;
}

export function Editor(props: Props): VNode {
  const box = useRef<HTMLDivElement>(null);
  const latest = useRef(props);
  latest.current = props;
  useEffect(() => {
    // In a shadow root the editor's styles need no <style> element, which the security policy forbids.
    const root = box.current?.attachShadow({ mode: "open" });
    const run = (): boolean => (latest.current.onRun(), true);
    const view = new EditorView({
      doc: props.initial,
      selection: { anchor: props.initial.replaceAll("\r\n", "\n").length },
      parent: root,
      root,
      extensions: [
        keymap.of([
          { key: "Mod-Enter", run },
          { key: "Tab", run: acceptCompletion },
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        history(),
        PostgreSQL,
        autocompletion({
          override: [namesFrom(() => latest.current.catalog), keywordCompletionSource(PostgreSQL, true)],
          icons: false,
        }),
        syntaxHighlighting(colours),
        theme,
        typingOverSelection,
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        EditorView.updateListener.of(
          (update) => update.docChanged && latest.current.onEdit(update.state.doc.toString()),
        ),
      ],
    });
    view.focus();
    return () => view.destroy();
  }, []);
  return <div class="editor" ref={box} />;
}
