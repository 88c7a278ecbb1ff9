import type { VNode } from "preact";
import type { Cell, Column } from "../api";
import { Value } from "./small";

interface Props {
  columns: Column[];
  row: Cell[];
  onFilter?: (column: string, cell: Cell, isNot: boolean) => void;
}

// The fields that a record has.
export function RecordFields({ columns, row, onFilter }: Props): VNode {
  const fields = columns.map(({ name }, i) => ({ name, cell: row[i] ?? null })).filter(({ cell }) => cell !== null);
  return (
    <dl class="record">
      {fields.map(({ name, cell }) => (
        <div key={name}>
          <dt>
            <bdi>{name}</bdi>
          </dt>
          <dd>
            {onFilter && (
              <span class="tests">
                <button
                  aria-label={`Only this ${name}`}
                  title="Only this value"
                  onClick={() => onFilter(name, cell, false)}
                >
                  =
                </button>
                <button
                  aria-label={`Not this ${name}`}
                  title="Not this value"
                  onClick={() => onFilter(name, cell, true)}
                >
                  ≠
                </button>
              </span>
            )}
            <Value cell={cell} most={20_000} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
