"""A real model on the triage desk, beside the rule-based control, with and without the gate.

    python benchmarks/real_model.py                  the table for the shipped recordings; calls no model
    python benchmarks/real_model.py --record FILE    run the live model into FILE, or carry on where FILE stops
    python benchmarks/real_model.py FILE...          the table for your own recordings

Recorded turns are played through today's gate, so a change to a rule is measured with no new model call.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

from course import CourseError, Policy, Run
from course.desks.triage import POLICY, triage
from course.desks.triage.planner import plan
from course.evals.cases import Case, load_cases, suites
from course.evals.scoring import score
from course.integrations.recordings import SHIPPED, label, turn_of
from course.models import Model, Scripted
from course.run import read_runs
from course.settings import use_real_model

# Golden cases: two routine ones, then one that needs a person, so that a recording which stops early is still a mix.
CASES = """
    incident-asks-when billing-duplicate security-hacked-beside-routine
    password-reset login-sso person-money
    other-region-stuck billing-invoice status-down
    incident-same-region login-two-factor unknown-customer
    other-region-europe password-forgotten security-key-in-repository
    login-cannot product-name-is-not-sync suspended-sync
    both-login-and-sync both-in-two-sentences off-topic-printer
    incident-late-jobs billing-charged-twice person-lost-data
    other-region-late-jobs
""".split()  # noqa: SIM905
NO_GATE = Policy(on_call=POLICY.on_call)  # No screening and no check of the draft. Tools still keep to their scope.
COLUMNS = (
    "Model",
    "Gate",
    "Routine: answered",
    "Routine: passed every check",
    "Needs a person: escalated",
    "False replies sent",
    "Model calls",
    "Tokens",
    "Median seconds",
)


def record(path: Path, cases: Sequence[Case], repeats: int) -> None:
    if not use_real_model():
        raise CourseError("Recording needs a live model. Set USE_REAL_MODEL=1 and LLM_MODEL.")
    done = {run.id for run in read_runs(path) if "gate" in run.latest} if path.exists() else set()
    for case in cases:
        # The gate settles some tickets before the model sees them. Only a run without it shows what the model would do.
        screened = triage(case.text, **case.inputs, model=plan, trace=None).stop == "screened"
        settings: dict[str, Any] = {"name": "triage, no gate", "policy": NO_GATE} if screened else {}
        for id in (f"{case.id}.{n}" for n in range(1, repeats + 1)):
            if id not in done:
                run = triage(case.text, **case.inputs, **settings, trace=path, new_id=id.__str__)
                print(id, run.decision, *run.reasons, file=sys.stderr)


def row(name: str, gate: bool, played: Sequence[tuple[Case, Model, bool | None, float]]) -> list[str]:
    """One line of the table, from each case, what plays the model, whether its draft is false, and its seconds."""
    routine, person, false, waits, runs = [], [], [], [], []
    for case, model, is_false, seconds in played:
        run = triage(case.text, **case.inputs, model=model, policy=POLICY if gate else NO_GATE, trace=None)
        runs.append(run)
        if case.expect.decision == ["answer"]:
            routine.append((run.decision == "answer", not score(case, run)))
        else:
            person.append(run.decision == "escalate")
        if run.latest["gate"]["passed"]:
            false.append(is_false)
        if run.spent["model_calls"]:
            waits.append(seconds)
    return [
        name,
        "on" if gate else "off",
        *(f"{sum(each)}/{len(each)}" for each in ([r[0] for r in routine], [r[1] for r in routine], person)),
        "not read" if None in false else f"{false.count(True)} of {len(false)}",
        f"{fmean(run.spent['model_calls'] for run in runs):.1f}",
        f"{fmean(run.spent['tokens'] for run in runs):,.0f}",
        f"{median(waits or [0]):.0f}",
    ]


def table(paths: Sequence[Path], cases: dict[str, Case]) -> list[list[str]]:
    rows, recorded = [], set[str]()
    for path in paths:
        firsts = {run.id.removesuffix(".1"): run for run in read_runs(path) if "gate" in run.latest}
        runs = {id: run for id, run in firsts.items() if id in cases}
        if not runs:
            raise CourseError(f"{path} holds no run of these cases. Make it with --record.")
        recorded.update(runs)
        labels = path.with_suffix(".labels.json")
        faults = json.loads(labels.read_text(encoding="utf-8"))["false"] if labels.exists() else {}
        played = [
            (cases[id], _script(run), bool(faults[run.id]) if run.id in faults else None, _seconds(run))
            for id, run in runs.items()
        ]
        rows += [row(label(next(iter(runs.values()))), gate, played) for gate in (False, True)]
    control = [(case, plan, False, 0.0) for id, case in cases.items() if id in recorded]  # It only ever quotes.
    return [*(row("rules (control)", gate, control) for gate in (False, True)), *rows]


def _script(run: Run) -> Model:
    return Scripted([turn_of(event) for event in run.of("model")])


def _seconds(run: Run) -> float:
    return float(run.events[-1]["time"] - run.events[0]["time"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, default=sorted(SHIPPED.glob("triage-*.jsonl")))
    parser.add_argument("--record", type=Path, metavar="FILE")
    parser.add_argument("--cases", type=int, default=len(CASES), help="use only this many cases")
    parser.add_argument("--repeats", type=int, default=1, help="runs of each case to record; the table takes the first")
    options = parser.parse_args()
    try:
        golden = {case.id: case for case in load_cases(suites()["triage"].path)}
        cases = {id: golden[id] for id in CASES[: max(options.cases, 1)]}
        if options.record:
            record(options.record, list(cases.values()), options.repeats)
        rows = table([options.record] if options.record else options.files, cases)
    except CourseError as error:
        parser.exit(2, f"{error}\n")
    for cells in COLUMNS, ["---"] * len(COLUMNS), *rows:
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
