"""Every desk on the same fresh requests, under the offline stand-ins and under each recorded model.

    python benchmarks/fresh.py                  the table; it calls no model
    python benchmarks/fresh.py --record FILE    run the live model into FILE, or carry on where FILE stops
    python benchmarks/fresh.py FILE...          the table for your own recordings

Never tune on fixtures/*/fresh.jsonl. Once that happens, these figures estimate nothing.
"""

import argparse
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

from course import CourseError, Run
from course.classroom.checks import offline
from course.desks import DESKS, load_desk
from course.evals import Case, load_cases, score
from course.integrations.recordings import SHIPPED, label
from course.run import read_runs
from course.settings import FIXTURES, use_real_model
from course.trace import appending

COLUMNS = (
    "Desk",
    "Model",
    "All: right",
    "Fair: right",
    "Fair: right, or its page named",
    "Unanswerable: declined",
    "Model calls, fair",
    "Median seconds",
)
Cases = Mapping[str, tuple[str, Case]]  # By the id of its run: the desk, and the case.


def read_cases(folder: Path, desks: list[str]) -> Cases:
    return {f"{desk}.{case.id}": (desk, case) for desk in desks for case in _cases_of(folder, desk)}


def _cases_of(folder: Path, desk: str) -> list[Case]:
    if desk != "investigator":
        return load_cases(folder / desk / "fresh.jsonl")
    # It reads telemetry and no request, so it gets the bundled incidents. Its stand-in was written with them in view.
    diagnoses = [case for case in load_cases(FIXTURES / desk / "golden.jsonl") if case.id.endswith("-diagnosis")]
    return [case.model_copy(update={"id": f"fair-{case.text}"}) for case in diagnoses]


def attempt(id: str, desk: str, case: Case) -> Run:
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        return load_desk(desk)(case.text, **case.inputs, home=home, trace=None, new_id=lambda: id)


def record(path: Path, cases: Cases) -> None:
    """A run in which the provider failed is left out, so that the next call tries it again."""
    if not use_real_model():
        raise CourseError("Recording needs a live model. Set USE_REAL_MODEL=1 and LLM_MODEL.")
    done = {run.id for run in read_runs(path)} if path.exists() else set()
    with appending(path) as write:
        for id in (id for id in cases if id not in done):
            run = attempt(id, *cases[id])
            print(id, "the provider failed" if run.of("error") else run.decision, file=sys.stderr)
            for event in () if run.of("error") else run.events:
                write(event)


def rows(cases: Cases, models: Mapping[str, Mapping[str, Run]]) -> Iterator[list[str]]:
    for desk in dict.fromkeys(desk for desk, _ in cases.values()):
        for model, runs in models.items():
            played = [(case, runs[id]) for id, (its, case) in cases.items() if its == desk and id in runs]
            fair = [(case, run) for case, run in played if case.id.startswith("fair")]
            if played:
                yield [
                    desk,
                    model,
                    _share([not score(case, run) for case, run in played]),
                    _share([not score(case, run) for case, run in fair]),
                    _share([not score(case, run) or _named(case, run) for case, run in fair] * (desk == "helpdesk")),
                    _share([not score(case, run) for case, run in played if case.id.startswith("none")]),
                    f"{fmean([run.spent['model_calls'] for _, run in fair] or [0]):.2f}",
                    f"{median(run.events[-1]['time'] - run.events[0]['time'] for _, run in played):.0f}",
                ]


def _named(case: Case, run: Run) -> bool:
    return bool(case.expect.citations) and all(id in run.reply for id in case.expect.citations)


def _share(results: list[bool]) -> str:
    return f"{sum(results)}/{len(results)}" if results else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(SHIPPED.glob("fresh-*.jsonl")))
    parser.add_argument("--record", type=Path, metavar="FILE")
    parser.add_argument("--desk", action="append", choices=list(DESKS), help="only this desk; repeatable")
    parser.add_argument("--cases", type=Path, default=FIXTURES, metavar="DIR", help="holds DESK/fresh.jsonl")
    options = parser.parse_args()
    try:
        cases = read_cases(options.cases, options.desk or list(DESKS))
        if options.record:
            record(options.record, cases)
        with offline():
            models = {"rules": {id: attempt(id, *cases[id]) for id in cases}}
        for path in [options.record] if options.record else options.files:
            if runs := {run.id: run for run in read_runs(path)}:
                models[label(next(iter(runs.values())))] = runs
    except CourseError as error:
        parser.exit(2, f"{error}\n")
    for cells in COLUMNS, ["---"] * len(COLUMNS), *rows(cases, models):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
