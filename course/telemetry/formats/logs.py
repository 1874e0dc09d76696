"""Log lines from OTLP/JSON, JSON loggers, logfmt and plain text. One may wrap another, as Docker's do."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from course.telemetry.formats import levels
from course.telemetry.formats.otlp import records, unwrapped
from course.telemetry.formats.times import STAMP
from course.telemetry.records import Log

# The fields' names, likeliest first. `log.level` is also `level` inside `log`.
TIME = "@timestamp timestamp time ts @t asctime datetime.date datetime date t.$date t timemillis __realtime_timestamp"
MESSAGE = "message msg @m renderedmessage @mt messagetemplate short_message fields.message textpayload"
MESSAGE += " body event log line text"
LEVEL = "level_name levelname level severity severity_text severitytext log.level loglevel log_level lvl @l"
SERVICE = "service.name service service_name dd.service app syslog_identifier"

ReadTime = Callable[[Any], float | None]

HEADLESS = ""  # The level of a line that may belong to the one before it, until `joined` decides.

_COLOUR = re.compile(r"\x1b\[[\d;]{0,30}m")
_PAIR = re.compile(r'([\w.@-]{1,80})=("(?:[^"\\]|\\.)*"|\S*)')
_COMPOSE = re.compile(r"([\w.-]{1,80}?)[-_]\d+ +\| ?")  # What `docker compose logs` puts first.
_STAMPED = re.compile(  # Before the time may come a client's address, a level or a process id.
    rf"""(?:<(?P<priority>\d{{1,3}})>(?P<version>1[ ])?)?
    (?P<lead> | \[ | (?:\S{{1,60}}[ ]+){{1,3}}\[ | \[?[A-Z]{{3,8}}[]:| -]{{1,6}} | \d+:[A-Z][ ] )
    (?P<time> (?>{STAMP}) | 1\d{{9}}(?:\d{{3}}){{0,3}}(?:\.\d+)?(?=\s) | (?<![^\[])\d\d:\d\d:\d\d(?:[.,]\d+)? )
    (?=[]\s|:]|,[ ]|$)[]:,]?(?:[ ]std(?:out|err)[ ][FP](?P<wrapped>[ ]|$)|[\s|-]*)""",
    re.VERBOSE,
)
_SYSLOG = re.compile(r"[\w.:-]+ ([\w./()-]+)(?:\[\d+\])?: ")  # A host, and the program.
_SYSLOG_5424 = re.compile(r"\S+ (\S+) \S+ \S+ (?:- ?)?")
_GLOG = re.compile(r"([IWEF])(\d\d)(\d\d) (\d\d:\d\d:\d\d\.\d+) +\d+ ")
_MONTHS = ("", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_LEVEL_FIRST = re.compile(r"\[[A-Za-z]{3,11} *\]|[A-Z]{3,8}[: ]|[a-z]{4,7}: ")


def otlp_logs(document: Any, clock: ReadTime) -> Iterator[Log]:
    for service, _, record in records(document, "Logs", "logRecords"):
        time = float(record.get("timeUnixNano") or 0) or float(record.get("observedTimeUnixNano") or 0)
        number, text = record.get("severityNumber"), record.get("severityText")
        level = _known(levels.numbered(number, levels.OTLP), levels.named(number), levels.named(text))
        log = Log(clock(time) if time else None, level, service, _text(unwrapped(record.get("body"))))
        yield _unwrapped(log, clock) if level == "unknown" else log


def json_log(record: Mapping[str, Any], clock: ReadTime) -> Log | None:
    """A line from a JSON logger, or None if the object is something else."""
    log = _record(record, clock)
    return _unwrapped(log, clock, isinstance(record.get("log"), str)) if log and log.level == "unknown" else log


def text_log(line: str, clock: ReadTime) -> Log:
    line, service = _text(line).rstrip(), ""
    if container := _COMPOSE.match(line):
        line, service = line[container.end() :], container[1]
    log = Log(None, HEADLESS, "", line)
    with suppress(RecursionError):
        log = _entry(line, clock) or log
    return log._replace(service=service) if service and not log.service else log


def is_a_log(lines: Sequence[str]) -> bool:
    """Whether the first line, or a good share of the first few, starts an entry. Those of a README do not."""
    starts = islice((line for line in lines if line[:1].strip()), 200)
    heads = [text_log(line, _no_time).level != HEADLESS for line in starts]
    return bool(heads) and (heads[0] or sum(heads) >= len(heads) / 4)


def joined(logs: list[Log]) -> list[Log]:
    """A stack trace joins the line that it follows. Other stray text must not pass for part of a harmless line."""
    entries, tails = list[Log](), dict[int, list[str]]()
    for log in logs:
        if log.level != HEADLESS:
            entries.append(log)
        elif log.message.strip():
            last, tail = entries[-1] if entries else log, tails.get(len(entries) - 1, [""])
            near = entries and log.service in ("", last.service) and (log.time or 0) < (last.time or 1e12) + 1
            ends_a_trace = last.level == "unknown" and tail[-1][:1].isspace()
            if near and (log.message[0].isspace() or last.level in ("error", "warning") or ends_a_trace):
                tails.setdefault(len(entries) - 1, []).append(log.message)
            else:
                entries.append(log._replace(time=log.time or last.time, level="unknown"))
    for n, tail in tails.items():
        entries[n] = entries[n]._replace(message="\n".join([entries[n].message, *tail]))
    return entries


def _entry(line: str, clock: ReadTime) -> Log | None:
    """The line as the start of an entry, if it has a time or a level at its head."""
    if line.startswith("{"):
        with suppress(ValueError):
            return _record(json.loads(line), clock)
    elif head := _STAMPED.match(line):
        return _stamped(head, line[head.end() :], clock)
    elif _PAIR.match(line) and len(pairs := _PAIR.findall(line)) > 1:
        fields = {key: value.removeprefix('"').removesuffix('"').replace('\\"', '"') for key, value in pairs}
        return _record({"line": line} | fields, clock)
    elif (head := _GLOG.match(line)) and int(head[2]) <= 12:
        level = {"I": "info", "W": "warning"}.get(head[1], "error")
        return Log(clock(f"{_MONTHS[int(head[2])]} {head[3]} {head[4]}"), level, "", line[head.end() :])
    elif (head := _LEVEL_FIRST.match(line)) and levels.named(head[0].strip("[]: ")) != "unknown":
        level, message = levels.in_text(line)
        return Log(None, level, "", message)
    return None


def _stamped(head: re.Match[str], rest: str, clock: ReadTime) -> Log | None:
    if head["wrapped"] is not None:  # Kubernetes' own files.
        return _unwrapped(Log(clock(head["time"]), "unknown", "", rest), clock, True)
    if not re.search(r"[^\W\d]", rest):  # A row of figures.
        return None
    service, syslog = "", head["priority"] or head["yearless"] is not None
    program = (_SYSLOG_5424 if head["version"] else _SYSLOG).match(rest)
    if program and (syslog or program[0].endswith("]: ")) and levels.in_text(program[0])[0] == "unknown":
        service, rest = program[1].strip("-"), rest[program.end() :]
    level, message = levels.in_text(f"{lead} {rest}" if (lead := head["lead"].rstrip("[ ")) else rest)
    if head["priority"]:  # Whatever a program prints may be sent on as info, so its own word comes first.
        level = _known(level, levels.numbered(int(head["priority"]) % 8, levels.SYSLOG))
    log = Log(clock(head["time"]), level, service, message)
    return _unwrapped(log._replace(message=rest), clock) if rest.startswith(("{", "level=")) else log


def _unwrapped(outer: Log, clock: ReadTime, by_line: bool = False) -> Log:
    """A collector's record, whose message may be a program's own line. `by_line` is for one that splits entries."""
    line = outer.message.rstrip()
    if inner := _entry(line, clock if outer.time is None else _no_time):
        level = _known(inner.level or "unknown", outer.level)
        return Log(outer.time or inner.time, level, inner.service or outer.service, inner.message)
    return outer._replace(level=HEADLESS, message=line) if by_line else outer


def _record(record: Mapping[str, Any], clock: ReadTime) -> Log | None:
    if not (paths := _paths(tuple(record))):
        return None
    times, messages, said, services = [_values(record, each) for each in paths]
    if bool(times) + bool(messages) + bool(said) < 2:
        return None
    time, level = None, _level(record, said)
    if times:  # PHP keeps a date's zone beside it.
        zone = record["datetime"].get("timezone") if isinstance(record.get("datetime"), dict) else None
        time = clock(f"{times[0]} {zone}" if zone else times[0])
    return Log(time, level, str(services[0]).strip() if services else "", _text(messages[0] if messages else record))


@lru_cache(1024)
def _paths(keys: tuple[str, ...]) -> list[list[tuple[str, str, bool]]]:
    """Where a record with these keys may hold each field. Most lines of a file have the same keys."""
    spelt, found = {key.lower(): key for key in keys}, []
    for names in (TIME, MESSAGE, LEVEL, SERVICE):
        ways = [way for name in names.split() for way in dict.fromkeys([(name, ""), name.partition(".")[::2]])]
        found.append([(spelt[key], inner, key in ("message", "msg", "body")) for key, inner in ways if key in spelt])
    return found if found[1] or (found[0] and found[2]) else []


def _values(record: Mapping[str, Any], paths: list[tuple[str, str, bool]]) -> list[Any]:
    """Only a message can be an object. Any other object is a group of fields."""
    values = []
    for key, inner, whole in paths:
        value = record[key]
        if inner:
            value = value.get(inner) if isinstance(value, dict) else None
        if value is not None and (whole or not isinstance(value, dict)):
            values.append(value)
    return values


def _level(record: Mapping[str, Any], said: list[Any]) -> str:
    for each in said:
        if (level := levels.named(each)) != "unknown":
            return level
    if "@t" in record and "@l" not in record:  # Serilog's compact format leaves out Information.
        return "info"
    if "PRIORITY" in record or "short_message" in record:  # The journal, and GELF.
        return levels.numbered(record.get("PRIORITY", record.get("level")), levels.SYSLOG)
    if (number := record.get("level")) in (30, "30") and record.keys().isdisjoint(("msg", "pid", "hostname")):
        return "unknown"  # It is pino's info, and Python's warning.
    otlp = levels.numbered(record.get("severity_number", record.get("severityNumber")), levels.OTLP)
    datadog = levels.named(record.get("status"))  # Last, because to most programs a status is something else.
    return _known(levels.numbered(number, levels.PINO), levels.numbered(number, levels.MONOLOG), otlp, datadog)


def _no_time(value: Any) -> None:
    """The clock for a line whose time is not needed."""


def _known(*found: str) -> str:
    return next((level for level in found if level != "unknown"), "unknown")


def _text(value: Any) -> str:
    """Colour codes go: between a label and its value, one would hide a secret from redaction."""
    return _COLOUR.sub("", value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
