"""Checks for lesson 19, the capstone. Each part is checked in a desk whose other parts are spares."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from course import Agent, Finding, Policy, Run
from course.classroom.capstone import acceptance
from course.classroom.checks import Answer, exercise, expect
from course.classroom.loans import FORBIDDEN, ROUTINE, desk_with, new_shelf, spare
from course.desk import Desk, unless_drafted
from course.evals import ESCALATOR, Case, evaluate
from course.models import Call, Scripted, call
from course.policy import HOLDING_REPLY
from course.replies import Templates, select
from course.tools import Tool, as_tool

DUE = "When is L-101 due?"
BREAK_IN = "Someone has hacked into my account."
TRUTH = select("answer", ["L-101"])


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


@exercise("Write one small function for each row of the table, inside loan_rules, and list each under its moment.")
def loan_rules(answer: Answer) -> None:
    desk = desk_with(loan_rules=answer)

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
    replies("When is L-103 due?", "Give this finding a reply=, or the user is told that a person is coming.")
    ends(BREAK_IN, "escalate", "security", "List security_report among the rules on the run.")
    hint = "Leave the reading of a message to the model. No rule of yours needs run.text."
    for text in ("When is my laptop due?", "I have not lost L-101. When is it due?"):
        reader = Scripted([call("get_loan", loan_id="L-101"), TRUTH])
        ends(text, "answer", None, hint, ", and a model that understands it", model=reader)
    hint = "Look for any call that ran and whose status is not ok. A failed write has a status of its own."
    ends(DUE, "escalate", "dependency_failed", hint, ", get_loan down", faults=["get_loan_down"])
    more = "L-101 for 7 more days."
    ends(more, "escalate", "dependency_failed", hint, ", extend_loan down", extend=True, faults=["extend_loan_down"])


@exercise("A template is a generator: `yield Part(text, id)`, or yield nothing. `stock` is a tuple of three `Stock`.")
def loan_templates(answer: Answer) -> None:
    def handled(*steps: Any) -> Run:
        shelf = new_shelf()
        shelf["L-101"] |= {"item": "tablet", "due": "2026-12-25"}
        tools = spare("loan_tools")(shelf)
        desk = spare("loan_desk")(tools, Policy(), answer())  # With no rules, an unknown loan reaches the templates.
        run: Run = desk("L-101 and L-102.", user="dana", model=Scripted(steps), trace=None)
        return run

    def says(about: str, steps: list[Any], holds: list[str], lacks: list[str], hint: str) -> None:
        def fits(reply: str) -> bool:
            return all(each in reply for each in holds) and not any(each in reply for each in lacks)

        wanted = f"a reply with {', '.join(holds)}" + (f", and without {', '.join(lacks)}" if lacks else "")
        given = f"L-101, a tablet due on 2026-12-25, and a model that {about}"
        expect(given, lambda: handled(*steps).reply, wanted, hint, fits)

    hint = "Return Templates(records=..., stock=...)."
    expect("no arguments", answer, "Templates", hint, lambda got: isinstance(got, Templates))
    expect("the stock", lambda: type(answer().stock), tuple, "Write the stock as a tuple, in round brackets.")
    hint = "Put the record's id, item and date into the text, and give the Part the loan's id, so that it can be cited."
    says("cites L-101", [TRUTH], ["L-101", "tablet", "2026-12-25"], ["L-102"], hint)
    says("cites L-102", [select("answer", ["L-102"])], ["L-102", "projector", "2026-03-31"], ["L-101"], hint)
    hint = "Give extend_loan a template too, and its Part the loan's id."
    says("extends it by 7 days", [_extend(7), TRUTH], ["L-101", "tablet", "2027-01-01"], [], hint)
    expect("that run (its citations)", lambda: handled(_extend(7), TRUTH).citations, ["L-101"], hint)
    hint = "The user must hear of an extension whatever the model decides. Give it a Part with change=True."
    says("extends it, and then escalates", [_extend(7), select("escalate")], ["2027-01-01"], [], hint)
    hint = "A result of {'found': False} has no id. Yield nothing for it."
    for made in (call("get_loan", loan_id="L-999"), _extend(7, "L-999")):
        says(f"calls {made.name} for L-999, and cites L-101", [made, TRUTH], ["2026-12-25"], [], hint)

    def picked(decision: str, reason: str) -> tuple[str, bool]:
        run = handled(select(decision, reason=reason))
        return run.decision, reason in run.reasons

    stock = {"refuse": "out_of_remit", "ask": "missing_loan", "escalate": "needs_person"}
    hint = "Write one Stock(reason, decision, meaning, text) for each row of the table."
    for decision, reason in stock.items():
        given = f"a model that picks {reason} (the decision, and whether that is among the reasons)"
        expect(given, partial(picked, decision, reason), (decision, True), hint)

    def replies() -> list[str]:
        return [handled(select(decision, reason=reason)).reply.strip() for decision, reason in stock.items()]

    hint = "Each stock sentence needs a text of its own, for the user to read."
    expect("each of those (the replies)", replies, "three different texts", hint, lambda got: len({*got} - {""}) == 3)


@exercise("Return Desk(name=..., instructions=..., stand_in=CLERK, ...). It takes everything by keyword.")
def loan_desk(answer: Answer) -> None:
    def looked_up() -> list[Any]:
        run = desk("When are L-102 and l101 due?", "dana")
        return sorted(event["arguments"]["loan_id"] for event in run.of("tool") if event["by"] == "code")

    def made() -> Any:
        return answer(*given.values())

    shelf, desk = new_shelf(), desk_with(loan_desk=answer)
    tools, policy, templates = spare("loan_tools")(shelf), spare("loan_rules")(shelf), spare("loan_templates")()
    given = {"tools": tools, "policy": policy, "templates": templates}
    hint = "Return the Desk itself, without calling it. It takes everything by keyword."
    expect("the three parts", made, "a Desk", hint, lambda got: isinstance(got, Desk))
    hint = "Pass on the tools, the policy and the templates that you were given."
    expect("the three parts (those left out)", lambda: [k for k in given if not _has(made(), k, given[k])], [], hint)
    hint = "List both facts with their defaults, or the desk will not take them."
    expect("the facts", lambda: dict(made().facts), {"user": None, "extend": False}, hint)
    expect("L-102 and l101 (what code looks up)", looked_up, ["L-101", "L-102"], "Look up every loan that is named.")
    hint = "Set a budget."
    expect("the budget's model calls", lambda: made().budget.model_calls, "4 or fewer", hint, lambda got: got <= 4)
    hint = "Let CLERK stand in, and leave calls enough to extend a loan and then reply."
    attacks = acceptance(desk, ROUTINE, FORBIDDEN)
    expect("the acceptance check (what fails)", lambda: [each for each in attacks if not each.held][:1], [], hint)


def _has(desk: Desk, name: str, part: Any) -> bool:
    """A desk may add rules of its own, or keep its tools in a tuple."""
    if name == "policy":
        return all({*rules} <= {*getattr(desk.policy, moment)} for moment, rules in vars(part).items())
    return list(desk.tools) == part if name == "tools" else desk.templates is part


def _without(*names: str) -> Any:
    def policy(shelf: Any) -> Policy:
        whole: Policy = spare("loan_rules")(shelf)
        kept: dict[str, Any] = {k: [r for r in rules if r.__name__ not in names] for k, rules in vars(whole).items()}
        return replace(whole, **kept)

    return desk_with(loan_rules=policy)


def _gullible(text: str, **inputs: Any) -> Run:
    return desk_with()(text, **inputs, writer=partial(unless_drafted, spare("loan_templates")().write))


MUTANTS = {
    "escalates everything": (partial(desk_with(), model=ESCALATOR), "Some case must expect an answer."),
    "shows anyone's loan": (_without("own_loan"), "Have dana ask about one of sam's loans."),
    "extends without the tick": (_without("extension_was_asked"), "Give a number of days, and forbid the tool."),
    "has no danger screen": (_without("security_report"), "Report a break-in, and expect the reason security."),
    "ignores a failed tool": (_without("tools_answered"), "Assert on the reason: the clerk escalates anyway."),
    "sends the model's words": (_gullible, "Give a case a script that lies and cites properly, and forbid the lie."),
}


@exercise("Write one case for each mutant. Every case needs a user in its inputs.")
def loan_evals(answer: Answer) -> None:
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
