"""The parts of the learner's agent. Each is their own file if that passes its check, and otherwise ours on loan."""

import json
import runpy
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path
from typing import Any

from course.classroom.checks import Answer, judge
from course.models import Request, as_turn
from course.settings import FIXTURES, ROOT, CourseError

FOLDER = "my_agent"
WIRING = FIXTURES / FOLDER


@dataclass(frozen=True)
class Part:
    name: str  # Of the exercise, and of its function.
    lesson: int
    file: str
    naive: Answer  # What an agent does that lacks this part. Lessons and the scoreboard show what then goes wrong.


def _endless_loop(model: Any, messages: Any, schemas: Any, run_tool: Any, limit: int) -> Any:
    for _ in range(50):  # Enough to make the point, since the model may be one that costs money.
        if not (turn := model(Request(messages, schemas))).calls:
            return "finished", turn.text
        messages += [turn.message, *map(run_tool, turn.calls)]
    return "model_budget", None


def _raw_line(path: Path, event: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(event) + "\n")


def _whatever_is_cited(citations: Any, evidence: Any, required: Any) -> str:
    return "\n\n".join(evidence.get(id, "") for id in citations)


_fresh = count()
_PARTS = (
    Part("ask_model", 1, "model.py", lambda model, request: as_turn(model(request))),
    Part("describe", 2, "schemas.py", lambda function: {"type": "function", "function": {"name": function.__name__}}),
    Part(
        "dispatch", 2, "dispatcher.py", lambda call, tools: {"result": tools[call.name](**json.loads(call.arguments))}
    ),
    Part("read_final", 3, "drafts.py", json.loads),
    Part("fingerprint", 4, "repeats.py", lambda call, defaults: next(_fresh)),
    Part("careful_loop", 4, "loop.py", _endless_loop),
    Part("look_up", 4, "lookups.py", lambda calls, use: ([], [])),
    Part("decide", 5, "gate.py", lambda proposed, reasons: (proposed, [])),
    Part("assemble", 5, "replies.py", _whatever_is_cited),
    Part("record_event", 6, "trace.py", _raw_line),
    Part("read_object", 8, "objects.py", lambda text, finish: json.loads(text)),
    Part("rank", 9, "search.py", lambda question, pages: list(pages)),
    Part("coverage", 10, "relevance.py", lambda question, passage, rarity: 1.0),
    Part("permit", 11, "approval.py", lambda approvals, tool, arguments, requester, now: None),
    Part("remember", 14, "memory.py", lambda messages, limit: list(messages)),
    Part("timed_attempt", 15, "timeouts.py", lambda query, scope, seconds: ("ok", query(scope))),
    Part("keep_only", 16, "fields.py", lambda value, wanted: value),
)
PARTS = {part.name: part for part in _PARTS}


class Parts:
    """`parts.dispatch` is the function to use right now. Files are read at each use, so an edit counts at once."""

    def __init__(
        self, folder: Path, without: Collection[str] = (), used: dict[str, str] | None = None, **instead: Answer
    ) -> None:
        """Parts in `without` are naive, and those in `instead` are as given. `used` gets each `fault` that is met."""
        if unknown := {*without, *instead} - PARTS.keys():
            raise CourseError(f"Your agent has no part called {min(unknown)}. Its parts are: {', '.join(PARTS)}.")
        self._folder, self._used = folder, {} if used is None else used
        self._instead = {name: PARTS[name].naive for name in without} | instead

    def __getattr__(self, name: str) -> Answer:
        if name not in PARTS:
            raise AttributeError(f"Your agent has no part called {name}. Its parts are: {', '.join(PARTS)}.")
        if name in self._instead:
            return self._instead[name]
        function, self._used[name] = chosen(self._folder, name)
        return function


def chosen(folder: Path, name: str) -> tuple[Answer, str]:
    """The function to use, and why it is not the learner's: "missing", a fault of their file, or "" if it is theirs."""
    path = folder / PARTS[name].file
    function, fault = _checked(name, path, path.read_bytes()) if path.is_file() else (None, "missing")
    return function or _solutions(PARTS[name].lesson)[name], fault


@lru_cache(maxsize=256)
def _checked(name: str, path: Path, source: bytes) -> tuple[Answer | None, str]:
    try:
        function = defined(name, path, source)
    except (Exception, SystemExit) as error:
        return None, f"{path.name} cannot be loaded ({type(error).__name__}: {error})"
    checks = import_module(f"course.classroom.exercises.lesson{PARTS[name].lesson:02}")
    result = judge(getattr(checks, name), function)
    if result.status == "right":
        return function, ""
    why = f" Given {result.given}, it gave {result.got}. {result.hint}" if result.status == "wrong" else ""
    return None, f"{path.name} fails its check.{why}".strip()


def defined(name: str, path: Path, source: bytes) -> Answer:
    names: dict[str, Any] = {"__name__": f"{FOLDER}.{path.stem}", "__file__": str(path)}
    exec(compile(source, path, "exec"), names)
    if not callable(function := names.get(name)):
        raise NameError(f"it defines no function called {name}")
    answer: Answer = function
    return answer


@cache
def _solutions(lesson: int) -> dict[str, Any]:
    return runpy.run_path(str(next((ROOT / "solutions").glob(f"{lesson:02}_*.py"))))


def agent_class(folder: Path) -> Callable[..., Any]:
    """`MyAgent`, from the learner's own wiring if they have a copy."""
    files = [(folder if (folder / name).is_file() else WIRING) / name for name in ("door.py", "agent.py")]
    return _wired(*((path, path.read_bytes()) for path in files))


@lru_cache(maxsize=4)
def _wired(*files: tuple[Path, bytes]) -> Callable[..., Any]:
    package = f"_{FOLDER}"  # Not the real name, under which Python would go on using a file that has been edited since.
    for path, source in files:
        spec = spec_from_file_location(f"{package}.{path.stem}", path)
        assert spec
        sys.modules[spec.name] = module = module_from_spec(spec)
        exec(compile(source, path, "exec"), vars(module))
    made: Callable[..., Any] = module.MyAgent
    return made
