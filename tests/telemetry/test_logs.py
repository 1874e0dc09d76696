"""Levels, times and layouts of logs."""

import json
import os
import random
from datetime import UTC, datetime, timedelta, timezone

import pytest
from exports import save

from course import CourseError
from course.desks.investigator import investigate
from course.models import Scripted, call, final
from course.telemetry import read_file, read_folder

ISO = "2026-03-14T10:30:05Z"
T = datetime.fromisoformat(ISO).timestamp()


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        path = tmp_path / "app.log"
        path.write_text("\n".join(x if isinstance(x, str) else json.dumps(x) for x in lines), encoding="utf-8")
        os.utime(path, (T + 3600, T + 3600))
        return read_file(path)

    return read


def otlp(**record):
    record = {"timeUnixNano": f"{T:.0f}000000000", "body": {"stringValue": "late"}} | record
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}


def docker(line, time=ISO):
    return {"log": f"{line}\n", "stream": "stderr", "time": time}


WARNINGS = {
    "ecs": {"@timestamp": ISO, "log.level": "warn", "message": "late"},
    "ecs, nested": {"@timestamp": ISO, "log": {"level": "WARN"}, "event": {"kind": "event"}, "message": "late"},
    "elastic": {"hits": {"hits": [{"_source": {"@timestamp": ISO, "log": {"level": "warn"}, "message": "late"}}]}},
    "datadog": {"date": T * 1000, "status": "warn", "message": "late"},
    "datadog api": {"data": [{"type": "log", "attributes": {"timestamp": ISO, "status": "warn", "message": "late"}}]},
    "microsoft": {"Timestamp": ISO, "EventId": 0, "LogLevel": "Warning", "Category": "A", "Message": "late"},
    "serilog compact": {"@t": ISO, "@l": "Warning", "@mt": "late"},
    "serilog": {"Timestamp": ISO, "Level": "Warning", "MessageTemplate": "late"},
    "monolog": {"message": "late", "level": 300, "level_name": "WARNING", "datetime": ISO},
    "monolog 1": {"message": "late", "level": 300, "datetime": {"date": "2026-03-14 10:30:05.000", "timezone": "UTC"}},
    "pino": {"level": 40, "time": T * 1000, "msg": "late", "status": "info"},
    "rust": {"timestamp": ISO, "level": "WARN", "fields": {"message": "late"}, "spans": []},
    "journal": {"__REALTIME_TIMESTAMP": f"{T:.0f}000000", "PRIORITY": "4", "MESSAGE": "late"},
    "gelf": {"timestamp": T, "level": 4, "short_message": "late"},
    "otlp number": otlp(severityNumber=14),
    "otlp name": otlp(severityNumber="SEVERITY_NUMBER_WARN2"),
    "otlp text": otlp(severityNumber=0, severityText="Warning"),
    "otlp body": otlp(body={"stringValue": "WARN late"}),
    "docker text": docker("2026-03-14 11:30:05 WARN late"),
    "docker json": docker(json.dumps({"level": "warn", "msg": "late"})),
    "docker logfmt": docker("level=warn msg=late"),
    "docker -t": f'{ISO} {{"level":40,"msg":"late"}}',
    "kubernetes": f"{ISO} stderr F [WARN] late",
    "python": "2026-03-14 10:30:05,000 - shop.db - WARNING - late",
    "level first": "WARNING 2026-03-14 10:30:05,000 late",
    "level first, in brackets": "[WARN ] [2026-03-14 10:30:05] late",
    "logback": "2026-03-14 10:30:05.000 [http-nio-8080-exec-1] WARN  c.e.Shop - late",
    "spring": "2026-03-14T11:30:05.000+01:00  WARN 71 --- [main] c.e.Shop : late",
    "serilog text": "2026-03-14 11:30:05.000 +01:00 [WRN] late",
    "nlog": "2026-03-14 10:30:05.0000|Warn|Shop|late",
    "monolog text": "[2026-03-14 10:30:05] production.WARNING: late [] []",
    "ruby": "W, [2026-03-14T10:30:05.000000 #71]  WARN -- : late",
    "celery": "[2026-03-14 10:30:05,000: WARNING/MainProcess] late",
    "after words": f"{ISO} prod shop WARN late",
    "a capital": "2026-03-14 10:30:05, Warning late",
    "zap": f"{ISO}\twarn\tshop/db.go:7\tlate",
    "nginx": "2026/03/14 10:30:05 [warn] 7#7: late",
    "apache": "[Sat Mar 14 10:30:05.000000 2026] [proxy:warn] [pid 7] late",
    "postgres": "2026-03-14 10:30:05.000 UTC [71] WARNING:  late",
    "glog": "W0314 10:30:05.000000      71 db.go:7] late",
    "logfmt": f'ts={ISO} level=warn msg="late \\"again\\"" took=3s',
    "a time, then logfmt": f"{ISO} level=warn service=shop msg=late",
    "syslog": "Mar 14 10:30:05 web-1 shop[71]: warning: late",
    "syslog with a priority": "<12>Mar 14 10:30:05 web-1 shop: late",
    "rfc 5424": f"<164>1 {ISO} web-1 shop 71 - - late",
    "compose": f"shop-1  | {ISO} WARN late",
    "epoch": f"{T:.3f} WARN late",
    "colours": f"\x1b[2m{ISO}\x1b[0m \x1b[33mWARN\x1b[0m late",
}


