"""Separate what a question asks from the greetings, timestamps and host names that come with it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from course.retrieval.terms import WORD, everyday, near, one_word_for_login, stem, terms
from course.safety.redaction import redact

MAX_CHARACTERS = 4_000  # What is searched for. Of a longer message, such as a pasted log, that is its two ends.

_PERSON = r"[A-Z][a-z]{1,20}(?: [A-Z][a-z]{1,20})?"
_COURTESY = re.compile(
    rf"\b(?i:thanks|thank you|cheers|regards|best)[,!.]?\s{{1,9}}{_PERSON}\W{{0,9}}$"
    rf"|^\W{{0,9}}(?i:hi|hello|hey|dear) {_PERSON}[,!]"
    rf"|\b(?:(?i:i['’]m|i am|name is|this is) {_PERSON}(?=[,.]| from | and )|{_PERSON} here\b)"
)
_MARKER = re.compile(r"\[(?:secret|email|phone|card|ref)(?:-\d+)?\]")  # What redaction leaves.
# A path, a key=value pair, a time, a version, a generated name or a measurement.
_MACHINE_MADE = re.compile(r"\w[/=:@\\]\S|^/|\d[^-.]*[-.].*[-.]|^[\d.]+%$|^\d\d?$|(?=[a-f]{0,6}\d)[\da-f]{7}")
_THING = re.compile(r"(?i)(?:\b(?:in|on|with|using)(?: the| my| our)?|^my|^our) (?=([a-z]+)\b(?<!ing)(?<!ed)(?!['’]))")
PASTED = re.compile(
    r"\w=|^\W{0,9}\[|\d:\d\d:\d\d|(?i:error|exception|warning|fatal|failed|err!|alert)\]?:"
    r"|\b(?:DEBUG|INFO|WARN|ERROR|FATAL|ALERT)"
)


@dataclass(frozen=True)
class Question:
    text: str
    terms: tuple[str, ...]  # In order, with repeats.
    names: dict[str, str]  # The terms that were written as names, such as Kafka or S3, and how they were written.
    things: frozenset[str]  # The terms that stand where a product would: "in nginx", "on my playstation", "My printer".


def sentences(text: str) -> list[str]:
    """Split after . ? or ! and before a blank line, an item of a list or a row of a table."""
    return [part for part in re.split(r"(?<=[.?!])\s+|\n(?=[-+*|\n]|[ \t]{1,12}[-+*]|\d\d?\. )", text) if part.strip()]


def shortened(text: str) -> str:
    half = MAX_CHARACTERS // 2 - 1
    return text if len(text) <= MAX_CHARACTERS else f"{text[:half]}\n\n{text[-half:]}"


def without_private(text: str) -> str:
    """No page is found by someone's address or secret, and a call that holds the marker of one would be refused."""
    return _MARKER.sub("***", redact(text))  # With nothing in its place, the next word would pass for the secret.


def without_courtesies(text: str) -> str:
    return _COURTESY.sub(" ", without_private(text).strip())


def read_question(text: str, known: Callable[[str], object]) -> Question:
    """`known` says whether the documents hold a term."""
    parts = sentences(without_courtesies(shortened(text)))
    # "Any idea what to look at?" could follow any question.
    parts = [part for part in parts if set(terms(part)) - everyday()] or parts
    found: list[str] = []
    for chunk in one_word_for_login(" ".join(parts)).split():
        # No document holds the name of your host, so its absence says nothing.
        noise = _MACHINE_MADE.search(chunk[:100].strip(".,;:!?\"'()[]`"))
        found += [term for term in _meant(chunk, known) if not noise or (known(term) and not _is_small_number(term))]
    names = {stem(word): word for part in parts for word in _names_in(part) if stem(word) in found}
    names = {term: word for term, word in names.items() if term not in everyday()}
    things = frozenset(stem(word) for part in parts for word in _THING.findall(part))
    return Question(" ".join(parts), tuple(found), names, things)


def _meant(chunk: str, known: Callable[[str], object]) -> Iterator[str]:
    for word in WORD.findall(chunk[:300]):
        whole, *parts = terms(word) or [""]
        if whole and known(whole):
            yield whole  # Without its parts, or CloudFront would count three times.
        elif alike := [term for term in near().get(whole, ()) if known(term)]:
            yield alike[0]
        elif parts or whole in everyday() or not (word.isalpha() and word.islower() and 7 <= len(word) <= 20):
            yield from terms(word)
        elif whole:
            yield next((term for slip in _slips(word) if (term := stem(slip)) and known(term)), whole)


def _slips(word: str) -> Iterator[str]:
    """What a long word may have been, before two letters were swapped, or one was doubled or left out."""
    for i in range(1, len(word) - 1):
        head, letter, tail = word[:i], word[i], word[i + 1 :]
        yield head + tail[0] + letter + tail[1:]
        yield from [head + tail] * (letter == tail[0])
        yield from (head + lost + letter + tail for lost in "aeiou" + letter)


def _is_small_number(term: str) -> bool:
    return term.isdigit() and len(term) != 3  # Three digits may be an HTTP status.


def _names_in(sentence: str) -> list[str]:
    """A capital inside a sentence marks a name, unless a program wrote the sentence or every word has one."""
    words = WORD.findall(sentence)
    if PASTED.search(sentence) or not any(word.islower() for word in words):
        return []
    inside = re.findall(r"(?<=[\w,] )[A-Z][^\W_]+", sentence)
    return inside + [word for word in words if re.search(r"[a-z][A-Z]", word)]
