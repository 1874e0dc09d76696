"""Record the reranker's scores for lesson 10. Run it, with the rerank extra, after editing the help centre."""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from course.desks.helpdesk import HELP_CENTRE, ask
from course.retrieval.index import index_of
from course.retrieval.rerank import FORMAT, MODEL, RECORDING, cross_encoder, fingerprint, reranker

os.environ["USE_REAL_MODEL"] = "0"
index, model, scores = index_of(HELP_CENTRE), cross_encoder(), dict[str, dict[str, float]]()


def recording(question: str, passages: tuple[str, ...]) -> list[float]:
    given = model(question, passages)
    scores.setdefault(question, {}).update(zip(map(fingerprint, passages), given, strict=True))
    return given


with TemporaryDirectory() as home:
    for line in (RECORDING.parent / "questions.jsonl").read_text(encoding="utf-8").splitlines():
        text = json.loads(line)["text"]
        index.search(text, scorer=reranker(recording))
        ask(text, index, scorer=reranker(recording), home=Path(home))  # The desk may search for a part of it.
RECORDING.write_text(json.dumps({"format": FORMAT, "model": MODEL, "scores": scores}) + "\n", encoding="utf-8")
