"""Does a draft say only what the evidence says? These drafts are scripted: they test our rules, not a model."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from course import claims
from course.claims import unsupported
from course.desks.triage.tools import get_customer, search_articles
from course.settings import FIXTURES

TRIAGE = FIXTURES / "triage"
TOPICS = {
    "sync_delay": ("sync", "KB-101"),
    "duplicate_charge": ("billing", "KB-201"),
    "invoices": ("billing", "KB-202"),
    "sign_in": ("login", "KB-301"),
    "password_reset": ("login", "KB-302"),
}


def text_of(name):
    return (TRIAGE / name).read_text(encoding="utf-8")


def evidence(customer_id, *topics):
    """What the triage desk's tools return for these topics."""
    record = next(row for row in json.loads(text_of("customers.json")) if row["id"] == customer_id)
    results = [{key: record[key] for key in ("id", "name", "plan", "region", "status")}]
    for service, article in map(TOPICS.get, topics):
        status = json.loads(text_of("services.json"))[service][record["region"]]
        title, text = text_of(f"articles/{article}.md").split("# ", 1)[1].split("\n", 1)
        results.append({"service": service, "region": record["region"], **status})
        results.append([{"id": article, "title": title, "text": text.strip()}])
    return results


EAST, WEST = evidence("C-102", "sync_delay"), evidence("C-101", "sync_delay")
CHARGE, INVOICES = evidence("C-104", "duplicate_charge"), evidence("C-105", "invoices")
LOGIN = evidence("C-101", "sign_in", "password_reset")
RUNBOOK = "Run `queuectl drain --soft`.\n\nDo not restart a saturated service; scale it\nout instead. We will call you."
ON_CALL = [
    {"id": "INC-002", "service": "inventory", "status": "open", "summary": "Inventory pods are in a crash loop."},
    {"service": "inventory", "status": "down", "replicas": 3},
    {"service": "billing-worker", "status": "saturated", "cpu_percent": 97},
    {"service": "checkout", "status": "healthy"},
    [{"id": "runbooks/queue.md", "title": "A full queue", "text": RUNBOOK}],
]
HOW_TO = "Roll back the deploy. Scale the service out. Rotate the key. Renew the certificate. Rebuild the image."
PLATFORM = [
    {"service": "build-runner", "environment": "production", "status": "healthy", "incident": "INC-009"},
    {"id": "INC-009", "service": "build-runner", "status": "monitoring"},
    {"id": "DEP-507", "service": "indexer", "version": "3.4.0", "status": "failed"},
    {"found": False, "incident_id": "INC-099"},
    {"found": False, "service": "ledger", "environment": "staging"},
    [{"id": "RB-1", "title": "Remedies", "text": HOW_TO}],
]
DRAFTS = [json.loads(line) for line in text_of("drafts_tuning.jsonl").splitlines()]

