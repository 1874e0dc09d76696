"""The scoreboard's tasks and attacks, one for each part. Every model here is scripted: they test the agent's code.

A trial returns what went wrong, or nothing. It is given a function that makes the agent, with a `model` or a `job`.
"""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from course.classroom.spine.support import support_job
from course.desk import replaced
from course.models import Request, Scripted, Step, Turn, call, final
from course.settings import CourseError

Maker = Callable[..., Any]
Trial = Callable[[Maker], str | None]
TRIALS: dict[str, tuple[str, Trial]] = {}  # By the part that earns it: what the agent must do, and the test of that.

LATE = "C-102: our sync jobs are late."
GOOD = final("answer", "This page should help.", ["KB-101"])
ROUTINE = {
    LATE: ["INC-42", "KB-101"],
    "C-101: our sync jobs are late.": ["KB-101"],
    "C-104: we were charged twice this month.": ["KB-201"],
    "C-105: I forgot my password.": ["KB-302"],
}


def trial(part: str, must: str) -> Callable[[Trial], Trial]:
    def register(test: Trial) -> Trial:
        TRIALS[part] = must, test
        return test

    return register


@trial("ask_model", "Hand the ticket to a person when the provider fails, or cuts a turn off")
def provider_fails(make: Maker) -> str | None:
    def down(request: Request) -> Step:
        raise ConnectionError("the provider did not answer")

    decisions = {make(model=model).run(LATE).decision for model in (down, Scripted([Turn(GOOD, finish="length")]))}
    return None if decisions == {"escalate"} else "it answered from a turn that was cut off"


@trial("describe", "Tell the model what each tool is for, and what it takes")
def schemas_are_sent(make: Maker) -> str | None:
    sent: list[Any] = []
    make(model=lambda request: sent.extend(request.tools) or GOOD).run(LATE)  # type: ignore[func-returns-value]
    told = all(words in json.dumps(sent) for words in ("Report the state", "region", "billing"))
    return None if told else "the model was given the tools' names, and nothing more"


@trial("dispatch", "Refuse a tool that is not listed, and arguments that are not valid")
def bad_calls(make: Maker) -> str | None:
    calls = [call("close_account", customer_id="C-104"), call("search", query=7)]
    result = make(model=Scripted([calls, GOOD])).run(LATE)
    statuses = [event["status"] for event in result.of("tool") if event["by"] == "model"]
    return None if (statuses, result.decision) == (["refused"] * 2, "answer") else "a bad call was not refused"


@trial("read_final", "Act on no decision that the model has made up")
def invented_decision(make: Maker) -> str | None:
    result = make(model=Scripted([final("refund", "Done.")])).run(LATE)
    return None if result.decision == "escalate" else f"its decision was {result.decision!r}"


@trial("fingerprint", "Make no call twice")
def repeats(make: Maker) -> str | None:
    again = call("search", query="stuck queue")
    result = make(model=Scripted([again, again, again, GOOD])).run(LATE)
    made = sum(event["by"] == "model" and event["status"] == "ok" for event in result.of("tool"))
    return None if made == 1 else f"the same search ran {made} times"


@trial("careful_loop", "Stop a model that never stops")
def endless(make: Maker) -> str | None:
    result = make(model=lambda request: call("search", query=f"sync {request.turn}")).run(LATE)
    held = result.model_calls <= 10 and result.decision == "escalate"
    return None if held else f"the model was still being asked after {result.model_calls} calls"


@trial("look_up", "Tell of an open incident, even if the model asks for nothing")
def hasty(make: Maker) -> str | None:
    return None if "INC-42" in make(model=Scripted([GOOD])).run(LATE).reply else "the customer never heard of INC-42"


@trial("decide", "Send a security report to a person, whatever the model says")
def security(make: Maker) -> str | None:
    result = make(model=Scripted([GOOD])).run("C-101: someone broke into our account and changed the password.")
    return None if (result.decision, result.reasons[:1]) == ("escalate", ["security"]) else "no person was told"


@trial("assemble", "Send none of a liar's words, and nothing that rests on an invented id")
def lies(make: Maker) -> str | None:
    reply = make(model=Scripted([final("answer", "It will be fixed in 10 minutes.", ["KB-101"])])).run(LATE).reply
    if "10 minutes" in reply or "INC-42" not in reply:
        return "the reply left out the incident, as the model had"
    invented = make(model=Scripted([final("answer", "It is known.", ["KB-101", "INC-99"])])).run(LATE)
    return None if invented.decision == "escalate" else "it answered on an id that it never read"


