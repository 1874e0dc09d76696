"""Read Markdown with markdown-it. It says where each thing begins and ends, and the text is taken from the source."""

import html
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType

LONGEST = 4_000  # Characters. A block of code, or a link, is kept whole up to this size.
MOST_ADDED = 5_000_000  # One long address that a page names many times would otherwise fill the memory.

# What MkDocs, Docusaurus and Hugo add to Markdown, which the library does not know.
_INDENTS_ITS_BODY = re.compile(r"(?:!!!|\?\?\?\+?) ?\w|===[+!]{0,2} +\"")
_SHORTCODE = re.compile(r"\{\{[<%][^{}]{0,500}\}\}")
_HEADING_ID = re.compile(r" ?(?<!\$)\{:? ?#[\w-]{1,99} ?\}$")
_LABEL = re.compile(r"""(?:\b(?:label|title|alt|header|value|tab name)=|^\{\{. ?\w+ (?<!ref ))["']([^"']*)""")
_IMPORT = re.compile(r"import (?:[\w{*].* from )?['\"]|import \{$|export (?:const|default|function) ", re.M)
_RAW = re.compile(r"<!--|\{/\*|<(pre|script|style)(?=[\s>])|\{\{< ?(highlight) ")

_ESCAPE = re.compile(r"\\(?=[!-/:-@\[-`{-~])")
_MAY_BE_MARKUP = re.compile(r"[`<{]|!?\[|\\[\\`<{\[]")

# The kind of block that each of the parser's tokens begins. The last three come from `_raw`.
_KINDS = {"paragraph_open": "text", "heading_open": "text", "tr_open": "row", "code_block": "code"}
_KINDS |= {"definition": "unseen", "script": "unseen", "preformatted": "code", "comment": "text"}


class Span(NamedTuple):
    quote: str  # As the page has it.
    plain: str  # What a search should find it by.
    whole: bool = True  # It is code, a link or a tag, and must not be cut.


@dataclass(frozen=True)
class Block:
    kind: str  # "h1" to "h6", "fence", "code", "row" or "text".
    spans: list[Span]
    gap: str  # What parts it from the block before: one line break, or two.
    lead: str  # What it means little without: its table's header, or the title of its tab or warning.

    @property
    def level(self) -> int:
        return int(self.kind[1]) if self.kind.startswith("h") else 0


def blocks(source: str, mdx: bool = False) -> Iterator[Block]:
    """All that a reader of the page would see, in order."""
    mdx = mdx or bool(re.search(r"(?m)^import .{1,200} from ['\"]@", source.partition("```")[0]))
    page: EnvType = {"mdx": mdx}
    tokens, lines, before = _parser(mdx).parse(source + "\n", page), source.split("\n"), 0
    # Only a converter escapes the full stops that end its paragraphs. Such a page's backslashes are not meant to show.
    endings = [token.content[-2:] for token in tokens if token.type == "inline" and token.content.endswith(".")]
    page["escaped"] = endings.count("\\.") > max(len(endings) / 2, 1)
    for kind, start, end, lead, extra in _outline(tokens, lines, page):
        text = "\n".join(lines[start:end])
        if kind == "unseen" or not text.strip() or (mdx and _IMPORT.match(text)):
            continue
        if kind == "fence" and extra:  # The page never closed it, and it would swallow the rest of a reply.
            text = text.rstrip() + "\n" + re.sub(r"[^>\s]", " ", text.partition(extra)[0]) + extra
        if kind in ("fence", "code"):
            found = [Span(text, text)]
        else:
            found = list(spans(extra if kind.startswith("h") else text.strip("\n"), page))
        if any(span.quote.strip() for span in found):
            yield Block(kind, found, "\n" if start == before and lines[start].strip() else "\n\n", lead)
            before = end if lines[end - 1].strip() else -1


def _outline(tokens: list[Token], lines: list[str], page: EnvType) -> Iterator[tuple[str, int, int, str, str]]:
    """Each block's kind, lines and lead; and a heading's text, or the marks that a fence lacks. No line is left out."""
    done, leads = 0, [(len(lines), "")]  # Each lead, with the line at which it stops applying.
    for number, token in enumerate(tokens):
        if token.map is None or token.map[0] < done:
            continue
        (start, end), kind, extra = token.map, token.type, ""
        while leads[-1][0] <= start:
            leads.pop()
        lead = leads[-1][1]
        if kind in ("table_open", "titled"):
            body = start + (2 if kind == "table_open" else 1)
            leads.append((end, _lead(lead, lines[start:body], page)))
            kind, end = "text", body
        elif kind == "heading_open" and token.level == 0 and 0 < len(tokens[number + 1].content) <= 400:
            kind, extra = token.tag, _HEADING_ID.sub("", tokens[number + 1].content)
        elif kind == "fence":  # Without a closing line, its content is all but its first.
            extra = token.markup if token.content.count("\n") + 1 >= end - start else ""
        elif (kind := _KINDS.get(kind, "")) == "":
            continue
        yield "text", done, start, lead, ""
        yield kind, start, end, lead, extra
        done = end
    yield "text", done, len(lines), "", ""


def _lead(outer: str, lines: list[str], page: EnvType) -> str:
    """A title, or a table's header and the rule under it. One that is too long to repeat is not cut, but left out."""
    title = "".join(span.quote for span in spans(lines[0], page))
    rule = [re.sub("-{4,}", "---", line.rstrip()) for line in lines[1:]]
    lead = "\n".join(filter(None, [outer, title, *rule]))
    return lead if len(lead) < 800 else outer


