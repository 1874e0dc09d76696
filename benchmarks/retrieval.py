"""How well does the help desk answer from a folder of Markdown, and how well does it refuse?

    python benchmarks/retrieval.py FOLDER QUESTIONS.jsonl [--meaning [MODEL]] [--rerank] [--misses]

Each line of QUESTIONS is {"text": ..., "document": ...}. The document is an id, a list of ids of which any will do, or
null when the folder holds no answer. No language model is called.
"""

import argparse
import json
import os
import re
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from course.desks.helpdesk import ask, scorer_for
from course.evals import wilson
from course.retrieval.index import Index, index_of
from course.retrieval.terms import terms


def rate(outcomes: list[bool]) -> str:
    if not outcomes:
        return "none asked"
    low, high = wilson(sum(outcomes), len(outcomes))
    return f"{sum(outcomes)}/{len(outcomes)} ({statistics.mean(outcomes):.0%}; 95% interval {low:.0%} to {high:.0%})"


def plain_bm25(index: Index, text: str) -> tuple[list[str], float]:
    """The documents in the order of their best passages, and the best score."""
    scores = index.bm25.best(set(terms(text)), 200)
    return list(dict.fromkeys(index.passages[n][0].id for n in scores)), max(scores.values(), default=0.0)


def report(name: str, rights: list[set[str]], rankings: list[list[str]], citations: list[list[str]]) -> None:
    """`citations` is empty where the question was not answered."""
    ranks = [
        next((rank for rank, id in enumerate(ranking[:10], 1) if id in right), 0)
        for right, ranking in zip(rights, rankings, strict=True)
        if right
    ]
    pairs = list(zip(rights, citations, strict=True))
    print(name)
    print(f"  recall at 3   {rate([0 < rank <= 3 for rank in ranks])}")
    print(f"  MRR at 10     {statistics.mean([1 / rank if rank else 0 for rank in ranks] or [0]):.2f}")
    print(f"  answered      {rate([bool(right.intersection(cited[:3])) for right, cited in pairs if right])}")
    print(f"  refused       {rate([not cited for right, cited in pairs if not right])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--meaning", nargs="?", const=True, default=False, metavar="MODEL", help="use embeddings")
    parser.add_argument("--rerank", action="store_true", help="use the cross-encoder")
    parser.add_argument("--threshold", type=float, default=10.0, help="the score under which plain BM25 refuses")
    parser.add_argument("--misses", action="store_true", help="list the questions that the desk got wrong")
    options = parser.parse_args()
    os.environ["USE_REAL_MODEL"] = "0"
    lines = options.questions.read_text(encoding="utf-8-sig").splitlines()
    rows = [json.loads(line) for line in lines if line.strip()]
    texts = [row["text"] for row in rows]
    labels = [row["document"] for row in rows]
    rights: list[set[str]] = [{label} if isinstance(label, str) else set(label or ()) for label in labels]

    began = time.perf_counter()
    index = index_of(options.folder)
    print(f"{len(index.documents):,} documents, {len(index.passages):,} passages: {time.perf_counter() - began:.2f} s")
    if unknown := set().union(*rights) - index.documents.keys():
        parser.error(f"the folder has no document {min(unknown)}")

    plain = [plain_bm25(index, text) for text in texts]
    cited = [ranking if score >= options.threshold else [] for ranking, score in plain]
    report(f"plain BM25, refusing under {options.threshold}", rights, [ranking for ranking, _ in plain], cited)

    scorer = scorer_for(index, options.rerank, options.meaning)
    rankings, seconds = [], []
    for text in texts:
        began = time.perf_counter()
        rankings.append([hit.document.id for hit in index.search(text, 10, scorer)])
        seconds.append(time.perf_counter() - began)
    with TemporaryDirectory() as home:
        runs = [ask(text, index, scorer=scorer, home=Path(home)) for text in texts]
    cited = [[*run.citations, *re.findall(r"(?m)^See also: (.+?) \(", run.reply)] for run in runs]
    cited = [ids if run.decision == "answer" else [] for run, ids in zip(runs, cited, strict=True)]
    # A draft that the gate stopped is neither an answer nor a refusal.
    cited = [["(escalated)"] if run.decision == "escalate" else ids for run, ids in zip(runs, cited, strict=True)]
    report("course ask" + " --meaning" * bool(options.meaning) + " --rerank" * options.rerank, rights, rankings, cited)
    print(f"  one search    {statistics.median(seconds) * 1000:,.1f} ms (median)")
    for text, right, run, ids in zip(texts, rights, runs, cited, strict=True):
        if options.misses and (not right.intersection(ids[:3]) if right else ids):
            print(f"{run.decision} {ids[:3]}, wanted {sorted(right) or 'a refusal'}: {text!r}")


if __name__ == "__main__":
    main()
