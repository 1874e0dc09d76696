"""Checks for lesson 00, start here."""

from typing import Any

from course.classroom.checks import Answer, exercise, expect
from course.run import Run


@exercise('Look at the gravest case first: is "security" in `run.reasons`? Only then look at `run.decision`.')
def route(answer: Answer) -> None:
    def case(decision: str, reasons: list[str], expected: str, hint: str) -> None:
        run = Run([{"run": "check", "kind": "end", "decision": decision, "reasons": reasons}])
        expect(f"a run with decision {decision!r} and reasons {reasons}", lambda: answer(run), expected, hint)

    case("answer", [], "customer", "An answer goes to the customer. Return the string; do not print it.")
    case("escalate", ["unknown_customer"], "support team", "An escalation needs a person. Look at `run.decision`.")
    case("escalate", ["security"], "security team", "A security report is an escalation too, so test for it first.")
    case("ask", ["missing_customer"], "customer", "A question goes back to the customer, although it has a reason.")
    for reasons in (["security", "unknown_customer"], ["dependency_failed", "security"]):
        case("escalate", reasons, "security team", "A run can have several reasons. Use `in` to search them all.")
    case(
        "escalate",
        ["unsupported_claim"],
        "support team",
        "Every other escalation goes to support, whatever its reason.",
    )


@exercise('`customer.get("plan")` works when there is no plan, and `any(...)` asks whether one item passes a test.')
def needs_manager(answer: Answer) -> None:
    def case(plan: str | None, states: list[str], expected: bool, hint: str) -> None:
        customer: dict[str, Any] = {"id": "C-207", "plan": plan} if plan else {"found": False}
        statuses = [{"service": name, "status": state} for name, state in zip(("sync", "login"), states, strict=False)]
        expect(f"{customer} and {statuses}", lambda: answer(customer, statuses), expected, hint)

    case("Enterprise", ["degraded"], True, 'Return True here. Note that a known customer has no "found" key.')
    case("Enterprise", ["operational"], False, "Return False when every service is working.")
    case("Starter", ["degraded"], False, "The rule is for the Enterprise plan only.")
    case("Team", ["degraded"], False, "The rule is for the Enterprise plan only.")
    for states in (["operational", "degraded"], ["degraded", "operational"]):
        case("Enterprise", states, True, "One service in trouble is enough, wherever it is in the list.")
    case("Enterprise", ["down"], True, 'Anything other than "operational" is trouble.')
    case("Enterprise", [], False, "With no statuses, no service is known to be in trouble. Return False.")
    case(None, [], False, 'An unknown customer has no "plan" key. Try `customer.get`.')
    case(None, ["degraded"], False, 'An unknown customer has no "plan" key. Try `customer.get`.')
