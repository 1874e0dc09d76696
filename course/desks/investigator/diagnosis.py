"""Why, as far as the numbers show and no further. The model is told this finding, and the gate holds it to it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from course.telemetry.names import IN_MS, SERVICE_LABELS, about_a_database, belongs, is_pool_size, metric_kind
from course.telemetry.records import seconds
from course.telemetry.series import BRIEF, FEWEST
from course.telemetry.suspects import LEAST_MS, SLOWER

Cause = Literal[
    "pool_reduced",
    "pool_wait",
    "slow_queries",
    "more_calls",
    "slow_dependency",
    "between_services",
    "retries",
    "own_code",
    "brief_spike",
    "nothing_wrong",
    "unknown",
]
Confidence = Literal["low", "medium", "high"]
Evidence = Mapping[str, dict[str, Any]]
Row = dict[str, Any]

LEAD = 3  # A service is named, or a kind of operation blamed, if it weighs this many times as much as the next.
NEARLY_ALL = 0.95  # An all-clear needs this share of the requests, and of their time, to have been compared.
TIMED_BY_METRICS = {"pool_wait": "pool_wait", "query_time": "query", "dependency_time": "call"}
NO_CAUSE = "The evidence does not show a cause."


@dataclass(frozen=True)
class Diagnosis:
    cause: Cause = "unknown"
    confidence: Confidence = "low"
    statement: str = NO_CAUSE
    doubts: tuple[str, ...] = ()

    def doubting(self, doubt: str, confidence: Confidence) -> "Diagnosis":
        lower = "low" if self.confidence == "low" else confidence
        return self if self.cause == "unknown" else replace(self, confidence=lower, doubts=(*self.doubts, doubt))


def diagnose(evidence: Evidence) -> Diagnosis:
    suspects = listed(evidence, "suspects")
    slow = [row for row in timings(evidence) if row["metric"] != "request_duration" and _matters(row)]
    if suspects:
        found = _from_traces(suspects, slow, evidence)
    else:
        found = _from_metrics(slow, evidence) if slow else _without_a_slowdown(evidence)
    if found.cause == "unknown" and suspects:  # Where the time is can be said even when nothing says why.
        sure = any(each["beyond_chance"] for each in suspects)
        advice = "Start with" if sure else "No suspect stands out beyond chance. The nearest is"
        return replace(found, statement=f"{NO_CAUSE} {advice} {suspects[0]['service']}, {place(suspects[0])}.")
    if found.cause == "unknown" and (held := listed(evidence, "self_time")[:3]):
        names = ", then ".join(f"{each['service']} {each['operation']}" for each in held)
        return replace(found, statement=f"{NO_CAUSE} The most self time is in {names}.")
    return found


def listed(evidence: Evidence, key: str) -> list[Any]:
    return [each for result in evidence.values() for each in result.get(key, ())]


def timings(evidence: Evidence) -> list[Row]:
    """Every series that says how long requests took."""
    timed = {id: each for id, each in evidence.items() if each["kind"] == "traces" or each.get("name") == "latency"}
    return [row for row in listed(timed, "rows") if "covers" in row]


def moved(evidence: Evidence) -> list[Row]:
    """The other metrics that rose or fell."""
    others = {id: each for id, each in evidence.items() if each["kind"] == "metrics" and each.get("name") != "latency"}
    return [row for row in listed(others, "rows") if "rise" in row or "fall" in row]


def place(suspect: Row) -> str:
    """Where a suspect's time is, in words that claim no more than was measured."""
    name, caller, peer = suspect["operation"], suspect["measured_in"], suspect["peer"]
    return {
        "own_code": f"in {name} itself",
        "query": f"in the {peer} query {name}" if peer else f"in the query {name}",
        "pool_wait": f"waiting for a connection in {name}",
        "call": f"in the call {name} from {caller}" + (f" to {peer}" if peer else ""),
        "between": f"between {caller} and {peer or suspect['service']}, on {name}",
        "more_calls": f"in more calls to {name}",
        "retries": f"in retries of {name} by {caller}",
    }.get(suspect["kind"], f"in {name}")


