import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Cell } from "../api";
import { count } from "../format";

// <bdi> keeps right-to-left text in a value from reordering what stands beside it.
export function Value({ cell, most = 300 }: { cell: Cell; most?: number }): VNode {
  if (cell === null || cell === "") return <span class="faint">{cell === null ? "null" : "empty"}</span>;
  return <bdi>{cell.length > most ? `${cell.slice(0, most)}…` : cell}</bdi>;
}

export function Bar({ share }: { share: number }): VNode {
  return (
    <span class="bar" aria-hidden="true">
      <span style={{ width: `${100 * share}%` }} />
    </span>
  );
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}

interface ChoiceProps {
  label: string;
  value: string;
  options: (string | [value: string, text: string])[];
  onChoose: (value: string) => void;
}

export function Choice({ label, value, options, onChoose }: ChoiceProps): VNode {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  return (
    <label>
      {label}
      <select aria-label={label} value={value} onChange={(event) => onChoose(event.currentTarget.value)}>
        {pairs.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

// A text box whose value counts once it is entered or left.
export function Entry({
  label,
  value,
  onEnter,
}: {
  label: string;
  value: string;
  onEnter: (value: string) => void;
}): VNode {
  return (
    <label>
      {label}
      <input key={value} type="search" defaultValue={value} onChange={(event) => onEnter(event.currentTarget.value)} />
    </label>
  );
}

interface PagerProps {
  noun: string;
  first: number;
  size: number;
  total: number;
  onMove: (first: number) => void;
}

export function Pager({ noun, first, size, total, onMove }: PagerProps): VNode | null {
  if (total <= size) return null;
  return (
    <div class="pager">
      <span>
        {noun} {count(first + 1)}–{count(Math.min(first + size, total))} of {count(total)}
      </span>
      <button
        aria-label={`Previous ${noun.toLowerCase()}`}
        disabled={!first}
        onClick={() => onMove(Math.max(0, first - size))}
      >
        ‹
      </button>
      <button
        aria-label={`Next ${noun.toLowerCase()}`}
        disabled={first + size >= total}
        onClick={() => onMove(first + size)}
      >
        ›
      </button>
    </div>
  );
}

interface OpeningProps {
  label: string;
  cells: ComponentChildren;
  width: number;
  children: () => ComponentChildren;
}

// A table's row that opens to show more below it.
export function OpeningRow({ label, cells, width, children }: OpeningProps): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <tr>
        <td class="opener">
          <button aria-label={label} aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {isOpen ? "▾" : "▸"}
          </button>
        </td>
        {cells}
      </tr>
      {isOpen && (
        <tr class="opened">
          <td colSpan={width + 1}>{children()}</td>
        </tr>
      )}
    </>
  );
}

export function Head({ names }: { names: string[] }): VNode {
  return (
    <thead>
      <tr>
        {names.map((name, i) => (
          <th key={i} scope="col" class={name.startsWith("#") ? "number" : ""}>
            {name.replace(/^#/, "")}
          </th>
        ))}
      </tr>
    </thead>
  );
}
