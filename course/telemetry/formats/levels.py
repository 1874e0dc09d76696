"""How serious a log line is: "error", "warning", "info", or "unknown" where it does not say."""

import re
from typing import Any

_NAMES = {
    "error": "error err eror erro fatal ftl fail critical crit panic dpanic severe alert emerg emergency exception",
    "warning": "warning warn wrn",
    "info": "info information informational inf notice debug dbg dbug debu trace trce verbose vrb fine finer finest",
}
NAMED = {name: level for level, names in _NAMES.items() for name in names.split()}

# For each way of numbering, the levels that a range of numbers stands for.
PINO = {"info": range(10, 40), "warning": range(40, 50), "error": range(50, 61)}  # And bunyan.
MONOLOG = {"info": range(100, 300), "warning": range(300, 400), "error": range(400, 601)}
SYSLOG = {"error": range(4), "warning": range(4, 5), "info": range(5, 8)}
OTLP = {"info": range(1, 13), "warning": range(13, 17), "error": range(17, 25)}

_ANY = "|".join(sorted(NAMED, key=len, reverse=True))
_IN_TEXT = re.compile(
    rf"""  (?<![\w/=-]) ({_ANY.upper()}) (?![\w=-]|\.\w)          # WARN, local.WARNING: or WARNING:root:
         | (?:[\[<|]|\w:(?=\w+\])) (?i:({_ANY})) [ ]*[\]>|]       # [warn], |Warn| or [core:warn]
         | (?<!\S)(?<![a-z][ ]) (?i:({_ANY})) [:|\t]             # warn:
         | ^({_ANY}|Warning|Error|Info(?:rmation)?)[ ] | \blevel="?(?i:({_ANY}))\b""",
    re.VERBOSE,
)
_PROSE = re.compile(r"(?:^|\s)[A-Za-z]+ [a-z]+ ")


def named(value: Any) -> str:
    """A name may end in a number, as in OTLP's WARN2 and Go's WARN+2."""
    return NAMED.get(str(value).strip().lower().removeprefix("severity_number_").rstrip("+123456789"), "unknown")


def numbered(value: Any, scale: dict[str, range]) -> str:
    number = int(text) if (text := str(value)).isdecimal() and len(text) < 4 else -1
    return next((level for level, numbers in scale.items() if number in numbers), "unknown")


def in_text(text: str) -> tuple[str, str]:
    """The level among a line's first fields, and the line without it. A word within a sentence cannot clear it."""
    found = _IN_TEXT.search(text, 0, 120)
    level = named(found[found.lastindex or 0]) if found else "unknown"
    if not found or (level == "info" and _PROSE.search(text, 0, found.start())):
        return "unknown", text
    leads = not text[: found.start()].strip(" [")
    return level, text[found.end() :].lstrip(" \t]:|-") if leads else text
