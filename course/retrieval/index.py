"""Find the passages that bear on a question, with BM25. Lesson 09 builds a small version by hand."""

import math
import re
import threading
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import tantivy

from course.retrieval.documents import Document, markdown_files, read_folder
from course.retrieval.passages import Passage
from course.retrieval.questions import Question, read_question
from course.retrieval.terms import everyday, terms

CANDIDATES = 60  # The passages that BM25 puts forward for a closer look.
EVERYDAY = 0.4  # What a word such as "problem" weighs, beside one such as "quota" that is just as rare here.
_STUB = re.compile(r"(?i)\W{0,9}(?:todo|tbd|coming soon|more information in \w+|(?:see|refer to) (.{1,80}))\W{0,9}")


@dataclass(frozen=True)
class Hit:
    document: Document
    passage: Passage
    score: float  # For ranking. It means nothing outside this one search.
    margin: float = -math.inf  # How far above its scorer's bar the passage is. Below zero, it is no answer.
    replaces: tuple[str, ...] = ()  # The retired documents that matched too, and that this one stands in for.


# Given BM25's candidates, if any, a scorer returns the hits worth keeping, in its own order and with their margins.
Scorer = Callable[["Index", Question, list[Hit]], list[Hit]]


class BM25:
    """The library, behind the two things that we ask of it."""

    def __init__(self, texts: Iterable[Sequence[str]]) -> None:
        builder = tantivy.SchemaBuilder()
        builder.add_text_field("terms", tokenizer_name="whitespace", index_option="freq")
        builder.add_unsigned_field("number", fast=True)
        self.schema = builder.build()
        index = tantivy.Index(self.schema)
        writer = index.writer(1_000_000_000, 1)  # One thread and one segment, so that ties always fall the same way.
        for number, text in enumerate(texts):
            entry = tantivy.Document()
            entry.add_text("terms", " ".join(text))
            entry.add_unsigned("number", number)
            writer.add_document(entry)
        writer.commit()
        writer.wait_merging_threads()
        index.reload()
        self.searcher = index.searcher()

    def best(self, wanted: Iterable[str], limit: int) -> dict[int, float]:
        """The scores of the best texts, by their position."""
        any_term = [(tantivy.Occur.Should, tantivy.Query.term_query(self.schema, "terms", t, "freq")) for t in wanted]
        hits = self.searcher.search(tantivy.Query.boolean_query(any_term), limit, count=False).hits
        return {address.doc: round(score, 4) for score, address in hits}

    def holding(self, term: str) -> int:
        """How many texts hold a term."""
        return self.searcher.doc_freq("terms", term)


