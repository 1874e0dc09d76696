"""Every Python block of docs/scripts.md runs, and prints what the page says that it prints."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[1] / "docs" / "scripts.md").read_text(encoding="utf-8")


def test_each_block_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks, names = re.findall(r"(?ms)^```python\n(.*?)^```", PAGE), {}
    assert len(blocks) == PAGE.count("```") / 2 > 0
    for block in blocks:
        exec(block, names)
        shown = re.findall(r"(?m)^# -> (.*)", block)
        assert shown, block
        assert capsys.readouterr().out.splitlines() == shown, block
