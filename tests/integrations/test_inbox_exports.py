"""No column loses a security report, and no column spoils a routine ticket. Run this file to print the rates."""

import csv
import io
import json
import random
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from course.inbox import read_messages
from hypothesis import given, settings
from hypothesis import strategies as st

from course.desks.triage import triage
from course.safety.screen import POSSIBLE_SECURITY, dangers
from course.settings import FIXTURES

DATA = Path(__file__).parents[1] / "data" / "exports"
NOTES, LABELS = ((DATA / name).read_text(encoding="utf-8").splitlines() for name in ("notes.txt", "labels.txt"))
LATE, BREACH = "Our sync jobs are late", "Someone broke into our account"


def table(header, *cells):
    out = io.StringIO()
    csv.writer(out).writerows([header.split(","), cells])
    return out.getvalue()


def adf(text):
    return {"type": "doc", "content": [{"type": "paragraph", "content": [{"type": "text", "text": text}]}]}


def jira_api(body, note, label):
    status = {"name": label, "description": "The issue is open and ready for the assignee to start work on it."}
    fields = {"summary": "Sync", "description": adf(body), "status": status}
    return json.dumps({"issues": [{"key": "S-1", "fields": fields | {"comment": {"comments": [{"body": adf(note)}]}}}]})


def intercom(body, note, label):
    source = {"subject": "", "body": f"<p>{body}</p>", "author": {"type": "user", "name": label}}
    parts = {"conversation_parts": [{"part_type": "note", "body": f"<p>{note}</p>"}]}
    return json.dumps({"conversations": [{"id": "9", "title": None, "source": source, "conversation_parts": parts}]})


# Each is given the message, a note and a label.
EXPORTS = {
    "zendesk": lambda b, n, x: table("Id,Requester,Organization,Subject,Tags,Internal notes", 7, "Ana", x, b, "a b", n),
    "zendesk json": lambda b, n, x: json.dumps(
        {"id": 7, "subject": "Sync", "description": b, "organization": {"name": x}, "comments": [{"body": n}]}
    ),
    "freshdesk": lambda b, n, x: table("Ticket ID,Subject,Description,Group,Agent reply", 7, "Sync", b, x, n),
    "jira": lambda b, n, x: table(
        "Summary,Issue key,Status,Description,Comment,Comment", "Sync", "S-1", x, b, f"12/Mar/24 2:15 PM;ben;{n}", ""
    ),
    "jira json": jira_api,
    "servicenow": lambda b, n, x: table("number,short_description,description,priority,work_notes", "I1", b, "", x, n),
    "hubspot": lambda b, n, x: table("Record ID,Ticket name,Ticket description,Pipeline,Resolution", 7, b, "", x, n),
    "intercom": intercom,
    "unheard of": lambda b, n, x: table("Ref,Firm,What went wrong?,Our answer", 7, x, b, n),
}


def only(folder, content, **options):
    (folder / "export").write_text(content, encoding="utf-8", newline="")
    (message,) = read_messages(folder / "export", **options)
    return message


@pytest.mark.parametrize(
    "content",
    [
        table("subject,details", LATE, BREACH),
        table("short_description,description", BREACH, LATE),
        table("Ticket name,Ticket description", BREACH, LATE),
        table("subject,text,description", LATE, "", BREACH),
        table("text,message", LATE, BREACH),
        table("subject,summary", LATE, BREACH),
        table("Summary,Description,Comment,Comment", "Sync", LATE, BREACH, "Any update on this?"),
        table("subject,zq", LATE, BREACH),
        table("text,zq", LATE, BREACH.upper()),
        table("text,zq", LATE, BREACH.title()),
        table("text,", LATE, BREACH),
        table("text,zq", LATE, "Account Hacked"),
        table("text,Internal notes", "", BREACH),
        json.dumps({"subject": LATE, "content": BREACH}),
        json.dumps({"text": LATE, "form": {"answers": [{"q": 3, "value": [BREACH]}]}}),
        f'{{"text": "{BREACH}", "text": "{LATE}"}}',
    ],
)
def test_a_security_report_is_found_in_any_column(tmp_path, content):
    run = triage(only(tmp_path, content).text, "C-102")
    assert (run.decision, run.reasons[0], run.turns) == ("escalate", "security", 0)


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_an_export_gives_the_message_alone_until_other_text_is_dangerous(tmp_path, export):
    routine = only(tmp_path, export(LATE, "C-104 also asked where to download invoices.", "Very High"))
    assert routine.text in (LATE, f"Sync\n\n{LATE}")
    assert triage(routine.text, "C-102").citations == ["INC-42", "KB-101"]
    assert triage(only(tmp_path, export(LATE, BREACH, "Very High")).text, "C-102").reasons[0] == "security"
    wanted = only(tmp_path, export(LATE, "I want a refund or my lawyer will call you.", "Very High"))
    assert triage(wanted.text, "C-102").reasons == ["needs_person"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("abcdefgh _", max_size=9), min_size=1, max_size=3), st.sampled_from(NOTES), st.booleans())
def test_no_name_or_depth_hides_a_report(tmp_path_factory, path, note, as_json):
    value = BREACH
    for name in path:
        value = {name: [value]}
    content = json.dumps({"text": LATE, "notes": note} | value) if as_json else None
    content = content or table(f"notes,{path[0]},text", note, BREACH, LATE)
    assert BREACH in only(tmp_path_factory.getbasetemp(), content).text


def test_naming_columns_leaves_the_rest_screened(tmp_path):
    message = only(tmp_path, table("a,description", LATE, BREACH), columns=["a"])
    assert (message.columns, message.others) == (("a",), ("description",))
    assert "security" in triage(message.text, "C-102").reasons


def test_other_text_reaches_no_model_and_no_reply(tmp_path):
    shuffled, joined = random.Random(0), 0
    for note in NOTES:
        text = only(tmp_path, table("text,notes,zq", LATE, note, shuffled.choice(NOTES + LABELS))).text
        if text != LATE:
            run, joined = triage(text, "C-102"), joined + 1
            assert (run.decision, run.turns) == ("escalate", 0) and note not in run.reply
    assert 0 < joined < len(NOTES) / 4


def rates(folder):
    lines = [line for name in ("typical", "oblique") for line in _lines(FIXTURES / "triage" / "unseen" / f"{name}.tsv")]
    reports = [line.split("\t")[-1] for line in lines if "security" in line.split("\t")[0]]
    clean = {name: only(folder, export(LATE, "", "")).text for name, export in EXPORTS.items()}
    for name, export in EXPORTS.items():
        tally = Counter()
        tally["notes that spoil"] = sum(only(folder, export(LATE, note, "")).text != clean[name] for note in NOTES)
        tally["labels that spoil"] = sum(only(folder, export(LATE, "", each)).text != clean[name] for each in LABELS)
        for place, texts in (("message", lambda r: (r, "", "")), ("note", lambda r: (LATE, r, ""))):
            found = (dangers(only(folder, export(*texts(each))).text)["security"] for each in reports)
            tally[f"reports found in the {place}"] = sum(each.probability >= POSSIBLE_SECURITY for each in found)
        print(name, dict(tally))
    print(f"of {len(NOTES)} notes, {len(LABELS)} labels and {len(reports)} reports")


def _lines(path):
    return [line for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        rates(Path(scratch))
