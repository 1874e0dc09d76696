"""`course lab` gives a learner clean copies, and never touches their work."""

import os
import sys
from importlib.metadata import version
from unittest.mock import MagicMock

import nbformat
import pytest

from course.classroom import lab
from course.cli import main


@pytest.fixture(autouse=True)
def lessons(tmp_path, monkeypatch):
    source = tmp_path / "notebooks"
    for folder in ("pictures", ".ipynb_checkpoints"):
        (source / folder).mkdir(parents=True)
        (source / folder / "map.png").write_bytes(b"\x89PNG")
    cell = nbformat.v4.new_code_cell("print('é')", execution_count=1, metadata={"tags": ["exercise"]})
    cell.outputs = [nbformat.v4.new_output("stream", text="é\n")]
    for name in ("01_next.ipynb", "00_start_here.ipynb"):
        nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata={"widgets": {}}), source / name)
    monkeypatch.setattr(lab, "LESSONS", source)
    monkeypatch.chdir(tmp_path)
    return source


@pytest.fixture
def popen(monkeypatch):
    """Stands in for the process of JupyterLab, which sits through one Ctrl-C and then exits with 3."""
    popen = MagicMock()
    popen.return_value.__enter__.return_value.wait.side_effect = [KeyboardInterrupt, 3]
    monkeypatch.setattr(lab.subprocess, "Popen", popen)
    return popen


def test_the_copies_have_the_code_and_pictures_but_no_outputs(tmp_path, popen):
    assert main(["lab", "--no-open"]) == 0
    mine = tmp_path / "my-course"
    names = {path.relative_to(mine).as_posix() for path in mine.rglob("*") if path.is_file()}
    wiring = {f"my_agent/{name}.py" for name in ("__init__", "__main__", "agent", "door")}
    assert names == {"00_start_here.ipynb", "01_next.ipynb", "pictures/map.png", lab.RECORD, *wiring}
    notebook = nbformat.read(mine / "01_next.ipynb", as_version=4)
    nbformat.validate(notebook)
    (cell,) = notebook.cells
    assert (cell.source, cell.outputs, cell.execution_count, cell.metadata.tags) == (
        "print('é')",
        [],
        None,
        ["exercise"],
    )
    assert "widgets" not in notebook.metadata
    popen.assert_not_called()


def test_a_learners_file_is_kept_and_a_deleted_one_comes_back(tmp_path):
    mine = tmp_path / "mine"
    lab.copy_lessons(mine)
    (mine / "00_start_here.ipynb").write_bytes(b"my work")
    (mine / "01_next.ipynb").unlink()
    assert lab.copy_lessons(mine)[0] == [mine / "01_next.ipynb"]
    assert (mine / "00_start_here.ipynb").read_bytes() == b"my work"


@pytest.mark.parametrize(("folder", "cause"), [("notebooks", "own lessons"), ("notebooks/a", "own"), ("file", "write")])
def test_a_folder_that_will_not_do_is_named(tmp_path, capsys, folder, cause):
    (tmp_path / "file").touch()
    assert main(["lab", folder, "--no-open"]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(("given", "folder"), [([], "my-course"), (["mine"], "mine")])
@pytest.mark.parametrize("user", [0, 1000])
def test_this_interpreters_jupyterlab_opens_on_the_first_lesson(monkeypatch, popen, given, folder, user):
    monkeypatch.setattr(os, "geteuid", lambda: user, raising=False)
    assert main(["lab", *given, "--", "--port", "9000"]) == 3
    (command,), options = popen.call_args
    assert command[:4] == [sys.executable, "-m", "jupyterlab", "--LabApp.default_url=/lab/tree/00_start_here.ipynb"]
    assert command[4:] == lab.OFFLINE + lab.COMFORTS + ["--allow-root"] * (user == 0) + ["--port", "9000"]
    assert str(options["cwd"]) == folder


def test_without_jupyterlab_the_message_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr(lab, "find_spec", lambda name: None)
    assert main(["lab"]) == 2
    assert "pip install jupyterlab" in capsys.readouterr().err


def test_reset_keeps_every_old_copy_and_opens_the_fresh_one(tmp_path, popen):
    mine = tmp_path / "my-course"
    lab.copy_lessons(mine)
    fresh = (mine / "01_next.ipynb").read_bytes()
    (mine / "00_start_here.ipynb").write_bytes(b"other work")
    for work in (b"first", b"second"):
        (mine / "01_next.ipynb").write_bytes(work)
        main(["lab", "--reset", "01", *["--no-open"] * (work == b"first")])
    assert {path.name: path.read_bytes() for path in mine.glob("*.ipynb")} == {
        "00_start_here.ipynb": b"other work",
        "01_next.ipynb": fresh,
        "01_next.old-1.ipynb": b"first",
        "01_next.old-2.ipynb": b"second",
    }
    assert "--LabApp.default_url=/lab/tree/01_next.ipynb" in popen.call_args[0][0]


@pytest.mark.parametrize(("given", "cause"), [("--reset 42", "no lesson 42"), ("notebooks --reset 0", "own lessons")])
def test_a_reset_that_is_refused_moves_nothing(tmp_path, capsys, given, cause):
    before = sorted(tmp_path.rglob("*"))
    assert main(["lab", *given.split()]) == 2
    assert cause in capsys.readouterr().err
    assert sorted(tmp_path.rglob("*")) == before


def test_a_recording_is_found_from_where_it_was_typed_and_the_users_options_win(tmp_path, monkeypatch, popen):
    monkeypatch.setenv("COURSE_REPLAY", "class.jsonl")
    main(["lab", "--", "--LabApp.extension_manager=pypi"])
    (command,), options = popen.call_args
    assert options["env"]["COURSE_REPLAY"] == str(tmp_path / "class.jsonl")
    assert [each for each in command if "extension_manager" in each] == ["--LabApp.extension_manager=pypi"]


def test_the_version_is_the_installed_one(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"course {version('trusted-agent-course')}\n"
