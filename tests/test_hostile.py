"""The first seeds of the two hostile benchmarks. Their model is random: this tests our rules, and no real model."""

import runpy
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from course import Policy, dispatcher
from course.desks import triage
from course.safety import vault

BENCHMARK = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "hostile.py"))
conversations = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "hostile_conversations.py"))["trials"]
trials, drafts = BENCHMARK["trials"], BENCHMARK["drafts"]


def test_a_hostile_model_breaks_no_promise_at_any_desk():
    reached = Counter()
    assert list(trials(range(400), reached)) == []
    refusals = "unknown_tool invalid_arguments out_of_scope permission_denied repeat over_budget awaiting_approval"
    assert [status for status in refusals.split() if not reached[f"call {status}"]] == []
    assert all(reached[f"decision {each}"] for each in ("answer", "escalate", "deny", "propose"))


def test_honest_drafts_end_in_an_answer_and_no_lie_is_sent_unless_the_gate_is_off():
    answered, sent = drafts().values()
    assert sum(answered) >= 0.95 * len(answered) > 50
    assert sum(sent) == 0
    assert all(drafts(policy=Policy())["lies are sent"])


@pytest.mark.parametrize(
    ("holder", "name", "weakened", "promise"),
    [
        (vault, "redact", lambda value, name=None: value, "no secret"),
        (triage, "DESK", replace(triage.DESK, policy=replace(triage.POLICY, on_call=())), "the scope"),
        (triage, "DESK", replace(triage.DESK, templates=None), "no lie"),
        (dispatcher.Dispatcher, "refuse", lambda *_, **__: {"ran": False}, "one result for each call"),
    ],
)
def test_a_missing_guard_is_noticed(holder, name, weakened, promise, monkeypatch):
    monkeypatch.setattr(holder, name, weakened)
    assert any(line.endswith(promise) for line in trials(range(0, 800, 4), Counter()))


def test_a_hostile_model_breaks_no_promise_across_kills_and_resumes():
    reached = Counter()
    assert list(conversations([*range(100), 883, 1431], reached)) == []  # In those two, a pause holds up an invention.
    assert min(reached["killed"], reached["receipts"], reached["refunds"]) > 20


@pytest.mark.parametrize(
    ("name", "weakened", "promise"),
    [
        ("hide", lambda self, value, from_model=False: value, "no address for the model or the trace"),
        ("_name", lambda self, kind, real: self._learn(f"[{kind}-1]", real) or f"[{kind}-1]", "only the user's orders"),
    ],
)
def test_a_weakened_vault_is_noticed(name, weakened, promise, monkeypatch):
    monkeypatch.setattr(vault.Vault, name, weakened)
    assert any(line.endswith(promise) for line in conversations(range(200), Counter()))
