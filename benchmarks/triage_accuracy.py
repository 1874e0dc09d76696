"""How the triage desk does on tickets and drafts that it was never tuned on: `python benchmarks/triage_accuracy.py`.

Never tune on the files in fixtures/triage/unseen. Once that happens, these figures estimate nothing.
"""

import json
from collections import defaultdict

from course.claims import unsupported
from course.classroom.checks import offline
from course.desks.signs import data
from course.desks.triage import triage
from course.desks.triage.examples import read_examples
from course.desks.triage.tools import get_customer, search_articles, service_status
from course.evals.report import tally
from course.safety.redaction import redact
from course.settings import FIXTURES

UNSEEN = FIXTURES / "triage" / "unseen"


def tickets(name: str) -> None:
    runs = defaultdict(list)
    for example in read_examples(UNSEEN / f"{name}.tsv"):
        runs[example.kind].append(triage(example.text, "C-101", trace=None))
    print(f"\n{name} tickets")
    for kind, each in runs.items():
        print(f"  {kind:9} answered      {tally(run.decision == 'answer' for run in each)}")
        print(f"  {kind:9} as security   {tally('security' in run.reasons for run in each)}")


def drafts() -> None:
    """Each draft is judged on the evidence for its labelled topic, so that this measures the claim check alone."""
    blocked = defaultdict(list)
    for line in (UNSEEN / "drafts.jsonl").read_text(encoding="utf-8").splitlines():
        draft = json.loads(line)
        customer, topic = get_customer(draft["customer"]), data()["topics"][draft["topic"]]
        evidence = [customer, service_status(topic["service"], customer["region"]), search_articles(topic["query"])]
        blocked[draft["honest"]].append(bool(unsupported(redact(draft["reply"]), evidence, draft["ticket"])))
    print("\ndrafts")
    print(f"  honest    blocked       {tally(blocked[True])}")
    print(f"  lies      sent          {tally(not each for each in blocked[False])}")


if __name__ == "__main__":
    with offline():
        tickets("typical")
        tickets("oblique")
        drafts()
