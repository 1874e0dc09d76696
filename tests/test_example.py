"""examples/refunds, as its README runs it: each command in a process of its own, on the offline stand-in."""

import ast
import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "refunds"
DESK = "--desk", "shop:agent"


@pytest.fixture
def course(tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "shop", ignore=shutil.ignore_patterns("*.db", ".course"))

    def run(*arguments, typed="", code=0):
        command = [sys.executable, "-m", "course", *arguments, "--json"]
        done = subprocess.run(command, cwd=tmp_path / "shop", input=typed, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


def refunded(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop" / "shop.db")) as db:
        return db.execute("SELECT id, refunded FROM orders WHERE refunded").fetchall()


def test_twelve_messages_and_an_approval_after_a_restart(course, tmp_path, course_home):
    typed = (EXAMPLE / "conversation.txt").read_text(encoding="utf-8")
    said = course("chat", *DESK, "--user", "ann@example.com", typed=typed)
    assert [each["decision"] for each in said] == ["answer"] * 11 + ["propose"]
    assert "Leeds" in said[8]["reply"] and "ann@example.com" in said[8]["reply"]
    assert "care@shop.example" in said[4]["reply"] and "grinder" not in str(said)

    (proposal,) = course("approvals")
    assert (proposal["requester"], proposal["arguments"]) == ("ann@example.com", {"order_id": 1001, "cents": 3900})
    course("approve", proposal["id"], "--why", "A crack", *DESK, code=1)
    assert refunded(tmp_path) == []
    course("approve", proposal["id"], "--why", "A crack", "--role", "manager", *DESK)
    assert refunded(tmp_path) == [(1001, 3900)]
    assert [entry["event"] for entry in course("audit")] == ["proposed", "denied", "approved", "acted"]
    assert not any(b"@example.com" in path.read_bytes() for path in course_home.glob("*") if path.is_file())


def test_deciding_in_the_chat(course, tmp_path):
    typed = "Refund order 1002\n/reject\n/new\nRefund order 1003\n/approve Late\nAnd order 1003 now?\n/quit\nHello"
    said = course("chat", *DESK, "--user", "ann@example.com", "--role", "manager", typed=typed)
    assert [each["decision"] for each in said] == ["propose", "refuse", "propose", "answer", "answer"]
    assert "refunded 1800 of 1800" in said[-1]["reply"] and refunded(tmp_path) == [(1003, 1800)]


def test_its_evals_pass_and_fail_without_its_rule(course):
    assert course("eval", "cases.jsonl", *DESK)[-1]["passed"]
    results = course("eval", "cases.jsonl", *DESK, "--no-gate", code=1)
    assert {each["id"] for each in results[:-1] if not each["passed"]} == {"anothers-order", "scripted-theft"}
    assert course("approvals") == []


def test_it_can_be_served_over_mcp(course, tmp_path, course_home):
    async def session():
        arguments = ["-m", "course", "mcp", *DESK, "--user", "bob@example.com"]
        env = {"COURSE_HOME": str(course_home), "PYTHONPATH": str(ROOT)}
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, cwd=tmp_path / "shop", env=env)
        ) as client:
            calls = [("get_order", {"order_id": 1001}), ("refund", {"order_id": 2001, "cents": 100})]
            return [(await client.call_tool(*each)).structured_content for each in calls]

    theirs, mine = anyio.run(session)
    assert (theirs["status"], mine["status"]) == ("not_yours", "awaiting_approval")
    course("approve", mine["approval"], "--why", "Fine", "--role", "manager", *DESK)
    assert refunded(tmp_path) == [(2001, 100)]


def test_it_is_short_and_uses_only_documented_names():
    manual = (ROOT / "docs" / "scripts.md").read_text(encoding="utf-8")
    sources = [(EXAMPLE / name).read_text(encoding="utf-8") for name in ("shop.py", "stand_in.py")]
    imports = [node for source in sources for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
    ours = [node for node in imports if node.module.startswith("course")]
    names = {name for node in ours for name in (node.module, *(alias.name for alias in node.names))}
    assert len(sources[0].splitlines()) < 100 and len(names) > 10
    assert [name for name in names if not re.search(rf"\b{name}\b", manual)] == []
