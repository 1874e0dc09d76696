"""Tools and the dispatcher, driven by scripted calls."""

import json
import subprocess
import sys
import threading
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from functools import partial, reduce

import pytest
from pydantic import BaseModel

from course import Agent, Budget, CourseError, Finding, Policy, tool
from course.context import RESULT_CHARACTERS
from course.desk import failing, with_faults
from course.models import Call, Scripted, call
from course.run import read_runs


def play(tools, *calls, **options):
    return Agent(Scripted([list(calls), "Done."]), tools, **options).run("Go")


def statuses(run):
    return [event["status"] for event in run.of("tool")]


def returning(value):
    def get() -> object:
        return value

    return get


def search(query: str, limit: int = 3, floor: float = 1) -> str:
    """Search the articles."""
    return f"{query} {limit}"


BAD = ["{}", '{"query": 3}', '{"query": "a", "limit": "3"}', '{"query": "a", "limit": true}', '{"query": null}']
BAD += ['{"query": "a", "qeury": 1}', '{"query": "a', "[]", '"a"', "null", "{'query': 'a'}", '{"query": "\ud800"}']
BAD += ['{"query": "\\ud800"}', '{"query": "a", "floor": NaN}', '{"query": "a", "floor": 1e999}']
BAD += ['{"query":' + "[" * 2_000 + "]" * 2_000 + "}", '{"query": "a", "limit": ' + "9" * 5_000 + "}"]


@pytest.mark.parametrize("arguments", BAD, ids=range(len(BAD)))
def test_bad_arguments_cost_no_attempt_and_spoil_no_other_call(arguments):
    run = play([search], call("search", query="x"), Call("search", arguments), call("search", query="y"))
    assert (statuses(run), run.spent["tool_calls"]) == (["ok", "invalid_arguments", "ok"], 2)
    assert "query, limit, floor" in run.messages[3]["content"]
    json.dumps(run.events, allow_nan=False, ensure_ascii=False).encode()


@pytest.mark.parametrize("name", ["Search", "", "os.system", "search "])
def test_an_unknown_tool_is_told_the_known_ones(name):
    run = play([search], call(name))
    assert (statuses(run), run.spent["tool_calls"], run.spent["model_calls"]) == (["unknown_tool"], 0, 2)
    assert "The tools are: search." in run.messages[2]["content"]


@pytest.mark.parametrize(
    "again", ['{ "query":"a" }', '{"limit": 3, "query": "a"}', '{"floor": 1.0, "query": "\\u0061"}']
)
def test_a_repeat_points_to_the_evidence(again):
    run = play([search], call("search", query="a"), Call("search", again))
    assert statuses(run) == ["ok", "repeat"]
    assert "search-1" in run.of("tool")[1]["error"]


def test_a_read_after_a_write_is_no_repeat_but_the_write_is():
    read, write = call("search", query="a"), call("get")
    assert statuses(play([search, tool(returning(1), writes=True)], read, write, read, write)) == ["ok"] * 3 + [
        "repeat"
    ]


@pytest.mark.parametrize(
    "name", ["json", "schema", "copy", "dict", "model_config", "model_dump", "_x", "Config", "self"]
)
@pytest.mark.filterwarnings("error")
def test_any_parameter_name_will_do(name):
    scope = {}
    exec(f"def double({name}: int = 1): return 2 * {name}", scope)
    run = play([scope["double"]], call("double", **{name: 4}), call("double"), call("double", **{name: "x"}))
    assert (run.results("double"), run.of("tool")[0]["arguments"]) == ([8, 2], {name: 4})
    assert run.of("tool")[2]["error"].endswith(f"with: {name}.")


class Level(Enum):
    LOW = "low"


class Window(BaseModel):
    minutes: int


@dataclass
class Row:
    data: bytes


def test_arguments_arrive_as_their_types():
    got = []

    def look(level: Level, day: date, ratio: float, window: Window, pair: tuple[int, int]) -> None:
        got.append((level, day, type(ratio), window, pair))

    good = {"level": "low", "day": "2026-01-02", "ratio": 1, "window": {"minutes": 5}, "pair": [1, 2]}
    bad = [{"level": "LOW"}, {"day": "soon"}, {"window": {"minutes": 5, "hours": 1}}, {"window": {"minutes": "6"}}]
    run = play([look], *(call("look", **good | change) for change in [{}, *bad]))
    assert statuses(run) == ["ok"] + ["invalid_arguments"] * 4
    assert got == [(Level.LOW, date(2026, 1, 2), float, Window(minutes=5), (1, 2))]


def test_a_model_cannot_override_what_a_partial_bound():
    bound = tool(partial(search, limit=1))
    run = play([bound], call("search", query="a"), call("search", query="a", limit=99))
    assert (run.results("search"), statuses(run)[1]) == (["a 1"], "invalid_arguments")
    assert bound.description == "Search the articles."


def test_a_bound_method_is_a_tool():
    class Shelf:
        def count(self, extra: int) -> int:
            return 1 + extra

    assert play([Shelf().count], call("count", extra=2)).results("count") == [3]


