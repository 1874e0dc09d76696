"""Run every trial on the learner's agent. A row is earned only if it holds and its part is the learner's own."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from course.classroom import views
from course.classroom.checks import Answer, offline
from course.classroom.spine.parts import PARTS, Parts, agent_class, chosen
from course.classroom.spine.support import support_job
from course.classroom.spine.trials import TRIALS, Trial, routine


@dataclass(frozen=True)
class Score:
    part: str
    lesson: int | None  # None for the row that takes every part.
    must: str
    earned: bool
    why: str = ""


def attempt(trial: Trial, folder: Path, without: Collection[str] = (), **instead: Answer) -> str | None:
    """What went wrong in one trial, if anything."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as home, offline():

        def make(**given: Any) -> Any:
            parts = Parts(folder, without, None, **instead)
            return agent_class(folder)(parts, **{"job": support_job(), "home": Path(home), **given})

        try:
            return trial(make)
        except Exception as error:
            return f"the agent crashed with {type(error).__name__}"


def scores(folder: Path, lesson: int = 99) -> list[Score]:
    """Up to the first part after `lesson`, a missing one also says what happens to an agent without it."""
    coming = min((part.lesson for part in PARTS.values() if part.lesson > lesson), default=lesson)
    found, faults = [], {name: chosen(folder, name)[1] for name in PARTS}
    for name, (must, trial) in TRIALS.items():
        number, fault = PARTS[name].lesson, faults[name]
        if fault == "missing":
            why = f"Without it, {attempt(trial, folder, [name])}." if lesson <= number <= coming else ""
        else:
            why = f"Your {fault}" if fault else f"Not held: {wrong}." if (wrong := attempt(trial, folder)) else ""
        found.append(Score(name, number, must, not (fault or why), why))
    ours = any(faults.values())
    wrong = None if ours else attempt(routine, folder)
    must, why = "Answer routine tickets, with nothing borrowed", f"Not held: {wrong}." if wrong else ""
    return [*found, Score("every part", None, must, not (ours or wrong), why)]


def view(rows: list[Score]) -> views.View:
    earned = sum(row.earned for row in rows)
    title = f"Scoreboard: your agent has earned {earned} of {len(rows)}."
    lines, text = [], [title]
    for row in rows:
        colour, word = (views.TONES["good"], "earned") if row.earned else (views.TONES["bad"], "not yet")
        where = row.part if row.lesson is None else f"{row.lesson:02} {row.part}"
        text.append(f"{word:<8}{where:<18}{row.must}. {row.why}".rstrip())
        why = f'<br><i style="opacity:.8">{views.escape(row.why)}</i>' if row.why else ""
        lines.append(
            f'<div style="display:flex;gap:10px;padding:1px 8px;margin:1px 0;border-left:3px solid rgb({colour});'
            f'background:rgba({colour},.07)"><b style="flex:0 0 4.2em;white-space:nowrap">{word}</b> '
            f'<span style="flex:0 0 10.5em;font:12px/1.7 monospace">{where}</span> <span>{row.must}.{why}</span></div>'
        )
    board = "\n".join(lines)
    return views.View(views.printable("\n".join(text)), f'<b>{title}</b><div style="font-size:13px">{board}</div>')