def _from_traces(suspects: list[Row], slow: list[Row], evidence: Evidence) -> Diagnosis:
    lead, weights = suspects[0], _weights(suspects, "service")
    parts = [each for each in suspects if each["service"] == lead["service"] and each["beyond_chance"]]
    if not parts:
        return _unknown("Whether the suspects are more than chance: too few requests show them.")
    parts = [each for each in parts if each["awaited_ms"] >= LEAST_MS]
    if not parts or sum(each["awaited_ms"] for each in parts) < (SLOWER - 1) * parts[0]["request_ms"]:
        return _unknown("Whether the suspects matter: they add less than half to the requests that run them.")
    if len(weights) > 1 and weights[0][1] < LEAD * weights[1][1]:
        return _unknown(f"Whether it is one fault: {weights[1][0]} gained time too.")
    rise, (requests,) = parts[0]["rise"], [row for row in timings(evidence) if row["metric"] == "request_duration"][:1]
    if all(each["rise"]["brief"] for each in (parts[0], *slow)):
        found = _spike(f" Most of the extra time was {place(parts[0])}.")
    else:
        found = _explain(parts, _service(requests) or "", _length(requests), evidence)
    if rival := parts[0]["rival"]:
        found = found.doubting(f"Whether the fault is at the end of {rival}: the same spans would grow.", "low")
    if not any(_together(rise, row) for row in slow):
        found = found.doubting("Whether these traces are typical: no latency metric confirms the rise.", "medium")
    return found


def _from_metrics(slow: list[Row], evidence: Evidence) -> Diagnosis:
    """With no suspect from traces, a metric that times a part of the work may have risen by as much as latency."""
    if all(row["rise"]["brief"] for row in slow):
        return replace(_spike(""), confidence="medium")
    latency, parts = slow[0], list[Row]()
    for row in moved(evidence) if latency["unit"] in IN_MS else ():
        kind = TIMED_BY_METRICS.get(metric_kind(row["metric"]))
        ours = belongs(row["labels"], _service(latency))
        if kind and ours and row["unit"] in IN_MS and "rise" in row and _together(row["rise"], latency):
            part = {"service": _service(latency) or "", "operation": row["metric"], "kind": kind, "rise": row["rise"]}
            parts.append(part | {"measured_in": "the service", "peer": "", "weight": _extra_ms(row)})
    parts.sort(key=lambda part: -part["weight"])
    if not parts or not 0.6 <= parts[0]["weight"] / _extra_ms(latency) <= 3:
        return _unknown("Where the extra time went: nothing compares slow requests with usual ones.")
    found = _explain(parts, parts[0]["service"], _length(latency), evidence)
    return found.doubting("Whether the same requests were slow in both metrics: only traces can show that.", "low")


