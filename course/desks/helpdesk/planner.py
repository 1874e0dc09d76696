"""What plays the model offline: it reads the lookups, as a model would, and quotes them."""

from collections.abc import Iterator
from typing import Any

from course.desks.platform import status_line
from course.models import Request, final
from course.run import FOLLOW_UP, data_in


def plan(request: Request) -> str:
    lookups = [data for data in data_in(request.messages) if "lookup" in data and "result" in data]
    turn = max((n for n, m in enumerate(request.messages) if (m["content"] or "").startswith(FOLLOW_UP)), default=0)
    recent = data_in(request.messages[turn:])  # An earlier turn's searches were for an earlier question.
    found = [data["result"] for data in recent if data.get("lookup") == "search_documents" and "result" in data]
    best = {results[0].get("id"): results[0] for results in reversed(found)}  # Two problems may share an answer.
    others = {each["id"]: each for results in found for each in results[1:] if each["id"] not in best}
    records = [said for data in lookups for said in in_words(data["lookup"], data["result"])]

    parts = [line for line, _ in records]
    for match in (best[id] for id in dict.fromkeys(results[0].get("id") for results in found)):
        parts += [match[field] for field in ("notice", "source", "text") if field in match]
    parts += [each["source"] for each in others.values()]
    documents = [results[0]["id"] for results in found if "id" in results[0]]
    citations = dict.fromkeys([*documents, *(id for _, id in records if id), *others])
    if not parts:
        return final("escalate", "I am sorry, I do not have an answer for you.")
    return final("answer", "\n\n".join(parts), list(citations))


def in_words(tool: str, result: Any) -> Iterator[tuple[str, str]]:
    """A lookup's result in words, with the id to cite for it."""
    match tool, result:
        case "service_status", _:
            version = f" Version: {result['version']}." if "version" in result else ""
            yield status_line(result) + version, result.get("incident", "")
        case "deploy_history", [latest, *_]:
            about = (
                f"{latest['id']}: {latest['service']} {latest['version']}, {latest['environment']}, {latest['time']}"
            )
            yield f"{about}, {latest['status']}.\n{latest['summary']}", latest["id"]
        case "get_ticket" | "get_incident", {"found": False}:
            yield f"{result.get('ticket_id', result.get('incident_id'))} was not found.", ""
        case "get_ticket" | "create_ticket", _:
            yield f"{result['id']} is {result['status']}.\n{result['title']}\n{result['update']}", result["id"]
        case "get_incident", _:
            state = f"{result['id']} is {result['status']}. Severity: {result['severity']}."
            yield f"{state}\n{result['title']}\n{result.get('resolution', '')}".strip(), result["id"]
