// Names and values come from events and from links, so they reach SQL only through these.
import { Failure, query, type Column } from "./api";

export const ident = (name: string): string => `"${name.replaceAll('"', '""')}"`;
export const literal = (text: string): string =>
  `('${text.replaceAll("'", "''").replaceAll("\0", "' || chr(0) || '")}')`;

export interface Described {
  sql: string; // the table's name
  columns: Column[];
}

// The name that the API lists a table under.
export const TABLE_LABEL = `CASE WHEN database_name <> current_database() THEN concat_ws('.', database_name, schema_name, table_name)
  WHEN schema_name <> 'main' THEN schema_name || '.' || table_name ELSE table_name END`;

export async function describe(label: string, signal: AbortSignal): Promise<Described> {
  const { rows } = await query(
    `SELECT column_name, data_type, database_name, schema_name, table_name FROM duckdb_columns()
     WHERE NOT internal AND ${literal(label)} IN (${TABLE_LABEL}, schema_name || '.' || table_name)
     QUALIFY rank() OVER (ORDER BY database_name <> current_database(), table_oid) = 1 ORDER BY column_index`,
    signal,
  );
  if (!rows[0]) throw new Failure(`There is no table named ${label}.`);
  return {
    sql: rows[0]
      .slice(2)
      .map((part) => ident(part ?? ""))
      .join("."),
    columns: rows.map(([name, type]) => ({ name: name ?? "", type: type ?? "" })),
  };
}

export const isTime = (column: Column): boolean => /^(TIMESTAMP[\w ]*|DATE|DateTime|Date)$/.test(column.type);
export const isNumber = (column: Column): boolean =>
  /^(U?(TINY|SMALL|BIG|HUGE)INT|U?Int\d+|Float\d+|DECIMAL\(.*\))$/.test(column.type);
