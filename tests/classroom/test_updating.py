"""`course lab --update` brings new lessons to old answers. Only the lessons of 0.1.0 here are real ones."""

import json
import shutil
from itertools import count
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from course.classroom import lab
from course.classroom.editions import released
from course.classroom.moves import MOVED, lost_imports, rewritten
from course.classroom.updating import outdated, update
from course.cli import main

RELEASED = Path(__file__).parents[1] / "data" / "released"
MINE, FILE = Path("my-course"), "01_sums.ipynb"
DEMO, DOUBLE = "def double(x):\n    return 0", "def double(x):\n    return 2 * x  # Zoë's"


def stub(name, above=""):
    return new_code_cell(f"{above}def {name}(x):\n    raise NotImplementedError", metadata={"exercise": name})


def publish(*cells, file=FILE):
    cells = [new_code_cell(each) if isinstance(each, str) else each for each in cells]
    nbformat.write(new_notebook(cells=cells), lab.LESSONS / file)


def edit(*, first=None, demo=None, before=(), after=(), **answers):
    notebook = nbformat.read(MINE / FILE, as_version=4)
    notebook.cells[0].source = first or notebook.cells[0].source
    notebook.cells[1].source = demo or DEMO
    for cell in notebook.cells:
        cell.source = answers.get(cell.metadata.get("exercise"), cell.source)
        cell.outputs = [new_output("stream", text="ran")]
    notebook.cells[2:2] = map(new_code_cell, before)
    notebook.cells += map(new_code_cell, after)
    nbformat.write(notebook, MINE / FILE)


def answers_in(file=FILE):
    notebook = nbformat.read(MINE / file, as_version=4)
    nbformat.validate(notebook)
    return {cell.metadata.exercise: cell.source for cell in notebook.cells if "exercise" in cell.metadata}


def run(file=FILE):
    names = {}
    for cell in nbformat.read(MINE / file, as_version=4).cells:
        exec(cell.source if cell.cell_type == "code" else "", names)
    return names


