"""Read a folder of Markdown as documents. Lesson 09 builds on it."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from course.integrations.text import decoded
from course.retrieval import front_matter
from course.retrieval.markdown import Block, Span, blocks
from course.retrieval.passages import Passage, joined, packed, whole
from course.settings import CourseError

MAX_FILES, MAX_FILE_BYTES, MAX_FOLDER_BYTES = 100_000, 5_000_000, 500_000_000
RETIRED = {"retired", "deprecated", "superseded", "obsolete", "archived"}
YES, NO = {"true", "yes", "on"}, {"false", "no", "off"}


@dataclass(frozen=True)
class Document:
    id: str  # What a citation says: the front matter's id, or else the path.
    title: str
    passages: tuple[Passage, ...]
    path: str = ""  # Below the folder, with forward slashes.
    retired: bool = False
    replaced_by: str = ""
    replaces: tuple[str, ...] = ()
    draft: bool = False

    @property
    def text(self) -> str:
        return joined(self.passages)

    @property
    def plain(self) -> str:
        return joined([replace(passage, text=passage.plain) for passage in self.passages])


def markdown_files(folder: Path) -> tuple[tuple[str, int, int], ...]:
    """Each file's path, size and time of change, which tell whether the folder needs to be read again."""
    found, folders, total = [], [""], 0
    while folders:
        below = folders.pop()
        try:
            entries = [entry for entry in os.scandir(folder / below) if not entry.name.startswith(".")]
        except OSError as error:
            if not below:
                raise CourseError(f"Cannot read the folder {folder}: {error.strerror}.") from error
            entries = []
            found.append((below, 0, 0))  # Reading it will fail too, and name it.
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):  # A link to a folder could lead round in a circle.
                folders += [f"{below}{entry.name}/"] if entry.name != "node_modules" else []
            elif entry.name.lower().endswith((".md", ".markdown", ".mdx")):
                try:
                    size, changed = entry.stat().st_size, max(entry.stat().st_mtime_ns, entry.stat().st_ctime_ns)
                except OSError:
                    size, changed = 0, 0
                found.append((below + entry.name, size, changed))
                total += size if size <= MAX_FILE_BYTES else 0
        if len(found) > MAX_FILES or total > MAX_FOLDER_BYTES:
            raise CourseError(f"{folder} is over the limit of {MAX_FILES:,} files or {MAX_FOLDER_BYTES:,} bytes.")
    return tuple(sorted(found))


def read_folder(folder: str | Path) -> tuple[list[Document], list[str]]:
    """The published documents in order of path, and one line for each file that could not be used."""
    folder, documents, problems = Path(folder), [], []
    for path, _, _ in markdown_files(folder):
        try:
            documents.append(parse(_text_of(folder / path), os.fsencode(path).decode(errors="replace")))
        except (OSError, ValueError) as error:
            problems.append(f"Skipped {path}: {getattr(error, 'strerror', None) or error}.")
    documents = [document for document in documents if not document.draft]
    if not any(passage.plain for document in documents for passage in document.passages):
        raise CourseError(" ".join([f"{folder} holds no Markdown with any text in it, drafts aside.", *problems[:3]]))
    return _told_apart(documents), problems


def _text_of(path: Path) -> str:
    if not path.is_file():  # Opening a pipe would wait for ever.
        raise ValueError("it is not a file that can be opened")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is over the limit of {MAX_FILE_BYTES:,} bytes")
    text = decoded(path.read_bytes())
    if "\0" in text:
        raise ValueError("it is not text")
    return text


def _told_apart(documents: list[Document]) -> list[Document]:
    """Pages that share an id go by their paths. A page that names such an id means the nearest of them."""
    named = defaultdict(list)
    for document in documents:
        for name in {document.id.casefold(), document.path.casefold()}:
            named[name].append(document)

    def id_of(document: Document) -> str:
        return document.id if len(named[document.id.casefold()]) == 1 else document.path

    def meant(name: str, by: Document) -> list[str]:
        others = [each for each in named.get(name.casefold(), ()) if each is not by]
        nearness = [len({*Path(each.path).parents} & {*Path(by.path).parents}) for each in others]
        nearest = max(nearness, default=0)
        return [id_of(each) for each, near in zip(others, nearness, strict=True) if near == nearest]

    renamed = []
    for document in documents:
        successors = meant(document.replaced_by, document)  # Between two that are as near, nothing is guessed.
        replaced_by = successors[0] if len(successors) == 1 else document.replaced_by
        replaces = tuple(id for name in document.replaces for id in meant(name, document) or [name])
        renamed.append(replace(document, id=id_of(document), replaced_by=replaced_by, replaces=replaces))
    return renamed


def parse(markdown: str, path: str) -> Document:
    """One document, or `ValueError` if its front matter cannot be read."""
    markdown = markdown.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    fields, body = front_matter.split(markdown)

    def values(*names: str) -> list[str]:
        return [value for name in names for value in fields.get(name, ())]

    def says(wanted: set[str], *names: str) -> bool:
        return any(value.lower() in wanted for value in values(*names))

    title, found = _titled(list(blocks(body, path.lower().endswith(".mdx"))), [*values("title"), ""][0])
    file, replaced_by = Path(path), values("replaced_by", "superseded_by")
    expired = any(day[:10] <= date.today().isoformat() for day in values("expirydate") if day[4:5] == "-")
    name = file.parent.name if file.stem.lower() in ("index", "_index", "readme") else ""
    return Document(
        id=[*values("id"), path][0],
        title=(title or name or file.stem)[:200],
        passages=tuple(passage for headings, section in _sections(found) for passage in packed(headings, section)),
        path=path,
        retired=bool(replaced_by) or says(RETIRED, "status") or says(YES, *RETIRED) or expired,
        replaced_by=[*replaced_by, ""][0],
        replaces=tuple(each.strip() for value in values("replaces", "supersedes") for each in value.split(",")),
        draft=says(YES, "draft") or says({"draft"}, "status") or says(NO, "published"),
    )


def _titled(found: list[Block], given: str) -> tuple[str, list[Block]]:
    """The title, and the blocks without the heading that serves as one."""
    at = next((n for n, block in enumerate(found) if block.level == 1 or (block.level and not given)), None)
    if at is None:
        return given, found
    quote, plain, _ = whole(found[at])
    title = given or plain.strip()
    # If it says more than the title does, or holds a link, it is still quoted.
    same = "".join(quote.casefold().split()) in "".join(title.casefold().split())
    return title, [*found[:at], *([] if same else [_quoted_only(found[at])]), *found[at + 1 :]]


def _sections(found: list[Block]) -> Iterator[tuple[tuple[str, ...], list[Block]]]:
    """The headings in force, and the blocks under them."""
    headings, section = dict[int, str](), list[Block]()
    for block, following in zip(found, [*found[1:], None], strict=False):
        if not block.level:
            section.append(block)
        elif following is None or 0 < following.level <= block.level:  # It has nothing under it.
            section.append(_quoted_only(block))
        else:
            yield tuple(headings.values()), section
            headings, section = {level: text for level, text in headings.items() if level < block.level}, []
            headings[block.level] = whole(block).quote.strip()
    yield tuple(headings.values()), section


def _quoted_only(heading: Block) -> Block:
    return Block("text", [Span(f"## {whole(heading).quote.strip()}", "")], "\n\n", "")
