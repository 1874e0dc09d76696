"""A seeded, made-up system of services, with one fault or none. Its traces are as awkward as real ones."""

import random
from dataclasses import dataclass, field

from exports import T0

from course.telemetry import Span

FAULTS = ("code", "network", "query", "tail", "few")
STYLES = ("full", "no_kinds", "servers_only")


@dataclass
class Endpoint:
    service: str
    name: str
    ms: float
    spread: float
    calls: list["Endpoint"] = field(default_factory=list)
    queries: int = 0
    parallel: bool = False


class System:
    """`culprit` is the service at fault, once `spans` has been called."""

    def __init__(self, seed, fault=None, style="full", services=25, requests=300):
        self.dice = dice = random.Random(seed)
        self.fault, self.style, self.requests = fault, style, requests
        self.endpoints = []
        for n in reversed(range(services)):  # A service calls only those after it, so chains are deep and end.
            below = list(self.endpoints)
            for k in range(dice.randint(1, 4) if n else 10):
                calls = dice.sample(below, min(len(below), dice.choice([0, 1, 1, 2] if n else [1, 2, 3])))
                shape = dice.lognormvariate(1.3, 1), dice.uniform(0.15, 0.7), calls, dice.choice([0, 1, 3])
                self.endpoints.append(Endpoint(f"s{n}", f"GET /s{n}/{'abcdefghij'[k]}", *shape, dice.random() < 0.2))
        names = sorted({each.service for each in self.endpoints})
        self.skew = {name: dice.choice([0, dice.gauss(0, 5), dice.gauss(0, 200)]) for name in names}
        self.drift = {name: dice.lognormvariate(0, 0.12) for name in names}  # No two minutes are quite alike.
        self.onset, self.delay = int(requests * dice.uniform(0.2, 0.85)), dice.choice([40, 100, 300])
        self.share = {"tail": 0.3, "few": 0.08}.get(fault, 1)
        self.culprit = None

    def spans(self):
        doors = [each for each in self.endpoints if each.service == "s0"]
        usual = [1 / (n + 1) ** 1.3 for n in range(len(doors))]
        later = [weight * self.dice.lognormvariate(0, 0.8) for weight in usual]
        asked = [self.dice.choices(doors, usual if n < self.onset else later)[0] for n in range(self.requests)]
        if self.fault:  # It is a service that the fault can be seen in: before, and at least three times after.
            before, after = asked[: self.onset], asked[self.onset :]
            names = sorted(set().union(*map(self._reached, doors)))
            uses = {name: [sum(name in self._reached(d) for d in part) for part in (before, after)] for name in names}
            self.culprit = self.dice.choice(
                [k for k, (b, a) in uses.items() if b >= 3 and a * self.share >= 3] or ["s0"]
            )
        self.made = []
        for self.trace, door in enumerate(asked):
            self.late = self.trace >= self.onset
            self.hit = self.late and self.dice.random() < self.share
            self._serve(door, "", self.trace * 400.0)
        return self.made

    def _reached(self, endpoint):
        own = {endpoint.service} if endpoint.queries or self.fault != "query" else set()
        return own.union(*map(self._reached, endpoint.calls))

    def _took(self, service, ms, spread):
        stall = self.dice.expovariate(1 / 60) if self.dice.random() < 0.01 else 0
        return ms * self.dice.lognormvariate(0, spread) * (self.drift[service] if self.late else 1) + stall

    def _extra(self, services, *faults):
        hit = self.hit and self.culprit in services and self.fault in faults
        return self.delay * self.dice.uniform(0.6, 1.4) * (4 if self.fault == "few" else 1) if hit else 0

    def _serve(self, endpoint, parent, start):
        service, id = endpoint.service, self._id()
        now = start + self._took(service, endpoint.ms, endpoint.spread) + self._extra([service], "code", "tail", "few")
        for _ in range(endpoint.queries):
            began, now = now, now + self._took(service, 2, 0.4) + self._extra([service], "query")
            self._add(self._id(), id, service, "SELECT", began, now, "client", "database")
        ends = [now]
        for callee in endpoint.calls:
            began, call = now if endpoint.parallel else max(ends), self._id()
            way = self._took(service, 1.5, 0.4) + self._extra([service, callee.service], "network")
            ends.append(self._serve(callee, id if self.style == "servers_only" else call, began + way / 2) + way / 2)
            self._add(call, id, service, "HTTP GET", began, ends[-1], "client", "service")
        self._add(id, parent, service, endpoint.name, start, max(ends) + 0.1, "server", "")
        return max(ends) + 0.1

    def _id(self):
        return f"{self.dice.getrandbits(60):x}"

    def _add(self, id, parent, service, name, start, end, kind, calls):
        if self.style == "no_kinds":
            kind = calls = ""
        if kind != "client" or self.style != "servers_only":
            times = (T0 * 10**9 + round((ms + self.skew[service]) * 10**6) for ms in (start, end))
            self.made.append(Span(str(self.trace + 1), id, parent, service, name, *times, calls, kind=kind))