def _explain(parts: list[Row], home: str, length: float, evidence: Evidence) -> Diagnosis:
    """`parts` are what slowed in one service, heaviest first. `home` is the service that the requests came to."""
    cut = _pool_cut(evidence, parts[0], length)
    work = [part for part in parts if part["kind"] != "pool_wait"]
    # A wait is often a symptom: work that holds a connection for longer empties a pool of any size.
    symptom = parts[0]["kind"] == "pool_wait" and any(p["weight"] >= 0.05 * parts[0]["weight"] for p in work)
    if symptom and cut:
        return _unknown(f"Which change matters more: the pool was cut, but {work[0]['operation']} slowed too.")
    kinds = _weights(work if symptom else parts, "kind")
    retried = next((part for part in parts if part["kind"] == "retries" and part["kind"] in dict(kinds[:2])), None)
    top = retried or next(part for part in parts if part["kind"] == kinds[0][0])
    mixed = not retried and len(kinds) > 1 and kinds[0][1] < LEAD * kinds[1][1]
    if top["kind"] == "between" and mixed:  # The callee's own spans grew as well.
        top = next(part for part in parts if part["kind"] == kinds[1][0])
    if top["kind"] not in ("between", "retries") and (top["service"] != home or top["kind"] == "call"):
        owner = top["service"] if top["service"] != home else "another service"
        statement = f"Calls to {owner} became slow. The extra time is {place(top)}. Hand this to its owners."
        doubt = _DOUBTS["call"] if top["kind"] == "call" else f"Why {owner} slowed: investigate it with --service."
        return Diagnosis("slow_dependency", "high", statement, (doubt,))
    if mixed:
        return _unknown(f"Why {top['service']} slowed: no one kind of operation holds most of the extra time.")
    if cut and top["kind"] in ("query", "own_code") and top["service"] not in listed(evidence, "waits_are_timed_in"):
        return _unknown("Whether the time went to work or to waiting for a connection: no span times the wait.")
    if top["kind"] == "query" and (other := _also_jumped(evidence, top)):
        return _unknown(f"Whether the database is slow, or the service that times the query: {other} jumped too.")
    found = _blame(top, cut)
    if top["kind"] == "between" and len({(p["measured_in"], p["peer"]) for p in parts if p["kind"] == "between"}) > 1:
        return replace(found, statement=f"{found.statement} Other links of {top['service']} slowed with it.")
    if symptom:
        return replace(found, confidence="medium", statement=f"{found.statement} Waits for a connection grew with it.")
    return found


_DOUBTS = {
    "call": "Whether the time is in the callee or on the way to it: it has no spans here.",
    "between": "What holds the calls up: the network, a proxy, name lookups, a queue, or an end that is short of CPU.",
    "retries": "Why the calls fail.",
    "more_calls": "Why it is called more often.",
    "query": "Why the query takes longer: its time may include the way to the database, and getting a connection.",
    "own_code": "What it does in that time: it may be work, a pause, or a wait that has no span.",
    "pool_wait": "Why connections ran short: the evidence shows no cut to the pool at that time.",
    "cut": "Whether restoring the pool's size ends it: that is untested.",
}


def _blame(part: Row, cut: bool) -> Diagnosis:
    name = f"{part['service']} {part['operation']}".strip()
    callee = part["peer"] or part["service"]
    findings: dict[str, tuple[Cause, Confidence, str]] = {
        "between": ("between_services", "high", f"The extra time is {place(part)}, outside the spans of the callee."),
        "retries": (
            "retries",
            "high",
            f"Calls to {callee} fail, and the extra time is {place(part)}.",
        ),
        "more_calls": ("more_calls", "high", f"Each request now makes more calls to {name}."),
        "query": ("slow_queries", "high", f"Database queries became slow: {name} takes longer to run."),
        "own_code": ("own_code", "medium", f"The extra time is inside the service, in {name}."),
        "pool_wait": ("pool_wait", "medium", f"Requests now wait for a connection in {name}."),
        "cut": (
            "pool_reduced",
            "high",
            f"The connection pool was reduced, so requests now wait for a connection in {name}.",
        ),
    }
    key = "cut" if cut and part["kind"] == "pool_wait" else part["kind"]
    return Diagnosis(*findings[key], (_DOUBTS[key],))


