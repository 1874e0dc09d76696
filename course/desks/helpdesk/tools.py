"""The help desk's own tool, the document search. The tools that reach the platform are in `course.desks.platform`."""

import re
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from course.desks.helpdesk.problems import subjects
from course.faults import replaced
from course.retrieval.documents import Passage, joined
from course.retrieval.index import Hit, Index, Judge
from course.retrieval.questions import MAX_CHARACTERS
from course.tools import Tool

WHOLE_CHARACTERS = 1_800  # A document up to this long is shown whole.
NEARLY = 0.7  # A runner-up is worth a look if it scores this share of the best.
TIED = 0.93
NOTHING = "No document covers part of this. Ask about that part by itself, or take it to a person."

_REMEDY = re.compile(r"(?i)\b(?:mitigat|remed|resolution|solution|fix\b|what to do|workaround|diagnos)")


def search_documents(
    query: Annotated[str, Field(max_length=2 * MAX_CHARACTERS)], *, index: Index, judge: Judge
) -> list[dict[str, Any]]:
    """Search the documents. The best match comes first, and what does not bear on the query is left out."""
    hits = index.search(query, limit=6, judge=judge)
    if not hits or hits[0].margin < 0:
        return [{"found": False, "notice": NOTHING}]
    best = hits[0]
    if best.document.retired:  # A replacement would have stood above it.
        return [
            {
                "found": False,
                "retired": best.document.id,
                "notice": f"{_name(best)} is retired, and nothing replaces it.",
            }
        ]
    # A retired page's text is never shown: what a model has not read, it cannot pass on.
    others = [
        hit for hit in hits[1:] if hit.score >= NEARLY * best.score and hit.margin > -1 and not hit.document.retired
    ]
    records = [_record("Source", best, excerpt(best))]
    records += [_record("See also", hit, joined([hit.passage])) for hit in others[:2]]
    if others and len(subjects(query)) > 2 and _tied(index, query, best, others[0]):
        records[0]["equally_likely"] = f"{_name(best)} and {_name(others[0])}"
    if retired := [hit for hit in hits if hit.document.id in best.replaces and hit.margin >= 0]:
        changes = (f"{_name(hit)} is retired, and {best.document.id} replaces it." for hit in retired)
        records[0] |= {"replaces": [hit.document.id for hit in retired], "notice": "\n".join(changes)}
    return records


def _tied(index: Index, query: str, first: Hit, second: Hit) -> bool:
    """Whether two documents score alike, and no word of the query tells them apart."""
    ours, theirs = index.counts(first.document), index.counts(second.document)
    same = all((term in ours) == (term in theirs) for term in subjects(query))
    return same and second.margin >= 0 and second.score >= TIED * first.score and not first.replaces


def excerpt(hit: Hit) -> str:
    """A short document whole. Of a long one, the passage that matched, and then the next thing that a reader needs."""
    passages = hit.document.passages
    if len(passages) < 20 and len(hit.document.text) <= WHOLE_CHARACTERS:
        return hit.document.text
    later = passages[passages.index(hit.passage) + 1 :]
    # In a runbook, the passage that matches describes the symptom. Elsewhere, it may only introduce the steps.
    remedies: dict[tuple[str, ...], Passage] = {}
    for passage in later[:12]:
        if _REMEDY.search(" ".join(passage.headings[-2:])) and passage.headings != hit.passage.headings:
            remedies.setdefault(passage.headings[:1], passage)
    rest = [passage for passage in later[:1] if passage.headings[: len(hit.passage.headings)] == hit.passage.headings]
    return joined(list(dict.fromkeys([hit.passage, *rest, *remedies.values()]))[:3])


def _name(hit: Hit) -> str:
    return f"{hit.document.id} ({hit.document.title})"


def _record(label: str, hit: Hit, text: str) -> dict[str, Any]:
    return {"id": hit.document.id, "title": hit.document.title, "source": f"{label}: {_name(hit)}", "text": text}


# The deadline allows for the reranker on a busy machine.
_DESCRIBED = Tool(partial(search_documents, index=None, judge=None), seconds=60)  # type: ignore[arg-type]


def search_tool(index: Index, judge: Judge) -> Tool:
    """The search, over these documents. A model chooses the query and nothing else."""
    return replaced(_DESCRIBED, partial(search_documents, index=index, judge=judge))
