"""How runs, conversations, tables and verdicts look in a notebook.

Every piece of text passes through `escape`. Colours are translucent, so they suit the light and the dark theme, and
never carry a meaning that the words do not. Nothing here shows a time or a run id, so a cell's output is stable.
"""

import html
import inspect
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from course.classroom.checks import Result
from course.integrations.transcript import Row as Row
from course.integrations.transcript import told
from course.models import Message, ModelError
from course.run import Run
from course.settings import CourseError

TONES = {"plain": "128,128,128", "model": "60,120,220", "good": "40,160,90", "warn": "225,150,20", "bad": "220,70,60"}
_FRAME = (  # What cannot be wrapped scrolls.
    "max-width:58em;overflow-x:auto;font-family:var(--jp-content-font-family,sans-serif);font-size:14px;line-height:1.45"
)


@dataclass(frozen=True, repr=False)
class View:
    """Something to show, with a plain-text form for wherever the rich one cannot go."""

    text: str
    html: str | None = None
    markdown: str | None = None

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str | None:
        # The classes keep Jupyter from reading "$5 or $10" as a formula.
        return self.html and f'<div class="tex2jax_ignore mathjax_ignore" style="{_FRAME}">{self.html}</div>'

    def _repr_markdown_(self) -> str | None:
        return self.markdown


def escape(value: Any) -> str:
    return html.escape(str(value), quote=False).replace("\n", "<br>")


def _breakable(value: Any) -> str:
    """Escaped text, in which a call, a path or JSON may wrap between its names, and an id such as KB-101 may not."""
    text = "<wbr>".join(map(escape, re.split(r"(?<=[,(/=])(?=[A-Za-z\"'{\[])", str(value))))
    return re.sub(r"(?<![\w-])\w{1,10}-\w{1,10}(?![\w-])", r'<span style="white-space:nowrap">\g<0></span>', text)


def rows(lines: Iterable[Row], footer: str = "") -> View:
    """Labelled rows, the shape of a transcript."""
    text, parts = [], []
    for row in lines:
        text.append(f"{row.who}: {' '.join(filter(None, [row.says, row.data]))}")
        data = f'<div style="font:12.5px monospace;opacity:.85">{escape(row.data)}</div>' if row.data else ""
        parts.append(
            f'<div style="display:flex;{_tinted(row.tone)}"><b style="flex:0 0 7.2em">{escape(row.who)}</b> '
            f'<div style="min-width:0;overflow-wrap:break-word">{escape(row.says)}{data}</div></div>'
        )
    if footer:
        text.append(footer)
        parts.append(f'<div style="font-size:12.5px;opacity:.75;padding:2px 13px">{escape(footer)}</div>')
    return View(printable("\n".join(text)), "\n".join(parts))


def notice(title: str, text: str, tone: str = "plain") -> View:
    return View(
        printable(f"{title} {text}"), f'<div style="{_tinted(tone)}"><b>{escape(title)}</b> {escape(text)}</div>'
    )


def table(records: Sequence[Mapping[str, Any]]) -> View:
    """A table from a list of dicts."""
    columns = list(dict.fromkeys(key for record in records for key in record))
    body = [[record.get(column, "") for column in columns] for record in records]

    def line(tag: str, cells: Sequence[Any]) -> str:
        return f"<tr>{''.join(f'<{tag} style={_CELL!r}>{_breakable(cell)}</{tag}>' for cell in cells)}</tr>"

    text = "\n".join(" | ".join(map(str, cells)) for cells in [columns, *body])
    head, rest = line("th", columns), "\n".join(line("td", cells) for cells in body)
    markup = (
        f'<table style="margin:0;font-size:13px;table-layout:auto"><thead>{head}</thead><tbody>{rest}</tbody></table>'
    )
    return View(printable(text), markup) if records else View("(no rows)")


_CELL = "text-align:left;vertical-align:top;padding:4px 7px;overflow-wrap:normal"


def code(text: str) -> View:
    """A listing in the theme's colours. A long line wraps at its spaces, and goes on further in than it began."""
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers.python import PythonLexer

    lines = []
    for line in highlight(text, PythonLexer(), HtmlFormatter(nowrap=True)).removesuffix("\n").split("\n"):
        plain = re.sub("<[^>]*>", "", line)
        inset = len(plain) - len(plain.lstrip(" ")) + 6
        lines.append(f'<div style="padding-left:{inset}ch;text-indent:-{inset}ch">{line or " "}</div>')
    style = "margin:0;padding:6px;font:12.5px/1.4 monospace;white-space:pre-wrap;overflow-wrap:normal;word-break:normal"
    return View(printable(text), f'<div class="highlight" style="{style}">{"".join(lines)}</div>')


def source(*definitions: Any) -> View:
    """The package's own code, read from its files so that a lesson cannot drift from it."""
    found = (inspect.getsource(getattr(each, "function", each)) for each in definitions)
    return code("\n\n\n".join(textwrap.dedent(text).strip() for text in found))


def verdict(name: str, result: Result) -> View:
    if result.status == "right":
        return notice("Right.", f"{name} passes every case.", "good")
    if result.status == "not attempted":
        return notice("Not attempted.", f"Write {name}, run its cell, then run this one. Stuck? lesson.hint({name})")
    return rows(
        [
            Row("Wrong", f"{name}, given {result.given}", tone="bad"),
            Row("Expected", data=result.expected),
            Row("Yours", data=result.got),
            *([Row("Printed", data=result.printed.rstrip())] if result.printed else []),
            Row("Hint", result.hint),
        ]
    )


def conversation(messages: Sequence[Message], footer: str = "") -> View:
    """Messages, exactly as a model is sent them."""
    lines = []
    for message in messages:
        calls = [f"{c['function']['name']}({c['function']['arguments']})" for c in message.get("tool_calls", ())]
        content, tone = message.get("content") or "", "model" if message["role"] == "assistant" else "plain"
        says, data = ("", [content]) if content.startswith(("{", "[")) else (content, [])
        lines.append(Row(message["role"], says, "\n".join(data + calls), tone))
    return rows(lines, footer)


def transcript(run: Run) -> View:
    """A run, from the user's message to what went out."""
    counts = [_count(run.spent["model_calls"], "model call"), _count(run.spent["tool_calls"], "tool attempt")]
    lines = (row for _, its_rows in told(run) for row in its_rows)
    return rows(lines, " · ".join([f"model: {run.model}", *counts, f"stop: {run.stop}"]))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _tinted(tone: str) -> str:
    colour = TONES[tone]
    return f"border-left:3px solid rgb({colour});background:rgba({colour},.09);padding:5px 10px;margin:2px 0"


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def install() -> None:
    """Have this notebook show each `Run` as a transcript, and our errors as one line. The core knows no Jupyter."""
    from IPython.core.getipython import get_ipython

    if (shell := get_ipython()) and shell.display_formatter:
        shell.display_formatter.formatters["text/html"].for_type(Run, lambda run: transcript(run)._repr_html_())
        for kind in CourseError, ModelError:
            kind._render_traceback_ = _one_line  # type: ignore[union-attr]


def _one_line(error: Exception) -> list[str]:
    return [printable(f"{type(error).__name__}: {error}")]
