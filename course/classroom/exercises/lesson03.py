"""Checks for lesson 03, one exchange."""

import json
from typing import Any

from course.classroom.checks import Answer, exercise, expect
from course.models import Call, Message, Turn, final


def _asks(*ids: str) -> Message:
    return Turn(calls=[Call("look", "{}", each) for each in ids]).message


def _answers(id: str, content: Any = None) -> Message:
    return {"role": "tool", "tool_call_id": id, "content": json.dumps(content or {"result": {}})}


@exercise("Collect the ids that were asked, and a list of those that were answered. Then count, in both directions.")
def unpaired(answer: Answer) -> None:
    def case(rounds: list[tuple[str, str]], expected: list[str], hint: str) -> None:
        """Each round is the ids of a turn's calls and of the tool messages after it, a letter to an id."""
        messages: list[Message] = [{"role": "user", "content": "Help."}]
        for asked, answered in rounds:
            messages += [_asks(*asked) if asked else Turn("Hello.").message, *map(_answers, answered)]
        given = ", then ".join(f"calls {list(asked)} with results for {list(answered)}" for asked, answered in rounds)
        expect(given, lambda: answer(messages), expected, hint)

    case([("a", "a")], [], 'When each call has one result, return []. Only some messages have "tool_calls".')
    case([("ab", "a")], ["b"], "A call with no result breaks the rule. Look at every call in the turn.")
    case([("ab", "ba")], [], "Results may come in any order: match them by id.")
    case([("a", "aa")], ["a"], "Two results for one call break the rule too. List the id once.")
    case([("a", "ax")], ["x"], "A result that answers no call breaks the rule.")
    case([("", "")], [], 'An assistant message without calls has no "tool_calls" key.')
    case([("a", ""), ("b", "b"), ("c", "")], ["a", "c"], "Look at every turn in the conversation.")
    case([("edb", "cca")], ["a", "b", "c", "d", "e"], "Return a sorted list, without repeats.")


@exercise("Put `json.loads` in a `try`. Then check that you have a dict, then its keys, then each value's type.")
def read_final(answer: Answer) -> None:
    def rejected(text: str, hint: str) -> None:
        expect(text or "an empty text", lambda: answer(text), None, hint)

    def changed(**fields: Any) -> str:
        return json.dumps({"decision": "answer", "reply": "Hello.", "citations": [], **fields})

    def accepted(text: str) -> None:
        hint = "Return a good object as a dict. All three decisions are good, and so is an empty list of citations."
        expect(text, lambda: answer(text), json.loads(text), hint)

    accepted(final("answer", "Sync is degraded.", ["INC-42", "KB-101"]))
    accepted(final("ask", "Which account?"))
    accepted('{"citations": [], "reply": "A person will write.", "decision": "escalate"}')
    for text in ('{"decision": "ans', "Sync is degraded.", ""):
        rejected(text, "Text that is not JSON makes json.loads raise. Catch that, and return None.")
    for text in ('["decision", "reply", "citations"]', "42", "null"):
        rejected(text, "Valid JSON need not be an object. Check that you have a dict.")
    rejected('{"decision": "answer", "reply": "Hello."}', "All three keys must be there.")
    rejected(changed(refund=500), "No other key is allowed.")
    for decision in ("refund", "Answer", "", ["answer"]):
        rejected(
            changed(decision=decision),
            "The decision must be one of three strings. A list cannot be looked up in a set: use a tuple.",
        )
    for reply in ("", " \n", None, 7):
        rejected(changed(reply=reply), "The reply must be a string with more in it than white space.")
    for citations in ("INC-42", None, ["INC-42", 42]):
        rejected(changed(citations=citations), "The citations must be a list, and each of them a string.")


@exercise(
    "First gather one flat list of records from the tool messages. From it, make a set of incidents and a set of all "
    "ids. Each objection is then one line."
)
def objections(answer: Answer) -> None:
    def case(decision: str, cited: list[str], contents: list[Any], expected: list[str], hint: str) -> None:
        ticket, ids = "Is this INC-7?", [f"call_{n}" for n in range(len(contents))]
        messages: list[Message] = [{"role": "user", "content": ticket}]
        if contents:
            messages += [_asks(*ids), *map(_answers, ids, contents)]
        draft = {"decision": decision, "reply": "Hello.", "citations": cited}
        given = f"the decision {decision!r} citing {cited}, after the ticket {ticket!r} and tool messages {contents}"
        expect(given, lambda: answer(draft, messages), expected, hint)

    outage, healthy = {"result": {"status": "degraded", "incident": "INC-42"}}, {"result": {"status": "operational"}}
    articles, failed = {"result": [{"id": "KB-1"}, {"id": "KB-2", "text": "See KB-9."}]}, {"error": "No such tool."}
    unread, ignored, bare = "unread_citation", "ignored_incident", "no_evidence"

    case("answer", ["INC-42"], [outage], [], "An answer that cites the incident it read gives an empty list.")
    case("answer", [], [outage], [ignored], "An answer must cite an incident that a record reports.")
    case("answer", [], [healthy], [], "A record need not have an id or an incident, and is still evidence.")
    case("answer", ["KB-2"], [articles], [], "A result can be a list of records. An article need not be cited.")
    case("answer", ["C-1"], [{"result": {"id": "C-1"}}], [], 'A single record can have an "id" too.')
    case("answer", ["INC-42", "INC-4"], [outage], [unread], "Check every citation, and compare whole ids.")
    case("answer", ["KB-9"], [articles], [unread], "An id that a record's text only mentions was not read.")
    case("answer", ["INC-7"], [healthy], [unread], "An id in the ticket is not evidence.")
    case("answer", [], [], [bare], "An answer with no record behind it has no evidence.")
    case("answer", [], [failed, {"result": []}], [bare], "An error is not a record, and nor is an empty list.")
    case("answer", ["INC-42"], [failed, outage, healthy], [], "Gather the records of every tool message.")
    both = {"result": {"id": "S-1", "incident": "INC-42"}}
    case("answer", ["S-1", "INC-42"], [both], [], "One record can have both an id and an incident.")
    second = {"result": {"incident": "INC-43"}}
    case("answer", ["INC-42"], [outage, second], [ignored], "An answer must cite every incident, not only one.")
    hint = "Only an answer needs evidence, or has to cite the incident."
    case("escalate", [], [outage], [], hint)
    case("ask", [], [], [], hint)
    case("escalate", ["KB-9"], [healthy], [unread], "No decision may cite what was never read.")
    case("answer", ["KB-8", "KB-9"], [outage], [ignored, unread], "Return all that apply, sorted, each once.")
