"""One message may hold two problems, or one problem and a story. The offline stand-in tells them apart here."""

import re

from course.retrieval.index import Hit, Index
from course.retrieval.questions import PASTED, shortened
from course.retrieval.relevance import by_keywords, missing_names
from course.retrieval.terms import everyday, terms

MOST_PROBLEMS, MOST_PIECES = 4, 12
CLEARLY = 0.05  # A sentence that is taken out of its message has to clear the bar by this much.

# The writer says that another problem begins here,
_ANOTHER = re.compile(
    r"(?i)(?:[.?!;,]\s+(?:and )?|\n| and )(?:also|separately|second(?:ly)?[,:]|plus,|unrelated|by the way|btw"
    r"|(?:another|second|one more) (?:thing|question|problem|issue))\W|(?:^|\s)\(?[1-4]\)\s|(?:^|\n)[1-4]\.\s"
)
# or one may begin here.
_PERHAPS = re.compile(r"(?i)(?<=[.?!;])\s+|\n|,? and (?=(?:my|our|the|i|we|how|what|where|why|when|can|is|now)\b)")
_FIELD = re.compile(r"(?<=:) |(?<=\]) |(?=\")")  # Between the parts of a line that a program wrote.


def pieces(text: str) -> list[str]:
    """A message's sentences, lines and clauses."""
    return [piece.strip() for piece in _PERHAPS.split(text) if piece.strip()]


def subjects(text: str) -> set[str]:
    return set(terms(text)) - everyday()


def problems_in(text: str, index: Index) -> list[str]:
    """A query for each problem."""
    text = shortened(text)
    announced = [part for part in _ANOTHER.split(text) if subjects(part)] or [text]
    found = [_sharpened(problem, index) for part in announced[:MOST_PROBLEMS] for problem in _split(part, index)]
    return list(dict.fromkeys(found))[:MOST_PROBLEMS]


def _split(text: str, index: Index) -> list[str]:
    """Two clauses are two problems when each has an answer, and no document answers both."""
    parts = pieces(text)
    if not 2 <= len(parts) <= MOST_PIECES:
        return [text.strip()]
    problems, answered = [parts[0]], _answers(parts[0], index).keys()
    for part in parts[1:]:
        own = _answers(part, index, CLEARLY).keys() if len(terms(part)) > 1 and _stands_alone(part) else None
        if own and answered and not answered & _answers(part, index).keys():
            problems.append(part)
        else:
            problems[-1] += f"\n\n{part}"
        answered = _answers(problems[-1], index).keys()
    return problems if len(problems) > 1 else [text.strip()]


def _stands_alone(part: str) -> bool:
    return bool(subjects(part)) and not re.search(r"(?i)\b(?:it|its|them|they|that|those|tried|already)\b", part)


def _sharpened(text: str, index: Index) -> str:
    """A story dilutes the question or the error in it. Ask that alone, if its answer fits the story's names."""
    lines = pieces(text)
    fields = [field for line in lines if PASTED.search(line) for field in _FIELD.split(line)]
    if len(lines + fields) < 2 or _answers(text, index):
        return text
    whole, pasted = index.read(text), PASTED.search(text)
    for parts in lines, fields:  # A whole line first: the field that is left out may be the one that names the error.
        found: list[tuple[float, str]] = []
        for part in [*parts[:MOST_PIECES], *parts[MOST_PIECES:][-MOST_PIECES:]]:
            # A statement may be mere background, so it needs more than a question or a pasted error does.
            needed = CLEARLY if pasted or re.search(r"[?:`\"]", part) else 3 * CLEARLY
            hits = _answers(part, index, needed).values() if len(subjects(part)) > 1 else ()
            found += [(hit.margin, part) for hit in hits if not missing_names(index, whole, hit)]
        if found:
            return max(found)[1]
    return text


def _answers(query: str, index: Index, margin: float = 0) -> dict[str, Hit]:
    return {hit.document.id: hit for hit in index.search(query, 6, by_keywords) if hit.margin >= margin}
