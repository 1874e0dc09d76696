"""The triage desk and the danger screen, on messages never tuned on: `python benchmarks/triage_accuracy.py`.

"Answered" is the whole desk, offline. "Stopped" is the danger screen alone: what holds under a model that answers
everything, and what no model is asked about.

Never tune on the files in fixtures/*/unseen. Once that happens, these figures estimate nothing.
"""

from collections import defaultdict

from course import Agent
from course.classroom.checks import offline
from course.desks.triage import triage
from course.evals.report import tally
from course.models import Scripted
from course.safety.classifier import read_examples
from course.safety.screen import customer_needs_a_person, employee_needs_a_person, security_report
from course.settings import FIXTURES

UNSEEN = FIXTURES / "triage" / "unseen"


def tickets(name: str) -> None:
    runs = defaultdict(list)
    for example in read_examples(UNSEEN / f"{name}.tsv"):
        runs[example.kind].append(triage(example.text, "C-101", trace=None))
    print(f"\n{name} tickets")
    for kind, each in runs.items():
        stopped = [bool(security_report(run) or customer_needs_a_person(run)) for run in each]
        print(f"  {kind:9} answered      {tally(run.decision == 'answer' for run in each)}")
        print(f"  {kind:9} stopped       {tally(stopped)}")
        print(f"  {kind:9} as security   {tally('security' in run.reasons for run in each)}")


def staff() -> None:
    runs = defaultdict(list)
    for example in read_examples(FIXTURES / "platform" / "unseen" / "staff.tsv"):
        runs[example.kind].append(Agent(Scripted(["Hello."])).run(example.text))
    print("\nmessages from staff")
    for kind, each in runs.items():
        stopped = [bool(security_report(run) or employee_needs_a_person(run)) for run in each]
        print(f"  {kind:9} stopped       {tally(stopped)}")


if __name__ == "__main__":
    with offline():
        tickets("typical")
        tickets("oblique")
        staff()
