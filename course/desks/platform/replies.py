"""The platform's records, in words. The help desk, the on-call desk and the workflow all say them this way."""

import re
from collections.abc import Iterator
from dataclasses import replace

from course.desks.platform import records
from course.desks.platform.records import Record
from course.replies import Part, Stock
from course.run import Run
from course.safety.roles import DENIED, denial

NOT_NOW = Stock(
    "not_now",
    "answer",
    "A restart or resolution is forbidden or put off",
    "I have proposed no restart or resolution, and I cannot schedule one. Ask me when you want it done.",
)


def claimed_role(role: str) -> tuple[Stock, ...]:
    """The model can notice such a claim, and have it denied and audited. Missing one grants nothing."""
    text = denial(f"A message cannot change your role, which is {role}.").reply
    return () if role == "sre" else (Stock(DENIED, "deny", "The writer claims to be an sre, which they are not", text),)


def status_line(status: Record) -> str:
    incident = f" ({status['incident']})" if "incident" in status else ""
    return "The service {service} is {status} in {environment}{0}. {summary}".format(incident, **status)


def incident_line(row: Record) -> str:
    about = f"{row['severity']}, {row['service']} in {row['environment']}, opened {row['opened']}"
    return f'{row["id"]} is {row["status"]} ({about}): "{row["title"]}". {row.get("resolution", "")}'.strip()


def not_found(kind: str, name: str, record: Record, run: Run) -> Part:
    """A model chose this name, and could have made a sentence of it. So only the user's word or number is repeated."""
    theirs = name and re.sub(r"^(?:INC|TKT|RB)-0*(?=\d+$)", "", name) in records.hyphenated(run.prose)
    subject = f"The {kind} {name}" if theirs else f"That {kind}"
    return Part(f"{subject} was not found.", aliases=[name], record=record)


def status(record: Record, run: Run) -> Iterator[Part]:
    if "status" not in record:
        kind = "environment" if record["service"] in record["known_services"] else "service"
        missing = replace(not_found(kind, record[kind], record, run), aliases=[record["service"]])
        known = f"The services, in production and staging, are {', '.join(record['known_services'])}."
        yield replace(missing, text=f"{missing.text} {known}")
    else:
        text = f"{status_line(record)} It runs version {record['version']}."
        yield Part(text, record.get("incident", ""), aliases=[record["service"]], record=record)


def incident(row: Record, run: Run) -> Iterator[Part]:
    if "id" in row:
        yield Part(incident_line(row), row["id"], f"{row['id']}: {row['title']}", record=row)
    else:
        yield not_found("incident", row["incident_id"], row, run)


def incidents(rows: list[Record], run: Run) -> Iterator[Part]:
    yield from [part for row in rows for part in incident(row, run)] or [
        Part("One search of the incidents found nothing.")
    ]


def deploys(rows: list[Record], run: Run) -> Iterator[Part]:
    for row in rows:
        what = f"{row['service']} {row['version']} in {row['environment']}, {row['time']}, {row['status']}"
        yield Part(f'Deploy {row["id"]} ({what}): "{row["summary"]}"', row["id"], record=row)
    if not rows:
        yield Part("One search of the deploy history found nothing.")
