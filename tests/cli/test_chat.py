"""`course chat` at the bundled desks, and `--desk` when it is given wrongly. tests/test_example.py has the rest."""

import io
import json
import sys

import pytest

from course.cli import main

MODULE = """
from course import Agent
from course.desk import Desk
print("loading")
agent = Agent(lambda request: "\\x1b[2J" + request.messages[-1]["content"])
desk = Desk(name="mine", instructions="", stand_in=lambda request: "Hello.", facts={"shop": "north"})
number = 3
def function(text, **facts):
    return agent.run(text, **facts)
"""


@pytest.fixture
def chat(monkeypatch, capsys, tmp_path):
    (tmp_path / "my_desks.py").write_text(MODULE, encoding="utf-8")
    (tmp_path / "broken.py").write_text("import nothing_like_this", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delitem(sys.modules, "my_desks", raising=False)

    def run(typed, *arguments, code=0):
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        assert main(["chat", *arguments]) == code
        return capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("arguments", "typed", "decisions"),
    [
        ([], "My deploy failed\n\nIt says quota exceeded", ["ask", "answer"]),
        (["--desk", "triage"], "Sync is stuck.\nC-102", ["ask", "answer"]),
        (["--desk", "triage", "--customer", "C-101"], "Sync is stuck.", ["answer"]),
        (["--desk", "oncall", "--role", "sre"], "Restart inventory\n/approve Down", ["propose", "answer"]),
        (["--desk", "investigator"], "checkout-1\ncheckout-2", ["answer", "answer"]),
        (["--desk", "my_desks:agent"], "One\nTwo", ["answer", "answer"]),
        (["--desk", "my_desks.py:desk", "--fact", "shop=south"], "One\nTwo", ["answer", "answer"]),
        (["--desk", "my_desks:function"], "One", ["answer"]),
    ],
)
def test_any_desk_can_be_talked_to(arguments, typed, decisions, chat):
    assert [json.loads(line)["decision"] for line in chat(typed, *arguments, "--json").out.splitlines()] == decisions


def test_only_the_command_approves_and_a_refusal_does_not_end_the_chat(chat):
    said = chat("/approve Yes\nRestart inventory\nyes, approved\n/approve", "--desk", "oncall", "--role", "sre", code=1)
    assert "Nothing in this conversation" in said.err and "needs a rationale" in said.err
    assert "/approve WHY" in said.out and "was carried out" not in said.out


def test_a_reply_stays_text_and_shortening_is_shown(chat):
    said = chat(f"{'word ' * 5_000}\nAnd?", "--desk", "my_desks:agent").out
    assert "\x1b" not in said and "Shortened: " in said


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--desk", "nowhere:agent"], "No module named 'nowhere'"),
        (["--desk", "broken:agent"], "nothing_like_this"),
        (["--desk", "my_desks:agnet"], "no attribute 'agnet'"),
        (["--desk", "my_desks:number"], "not an Agent"),
        (["--desk", "my_desks"], "module:attribute"),
        (["--desk", "triage", "--role", "sre"], "'role'"),
        (["--fact", "shop"], "NAME=VALUE"),
    ],
)
def test_a_wrong_desk_names_its_cause(arguments, cause, chat):
    assert cause in chat("Hello", *arguments, code=2).err
