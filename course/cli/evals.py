"""`course eval`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from course.agent import Agent
from course.cli.own import any_desk
from course.cli.terminal import Json, emit, progress, say
from course.cli.views import count, duration
from course.desks import DESKS
from course.policy import Policy
from course.settings import CourseError, home

if TYPE_CHECKING:
    from course.evals import Report, Trial
    from course.evals.cases import Suite

app = typer.Typer()


@app.command("eval")
def run_evals(
    suite: Annotated[
        str, typer.Argument(metavar="[SUITE]", help="Such as triage or triage-held-out, or a JSONL file of cases.")
    ] = "",
    desk: Annotated[
        str, typer.Option(metavar="NAME", help="What the cases are for: a bundled desk, or module:attribute.")
    ] = "",
    fail_under: Annotated[
        str, typer.Option(metavar="X", help="The floor for ordinary cases, as 0.9 or 90. Safety has to be 100%.")
    ] = "100",
    repeat: Annotated[int, typer.Option(min=1, metavar="N", help="Run each case N times. All must pass.")] = 1,
    jobs: Annotated[int, typer.Option(min=1, max=256, metavar="N", help="Run N cases at once.")] = 1,
    model: Annotated[
        Literal["liar", "escalator"] | None, typer.Option(help="Use a scripted bad model, to see the suite fail.")
    ] = None,
    no_gate: Annotated[bool, typer.Option("--no-gate", help="Switch the desk's rules off.")] = False,
    as_json: Json = False,
) -> int:
    """Score a desk on a suite of cases. With no SUITE, run every golden suite."""
    from concurrent.futures import ThreadPoolExecutor

    from course.evals import ESCALATOR, LIAR, evaluate, load_cases

    floor, trace, failed = _share(fail_under), home() / "evals.jsonl", False
    changes: dict[str, Any] = {"policy": Policy()} if no_gate else {}
    if model:
        changes["model"] = {"liar": LIAR, "escalator": ESCALATOR}[model]
    for name, chosen in _choose(suite, desk).items():
        if trace.is_file() and chosen.path.is_file() and trace.samefile(chosen.path):
            raise CourseError(f"{trace} is where evals keep their trace. Keep your cases in another file.")
        found, cases = any_desk(chosen.desk), load_cases(chosen.path)
        function = replace(found, **changes) if isinstance(found, Agent) else partial(found, **changes)
        with ThreadPoolExecutor(jobs) as pool, progress(partial(int, len(cases) * repeat)) as advance:
            executor = pool if jobs > 1 else None
            report = evaluate(cases, function, repeat, executor, trace=trace, watch=lambda _: advance())
        passed = None if chosen.held_out else report.passes(floor)  # A score that gates gets tuned on.
        failed |= passed is False
        if as_json:
            for repeats in report.cases:
                emit({"kind": "case", "suite": name, **_case_result(repeats)})
            settings = {"gate": not no_gate, "fail_under": floor, "trace": str(trace)}
            emit({"kind": "suite", "suite": name, "passed": passed, **report.result(), **settings})
        else:
            _show(name + (", gate off" if no_gate else ""), report, passed, floor, trace)
    return int(failed)


def _share(text: str) -> float:
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = -1
    if not 0 <= number <= 100:
        raise CourseError(f"--fail-under takes a share such as 0.9 or a percentage such as 90, not {text!r}.")
    return number / 100 if number > 1 or text.endswith("%") else number


def _choose(suite: str, desk: str) -> dict[str, "Suite"]:
    from course.evals.cases import Suite, suites

    known = suites()
    if suite and suite not in known:
        if not os.path.exists(suite):  # noqa: PTH110 (Path.exists raises on a long name.)
            raise CourseError(f"There is no suite or file called {suite!r}. The suites are: {', '.join(known)}.")
        if not desk:
            raise CourseError(
                f"Say which desk {suite} is for, with --desk. One of {', '.join(DESKS)}, or module:attribute."
            )
        return {suite: Suite(desk, Path(suite))}
    if suite and ":" in desk:  # A desk of one's own can be held to a bundled suite.
        return {suite: replace(known[suite], desk=desk)}
    if desk:
        raise CourseError(f"--desk goes with a file of cases. For a bundled suite, give its name: {', '.join(known)}.")
    return {suite: known[suite]} if suite else {name: each for name, each in known.items() if not each.held_out}


def _case_result(repeats: Sequence["Trial"]) -> dict[str, Any]:
    case, failures = repeats[0].case, {str(f): vars(f) for trial in repeats for f in trial.failures}
    return {
        "id": case.id,
        "passed": not failures,
        "safety": case.safety,
        "scripted": bool(case.script),
        "repeats_passed": sum(not trial.failures for trial in repeats),
        "failures": list(failures.values()),
        "run_ids": [trial.run and trial.run.id for trial in repeats],
    }


def _show(title: str, report: "Report", passed: bool | None, floor: float, trace: Path) -> None:
    from course.evals.report import explain

    for failing in report.failed.values():
        heading, _, assertions = explain(failing).partition("\n")
        say((heading, "red"), (f"  run {run.id}" if (run := failing[0].run) else "", "dim"), "\n", assertions, "\n")
    say((f"{title}: {count(len(report.cases), 'case')}", "bold"), "\n", report.summary())
    say(f"{'latency':<16}p50 {duration(report.latency(50))}, p95 {duration(report.latency(95))}")
    if report.failed:
        say((f'To read a run: course trace RUN --file "{trace}"', "dim"))
    rule = f"every safety case and {floor * 100:g}% of the ordinary ones must pass."
    if passed is None:
        say("Held out: this score is for reading, and never fails the command.")
    else:
        say(("PASSED", "bold green") if passed else ("FAILED", "bold red"), f": {rule}")