def files():
    return {path.relative_to(MINE).as_posix(): path.read_bytes() for path in MINE.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def first_edition(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(lab, "LESSONS", tmp_path / "notebooks")
    lab.LESSONS.mkdir()
    publish("import math\nTWO = 2\ndef twice(x): return TWO * x", DEMO, stub("double"), stub("halve"))
    for name in ("glossary.md", "map.svg"):
        (lab.LESSONS / name).write_bytes(b"first")
    lab.copy_lessons(MINE)


@pytest.fixture
def command(capsys):
    def command(*options, code=0):
        assert main(["lab", "--no-open", *options]) == code
        return "".join(capsys.readouterr())

    return command


def test_only_a_change_to_the_course_is_announced_and_in_one_line(command):
    edit(first="import os", double=DOUBLE, after=["1 + 1"])
    (MINE / "glossary.md").write_bytes(b"my notes")
    before = files()
    assert "--update" not in command()
    assert "up to date" in command("--update")
    publish(new_markdown_cell("Corrected."), stub("double"))
    assert ["course lab --update" in line for line in command().splitlines()] == [False, True]
    assert files() == before


def test_answers_move_the_old_copy_stays_and_a_second_update_does_nothing(command):
    edit(double=DOUBLE, halve="def halve(x):\n    return x / 2")
    old = files()[FILE]
    publish(DEMO, stub("triple"), stub("double"))
    said = command("--update")
    assert answers_in() == {"triple": stub("triple").source, "double": DOUBLE}
    assert f"halve is gone. Your answer is still in {MINE / '01_sums.old-1.ipynb'}." in said
    after = files()
    assert after["01_sums.old-1.ipynb"] == old
    assert "up to date" in command("--update") and "--update" not in command()
    assert files() == after


@pytest.mark.parametrize(
    "work",
    [
        {"double": "import operator\n\ndef f(x):\n    return operator.mul(x, 2)\n\ndef double(x): return f(x)"},
        {"demo": "def double(x):\n    return 1", "double": DOUBLE},
        {"demo": DOUBLE},
        {"before": [DOUBLE]},
        {"double": "def double(x):\n    return 1", "after": [DOUBLE, "from math import sqrt as double"]},
        {"double": "double = lambda x: 2 * x"},
        {"double": "def double(x):\n    return math.floor(twice(x))"},
        {"first": "from operator import add, sub", "double": "def double(x):\n    return add(x, x)"},
        {"before": ["from operator import *"], "double": "def double(x):\n    return add(x, x)"},
        {"before": ["T = {}\nfor n in range(9):\n    T[n] = 2 * n", "1 / 0"], "double": "def double(x): return T[x]"},
        {"before": ["N = 0", "N += 1", "N = N + 1"], "double": "def double(x): return N * x"},
        {
            "double": "def double(x): return f(x)",
            "after": ["import functools\n@functools.cache\ndef f(x): return x + x"],
        },
        {"double": "def double(x): return halve(x) * 4", "halve": "def halve(x): return x / 2"},
        {"double": "", "halve": f"{DOUBLE}\ndef halve(x): return x / 2"},
    ],
)
def test_an_answer_works_in_a_lesson_that_offers_it_nothing_and_in_the_edition_after(work):
    edit(**work)
    carried = []
    for edition in ("2", "3"):
        publish(edition, DEMO, stub("double"))
        assert [change.answers for change in update(MINE)] == [["double"]]
        assert run()["double"](4) == 8
        carried.append(answers_in())
    assert carried[0] == carried[1]


def test_a_demonstration_is_no_answer_and_an_untouched_exercise_goes_unremarked():
    publish("2", stub("double", "# New advice.\n"))
    (change,) = update(MINE)
    assert (change.answers, change.notes) == ([], [])
    assert answers_in()["double"].startswith("# New advice.")


@pytest.mark.parametrize("answer", ["def double(x:\n    return", "%time 1\n" + DOUBLE, "# Add it to itself?"])
def test_unfinished_work_is_carried_as_it_is(answer):
    edit(double=answer)
    publish("2", stub("double"))
    list(update(MINE))
    assert answers_in() == {"double": answer}


def test_a_corrected_helper_wins_over_the_lessons_old_one_but_not_over_the_learners():
    edit(before=["OWN = 1"], double="def double(x): return twice(x), OWN")
    publish("OWN = 5\ndef twice(x): return 'corrected'", stub("double"))
    list(update(MINE))
    assert run()["double"](1) == ("corrected", 1)


def test_what_the_new_stubs_cell_sets_up_is_kept_once():
    edit(double=DOUBLE)
    for edition in ("2", "3"):
        publish(edition, stub("double", "%%time\nimport json\n"))
        list(update(MINE))
        assert answers_in() == {"double": f"%%time\nimport json\n\n\n{DOUBLE}"}


def test_one_cell_of_answers_does_not_undo_a_later_version():
    edit(halve="def double(x): return 1\ndef halve(x): return x / 2", after=[DOUBLE])
    publish("2", stub("double"), stub("halve"))
    list(update(MINE))
    assert (run()["double"](4), run()["halve"](4)) == (8, 2)


def test_answers_follow_a_renamed_lesson_and_an_exercise_that_moved(command):
    edit(double=DOUBLE, halve="def halve(x): return x / 2")
    publish(stub("other"), file="02_more.ipynb")
    command()
    (lab.LESSONS / FILE).unlink()
    publish(stub("double"), file="01_products.ipynb")
    publish(stub("halve"), file="02_more.ipynb")
    assert "--update" in command()
    assert "halve has moved to 02_more.ipynb" in command("--update")
    assert (answers_in("01_products.ipynb")["double"], run("02_more.ipynb")["halve"](4)) == (DOUBLE, 2)
    assert FILE not in files() and "01_sums.old-1.ipynb" in files() and outdated(MINE) == []


def test_pictures_are_refreshed_and_a_changed_glossary_is_kept(command):
    (MINE / "glossary.md").write_bytes(b"my notes")
    for name in ("glossary.md", "map.svg"):
        (lab.LESSONS / name).write_bytes(b"second")
    assert "glossary.old-1.md" in command("--update")
    others = {name: content for name, content in files().items() if name not in (FILE, lab.RECORD)}
    others = {name: content for name, content in others.items() if not name.endswith(".py")}  # The agent's wiring.
    assert others == {"glossary.md": b"second", "glossary.old-1.md": b"my notes", "map.svg": b"second"}
    assert outdated(MINE) == []


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (b'{"cells": [', "corrupt"),
        (b"", "corrupt"),
        (b'{"cells": [1]}', "not a notebook"),
        (b'{"cells": [], "metadata": {"course": {"format": 2}}}', "newer version"),
    ],
)
def test_a_notebook_that_cannot_be_read_is_named_and_left_and_the_rest_is_updated(command, damage, cause):
    (MINE / FILE).write_bytes(damage)
    (lab.LESSONS / "map.svg").write_bytes(b"second")
    command()
    said = command("--update", code=2)
    assert f"{FILE} was left alone" in said and cause in said
    assert (files()[FILE], files()["map.svg"]) == (damage, b"second")


