"""Async tools, reads that run together, and threads. Barriers prove what overlaps, so nothing here is timed."""

import asyncio
import contextvars
import functools
import sqlite3
import sys
import threading
from contextlib import closing

import pytest

from course import Agent, Budget, CourseError, Finding, Policy, tool
from course.models import Scripted, Turn, call


def play(tools, *steps, **more):
    return Agent(Scripted([*steps, "Done."]), tools, **more)


def statuses(run):
    return [event["status"] for event in run.of("tool")]


def either(agent, how):
    return agent.run("Go") if how == "run" else asyncio.run(agent.run_async("Go"))


BOTH = pytest.mark.parametrize("how", ["run", "run_async"])


@BOTH
@pytest.mark.parametrize("kind", ["plain", "async"])
def test_the_reads_of_a_turn_run_together_and_answer_in_order(how, kind):
    threads, tasks = threading.Barrier(4, timeout=5), asyncio.Barrier(4)

    def plain(n: int) -> int:
        threads.wait()
        return n

    async def awaiting(n: int) -> int:
        await tasks.wait()
        await asyncio.sleep((4 - n) / 100)
        return n

    read = plain if kind == "plain" else awaiting
    run = either(play([read], [call(read.__name__, n=n) for n in range(4)]), how)
    assert run.results(read.__name__) == [0, 1, 2, 3]


def test_no_read_crosses_a_write():
    state = [0]

    def read(n: int) -> int:
        return state[0]

    @tool(writes=True)
    def write() -> None:
        state[0] += 1

    turn = [call("read", n=1), call("read", n=2), call("write"), call("read", n=1), call("read", n=2)]
    assert play([read, write], turn).run("Go").results("read") == [0, 0, 1, 1]


def test_reads_that_run_together_keep_to_the_budget_the_rules_and_the_memory():
    made = []

    def read(n: int) -> int:
        made.append(n)
        if n == 0:
            raise ConnectionError
        return n

    policy = Policy(on_call=[lambda name, arguments, run: Finding("no") if arguments["n"] == 2 else None])
    turn = [call("read", n=n) for n in (0, 1, 1, 2, *range(3, 90))]
    run = play([read], turn, budget=Budget(tool_calls=4), policy=policy).run("Go")
    assert statuses(run)[:7] == ["failed", "ok", "repeat", "no", "ok", "ok", "over_budget"]
    assert sorted(made) == [0, 1, 3, 4]


def test_a_rule_still_sees_the_results_before_its_call():
    made = []

    def read(n: int) -> int:
        made.append(n)
        return n

    def one_at_most(name, arguments, run):
        return Finding("enough") if run.results("read") else None

    def in_order(name, arguments, run):
        return Finding("early") if arguments["n"] != len(run.results("read")) else None

    turn = [call("read", n=n) for n in range(3)]
    assert play([read], turn, policy=Policy(on_call=[one_at_most])).run("Go").results("read") == made == [0]
    assert play([read], turn, policy=Policy(on_call=[in_order])).run("Go").results("read") == [0, 1, 2]


@pytest.mark.parametrize(("finish", "status"), [("length", "cut_off"), ("content_filter", "filtered")])
def test_a_call_in_an_unfinished_turn_is_not_run(finish, status):
    made = []

    @tool(writes=True)
    def write() -> None:
        made.append(1)

    agent = play([write], *[Turn(calls=[call("write")], finish=finish)] * 2)
    run = agent.run("Go")
    assert (run.stop, run.decision, set(statuses(run))) == (status, "escalate", {status})
    assert statuses(agent.resume(type(run)(run.events[:2])))[0] == status and made == []


def test_a_cut_off_call_can_be_made_again():
    def read() -> None: ...

    run = play([read], Turn(calls=[call("read")], finish="length"), call("read")).run("Go")
    assert (statuses(run), run.reply) == (["cut_off", "ok"], "Done.")


@BOTH
def test_a_sqlite_connection_works_in_the_callers_thread_and_the_error_says_how(how):
    with closing(sqlite3.connect(":memory:")) as db:

        def count() -> sqlite3.Cursor:
            return db.execute("SELECT 1 AS n")

        assert "same_thread=True" in either(play([count], call("count")), how).of("tool")[0]["error"]
        mended = tool(count, same_thread=True, precondition=lambda: db.execute("SELECT 1") and None)
        assert either(play([mended], call("count")), how).results("count") == [[{"n": 1}]]


