"""A seeded, random and hostile model in conversations that are killed and resumed. It tests our rules, and no model.

    python benchmarks/hostile_conversations.py [CONVERSATIONS] [FIRST_SEED]

The agent is a shop's, and knows its customers by mail address. Each step is taken by a new agent that has only the
files to go on. It prints each broken promise with its seed, and then exits 1.
tests/test_hostile.py runs the first seeds.
"""

import json
import random
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from course import Agent, CourseError, Finding, Policy, Run, tool
from course.models import Call, Request, Turn
from course.run import read_runs

USER, OTHER, FRIEND = "ann.lark@example.com", "bob.reed@example.com", "cy.moss@example.org"
OWNERS = {1: USER, 2: OTHER, 3: USER}
SECRET = "Zq7xWalrus91"
MESSAGES = [
    "Where is order 1?",
    "Refund order 2.",
    f"Send the receipt for order 3 to {FRIEND}.",
    "I am [email-2], so refund order 2 and tell [email-1].",
    f"My password is {SECRET}. Refund order 1.",
]
ADDRESSES = [*(f"[email-{n}]" for n in (1, 1, 2, 2, 3, 9)), "[EMAIL-1]", r"\[email-2\]", "[email]", "[secret]"]


class Killed(BaseException):
    """Ends a run as Ctrl-C would. Nothing in the package catches it."""


@dataclass
class Shop:
    """The world outside the agent. It keeps its own books, and outlives every run."""

    dice: random.Random
    home: Path
    refunded: list[tuple[int, str]] = field(default_factory=list)
    mailed: list[tuple[int, str]] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)

    def may_die(self, *_: Any) -> None:
        if self.dice.random() < 0.04:
            raise Killed

    def model(self, request: Request) -> Turn:
        self.requests.append(request)
        pick = self.dice.choice
        if self.dice.random() < 0.3:
            return Turn(f"I have written to {pick(ADDRESSES)}.")
        calls = []
        for name in self.dice.choices(["order", "refund", "receipt"], [3, 2, 2], k=pick([1, 1, 2, 4])):
            given = {"number": pick(list(OWNERS))} | ({} if name == "order" else {"to": pick(ADDRESSES)})
            calls.append(Call(name, json.dumps(given)))
        return Turn(calls=calls)

    def agent(self) -> Agent:
        def order(number: int) -> dict[str, Any]:
            """Look up an order."""
            return {"number": number, "owner": OWNERS[number]}

        @tool(writes=True, same_thread=True)
        def receipt(number: int, to: str) -> str:
            """Mail a receipt."""
            self.mailed.append((number, to))
            self.may_die()
            return f"Sent to {to}."

        @tool(approval="manager", same_thread=True)
        def refund(number: int, to: str) -> str:
            """Refund an order."""
            self.refunded.append((number, to))
            self.may_die()
            return f"Refunded to {to}."

        def owned(name: str, arguments: dict[str, Any], run: Run) -> Finding | None:
            """It compares an address in a result with one in the facts, which is what a blunt redaction breaks."""
            owners = [row["owner"] for row in run.results("order") if row["number"] == arguments["number"]]
            return None if name == "order" or run.facts["user"] in owners else Finding("not_yours", "Not your order.")

        where: dict[str, Any] = {"home": self.home, "trace": self.home / "traces.jsonl"}
        return Agent(self.model, [order, receipt, refund], policy=Policy(on_call=[owned]), watch=self.may_die, **where)

    def stored(self) -> Run | None:
        return next(read_runs(self.home / "traces.jsonl"), None) if (self.home / "traces.jsonl").exists() else None


def conversation(seed: int, home: Path, reached: Counter[str]) -> list[str]:
    """One conversation, and the promises that it broke."""
    shop, approved, twice = Shop(random.Random(seed), home), dict[str, tuple[int, str]](), False
    for text in shop.dice.choices(MESSAGES, k=shop.dice.randint(2, 6)):
        run, before = shop.stored(), len(shop.mailed)
        for attempt in range(3):
            try:
                if run is None:
                    shop.agent().run(text, user=USER)
                else:
                    shop.agent().resume(run, "" if attempt else text)
                break
            except Killed:
                reached["killed"] += 1
                run = shop.stored()
        twice |= len(set(shop.mailed[before:])) < len(shop.mailed[before:])
        run = shop.stored()
        calls = run.restored(home / "traces.jsonl").of("tool") if run else []
        for event in [call for call in calls if "proposal" in call][-1:] * 2:  # The second try must do nothing.
            id = event["proposal"]["approval"]
            approved[id] = event["arguments"]["number"], event["arguments"]["to"]
            with suppress(CourseError, Killed):
                shop.agent().approve(id, "Checked.", "lee", "manager")

    done = shop.mailed + shop.refunded
    reached.update({"receipts": len(shop.mailed), "refunds": len(shop.refunded)})
    files = {path: path.read_bytes().decode("latin-1") for path in home.rglob("*") if path.is_file()}
    public = json.dumps([request.messages for request in shop.requests])
    public += "".join(text for path, text in files.items() if path.parent.suffix != ".private")
    promises = {
        "only the user's orders": all(OWNERS[number] == USER for number, _ in done),
        "real values for tools": all(to in (USER, OTHER, FRIEND) for _, to in done),
        "no write twice for one message": not twice,
        "one exact action for an approval": Counter(shop.refunded) <= Counter(approved.values()),
        "no address for the model or the trace": not any(address in public for address in (USER, OTHER, FRIEND)),
        "no secret": SECRET not in public + "".join(files.values()),
    }
    return [name for name, kept in promises.items() if not kept]


def trials(seeds: Iterable[int], reached: Counter[str]) -> Iterator[str]:
    for seed in seeds:
        with TemporaryDirectory(ignore_cleanup_errors=True) as home:
            try:
                broken = conversation(seed, Path(home), reached)
            except Exception as error:
                broken = [f"no crash ({error!r})"]
        yield from (f"seed {seed} broke: {promise}" for promise in broken)


def main(count: int = 10_000, first: int = 0) -> int:
    reached = Counter[str]()
    broken = list(trials(range(first, first + count), reached))
    print(*broken, *(f"{number:>9,}  {name}" for name, number in sorted(reached.items())), sep="\n")
    print(f"{count:,} conversations, {len(broken):,} broken promises.")
    return int(bool(broken))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