def spans(source: str, page: EnvType) -> Iterator[Span]:
    """A paragraph's code, links and tags, and the text between them."""
    state, done = StateInline(source, _parser(page["mdx"]), page, []), 0
    while found := _MAY_BE_MARKUP.search(source, state.pos):
        state.pos = found.start()
        if span := _markup(state):
            yield _text(source[done : found.start()], page)
            yield span
            done = state.pos
    yield _text(source[done:].rstrip(" \t"), page)


def _text(text: str, page: EnvType) -> Span:
    if " \n" in text or "\t\n" in text:
        text = re.sub(r"(?<![ \t])[ \t]+\n", "\n", text)
    if page["escaped"]:
        text = "\\".join(_ESCAPE.sub("", part) for part in text.split("\\\\"))
    plain = re.sub(r"&#?\w{1,32};", lambda entity: html.unescape(entity[0]), text) if "&" in text else text
    return Span(text, plain.replace("**", ""), whole=False)


def _markup(state: StateInline) -> Span | None:
    """Move past whatever stands at this position, and return it unless it is mere text."""
    source, start = state.src, state.pos
    if shortcode := _SHORTCODE.match(source, start):
        state.pos = shortcode.end()
        return Span(shortcode[0], " ".join(_LABEL.findall(shortcode[0])))
    if state.env["mdx"] and source.startswith("{/*", start) and (end := source.find("*/}", start, start + 9_999)) > 0:
        state.pos = end + 3
        return Span("", "")
    state.md.inline.skipToken(state)
    quote = source[start : state.pos]
    if quote[0] == "`" and quote.strip("`"):
        return Span(quote, quote)
    if quote[0] == "<" and len(quote) > 1:
        return _tag(quote, state)
    if quote[0] in "![" and len(quote) > 2:
        return _link(start, state)
    return None


def _tag(tag: str, state: StateInline) -> Span:
    if tag.startswith("<!--"):
        return Span("", "")
    if re.fullmatch(r"<a (?:name|id)=\S+>", tag) and state.src.startswith("</a>", state.pos):
        state.pos += len("</a>")
        return Span("", "")
    name = re.split(r"[\s/>]", tag.lstrip("</"))[0]
    if name in ("b", "code", "em", "i", "kbd", "strong") and "</" in state.src[state.pos - len(tag) : state.pos + 500]:
        return Span("", "")  # Between a label and its value, it would hide a password from redaction.
    # <pod-name> and <https://example.com> are words, and <br> and <Tabs> are not.
    plain = tag if re.search(r"[-:@]", name) else " ".join(["", *_LABEL.findall(tag), ""])
    return Span(tag if len(tag) <= LONGEST else plain, plain)


def _link(start: int, state: StateInline) -> Span | None:
    """A link whose address is defined elsewhere on the page gets it written in, since the rest is not quoted."""
    source, opening = state.src, state.src.index("[", start) + 1
    closing = state.md.helpers.parseLinkLabel(state, opening - 1)
    if not opening <= closing < state.pos:
        return None
    words, target = source[opening:closing], source[closing + 1 : state.pos]
    if not target.startswith("("):
        defined = state.env.get("references", {}).get(normalizeReference(target[1:-1] or words))
        if defined is None:
            return None
        target = f"(<{defined['href']}>)" if re.search(r"[\s()]", defined["href"]) else f"({defined['href']})"
        state.env["added"] = state.env.get("added", 0) + min(len(target), LONGEST)
        if state.env["added"] > MOST_ADDED:
            raise ValueError(f"the addresses of its links are over the limit of {MOST_ADDED:,} characters")
    inner = list(spans(words, state.env))
    plain = "".join(span.plain for span in inner)
    if len(target) > LONGEST:  # A picture that is embedded in its own address.
        return Span(plain, plain)
    return Span(f"{source[start:opening]}{''.join(span.quote for span in inner)}]{target}", plain)


@cache
def _parser(mdx: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"inline_definitions": True}).enable("table")
    # Nothing is rendered, so the slow pass over every word is left out. MDX has no indented code.
    parser.disable(["inline", "text_join", "html_block", "emphasis", "entity", *["code"] * mdx])
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    for rule in _raw, _titled:
        parser.block.ruler.after("fence", rule.__name__, rule, {"alt": ["paragraph", "reference"]})
    return parser


def _raw(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A comment, a script or preformatted text, in which a blank line or a # means nothing. It must have an end."""
    found = _RAW.match(state.src, state.bMarks[start] + state.tShift[start])
    if not found or state.is_code_block(start) or (found[0] == "{/*" and not state.env["mdx"]):
        return False
    closer = {"<!--": "-->", "{/*": "*/}"}.get(found[0]) or (f"</{found[1]}" if found[1] else "/highlight")
    if closer not in state.env:  # Looked for once, or a page of unclosed comments would take quadratic time.
        state.env[closer] = state.src.rfind(closer)
    at = state.src.find(closer, found.start() + 2, min(state.eMarks[end - 1], state.env[closer] + len(closer)))
    if at >= 0 and not silent:
        state.line = bisect_left(state.eMarks, at) + 1
        kind = {"pre": "preformatted", "highlight": "preformatted", None: "comment"}.get(found[1] or found[2], "script")
        state.push(kind, "", 0).map = [start, state.line]
    return at >= 0


def _titled(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """MkDocs's `!!! warning` and `=== "Tab"`. What is indented below is Markdown, and not code."""
    if state.is_code_block(start) or not _INDENTS_ITS_BODY.match(state.src, state.bMarks[start] + state.tShift[start]):
        return False
    if not silent:
        token, indent = state.push("titled", "", 1), state.blkIndent
        state.blkIndent, state.line = state.sCount[start] + 4, start + 1
        state.md.block.tokenize(state, start + 1, end)
        state.blkIndent, token.map = indent, [start, state.line]
        state.push("titled_close", "", -1)
    return True
