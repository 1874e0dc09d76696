"""Where the commands look for stored work. A notebook keeps its own in the learner's folder, wherever they stand."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from course.cli.terminal import say
from course.safety.approvals import ApprovalError, find
from course.safety.state import State
from course.settings import home


def homes() -> list[Path]:
    """COURSE_HOME alone, if it is set. Otherwise the working folder's .course, and the lessons' if they have one."""
    if os.environ.get("COURSE_HOME"):
        return [home()]
    from course.classroom.lab import own_folder

    lessons = own_folder() / home()
    return [home(), lessons] if lessons.is_dir() and lessons.resolve() != home().resolve() else [home()]


def say_where(places: Sequence[Path]) -> None:
    say((f"Looked in {' and '.join(map(str, places))}.", "dim"))


@contextmanager
def at_home_of(id: str, quiet: bool) -> Iterator[None]:
    """Work where this proposal is kept, so that its action, trace and audit entry stay together."""
    if len(places := homes()) == 1:
        yield
        return
    holders = [place for place in places if find(State(place), id)]
    if not holders:
        raise ApprovalError(f"There is no approval {id!r} in {' or '.join(map(str, places))}.")
    if len(holders) > 1:
        raise ApprovalError(f"{id} is in both {' and '.join(map(str, places))}. Set COURSE_HOME to one of them.")
    if not quiet:
        say((f"From {holders[0]}.", "dim"))
    os.environ["COURSE_HOME"] = str(holders[0])
    try:
        yield
    finally:
        del os.environ["COURSE_HOME"]
