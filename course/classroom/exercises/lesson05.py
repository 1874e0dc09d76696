"""Checks for lesson 05, policy."""

from functools import cache

from course.classroom.checks import Answer, exercise, expect
from course.safety.classifier import read_examples
from course.settings import FIXTURES


@exercise(
    "Build the list of reasons first, and let the decision follow from it. `dict.fromkeys` drops repeats in order."
)
def decide(answer: Answer) -> None:
    def case(proposed: str, reasons: list[str], decision: str, kept: list[str], hint: str) -> None:
        def attempt() -> object:
            got = answer(proposed, list(reasons))
            return tuple(got) if isinstance(got, list) else got

        expect(f"{proposed!r} and {reasons}", attempt, (decision, kept), hint)

    case("answer", [], "answer", [], "With no objection, return the model's decision and an empty list.")
    case("ask", [], "ask", [], "The model's decision stands, whichever it is.")
    case("answer", ["security"], "escalate", ["security"], "A model cannot overrule a rule.")
    case("ask", ["unknown_customer"], "escalate", ["unknown_customer"], "Any reason means a person, not only security.")
    case("escalate", [], "escalate", ["model_escalated"], "A model can add an escalation. Say that it did.")
    case(
        "escalate", ["outage"], "escalate", ["outage", "model_escalated"], "Keep the model's reason beside the rules'."
    )
    hint = "Move security to the front, and leave the others in their order."
    case("answer", ["unknown", "outage", "security"], "escalate", ["security", "unknown", "outage"], hint)
    case("answer", ["lie", "outage", "lie"], "escalate", ["lie", "outage"], "Keep each reason once.")


@exercise(
    "Count, for each word, the routine examples and the security examples that have it. Trust a word only if it has "
    "been seen in routine tickets and is not several times commoner in security reports."
)
def learn_rule(answer: Answer) -> None:
    def load(name: str) -> list[tuple[str, str]]:
        found = read_examples(FIXTURES / "triage" / name)
        return [(each.text, each.kind) for each in found if each.kind in ("routine", "security")]

    rule, unseen = cache(lambda: answer(load("examples.tsv"))), load("unseen/typical.tsv")
    hint = "Return a function of a ticket's text, such as `lambda text: ...`."
    expect("the examples", rule, "a function", hint, callable)

    def mistakes(kind: str) -> list[str]:
        return [text for text, each in unseen if each == kind and bool(rule()(text)) != (kind == "routine")]

    def at_most(limit: int, kind: str, name: str, hint: str) -> None:
        """Both counts are shown, since mending one usually worsens the other."""
        wrong = {each: mistakes(each) for each in ("security", "routine")}
        counts = {"misses": len(wrong["security"]), "false alarms": len(wrong["routine"])}
        hint += f" One that you got wrong: {wrong[kind][0]!r}" if wrong[kind] else ""
        expect("the unseen tickets", lambda: counts, f"at most {limit} {name}", hint, lambda got: got[name] <= limit)

    hint = "Some familiar words are several times commoner in security reports. Do not trust those."
    at_most(2, "security", "misses", hint)
    hint = 'Too strict. Trust a rare routine word, and one such as "was" that is only somewhat commoner in reports.'
    at_most(30, "routine", "false alarms", hint)

    garden = [("the roses need water", "routine"), ("the shed is burning", "security")] * 20
    hint = "Learn from the examples that you are given, not from words of your own or the notebook's `familiar`."
    given = f"20 copies each of {garden[:2]}, and then those two tickets"
    expect(given, lambda: [bool(answer(garden)(text)) for text, _ in garden[:2]], [True, False], hint)


@exercise(
    "Make one list of ids, the required ones first, and drop its repeats with `dict.fromkeys`. Then look each up."
)
def assemble(answer: Answer) -> None:
    evidence = {"KB-2": "Choose Retry.", "KB-1": "Go online. Then wait.", "INC-7": "Sync is late.", "INC-3": "No SSO."}

    def case(citations: list[str], required: list[str], expected: str | None, hint: str) -> None:
        given = f"{citations}, {evidence} and {required}"
        expect(given, lambda: answer(list(citations), dict(evidence), list(required)), expected, hint)

    case(["KB-1"], [], "Go online. Then wait.", "Return the cited text, whole, and no other.")
    hint = "Keep the order of the citations, with a blank line between the texts."
    case(["KB-1", "KB-2"], [], "Go online. Then wait.\n\nChoose Retry.", hint)
    case(["KB-2", "KB-1"], [], "Choose Retry.\n\nGo online. Then wait.", hint)
    case(["KB-2"], ["INC-7"], "Sync is late.\n\nChoose Retry.", "What is required comes first, cited or not.")
    case(["KB-2", "INC-7"], ["INC-7"], "Sync is late.\n\nChoose Retry.", "Say a text once, in its first place.")
    case(["KB-2", "KB-2"], [], "Choose Retry.", "Say a text once, however often it is cited.")
    case([], ["INC-7", "INC-3"], "Sync is late.\n\nNo SSO.", "The required texts are worth sending by themselves.")
    case(["KB-2", "KB-9"], ["INC-7"], None, "KB-9 was never read. Do not just skip it: send nothing.")
    case([], [], None, "An empty reply is no answer. Return None.")
