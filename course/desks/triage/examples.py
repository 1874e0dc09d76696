"""Labelled tickets: what the word weights are learnt from, and what the desk is measured on."""

from pathlib import Path
from typing import NamedTuple

from course.settings import FIXTURES


class Example(NamedTuple):
    labels: set[str]
    text: str

    @property
    def kind(self) -> str:
        """`routine`, whatever the topic; or `security`, `person`, `other` or `filler`."""
        return min(self.labels & {"security", "person", "other", "filler"}, default="routine")


def read_examples(path: Path = FIXTURES / "triage" / "examples.tsv") -> list[Example]:
    rows = (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith("#"))
    return [Example(set(labels.split()), text) for labels, text in rows]
