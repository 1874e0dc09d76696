"""`--desk module:attribute`: an `Agent` or a desk of the user's own."""

import sys
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any

import typer

from course.agent import Agent
from course.desk import Desk
from course.desks import DESKS, load_desk
from course.run import Run
from course.settings import CourseError, default_trace

OwnDesk = Annotated[str, typer.Option("--desk", metavar="MODULE:NAME", help="An Agent or a Desk of your own.")]
Facts = Annotated[list[str] | None, typer.Option("--fact", metavar="NAME=VALUE", help="Something that you vouch for.")]


def any_desk(name: str) -> Agent | Callable[..., Run]:
    """A bundled desk by its name, or whatever `module:attribute` names."""
    return _imported(name) if ":" in name else load_desk(name)


def own_agent(name: str) -> tuple[Agent, dict[str, Any]]:
    """The agent that `module:attribute` names, with a trace, and the facts that it starts with."""
    if ":" not in name:
        hint = "The bundled desks need no --desk here." if name in DESKS else "Write it as module:attribute."
        raise CourseError(f"--desk names an agent of your own, not {name!r}. {hint}")
    found = _imported(name)
    if isinstance(found, Desk):
        return found.agent(), dict(found.facts)
    if not isinstance(found, Agent):
        raise CourseError(f"{name} is a function. This command needs the Agent or the Desk itself.")
    return replace(found, trace=found.trace or default_trace()), {}


def vouched(pairs: list[str] | None, **named: str | None) -> dict[str, str]:
    """The facts that `--fact`, `--user` and the like give. They are text."""
    facts = {name: value for name, value in named.items() if value is not None}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not (equals and name.isidentifier()):
            raise CourseError(f"--fact takes NAME=VALUE, not {pair!r}.")
        facts[name] = value
    return facts


def _imported(name: str) -> Any:
    """The module is looked for in the current folder, as `python -m` would. A path to a file will do too."""
    where, _, attribute = name.rpartition(":")
    file = Path(where).expanduser()
    folder, module = (file.parent, file.stem) if file.suffix == ".py" else (Path(), where)
    sys.path.insert(0, str(folder.resolve()))
    stdout, sys.stdout = sys.stdout, sys.stderr  # What it prints as it loads must not spoil --json or MCP.
    try:
        found = attrgetter(attribute)(import_module(module))
    except CourseError:
        raise
    except (Exception, SystemExit) as error:
        raise CourseError(f"Cannot load {name} from {folder.resolve()}. {type(error).__name__}: {error}") from error
    finally:
        sys.stdout = stdout
    if not (isinstance(found, Agent) or callable(found)):
        raise CourseError(f"{name} is a {type(found).__name__}, not an Agent or a desk.")
    return found
