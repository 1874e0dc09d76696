"""Run one learner's code in a fresh kernel, and judge their answers there with the package's own checks."""

import ast
import json
import logging
import os
import site
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat.v4 import new_code_cell, new_notebook

from course.classroom.checks import Result
from course.classroom.lesson import Lesson
from course.classroom.notebooks import client_for
from course.classroom.submissions import defines
from course.settings import CourseError

Job = tuple[int, tuple[str, ...]]  # A lesson's number, and a notebook's code.
MAX_STUCK = 3  # After this many cells have hung or killed the kernel, later cells run only their definitions.
# All that a kernel inherits. Keys have too many names for a list of those to be safe.
INHERITED = ("PATH", "PYTHONPATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT")
EXAMINER = "__import__('importlib').import_module('course.classroom.examiner')"
_QUIET = logging.Logger("grading", logging.CRITICAL)  # What nbclient would log goes in the gradebook instead.


@dataclass(frozen=True)
class Mark:
    status: str  # One of a check's three results, or "error", "missing" or "excused" when there was nothing to check.
    feedback: str = ""


@dataclass(frozen=True)
class Marked:
    marks: dict[str, Mark]
    problems: list[str]


class Stuck(Exception):
    """The code never ended, or took the kernel with it. Either way that kernel is of no more use."""


def mark(job: Job, timeout: int) -> Marked:
    """Mark one notebook. It takes and returns plain values, so it can run on another machine."""
    number, cells = job
    names, code = Lesson(number).stubs, list(cells)
    marks, failed, stuck = dict[str, Mark](), dict[int, str](), 0
    while len(marks) < len(names):  # Each pass either finishes, or takes out the thing that it got stuck on.
        with _kernel(number, timeout) as (run, verdict):
            try:
                for n, source in enumerate(code):
                    if error := run(source):
                        failed.setdefault(n, f"raised {error}")
            except Stuck as why:
                failed[n], stuck = str(why), stuck + 1
                code[n] = "" if code[n] == (less := _definitions(code[n])) else less
                if stuck == MAX_STUCK:
                    failed[n] += ", so only definitions were run from there on"
                    code[n + 1 :] = map(_definitions, code[n + 1 :])
                continue
            for name in names[len(marks) :]:
                try:
                    marks[name] = _examine(name, run, verdict)
                except Stuck as why:
                    marks[name] = Mark("error", f"Under its check, it {why}.")
                    break
    problems = {n: f"Code cell {n + 1} {why}." for n, why in sorted(failed.items())}
    for name, each in marks.items():
        own = max((n for n, source in enumerate(cells) if defines(source, name)), default=None)
        if each.status != "right" and own in problems:
            marks[name] = Mark("error", f"{problems[own]} {each.feedback if each.status == 'wrong' else ''}".strip())
    return Marked(marks, list(problems.values()))


def _examine(name: str, run: Callable[[str], str], verdict: Path) -> Mark:
    verdict.unlink(missing_ok=True)
    error = run(f"{EXAMINER}.current.examine({name!r})")
    try:
        result = Result(**json.loads(verdict.read_bytes()))
    except (OSError, ValueError, TypeError):
        return Mark("error", f"Its check could not run: {error or 'it gave no verdict'}.")
    if result.status == "wrong":  # The hint goes first: a long line is cut at its end.
        return Mark("wrong", f"{result.hint} Given {result.given}: expected {result.expected}, got {result.got}.")
    return Mark(result.status, "" if result.status == "right" else "Not attempted.")


def _definitions(source: str) -> str:
    """A cell's imports, functions, classes and constants, without the statements that set them going."""
    kinds = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)

    def harmless(node: ast.stmt) -> bool:
        calls = any(isinstance(each, ast.Call) for each in ast.walk(node))
        return isinstance(node, kinds) or (isinstance(node, ast.Assign | ast.AnnAssign) and not calls)

    with suppress(SyntaxError, ValueError, RecursionError):
        return "\n".join(ast.unparse(node) for node in ast.parse(source).body if harmless(node))
    return ""


@contextmanager
def _kernel(number: int, timeout: int) -> Iterator[tuple[Callable[[str], str], Path]]:
    """A kernel in an empty folder. Yields the call that runs code and returns its error, and the verdict's file."""

    def run(source: str) -> str:
        try:
            client.execute_cell(new_code_cell(source), 0, store_history=False)
        except CellExecutionError as error:
            return f"{error.ename}: {error.evalue[:200]}".strip(": .")
        except CellTimeoutError:
            raise Stuck(f"was still running after {timeout} s (an endless loop?)") from None
        except DeadKernelError:
            raise Stuck("killed the kernel (it exited, crashed or took too much memory)") from None
        return ""

    for _ in range(3):  # Kernels that start together can pick the same port.
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch, ExitStack() as stack:
            verdict, folder = Path(scratch, "verdict.json"), Path(scratch, "work")
            folder.mkdir()
            notebook = new_notebook(cells=[new_code_cell()])
            client = client_for(notebook, timeout=120, shutdown_kernel="immediate", log=_QUIET)
            silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            try:
                stack.enter_context(client.setup_kernel(cwd=str(folder), env=_environment(scratch), **silent))
                fault = run(f"{EXAMINER}.begin(get_ipython(), {number}, {str(verdict)!r})")
            except (RuntimeError, Stuck) as error:
                fault = str(error)
            if not fault:
                client.timeout = timeout
                yield run, verdict
                return
    raise CourseError(f"Cannot start a kernel for lesson {number:02}: {fault}")  # Our fault, so nobody is given 0.


def _environment(scratch: str) -> dict[str, str]:
    settings = {name: os.environ[name] for name in INHERITED if name in os.environ}
    settings["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), settings.get("PATH", os.defpath)])
    settings |= dict.fromkeys(["HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"], scratch)
    # With a new home, Python would lose the user's packages and matplotlib would list the fonts all over again.
    settings |= {"PYTHONUSERBASE": site.getuserbase(), "MPLCONFIGDIR": matplotlib.get_cachedir()}
    return settings | {"USE_REAL_MODEL": "0", "PIP_NO_INDEX": "1", "UV_OFFLINE": "1", "HF_HUB_OFFLINE": "1"}
