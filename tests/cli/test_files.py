"""`--file`: which columns were read, who a row runs as, and that no row costs another."""

import json

import pytest

from course.desks import triage as desk

LATE, BREACH = "Our sync jobs are late", "Someone broke into our account"
RESTART = "Restart billing-worker in production"


@pytest.fixture
def run(course, tmp_path):
    def run(command, content, *options):
        (tmp_path / "t.csv").write_text(content, encoding="utf-8")
        code, out, err = course(command, "--file", tmp_path / "t.csv", "--json", *options)
        return code, [json.loads(line) for line in out.splitlines()], err

    return run


@pytest.mark.parametrize("command", ["triage", "ask", "oncall"])
@pytest.mark.parametrize("options", [[], ["--columns", "Subject, details"]])
def test_every_desk_screens_the_other_columns_and_says_so_once(run, command, options):
    code, results, err = run(command, "subject,details,notes\n" + f"Sync,{LATE},{BREACH}\n" * 3, *options)
    assert (code, [each["reasons"][0] for each in results]) == (0, ["security"] * 3)
    assert err.count("\n") == 1 and "is in: subject, details. Read by the danger screen alone: notes." in err


def test_a_misspelt_column_stops_before_any_row(run, course):
    code, results, err = run("triage", f"subject,details\nSync,{LATE}\n", "--columns", "subject,detials")
    assert (code, results) == (2, []) and "'detials'. Its columns are: subject, details." in err
    assert course("triage", LATE, "--columns", "a") == (2, "", "course: --columns needs --file F.\n")


@pytest.mark.parametrize("command", ["ask", "oncall"])
@pytest.mark.parametrize("options", [[], ["--role", "employee"]])
def test_no_row_can_grant_a_role(run, command, options):
    code, results, err = run(command, f"text,role\n{RESTART},sre\n{RESTART},wizard\n{RESTART},Employee\n", *options)
    assert (code, [each["decision"] for each in results]) == (0, ["deny"] * 3)
    assert "role employee" in err and err.endswith("Rows that name another: 2, 3\n")


def test_the_options_say_who_asks_and_a_row_may_name_the_user_only_without_one(run, course):
    run("ask", f"text,user,role\n{RESTART},bob,employee\n", "--user", "ann", "--role", "sre")
    run("ask", f"text,user\n{RESTART},bob\n")
    log = [json.loads(line) for line in course("audit", "--json")[1].splitlines()]
    assert list(dict.fromkeys((each["user"], each["role"]) for each in log)) == [("ann", "sre"), ("bob", "employee")]


def test_a_bad_user_costs_its_row_and_a_bad_option_the_file(run):
    content = f"text,user\n{BREACH},<ann>\n{BREACH},bob\n"
    code, (bad, good), err = run("ask", content)
    assert (code, bad["row"], good["decision"]) == (2, 2, "escalate") and "row 2: A user is" in err
    assert run("ask", content.replace("<ann>", "ann"), "--role", "wizard")[:2] == (2, [])


def test_whatever_raises_for_one_row_costs_no_other(run, monkeypatch):
    def fragile(text, *given, real=desk.triage, **more):
        return real(text, *given, **more) if text != "odd" else 1 / 0

    monkeypatch.setattr(desk, "triage", fragile)
    code, (bad, good), _ = run("triage", f"text\nodd\n{LATE}\n", "--customer", "C-102")
    assert (code, bad["row"], good["decision"]) == (2, 2, "answer") and "ZeroDivisionError" in bad["error"]