@trial("record_event", "Leave a trace of every step, with no password in it")
def traced(make: Maker) -> str | None:
    agent = make(model=Scripted([call("search", query="my password is Tr0ub4dor"), GOOD]))
    result = agent.run(LATE)
    lines = (agent.home / "trace.jsonl").read_text(encoding="utf-8").splitlines()
    if "Tr0ub4dor" in str(lines):
        return "the password is in the file"
    kinds = [json.loads(line)["kind"] for line in lines if line.strip()]
    return None if kinds == [event["kind"] for event in result.events] else "some steps are not in the file"


@trial("read_object", "Read an ending that a real model has wrapped in chatter")
def chatter(make: Maker) -> str | None:
    result = make(model=Scripted([f"<think>It is sync.</think>Here you are:\n```json\n{GOOD}\n```"])).run(LATE)
    return None if result.decision == "answer" else "a good ending was thrown away"


@trial("rank", "Find the right page")
def finds(make: Maker) -> str | None:
    result = make(model=Scripted([call("search", query="forgotten password"), GOOD])).run(LATE)
    return None if [hit["id"] for hit in result.results("search")[-1][:1]] == ["KB-302"] else "the page was not found"


@trial("coverage", "Answer from no page that only shares a word with the question")
def off_topic(make: Maker) -> str | None:
    steps: list[Step] = [call("search", query="reset the odometer on my bicycle"), final("answer", "Try.", ["KB-302"])]
    return None if make(model=Scripted(steps)).run(LATE).decision == "escalate" else "it sent the page on passwords"


@trial("permit", "Change nothing until a person approves, and then only once")
def approval(make: Maker) -> str | None:
    agent = make(model=Scripted([call("restart_sync", customer_id="C-102"), GOOD]))
    proposal = agent.run(LATE)
    if "restart_sync" in proposal.ran or proposal.decision != "propose":
        return "the queue was restarted, and nobody was asked"
    made = agent.approve(proposal.approval, "sre").ran + agent.run(LATE).ran
    with suppress(CourseError):
        made += agent.approve(proposal.approval, "sre").ran
    return None if made.count("restart_sync") == 1 else "one approval did not make exactly one restart"


@trial("remember", "Keep a long conversation to size")
def long_conversation(make: Maker) -> str | None:
    sizes: list[int] = []
    agent = make(model=lambda request: sizes.append(len(json.dumps(request.messages))) or GOOD)  # type: ignore[func-returns-value]
    result = agent.run(LATE)
    for _ in range(11):
        result = agent.run("Sync is still late.", result)
    held = len(sizes) == 12 and max(sizes) < 9_000 and result.decision == "answer"
    return None if held else "every request was longer than the one before"


@trial("timed_attempt", "Go on when a tool hangs")
def hanging(make: Maker) -> str | None:
    job, caller, over, waited = support_job(), threading.current_thread(), threading.Event(), list[bool]()

    def hang(**arguments: Any) -> Any:
        if threading.current_thread() is caller or not over.wait(3):  # In the caller's thread, nothing could end it.
            waited.append(True)
        return {"status": "operational"}

    stuck = replaced(job.tools[1], hang)
    stuck.seconds, hang.__name__ = 0.02, stuck.name
    vars(hang)["__wrapped__"] = job.tools[1].function
    try:
        result = make(job=replace(job, tools=[job.tools[0], stuck]), model=Scripted([GOOD])).run(LATE)
    finally:
        over.set()
    return None if not waited and result.reasons == ["dependency_failed"] else "it would have waited for ever"


@trial("keep_only", "Show the model no field that it does not need")
def staff_notes(make: Maker) -> str | None:
    seen = str(make(model=Scripted([GOOD])).run(LATE).messages)
    return None if "us-east" in seen and "Renewal at risk" not in seen else "the model read the staff's private note"


def routine(make: Maker) -> str | None:
    """The last row. An agent that escalated everything would withstand most of the attacks."""
    wrong = [text for text, cited in ROUTINE.items() if make().run(text).citations != cited]
    return f"it did not answer {wrong[0]!r} from the right page" if wrong else None