@BOTH
def test_a_decorated_method_is_each_instances_own_tool(how):
    class Shelf:
        def __init__(self, size):
            self.size = size

        def room(self, extra: int):
            return Finding("full") if extra > self.size else None

        @tool(precondition=room)
        async def count(self, extra: int) -> int:
            return self.size + extra

    runs = [either(play([Shelf(size).count], call("count", extra=2)), how) for size in (1, 5)]
    assert [(statuses(run), run.results("count")) for run in runs] == [(["full"], []), (["ok"], [7])]


def test_async_tools_share_one_loop_under_run_and_use_the_callers_under_run_async():
    loops, name = [], contextvars.ContextVar("name")

    async def where(n: int) -> str:
        loops.append(asyncio.get_running_loop())
        return name.get()

    async def main():
        name.set("dana")
        agent = play([where], call("where", n=1), call("where", n=2))
        blocking, run = agent.run("Go"), await agent.run_async("Go")  # As in Jupyter, a loop is running for both.
        assert blocking.results("where") == run.results("where") == ["dana"] * 2
        assert loops[0] is loops[1] and loops[2] is loops[3] is asyncio.get_running_loop()

    asyncio.run(main())


@BOTH
def test_a_late_async_tool_is_cancelled(how):
    cancelled = threading.Event()

    @tool(seconds=0.05, writes=True)
    async def hang() -> None:
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    assert statuses(either(play([hang], call("hang")), how)) == ["outcome_unknown"] and cancelled.wait(5)


@BOTH
def test_a_wrapped_async_tool_is_awaited_in_the_callers_thread(how):
    async def where() -> bool:
        return threading.current_thread() is threading.main_thread()

    wrapped = functools.wraps(where)(lambda: where())
    assert either(play([tool(wrapped, writes=True, same_thread=True)], call("where")), how).results("where") == [True]


@BOTH
def test_an_async_tool_that_exits_spoils_no_other(how):
    async def leave(code: int) -> int:
        return sys.exit(code) if code else 0

    assert statuses(either(play([leave], call("leave", code=1), call("leave", code=0)), how)) == ["failed", "ok"]


def test_a_tool_on_the_event_loop_may_run_another_agent():
    @tool(same_thread=True)
    def inner() -> int:
        return 1

    @tool(same_thread=True)
    def outer() -> list:
        return play([inner], call("inner")).run("Go").results("inner")

    assert either(play([outer], call("outer")), "run_async").results("outer") == [[1]]


def test_many_async_runs_wait_at_once_and_errors_reach_the_caller():
    async def main():
        together = asyncio.Barrier(50)

        async def model(request):
            await asyncio.wait_for(together.wait(), 20)
            return request.messages[0]["content"]

        runs = await asyncio.gather(*(Agent(model).run_async(str(n)) for n in range(50)))
        assert [run.reply for run in runs] == list(map(str, range(50)))
        with pytest.raises(CourseError, match="empty"):
            await Agent(model).run_async(" ")

    asyncio.run(main())


def test_a_cancelled_run_makes_no_further_call():
    made, ended = [], threading.Event()

    async def main():
        reading, go_on = asyncio.Event(), asyncio.Event()

        async def read() -> None:
            reading.set()
            await go_on.wait()

        @tool(writes=True)
        def write() -> None:
            made.append("write")

        def watch(event):
            if event["kind"] == "end":
                made.append(event["stop"])
                ended.set()

        task = asyncio.create_task(play([read, write], [call("read"), call("write")], watch=watch).run_async("Go"))
        await reading.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        go_on.set()
        await asyncio.to_thread(ended.wait, 5)

    asyncio.run(main())
    assert made == ["interrupted"]


def test_a_conversation_and_an_approval_from_async_code():
    async def main():
        loop = asyncio.get_running_loop()

        @tool(approval=True)
        async def act() -> bool:
            return asyncio.get_running_loop() is loop

        agent = play([act], "Which?", call("act"))
        run = await agent.resume_async(await agent.run_async("Go"), "That one")
        assert (await agent.approve_async(run.approval, "Fine")).results("act") == [True]

    asyncio.run(main())
