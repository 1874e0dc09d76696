"""Where the extra time went. This is arithmetic on spans, and holds for any system.

Each operation's self time is followed from request to request, and searched for a rise. A rise weighs as much as the
time that it costs, times the belief that it is not chance. Services are ranked by the weight that they hold.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from course.telemetry.operations import Operation, Work
from course.telemetry.series import BEYOND_CHANCE, NOTICEABLE, STATISTICS, Rise, likeliest_rise

SLOWER = 1.5  # A slowdown is at least this many times the usual,
LEAST_MS = 2  # and at least this much longer.
WORTH_A_LOOK = 3.0  # The least surprise of a suspect.
RARE = 12  # Requests.
UNAWAITED = 0.05  # The weight of time that no request waited for.
SLIGHT_MS, SLIGHT = 0.2, 0.02  # No suspect weighs less than this, or less than this share of the heaviest.
UNEVEN = 5  # A request stands out from its kind at this many times their lower quartile.
LIKEWISE = 0.2  # A link slowed like another if it gained this share of what that one gained.


@dataclass(frozen=True)
class Suspect:
    service: str
    source: Operation  # Where it was measured. A call is measured in the caller.
    kind: str  # The source's kind; or `between` a caller and its callee, `more_calls`, `retries`, `uneven`.
    extra_ms: float  # For each request that ran it.
    rise: Rise  # In milliseconds a call; or in calls, if it is their number that rose.
    before: Sequence[int]  # The requests that were compared. With no onset, they are the quick and the slow ones.
    during: Sequence[int]
    weight: float
    waited: float = 1.0  # The share of its time that was on the critical path.
    rival: str = ""  # Another service that the same numbers could be blamed on.


def find_suspects(work: Work) -> list[Suspect]:
    """The operations that slowed, likeliest first."""
    found = [each for op in work.runs for each in (_slower(work, op), _more_calls(work, op)) if each]
    found.sort(key=lambda each: -each.weight)
    found = [each for each in found[:50] if each.weight >= max(SLIGHT_MS, SLIGHT * found[0].weight)]
    links = _links(work)
    found = [_charged(work, each, links) for each in found] or list(_without_an_onset(work))
    held = defaultdict[str, float](float)
    for each in found:
        held[each.service] += each.weight
    return sorted(found, key=lambda each: -held[each.service])


def uneven(work: Work) -> Iterator[tuple[list[int], list[int]]]:
    """The quick and the slow requests of each kind in which over one in a hundred stands out."""
    spans = work.tree.spans
    for tops in work.kinds.values():
        usual = sorted(spans[top].ms for top in tops)[len(tops) // 4]
        slow = {top for top in tops if spans[top].ms > UNEVEN * usual + LEAST_MS}
        if len(slow) > len(tops) // 100:
            yield [top for top in tops if top not in slow], [top for top in tops if top in slow]


def _without_an_onset(work: Work) -> Iterator[Suspect]:
    """Some requests were slow all along. In the kind that lost most, this is where they waited more than the rest."""
    if kinds := list(uneven(work)):
        quick, slow = max(kinds, key=lambda kind: sum(work.tree.spans[top].ms for top in kind[1]))
        usual, during = (defaultdict[Operation, float](float) for _ in range(2))
        for means, tops in ((usual, quick), (during, slow)):
            for n in (n for top in tops for n in work.members[top]):
                means[work.operation[n]] += work.waited.get(n, 0) / len(tops)
        op = max(during, key=lambda op: during[op] - usual[op])
        rise, service = Rise(0, 0, "mean", usual[op], during[op], 0), op.peer if op.kind == "call" else ""
        yield Suspect(service or op.service, op, "uneven", rise.during - rise.usual, rise, quick, slow, SLIGHT_MS)


def _slower(work: Work, op: Operation) -> Suspect | None:
    """The calls of one request share its luck, so they count as one value."""
    runs = work.runs[op]
    each_call = {top: fmean([work.self_ms[n] for n in spans]) for top, spans in runs.items()}
    tops, values = list(runs), list(each_call.values())
    if max(values) * max(map(len, runs.values())) < LEAST_MS or not (rise := _rise(values)):
        return None
    before, during = tops[: rise.start], tops[rise.start : rise.stop]
    spans = [n for top in during for n in runs[top]]
    growth = min(rise.during - rise.usual, _like_for_like(work, op, each_call, before, during, rise.statistic))
    if growth < (NOTICEABLE - 1) * rise.usual or (extra := growth * len(spans) / len(during)) < LEAST_MS:
        return None
    total = sum(work.self_ms[n] for n in spans)
    waited = sum(work.waited.get(n, 0) for n in spans) / total
    weight = _weight(extra * max(waited, UNAWAITED), rise, len(tops))
    found = Suspect(op.service, op, op.kind, extra, rise, before, during, weight, waited)
    retrying = {n: retried for n in spans if (retried := _retried(work, n))}
    if sum(work.self_ms[n] - rise.usual for n in retrying) > growth * len(spans) / 2:  # It sleeps between tries.
        return replace(found, kind="retries", source=Counter(retrying.values()).most_common(1)[0][0])
    if op.kind == "call" and sum(work.self_ms[n] for n in spans if work.callees(n)) > total / 2:
        return replace(found, kind="between")
    return found


def _more_calls(work: Work, parent: Operation) -> Suspect | None:
    """An operation that makes more calls than it ever did, and takes longer for it."""
    runs, spans = work.runs[parent], work.tree.spans
    tops, counts = list(runs), [fmean([len(work.children(n)) for n in each]) for each in runs.values()]
    if not (rise := _rise(counts)) or rise.during <= sorted(counts[: rise.start])[rise.start * 9 // 10]:
        return None
    before, during = tops[: rise.start], tops[rise.start : rise.stop]
    old, new = ([n for top in period for n in runs[top]] for period in (before, during))
    usual = Counter(work.operation[child] for n in old for child in work.children(n))
    times = defaultdict[Operation, list[float]](list)
    for child in (child for n in new for child in work.children(n)):
        times[work.operation[child]].append(spans[child].ms)
    rates = {op: (usual[op] / len(old), len(ms) / len(new)) for op, ms in times.items()}
    cost = {op: (now - was) * fmean(times[op]) for op, (was, now) in rates.items() if now >= SLOWER * was}
    if not cost:
        return None
    op, measure = max(cost, key=cost.__getitem__), STATISTICS[rise.statistic]
    longer = measure([spans[n].ms for n in new]) - measure([spans[n].ms for n in old])
    if (extra := min(cost[op], longer) * len(new) / len(during)) < LEAST_MS:
        return None
    kind = "retries" if sum(_retried(work, n) == op for n in new) > len(new) / 4 else "more_calls"
    counted = replace(rise, statistic="calls", usual=rates[op][0], during=rates[op][1])
    return Suspect(parent.service, op, kind, extra, counted, before, during, _weight(extra, counted, len(tops)))


def _rise(values: Sequence[float]) -> Rise | None:
    least = 2 if len(values) > RARE else 1  # Of a rare operation, one call before or after may be all that there is.
    rise = likeliest_rise(values, earliest=least, shortest=least) if min(values) < max(values) else None
    return rise if rise and rise.surprise >= WORTH_A_LOOK and rise.during > rise.usual else None


def _weight(extra_ms: float, rise: Rise, requests: int) -> float:
    """The extra time, scaled by the belief in it, and down again if it lasted for under half of the requests."""
    belief = 1 / (1 + math.exp((BEYOND_CHANCE - rise.surprise) / 2))
    belief *= 1 if rise.stop - rise.start > 1 else 0.1  # Any call can stall once.
    belief *= 1 - rise.usual / rise.during  # Any level can drift by a part of itself.
    return extra_ms * belief * min(2 * (rise.stop - rise.start) / requests, 1)


def _like_for_like(
    work: Work, op: Operation, ms: dict[int, float], before: list[int], during: list[int], statistic: str
) -> float:
    """The growth within each kind of request. More of a kind that was always slow is no slowdown."""
    usual = defaultdict[Operation, list[float]](list)
    for top in before:
        usual[work.operation[top]].append(ms[top])
    levels = {kind: STATISTICS[statistic](values) for kind, values in usual.items()}
    grown = sorted(ms[top] - levels[work.operation[top]] for top in during if work.operation[top] in levels)
    if len(grown) > 1:
        grown[-1] = grown[-2]  # One stall must not lend its size to a slight rise.
    return STATISTICS[statistic](grown) if grown else math.inf


def _retried(work: Work, n: int) -> Operation | None:
    """What this span called again after a failure."""
    children = work.children(n)
    if failed := [work.operation[child] for child in children if work.tree.spans[child].failed]:
        tries = Counter(work.operation[child] for child in children)
        return next((op for op in failed if tries[op] > 1), None)
    return None


Links = dict[str, dict[str, list[Operation]]]  # For a service and each neighbour, the operations that time the link.


def _links(work: Work) -> Links:
    links: Links = defaultdict(lambda: defaultdict(list))
    for op in work.runs:
        for other in _reached(work, op):
            links[op.service][other].append(op)
            links[other][op.service].append(op)
    return links


def _reached(work: Work, op: Operation) -> set[str]:
    """The services that this operation's self time includes the way to. With no client spans, a server's does."""
    if op.kind == "call":
        return {op.peer} - {"", op.service}
    return {callee for spans in work.runs[op].values() for n in spans for callee in work.callees(n)}


def _charged(work: Work, suspect: Suspect, links: Links) -> Suspect:
    """Time on a link is charged to the callee, unless it is the other end whose links slowed together."""
    op = suspect.source
    first = op.peer if op.peer and op.kind == "call" and suspect.kind != "more_calls" else op.service
    if suspect.kind in ("more_calls", "retries") or not (reached := _reached(work, op)):
        return replace(suspect, service=first)
    slowed = {end: list(_slowed(work, suspect, links[end])) for end in sorted({op.service, *reached})}
    share = {end: fmean(each or [1]) for end, each in slowed.items()}
    shared = [end for end in slowed if sum(slowed[end]) > 1 and share[end] > 0.5]
    service = max([first, *shared], key=lambda end: 2 * sum(slowed[end]) - len(slowed[end]))  # Slowed, less steady.
    rivals = [end for end in slowed if end != service and share[end] >= min(share[service], 0.75)]
    if sum(slowed[service]) > 1:  # An end with no other link is no rival to one that explains several.
        rivals = [end for end in rivals if sum(slowed[end]) > 1]
    if op.kind != "call":  # With no client span, nothing parts a service's own time from the way to its callees.
        rivals = [end for end in slowed if end != service]
    kind = suspect.kind if service == first else "between"
    return replace(suspect, service=service, kind=kind, rival=rivals[0] if rivals else "")


def _slowed(work: Work, suspect: Suspect, neighbours: dict[str, list[Operation]]) -> Iterator[bool]:
    """For each link that was used both before and during the suspect's rise, whether it slowed likewise."""
    rise, began, ended = suspect.rise, work.time(suspect.during[0]), work.time(suspect.during[-1])
    for ops in neighbours.values():
        gains = []
        for op in ops:
            calls = [(work.time(top), work.self_ms[n]) for top, spans in work.runs[op].items() for n in spans]
            old, new = [ms for t, ms in calls if t < began], [ms for t, ms in calls if began <= t <= ended]
            if old and new:
                gains += [STATISTICS[rise.statistic](new) - STATISTICS[rise.statistic](old)] * len(new)
        if gains:
            yield median(gains) >= LIKEWISE * (rise.during - rise.usual)