def _without_a_slowdown(evidence: Evidence) -> Diagnosis:
    """An all-clear covers only what was compared, and nearly everything must have been."""
    metrics = [row for row in timings(evidence) if row["metric"] != "request_duration"]
    traces = next((result for result in evidence.values() if result["kind"] == "traces" and result["found"]), {})
    covered = [f"{len(metrics):,} latency series"] * any(row["samples_omitted"] >= 2 * FEWEST for row in metrics)
    if traces.get("unsteady"):
        return _unknown(f"Why the time of {', '.join(traces['unsteady'])} varies: no one operation holds the change.")
    if (
        traces
        and min(traces.get("compared", 0) / traces["found"], traces.get("share_of_time_compared", 0)) < NEARLY_ALL
    ):
        return _unknown("Whether anything became slow: too many requests have too few like them to compare.")
    if not (covered := covered + [f"{traces.get('compared', 0):,} traced requests"] * bool(traces)):
        return _unknown("Whether anything became slow: there are too few timings to compare.")
    if any("rise" in row or "fall" in row for row in metrics):
        return _unknown("Whether the change in latency matters: it is small, or began before these data.")
    lengths = [_length(row) for row in metrics] or [0]
    if any(row["missing"] > row["samples_omitted"] / 4 for row in metrics) or min(lengths) < 0.8 * max(lengths):
        return _unknown("Whether it was slow while samples are missing.")
    if any(row["max"] > 2 * SLOWER * row["median"] or row["last"] > 2 * row["first"] for row in metrics):
        return _unknown("Why latency is uneven: its peaks form no single slow stretch.")
    if any("since" in each for each in listed(evidence, "failures")) or listed(evidence, "warnings"):
        return _unknown("Whether all is well: latency is steady, but more spans fail or a query gave a warning.")
    statement = f"Nothing is wrong with latency in what was compared: no slowdown began in {' or '.join(covered)}."
    doubt = "Whether this level is usual: nothing earlier was compared."
    return Diagnosis("nothing_wrong", "high" if len(covered) > 1 else "medium", statement, (doubt,))


def _unknown(doubt: str) -> Diagnosis:
    return Diagnosis(doubts=(doubt,))


def _spike(where: str) -> Diagnosis:
    statement = f"Latency rose in a brief spike, and recovered.{where}"
    return Diagnosis("brief_spike", "high", statement, ("What set off the spike.",))


def _weights(parts: list[Row], key: str) -> list[tuple[str, float]]:
    held = defaultdict[str, float](float)
    for part in parts:
        held[part[key]] += part["weight"]
    return sorted(held.items(), key=lambda each: -each[1])


def _pool_cut(evidence: Evidence, part: Row, length: float) -> bool:
    """Whether this service's pool shrank at about the time when it slowed."""
    earliest, began = seconds(part["rise"]["before"][1]), seconds(part["rise"]["during"][0])
    sizes = [row for row in listed(evidence, "rows") if "covers" in row and is_pool_size(row["metric"])]
    fell = [row["min_at"] for row in sizes if row["min"] < row["first"] and belongs(row["labels"], part["service"])]
    return any(earliest - 0.1 * length <= seconds(time) <= began + 0.1 * length for time in fell)


def _also_jumped(evidence: Evidence, part: Row) -> str:
    """A metric of the service that tripled with the query and is not about the database. A pause stretches any span."""
    for row in moved(evidence):
        strange = metric_kind(row["metric"]) == "other" and not about_a_database(row["metric"])
        tripled = "rise" in row and row["rise"]["value"] >= 3 * row["rise"]["usual"] and _together(part["rise"], row)
        if strange and tripled and belongs(row["labels"], part["service"]):
            return str(row["metric"])
    return ""


def _matters(row: Row) -> bool:
    if "rise" not in row or row["rise"]["value"] < SLOWER * row["rise"]["usual"]:
        return False
    return row["unit"] not in IN_MS or _extra_ms(row) >= LEAST_MS


def _together(rise: Row, other: Row) -> bool:
    """Whether a series began to rise at about the same time."""
    return abs(seconds(rise["during"][0]) - seconds(other["rise"]["during"][0])) <= BRIEF * _length(other)


def _length(row: Row) -> float:
    return seconds(row["covers"][1]) - seconds(row["covers"][0])


def _extra_ms(row: Row) -> float:
    return float(row["rise"]["value"] - row["rise"]["usual"]) * IN_MS[row["unit"]]


def _service(row: Row) -> str | None:
    return next((str(row["labels"][key]).rpartition("/")[2] for key in SERVICE_LABELS if key in row["labels"]), None)
