"""Everything that the triage desk can say to a customer."""

from collections.abc import Iterator
from typing import Any

from course.desks.common import SECURITY
from course.desks.triage.rules import account
from course.desks.triage.topics import TOPICS, likely_topics
from course.models import Call, call
from course.policy import HOLDING_REPLY
from course.replies import Part, Stock, Templates, paragraphs
from course.run import Run
from course.safety.screen import CUSTOMER_REPLY

HOW_TO = {"KB-202", "KB-302"}  # Nothing is broken for someone who needs one of these, so no apology is due.

STOCK = (
    Stock("not_understood", "escalate", "No article covers the ticket", HOLDING_REPLY),
    Stock(
        "needs_person",
        "escalate",
        "It asks for money back, an account change or a human, or is about law, lost data or a personal hardship",
        CUSTOMER_REPLY,
    ),
    SECURITY,
    Stock(
        "too_vague",
        "ask",
        "It does not say what is wrong",
        "Thank you for writing. Could you tell me what you were trying to do, and what you saw instead?",
    ),
)


def status(record: dict[str, Any], run: Run) -> Iterator[Part]:
    state = f"{record['service'].capitalize()} is {record['status']} in your region, {record['region']}"
    if "incident" in record:
        yield Part(f"{state} (incident {record['incident']}). {record['summary']}", record["incident"], record=record)
    else:
        yield Part(f"{state}.", aliases=[record["service"]], record=record, doubtful=not likely_topics(run.prose))


def articles(found: list[dict[str, Any]], run: Run) -> Iterator[Part]:
    likely = {topic.article for topic in likely_topics(run.prose)}
    for article in found:
        text = f'From our guide "{article["title"]}" ({article["id"]}):\n{article["text"]}'
        yield Part(text, article["id"], passage=True, doubtful=article["id"] not in likely)


def statuses_behind(selected: list[Part], run: Run) -> Iterator[Call]:
    """No article goes out until its service has been checked: during an outage, its steps are not the whole story."""
    for topic in TOPICS.values():
        if account(run) and any(part.id == topic.article for part in selected):
            yield call("service_status", service=topic.service, region=account(run)["region"])


def open_incidents(selected: list[Part], parts: list[Part], run: Run) -> list[Part]:
    return [part for part in parts if part.tool == "service_status" and "incident" in part.record]


def letter(decision: str, parts: list[Part], run: Run) -> str:
    broken = any(part.id and part.id not in HOW_TO for part in parts)
    return f"{unsigned_letter(decision, parts, run, sorry=broken)}\n\nAcmeSync Support"


def unsigned_letter(decision: str, parts: list[Part], run: Run, sorry: bool = False) -> str:
    body = [paragraphs(decision, parts, run)]
    if decision == "answer":
        thanks = "Thank you for writing, and I am sorry for the trouble." if sorry else "Thank you for writing."
        body = [thanks, *body, "If that does not settle it, reply to this message and tell us what you see."]
    return "\n\n".join(["Hello,", *body])


TEMPLATES = Templates(
    records={"service_status": status, "search_articles": articles},
    stock=STOCK,
    lookups=statuses_behind,
    required=open_incidents,
    frame=letter,
)