class Index:
    """Documents that can be searched, and fetched by id."""

    def __init__(self, documents: Iterable[Document], problems: Sequence[str] = ()) -> None:
        self.problems = problems  # One line for each file that was skipped.
        self.documents = _with_retirements([document for document in documents if not document.draft])
        self._folded = {id.casefold(): document for id, document in self.documents.items()}
        self.subjects = {term for document in self.documents.values() for term in terms(label_of(document))}
        self.passages = [
            (d, p) for d in self.documents.values() for p in d.passages if d.retired or not self._is_stub(p)
        ]
        self.bm25 = BM25(terms(f"{label_of(d, passage)}\n{passage.plain}") for d, passage in self.passages)
        self._ranked = lru_cache(maxsize=32)(self._rank)  # One message is searched for several times.
        self._counts: dict[str, Counter[str]] = {}

    def get(self, id: str) -> Document | None:
        return self.documents.get(id) or self._folded.get(id.strip().casefold())

    def search(self, text: str, limit: int = 3, scorer: Scorer | None = None) -> list[Hit]:
        """The best passage of each of the best documents."""
        return self._ranked(text, scorer)[:limit]

    def _rank(self, text: str, scorer: Scorer | None) -> list[Hit]:
        question = self.read(text)
        hits = self.candidates(question)
        if scorer and question.terms and self.passages:
            hits = scorer(self, question, hits)
        return self._replacements_first(hits)

    def read(self, text: str) -> Question:
        text = re.sub(r"\b[A-Za-z]{1,9}-\d{1,9}\b", lambda m: _one_word(m[0]) if self.get(m[0]) else m[0], text)
        return read_question(text, self.bm25.holding)

    def candidates(self, question: Question) -> list[Hit]:
        """BM25's best passages. It can be won by repeating one word, so holding all the words earns more."""
        weights, hits = self.weights(question), []
        scores = self.bm25.best(weights, CANDIDATES)
        for number in sorted(scores):
            document, passage = self.passages[number]
            covered = share(weights, set(terms(f"{label_of(document, passage)}\n{passage.plain}")))
            hits.append(Hit(document, passage, round(scores[number] / max(scores.values()) + covered, 4)))
        return sorted(hits, key=lambda hit: -hit.score)  # The sort is stable, so a tie goes to the earlier path.

    def weights(self, question: Question) -> dict[str, float]:
        """What each term of a question is worth: more if few passages hold it, and most if none does."""
        weights = {}
        for term in dict.fromkeys(question.terms):
            rarity = math.log((len(self.passages) + 1) / (self.bm25.holding(term) + 0.5))
            weights[term] = math.sqrt(rarity) * EVERYDAY ** ((term in everyday()) + self.is_chatter(term))
        return weights

    def is_chatter(self, term: str) -> bool:
        """An everyday word that no document uses, such as "lately", is only the asker's way of putting it."""
        return term in everyday() and not self.bm25.holding(term)

    def counts(self, document: Document) -> Counter[str]:
        """How often a whole document uses each term."""
        if document.id not in self._counts:
            self._counts[document.id] = Counter(terms(f"{label_of(document)}\n{document.plain}"))
        return self._counts[document.id]

    def _is_stub(self, passage: Passage) -> bool:
        """A placeholder, or a mere pointer to another page, is short and so scores well. "See a doctor" is neither."""
        found = _STUB.fullmatch(passage.plain)
        return not passage.plain or (found is not None and self.subjects.issuperset(terms(found[1] or "")))

    def _replacements_first(self, hits: list[Hit]) -> list[Hit]:
        """One hit for each document. A replacement is put above what it retires, whatever either of them scored."""
        best = {hit.document.id: hit for hit in reversed(hits)}
        ranked: dict[str, Hit] = {}
        for hit in hits:
            id = hit.document.id
            if hit.document.retired and id not in ranked and (new := self.current(hit.document)):
                own = ranked.get(new.id) or best.get(new.id) or Hit(new, new.passages[0], hit.score)
                score, margin = max(own.score, hit.score), max(own.margin, hit.margin)
                ranked[new.id] = Hit(new, own.passage, score, margin, (*own.replaces, id))
            ranked.setdefault(id, hit)
        return list(ranked.values())

    def current(self, document: Document) -> Document | None:
        """The end of a chain of replacements, or None if it breaks off or runs in a circle."""
        seen = set()
        while document.retired:
            seen.add(document.id)
            successor = self.get(document.replaced_by)
            if successor is None or successor.id in seen or not (successor.passages or successor.retired):
                return None
            document = successor
        return document


def share(weights: dict[str, float], present: Container[str]) -> float:
    """How much of a question, by weight, is among these terms: from 0 to 1."""
    return sum(weight for term, weight in weights.items() if term in present) / sum(weights.values())


def label_of(document: Document, passage: Passage | None = None) -> str:
    """Where a passage stands. Without that, "Run it again" could be about anything."""
    id = _one_word(document.id) if document.id != document.path else ""
    return "\n".join([id, document.path.rpartition(".")[0], document.title, *(passage.headings if passage else ())])


def as_read(hit: Hit) -> str:
    """A passage as an embedding model or a reranker is given it."""
    return f"{' > '.join([hit.document.title, *hit.passage.headings])}\n{hit.passage.plain}"


def _one_word(id: str) -> str:
    """Or the runbook RB-502 would be found by everyone with a 502 error."""
    return re.sub(r"-(?=\d)", "", id)


def _with_retirements(documents: list[Document]) -> dict[str, Document]:
    """Either side can declare a retirement: the old page with `replaced_by`, or the new one with `replaces`."""
    successors = {old.casefold(): new.id for new in documents for old in new.replaces if old != new.id}
    return {
        d.id: replace(d, retired=True, replaced_by=d.replaced_by or new)
        if (new := successors.get(d.id.casefold()))
        else d
        for d in documents
    }


_indexing = threading.Lock()


def index_of(folder: str | Path) -> Index:
    """The index of a folder. It is built once, and again whenever a file is added, changed or deleted."""
    folder = Path(folder).expanduser().absolute()
    files = markdown_files(folder)
    with _indexing:
        return _built(folder, files)


@lru_cache(maxsize=4)
def _built(folder: Path, files: object) -> Index:
    return Index(*read_folder(folder))