@pytest.mark.parametrize("layout", WARNINGS)
def test_a_warning_is_a_warning_in_every_layout(read, layout):
    logs = read(WARNINGS[layout], WARNINGS[layout]).logs
    assert [(log.time, log.level, "late" in log.message) for log in logs] == [(T, "warning", True)] * 2


@pytest.mark.parametrize(
    ("line", "level"),
    [
        ({"@t": ISO, "@mt": "up"}, "info"),
        ({"time": ISO, "level": 30, "msg": "up"}, "info"),
        ({"time": ISO, "level": 50, "err": {"type": "Timeout"}}, "error"),
        ({"timestamp": ISO, "status": "error", "error": {"kind": "Timeout"}, "message": "down"}, "error"),
        ("ERROR:shop.db:down", "error"),
        ("fail: Shop.Db[0]\n      down", "error"),
        ("[10:30:05 ERR] down", "error"),
        (f"{ISO} INFO no ERROR was found", "info"),
        ({"time": ISO, "message": "up"}, "unknown"),
        ({"time": ISO, "level": "loud", "message": "up"}, "unknown"),
        ({"time": ISO, "level": 30, "message": "a warning in Python"}, "unknown"),
        ({"time": ISO, "status": 500, "message": "down"}, "unknown"),
        (otlp(), "unknown"),
        (f"{ISO} GET /x failed info: none", "unknown"),
        (docker("listening"), "unknown"),
        (f"{ISO} the command INFO timed out", "unknown"),
        ('10.0.0.1 - - [14/Mar/2026:10:30:05 +0000] "GET /INFO HTTP/1.1" 500 7', "unknown"),
    ],
)
def test_a_level_is_what_the_line_says_or_unknown(read, line, level):
    assert [log.level for log in read(line).logs] == [level]


@pytest.mark.parametrize("layout", ["syslog", "syslog with a priority", "rfc 5424", "compose", "a time, then logfmt"])
def test_a_line_of_text_may_name_its_service(read, layout):
    assert read(WARNINGS[layout]).logs[0][2:] == ("shop", "late")


@pytest.mark.parametrize("wrap", [str, docker, lambda line: f"{ISO} stdout F {line}"], ids=["text", "docker", "cri"])
def test_a_stack_trace_is_one_entry_and_never_hides_in_a_harmless_one(read, wrap):
    java = ["java.io.IOException: reset", "\tat Db.run(Db.java:7)", "Caused by: x", "\t... 3 more"]
    python = ["Traceback (most recent call last):", '  File "db.py", line 7', "KeyError: 1"]
    found = read(*map(wrap, [f"{ISO} ERROR down", *java, f"{ISO} INFO up", *python, f"{ISO} INFO on"]))
    assert [(log.time, log.level, log.message.split("\n")) for log in found.logs] == [
        (T, "error", ["down", *java]),
        (T, "info", ["up"]),
        (T, "unknown", python),
        (T, "info", ["on"]),
    ]


def test_text_among_json_lines_is_kept(read):
    found = read({"time": ISO, "level": "info", "msg": "up"}, "panic: nil map", WARNINGS["pino"])
    assert ([log.level for log in found.logs], found.problems) == (["info", "error", "warning"], [])


@pytest.mark.parametrize(
    "text",
    [
        f"# Notes\n\nWe saw it at\n{ISO} and\nthen again\nlater on.",
        f"time,ms\n{ISO},120\n{ISO},130",
        "time,ms\n2026-03-14 10:30:05,120\n2026-03-14 10:30:06,130",
        f"time\tms\n{ISO}\t120\n{ISO}\t130",
        "level=debug\nname=shop",
        json.dumps({"status": "error", "message": "no such page"}),
    ],
    ids=["notes", "csv", "csv with no zone", "tsv", "settings", "an api's error"],
)
def test_other_text_is_not_taken_for_a_log(read, text):
    with pytest.raises(CourseError, match="was not read"):
        read(text)


