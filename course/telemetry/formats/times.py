"""The ways in which logs write a time. One that could mean two moments is never guessed in silence."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import Any

from course.telemetry.records import seconds

NO_YEAR = 1972  # A leap year, which holds a time that has no year until `in_year` moves it.
EARLIEST = datetime(NO_YEAR + 1, 1, 1, tzinfo=UTC).timestamp()  # A smaller number is a duration or an uptime.

# Hours from UTC. Names with several meanings, such as CST, IST and BST, are left out.
ZONES = {"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
ZONES |= {"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}

_MONTH = r"(?i:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
STAMP = rf"""
    (?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{{0,6}},?[ ])?
    (?P<date> \d{{4}}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.]\d\d(?:\d\d)? | \d\d?[-/ ]{_MONTH}[-/ ]\d{{4}}
            | {_MONTH}[ ]{{1,2}}\d\d?(?:,?[ ]\d{{4}}|(?P<yearless>)) )
    (?:[Tt]|[ ,:_@-]{{1,3}})
    (?P<minute>\d\d?:\d\d) (?::(?P<second>[0-6]\d(?:[.,]\d+|:\d{{3}})?))? (?P<half>\s?[AaPp][Mm]\b)?
    (?: [ ]?(?:GMT|UTC)?(?P<offset>[+-](?:[01]\d:?[0-5]\d|[01]\d|(?<=[TC].)\d(?::\d\d)?))\b
        (?:[ ](?:UTC|GMT|[A-Z][A-Z]?[ESD]T(?<!GET)(?<!POST))\b|[ ]\([\w ]+[ ]Time\))?
      | (?P<zone>[Zz]|[ ](?:Z|UTC?|GMT|[A-Z][SD]T|[CEW]ES?T|(?:A[CEKW]|NZ|SA)[SD]T|MSK|HKT|SGT|BRT))\b )?
    (?(yearless)(?P<year>[ ]20\d\d\b)?)
"""
_STAMP = re.compile(STAMP, re.VERBOSE)
_EITHER_WAY = re.compile(r"(\d\d?)([-/.])(\d\d?)[-/.](\d\d(?:\d\d)?)")
_DAY_AND_MONTH = re.compile(r"\b(\d\d?)[-/](\d\d?)[-/]\d{4}[T ,:_@-]{1,3}\d\d?:\d\d")


class Clock:
    """Reads one file's times. A time with no zone is UTC."""

    def __init__(self, text: str) -> None:
        self.text, self.failures, self.reason = text, 0, ""
        self._minute = lru_cache(1024)(self._parse)  # dateutil is slow, and a minute has many lines.

    def read(self, value: Any) -> float | None:
        """A log line is worth keeping without its time, so a failure is only counted."""
        try:
            return self._seconds(value)
        except ValueError as error:
            self.failures, self.reason = self.failures + 1, self.reason or str(error)
            return None

    def exactly(self, value: Any) -> float:
        if (time := self._seconds(value)) < EARLIEST:
            raise ValueError(f"the time {value!r} has no year")
        return time

    def doubts(self) -> list[str]:
        return [f"{self.reason}. Lines kept without a time: {self.failures:,}"] if self.failures else []

    def _seconds(self, value: Any) -> float:
        text = str(value).strip()
        with suppress(ValueError):
            if text[4:5] == "-":  # ISO 8601, which most logs use.
                moment = datetime.fromisoformat(text)
                time = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
            else:  # A count since 1970, or ISO 8601 with no punctuation.
                time = seconds(f"{text[:8]}T{text[8:]}" if len(text) == 14 and text.isdecimal() else text)
            if time >= EARLIEST:
                return time
        try:
            if not (stamp := _STAMP.fullmatch(text)):
                raise ValueError("is not a date and a time")
            minute = self._minute(*stamp.group("date", "year", "minute", "half", "offset", "zone"))
        except ValueError as error:
            raise ValueError(f"the time {text[:60]!r} {error}") from None
        return minute + float((stamp["second"] or "0").replace(",", ".").replace(":", "."))

    def _parse(self, date: str, year: str, minute: str, half: str, offset: str, zone: str) -> float:
        from dateutil.parser import parse

        if (zone := (zone or "UTC").strip().upper()) not in ZONES:
            raise ValueError("has a zone whose name may mean several. Write an offset, such as +05:30")
        if parts := _EITHER_WAY.fullmatch(date):
            one, mark, other, number = parts.groups()
            day_first = mark == "." or int(one) == int(other) or self._day_first
            if day_first is None or len(number) == 2:
                raise ValueError("could have its day or its month first. Write the year first, in four digits")
            date = f"{number}-{other}-{one}" if day_first else f"{number}-{one}-{other}"
        try:
            written = f"{date}{year or ''} {minute}{half or ''} {offset or format(ZONES[zone], '+03')}"
            time: float = parse(written, default=datetime(NO_YEAR, 1, 1)).timestamp()
        except (ValueError, OverflowError):
            raise ValueError("is not in the calendar") from None
        if time < EARLIEST and (year or re.search(r"\d{4}", date)):
            raise ValueError("is too early to be true")
        return time

    @cached_property
    def _day_first(self) -> bool | None:
        """A number over 12 anywhere in the file settles the order for all of it."""
        dates = {(int(one), int(other)) for one, other in _DAY_AND_MONTH.findall(self.text)}
        orders = {one > 12 for one, other in dates if max(one, other) > 12}
        return orders.pop() if len(orders) == 1 else None


def in_year(time: float, latest: float) -> float:
    """A time that had no year, in the last year that keeps it before `latest`."""
    moment, last = datetime.fromtimestamp(time, UTC), datetime.fromtimestamp(latest, UTC).year
    for year in range(last, last - 9, -1):
        with suppress(ValueError):  # 29 February.
            if (moved := moment.replace(year=year).timestamp()) <= latest:
                return moved
    return time
