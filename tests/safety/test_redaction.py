import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course.safety import redaction, redaction_words
from course.safety.redaction import redact
from course.safety.redaction_patterns import PATTERNS


def texts(name):
    lines = (Path(__file__).parents[1] / "data" / name).read_text(encoding="utf-8").splitlines()
    return [line.translate(str.maketrans("⏎⇥⍽", "\n\t\xa0", "¦")) for line in lines if not line.startswith("# ")]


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
        ("<b>Password:</b>\t<i>walnut</i>  ok", "<b>Password:</b>\t<i>[secret]</i>  ok"),
        ("user,password,role\r\nann,x,sre\r\n\r\nBye, Ann", "user,password,role\r\nann,[secret],sre\r\n\r\nBye, Ann"),
        ('{"csv": "user,password\\nann,x", "n": 1}', '{"csv": "user,password\\nann,[secret]", "n": 1}'),
        ("password reset for ana@example.com fails", "password reset for [email] fails"),
        ("user;mail;password\njsmith42;a@x.org;x", "user;mail;password\njsmith42;[email];[secret]"),
        ("user email:ana@example.com", "user email:[email]"),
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
def test_the_short_cut_for_long_text_changes_nothing(between, monkeypatch):
    parts = [*map(unmarked, SECRETS), *INNOCENT, *["and so on " * 500] * 20, "İ" * 50]
    random.Random(between).shuffle(parts)
    text = between.join(part for part in parts if "BEGIN" not in part)  # A key with no end would hide the rest.
    quick = redact(text)
    monkeypatch.setattr(redaction, "REACH", 10**9)
    assert quick.splitlines() == redact(text).splitlines()


def test_every_label_has_a_cue():
    either = f"{redaction_words.PASSWORD}|{redaction_words.KEY}"
    names = re.findall(r"[a-zñ/][a-zñ/ ]+", either.replace("[cs]", "c"))
    labels = [
        name + end for name in names for end in ("", "_key", " secret", "-token") if re.fullmatch(either, name + end)
    ]
    assert len(labels) > 25
    assert [label for label in labels if "walnut" in redact(f"İ {label.upper()}=walnut")] == []


@pytest.mark.parametrize("marked", [text for text in SECRETS if not re.search(r'\\|BEGIN|\w""', text)])
def test_a_secret_is_found_inside_a_json_string(marked):
    record = json.loads(redact(json.dumps({"text": unmarked(marked), "n": 1}, ensure_ascii=False)))
    assert record["n"] == 1
    assert [secret for secret in re.findall("⟦(.*?)⟧", marked) if secret in record["text"]] == []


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
    samples = [unmarked(text) + "\n" * 80 for text in SECRETS + INNOCENT]  # Too long to be answered from the cache.
    before = redact(samples)
    monkeypatch.setitem(PATTERNS, name, PATTERNS[name]._replace(cues=""))
    assert redact(samples) != before


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*map(unmarked, SECRETS), *INNOCENT]) | st.text(max_size=5), max_size=6), st.data())
def test_redacting_twice_changes_nothing(parts, data):
    once = redact(data.draw(st.sampled_from([" ", "\n", ", ", ""])).join(parts))
    assert redact(once) == once


class Names(list):
    """Gives out placeholders, and keeps what each stands for."""

    def __call__(self, kind, real):
        self.append(real)
        return f"[{kind}-{len(self)}]"

    def restore(self, text):
        return re.sub(r"\[(?:email|phone)-(\d+)\]", lambda found: self[int(found[1]) - 1], text)


PIECES = st.sampled_from([*map(unmarked, SECRETS), *INNOCENT]) | st.text("ab1 *_<>@.,|\\\t\n\r\xa0\u200bİ", max_size=5)
MIXED = st.builds(str.join, st.sampled_from([" ", "\n", "\r\n", ", ", "\t", ""]), st.lists(PIECES, max_size=6))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(MIXED)
def test_placeholders_stand_for_exactly_what_markers_hide(text):
    names = Names()
    hidden = redact(text, names)
    assert re.sub(r"\[(email|phone)-\d+\]", r"[\1]", hidden) == redact(text)
    assert re.findall(r"\[(?:email|phone)-(\d+)\]", hidden) == [str(number + 1) for number in range(len(names))]
    outside = re.split(r"\[secret\]|\[card\]", names.restore(hidden))
    assert re.fullmatch(".+".join(map(re.escape, outside)), text, re.DOTALL)
    assert redact(hidden, Names()) == hidden


