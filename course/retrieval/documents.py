"""Read a folder of Markdown as documents, and cut each into passages. Lesson 09 builds on it."""

import html
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from course.settings import CourseError

MAX_FILES, MAX_FILE_BYTES, MAX_FOLDER_BYTES, MAX_FRONT_MATTER = 100_000, 5_000_000, 500_000_000, 10_000
PASSAGE_CHARACTERS = 700  # About 110 words: enough to hold an answer, and too few to hold every word by chance.
RETIRED = {"retired", "deprecated", "superseded", "obsolete", "archived"}

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:[#\w\"'].*\n(?:.*\n)*?)??)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_FENCE = re.compile(r"(?m)^[ \t]*(`{3,}(?=[^`\n]*$)|~{3,}).*\n((?s:.*?))(?:^[ \t]*\1[`~]*[ \t]*$|\Z)")
_HEADING = re.compile(r"(?m)^ {0,3}(#{1,6})[ \t]+(.*)|(?:\A|(?<=\n\n))(\w.{0,200})\n(={3,}|-{3,})[ \t]*$")
_LINK = r"!?\[([^\[\]]{0,300})\]\((?:[^()\s]|\([^()\s]{0,99}\)){0,500}(?: \"[^\"\n]{0,200}\")?\)"
_TAGS = "a|b|br|code|details|div|em|i|img|kbd|li|ol|p|pre|span|strong|sub|summary|sup|table|tbody|td|th|thead|tr|ul"
# What a reader of the rendered page would not see, or would learn nothing from. Order matters.
_MARKUP = [
    (re.compile(r"<!--(?s:.*?)(?:-->|\Z)|\{\{[<%][^{}]{0,500}\}\}|\{#[\w-]{1,99}\}"), ""),
    (re.compile(rf"</?(?:{_TAGS})(?:\s[^<>]{{0,500}})?/?>"), ""),
    # A table of contents holds every page's words and no page's answer.
    (re.compile(r"(?m)^[ \t]*[-+*] +\[[^\[\]\n]{0,300}\]\((?!https?:)[^()\n]{0,500}\)[ \t]*\n"), ""),
    (re.compile(r"(?m)^(?:\[[^\[\]\n]{1,200}\]: .*|\|[-:| ]+)$\n?"), ""),
    (re.compile(_LINK), r"\1"),
    (re.compile(r"\\(?=[-!#()*+.<>\[\]_{}])|\*\*"), ""),
]


@dataclass(frozen=True)
class Passage:
    headings: tuple[str, ...]  # From the outermost in, without the document's title.
    text: str


@dataclass(frozen=True)
class Document:
    id: str  # What a citation says: the front matter's id, or else the path.
    title: str
    passages: tuple[Passage, ...]
    path: str = ""  # Below the folder, with forward slashes.
    retired: bool = False
    replaced_by: str = ""
    replaces: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return joined(self.passages)


def joined(passages: "tuple[Passage, ...] | list[Passage]") -> str:
    """Passages as one text, each under its heading."""
    parts: list[str] = []
    for before, passage in zip([Passage((), ""), *passages], passages, strict=False):
        is_new = passage.headings and passage.headings != before.headings
        parts.append(f"## {passage.headings[-1]}\n{passage.text}" if is_new else passage.text)
    return "\n\n".join(parts)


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
    """The documents in order of path, and one line for each file that could not be used."""
    folder, documents, problems = Path(folder), dict[str, Document](), []
    for path, _, _ in markdown_files(folder):
        try:
            document = parse(_text_of(folder / path), os.fsencode(path).decode(errors="replace"))
            if first := documents.get(document.id):
                raise ValueError(f"its id, {document.id}, is taken by {first.path}")
            documents[document.id] = document
        except (OSError, ValueError) as error:
            problems.append(f"Skipped {path}: {getattr(error, 'strerror', None) or error}.")
    if not any(document.passages for document in documents.values()):
        raise CourseError(" ".join([f"{folder} holds no Markdown with any text in it.", *problems[:3]]))
    return list(documents.values()), problems


def _text_of(path: Path) -> str:
    from bs4 import UnicodeDammit

    if not path.is_file():  # Opening a pipe would wait for ever.
        raise ValueError("it is not a file that can be opened")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is over the limit of {MAX_FILE_BYTES:,} bytes")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise ValueError("it is not text")
    return text


def parse(markdown: str, path: str) -> Document:
    """One document, or `ValueError` if its front matter cannot be read."""
    markdown = markdown.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    markdown = "\n".join(line.rstrip(" \t") for line in markdown.split("\n"))  # A line of spaces is a blank line.
    front = _FRONT_MATTER.match(markdown)
    fields = _fields(front[1]) if front else {}
    title, passages = "", list[Passage]()
    for headings, blocks in _sections(markdown[front.end() :] if front else markdown):
        if headings and not title and (1 in headings or "title" not in fields):
            title = headings[min(headings)]
        below = tuple(heading for heading in headings.values() if heading != title)
        passages += [Passage(below, text) for text in _packed(blocks)]

    def values(*names: str) -> list[str]:
        given = [each for value in map(fields.get, names) for each in (value if isinstance(value, list) else [value])]
        return [each.strip() for each in given if isinstance(each, str) and each.strip() not in ("", "null", "~")]

    replaced_by = values("replaced_by", "superseded_by")
    return Document(
        id=[*values("id"), path][0],
        title=[*values("title"), title or Path(path).stem][0][:200],
        passages=tuple(passages),
        path=path,
        retired=bool(replaced_by or RETIRED & {status.lower() for status in values("status")})
        or "true" in map(str.lower, values(*RETIRED)),
        replaced_by=[*replaced_by, ""][0],
        replaces=tuple(each.strip() for value in values("replaces", "supersedes") for each in value.split(",")),
    )


def _fields(front_matter: str) -> dict[str, Any]:
    if len(front_matter) > MAX_FRONT_MATTER:
        raise ValueError(f"its front matter is over the limit of {MAX_FRONT_MATTER:,} characters")
    try:  # The base loader builds only strings, lists and dicts, so the id 007 stays "007".
        fields = yaml.load(front_matter, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        raise ValueError("its front matter is not valid YAML (put quotes round a value that holds a colon)") from None
    return {key.lower().replace("-", "_"): value for key, value in fields.items()} if isinstance(fields, dict) else {}


def _sections(markdown: str) -> Iterator[tuple[dict[int, str], list[str]]]:
    """The headings in force, by level, and the paragraphs and code blocks under them."""
    headings, blocks = dict[int, str](), list[str]()
    pieces = _FENCE.split(markdown + "\n")  # Code is set aside first, because a # in it starts no heading.
    for prose, code in zip(pieces[::3], [*pieces[2::3], ""], strict=True):
        for pattern, replacement in _MARKUP:
            prose = pattern.sub(replacement, prose)
        prose, position = html.unescape(prose), 0
        for found in _HEADING.finditer(prose):
            yield headings, blocks + prose[position : found.start()].split("\n\n")
            level = len(found[1]) if found[1] else 1 if found[4][0] == "=" else 2
            heading = (found[2] or found[3] or "").strip().rstrip("# ")[:200]
            headings = {above: text for above, text in headings.items() if above < level} | {level: heading}
            blocks, position = [], found.end()
        blocks += [*prose[position:].split("\n\n"), f"```\n{code}```" if code.strip() else ""]
    yield headings, blocks


def _packed(blocks: list[str]) -> Iterator[str]:
    """Fill passages with whole blocks. A block that is too long is cut between lines, or else between sentences."""
    passage = ""
    for block in (block.strip("\n").rstrip() for block in blocks if block.strip(" \t\n-*_")):
        # A row of a table means little without the names of its columns.
        header = block.partition("\n")[0][:200] + "\n" if block.startswith("|") and "\n" in block else ""
        long = len(block) > PASSAGE_CHARACTERS
        pieces = re.findall(r".{0,700}(?:\n|\Z)|.{1,700}\. |.{1,700} |.{1,700}", block) if long else [block]
        for number, piece in enumerate(filter(None, pieces)):
            if passage and len(passage) + len(piece) > PASSAGE_CHARACTERS:
                yield passage.rstrip()
                passage = header if number else ""
            passage += "\n\n" + piece if passage and not number else piece
    if passage:
        yield passage.rstrip()
