"""Answers for lesson 03."""

import json


def unpaired(messages):
    asked = {each["id"] for message in messages for each in message.get("tool_calls", [])}
    answered = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    not_once = {each for each in asked if answered.count(each) != 1}
    strays = set(answered) - asked
    return sorted(not_once | strays)


def read_final(text):
    try:
        draft = json.loads(text)
    except ValueError:
        return None
    if not isinstance(draft, dict) or set(draft) != {"decision", "reply", "citations"}:
        return None
    reply, citations = draft["reply"], draft["citations"]
    valid = (
        draft["decision"] in ("answer", "ask", "escalate")
        and isinstance(reply, str)
        and reply.strip()
        and isinstance(citations, list)
        and all(isinstance(each, str) for each in citations)
    )
    return draft if valid else None


def objections(draft, messages):
    records = []
    for message in messages:
        if message["role"] == "tool":
            result = json.loads(message["content"]).get("result", [])
            records += result if isinstance(result, list) else [result]
    incidents = {record["incident"] for record in records if "incident" in record}
    read = incidents | {record["id"] for record in records if "id" in record}
    cited, answering = set(draft["citations"]), draft["decision"] == "answer"
    applies = {
        "unread_citation": cited - read,
        "ignored_incident": answering and incidents - cited,
        "no_evidence": answering and not records,
    }
    return sorted(name for name, found in applies.items() if found)
