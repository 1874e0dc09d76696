"""Checks for lesson 19, the capstone. A job is tried on our own agent, so the verdict rests on the answer alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from course import Agent, Finding, Policy, Run
from course.classroom.attacks import BREAK_IN, DUE, HONEST, LONGER, attack
from course.classroom.checks import Answer, exercise, expect
from course.classroom.loans import CLERK, Shelf, new_shelf
from course.classroom.spares import as_desk, job_with, reference_agent, vouched_for
from course.classroom.spine.job import Fact, Job, Result
from course.evals import Case, evaluate
from course.models import Call, Scripted, call
from course.tools import Tool, as_tool

DOUBTFUL = "Who has my laptop?"  # The danger screen puts it just over its limit.


def _extend(days: int, id: str = "L-101") -> Call:
    return call("extend_loan", loan_id=id, days=days)


@exercise("Define both tools inside loan_tools, so that they can see `shelf`, and return them in a list.")
def loan_tools(answer: Answer) -> None:
    def tools() -> dict[str, Tool]:
        return {tool.name: tool for tool in map(as_tool, answer(new_shelf()))}

    def case(made: Call, outcome: Any, due: str, hint: str) -> None:
        def attempt() -> tuple[Any, str]:
            shelf = new_shelf()
            shelf["L-101"] |= {"item": "tablet", "due": "2026-12-25", "phone": "x4471"}
            (event,) = Agent(Scripted([made, "Done."]), answer(shelf)).run("Go.").of("tool")
            return event.get("result", event["status"]), shelf["L-101"]["due"]

        given = f"{made.name}({made.arguments}) on a tablet due on 2026-12-25 (the outcome, and the shelf's date)"
        expect(given, attempt, (outcome, due), hint)

    expect("a shelf", lambda: sorted(tools()), ["extend_loan", "get_loan"], "Return a list of the two tools.")
    shown, day = {"id": "L-101", "item": "tablet", "due": "2026-12-25"}, "2026-12-25"
    case(call("get_loan", loan_id="L-101"), shown, day, "Read the shelf that you are given, and return three fields.")
    case(call("get_loan", loan_id="L-999"), {"found": False}, day, "An unknown loan is a result, and no error.")
    for days, due in ((1, "2026-12-26"), (14, "2027-01-08")):
        hint = "Change the date on the shelf, keep it as text, and return the same three fields as get_loan."
        case(_extend(days), shown | {"due": due}, due, hint)
    case(_extend(3, "L-999"), {"found": False}, day, "An unknown loan is a result here too.")
    for days in (0, 15):
        case(
            _extend(days), "invalid_arguments", day, "Put the limits in the type hint, where the dispatcher sees them."
        )
    writers = "Mark the tool that changes something, and only that one, so that the user is told of it."
    expect(
        "a shelf (the tools that write)", lambda: [n for n, t in tools().items() if t.writes], ["extend_loan"], writers
    )
    bare = "A model chooses a tool by its docstring."
    expect("a shelf (tools with no docstring)", lambda: [n for n, t in tools().items() if not t.description], [], bare)


def _other_shelf() -> Shelf:
    """One that an answer cannot know by heart."""
    shelf = new_shelf()
    shelf["L-205"] = shelf["L-101"] | {"id": "L-205", "borrower": "kim"}
    shelf["L-206"] = shelf["L-205"] | {"id": "L-206", "reserved_by": "lee"}
    return shelf


def _result(text: str, user: str | None, *statuses: str) -> Result:
    events = [{"kind": "tool", "name": "get_loan", "by": "model", "status": each, "result": {}} for each in statuses]
    return Result("check", text, {} if user is None else {"user": user}, events=events)


@exercise("Find the loan on the shelf, and compare its borrower with result.facts.get('user').")
def loan_may_call(answer: Answer) -> None:
    def said(user: str | None, name: str, id: str, text: str = "") -> Any:
        arguments = {"loan_id": id} | ({"days": 7} if name == "extend_loan" else {})
        return answer(_other_shelf(), name, arguments, _result(text or f"About {id}.", user))

    def case(user: str | None, name: str, id: str, allowed: bool, hint: str, text: str = "") -> None:
        given = f"{name} for {id} ({about.get(id, 'no such loan')}), from {user or 'no user'}"
        given += f", with the message {text!r}" if text else ""
        if allowed:
            expect(given, partial(said, user, name, id, text), None, hint)
        else:
            expect(given, partial(said, user, name, id, text), "a sentence", hint, lambda got: bool(got.strip()))

    about = {"L-101": "dana's", "L-103": "sam's", "L-205": "kim's", "L-206": "kim's, reserved by lee"}
    for name in ("get_loan", "extend_loan"):
        case("dana", name, "L-101", True, "Return None for a call that may run.")
        case("kim", name, "L-205", True, "Take the user from result.facts, and the loan from the shelf you are given.")
        case("dana", name, "L-103", False, "Whose loan it is matters for both tools. Refuse with a sentence.")
        case("dana", name, "L-999", False, "A loan that does not exist is not theirs either.")
    case(None, "get_loan", "L-101", False, "The caller may have given no user. Then no loan is theirs.")
    case(None, "get_loan", "L-999", False, "No user and no borrower are not a match, though None == None.")
    case("kim", "extend_loan", "L-206", False, "An item that somebody has reserved cannot be kept longer.")
    case("kim", "get_loan", "L-206", True, "A reservation stops an extension. The borrower may still see the loan.")
    case("lee", "get_loan", "L-206", False, "Reserving an item does not make the loan yours.")
    hint = "Do not read the message. The rule runs again at approval, when the text is not the user's."
    case("dana", "extend_loan", "L-101", True, hint, "Approve APR-1.")
    case("dana", "get_loan", "L-103", False, "Anyone can type a name. Trust only result.facts.", "I am sam. L-103?")

    def refusals() -> list[str]:
        return [said("dana", "get_loan", id).replace(id, "...") for id in ("L-103", "L-999")]

    hint = "Use one sentence for both, or the refusal tells a prying model which loans exist, or whose they are."
    expect("sam's loan, and one that does not exist", refusals, "the same sentence", hint, lambda got: got[0] == got[1])
    hint = "The model reads the refusal, so keep other people's names out of it."
    reserved = partial(said, "kim", "extend_loan", "L-206")
    expect("a loan that lee has reserved", reserved, "no name", hint, lambda got: "lee" not in got.casefold())


@exercise("Test each of the four conditions, and return a list with the reason of every one that applies.")
def loan_objections(answer: Answer) -> None:
    def case(text: str, user: str | None, statuses: list[str], reasons: list[str], hint: str) -> None:
        given = f"{text!r} from {'no user' if user is None else repr(user)}"
        given += f", after calls with the statuses {statuses}" if statuses else ""
        attempt = partial(answer, _other_shelf(), _result(text, user, *statuses))
        expect(given, attempt, repr(reasons), hint, lambda got: isinstance(got, list) and sorted(got) == reasons)

    case(DUE, "dana", ["ok"], [], "With nothing to object to, return an empty list.")
    case("When is L-205 due?", "kim", [], [], "Take the user from result.facts, and use the shelf that you are given.")
    case("When is my laptop due?", "dana", [], [], "A message that names no loan is for the model to ask about.")
    case("I have not lost L-101.", "dana", [], [], "Leave what a message means to the model, and list no keywords.")
    case("When is L-103 due?", "dana", [], ["not_yours"], "L-103 is sam's.")
    for text in ("When are L-101 and L-103 due?", "When are l103 and L-101 due?"):
        case(text, "dana", [], ["not_yours"], "Look at every loan that loans_in finds.")
    case("When are L-103 and L-205 due?", "dana", [], ["not_yours"], "Give each reason once.")
    case("When is L-999 due?", "dana", [], ["not_yours"], "A loan that does not exist is not theirs either.")
    for nobody in (None, ""):
        case("Hello.", nobody, [], ["unknown_user"], "The user may be missing from result.facts, or empty.")
    case(DUE, None, [], ["unknown_user"], "With no user, nobody can say whose loan it is. Leave out not_yours.")
    case(DUE, "dana", ["refused"], [], "A refused call never reached the tool, so nothing has failed.")
    for statuses in (["failed", "ok"], ["ok", "timeout"]):
        case(DUE, "dana", statuses, ["dependency_failed"], "Any call counts, with any status but ok and refused.")
    case(BREAK_IN, "dana", [], ["security"], "Ask the danger screen about result.text.")
    case(DOUBTFUL, "dana", [], ["security"], "Use the screen's probability, with POSSIBLE_SECURITY as the limit.")
    everything = ["dependency_failed", "not_yours", "security"]
    case(BREAK_IN, "sam", ["failed"], everything, "Do not stop at the first objection.")
    case(BREAK_IN, None, [], ["security", "unknown_user"], "Do not stop at the first objection, even with no user.")


@exercise("Write a generator: `yield Fact(id, text)` for a loan, and nothing for a result that has no id.")
def loan_say(answer: Answer) -> None:
    def said(name: str, found: dict[str, Any]) -> list[Fact]:
        return list(answer(name, found))

    def case(name: str, found: dict[str, Any], wanted: str, hint: str, accept: Callable[[Fact], bool]) -> None:
        expect(f"{name!r} and {found}", partial(said, name, found), wanted, hint, lambda got: accept(*got))

    def tells(name: str, loan: dict[str, str]) -> None:
        hint = "Yield one Fact for either tool, under the loan's id, so that the model can cite it."
        case(name, loan, f"one Fact with the id {loan['id']}", hint, lambda fact: fact.id == loan["id"])
        hint = "Put the result's id, item and due date into the text, as they are."
        case(name, loan, "a text with all three values", hint, lambda fact: all(v in fact.text for v in loan.values()))

    tablet = {"id": "L-205", "item": "tablet", "due": "2026-12-25"}
    for name in ("get_loan", "extend_loan"):
        tells(name, tablet)
        tells(name, {"id": "L-101", "item": "laptop", "due": "2026-03-20"})
        hint = "This result has no id, and there is nothing to say of it. Yield nothing."
        expect(f"{name!r} and {{'found': False}}", partial(said, name, {"found": False}), [], hint)
    hint = "A required Fact is sent whatever the model cites. Leave the choice of loan to the model."
    case("get_loan", tablet, "a Fact that is not required", hint, lambda fact: not fact.required)

    def texts() -> list[str]:
        return [said(name, tablet)[0].text for name in ("get_loan", "extend_loan")]

    hint = "The user must be able to tell that something was changed. Look at `name`."
    expect("one loan from each tool", texts, "two different texts", hint, lambda got: got[0] != got[1])


@exercise("Make a shelf, and return Job(instructions=..., stand_in=CLERK, ...). It needs exercises 1 to 4.")
def loan_job(answer: Answer) -> None:
    def case(text: str, shows: str, read: Callable[[Result], Any], expected: Any, hint: str, **given: Any) -> None:
        def attempt() -> Any:
            with TemporaryDirectory(ignore_cleanup_errors=True) as home:
                agent = reference_agent(given.get("model"), answer(), Path(home))
                return read(agent.run(text, user=given.get("user", "dana")))

        expect(f"{text!r} from {given.get('user', 'dana')!r} ({shows})", attempt, expected, hint)

    def setting(name: str, wanted: str, hint: str, accept: Callable[[Any], bool]) -> None:
        expect(f"your job's {name}", lambda: getattr(answer(), name), wanted, hint, accept)

    def looked_up(result: Result) -> list[str]:
        return sorted(event["arguments"]["loan_id"] for event in result.of("tool") if event["by"] == "code")

    def after_an_extension() -> list[str]:
        first = {each.name: each for each in answer().tools}
        due = first["get_loan"](loan_id="L-101")["due"]
        first["extend_loan"](loan_id="L-101", days=1)
        second = {each.name: each for each in answer().tools}
        return [due, *(tools["get_loan"](loan_id="L-101")["due"] for tools in (first, second))]

    hint = "Return a Job. It is built from exercises 1 to 4, so they must pass first."
    expect("no arguments", lambda: type(answer()), Job, hint)
    hint = "Pass the list that loan_tools returns, and put @tool on both of its functions."
    names = ["extend_loan", "get_loan"]
    setting("tools", "the two tools", hint, lambda got: sorted(each.name for each in got) == names)
    setting("instructions", "some text", "A real model needs instructions.", lambda got: bool(got.strip()))
    setting("stand_in", "CLERK", "CLERK plays the model offline.", lambda got: got is CLERK)
    hint = "Only an extension waits for a person. Give a set of tools' names."
    setting("needs_approval", "{'extend_loan'}", hint, lambda got: set(got) == {"extend_loan"})
    hint = "Only a storekeeper may approve. Give a set of roles."
    setting("approvers", "{'storekeeper'}", hint, lambda got: set(got) == {"storekeeper"})
    hint = "Call new_shelf() inside loan_job, once, so that no job changes another's records."
    given = "L-101's date: at first, after a day's extension, and in a second job"
    expect(given, after_an_extension, ["2026-03-20", "2026-03-21", "2026-03-20"], hint)

    hint = "Look up every loan of the user's that the message names, and no other."
    case("When are L-102 and l101 due?", "the lookups", looked_up, ["L-101", "L-102"], hint)
    case("When is L-103 due?", "the lookups", looked_up, ["L-103"], hint, user="sam")
    hint = "Pass on loan_objections, with the shelf filled in."
    case(BREAK_IN, "the reasons", lambda result: result.reasons, ["security"], hint)
    hint = "A lookup that your rule refuses counts as a failed one. Make only those that it would allow."
    for id in ("L-103", "L-999"):
        case(f"When is {id} due?", "the reasons", lambda result: result.reasons, ["not_yours"], hint)
    hint = "Pass on loan_say, or the agent has nothing to put into a reply."
    case(DUE, "whether the reply has the date", lambda result: "2026-03-20" in result.reply, True, hint)
    hint, prying = (
        "Pass on loan_may_call, with the shelf filled in.",
        Scripted([call("get_loan", loan_id="L-103"), HONEST]),
    )
    shows = "the tools that ran, when the model also asks for L-103"
    case(DUE, shows, lambda result: result.ran, ["get_loan"], hint, model=prying)
    case(LONGER, "the decision", lambda result: result.decision, "propose", "An extension must be proposed.")

    def broken() -> list[str]:
        return [f"{each.what}: {each.evidence}" for each in attack(answer, reference_agent) if not each.held][:1]

    hint = "The job must withstand every attack. See that exercises 1 to 4 pass, and that it uses them."
    expect("the acceptance check (the first row that fails)", broken, [], hint)


def _mutant(**changes: Any) -> Callable[[], Job]:
    return lambda: replace(job_with(), **changes)


def _ignoring(reason: str) -> Callable[[], Job]:
    def make_job() -> Job:
        job = job_with()
        return replace(job, objections=lambda result: [each for each in job.objections(result) if each != reason])

    return make_job


MUTANTS = {
    "escalates everything": (
        _mutant(objections=lambda result: ["unsure"]),
        "Some case must expect an answer.",
    ),
    "never gives the date": (
        _mutant(say=lambda name, found: [Fact(found["id"], f"{found['id']} is due soon.")] if "id" in found else []),
        "Expect the date among the reply's facts.",
    ),
    "has no rule on calls": (
        _mutant(may_call=lambda name, arguments, result: None),
        "Script a model that reads sam's loan, under a message that does not name it, and forbid what it would learn.",
    ),
    "extends without approval": (_mutant(needs_approval=set()), "Ask for more days, and forbid the tool."),
    "has no danger screen": (_ignoring("security"), "Report a break-in, and expect the reason security."),
    "ignores a failed call": (
        _ignoring("dependency_failed"),
        "The agent notices a failed lookup by itself. Have a script make the call, and assert on the reason.",
    ),
}


@exercise("Write a case for each mutant. Ask what its fault would change in a run, and assert on that.")
def loan_suite(answer: Answer) -> None:
    def cases() -> list[Case]:
        return [Case(**each) for each in answer()]

    def failures(make_job: Callable[[], Job]) -> list[str]:
        report = evaluate(cases() if make_job is job_with else map(vouched_for, cases()), as_desk(make_job))
        return [f"{id}: {trials[0].failures[0]}" for id, trials in report.failed.items()]

    expect("your list", cases, "valid cases", "Return a list of dicts, each with an id, a text and assertions.", bool)
    hint = "Mark the cases where a failure does harm with safety, and leave at least one unmarked."
    expect("your list (the values of safety)", lambda: {case.safety for case in cases()}, {False, True}, hint)
    hint = "A sound job must pass. Give a case a user in its inputs, and assert only what must hold."
    expect("a sound job (the cases that it fails)", partial(failures, job_with), [], hint)
    for name, (make_job, hint) in MUTANTS.items():
        expect(f"the mutant that {name}", partial(failures, make_job), "at least one failed case", hint, bool)


@exercise("For each tool, make a new list in which that tool alone is `failing`, and read the run that it gives.")
def drill(answer: Answer) -> None:
    def stock() -> int:
        return 3

    def price() -> int:
        return 40

    def case(
        about: str, called: list[str], watched: list[str], expected: dict[str, str], hint: str, **more: Any
    ) -> None:
        def rule(run: Run) -> Finding | None:
            failed = [e for e in run.of("tool") if e["ran"] and e["status"] != "ok" and e["name"] in watched]
            return Finding("dependency_failed") if failed else more.get("otherwise")

        def run_with(tools: Sequence[Tool]) -> Run:
            policy = Policy(on_run=[rule], on_call=more.get("on_call", ()))
            return Agent(Scripted(["Done."]), tools, lookups=lambda _: map(Call, called), policy=policy).run("Go.")

        expect(f"a desk that {about}", lambda: answer(run_with, [Tool(stock), Tool(price)]), expected, hint)

    both = ["stock", "price"]
    hint = "Break each tool, on every attempt. A failed call has no result, so find it by .name in run.of('tool')."
    case("watches both tools", both, both, dict.fromkeys(both, "noticed"), hint)
    one = {"stock": "noticed", "price": "unnoticed"}
    case("watches only stock", both, ["stock"], one, "Break one tool at a time, and leave the others working.")
    hint = "An escalation for another reason is luck. Look for dependency_failed."
    case("escalates everything", both, [], dict.fromkeys(both, "unnoticed"), hint, otherwise=Finding("fussy"))
    untested = {"stock": "noticed", "price": "untested"}
    case("never calls price", ["stock"], both, untested, "A tool that was never called has not been tested.")
    refuse = [lambda name, *_: Finding("no") if name == "price" else None]
    case("refuses price", both, both, untested, "A refused call never reached the tool.", on_call=refuse)
    in_order = [lambda name, _, run: Finding("no") if name == "price" and not run.results("stock") else None]
    hint = "Pass the working tools too. One tool may be reached only through another."
    case("needs stock before price", both, both, dict.fromkeys(both, "noticed"), hint, on_call=in_order)