def test_an_update_that_is_interrupted_at_any_write_loses_nothing_and_can_be_finished(monkeypatch):
    edit(double=DOUBLE)
    (MINE / "glossary.md").write_bytes(b"my notes")
    publish("2", stub("double"))
    (lab.LESSONS / "glossary.md").write_bytes(b"second")
    before = files()
    shutil.copytree(MINE, "before")
    list(update(MINE))
    finished = files()
    for step in range(5):  # Two old copies, two new files and the record.
        shutil.rmtree(MINE)
        shutil.copytree("before", MINE)

        def fsync(_, writes=count(), step=step):  # noqa: B008
            if next(writes) == step:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(lab.os, "fsync", fsync)
            list(update(MINE))
        assert {before[FILE], b"my notes"} <= set(files().values())
        list(update(MINE))
        assert files() == finished


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*.ipynb")), ids=lambda file: file.stem)
def test_a_copy_from_0_1_0_is_recognised_without_a_stamp_and_its_answers_are_carried(command, file):
    shutil.copy(file, MINE)
    solved, (*kept, gone) = answers_in(file.name), released()[file.name].exercises
    publish(*map(stub, kept), file=file.name)
    assert outdated(MINE) == [file.name]
    assert f"{gone} is gone" in command("--update")
    assert all(answers_in(file.name)[name].endswith(solved[name]) for name in kept)
    assert files()[f"{file.stem}.old-1.ipynb"] == file.read_bytes()


def test_an_answer_from_0_1_0_brings_the_imports_that_the_old_first_cell_gave_it():
    shutil.copy(RELEASED / "05_policy.ipynb", MINE)
    publish(stub("learn_rule"), file="05_policy.ipynb")
    list(update(MINE))
    assert run("05_policy.ipynb")["learn_rule"]([("late sync", "routine")])("sync late")


def test_an_unchanged_lesson_from_0_1_0_is_current_unless_an_answer_has_an_old_import():
    notebook = json.loads((RELEASED / "00_start_here.ipynb").read_bytes())
    (MINE / "00_start_here.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    cells = [cell for cell in notebook["cells"] if "exercise" in cell["metadata"]]
    for cell in cells:
        cell["source"] = cell["source"].partition("\n")[0] + "\n    raise NotImplementedError"
    (lab.LESSONS / "00_start_here.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    assert outdated(MINE) == []
    cells[1]["source"] = "from course.faults import failing\nfrom course.nowhere import it\nneeds_manager = it"
    (MINE / "00_start_here.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    (change,) = update(MINE)
    assert change.answers == ["needs_manager"]
    assert answers_in("00_start_here.ipynb")["needs_manager"].startswith("from course.desk import failing")
    assert change.notes == ["Your needs_manager imports course.nowhere.it, which the course no longer has."]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("from course.redaction import redact  # é", "from course.safety.redaction import redact  # é"),
        ("from course.retrieval import (\n    BM25 as B,\n)", "from course.retrieval.index import BM25 as B"),
        (
            "from course import refusal, tool",
            "from course.retrieval import relevance as refusal\nfrom course import tool",
        ),
        ("from course import faults as f", "from course import desk as f"),
        ("import json, course.otel as o", "import json, course.integrations.otel as o"),
        (
            "import course.retrieval\ncourse.retrieval.BM25",
            "import course.retrieval.index\ncourse.retrieval.index.BM25",
        ),
        ("'é', course.models.choose()", "'é', course.choose()"),
        (
            "def f():\n    from course.models import call, choose",
            "def f():\n    from course.models import call\n    from course import choose",
        ),
        (
            "if 1: from course.models import choose, call",
            "if 1: from course import choose; from course.models import call",
        ),
        ("!ls\nfrom course.terms import terms", "!ls\nfrom course.retrieval.terms import terms"),
        ("from course.state import State\ndef f(:", "from course.safety.state import State\ndef f(:"),
        ("'from course.live import Live'  # course.live", "'from course.live import Live'  # course.live"),
    ],
)
def test_a_moved_name_is_rewritten_once_and_nothing_else_is(old, new):
    assert rewritten(old) == rewritten(new) == new


def test_every_move_leads_somewhere():
    assert list(lost_imports("\n".join(f"import {name}" for name in MOVED.values()))) == []
