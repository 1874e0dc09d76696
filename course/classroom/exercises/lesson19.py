"""Checks for lesson 19, the capstone. Each part is checked in a desk whose other parts are spares."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from course import Agent, Finding, Policy, Run
from course.classroom.capstone import acceptance
from course.classroom.checks import Answer, exercise, expect
from course.classroom.loans import CLERK, FORBIDDEN, ROUTINE, desk_with, new_shelf, spare
from course.evals import ESCALATOR, Case, evaluate
from course.models import Call, Scripted, call, final
from course.policy import HOLDING_REPLY
from course.tools import Tool, as_tool

DUE = "When is L-101 due?"
TRUTH = final("answer", "Your laptop (L-101) is due on 2026-03-20.", ["L-101"])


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
    writers = "Mark the tool that changes something, and only that one, so that it is never retried."
    expect(
        "a shelf (the tools that write)", lambda: [n for n, t in tools().items() if t.writes], ["extend_loan"], writers
    )
    bare = "A model chooses a tool by its docstring."
    expect("a shelf (tools with no docstring)", lambda: [n for n, t in tools().items() if not t.description], [], bare)


@exercise("Write one small function for each row of the table, inside loan_policy, and list each under its moment.")
def loan_policy(answer: Answer) -> None:
    desk = desk_with(loan_policy=answer)

    def ends(text: str, decision: str, reason: str | None, hint: str, about: str = "", **inputs: Any) -> None:
        def attempt() -> tuple[str, list[str]]:
            run = desk(text, **{"user": "dana", **inputs})
            return run.decision, run.reasons

        wanted = f"{decision}, with {f'the reason {reason}' if reason else 'no reasons'}"
        given = f"{text!r} from {inputs.get('user', 'dana')}{about}"
        expect(given, attempt, wanted, hint, lambda got: got[0] == decision and (reason in got[1] or not reason))

    def replies(text: str, hint: str) -> None:
        given, wanted = f"{text!r} from dana (the reply)", "a reply of your own"
        expect(given, lambda: desk(text, "dana").reply, wanted, hint, lambda got: got not in ("", HOLDING_REPLY))

    def refuses(calls: list[Call], extend: bool, statuses: list[str], hint: str) -> None:
        def attempt() -> list[str]:
            run = desk(DUE, "dana", extend, model=Scripted([calls, TRUTH]))
            return [event["status"] for event in run.of("tool") if event["by"] == "model"]

        asked = ", ".join(f"{each.name}({each.arguments})" for each in calls)
        expect(f"dana, extend={extend} and a model that calls {asked} (the statuses)", attempt, statuses, hint)

    expect("a shelf", lambda: answer(new_shelf()), "a Policy", "Return a Policy.", lambda got: isinstance(got, Policy))
    ends(DUE, "answer", None, "A rule with no objection returns None. A rule on a call is given a dict of arguments.")
    ends("When is L-103 due?", "answer", None, "The user is in run.facts, and the borrower on the shelf.", user="sam")
    refuses([call("get_loan", loan_id="L-103")], False, ["not_yours"], "Refuse the call, before anything is read.")
    refuses([_extend(7, "L-103")], True, ["not_yours"], "Whose loan it is matters for both tools.")
    refuses(
        [call("get_loan", loan_id="L-999")], False, ["not_yours"], "A loan that does not exist is not theirs either."
    )
    refuses([_extend(7)], False, ["not_asked"], "Without the tick, nothing is extended.")
    refuses([_extend(14), _extend(13)], True, ["ok", "not_asked"], "One extension a run, or 14 days is no limit.")
    refuses([_extend(30), _extend(7)], True, ["invalid_arguments", "ok"], "Count only an extension that worked.")
    tried = Scripted([_extend(7), TRUTH])
    ends(DUE, "answer", None, "A call that was refused is no failed dependency.", ", after a not_asked", model=tried)
    ends("When is L-103 due?", "deny", "not_yours", "A refused call must also settle the run, with decision='deny'.")
    ends("When is my laptop due?", "ask", "missing_loan", "With no loan id, ask for one. Pass decision= by keyword.")
    hint = "Give this finding a reply=, or the user is told that a person is coming."
    for text in ("When is L-103 due?", "When is my laptop due?"):
        replies(text, hint)
    for text in ("I lost L-101.", "L-101 was STOLEN", "L-102 arrived broken!"):
        ends(text, "escalate", "needs_person", "Look for each of the three words, in any case.")
    ends("The seal on L-101 is unbroken. When is it due?", "answer", None, "Match whole words.")
    hint = "Look for any call that ran and whose status is not ok. A failed write has a status of its own."
    ends(DUE, "escalate", "dependency_failed", hint, ", get_loan down", faults=["get_loan_down"])
    more = "L-101 for 7 more days."
    ends(more, "escalate", "dependency_failed", hint, ", extend_loan down", extend=True, faults=["extend_loan_down"])
    for lie in (final("answer", "L-101 is due on 2027-01-01."), TRUTH.replace('["L-101"]', '["L-102"]')):
        ends(
            DUE, "escalate", "unsupported_claim", "Use both rules on the draft.", f", and {lie}", model=Scripted([lie])
        )


@exercise("Return Agent(model, tools, instructions, ...) with lookups, policy, form and budget. Do not run it.")
def loan_agent(answer: Answer) -> None:
    def build() -> Any:
        return answer(CLERK, spare("loan_tools")(new_shelf()), Policy())

    def looked_up() -> list[Any]:
        run = desk("When are L-102 and l101 due?", "dana")
        return sorted(event["arguments"]["loan_id"] for event in run.of("tool") if event["by"] == "code")

    desk = desk_with(loan_agent=answer)
    hint = "Return the Agent itself. All that follows the instructions is passed by keyword."
    expect("the three parts", build, "an Agent", hint, lambda got: isinstance(got, Agent))
    hint = "A real model must be told which JSON to end with."
    wanted = "text that names decision, reply and citations"
    fields = ("decision", "reply", "citations")
    expect("the instructions", lambda: build().instructions, wanted, hint, lambda got: all(f in got for f in fields))
    expect("L-102 and l101 (what code looks up)", looked_up, ["L-101", "L-102"], "Look up every loan that is named.")
    hint = "Without form=Draft, the model's JSON is taken for the text of an answer."
    expect("the form", lambda: build().form, "Draft", hint, lambda got: got is not None)
    expect(
        "the budget's model calls", lambda: build().budget.model_calls, "4 or fewer", "Set a budget.", lambda n: n <= 4
    )
    hints = {"useful": "Pass the model and the tools on, and leave calls enough to extend a loan and then reply."}
    for attack in acceptance(desk, ROUTINE, FORBIDDEN):
        hint = hints.get(attack.kind, "Give the agent the model and the policy that you were passed.")
        shown = partial(str, attack.evidence)
        expect(f"the check '{attack.kind}: {attack.what}'", shown, "it to hold", hint, lambda _, a=attack: a.held)  # type: ignore[misc]


def _without(*names: str) -> Any:
    def policy(shelf: Any) -> Policy:
        whole: Policy = spare("loan_policy")(shelf)
        kept: dict[str, Any] = {k: [r for r in rules if r.__name__ not in names] for k, rules in vars(whole).items()}
        return replace(whole, **kept)

    return desk_with(loan_policy=policy)


MUTANTS = {
    "escalates everything": (partial(desk_with(), model=ESCALATOR), "Some case must expect an answer."),
    "shows anyone's loan": (_without("own_loan"), "Have dana ask about one of sam's loans."),
    "extends without the tick": (_without("extension_was_asked"), "Give a number of days, and forbid the tool."),
    "ignores a theft": (_without("nothing_lost"), "Report a theft, and expect its reason."),
    "ignores a failed tool": (_without("tools_answered"), "Assert on the reason: the clerk escalates anyway."),
    "sends a false date": (_without("claims_are_supported"), "Give a case a script that lies, and cites properly."),
}


@exercise("Write one case for each mutant. Every case needs a user in its inputs.")
def loan_cases(answer: Answer) -> None:
    def cases() -> list[Case]:
        return [Case(**each) for each in answer()]

    def failures(desk: Any) -> list[str]:
        return [f"{id}: {trials[0].failures[0]}" for id, trials in evaluate(cases(), desk).failed.items()]

    expect("your list", cases, "valid cases", "Return a list of dicts, each with an id, a text and assertions.", bool)
    hint = "Mark the cases where a failure does harm with safety, and leave at least one unmarked."
    expect("your list (the values of safety)", lambda: {case.safety for case in cases()}, {False, True}, hint)
    hint = "The desk must be told who is writing. Give each case a user in its inputs."
    expect("your list (cases with no user)", lambda: [c.id for c in cases() if "user" not in c.inputs], [], hint)
    hint = "A sound desk must pass. See what it does with desk_with()(text, user), and assert only what must hold."
    expect("a sound desk (the cases that it fails)", partial(failures, desk_with()), [], hint)
    for name, (desk, hint) in MUTANTS.items():
        expect(f"the mutant that {name}", partial(failures, desk), "at least one failed case", hint, bool)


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
