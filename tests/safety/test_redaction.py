import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course.safety import redaction
from course.safety.redaction import PATTERNS, redact


def texts(name):
    lines = (Path(__file__).parents[1] / "data" / name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n").replace("¦", "") for line in lines if not line.startswith("# ")]


def unmarked(text):
    return re.sub("[⟦⟧]", "", text)


SECRETS, INNOCENT = texts("secrets.txt"), texts("innocent.txt")


@pytest.mark.parametrize("frame", ["{}", "Hello,\n{}\nThanks, C-102"])
@pytest.mark.parametrize("marked", SECRETS)
def test_no_part_of_a_secret_is_left(marked, frame):
    hidden = redact(frame.format(unmarked(marked)))
    around = frame.format(re.sub("⟦.*?⟧", " ", marked)) + "[secret][email][card][phone]"
    pieces = [piece for secret in re.findall("⟦(.*?)⟧", marked) for piece in re.findall(r"\w{2,}", secret)]
    assert pieces
    assert [piece for piece in pieces if piece in hidden and piece not in around] == [], hidden
    assert redact(hidden) == hidden


@pytest.mark.parametrize("text", INNOCENT)
def test_innocent_text_is_intact(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("My password is hunter2 and sync is late. C-102", "My password is [secret] and sync is late. C-102"),
        ("password is sunshine, sync is late", "password is [secret], sync is late"),
        ("Uid=sa;Pwd=x1;Encrypt=yes", "Uid=sa;Pwd=[secret];Encrypt=yes"),
        ("/export?token=abc&page=2", "/export?token=[secret]&page=2"),
        ("postgres://app:pw@db.example.com/orders", "postgres://[secret]@db.example.com/orders"),
        ("ana@example.com, +1 415 555 0132, 4111 1111 1111 1111.", "[email], [phone], [card]."),
    ],
)
def test_the_text_around_a_secret_stays(text, hidden):
    assert redact(text) == hidden


@pytest.mark.parametrize("before", ["Please file a ticket.\n", "Close my case. ", "About the invoice\n", "My order, "])
def test_a_word_in_an_earlier_clause_does_not_name_a_number(before):
    assert redact(f"{before}5555 5555 5555 4444") == f"{before}[card]"
    assert redact(f"{before}+44 20 7946 0958") == f"{before}[phone]"


@pytest.mark.parametrize("name", ["Order ", "order no. ", "Ref. ", "Invoice number:\n", '"id": "', "ticket #"])
def test_a_named_number_is_intact(name):
    assert redact(f"{name}5555555555554444") == f"{name}5555555555554444"


@pytest.mark.parametrize("between", ["\n", "\r\n\r\n", " ", "\\n"])
def test_the_short_cuts_for_long_text_change_nothing(between, monkeypatch):
    # Every word of the labels' own patterns is tried as a label, so one that is added without its start fails here.
    names = re.findall(r"[a-zñ/][a-zñ/ ]+", redaction.PASSWORD + redaction.KEY.replace("[cs]", "c"))
    labels = [f"{name.upper()}{end}" for name in names for end in ("", "_key", " secret", "-token")]
    parts = [f"{label}{joint}Zq7xWalrus91" for label in labels for joint in ("=", " is ", " ")]
    parts += [*map(unmarked, SECRETS), *INNOCENT, "İ" * 50]
    random.Random(between).shuffle(parts)
    text = between.join(part for part in parts if "BEGIN" not in part)  # A key with no end would hide the rest.
    assert len(text) > redaction.LONG
    quick = redact(text)
    monkeypatch.setattr(redaction, "LONG", 10**9)
    assert quick.splitlines() == redact(text).splitlines()


def test_json_stays_json():
    text = json.dumps({"password": "a b", "reply": 'Hi\nana@example.com\nYour password is "x1 y2"'})
    assert json.loads(redact(text)) == {"password": "[secret]", "reply": 'Hi\n[email]\nYour password is "[secret]"'}


@pytest.mark.parametrize("name", ["password", "dbPassword", "X-Api-Key", "Authorization", "client_secret", "pin"])
def test_a_field_is_hidden_by_its_name(name):
    assert redact([{name: "plain"}]) == [{name: "[secret]"}]
    assert redact({"name": name, "value": "plain"}) == {"name": name, "value": "[secret]"}


def test_numbers_and_keys_are_redacted_too():
    record = {"a@example.com": 1, "b@example.com": 2, "phone": 4155550132, "paid_with": 4111111111111111}
    assert redact(record) == {"[email]": 1, "[email] 1": 2, "phone": "[phone]", "paid_with": "[card]"}


def test_innocent_fields_are_intact():
    record = {"max_tokens": 5, "has_password": True, "token": None, "next_page_token": "a1", "key": "x", "pass": 3}
    assert redact(record) == record


@pytest.mark.parametrize("name", PATTERNS)
def test_every_pattern_is_needed(name, monkeypatch):
    samples = [unmarked(text) + "\n" * 80 for text in SECRETS]  # Too long to be answered from the cache.
    before = redact(samples)
    monkeypatch.setitem(PATTERNS, name, PATTERNS[name]._replace(cues=""))
    assert redact(samples) != before


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*map(unmarked, SECRETS), *INNOCENT]) | st.text(max_size=5), max_size=6), st.data())
def test_redacting_twice_changes_nothing(parts, data):
    once = redact(data.draw(st.sampled_from([" ", "\n", ", ", ""])).join(parts))
    assert redact(once) == once


def test_the_manual_gives_the_held_out_score_as_it_is():
    hidden, intact = [], []
    for text in texts("held-out.txt"):
        if secret := re.search("⟦(.*?)⟧", text):
            hidden.append(secret[1] not in redact(unmarked(text)))
        else:
            intact.append(redact(text) == text)
    manual = (Path(__file__).parents[2] / "docs" / "traces.md").read_text(encoding="utf-8")
    assert f"hid {sum(hidden)} of {len(hidden)} secrets and left {sum(intact)} of {len(intact)}" in manual
