"""DuckDB and pyarrow read back what the encoder wrote, and its statistics agree with the values."""

import json
import math
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from harness import driver

TEXT_BOUND_BYTES = 64
ARROW_TYPES = {
    "BOOLEAN": pa.bool_(),
    "BIGINT": pa.int64(),
    "DECIMAL(38,0)": pa.decimal128(38, 0),
    "DOUBLE": pa.float64(),
    "DATE": pa.date32(),
    "TIMESTAMP": pa.timestamp("us"),
    "TIMESTAMP_NS": pa.timestamp("ns"),
    "VARCHAR": pa.string(),
    "JSON": pa.json_(),
}

# (groups, most rows in a piece, page limit): tiny chunks, a page for each row, many pages, and the defaults.
SIZES = [(6, 3, 0), (3, 30, 1), (4, 200, 40), (2, 1200, 700), (2, 1200, 0)]
TABLES = [(0, 0, 1, 0), (1, 1, 30_000, 0)] + [(seed, *SIZES[seed % len(SIZES)]) for seed in range(2, 32)]


@dataclass
class Table:
    path: Path
    fields: list  # [name, type]
    groups: list  # the values of each group's chunks

    def values(self, index):
        return [value for group in self.groups for value in group[index]]


def run_driver(*args):
    return subprocess.run([driver("parquet_tables"), *map(str, args)], check=True, stdout=subprocess.PIPE).stdout


def make_table(path, *args):
    fields, *chunks = map(json.loads, run_driver("random", path, *args).splitlines())
    return Table(path, fields, [chunks[i : i + len(fields)] for i in range(0, len(chunks), len(fields))])


@pytest.fixture(scope="module", params=TABLES, ids=str)
def table(request, tmp_path_factory):
    return make_table(tmp_path_factory.mktemp("parquet") / "table.parquet", *request.param)


@pytest.fixture(scope="module")
def db():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        yield connection


def raw_values(array):
    """The values as the driver prints them, which keeps -0.0 and dates that Python cannot hold."""
    kind = array.type
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in raw_values(chunk)]
    if pa.types.is_list(kind):
        elements = iter(raw_values(array.flatten()))
        lengths = array.value_lengths().to_pylist()
        return [None if length is None else [next(elements) for _ in range(length)] for length in lengths]
    if pa.types.is_decimal(kind):
        return [value and int(value) for value in array.cast(pa.string()).to_pylist()]
    if pa.types.is_floating(kind) or pa.types.is_temporal(kind):
        array = array.view(pa.int32() if kind == pa.date32() else pa.int64())
    return array.to_pylist()


def assert_same_values(read, table):
    assert read.column_names == [name for name, _ in table.fields]
    for index, field in enumerate(table.fields):
        got, expected = raw_values(read.column(index)), table.values(index)
        assert len(got) == len(expected), field
        wrong = (pair for pair in enumerate(zip(got, expected, strict=True)) if pair[1][0] != pair[1][1])
        assert next(wrong, None) is None, field


def test_pyarrow_reads_every_type_and_value(table):
    read = pq.ParquetFile(table.path).read()
    read.validate(full=True)
    for (_, type_name), field in zip(table.fields, read.schema, strict=True):
        scalar = field.type.value_type if type_name.endswith("[]") else field.type
        assert scalar == ARROW_TYPES[type_name.removesuffix("[]")]
    assert_same_values(read, table)


def test_duckdb_reads_every_type_and_value(table, db):
    relation = db.read_parquet(str(table.path))
    assert [str(kind) for kind in relation.types] == [type_name for _, type_name in table.fields]
    assert_same_values(relation.to_arrow_table(), table)


def as_double(bits):
    return struct.unpack("<d", struct.pack("<q", bits))[0]


