"""Search by meaning. The embedder here is a fake that knows a few topics: it tests our code, and no real model."""

import json
import re
import sys

import pytest
from providers import Provider, Reply, failure

from course import CourseError
from course.cli import main
from course.desks.helpdesk import ask
from course.retrieval import embeddings
from course.retrieval.embeddings import Embedder, cached
from course.retrieval.index import index_of
from course.retrieval.meaning import by_meaning, fused

TOPICS = ["car automobile parking garage", "lunch canteen hungry", "fax facsimile", "scan scanner"]
PAGES = {
    "car.md": "# Parking\n\nThe garage opens at seven. Write to gate@example.com with password: hunter2x.",
    "food.md": "# Canteen\n\nLunch is at noon.",
    "fax.md": "---\nreplaced_by: scan.md\n---\n# Fax\n\nDial 9 first.",
    "scan.md": "# Scanner\n\nScan the letter.",
}


def fake_vector(text, shared=0.1):
    """`shared` is what all texts have in common, which differs from one real model to the next."""
    words = set(re.findall(r"\w+", text.lower()))
    return [*(float(bool(words & set(topic.split()))) for topic in TOPICS), shared]


class Fake:
    def __init__(self):
        self.seen = []

    def __call__(self, texts):
        self.seen += texts
        return list(map(fake_vector, texts))


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    for name, text in PAGES.items():
        (tmp_path / "docs" / name).write_text(text, encoding="utf-8")
    return tmp_path / "docs"


@pytest.fixture
def fake(monkeypatch):
    made = Fake()
    monkeypatch.setattr(embeddings, "embedder", lambda name: Embedder(name, made))
    return made


def test_a_page_that_shares_no_word_is_found_only_when_meaning_is_asked_for(docs, fake):
    assert ask("automobile", docs).citations == [] and fake.seen == []
    run = ask("automobile", docs, meaning=True)
    assert (run.decision, run.citations) == ("answer", ["car.md"])


def test_a_retired_page_that_is_near_in_meaning_gives_way(docs, fake):
    run = ask("facsimile", docs, meaning=True)
    assert run.citations == ["scan.md"] and "is retired" in run.reply and "Dial 9" not in json.dumps(run.events)


@pytest.mark.parametrize("shared", [0.1, 3])
@pytest.mark.parametrize(
    ("text", "decision"), [("automobile", "answer"), ("payroll dates", "refuse"), ("hungry at Ikea", "refuse")]
)
def test_refusal_does_not_depend_on_the_models_scale(docs, course_home, shared, text, decision):
    embed = Embedder("fake", lambda texts: [fake_vector(each, shared) for each in texts])
    assert ask(text, docs, scorer=by_meaning(index_of(docs), embed, course_home)).decision == decision


def test_another_scorer_is_given_the_candidates_of_both_searches(docs, fake):
    given = []
    ask("automobile noon", docs, meaning=True, scorer=lambda index, question, hits: given.append(hits) or [])
    assert {hit.document.id for hit in given[0][:2]} == {"car.md", "food.md"}


def test_fusion_favours_what_both_searches_found():
    assert list(fused([1, 2, 3], [4, 3, 5])) == [3, 1, 4, 2, 5]


def test_a_text_is_embedded_once_for_each_model(course_home):
    fake = Fake()
    first = cached(Embedder("a", fake), ["car", "lunch", "car"], course_home)
    second = cached(Embedder("a", fake), ["fax", "lunch"], course_home)
    cached(Embedder("b", fake), ["car"], course_home)
    assert fake.seen == ["car", "lunch", "fax", "car"]
    assert (first[1] == second[1]).all() and first[0] @ second[0] < 0.1


def test_the_command_embeds_only_the_page_that_changed(docs, fake, capsys):
    assert main(["ask", "automobile", "--docs", str(docs), "--meaning", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["citations"] == ["car.md"]
    fake.seen.clear()
    (docs / "food.md").write_text("# Canteen\n\nLunch is at one o'clock.", encoding="utf-8")
    assert main(["ask", "hungry", "--docs", str(docs), "--meaning", "--continue", "last"]) == 0
    assert [text for text in fake.seen if "hungry" not in text] == ["Canteen\nLunch is at one o'clock."]


def test_a_damaged_cache_and_a_bad_vector_are_named(course_home):
    with pytest.raises(CourseError, match="one vector for each text"):
        cached(Embedder("fake", lambda texts: [[float("nan")]]), ["car"], course_home)
    (course_home / "vectors-1.sqlite3").write_bytes(b"not a database" * 99)
    with pytest.raises(CourseError, match="can be deleted"):
        cached(Embedder("fake", Fake()), ["car"], course_home)


def test_without_its_extra_it_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert main(["ask", "vpn", "--embedder", "some/model"]) == 2
    assert "[meaning]" in capsys.readouterr().err


class FakeVectors:
    """A provider's replies: the fake's vectors for whatever was sent last, in reverse order."""

    def __init__(self, provider):
        self.provider = provider

    def __len__(self):
        return 1

    def __getitem__(self, _):
        texts = self.provider.sent[-1]["input"]
        rows = [{"object": "embedding", "index": n, "embedding": fake_vector(text)} for n, text in enumerate(texts)]
        return Reply({"object": "list", "model": "m", "data": rows[::-1], "usage": {"prompt_tokens": 1}})


@pytest.fixture
def provider(monkeypatch):
    with Provider("openai") as server:
        for name in "OPENAI_API_BASE", "OPENAI_API_KEY":
            monkeypatch.setenv(name, server.settings[name])
        yield server


def test_a_provider_gets_redacted_text_through_litellm(docs, provider):
    provider.replies = FakeVectors(provider)
    run = ask("automobile? kim@example.com", docs, meaning="litellm:openai/fake")
    assert run.citations == ["car.md"]
    sent = json.dumps(provider.sent)
    assert "garage opens" in sent and "automobile" in sent and "example.com" not in sent and "hunter2x" not in sent


def test_a_provider_that_refuses_is_an_error_and_no_silent_keyword_search(docs, provider):
    provider.replies = [failure(401, "bad key")]
    with pytest.raises(CourseError, match=r"openai/other gave no vectors.*bad key"):
        ask("parking", docs, meaning="litellm:openai/other")
