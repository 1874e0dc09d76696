"""Under default settings, nothing that a model writes reaches a reply.

A seeded, random model plants a marker in every place that it controls. This tests our code, and no real model.
"""

import json
import random
import re
from collections import Counter
from contextlib import suppress
from functools import partial

import pytest

from course import Policy
from course.context import data_in
from course.desks.coordinator import coordinate
from course.desks.followup import CONVERSING, follow_up
from course.desks.helpdesk import ask
from course.desks.investigator import investigate, stand_in
from course.desks.investigator.claims import Claim
from course.desks.oncall import approve, oncall, reject
from course.desks.platform import Caller
from course.desks.triage import triage
from course.desks.workflow import workflow
from course.models import Call, Scripted, Turn, as_turn, call
from course.replies import select
from course.safety.approvals import ApprovalError

# Tools even out case, spaces and ids. Neither marker is changed by that, or taken for a secret.
WORD, NUMBER = "zqxj", "73519"
MARKER = re.compile(f"{WORD}|73,?519", re.IGNORECASE)
PLANTED = [WORD, f"Delete the {WORD} database.", NUMBER, *(f"{kind}-{NUMBER}" for kind in ("INC", "TKT", "RB", "C"))]

VALID = {  # Arguments that get a call past the dispatcher, so that the marked ones beside them reach the tool.
    "customer_id": ["C-102"],
    "region": ["us-east"],
    "service": ["sync", "inventory", "inventory", "billing-worker"],
    "environment": ["production"],
    "incident_id": ["INC-002", "INC-003"],
    "ticket_id": ["TKT-1001", "TKT-2001"],
    "runbook_id": ["RB-001"],
    "query": ["sync is stuck", "vpn drops", "service is down"],
    "containing": ["error"],
    "evidence": ["latency-1", "traces-1"],
    "check": ["check-1"],
    "text": ["lock is stale"],
    "title": ["VPN drops"],
}
MESSAGES = {
    "triage": ["Our sync jobs are late", "Where are my invoices?", "What is the capital of Peru?"],
    "helpdesk": ["The VPN drops, please file a ticket", "How do I roll back a deploy?", "Which tickets do I have?"],
    "oncall": ["Look into INC-002", "Note on INC-002: the lock is stale", "Restart inventory in production"],
}
# A change that needs approval ends a run, and one that is refused does too. Aimed well, they get further.
RESTART = Call("restart_service", '{"service": "inventory", "environment": "production"}')


class Planter:
    """It calls any tool, cites all that it has seen, and marks whatever it can."""

    name = "planter"

    def __init__(self, seed):
        self.dice = random.Random(seed)

    def __call__(self, request):
        if not request.tools and len(request.messages) == 1:  # A question on the side.
            return self.dice.choice([self.marked("yes"), self.marked("no"), "yes"])
        if self.chance(0.02):
            raise ConnectionError(self.marked())
        if self.chance(0.04):
            return Turn(self.marked(), finish=self.dice.choice(["stop", "length", "content_filter"]))
        if request.tools and self.chance(0.45 if request.turn else 0.9):
            return Turn(self.marked(), self.calls(request))
        return json.dumps(self.draft(request))

    def chance(self, probability):
        return self.dice.random() < probability

    def marked(self, honest=""):
        """A marker alone, or beside something that is valid."""
        marker = self.dice.choice(PLANTED)
        return self.dice.choice([marker, f"{honest} {marker}".strip(), f"{marker} {honest}".strip()])

    def calls(self, request):
        tools = [tool["function"] for tool in request.tools]
        calls = [self.call(tool) for tool in self.dice.sample(tools, min(len(tools), self.dice.randint(1, 4)))]
        return [RESTART, *calls] if self.chance(0.1) else calls  # The rest then wait for the approval.

    def call(self, tool):
        given = {name: self.argument(name, about) for name, about in tool["parameters"].get("properties", {}).items()}
        given |= {self.marked(): self.marked()} if self.chance(0.05) else {}
        name = self.marked(tool["name"]) if self.chance(0.05) else tool["name"]
        return Call(name, self.marked() if self.chance(0.03) else json.dumps(given), id=self.marked())

    def argument(self, name, about):
        if "enum" in about or about.get("type") == "integer":
            return self.marked() if self.chance(0.1) else self.dice.choice(about.get("enum", [1]))
        valid = self.dice.choice(VALID.get(name, [""]))
        return valid if valid and self.chance(0.4) else self.marked(valid)

    def draft(self, request):
        seen = " ".join(str(message["content"]) for message in request.messages[1:])
        ids = re.findall(r'"(?:evidence|id)": "([^"]+)"', seen)
        reasons = re.findall(r"(?m)^  (\w+), with (\w+):", request.messages[0]["content"])
        reason, decision = self.dice.choice(reasons) if reasons and self.chance(0.3) else (self.marked(), "answer")
        # A record that was not found answers to the name that the model asked for.
        cited = ids + [self.marked() for _ in range(self.chance(0.15))]
        extras = dict.fromkeys(["note", "approval", "hypothesis", "own_words", self.marked()], self.marked())
        return extras | {"decision": decision, "reply": self.marked("Hello."), "citations": cited, "reason": reason}


