"""Reading a folder of Markdown, searching it, and scoring what was found."""

import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course import CourseError
from course.desks.helpdesk import HELP_CENTRE
from course.retrieval import documents, rerank
from course.retrieval.documents import parse, read_folder
from course.retrieval.index import Index, index_of
from course.retrieval.markdown import LONGEST
from course.retrieval.relevance import by_keywords
from course.retrieval.terms import terms

PAGE = """---
id: 007
title: Café printers
---
# Printer care<a name="top"></a>

<!-- a note to the editor -->
+ [Jams](#jams)

See the [driver list](https://example.com/a_(b))\\. {{< hint >}}

## Paper jams

```sh
# not a heading
lpstat -t
```

Toner
-----

Shake the **cartridge**.
"""


def index(**pages):
    return Index(parse(text, f"{name}.md") for name, text in pages.items())


def page(id, text, **front):
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in {"id": id, **front}.items()) + f"---\n{text}"


def ids(hits):
    return [hit.document.id for hit in hits]


def test_a_page_keeps_its_id_title_headings_and_code():
    document = parse(PAGE, "it/printers.md")
    assert (document.id, document.title) == ("007", "Café printers")
    assert [(each.headings, each.text) for each in document.passages] == [
        (
            (),
            "## Printer care\n\n+ [Jams](#jams)\n\nSee the [driver list](https://example.com/a_(b))\\. {{< hint >}}",
        ),
        (("Paper jams",), "```sh\n# not a heading\nlpstat -t\n```"),
        (("Toner",), "Shake the **cartridge**."),
    ]
    assert terms(document.passages[0].plain) == terms("See the driver list")


def test_without_front_matter_the_id_is_the_path_and_the_title_is_the_heading_or_the_name(tmp_path):
    (tmp_path / "a" / "b").mkdir(parents=True)
    (tmp_path / "a" / "b" / "one.MD").write_text("# First\ntext", encoding="utf-8")
    (tmp_path / "two.md").write_text("text", encoding="utf-8")
    assert [(d.id, d.title) for d in read_folder(tmp_path)[0]] == [("a/b/one.MD", "First"), ("two.md", "two")]


def test_a_long_table_keeps_its_header_and_every_row():
    rows = [f"| resource {n} | {n * 7} |" for n in range(200)]
    passages = parse("| Resource | Limit |\n|---|---|\n" + "\n".join(rows), "t.md").passages
    assert len(passages) > 3
    assert all(each.text.startswith("| Resource | Limit |\n|---|---|\n") for each in passages)
    assert [row for each in passages for row in each.text.splitlines()[2:]] == rows


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_page_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "p.md").write_bytes(PAGE.replace("\n", newline).encode(encoding))
    assert read_folder(tmp_path) == ([parse(PAGE, "p.md")], [])


def test_spaces_at_the_ends_of_lines_change_nothing_but_code():
    spaced, clean = parse(PAGE.replace("\n", " \t\n"), "p.md"), parse(PAGE, "p.md")
    assert (spaced.id, spaced.title, spaced.passages[::2]) == (clean.id, clean.title, clean.passages[::2])
    assert spaced.passages[1].text == "```sh \t\n# not a heading \t\nlpstat -t \t\n```"


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"\x89PNG\0\0\0\x01", "not text"),
        (b"---\ntitle: a: b\n---\ntext", "not valid YAML"),
        (b"---\nid: " + b"[" * 3_000 + b"\n---\ntext", "not valid YAML"),
        (b"+++\nstatus = retired\n+++\ntext", "not valid TOML"),
        (b'{"draft": tru}\ntext', "not valid JSON"),
        (b"x" * 5_001, "over the limit"),
    ],
    ids=["binary", "colon", "nested", "toml", "json", "large"],
)
def test_an_unreadable_file_is_named_and_costs_no_other(tmp_path, monkeypatch, data, why):
    monkeypatch.setattr(documents, "MAX_FILE_BYTES", 5_000)
    (tmp_path / "good.md").write_text("fine", encoding="utf-8")
    (tmp_path / "worse.md").write_bytes(data)
    found, (problem,) = read_folder(tmp_path)
    assert [each.id for each in found] == ["good.md"]
    assert "worse.md" in problem and why in problem


def test_a_missing_or_empty_folder_is_an_error(tmp_path):
    with pytest.raises(CourseError, match="Cannot read the folder"):
        index_of(tmp_path / "nowhere")
    with pytest.raises(CourseError, match="no Markdown"):
        index_of(tmp_path)


def test_a_folder_is_indexed_once_and_again_after_each_change(tmp_path):
    (tmp_path / "a.md").write_text("apples", encoding="utf-8")
    assert index_of(tmp_path) is index_of(str(tmp_path))
    (tmp_path / "a.md").write_text("ripe pears", encoding="utf-8")
    (tmp_path / "b.md").write_text("plums", encoding="utf-8")
    assert [ids(index_of(tmp_path).search(fruit)) for fruit in ("apple", "pear", "plum")] == [[], ["a.md"], ["b.md"]]
    (tmp_path / "b.md").unlink()
    assert index_of(tmp_path).search("plum") == []


@pytest.mark.parametrize(
    ("first", "second"),
    [("deleting", "removed"), ("sign in", "Log-in"), ("503s", "503"), ("organise", "organizing"), ("the pods", "pod")],
)
def test_two_spellings_are_one_term(first, second):
    assert terms(first) == terms(second) != []