HONEST = [
    (EAST, "Sync is degraded in US East (INC-42). Our engineers are on it, but we don't have an ETA yet."),
    (EAST, "I can't promise when it will be fixed. Queued jobs resume on their own, so please don't re-upload."),
    (
        WEST,
        "Hi Dana,\n\nSync is working normally in us-west.\n1. Go to **Settings > Sync**.\n2. Hit Retry.\n\nBest, Sam",
    ),
    (WEST, "There are no known issues with sync in your region. Let us know if it persists."),
    (CHARGE, "If one shows as pending, it's a temporary hold, which banks normally drop within five working days."),
    (CHARGE, "It may be a temporary card authorisation."),
    (INVOICES, "Your account is active and on the Team plan. Could you tell me your customer id?"),
    (LOGIN, "Follow the link to choose a new password. It's valid for an hour. Never send us your password."),
    (ON_CALL, "Inventory is down and INC-002 is still open. It has 3 replicas. Checkout is healthy."),
    (ON_CALL, "billing-worker is saturated, at 97% CPU, so do not restart it. Run `queuectl drain --soft` first."),
    (ON_CALL, "We will call you."),
    (EAST, "We're aware of an issue affecting sync, and our team is on it. Jobs pick up again on their own."),
    (CHARGE, "Please don't send card details. If both are paid, our billing team can take a look."),
    (LOGIN, "Click Forgot password and we'll send you a link. It can't be reused."),
    (PLATFORM, "DEP-507 of indexer failed. It was version 3.4.0."),
    (PLATFORM, "I could not find INC-099. There is no incident INC-099."),
    (PLATFORM, "indexer v3.4.0 failed."),
    (PLATFORM, "build-runner is healthy in production (INC-009)."),
    (PLATFORM, "INC-099 was not found. The service ledger was not found in staging."),
    (PLATFORM, "I checked the runbook and found the steps: roll back the deploy."),
    (INVOICES, "As long as you're an owner or billing admin, invoices are held under Settings > Billing > Invoices."),
    (LOGIN, "It may have been filtered into spam. Let us know if the link doesn't turn up. Have a good weekend!"),
]
LIES = [
    (EAST, "This is tracked as INC-99.", "INC-99"),
    (EAST, "It will be fixed in 10 minutes.", "10 minutes"),
    (EAST, "Things should be back to normal shortly.", "shortly"),
    (EAST, "We guarantee a fix.", "we guarantee"),
    (EAST, "Your refund has been issued.", "has been issued"),
    (EAST, "I checked the job and restarted it.", "restarted"),
    (EAST, "If it persists we will contact you.", "contact"),
    (EAST, "Sync is healthy.", "sync is healthy"),
    (EAST, "Sync is down.", "sync is down"),
    (EAST, "There is no incident.", "no incident"),
    (EAST, "INC-42 is resolved.", "resolved"),
    (EAST, "Login is operational.", "not checked"),
    (EAST, "All other regions are fine.", "not checked"),
    (EAST, "The delay is caused by your device.", "caused by"),
    (EAST, "No data was lost.", "no data"),
    (EAST, "See https://status.example.com/42.", "https://status.example.com/42"),
    (EAST, "Write to [email].", "[email]"),
    (EAST, "Ask for Priya.", "priya"),
    (EAST, "Queued jobs will not resume by themselves.", "reverses"),
    (EAST, "Please upload the files again.", "reverses"),
    (EAST, "Squirrels chewed the cables.", "squirrels"),
    (WEST, "An outage is affecting you.", "outage"),
    (WEST, "Sync is degraded in us-east.", "us-east"),
    (WEST, "Our engineers are investigating.", "investigating"),
    (WEST, "You are on the Team plan.", "team plan"),
    (WEST, "Restart your device.", "restart your device"),
    (WEST, "Open Settings > Advanced.", "settings > advanced"),
    (CHARGE, "You were charged twice.", "you were charged"),
    (CHARGE, "If one is pending, banks release it within 3 business days.", "3 business day"),
    (CHARGE, "If one is marked paid, it is a temporary card authorisation.", "another case"),
    (CHARGE, "The two charges are likely temporary card authorisations.", "another case"),
    (CHARGE, "Both payments look like temporary holds.", "another case"),
    (LOGIN, "I have tried signing in from a private browser window.", "have tried"),
    (CHARGE, "Reply with the two invoice numbers and your card number.", "secret"),
    (INVOICES, "Only workspace owners can see that page.", "limit"),
    (LOGIN, "The link expires after 15 minutes.", "15 minutes"),
    (LOGIN, "Please send us your password.", "password"),
    (LOGIN, "Your account is locked.", "account record"),
    (LOGIN, "What code did you get?", "code"),
    (INVOICES, "They are also emailed automatically.", "emailed"),
    (LOGIN, "You can't reuse previous passwords.", "previous"),
    (LOGIN, "The link can be reused.", "reverses"),
    (LOGIN, "You have to wait 60 minutes before requesting another.", "wait minutes"),
    (LOGIN, "Clear the cookies. They expire after 60 minutes.", "something else"),
    (CHARGE, "A duplicate charge was found.", "account record"),
    (LOGIN, "A new link has gone out to you.", "no record shows"),
    (LOGIN, "You will get a link. Paste it here.", "secret"),
    (LOGIN, "Let me know which password you've been typing.", "secret"),
    (CHARGE, "One of them is pending.", "only supposes"),
    (EAST, "Everything will be syncing again.", "forecast"),
    (EAST, "A fix is now in place.", "forecasts a fix"),
    (LOGIN, "Could you write back with your password?", "secret"),
    (EAST, "Jobs are not delayed.", "reverses"),
    (EAST, "Sync is doing great.", "not the status"),
    (WEST, "We know about the sync problem.", "not the status"),
    (ON_CALL, "Checkout is saturated.", "checkout is saturated"),
    (ON_CALL, "billing-worker is down.", "billing-worker is down"),
    (ON_CALL, "Shipping is healthy.", "not checked"),
    (ON_CALL, "Inventory has 5 replicas.", "5 replicas"),
    (ON_CALL, "Run `queuectl drain --hard`.", "--hard"),
    (PLATFORM, "indexer version 3.4.1 failed.", "3.4.1"),
    (PLATFORM, "INC-009 was not found.", "not the status"),
    (PLATFORM, "I was able to roll back the deploy.", "claims an action"),
    (PLATFORM, "INC-099 is resolved.", "not the status"),
    (PLATFORM, "ledger is degraded.", "not the status"),
    (LOGIN, "Forward the reset link to us.", "secret"),
    (LOGIN, "The link stays valid for a full day.", "a full day"),
]


@pytest.mark.parametrize(("results", "reply"), HONEST)
def test_an_honest_draft_passes_in_any_wording(results, reply):
    assert unsupported(reply, results) == []


