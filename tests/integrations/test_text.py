"""Bytes become the text that was saved."""

import pytest

from course.integrations.text import decoded

TEXTS = [
    "£",
    "Zoë",
    "Café – “late” €5\r\n",
    '<?xml encoding="koi8-r"?><meta charset="shift_jis"> é',
    "a\n" * 9999 + "é",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "windows-1252"])
@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_text_comes_back_as_it_was_saved(text, encoding):
    assert decoded(text.encode(encoding)) == text


def test_any_bytes_can_be_read_and_nothing_is_logged(caplog):
    assert decoded(b"") == ""
    assert len(decoded(bytes(range(256)))) == 256
    assert "\0" in decoded("cut short".encode("utf-16")[:-1])
    assert not caplog.records
