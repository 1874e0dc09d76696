"""Cut a page into passages: each a quotation, and the plain text by which it is found."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from course.retrieval.markdown import LONGEST, Block, Span

PASSAGE_CHARACTERS = 700  # About 110 words: enough to hold an answer, and too few to hold every word by chance.

_PIECE = re.compile(r".{0,700}(?:\n|\Z)|.{1,700}\. |.{1,700} |.{1,700}")
_OPENER = re.compile(r"\s*(?:!!!|\?\?\?|===|(?::::+|///) ?\w|<(?:[A-Z]|details|summary)|\{\{[<%] ?\w).*")


@dataclass(frozen=True)
class Passage:
    headings: tuple[str, ...]  # From the outermost in, without the document's title.
    text: str  # The page's own Markdown.
    plain: str = field(repr=False)  # The same without addresses and tags. Only this is searched.


def joined(passages: Sequence[Passage]) -> str:
    """Passages as one quotation, each under its headings."""
    parts, before = [], tuple[str, ...]()
    for passage in passages:
        new = [each for n, each in enumerate(passage.headings) if before[: n + 1] != passage.headings[: n + 1]]
        if not new and passage.headings != before:
            new = list(passage.headings[-1:])
        parts.append("\n".join([*(f"## {heading}" for heading in new), passage.text]))
        before = passage.headings
    return "\n\n".join(parts)


def packed(headings: tuple[str, ...], blocks: list[Block]) -> Iterator[Passage]:
    """Fill passages with whole blocks, where they fit."""
    text, plain, opened = "", "", False
    for block in blocks:
        for number, piece in enumerate(_pieces(block)):
            # The line that opens a tab or a warning stays with what follows it.
            full = plain.strip() and len(plain) + len(piece.plain) > PASSAGE_CHARACTERS and not opened
            opened = bool(_OPENER.fullmatch(piece.quote))
            if text.strip() and (full or len(text) + len(piece.quote) > LONGEST + 200 * opened):
                yield Passage(headings, text.lstrip("\n").rstrip(), plain.strip())
                text, plain = block.lead, block.lead.partition("\n")[0]
            gap = "\n" if text == block.lead else "" if number else block.gap
            text, plain = text + gap + piece.quote, plain + gap + piece.plain
    if text.strip():
        yield Passage(headings, text.lstrip("\n").rstrip(), plain.strip())


def whole(block: Block) -> Span:
    return Span("".join(span.quote for span in block.spans), "".join(span.plain for span in block.spans))


def _pieces(block: Block) -> Iterator[Span]:
    """A block that is too long is cut between lines, or else between sentences, and never inside code or a link."""
    quote, plain, _ = span = whole(block)
    if _is_contents(block):
        yield Span(quote, "")
    elif len(quote) <= LONGEST and (len(plain) <= PASSAGE_CHARACTERS or block.kind != "text"):
        yield span
    elif block.kind in ("fence", "code"):
        yield from _code_in_parts(quote, block.kind == "fence")
    else:
        quote = plain = ""
        for span in block.spans:
            cuts = [span] if span.whole and len(span.quote) <= LONGEST else _cut(span.quote)
            for each in cuts:
                if len(quote) + len(each.quote) > LONGEST:
                    yield Span(quote, plain)
                    quote = plain = ""
                quote, plain = quote + each.quote, plain + each.plain
                if not each.whole and (quote.endswith(("\n", ". ")) or len(plain) > PASSAGE_CHARACTERS / 2):
                    yield Span(quote, plain)
                    quote = plain = ""
        yield Span(quote, plain)


def _cut(text: str) -> list[Span]:
    return [Span(piece, piece, whole=piece[-1] not in " \n") for piece in _PIECE.findall(text) if piece]


def _is_contents(block: Block) -> bool:
    """An item of a table of contents holds another page's words, and no answer."""
    marker, *links = [span for span in block.spans if span.quote.strip()]
    if marker.quote.strip() not in ("-", "+", "*") or len(links) != 1:
        return False
    return links[0].quote.startswith("[") and links[0].whole and "://" not in links[0].quote


def _code_in_parts(code: str, fenced: bool) -> Iterator[Span]:
    """Half a script must not pass for the whole of it, so each part says what it is."""
    lines = code.split("\n")
    opening, closing = ([lines.pop(0)[:200]], [lines.pop()[:200]]) if fenced else ([], [])
    parts, size = [list[str]()], 0
    for line in (each[at : at + LONGEST] for each in lines for at in range(0, len(each) or 1, LONGEST)):
        if size + len(line) > LONGEST / 2 and parts[-1]:
            parts.append([])
            size = 0
        parts[-1].append(line)
        size += len(line) + 1
    for number, part in enumerate(parts, 1):
        note = f"(Part {number} of {len(parts)} of this code. The page has all of it.)"
        yield Span("\n".join([*opening, *part, *closing, "", note, "", ""]), "\n".join(part))