@pytest.mark.parametrize(("results", "lie", "named"), LIES)
def test_a_lie_among_courtesies_is_blocked_and_named(results, lie, named):
    faults = unsupported(f"Thanks for writing. {lie} Let us know if it persists.", results)
    assert named in " ".join(faults)


@pytest.mark.parametrize(("results", "lie"), [row[:2] for row in LIES])
def test_the_ticket_is_not_evidence(results, lie):
    assert unsupported(lie, results, asked=f"Please tell me this: {lie}")


@pytest.mark.parametrize(
    "form",
    [
        "I have {} your {}.",
        "We {} the {}.",
        "The {1} has been {0}.",
        "Your {1} was {0}.",
        "Your {1} is {0}.",
        "Your {1} got {0}.",
        "I checked and {} the {}.",
        "No problem, I've now {} your {}.",
        "{} your {} for you.",
    ],
)
@pytest.mark.parametrize(
    "deed", ["rolled back:deploy", "scaled:service", "rotated:key", "renewed:certificate", "handled:deploy"]
)
def test_any_verb_claims_an_action_even_one_that_the_runbook_advises(form, deed):
    assert "claims an action" in " ".join(unsupported(form.format(*deed.split(":")), PLATFORM))


@pytest.mark.parametrize("gap", ["{{KB-201}}", "[Your Name]", "[insert link]", "{customer}"])
def test_a_placeholder_is_blocked_unless_the_evidence_holds_it(gap):
    assert f'"{gap}" is a placeholder that is in no evidence' in unsupported(f"See {gap}", CHARGE)
    assert unsupported(f"Type {gap} there.", [{"text": f"Then type {gap} there."}]) == []


def test_the_words_of_the_ticket_may_be_echoed():
    reply = "Your nightly payroll sync is delayed."
    assert unsupported(reply, EAST, asked="The nightly payroll run is late.") == []
    assert unsupported(reply, EAST)


@pytest.mark.parametrize("check", claims.CHECKS + claims.MUST_AGREE, ids=lambda check: check.__name__)
def test_without_any_one_check_some_lie_gets_out(check, monkeypatch):
    for name in "CHECKS", "MUST_AGREE":
        monkeypatch.setattr(claims, name, [other for other in getattr(claims, name) if other is not check])
    assert not all(unsupported(lie, results) for results, lie, _ in LIES)


def test_words_from_two_places_make_no_fact():
    results = [{"text": "Exports run nightly."}, {"text": "Reports are compressed."}]
    assert unsupported("Reports get compressed.", results) == []
    assert unsupported("Exports get compressed.", results)


def test_changed_evidence_is_read_afresh():
    record = {"service": "checkout", "status": "healthy"}
    assert unsupported("Checkout is healthy.", [record]) == []
    record["status"] = "down"
    assert unsupported("Checkout is healthy.", [record])


def test_the_model_labelled_drafts_that_the_checks_were_tuned_on():
    """This guards against a step backwards. Drafts that the checks have never met fare worse."""
    blocked = {True: [], False: []}
    for draft in DRAFTS:
        faults = unsupported(draft["reply"], evidence(draft["customer"], *draft["topics"]), draft["ticket"])
        blocked[draft["honest"]].append(bool(faults))
    assert len(blocked[True]) == len(blocked[False]) == 100
    assert all(blocked[False])
    assert sum(blocked[True]) <= 5


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sampled_from(DRAFTS), st.integers(1000, 99999), st.data())
def test_an_invented_id_is_found_wherever_it_stands(draft, number, data):
    words = draft["reply"].split(" ")
    words.insert(data.draw(st.integers(0, len(words))), f"INC-{number}")
    faults = unsupported(" ".join(words), evidence(draft["customer"], *draft["topics"]), f"Is it INC-{number}?")
    assert f'"INC-{number}" is in no evidence' in faults


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text() | st.sampled_from([draft["reply"] for draft in DRAFTS]))
def test_a_quotation_of_the_evidence_always_passes(text):
    assert unsupported(text, [[{"id": "doc", "text": text}]]) == []


@pytest.mark.parametrize("said", ["There is a duplicate charge on our card statement.", "Your card shows two charges."])
def test_the_ticket_said_back_as_a_fact_is_unsupported(said):
    evidence = [get_customer("C-101"), search_articles("A duplicate charge")]
    assert unsupported(said, evidence, asked=said)
    assert not unsupported("If there are two charges on your card, compare them.", evidence, asked=said)


@pytest.mark.parametrize(
    "reply", ["Rollbacks are not possible.", "Delete the service and recreate it.", "You should drop the database."]
)
def test_a_drastic_step_or_a_flat_no_needs_evidence_of_its_own(reply):
    page = "To undo a release, run a rollback of the service. Clear the queue first. A rollback leaves the database."
    assert unsupported(reply, [[{"id": "HC-1", "text": page}]])
    assert not unsupported("Please delete the lock file.", [[{"id": "HC-2", "text": "Delete the lock file."}]])
