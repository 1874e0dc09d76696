"""An on-call reply states no id, figure, status or action that its run did not read.

An engineer's diagnosis may reason beyond the evidence, so this is looser than the check on a customer's reply. It is
stricter on status, which belongs to one service in one environment.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from course.claims import costly
from course.claims.clauses import clauses
from course.claims.evidence import read
from course.desks.platform import environments_in, incidents_in, services_in
from course.desks.platform.records import INCIDENT
from course.desks.platform.tools import RESTART_HELPS
from course.desks.platform.wording import pattern
from course.retrieval.terms import everyday, terms, with_near
from course.run import Run

MEANS = {  # What a reply says, and the statuses that make it true.
    r"healthy|operational|fine|ok|okay|stable|normal|recovered|up(?! to\b| but| by)|back(?! to [0-9]|-)|online|green"
    r"|working(?! on)|(?:running|operating|serving) (?:normally|fine|again)": {"healthy"},
    r"down(?! to\b)|offline|unavailable|crash[- ]?looping|crashing|dead": {"down"},
    r"wedged|stuck|hung": {"wedged"},
    r"saturated|overloaded": {"saturated"},
    r"degraded": {"degraded"},
    r"open|ongoing|active|unresolved": {"open", "monitoring"},
    r"monitoring|monitored": {"monitoring"},
    r"resolved|closed|fixed|over|mitigated": {"resolved"},
}
_STATUS = re.compile(
    r"(?:\b(?:is|are|was|has|have|remains?|looks?|seems?|appears?|shows?|reports?|came|went)(?P<short>n't)?|'s|:)"
    r"(?P<between>(?: (?:not|no longer|now|still|already|all|been|being|to be|as|an?|\w+ly)){0,3})"
    rf" (?P<state>{'|'.join(MEANS)}|sev ?[0-9])\b"
)
_DONE = re.compile(
    r"(?:\b(?:i|we)(?:'ve|'ll|'m| have| will| am)?|\b(?:has|have) been|\b(?:was|were)|^|successfully)"
    r"(?: ?(?:just|now|already|also|successfully))* ?\b(?P<verb>restarted|(?<=m )restarting|rebooted|bounced"
    r"|resolved|closed|rolled back|scaled|approved|proposed|saved|paged|(?<=ll )(?:restart|resolve|scale|roll))\b"
    r"|\b(?P<noun>restart) (?:is |was |has been |has )?(?:done|complete|succe|worked|under ?way|in progress|initiated)"
)
_SUPPOSED = re.compile(r"\b(?:if|whether|once|when|until|unless|(?:check|confirm|verify|sure) that)\b[^,]*$")
_NUMBER = r"[0-9]+(?:[.,][0-9]+)*"
_LITERAL = re.compile(
    rf"https?://[^\s\"]*\w|\b(?:apr-\w+|[a-z]{{2,4}}-[0-9]+)|(?<![\w.]){_NUMBER}(?: (?:second|minute|hour|day))?"
)
_PAUSE = re.compile(r"[,;]| but | and | while ")
_PRONOUN = r"(?:^|[,;(] ?|\b(?:and|but|so|that|because|as) )(?:it|which|(?:the |its )?(?:service|incident|status))? ?$"


def faults_in(reply: str, run: Run) -> list[str]:
    """One sentence for each fault. An empty list means that the reply may go out."""
    evidence = list(run.evidence.values())
    rows = [row for result in evidence for row in (result if isinstance(result, list) else [result])]
    rows = [row for row in rows if isinstance(row, dict)]
    for quotation in sorted(_quotable(rows), key=len, reverse=True):
        reply = reply.replace(quotation, " ")
    unread = _literals(reply) - _literals(json.dumps(evidence, ensure_ascii=False), every_number=True)
    faults = [f'"{literal}" is in no evidence' for literal in sorted(unread)]
    faults += [*_wrong_statuses(reply, rows), *_invented_actions(reply, run), *_bad_advice(reply, rows)]
    known = read(evidence, run.text)
    for clause in clauses(reply):  # As at every desk: no request for a secret, and no deed or promise of our own.
        faults += costly.secrets(clause, known)
        noted = "note" in clause.text and run.results("save_note")
        if re.search(r"\b(?:i|we)\b", clause.text) and not (noted or clause.text.endswith(" nothing")):
            faults += [*costly.actions(clause, known), *costly.promises(clause, known)]
    return list(dict.fromkeys(faults))


def _bad_advice(reply: str, rows: list[dict[str, Any]]) -> Iterator[str]:
    """A restart that the tool would refuse must not be advised, nor a cause stated that nothing points to."""
    statuses = {row["status"] for row in rows if "version" in row and "id" not in row}
    seen = with_near(terms(json.dumps(rows, ensure_ascii=False)))
    for sentence in re.split(r"(?<=[.!?;])\s+|\n", reply.replace("’", "'").casefold()):
        advised = pattern("advises_restart").search(sentence) and not pattern("not").search(sentence)
        if advised and statuses and statuses.isdisjoint(RESTART_HELPS):
            yield f'"{sentence[:80]}" advises a restart of a service that is {min(statuses)}'
        cause = None if pattern("hedged").search(sentence) else pattern("cause").search(sentence)
        if cause and len((words := {*terms(cause[1])} - everyday()) & seen) < len(words) / 2:
            yield f'"{cause[0]}" is a cause that no evidence gives'


def _literals(text: str, every_number: bool = False) -> set[str]:
    """The ids, links and figures in a text. A length of time keeps its unit: 10 replicas are not 10 minutes."""
    text = re.sub(r"(?m)^[ \t]{0,9}[0-9]{1,2}[.)] ", "", text.casefold())  # The numbers of a list claim nothing.
    found = {*incidents_in(text), *_LITERAL.findall(INCIDENT.sub(" ", text))}
    found |= {*re.findall(_NUMBER, text)} if every_number else set()
    return {literal.replace(",", "") for literal in found}


def _quotable(rows: list[dict[str, Any]]) -> Iterator[str]:
    """The platform's own prose may be repeated. What anyone could have written must stand in quotation marks."""
    for row in rows:
        yield from (row[key] for key in ("remedy", "otherwise", "symptoms", "resolution") if key in row)
        yield from (f'"{row[key]}"' for key in ("message", "saved", "title", "summary") if key in row)
        yield from (f'"{note["text"]}"' for note in row.get("notes", ()))
        yield from [f"({row['title']})"] if "remedy" in row else [row["summary"]] if "summary" in row else []