def untyped(x): ...
def starred(*x: int): ...
def opaque(x: threading.Event): ...
def undefined(x: "Missing"): ...  # noqa: F821


@pytest.mark.parametrize("function", [untyped, starred, opaque, undefined, lambda: 1, "search", None])
def test_what_cannot_be_a_tool_is_refused_at_once(function):
    with pytest.raises(CourseError, match="tool"):
        Agent(Scripted([]), [function])


@pytest.mark.parametrize(
    ("value", "kept"),
    [
        (None, None),
        (datetime(2026, 1, 2, 3, 4), "2026-01-02T03:04:00"),
        ([{1}, Decimal("1.50"), Level.LOW, Window(minutes=5)], [[1], "1.50", "low", {"minutes": 5}]),
        ([float("nan"), float("inf")], ["NaN", "Infinity"]),
        ([b"ok", b"a\xff", Row(b"\xff")], ["ok", "a\\xff", {"data": "\\xff"}]),
        ({"a\ud800": "b\udfff", 1: 2}, {"a\\ud800": "b\\udfff", "1": 2}),
        (iter([1, 2]), [1, 2]),
    ],
    ids=range(7),
)
def test_any_result_becomes_json(value, kept, tmp_path):
    run = play([returning(value)], call("get"), trace=tmp_path / "t")
    assert run.results("get") == next(read_runs(tmp_path / "t")).results("get") == [kept]


def test_a_circular_result_is_kept_and_a_bottomless_one_fails():
    nodes = [{"n": n} for n in range(30)]
    for node in nodes:
        node["peers"] = nodes
    deep = reduce(lambda inner, _: [inner], range(5_000), [])
    [result] = play([returning({"id": "A-1", "nodes": nodes})], call("get")).results("get")
    assert (result["id"], [node["n"] for node in result["nodes"]]) == ("A-1", list(range(30)))
    assert "200 levels deep" in play([returning(deep)], call("get")).of("tool")[0]["error"]


@pytest.mark.parametrize("make", [lambda: "line of text\n" * 3_900_000, lambda: [{"text": "a line " * 145}] * 50_000])
def test_50_mb_is_kept_whole_and_cut_for_the_model(make):
    run = play([returning(value := make())], call("get"))
    assert run.stop == "finished"
    assert (run.results("get") == [value]) is True  # Spares pytest a 50 MB diff.
    assert len(shown := run.messages[2]["content"]) < RESULT_CHARACTERS + 50
    assert shown.endswith("more characters omitted]")


@pytest.mark.parametrize("error", [KeyError("x"), CourseError("No such file."), SystemExit(1), ValueError("x" * 10**6)])
def test_a_tool_s_exception_is_data_and_is_not_retried(error):
    run = play([failing(tool(search), error)], call("search", query="a"))
    assert (statuses(run), run.spent["tool_calls"], run.stop) == (["failed"], 1, "finished")
    assert type(error).__name__ in run.of("tool")[0]["error"][:20]
    assert len(run.of("tool")[0]["error"]) < RESULT_CHARACTERS + 50


def test_a_timeout_then_a_success_does_not_escalate():
    policy = Policy(on_run=[lambda run: None if set(statuses(run)) <= {"ok"} else Finding("dependency_failed")])
    run = play([failing(tool(search), TimeoutError(), times=1)], call("search", query="a"), policy=policy)
    assert (run.decision, run.spent["retries"], run.spent["tool_calls"]) == ("answer", 1, 2)


def test_retries_have_their_own_budget():
    run = play([failing(tool(search), ConnectionError())], *(call("search", query=q) for q in "abcd"))
    assert (run.spent["retries"], run.spent["tool_calls"]) == (2, 6)


def test_a_write_that_gave_no_answer_is_never_sent_twice():
    run = play([failing(tool(returning(1), writes=True), TimeoutError())], call("get"), call("get"))
    assert (statuses(run), run.spent["tool_calls"]) == (["outcome_unknown", "repeat"], 1)


def test_a_generator_comes_under_the_deadline():
    release = threading.Event()

    def rows() -> object:
        yield release.wait(5)

    run = play([rows], call("rows"), budget=Budget(tool_seconds=0.02))
    release.set()
    assert statuses(run) == ["timeout"]


def test_a_hung_tool_does_not_keep_the_process_alive():
    script = """
import threading
from course import Agent, tool
from course.models import Scripted, call

@tool(seconds=0.05)
def hang() -> None:
    threading.Event().wait()

run = Agent(Scripted([call("hang"), "Done."]), [hang]).run("Go")
print(run.of("tool")[0]["status"], run.stop)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60).split() == [
        "timeout",
        "finished",
    ]


def test_faults_are_switched_on_by_name():
    known = {"down": lambda: failing(tool(search), OSError())}
    assert statuses(play(with_faults([search], known, "down"), call("search", query="a"))) == ["failed"]
    with pytest.raises(CourseError, match="The faults are: down"):
        with_faults([search], known, ["dwon"])