def test_a_record_is_named_in_reading_order():
    names = Names()
    record = {"a@x.org": "**b@x.org**", "phones": [4155550132, "555-0132 (home)"], "tel": {"work": "5550199"}}
    assert redact(record, names) == {
        "[email-1]": "**[email-2]**",
        "phones": ["[phone-3]", "[phone-4] (home)"],
        "tel": {"work": "[phone-5]"},
    }
    assert names == ["a@x.org", "b@x.org", 4155550132, "555-0132", "5550199"]


@pytest.mark.parametrize("secret", ["wal@nut.org", "415-555-0132"])
@pytest.mark.parametrize(
    "frame",
    ["my password is {}", "**Password:** {}", "PWD={};", "redis://app:{}@db.example.com", "user,password\nann,{}"],
)
def test_a_secret_is_never_named(frame, secret):
    names = Names()
    for value in frame.format(secret), {"password": secret}, {"phone": frame.format(secret)}:
        assert secret not in str(redact(value, names))
    assert names == []


@pytest.mark.parametrize(
    "text", ["I tried the password p@ss.word", "p@ss.word is my password", "login ann / p@ss.word"]
)
def test_an_address_in_the_place_of_a_password_is_a_secret(text):
    assert redact(text) == text.replace("p@ss.word", "[secret]")


@pytest.mark.parametrize("mark", ["[email-1]", "[phone-12]", "[email]", "[secret]", "[card]"])
def test_placeholders_and_markers_are_left_alone(mark):
    frames = "my password for {} is wrong", "login {} / x", "password={}", "password is ({})", "user,password\nann,{}"
    value = [{"password": mark, "phone": [mark], mark: 1}, *(frame.format(mark) for frame in frames)]
    assert redact(value, Names()) == value


@pytest.mark.parametrize("number", [4111111111111111, "4111111111111111", ["5555555555554444", 4111111111111111]])
@pytest.mark.parametrize("dump", [lambda record: record, json.dumps, lambda record: json.dumps(record, indent=8)])
def test_a_field_says_whether_a_number_is_an_id_or_a_card(number, dump):
    for field in "order_id", "id", "orderNumber", "customerID", "invoice-no", "booking_number", "ids":
        assert redact(dump({field: number})) == dump({field: number})
    for field in "card_number", "card_id", "creditCardId", "paid", "account_number", "number":
        assert "1111" not in str(redact(dump({field: number})))


def test_what_is_plainly_written_as_a_phone_or_card_is_no_id():
    assert redact({"id": ["+44 20 7946 0958", "5555 5555 5555 4444"]}) == {"id": ["[phone]", "[card]"]}


def test_an_id_field_keeps_a_phone_shaped_number_and_nothing_else():
    record = {
        "order_id": "415-555-0132",
        "user_id": "a@x.org",
        "home_number": "415-555-0132",
        "id": {"n": "020 7946 0958"},
    }
    assert redact(record) == record | {"user_id": "[email]", "home_number": "[phone]", "id": {"n": "[phone]"}}


def test_the_manual_gives_the_held_out_score_as_it_is():
    hidden, intact = [], []
    for text in texts("held-out.txt"):
        if secret := re.search("⟦(.*?)⟧", text):
            hidden.append(secret[1] not in redact(unmarked(text)))
        else:
            intact.append(redact(text) == text)
    manual = (Path(__file__).parents[2] / "docs" / "traces.md").read_text(encoding="utf-8")
    assert f"hid {sum(hidden)} of {len(hidden)} secrets and left {sum(intact)} of {len(intact)}" in manual