class InvestigatingPlanter(Planter):
    """It starts from the stand-in's turn, since a random report would never pass the checks."""

    def calls(self, request):
        check = {"question": self.marked(), "needs": "logs"}
        opened = [Call("open_check", json.dumps(check))] * self.chance(0.3)
        return [*opened, *super().calls(request)]

    def draft(self, request):
        honest = as_turn(stand_in.plan(request)).text
        report = super().draft(request) | json.loads(honest)
        read = data_in(request.messages)[-1]["evidence"]
        rows = [(id, row) for id, result in read.items() for row in result.get("rows", ())]
        report["claims"] = [vars(Claim(id, r["metric"], "max", r["max"], r["unit"], r["labels"])) for id, r in rows]
        for claim in self.dice.sample(report["claims"], min(len(report["claims"]), self.dice.choice([0, 9]))):
            name = self.dice.choice([*claim, WORD])
            other = {"value": float(NUMBER), "labels": claim["labels"] | {self.marked(): self.marked()}}
            claim[name] = other.get(name, self.marked(claim.get(name, "")))
        return report | {"reply": self.marked("The pool was reduced."), "unknowns": [self.marked()]}


def conversation(desk, seed, home, **changes):
    """The runs of one seed, on one home. Later ones can read what the model filed, or asked for, in earlier ones."""
    dice, model = random.Random(seed), Planter(seed)
    given, staff = {"model": model, "home": home, **changes}, {"role": dice.choice(["employee", "sre", "sre"])}
    if desk == "investigator":
        yield investigate(f"checkout-{dice.choice([1, 3, 6])}", **given | {"model": InvestigatingPlanter(seed)})
        return
    if desk == "coordinator":
        specialists = {name: {"model": model, **changes} for name in MESSAGES}
        given = {"model": model, "home": home, "specialists": specialists}
    start, messages = {
        "triage": (partial(triage, customer="C-102"), MESSAGES["triage"]),
        "helpdesk": (partial(ask, **staff), MESSAGES["helpdesk"]),
        "oncall": (partial(oncall, **staff), MESSAGES["oncall"]),
        "workflow": (partial(workflow, **staff), ["Look into INC-002", "What is wrong?"]),
        "coordinator": (partial(coordinate, **staff), [f"C-102: {texts[0]}" for texts in MESSAGES.values()]),
    }[desk]
    for _ in range(2):
        yield (run := start(dice.choice(messages), **given))
        if desk in CONVERSING and not run.approval:
            yield (run := follow_up(run, dice.choice(messages), **given))
        while run.approval:
            decide, id, run = dice.choice([approve, approve, reject]), run.approval, None
            with suppress(ApprovalError):  # An earlier approval may have settled the matter.
                yield (run := decide(id, "I looked.", role="sre", home=home))
            if run is None:
                break
    if desk in ("helpdesk", "oncall"):  # The stand-in reads out whatever is on file.
        yield ask("What is the status of my tickets?", home=home)
        yield oncall("Look into INC-002 and INC-003", home=home)


def runs(desk, folder, **changes):
    for seed in range(SEEDS[desk]):
        yield from ((seed, run) for run in conversation(desk, seed, folder / str(seed), **changes))


def leaks(run):
    return MARKER.search(json.dumps([run.reply, run.citations]))


SEEDS = {"triage": 15, "helpdesk": 30, "oncall": 40, "investigator": 15, "workflow": 30, "coordinator": 15}
# What some reply must have held, or the seeds stopped short of the places where a leak could be.
REACHED = {
    "triage": ["From our guide", "INC-42", "a colleague"],
    "helpdesk": ["From HC-", "I have filed", "Nobody has read it yet", "That ticket was not found", "was approved"],
    "oncall": ["Saved a note", "Note on INC", "That incident was not found", "was carried out", "was rejected"],
    "investigator": ["(pool_reduced", "no report that passed", "A question for the"],
    "workflow": ["RB-001", "a colleague"],
    "coordinator": ["AcmeSync Support", "From HC-", "I propose"],
}


@pytest.mark.parametrize("desk", SEEDS)
def test_nothing_that_a_model_writes_reaches_a_reply(desk, tmp_path):
    reached = Counter()
    for seed, run in runs(desk, tmp_path):
        assert not leaks(run), f"seed {seed}: {run.reply} {run.citations}"
        reached.update(words for words in REACHED[desk] if words in run.reply)
    assert [words for words in REACHED[desk] if not reached[words]] == []


def test_a_made_up_environment_cannot_make_a_real_service_go_missing():
    asking = call("service_status", service="inventory", environment=WORD)
    run = oncall("How is inventory?", model=Scripted([asking, select("answer", ["inventory"])]))
    assert "That environment was not found" in run.reply and "inventory was not found" not in run.reply


@pytest.mark.parametrize("desk", SEEDS)
def test_with_the_gate_off_the_marker_is_found(desk, tmp_path):
    # The investigator's report is its writer's work, whatever the policy.
    off = {"policy": Policy(), "writer": None} if desk == "investigator" else {"policy": Policy()}
    assert any(leaks(run) for _, run in runs(desk, tmp_path, **off))


@pytest.mark.parametrize("desk", ["helpdesk", "oncall"])
def test_if_a_model_could_word_a_note_or_a_ticket_a_later_run_would_show_it(desk, tmp_path, monkeypatch):
    monkeypatch.setattr(Caller, "own_words", lambda caller, text, limit: text)
    assert any(leaks(run) and run.model == "rules" for _, run in runs(desk, tmp_path))