def test_camel_case_and_a_slip_of_the_finger_are_found():
    pages = index(a="# KubePodCrashLooping\nIt restarts.", b="Renew the certificate.")
    assert ids(pages.search("pod crash looping")) == ["a.md"]
    assert ids(pages.search("certifciate")) == ["b.md"]


def test_an_id_is_found_whole_and_not_by_its_number():
    pages = index(a=page("RB-502", "Wedged workers."), b="A 502 is a bad gateway.")
    assert (ids(pages.search("502")), ids(pages.search("rb-502"))) == (["b.md"], ["RB-502"])


def test_ties_go_to_the_earlier_document():
    pages = index(**{f"p{n:03}": "the same words" for n in range(300)})
    assert ids(pages.search("same words")) == ["p000.md", "p001.md", "p002.md"]


OLD, NEW = "Polish the zeppelin with wax.", "Use the new cleaning service."


@pytest.mark.parametrize("scorer", [None, by_keywords])
@pytest.mark.parametrize(
    ("pages", "ranking"),
    [
        ([page("A", OLD, replaced_by="B"), page("B", NEW)], ["B", "A"]),
        ([page("A", OLD), page("B", NEW, replaces="[A, Z]")], ["B", "A"]),
        ([page("A", OLD, superseded_by="b"), page("B", "x", replaced_by="C"), page("C", NEW)], ["C", "A"]),
        ([page("A", OLD, replaced_by="B"), page("B", NEW, replaced_by="A")], ["A"]),
        ([page("A", OLD, replaced_by="gone")], ["A"]),
        ([page("A", OLD, replaced_by="B"), page("B", "")], ["A"]),
    ],
    ids=["forward", "backward", "chain", "cycle", "missing", "empty"],
)
def test_a_replacement_ranks_first_though_it_shares_no_word(pages, ranking, scorer):
    hits = Index(parse(text, f"{n}.md") for n, text in enumerate(pages)).search(OLD, scorer=scorer)
    assert ids(hits) == ranking
    assert hits[-1].document.retired


WORDS = st.lists(st.sampled_from(["vpn", "quota", "zone", "disk", "token"]), min_size=1, max_size=6).map(" ".join)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(WORDS, st.none() | st.integers(0, 6)), min_size=1, max_size=6), WORDS)
def test_no_retired_page_ever_ranks_above_its_replacement(pages, question):
    texts = (page(f"D{n}", text, replaced_by="" if to is None else f"D{to}") for n, (text, to) in enumerate(pages))
    built = Index(parse(text, f"{n}.md") for n, text in enumerate(texts))
    ranking = ids(built.search(question, 10, by_keywords))
    for position, id in enumerate(ranking):
        if current := built.current(built.get(id)):
            assert current.id in ranking[: position + 1]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["# ", "```", "\n", "\n\n", "| a ", "[x](", ")", "<!--", "é" * 400, "word. "])))
def test_any_text_gives_passages_of_a_bounded_size(parts):
    for each in parse("".join(parts), "p.md").passages:
        assert 0 < len(each.text) < LONGEST + 1_000
        assert len(each.plain) < 1_500 or "```" in each.text  # Only code is too precious to cut.


def outcomes(scorer):
    """The share answered with a right document, and the share refused, of the help centre's questions."""
    answered, refused = [], []
    for line in (HELP_CENTRE.parent / "questions.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        found = ids(hit for hit in index_of(HELP_CENTRE).search(row["text"], 3, scorer) if hit.margin >= 0)
        if row["document"]:
            answered.append(bool(set(found) & set(row["document"])))
        else:
            refused.append(not found)
    return sum(answered) / len(answered), sum(refused) / len(refused)


def test_the_keyword_scorer_meets_its_floor_on_the_help_centre():
    answered, refused = outcomes(by_keywords)
    assert answered >= 0.7 and refused >= 0.8


def test_the_recorded_reranker_meets_its_floor_on_the_help_centre():
    answered, refused = outcomes(rerank.reranker(rerank.recorded()))  # If it is stale: scripts/record_rerank.py.
    assert answered >= 0.8 and refused >= 0.9


def test_a_name_that_the_document_lacks_rules_it_out_but_a_signature_does_not():
    def margin(text):
        return index_of(HELP_CENTRE).search(text, 1, by_keywords)[0].margin

    assert margin("How do I reset my Dropbox password?") < 0
    assert margin("Hi Alex, how do I reset my password? Thanks, Priya Nair") > 0
    assert margin("HOW DO I RESET MY PASSWORD") > 0


def test_without_its_extra_the_reranker_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(CourseError, match=r"\[rerank\]"):
        rerank.cross_encoder.__wrapped__()


def test_a_stub_is_never_found_but_a_short_answer_is():
    pages = index(
        stub="# Pump failure\n\nSee [Pump alarm](alarm.md)",
        empty="# Pump failure drill\n\nTODO",
        alarm="# Pump alarm\n\nAfter a failure, open valve seven.",
        burns="# Burns\n\nSee a doctor.",
    )
    assert (ids(pages.search("pump failure")), ids(pages.search("burns"))) == (["alarm.md"], ["burns.md"])


def test_a_negated_status_is_found_inside_a_longer_name():
    pages = index(NodeNotReady="Check the kubelet.", NodeReady="All is well.")
    assert ids(pages.search("a node is NotReady", scorer=by_keywords))[0] == "NodeNotReady.md"