def check_text_bounds(statistics, values, may_cut):
    least, greatest = min(map(str.encode, values)), max(map(str.encode, values))
    too_long = max(len(least), len(greatest)) > TEXT_BOUND_BYTES
    cannot_raise = greatest.startswith("\U0010ffff".encode() * (TEXT_BOUND_BYTES // 4))
    unbounded = (cannot_raise and len(greatest) > TEXT_BOUND_BYTES) if may_cut else too_long
    assert statistics.has_min_max != unbounded
    if unbounded:
        return
    assert statistics.min_raw.decode() == least[:TEXT_BOUND_BYTES].decode(errors="ignore")
    if len(greatest) <= TEXT_BOUND_BYTES:
        assert statistics.max_raw == greatest
    else:
        assert greatest < statistics.max_raw
        assert greatest.decode().startswith(statistics.max_raw.decode()[:-1])


def check_bounds(statistics, scalar, values):
    if scalar == "DOUBLE":
        values = [as_double(bits) for bits in values]
    if not values or (scalar == "DOUBLE" and any(map(math.isnan, values))):
        assert not statistics.has_min_max
    elif scalar in ("VARCHAR", "JSON"):
        check_text_bounds(statistics, values, may_cut=scalar == "VARCHAR")
    elif scalar == "DOUBLE":
        assert (statistics.min.hex(), statistics.max.hex()) == ((min(values) or -0.0).hex(), (max(values) or 0.0).hex())
    else:
        bounds = [statistics.min_raw, statistics.max_raw]
        if scalar == "DECIMAL(38,0)":
            bounds = [int.from_bytes(bound, "big", signed=True) for bound in bounds]
        assert bounds == [min(values), max(values)]


def test_statistics_describe_each_chunk(table):
    metadata = pq.read_metadata(table.path)
    assert metadata.num_row_groups == len(table.groups)
    end = len(b"PAR1")
    for number, group in enumerate(table.groups):
        for index, ((_, type_name), rows) in enumerate(zip(table.fields, group, strict=True)):
            chunk = metadata.row_group(number).column(index)
            slots = [slot for row in rows for slot in row or [None]] if type_name.endswith("[]") else rows
            assert (chunk.num_values, chunk.statistics.null_count) == (len(slots), slots.count(None))
            check_bounds(chunk.statistics, type_name.removesuffix("[]"), [s for s in slots if s is not None])
            assert (chunk.dictionary_page_offset or chunk.data_page_offset) == end
            end += chunk.total_compressed_size
    assert end + metadata.serialized_size + 8 == table.path.stat().st_size


def test_duckdb_skips_no_row_on_the_word_of_the_statistics(table, db):
    """Compares filters and aggregates that use the file's bounds with the same on a copy in memory."""
    db.read_parquet(str(table.path)).create_view("file")
    db.execute("CREATE OR REPLACE TABLE copy AS FROM file")
    for index, (name, type_name) in enumerate(table.fields):
        if type_name.endswith("[]"):
            continue
        if type_name.startswith("TIMESTAMP") and any(abs(time or 0) > 2**62 for time in table.values(index)):
            continue  # DuckDB reads such times, but cannot compute with them
        column = '"' + name.replace('"', '""') + '"'
        db.execute(f"SET VARIABLE low = (SELECT min({column}) FROM copy)")
        db.execute(f"SET VARIABLE high = (SELECT max({column}) FROM copy)")
        queries = [f"SELECT min({column}) = getvariable('low'), max({column}) = getvariable('high')"]
        for condition in ("<= getvariable('low')", ">= getvariable('high')", "IS NULL"):
            queries.append(f"SELECT count(*) WHERE {column} {condition}")
        for query in queries:
            assert db.sql(f"FROM file {query}").fetchall() == db.sql(f"FROM copy {query}").fetchall(), query


def test_random_tables_reach_every_encoding_of_every_type(tmp_path):
    metadata = pq.read_metadata(make_table(tmp_path / "table.parquet", 99, 30, 100, 0).path)
    chunks = [metadata.row_group(g).column(c) for g in range(30) for c in range(metadata.num_columns)]
    assert {(chunk.physical_type, chunk.encodings[-1]) for chunk in chunks if chunk.statistics.num_values} == {
        ("BOOLEAN", "PLAIN"),
        ("INT32", "DELTA_BINARY_PACKED"),
        ("INT64", "DELTA_BINARY_PACKED"),
        ("DOUBLE", "PLAIN"),
        ("FIXED_LEN_BYTE_ARRAY", "PLAIN"),
        ("BYTE_ARRAY", "PLAIN"),
        ("BYTE_ARRAY", "DELTA_BYTE_ARRAY"),
    } | {(kind, "RLE_DICTIONARY") for kind in ("INT32", "INT64", "DOUBLE", "FIXED_LEN_BYTE_ARRAY", "BYTE_ARRAY")}


def text_lengths(db, path):
    return db.execute("SELECT list(strlen(text)) FROM read_parquet(?)", [str(path)]).fetchone()[0]


def test_the_largest_text_is_written_whole(tmp_path, db):
    path = tmp_path / "large.parquet"
    run_driver("repeated", path, 768 << 20, 2)
    assert text_lengths(db, path) == [768 << 20, 1]
    assert pc.binary_length(pq.ParquetFile(path).read().column(0)).to_pylist() == [768 << 20, 1]


def test_a_large_text_is_stored_once_however_often_it_repeats(tmp_path, db):
    path = tmp_path / "repeated.parquet"
    run_driver("repeated", path, 20 << 20, 1000)
    assert pq.read_metadata(path).row_group(0).total_byte_size < 21 << 20
    lengths = [20 << 20] * 999 + [1]
    assert text_lengths(db, path) == lengths
    texts = pq.ParquetFile(path, read_dictionary=["text"]).read().column(0).combine_chunks()
    assert pc.binary_length(texts.dictionary).take(texts.indices).to_pylist() == lengths
