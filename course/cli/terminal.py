"""Every way to the terminal. What a user or a model wrote is shown as text, and never acts as markup or a command."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object per line, and nothing else.")]
Piece = str | tuple[str, str]  # Text, or text and its rich style.

# Control characters but tab and newline, the marks that reorder text, and halves of surrogate pairs.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_bars: list[object] = []  # While a bar is up, lines for the same terminal go through its console, or they tear it.


def inert(text: str) -> str:
    """Spell out, as in `\\x1b`, each character that a terminal would obey rather than show."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 100) -> str:
    text = " ".join(text.split(maxsplit=limit))
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def styled(*pieces: Piece) -> "Text":
    """Text for rich, such as a table's cell, in which `[red]` is five characters."""
    from rich.text import Text

    return Text.assemble(*(inert(p) if isinstance(p, str) else (inert(p[0]), p[1]) for p in pieces))


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(*pieces: Piece) -> None:
    """Print one line, or several. The terminal wraps them, so a copied reply has no stray line breaks."""
    if sys.stdout.isatty():
        console(stderr=bool(_bars)).print(styled(*pieces), soft_wrap=True)
    else:
        print(inert("".join(p if isinstance(p, str) else p[0] for p in pieces)), flush=True)


def emit(value: Any) -> None:
    """Print one line of JSON. It is all ASCII, so it is the same in every locale and holds no control character."""
    if _bars and sys.stdout.isatty():
        say(json.dumps(value))
    else:
        print(json.dumps(value), flush=True)


def complain(message: str) -> None:
    """Name a fault in one line on standard error."""
    print(f"course: {inert(one_line(message, 1_000))}", file=sys.stderr)


@contextmanager
def progress(total: Callable[[], int | None]) -> Iterator[Callable[[], None]]:
    """A bar on standard error, if that is a terminal. Only then is `total` asked. Yields the call that advances it."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total())
        _bars.append(bar)
        try:
            yield lambda: bar.advance(task)
        finally:
            _bars.pop()
