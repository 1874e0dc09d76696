"""`python -m my_agent`: the learner's agent at a terminal."""

import argparse
import io
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from course.classroom import views
from course.classroom.spine import scoreboard
from course.classroom.spine.job import Job, Result
from course.classroom.spine.notebook import JOBS, USED, borrowing
from course.classroom.spine.parts import FOLDER, Parts, agent_class, defined
from course.classroom.spine.support import support_job
from course.settings import CourseError, home

NAMES = ["support", *(Path(file).stem for file in JOBS.values())]


def main(folder: Path, arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        f"python -m {FOLDER}", description="Run your agent. USE_REAL_MODEL=1 makes it live."
    )
    parser.add_argument("text", nargs="?", help="a message, in quotes; leave it out for a conversation")
    parser.add_argument("--fact", action="append", default=[], metavar="NAME=VALUE", help="such as customer=C-102")
    parser.add_argument("--job", choices=NAMES, default="support")
    parser.add_argument("--role", default="", help="your role, for --approve and --reject")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--proposals", action="store_true", help="list the proposals that wait, with their messages")
    instead.add_argument("--approve", metavar="ID", help="carry out a proposal, of whichever job made it")
    instead.add_argument("--reject", metavar="ID", help="turn a proposal down")
    instead.add_argument("--scoreboard", action="store_true", help="run the scoreboard; exit 1 unless all is earned")
    given = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        if given.scoreboard:
            print(scoreboard.view(rows := scoreboard.scores(folder)).text)
            return int(not all(row.earned for row in rows))
        if given.proposals:
            print(views.printable("\n\n".join(_waiting()) or "No proposal is waiting."))
            return 0
        if bad := [pair for pair in given.fact if not pair.partition("=")[0].isidentifier() or "=" not in pair]:
            raise CourseError(f"--fact takes NAME=VALUE, not {bad[0]!r}.")
        facts, result = dict(pair.split("=", 1) for pair in given.fact), None
        job = _proposer(folder, given.approve or given.reject)
        agent = agent_class(folder)(Parts(folder, used=USED), job or _job(folder, given.job), home() / FOLDER)
        if given.reject:
            agent.reject(given.reject, given.role)
            print(f"{given.reject} is rejected. Nothing was changed.")
        elif given.approve:
            _show(agent.approve(given.approve, given.role))
        else:
            for text in _lines() if given.text is None else [given.text]:
                if not text.strip():
                    raise CourseError("The message is empty.")
                result = agent.run(text, result, **facts)
                _show(result)
    except CourseError as error:
        print(f"{FOLDER}: {views.printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def _show(result: Result) -> None:
    print(result.view().text, flush=True)
    if any(USED.values()) and (note := borrowing()):
        print(note.text, file=sys.stderr)


def _job(folder: Path, wanted: str) -> Job:
    for name, file in JOBS.items():
        if Path(file).stem == wanted:
            if not (path := folder / file).is_file():
                raise CourseError(f"There is no {FOLDER}/{file} yet. Lesson 19 saves it.")
            try:
                job = defined(name, path, path.read_bytes())()
            except Exception as error:
                said = f"{type(error).__name__}: {error}".rstrip(": ")
                raise CourseError(f"{FOLDER}/{file} cannot make its job ({said}). Check {name} in lesson 19.") from None
            if not isinstance(job, Job):
                raise CourseError(f"{name} in {FOLDER}/{file} must return a Job.")
            return job
    return support_job()


def _proposer(folder: Path, id: str | None) -> Job | None:
    """The job that a proposal came from. All jobs share one list, and none's approvers may decide another's calls."""
    if not (tools := {entry["tool"] for entry in _entries() if entry["id"] == id}):
        return None
    jobs = (_job(folder, name) for name in NAMES)
    if job := next((each for each in jobs if tools <= set(each.needs_approval)), None):
        return job
    raise CourseError(f"{id} proposes {min(tools)}, which no job of yours sends for approval.")


def _entries() -> list[dict[str, Any]]:
    path = home() / FOLDER / "approvals.json"
    try:
        return list(json.loads(path.read_bytes())) if path.is_file() else []
    except ValueError as error:
        raise CourseError(f"{path} is not valid JSON ({error}). Mend it, or delete it to drop its proposals.") from None


def _waiting() -> Iterator[str]:
    for entry in _entries():
        if entry["status"] == "waiting" and time.time() < entry["expires"]:
            said = f"asked by {entry['requester']}: {entry.get('message', '')!r}"
            yield f"{entry['id']}: {entry['tool']} with {entry['arguments']}\n{said}"


def _lines() -> Iterator[str]:
    if sys.stdin.isatty():
        print("Type a message. Ctrl+C ends the conversation.")
    while True:
        try:
            line = input("\nYou: " if sys.stdin.isatty() else "")
        except EOFError:
            return
        yield from [line] if line.strip() else []
