"""Find the passages that bear on a question, with BM25. Lesson 09 builds a small version by hand."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import tantivy

from course.documents import Document, Passage, markdown_files, read_folder
from course.terms import terms

CANDIDATES = 60  # Passages that a search looks at more closely.
MAX_TERMS = 200  # Different terms in one question. A pasted log adds nothing after these.


@dataclass(frozen=True)
class Hit:
    document: Document
    passage: Passage
    score: float  # For ranking. It means nothing outside this one search.
    replaces: tuple[str, ...] = ()  # The retired documents whose match this hit inherits.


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
        self.documents = _with_retirements(list(documents))
        self._folded = {id.casefold(): document for id, document in self.documents.items()}
        self.passages = [(document, passage) for document in self.documents.values() for passage in document.passages]
        self.bm25 = BM25(terms(labelled(*pair)) for pair in self.passages)

    def get(self, id: str) -> Document | None:
        return self.documents.get(id) or self._folded.get(id.strip().casefold())

    def search(self, question: str, limit: int = 3) -> list[Hit]:
        """The best passage of each of the best documents. A replacement stands above what it retires."""
        wanted = list(Counter(terms(question)))[:MAX_TERMS]
        hits = [Hit(*self.passages[n], score) for n, score in self.bm25.best(wanted, CANDIDATES).items()]
        ranked: dict[str, Hit] = {}
        for hit in hits:
            if (current := self.current(hit.document)) and hit.document.retired and current.passages:
                ranked.setdefault(current.id, Hit(current, current.passages[0], hit.score, (hit.document.id,)))
            ranked.setdefault(hit.document.id, hit)
        return list(ranked.values())[:limit]

    def current(self, document: Document) -> Document | None:
        """The end of a chain of replacements, or None if it breaks off or runs in a circle."""
        seen = set()
        while document.retired:
            seen.add(document.id)
            successor = self.get(document.replaced_by)
            if successor is None or successor.id in seen:
                return None
            document = successor
        return document


def labelled(document: Document, passage: Passage) -> str:
    """A passage under its title and headings, without which "Run it again" could be about anything."""
    return "\n".join([document.title, *passage.headings, passage.text])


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