SPELLINGS = [
    *("%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%d %H:%M:%S,000 %z", "%Y-%m-%dT%H:%M:%S.000000000%z", "%Y/%m/%d %H:%M:%S %z"),
    *("%d/%b/%Y:%H:%M:%S %z", "%a, %d %b %Y %H:%M:%S %z", "%a %b %d %Y %H:%M:%S GMT%z", "%d.%m.%Y %H:%M:%S %z"),
    *("%d-%b-%Y %H:%M:%S.000 %z", "%B %d, %Y %I:%M:%S %p %z", "%a %b %d %H:%M:%S %z %Y"),
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_moment_in_any_zone_is_read_back(read, spelling):
    rng = random.Random(spelling)
    times = [rng.randrange(1_600_000_000, 1_900_000_000) for _ in range(40)]
    zones = [timezone(timedelta(minutes=30 * rng.randrange(-20, 26))) for _ in times]
    written = [datetime.fromtimestamp(*each).strftime(spelling) for each in zip(times, zones, strict=True)]
    assert [log.time for log in read(*(f"{each} WARN late" for each in written)).logs] == times
    assert [log.time for log in read(*({"time": each, "msg": "late"} for each in written)).logs] == times


@pytest.mark.parametrize(
    "written",
    [
        *(T, T * 1e3, int(T) * 10**6, int(T) * 10**9, f"{T:.0f}", "20260314T103005Z", "20260314103005"),
        *("2026-03-14 10:30:05", "2026-03-14t10:30:05z", "2026-03-14 10:30:05 UTC", "2026-03-14 11:30:05 +0100 CET"),
        *("2026-03-14 12:30:05 GMT+2", "Sat, 14 Mar 2026 05:30:05 EST", "Sat Mar 14 10:30:05 UTC 2026"),
        *("3/14/2026 10:30:05 AM", "14/03/2026, 10:30:05", "14-03-2026 10:30:05:000"),
    ],
)
def test_more_spellings_of_one_moment(read, written):
    found = read({"time": written, "msg": "late"})
    assert (found.logs[0].time, found.problems) == (T, [])


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("03/04/2026 10:30:05", "day or its month first"),
        ("26/03/14 10:30:05", "four digits"),
        ("2026-03-14 10:30:05 IST", "zone"),
        ("2026-02-30 10:30:05", "calendar"),
        ("0001-01-01T00:00:00Z", "too early"),
        ("10:30:05", "not a date"),
        (0.25, "not a date"),
        ("NaN", "not a date"),
    ],
)
def test_a_time_in_doubt_is_named_and_the_line_is_kept(read, written, cause):
    found = read({"time": written, "level": "error", "msg": "down"})
    assert [(log.time, log.level) for log in found.logs] == [(None, "error")]
    assert cause in found.problems[0]
    assert str(written) in found.problems[0]


@pytest.mark.parametrize(("later", "month"), [("13/04/2026", 4), ("03/13/2026", 3)])
def test_one_clear_date_settles_the_order_for_a_file(read, later, month):
    found = read("03/04/2026 10:30:05 WARN late", f"{later} 10:30:05 WARN late")
    assert datetime.fromtimestamp(found.logs[0].time, UTC).month == month


def test_a_missing_year_comes_from_the_other_telemetry_or_is_stated(read, tmp_path):
    alone = read("Dec 31 23:59:59 web-1 shop: late", "Jan  1 00:00:01 web-1 shop: late")
    assert [datetime.fromtimestamp(log.time, UTC).year for log in alone.logs] == [2025, 2026]
    assert "no year" in alone.problems[0]
    save(tmp_path, "other", {"time": "2022-12-31T23:00:00Z", "msg": "up"})
    found = read_folder(tmp_path)
    assert [datetime.fromtimestamp(log.time, UTC).year for log in found.logs] == [2022, 2023, 2022]


def test_the_investigator_does_not_take_an_unknown_level_for_harmless(tmp_path):
    path = save(tmp_path, "log", docker("the disk is full"), docker("INFO up"))
    run = investigate(path, model=Scripted([call("logs"), final("answer", "I do not know.")]))
    assert [line["message"] for line in run.results("logs")[0]["lines"]] == ["the disk is full"]
    assert any("no level" in each for each in run.result()["unknowns"])


@pytest.mark.parametrize("seed", range(5))
def test_damaged_lines_never_crash_a_reader(read, seed):
    rng, lines = random.Random(seed), [WARNINGS["python"]]
    for line in [x if isinstance(x, str) else json.dumps(x) for x in WARNINGS.values()] * 20:
        at = rng.randrange(len(line))
        lines.append(line[:at] + rng.choice('09 :-"[{ıſ²\t') + line[at + rng.randrange(3) :])
    assert {log.level for log in read(*lines).logs} <= {"error", "warning", "info", "unknown"}
