"""Text as a reader sees it, so that no pattern has to know of markup or spacing, with a way back to the original."""

import heapq
import io
import re
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator

Span = tuple[int, int, str]  # A start, an end, and what belongs there.

BLANK = r"(?:\s|\\[nrt])*+"
LOOKS = r"""(?:\s(?:id|class|style|v?align|width|colspan|scope|dir|lang)=\\?["'][^<>"'@=]{0,300}["']){0,6} ?/?>"""
READS_AS = {  # A tag with any other attribute stays, because a link can hold a secret.
    rf"<(?i:/?(?:b|strong|i|em|u|mark|span|font|label)){LOOKS}|<(?i:t[dh]|d[td]){LOOKS}{BLANK}": "",
    rf"<(?i:/?(?:code|tt|kbd)){LOOKS}": "`",
    rf"<(?i:/?(?:br|p|div|li|pre|tr|dl|table|thead|tbody)|/dd){LOOKS}": "\n",
    rf"<(?i:/t[dh]|/dt)>{BLANK}": " | ",
    r"\\\\{0,3}[nr]|```\w{0,20}(?=[\r\n]|\\[nr])": "\n",  # A line break in JSON, or a code fence.
    r"\\\\{0,3}t": "\t",
    r"[\xa0\u2000-\u200a\u202f\u3000]": " ",
    r"&(?:nbsp|#160);|\\u00a0": " ",
    r"[\xad\u200b-\u200f\u2060\ufeff]|\x1b\[[\d;]{0,20}m": "",  # Invisible characters, and colour codes.
    r"%40|\\u0040|&#64;": "@",
    r"[\u2010-\u2014]": "-",
    r"\uff1a": ":",
    r"\\(?=[_*.-])": "",  # Markdown's escapes.
    r"-(?:(?<=\[email-)|(?<=\[phone-))\d{1,9}(?=\])": "",  # A placeholder reads as its marker.
}
EMPHASIS = r"(?<![\w*=\\])(\*{1,3}|_{1,3})(?=[^\s*_].{0,120}?(?<=[^\s*])(\1)(?:(?<=\*)(?!\*)|(?![\w@])))"


class View:
    """A text with some spans replaced."""

    def __init__(self, source: "str | View", edits: Iterable[Span]) -> None:
        self.under: View | None = None if isinstance(source, str) else source
        text = source if isinstance(source, str) else source.text
        self.starts, self.ends, self.old_starts, self.old_ends = array("q"), array("q"), array("q"), array("q")
        written, done, length = io.StringIO(), 0, 0
        for start, end, new in edits:
            if start >= done:
                length += written.write(text[done:start] + new)
                self.starts.append(length - len(new))
                self.ends.append(length)
                self.old_starts.append(start)
                self.old_ends.append(end)
                done = end
        self.text: str = written.getvalue() + text[done:]

    def back(self, span: Span) -> Span:
        """Where a span of this text is in the original."""
        start, end, kind = span
        span = self._origin(start)[0], self._origin(end - 1)[1], kind
        return self.under.back(span) if self.under else span

    def _origin(self, at: int) -> tuple[int, int]:
        if (edit := bisect_right(self.starts, at) - 1) >= 0:
            if at < self.ends[edit]:
                return self.old_starts[edit], self.old_ends[edit]
            at += self.old_ends[edit] - self.ends[edit]
        return at, at + 1


def without_markup(text: str) -> View:
    """`**Password:**` and `<b>Password:</b>` read `Password:`, and a row of an HTML table reads `a | b`."""

    def edits(regex: str) -> Iterator[Span]:
        return ((*match.span(), READS_AS[regex]) for match in re.finditer(regex, text))

    pairs = re.finditer(f"(?=[*_]){EMPHASIS}", text) if "*" in text or re.search(r"_(?<!\w_)", text) else ()
    marks = sorted((*match.span(side), "") for match in pairs for side in (1, 2))
    is_plain = text.isascii() and not any(start in text for start in "<\\`&%[\x1b")  # How each of READS_AS starts.
    return View(text, marks if is_plain else heapq.merge(marks, *map(edits, READS_AS)))


def single_spaced(view: View) -> View:
    """White space, with a quoted mail's `>`, reads as one space or line break. Columns of numbers stay apart."""

    def edits() -> Iterator[Span]:
        for gap in re.finditer(r"\s(?:(?:(?<=\n)>+|\s)++|(?<![ \n]))", view.text):
            start, end = gap.span()
            if "\n" in gap[0] or "\r" in gap[0]:
                yield start, end, "\n"
            elif not (view.text[start - 1 : start].isdigit() and view.text[end : end + 1].isdigit()):
                yield start, end, " "

    return View(view, edits())
