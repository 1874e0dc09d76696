"""A file as people really save it gives the clean file's messages, and one bad row costs no other."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course import CourseError
from course.integrations import inbox
from course.integrations.inbox import BadRow, Message, read_messages

ROWS = [("C-101", "Café Müller’s “sync” is late, again; why?"), ("C-102", 'Two lines,\nand a "quote"')]


@pytest.fixture
def read(tmp_path):
    def read(content, name="tickets.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_messages(tmp_path / name))

    return read


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def texts(items):
    """Each message's text, or a bad row's number."""
    return [item.text if isinstance(item, Message) else item.row for item in items]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("above", ["", "Tickets, March\n\nSummary\n", "sep={}\n"])
def test_every_way_of_saving_gives_the_same_messages(read, encoding, delimiter, above):
    body = table([(" Customer ID", "TEXT "), ROWS[0], (), ("", ""), ROWS[1]], delimiter=delimiter)
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    messages = read((mark + above.format(delimiter) + body).encode(encoding))
    assert [(m.customer, m.text) for m in messages] == ROWS


@pytest.mark.parametrize("text", ["é", "ü", "“a”", "can’t", "5 €", "Zoë – née Groß"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_one_character_is_enough_to_tell_the_encoding(read, text, encoding):
    assert texts(read(f"text\n{text}".encode(encoding))) == [text]


def test_an_accent_far_into_the_file_still_settles_the_encoding(read):
    assert texts(read(b"text\n" + (b"a" * 500_000 + b"\n") * 9 + b"caf\xe9\n"))[-1] == "café"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Ticket ID,Subject,Description,Status\n7,Sync,It is late,Open", Message("Sync\n\nIt is late", id="7", row=2)),
        (
            "Summary,Issue key,Comment,Comment,Description,Custom field (Customer ID)\nSync,S-1,a,b,Late,C-101",
            Message("Sync\n\nLate", customer="C-101", id="S-1", row=2),
        ),
        ("Id,Requester,Subject\n9,Ana,Sync is late", Message("Sync is late", id="9", row=2)),
        ("subject,description\nSame,Same", Message("Same", row=2)),
        ("Ticket Subject,Ticket Description\nOne,Two", Message("One\n\nTwo", row=2)),
        ("text,text\nOne,Two", Message("One\n\nTwo", row=2)),
        ("customer,customer_id,text\nBakery,C-101,Hi", Message("Hi", customer="C-101", row=2)),
        ("text,user,role,customer\nHi,ana,sre", Message("Hi", user="ana", role="sre", row=2)),
        ("text\nLate, again; why", Message("Late, again; why", row=2)),
        ('id, text\n1, "Late, again"', Message("Late, again", id="1", row=2)),
        ('id\ttext\n1\t"Sync" is late', Message("Sync is late", id="1", row=2)),
        ("Ref;Anliegen\n17;Question\n", BadRow(2, "It has no text. If a column holds it, name that with --columns.")),
        ("Export, March\nRef;Kind;Anliegen\n17;Question;Sync is stuck", Message("Sync is stuck", row=3)),
        ("complaint\nOur sync jobs are late", Message("Our sync jobs are late", row=2)),
        ("subject,title,text\nSync,Head of IT,Late", Message("Sync\n\nLate", row=2)),
        ("text\n<p>Late &amp; slow</p><p>Why?</p>", Message("Late & slow\nWhy?", row=2)),
        ("text\n<script>alert(1)</script>", Message("<script>alert(1)</script>", row=2)),
        ("text\rOld Mac\r", Message("Old Mac", row=2)),
        ("id,text\n\ufeffid,text\n1,Joined", Message("Joined", id="1", row=3)),
    ],
)
def test_columns_are_found_by_the_names_that_exports_give_them(read, content, expected):
    assert read(content) == [expected]


def test_an_empty_cell_between_tabs_keeps_its_place(read):
    assert read("id\tcustomer\ttext\n1\t\tHi") == [Message("Hi", id="1", row=2)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('C-1,C-1,"never closed', "quote"),
        ("C-1,C-1,a, b", "4 cells"),
        ("C-1,C-1, ", "no text"),
        ("C-1,C-2,a", "disagree"),
    ],
)
@pytest.mark.parametrize("last", ["last", '"last"'])
def test_a_bad_csv_row_is_named_and_costs_no_other(read, row, cause, last):
    items = read(f'Title\ncustomer,customer,text\n,,"two\nlines"\n{row}\n,,next\n,,{last}\n')
    assert texts(items) == ["two\nlines", 4, "next", "last"]
    assert cause in items[1].error


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "cut', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('"a string"', "not a JSON object"),
        ('{"text": 5}', "text is not a string"),
        ('{"text": "a", "customer": ["C-1", "C-2"]}', "customer columns disagree"),
        ('{"text": "a", "customer": true}', "customer is not a string"),
        ('{"note": "a"}', "--columns"),
        ('{"text": null}', "no text"),
        ('{"text": "\\ud800"}', "broken character"),
        (json.dumps({"text": "a" * 1_000_001}), "limit is 1,000,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_jsonl_line_is_named_and_costs_no_other(read, line, cause):
    first, bad, last = read(f'{{"text": "a", "id": 7}}\n\n{line}\n{{"Text": "b", "customer_id": "C-1"}}', "export.txt")
    assert (first, last) == (Message("a", id="7", row=1), Message("b", customer="C-1", row=4))
    assert isinstance(bad, BadRow) and bad.row == 3 and cause in bad.error


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no messages"),
        (b"id,text\n", "no messages"),
        (b"C-101,Our sync jobs are late\nC-102,Help\n", "no header"),
        (b"Someone broke into our account\nHelp\n", "no header"),
        (b"PK\x03\x04\x14\x00\x00", "not plain text"),
        (b'[\n {"text": "a"},\n {"te', "not valid JSON.*line 3"),
    ],
)
def test_a_fault_of_the_whole_file_names_its_cause(read, content, cause):
    with pytest.raises(CourseError, match=cause):
        read(content)


def test_a_file_over_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(inbox, "MAX_BYTES", 8)
    assert texts(read("text\none")) == ["one"]
    with pytest.raises(CourseError, match="over the limit of 8 bytes"):
        read("text\nfour")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", ["tickets.json", "tickets.jsonl", "tickets.txt"])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda rows: rows,
        lambda rows: {"tickets": rows, "users": [{"id": 1, "name": "Ana"}], "next_page": None},
        lambda rows: {"message": "OK", "data": {"items": rows}},
        lambda rows: {"open": rows[:1], "closed": rows[1:]},
    ],
)
def test_a_json_array_gives_the_same_messages_however_it_is_wrapped(read, wrap, name, indent):
    rows = [{"customer": customer, "text": text} for customer, text in ROWS]
    first, second, bad = read(json.dumps(wrap([*rows, 7]), indent=indent), name)
    assert [(each.customer, each.text) for each in (first, second)] == ROWS
    assert (first.row, second.row, bad.row, type(bad)) == (1, 2, 3, BadRow)


@pytest.mark.parametrize("indent", [None, 2])
def test_one_ticket_with_a_list_of_comments_is_no_wrapper(read, indent):
    ticket = {"subject": "Sync", "description": "Late", "comments": [{"id": 1, "body": "Any news?"}] * 2}
    assert read(json.dumps(ticket, indent=indent), "one.json") == [Message("Sync\n\nLate", row=1)]
    assert texts(read(json.dumps({"ticket": ticket}, indent=indent), "one.json")) == ["Sync\n\nLate"]


def test_a_first_line_that_is_cut_short_does_not_make_jsonl_one_document(read):
    assert texts(read('{"id": 1,\n{"text": "a"}\n{"text": "b"}\n', "tickets.json")) == [1, "a", "b"]


def test_named_columns_are_the_message_in_the_order_given(tmp_path):
    (path := tmp_path / "t.csv").write_text("March\nA;Text;What?\none;two;three\n", encoding="utf-8")
    assert texts(read_messages(path, ["what", "a"])) == ["three\n\none"]
    with pytest.raises(CourseError, match=r"no column called 'waht'. Its columns are: A, Text, What\?"):
        list(read_messages(path, ["a", "waht"]))
    path.write_text('{"a": "one"}\n{"a": "two", "b": {"c": "three"}}', encoding="utf-8")
    assert texts(read_messages(path, "b.c")) == [1, "three"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.text('ab ,;\t"\né€{', min_size=1).map(str.strip).filter(bool), min_size=1), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, written, delimiter):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(table([("id", "text"), *enumerate(written)], delimiter=delimiter).encode())
    assert texts(read_messages(path)) == written


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sampled_from([b"", b"id,text\n", b'{"text": ', b"\xff\xfe", b"sep=", b"[{"]), st.binary())
def test_any_bytes_give_rows_or_one_clear_error(tmp_path_factory, start, rest):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_bytes(start + rest)
    try:
        rows = [item.row for item in read_messages(path)]
    except CourseError as error:
        assert str(path) in str(error)
    else:
        assert rows and rows == sorted(set(rows))
