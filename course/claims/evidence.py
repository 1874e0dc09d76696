"""Turn tool results into facts: one for each sentence of prose, and one for the short fields of each record."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Any

from course import vocabulary
from course.claims.clauses import Clause, clauses
from course.claims.wording import content, follows, plain

_FACTS_PER_WORD = 50  # A word in more facts than this tells us little, and the cap keeps the work linear.


@dataclass(frozen=True)
class Fact:
    parts: tuple[Clause, ...] = ()
    words: frozenset[str] = frozenset()  # Its own meanings, and those that they imply.
    subject: frozenset[str] = frozenset()  # The meanings in its record's title and short fields.
    nearby: frozenset[str] = frozenset()  # Both of those, and the meanings in the sentences on either side.
    case: frozenset[str] = frozenset()  # What its "if" says that those sentences do not.
    other_cases: frozenset[str] = frozenset()  # What their "if" says that it does not.
    is_advice: bool = True  # An article tells what to do. Any other record tells what is so.


@dataclass(frozen=True)
class Evidence:
    sentences: frozenset[str]
    facts: dict[str, list[Fact]]  # For each meaning, the facts that hold it.
    words: frozenset[str]
    exact: frozenset[str]
    fields: frozenset[str]  # Short values, such as a plan, and their meanings.
    names: frozenset[str]  # The meanings in the customer's name, which may stand anywhere.
    statuses: dict[str, set[str]]  # For each service, incident or ticket, its statuses.
    asked: frozenset[str] = frozenset()


def read(results: Iterable[Any], asked: str) -> Evidence:
    known = _read(json.dumps(list(results), default=str, skipkeys=True))
    return replace(known, asked=_implied(content(plain(vocabulary.tidy(asked)))))


@lru_cache(maxsize=64)
def _read(results: str) -> Evidence:
    facts: list[Fact] = []
    fields: set[str] = set()
    names: set[str] = set()
    statuses: dict[str, set[str]] = {}
    for record in _records(json.loads(results)):
        short = dict.fromkeys(pair for pair in record if len(pair[1].split()) <= 3 and pair[0] not in ("title", "text"))
        # "97, 97 cpu, 97 percent"
        labels = [*clauses(", ".join(f"{value} {word}" for key, value in short for word in ["", *key.split("_")]))]
        values = dict(record)
        fields.update((plain(text) for pair in short for text in pair), *(clause.words for clause in labels))
        subject = _implied(content(plain(values.get("title", ""))), *(clause.words for clause in labels))
        facts.append(Fact(tuple(labels), subject, subject, subject, is_advice="text" in values))
        facts += [fact for pair in record if pair not in short for fact in _prose(pair[1], subject, "text" in values)]
        if "plan" in values:  # A customer is no service.
            names.update(content(plain(values.get("name", ""))))
        elif state := next(filter(None, map(values.get, ("status", "state", "health", "found"))), ""):
            for name in (value for key, value in record if key in ("service", "id", "name") or key.endswith("_id")):
                statuses.setdefault(plain(name), set()).add("missing" if state == "False" else plain(state))
    index: dict[str, list[Fact]] = {}
    for fact in facts:
        for word in fact.words.union(*(part.exact for part in fact.parts)):
            if len(index.setdefault(word, [])) < _FACTS_PER_WORD:
                index[word].append(fact)
    parts = [part for fact in facts for part in fact.parts]
    quotes, exact = frozenset(p.sentence for p in parts), frozenset(key for p in parts for key in p.exact)
    return Evidence(quotes, index, frozenset(index), exact, frozenset(fields), frozenset(names), statuses)


def _prose(text: str, subject: frozenset[str], advice: bool) -> Iterator[Fact]:
    sentences = [(), *(tuple(parts) for _, parts in groupby(clauses(text), lambda clause: clause.sentence)), ()]
    for before, parts, after in zip(sentences, sentences[1:], sentences[2:], strict=False):
        own, beside = _implied(*(p.words for p in parts)), _implied(*(p.words for p in before + after))
        case, others = (frozenset().union(*(p.condition for p in each)) for each in (parts, before + after))
        yield Fact(parts, own, subject, own | subject | beside, case - beside - subject, others - own - subject, advice)


def _implied(*groups: Iterable[str]) -> frozenset[str]:
    """These meanings and what goes without saying: a link that expires is valid until then."""
    words = frozenset[str]().union(*groups)
    return words | follows(words, "implies") | follows(words, "rules_out")


def _records(data: Any) -> Iterator[list[tuple[str, str]]]:
    """The keys and plain values of every object in some JSON, however deep."""
    pending = [{"": data}]
    while pending:
        values, record = list(pending.pop().items()), []
        for key, value in values:
            if isinstance(value, list):
                values += [(key, inner) for inner in value]
            elif isinstance(value, dict):
                pending.append(value)
            elif value is not None:
                record.append((key, str(value)))
        yield record
