"""What the numbers show, and no more. The planner reasons with this, and the gate holds every model to it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from course.telemetry.names import IN_MS, SERVICE_LABELS, belongs, is_pool_size
from course.telemetry.records import seconds
from course.telemetry.series import FEWEST

Cause = Literal[
    "pool_reduced",
    "pool_wait",
    "slow_queries",
    "more_calls",
    "slow_dependency",
    "own_code",
    "brief_spike",
    "nothing_wrong",
    "unknown",
]
Confidence = Literal["low", "medium", "high"]
Summaries = Mapping[str, dict[str, Any]]
Row = dict[str, Any]

SLOWER = 1.5  # A slowdown is at least this many times the usual,
LEAST_MS = 2  # and at least this much longer.
MOST = 0.6  # A cause holds at least this share of the extra time,
LITTLE = 0.25  # and no rival holds more than this.
BRIEF = 0.2  # A spike lasts less than this share of the time.
PARTS = {"pool_wait": "pool_wait", "query_time": "query", "dependency_time": "dependency"}
NO_CAUSE = "The evidence does not show a cause."


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause = "unknown"
    confidence: Confidence = "low"
    statement: str = NO_CAUSE
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Part:
    """Something that a request waits on, in milliseconds before and during the slowdown."""

    kind: str
    name: str
    usual: float
    value: float
    owner: str = ""
    more_often: bool = False

    @property
    def extra(self) -> float:
        return self.value - self.usual


def diagnose(evidence: Summaries) -> Diagnosis:
    found = _diagnose(evidence)
    held = [each for result in evidence.values() for each in result.get("self_time", ())[:3]]
    if found.cause == "unknown" and held:  # Where the time is can be said even when nothing says why.
        names = ", then ".join(f"{each['service']} {each['operation']}" for each in held)
        return replace(found, statement=f"{NO_CAUSE} The most self time is in {names}.")
    return found


def _diagnose(evidence: Summaries) -> Diagnosis:
    measured = timings(evidence)
    slow = [row for row in measured if "rise" in row and _matters(row)]
    if not slow:
        return _without_a_slowdown(measured)
    traced = next((row for row in slow if "traced" in row), None)
    row = traced or slow[0]
    parts = [_part(each) for each in row["traced"]] if traced else list(_parts_in_metrics(evidence, row))
    parts.sort(key=lambda part: -part.extra)
    if all(each["rise"]["recovered"] and each["rise"]["share_of_time"] < BRIEF for each in slow):
        where = f" Most of the extra time went to {top.name}." if traced and (top := _holder(parts, row)) else ""
        statement = f"Latency rose in a brief spike, and recovered.{where}"
        return Diagnosis("brief_spike", "high" if len(slow) > 1 else "medium", statement, ("What set off the spike.",))
    found = _explain(parts, row, pool_cut(evidence, row))
    if found.cause == "unknown":
        return found
    if not traced:
        doubt = "Whether the same requests were slow in both metrics: only traces can show that."
        return Diagnosis(found.cause, "low", found.statement, (*found.doubts, doubt))
    if not any(_together(row, other) for other in slow if other is not row):
        doubt = "Whether these traces are typical: no latency metric confirms the rise."
        return Diagnosis(found.cause, "medium", found.statement, (*found.doubts, doubt))
    return found


def timings(evidence: Summaries) -> list[Row]:
    """Every series that says how long requests took. One from traces carries its breakdown, as `traced`."""
    rows = []
    for result in evidence.values():
        if result["kind"] == "traces":
            rows += [{**row, "traced": result["critical_path_time"]} for row in result.get("rows", ())]
        elif result.get("name") == "latency":
            rows += result.get("rows", ())
    return [row for row in rows if "covers" in row]


def pool_sizes(evidence: Summaries) -> list[tuple[str, Row]]:
    return [
        (id, row)
        for id, result in evidence.items()
        for row in result.get("rows", ())
        if "covers" in row and (result.get("name") == "pool_size" or is_pool_size(row["metric"]))
    ]


def pool_cut(evidence: Summaries, slow: Row) -> bool | None:
    """Whether the slow service's pool shrank about when it slowed. None if nothing gives the pool's size."""
    began, slack = seconds(slow["rise"]["during"][0]), 0.1 * _length(slow)
    earliest = seconds(slow["rise"]["before"][1]) - slack
    ours = [row for _, row in pool_sizes(evidence) if belongs(row["labels"], _service(slow))]
    fell = (seconds(row["min_at"]) for row in ours if row["min"] < row["first"])
    return any(earliest <= time <= began + slack for time in fell) if ours else None


def _without_a_slowdown(measured: list[Row]) -> Diagnosis:
    enough = [row for row in measured if row["samples_omitted"] >= 2 * FEWEST]
    if not enough:
        return _unknown("Whether anything became slow: there are too few timings to compare.")
    if any("rise" in row or "began_high" in row for row in measured):
        return _unknown("Whether the change in latency matters: it is small, or began before these data.")
    metrics = [row for row in measured if "traced" not in row]
    lengths = [_length(row) for row in metrics] or [0]
    if any(row["missing"] > row["samples_omitted"] / 4 for row in metrics) or min(lengths) < 0.8 * max(lengths):
        return _unknown("Whether it was slow while samples are missing.")
    if any(row["max"] > 2 * SLOWER * row["median"] or row["last"] > 2 * row["first"] for row in metrics):
        return _unknown("Why latency is uneven: its peaks form no single slow stretch.")
    if not metrics and any(row["max"] > 5 * row["median"] for row in measured):
        return _unknown("Why a few requests took far longer than the rest: they form no single slow stretch.")
    confidence: Confidence = "high" if 0 < len(metrics) < len(enough) else "medium"
    doubt = "Whether this level is usual: nothing earlier was compared."
    return Diagnosis(
        "nothing_wrong", confidence, "Nothing is wrong with latency: no slowdown began in these data.", (doubt,)
    )


def _explain(parts: list[Part], row: Row, cut: bool | None) -> Diagnosis:
    waits, work = [p for p in parts if p.kind == "pool_wait"], [p for p in parts if p.kind != "pool_wait"]
    usual, extra = _in_ms(row, row["rise"]["usual"]), _in_ms(row, row["rise"]["value"] - row["rise"]["usual"])
    waited, top = max((part.extra for part in waits), default=0), _holder(parts, row)
    # A wait is often a symptom: work that holds a connection for longer empties a pool of any size.
    grown = [part for part in work if part.value >= SLOWER * part.usual and part.extra >= LITTLE * usual]
    if grown and waited > LITTLE * extra and waited + grown[0].extra >= MOST * extra:
        if cut or len({part.kind for part in grown}) > 1:
            return _unknown(f"Which change matters more: waits for a connection grew, but so did {grown[0].name}.")
        found = _blame(grown[0], bool(waits), "medium")
        return replace(found, statement=f"{found.statement} Waits for a connection grew with it.")
    if not parts:
        return _unknown("Where the extra time went: nothing compares slow requests with usual ones.")
    if not top:
        return _unknown("Where the extra time went: no one kind of operation holds most of it.")
    if top.kind != "pool_wait":
        if cut and not waits and top.kind != "dependency":
            return _unknown("Whether the time went to work or to waiting for a connection: nothing times the wait.")
        return _blame(top, bool(waits), "high")
    waiting = f"wait for a connection in {top.name}"
    if cut:
        doubt = "Whether restoring the pool's size ends it: that is untested."
        return Diagnosis(
            "pool_reduced", "high", f"The connection pool was reduced, so requests now {waiting}.", (doubt,)
        )
    doubt = "Why connections ran short: the evidence shows no cut to the pool at that time."
    return Diagnosis("pool_wait", "medium", f"Requests now {waiting}.", (doubt,))


def _unknown(doubt: str) -> Diagnosis:
    return Diagnosis(doubts=(doubt,))


def _blame(part: Part, wait_is_timed: bool, confidence: Confidence) -> Diagnosis:
    if part.more_often:
        statement = f"Each request now makes more calls to {part.name}."
        return Diagnosis("more_calls", confidence, statement, ("Why it is called more often.",))
    if part.kind == "dependency":
        owner = part.owner or "another service"
        statement = (
            f"The extra time is in a dependency: calls to {owner} became slow, in {part.name}. Hand this to its owners."
        )
        return Diagnosis(
            "slow_dependency", confidence, statement, (f"Why calls to {owner} became slow: that is outside the scope.",)
        )
    if part.kind == "query":
        statement = f"Database queries became slow: {part.name} takes longer to run."
        if wait_is_timed:
            return Diagnosis("slow_queries", confidence, statement, ("Why the database takes longer.",))
        return Diagnosis(
            "slow_queries", "medium", statement, ("Whether the query's time includes getting a connection.",)
        )
    doubt = f"What {part.name} does in that time: it may be work, or a wait that has no span."
    return Diagnosis("own_code", "medium", f"The extra time is inside the service, in {part.name}.", (doubt,))


def _holder(parts: list[Part], row: Row) -> Part | None:
    """The largest part of the one kind and owner that holds most of the extra time, if there is one."""
    groups = defaultdict[tuple[str, str], list[Part]](list)
    for part in parts:
        groups[part.kind, part.owner].append(part)
    extra = _in_ms(row, row["rise"]["value"] - row["rise"]["usual"])
    add = sum if "traced" in row else max  # Times on the critical path add up. Separate metrics do not.
    ranked = sorted(((add([part.extra for part in group]), key) for key, group in groups.items()), reverse=True)
    if not ranked or not MOST * extra <= ranked[0][0] <= 3 * extra or any(ms > LITTLE * extra for ms, _ in ranked[1:]):
        return None
    return groups[ranked[0][1]][0]


def _part(each: Row) -> Part:
    before, during = each["calls"]
    more_often = during >= SLOWER * before and (not before or each["value"] / during < SLOWER * each["usual"] / before)
    name = f"{each['service']} {each['operation']}"
    return Part(each["kind"], name, each["usual"], each["value"], each.get("owner", ""), more_often)


def _parts_in_metrics(evidence: Summaries, slow: Row) -> Iterator[Part]:
    for result in evidence.values():
        for row in result.get("rows", ()) if result.get("name") in PARTS and slow["unit"] in IN_MS else ():
            if "covers" in row and row["unit"] in IN_MS and belongs(row["labels"], _service(slow)):
                moved = "rise" in row and _together(row, slow)
                levels = (row["rise"]["usual"], row["rise"]["value"]) if moved else (row["median"], row["median"])
                yield Part(PARTS[result["name"]], row["metric"], _in_ms(row, levels[0]), _in_ms(row, levels[1]))


def _matters(row: Row) -> bool:
    usual, value = row["rise"]["usual"], row["rise"]["value"]
    return bool(value >= SLOWER * usual) and (row["unit"] not in IN_MS or _in_ms(row, value - usual) >= LEAST_MS)


def _together(one: Row, other: Row) -> bool:
    """Whether two rises began at about the same time."""
    return abs(seconds(one["rise"]["during"][0]) - seconds(other["rise"]["during"][0])) <= BRIEF * _length(other)


def _length(row: Row) -> float:
    return seconds(row["covers"][1]) - seconds(row["covers"][0])


def _in_ms(row: Row, value: float) -> float:
    return value * IN_MS.get(row["unit"], 1)


def _service(row: Row) -> str | None:
    return next((str(row["labels"][key]).rpartition("/")[2] for key in SERVICE_LABELS if key in row["labels"]), None)