def _wrong_statuses(reply: str, rows: list[dict[str, Any]]) -> Iterator[str]:
    services = {(row["service"], row["environment"]): row for row in rows if "version" in row and "id" not in row}
    incidents = {row["id"]: row for row in rows if "severity" in row}  # In both, the latest read wins.
    subject, ids = [*dict.fromkeys(name for name, _ in services)][:1], [*incidents][:1]
    for sentence in map(str.casefold, re.split(r"(?<=[.!?])\s|\n", reply.replace("’", "'").replace("*", ""))):
        position = 0
        for found in _STATUS.finditer(sentence):
            before, position = sentence[position : found.start()][-300:], found.end()
            subject, ids = services_in(before) or subject, incidents_in(before) or ids
            if _SUPPOSED.search(sentence, max(0, found.start() - 300), found.start()):
                continue
            state = found["state"]
            true_of = next((m for words, m in MEANS.items() if re.fullmatch(words, state)), {state.replace(" ", "")})
            of_incident = bool(true_of & {"open", "monitoring", "resolved"}) or state.startswith("sev")
            if of_incident:
                records = [incidents.get(id, {}) for id in ids] or [{}]
            elif re.search(r"\b(?:everything|all|every|other|both)\b", before) and not services_in(before):
                records = [{}]
            elif services_in(before) or re.search(_PRONOUN, before) or incidents_in(before):
                where = environments_in(_PAUSE.split(before)[-1] + _PAUSE.split(sentence[position : position + 60])[0])
                first = [next((key for key in services if key[0] == name), (name, "")) for name in subject]
                records = [services.get(key, {}) for key in [(n, e) for n in subject for e in where] or first] or [{}]
            elif true_of & {"healthy", "down", "degraded"} and not re.search(r"\b(?:cpu|queue|job|process)", before):
                records = [{}]  # A service that we do not know, so nothing can have been read about it.
            else:
                continue
            denied = bool(found["short"]) or re.search(r"\b(?:not|no longer)\b", found["between"]) is not None
            for row in records:
                if not row or denied == bool(true_of & {row["status"], row.get("severity", "").casefold()}):
                    yield f'"{before[-40:].strip()} {found[0].strip()}" is not a status that this run read'
        subject, ids = services_in(sentence[position:]) or subject, incidents_in(sentence[position:]) or ids


def _invented_actions(reply: str, run: Run) -> Iterator[str]:
    """A draft is written only by a run that proposed nothing, so the one thing it can have done is to save a note."""
    resolved = any(row.get("status") == "resolved" for row in run.results("get_incident"))
    for sentence in re.split(r"(?<=[.!?])\s+|\n", reply.replace("’", "'").casefold()):
        for found in _DONE.finditer(sentence):
            history = resolved and re.match(r"was|were|has|have", found[0]) and found["verb"] != "restarted"
            true = history or (found["verb"] == "saved" and run.results("save_note"))
            unsaid = _SUPPOSED.search(sentence, max(0, found.start() - 300), found.start())
            if not (true or unsaid or re.search(r"\b(?:nothing|no \w+) $", sentence[: found.start()][-40:])):
                yield f'"{found[0].strip()}" claims an action that this run did not take'
