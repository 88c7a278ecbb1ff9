"""Sources as they come: compressed, encoded, by pattern or pipe, not JSON at all, or past a limit."""

import gzip
import io
import os
import random
import subprocess
import tarfile
import zipfile

import pytest

LINES = [f'{{"n":{i},"s":"{i**5:x} é"}}\n' for i in range(20000)]
TEXT = "".join(LINES).encode()
TOTAL = "SELECT count(*), sum(n)::BIGINT, count(*) FILTER (s LIKE '% é') FROM t"


def total(copies):
    return [[20000 * copies, sum(range(20000)) * copies, 20000 * copies]]


def zstd(data):
    return subprocess.run(["zstd", "-q"], input=data, capture_output=True, check=True).stdout


def refusal(smew, content, *options):
    """The message of a load that must fail and leave nothing behind."""
    smew.write("input", content)
    message = smew.run("ingest", "input", *options, status=1).stderr
    assert os.listdir(smew.folder) == ["input"]
    return message


@pytest.mark.threads
def test_compression_is_known_by_its_bytes(smew):
    skippable_frame = b"\x50\x2a\x4d\x18\x02\0\0\0hi"
    for name, pack in {"gzip": gzip.compress, "zstd": zstd}.items():
        smew.write(f"{name}-whole.json", pack(TEXT))
        smew.write(f"{name}-members.json", pack(TEXT[:70001]) + pack(b"") + pack(TEXT[70001:]) + b"\0" * 512)
        smew.write(f"{name}-empty.json", pack(b""))
    smew.write("skips.json", skippable_frame + zstd(TEXT))
    smew.write("plain.json.gz", TEXT)
    smew.run("ingest", "*.json*", "-", "--table", "t", "--slice-size", "50KB", stdin=gzip.compress(TEXT))
    assert smew.rows(TOTAL) == total(7)


