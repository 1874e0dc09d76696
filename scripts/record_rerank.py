"""Record the reranker's scores for lesson 10. Run it, with the rerank extra, after editing the help centre."""

import json

from course.desks.helpdesk import HELP_CENTRE
from course.rerank import FORMAT, MODEL, RECORDING, as_read, cross_encoder, fingerprint
from course.retrieval import index_of

index, scores = index_of(HELP_CENTRE), {}
for line in (RECORDING.parent / "questions.jsonl").read_text(encoding="utf-8").splitlines():
    question = index.read(json.loads(line)["text"])
    passages = tuple(map(as_read, index.candidates(question)))
    given = cross_encoder()(question.text, passages) if passages else []
    scores[question.text] = dict(zip(map(fingerprint, passages), given, strict=True))
RECORDING.write_text(json.dumps({"format": FORMAT, "model": MODEL, "scores": scores}) + "\n", encoding="utf-8")
