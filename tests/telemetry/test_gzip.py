"""Any export may be packed with gzip."""

import gzip
import json

import pytest
from exports import T0, jaeger, matrix, otlp, span

from course import CourseError
from course.telemetry import read_file, readers

TRACE = [span("a", None, 0, 100, "root"), span("b", "a", 10, 60, "call")]
PACKED = gzip.compress(json.dumps(otlp(TRACE)).encode())


@pytest.mark.parametrize(
    "document",
    [otlp(TRACE), jaeger(TRACE), matrix("", [1, 2]), {"ts": T0, "level": "warn", "msg": "late"}],
    ids=["otlp", "jaeger", "a series named by its file", "log"],
)
def test_a_packed_file_reads_as_the_plain_one(tmp_path, document):
    data = json.dumps(document).encode()
    (tmp_path / "latency.json").write_bytes(data)
    (tmp_path / "latency.json.gz").write_bytes(gzip.compress(data[:20]) + gzip.compress(data[20:]))
    assert read_file(tmp_path / "latency.json.gz") == read_file(tmp_path / "latency.json")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (PACKED[:-20], "cut short"),
        (PACKED[:10] + b"\xff" * 40, "damaged"),
        (PACKED[:-8] + bytes(8), "damaged"),
        (gzip.compress(b" " * 5001), "unpacked, it is over the limit of 5,000 bytes"),
    ],
    ids=["cut", "garbled", "checksum", "too big"],
)
def test_bad_gzip_is_named_with_its_cause(tmp_path, monkeypatch, data, cause):
    monkeypatch.setattr(readers, "MAX_BYTES", 5000)
    (tmp_path / "export").write_bytes(data)
    with pytest.raises(CourseError, match=f"export cannot be read: .*{cause}"):
        read_file(tmp_path / "export")
