"""Separate what a question asks from the greetings, timestamps and host names that come with it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from course.terms import WORD, everyday, stem, terms

MAX_CHARACTERS = 4_000  # What is searched for. Of a longer message, such as a pasted log, that is its two ends.

_PERSON = r"[A-Z][a-z]{1,20}(?: [A-Z][a-z]{1,20})?"
_COURTESY = re.compile(
    rf"\b(?i:thanks|thank you|cheers|regards|best)[,!.]?\s{{1,9}}{_PERSON}\W{{0,9}}$"
    rf"|^\W{{0,9}}(?i:hi|hello|hey|dear) {_PERSON}[,!]"
    rf"|\b(?:(?i:i['’]m|i am|name is|this is) {_PERSON}(?=[,.]| from | and )|{_PERSON} here\b)"
    r"|\[(?:secret|email|phone|card)\]"  # What redaction leaves.
)
# A path, a key=value pair, a time, a version, a generated name or a measurement.
_MACHINE_MADE = re.compile(r"\w[/=:@\\]\S|^/|\d[^-.]*[-.].*[-.]|^[\d.]+%$|^\d\d?$|(?=[a-f]{0,6}\d)[\da-f]{7}")
_PASTED = re.compile(
    r"\w=|^\W*\[|(?i:error|exception|warning|fatal|failed|err!|alert)\]?:|\b(?:ERROR|WARN|FATAL|ALERT)"
)


@dataclass(frozen=True)
class Question:
    text: str
    terms: tuple[str, ...]  # In order, with repeats.
    names: dict[str, str]  # The terms that were written as names, such as Kafka or S3, and how they were written.


def sentences(text: str) -> list[str]:
    """Split after . ? or ! and before a blank line, an item of a list or a row of a table."""
    return [part for part in re.split(r"(?<=[.?!])\s+|\n(?=[-+*|\n]|[ \t]{1,12}[-+*]|\d\d?\. )", text) if part.strip()]


def read_question(text: str, known: Callable[[str], object]) -> Question:
    """`known` says whether the documents hold a term."""
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n\n{text[-MAX_CHARACTERS // 2 :]}"
    parts = sentences(_COURTESY.sub(" ", text.strip()))
    # "Any idea what to look at?" could follow any question.
    parts = [part for part in parts if set(terms(part)) - everyday()] or parts
    found: list[str] = []
    for chunk in " ".join(parts).split():
        # No document holds the name of your host, so its absence says nothing.
        noise = _MACHINE_MADE.search(chunk[:100].strip(".,;:!?\"'()[]`"))
        found += [term for term in terms(chunk) if not noise or (known(term) and not _is_small_number(term))]
    names = {stem(word): word for part in parts for word in _names_in(part) if stem(word) in found}
    return Question(" ".join(parts), tuple(found), {t: word for t, word in names.items() if t not in everyday()})


def _is_small_number(term: str) -> bool:
    return term.isdigit() and len(term) != 3  # Three digits may be an HTTP status.


def _names_in(sentence: str) -> list[str]:
    """A capital inside a sentence marks a name, unless a program wrote the sentence or every word has one."""
    words = WORD.findall(sentence)
    if _PASTED.search(sentence) or not any(word.islower() for word in words):
        return []
    inside = re.findall(r"(?<=[\w,] )[A-Z][^\W_]+", sentence)
    return inside + [word for word in words if re.search(r"[a-z][A-Z]", word)]
