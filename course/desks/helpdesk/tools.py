"""The help desk's own tool, the document search. The tools that reach the platform are in `course.desks.platform`."""

import json
import math
import re
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from course.context import RESULT_CHARACTERS
from course.desk import replaced
from course.retrieval.index import Hit, Index, Scorer
from course.retrieval.passages import Passage, joined
from course.retrieval.questions import MAX_CHARACTERS
from course.tools import Tool

SHOWN = 4  # Documents in one result.
FITS = 0.5  # The score of a passage that just clears its scorer's bar.
WHOLE_CHARACTERS = 1_800  # A document up to this long is shown whole.
MOST_QUOTED = 5_000  # Characters of one document, with its addresses and tags.

_REMEDY = re.compile(r"(?i)\b(?:mitigat|remed|resolution|solution|fix\b|what to do|workaround|diagnos)")


def search_documents(
    query: Annotated[str, Field(max_length=2 * MAX_CHARACTERS)], *, index: Index, scorer: Scorer
) -> list[dict[str, Any]]:
    """Search the documents by keyword. A score says how many of the words match, from 0 to 1."""
    hits = index.search(query, limit=2 * SHOWN, scorer=scorer)
    replaced_ids = {id for hit in hits for id in hit.replaces}
    records = [_record(hit, hits) for hit in hits if hit.document.id not in replaced_ids][:SHOWN]
    while len(json.dumps(records, ensure_ascii=False)) > RESULT_CHARACTERS - 100 and len(records) > 1:
        records.pop()  # Or the model could select a passage that was cut from its context.
    return records


def _record(hit: Hit, hits: list[Hit]) -> dict[str, Any]:
    about = {"title": hit.document.title, "score": _score(hit)}
    if hit.document.retired:  # Its text is never shown, so it can never be passed on.
        return {"retired": hit.document.id, **about, "notice": f"{_name(hit)} is retired, and nothing replaces it."}
    record = {"id": hit.document.id, **about, "text": excerpt(hit)}
    # The change is worth telling if the question is about the old page, and not if it merely shares a word with it.
    if old := [each for each in hits if each.document.id in hit.replaces and each.score >= hit.score]:
        changes = (f"{_name(each)} is retired, and {hit.document.id} replaces it." for each in old)
        record |= {"replaces": [each.document.id for each in old], "notice": "\n".join(changes)}
    return record


def _score(hit: Hit) -> float:
    """From 0 to 1, since a model takes a negative number for a no. Rounded down, so that no hit is lifted to `FITS`."""
    return math.floor(100 * min(max(FITS + hit.margin, 0), 1)) / 100


def excerpt(hit: Hit) -> str:
    """A short document whole. Of a long one, the passage that matched, and then the next thing that a reader needs."""
    passages = hit.document.passages
    if len(passages) < 20 and len(hit.document.plain) <= WHOLE_CHARACTERS and len(hit.document.text) <= MOST_QUOTED:
        return hit.document.text
    later = passages[passages.index(hit.passage) + 1 :]
    # In a runbook, the passage that matches describes the symptom. Elsewhere, it may only introduce the steps.
    remedies: dict[tuple[str, ...], Passage] = {}
    for passage in later[:12]:
        if _REMEDY.search(" ".join(passage.headings[-2:])) and passage.headings != hit.passage.headings:
            remedies.setdefault(passage.headings[:1], passage)
    rest = [passage for passage in later[:1] if passage.headings[: len(hit.passage.headings)] == hit.passage.headings]
    chosen = list(dict.fromkeys([hit.passage, *rest, *remedies.values()]))[:3]
    while len(chosen) > 1 and len(joined(chosen)) > MOST_QUOTED:
        del chosen[1]
    return joined(chosen)


def _name(hit: Hit) -> str:
    return f"{hit.document.id} ({hit.document.title})"


# The deadline allows for the reranker on a busy machine.
_DESCRIBED = Tool(partial(search_documents, index=None, scorer=None), seconds=60)  # type: ignore[arg-type]


def search_tool(index: Index, scorer: Scorer) -> Tool:
    """The search, over these documents. A model chooses the query and nothing else."""
    return replaced(_DESCRIBED, partial(search_documents, index=index, scorer=scorer))