@pytest.mark.parametrize("name, pack", [("gzip", gzip.compress), ("zstd", zstd)])
def test_a_cut_or_damaged_stream_fails_the_load(smew, name, pack):
    packed = pack(TEXT)
    flipped = [packed[:at] + bytes([packed[at] ^ 16]) + packed[at:][1:] for at in (len(packed) // 2, -2)]
    for content in [packed[:5], packed[:50000], packed[:-1], packed + packed[:1], packed + b"trailing text!", *flipped]:
        assert f"damaged {name} stream" in refusal(smew, content)


def test_an_encoding_is_converted(smew):
    for encoding in ["UTF-16", "UTF-16BE", "UTF-32", "windows-1252"]:
        content = gzip.compress(TEXT.decode().replace("\n", "\r\n").encode(encoding), 1)
        smew.run("ingest", "-", "--table", "t", "--encoding", encoding, "--strict", stdin=content)
    assert smew.rows(TOTAL) == total(4)


def test_a_wrong_encoding_says_so(smew):
    assert "unknown encoding" in refusal(smew, TEXT, "--encoding", "KLINGON")
    assert "not valid ASCII at byte 15" in refusal(smew, TEXT, "--encoding", "ASCII")
    assert "not valid UTF-16" in refusal(smew, LINES[0].encode("utf-16")[:-1], "--encoding", "UTF-16")
    assert "--encoding" in refusal(smew, LINES[0].encode("latin-1"), "--strict")
    assert "--encoding" in smew.run("ingest", "input").stderr


def archive(kind):
    packed = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(packed, "w") as file:
            file.writestr("a.json", TEXT)
    else:
        with tarfile.open(fileobj=packed, mode="w:gz") as file:
            member = tarfile.TarInfo("a.json")
            member.size = len(TEXT)
            file.addfile(member, io.BytesIO(TEXT))
    return packed.getvalue()


NOT_JSON = {
    "csv": ("id,name\n1,ann\n", "read_csv"),
    "quoted csv": ('"id";"name"\n"1";"ann"\n', "read_csv"),
    "one column": ("id\n1\n2\n3\n", "not valid JSON"),
    "log": ("[12:00] INFO up\n42\n[12:01] WARN down\n", "not valid JSON"),
    "prefixed": ('12:00 INFO {"n":1}\n', "cut that off"),
    "python": ("{'n': 1}\n{'n': 2}\n", "double quotes"),
    "utf-16": (LINES[0].encode("utf-16"), "--encoding UTF-16"),
    "utf-16 with no mark": (LINES[0].encode("utf-16-be"), "--encoding UTF-16BE"),
    "binary": (random.Random(1).randbytes(5000), "binary file"),
    "zip": (archive("zip"), "ZIP"),
    "tar": (archive("tar"), "tar archive"),
}


@pytest.mark.parametrize("kind", NOT_JSON)
def test_input_that_is_not_json_says_what_to_try(smew, kind):
    content, advice = NOT_JSON[kind]
    assert advice in refusal(smew, content)


def test_files_load_in_order_and_name_the_table(smew):
    for number, name in enumerate(["2024 spark-events.NDJSON.gz", "b1.json", "b2.json", "c[1].json"]):
        smew.write(name, f'{{"n":{number}}}\nbad {number}')
    smew.write("c1.json", '{"n":-1}')
    smew.write("empty", "")
    smew.run("ingest", "2024*", "b?.json", "empty", "c[1].json", "-", stdin='\n\n{"n":4,\n{"n":4}')
    assert smew.rows("SELECT list(n) FROM _2024_spark_events") == [[[0, 1, 2, 3, 4]]]
    assert smew.rows("SELECT source, line FROM _smew.rejects")[2:] == [
        ["b2.json", 2],
        ["c[1].json", 2],
        ["standard input", 3],
    ]


@pytest.mark.parametrize("operand, cause", [("gone", "No such file"), ("*.x", "no file matches"), (".", "folder")])
def test_one_bad_operand_fails_the_load(smew, operand, cause):
    assert cause in refusal(smew, TEXT, operand)


def test_nesting_has_a_limit(smew):
    def nested(depth):
        return [f'{{"o":{opener * (depth - 1)}1{closer * (depth - 1)}}}' for opener, closer in ["[]", ('{"k":', "}")]]

    smew.write("t", "\n".join([*nested(512), *nested(513), *nested(300000), "{}"]))
    smew.run("ingest", "t")
    assert smew.rows("SELECT count(*) FROM t") == [[3]]
    rejects = smew.rows("SELECT line FROM _smew.rejects WHERE reason LIKE '%limit of 512%'")
    assert rejects == [[3], [4], [5], [6]]


def test_a_load_of_one_deep_record_names_the_limit(smew):
    message = refusal(smew, '{"k":' * 600 + "1" + "}" * 600)
    assert "limit of 512" in message and "double quotes" not in message


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "start, filler", [('{"s":"', b"x"), ('{"l":[', b'{"a":"' + b"x" * 55 + b'"},'), ("log ", b"x")]
)
def test_a_record_past_the_limit_is_refused_without_reading_on(smew, start, filler):
    block, written = filler * (2**20 // len(filler)), 0
    with smew.start("ingest", "-", stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
        with pytest.raises(BrokenPipeError):
            process.stdin.write(f'{{"n":1}}\n{start}'.encode())
            while written < 320 * 2**20:
                written += process.stdin.write(block)
        assert b"line 2: a record is larger than the limit of 256 MiB" in process.stderr.read()
    assert (process.returncode, os.listdir(smew.folder)) == (1, [])
    assert written > 256 * 2**20


@pytest.mark.unsanitized
def test_an_exploded_array_may_pass_the_limit(smew):
    element = b'{"s":"' + b"x" * 2**16 + b'"},'
    with smew.start("convert", "-", "--explode", "a", "-o", "out.parquet", stdin=subprocess.PIPE) as process:
        process.stdin.writelines([b'{"a":[', *[element] * 4200, b'{}],"late":7}'])
    assert smew.rows("SELECT count(*), sum(late)::BIGINT FROM 'out.parquet'") == [[4201, 4201 * 7]]
