"""How each peer is asked to read a workload."""

from pathlib import Path


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def duckdb_json(path: Path) -> str:
    """By default DuckDB samples, and leaves the wide workload's late and rare fields untyped."""
    every_field = ", sample_size=-1, map_inference_threshold=-1, field_appearance_threshold=0"
    return f"read_json({quoted(path)}{every_field if path.stem.startswith('wide') else ''})"


def duckdb_table(path: Path) -> str:
    return f"CREATE TABLE t AS FROM {duckdb_json(path)}"


def duckdb_parquet(path: Path) -> str:
    return f"COPY (FROM {duckdb_json(path)}) TO 'out.parquet' (COMPRESSION zstd)"


def duckdb_spans(path: Path) -> str:
    """Knows the workload's attributes beforehand, and fills fewer columns than smew does."""

    def attribute(owner: str, key: str, member: str, cast: str = "") -> str:
        return f"""list_filter({owner}.attributes, lambda a: a.key = '{key}')[1].value.{member}{cast} AS "{key}\""""

    columns = [
        "span.traceId, span.spanId, span.name, span.kind, span.status.code",
        "span.startTimeUnixNano::BIGINT AS startTimeUnixNano, span.endTimeUnixNano::BIGINT AS endTimeUnixNano",
        *(attribute("span", key, "stringValue") for key in ["http.method", "http.route"]),
        attribute("span", "http.status_code", "intValue", "::BIGINT"),
        attribute("span", "retry", "boolValue"),
        *(attribute("resource", key, "stringValue") for key in ["service.name", "deployment.environment", "host.name"]),
    ]
    resources = f"SELECT unnest(resourceSpans) AS r FROM {duckdb_json(path)}"
    scopes = f"SELECT r.resource, unnest(r.scopeSpans) AS s FROM ({resources})"
    return (
        f"CREATE TABLE t AS SELECT {', '.join(columns)} FROM (SELECT resource, unnest(s.spans) AS span FROM ({scopes}))"
    )


def clickhouse_table(path: Path) -> str:
    return f"CREATE TABLE bench.t ENGINE MergeTree ORDER BY () AS SELECT * FROM file({quoted(path)}, JSONEachRow)"


def clickhouse_parquet(path: Path) -> str:
    return (
        f"INSERT INTO FUNCTION file('out.parquet', Parquet) SELECT * FROM file({quoted(path)}, JSONEachRow) "
        "SETTINGS output_format_parquet_compression_method = 'zstd'"
    )
