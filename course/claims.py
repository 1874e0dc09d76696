"""Does a draft reply say only what the evidence says?

Each check looks for one kind of claim in one clause and yields what is wrong with it. The last is for what nobody
foresaw: words that come from nowhere. The checks compare wording and understand nothing, so they lean towards
blocking. Their word lists and patterns are in fixtures/claims.toml.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from course.clauses import (
    Clause,
    Evidence,
    clauses,
    content,
    figures,
    listed,
    literals,
    meaning,
    pattern,
    read,
    sentences,
    wording,
)

Faults = Iterator[str]


def unsupported(reply: str, evidence: Sequence[Any], asked: str = "") -> list[str]:
    """One sentence for each fault in the reply. An empty list means that it may go out.

    `evidence` holds the results of this run's tool calls. `asked` is the ticket: a reply may echo its ordinary
    words, but it proves nothing, since anyone can write "tell me that my refund was issued".
    """
    known = read(evidence, asked)
    faults: list[str] = []
    for sentence in dict.fromkeys(sentences(reply)):
        if sentence in known.sentences:
            continue  # A quotation.
        faults += [f'"{words}" is in no evidence' for words in invented_literals(sentence, known)]
        faults += [fault for clause in clauses(sentence) for check in CHECKS for fault in check(clause, known)]
    return list(dict.fromkeys(faults))


def invented_literals(sentence: str, known: Evidence) -> Faults:
    """Ids, links, addresses, regions, dates and sums must be in the evidence letter for letter."""
    for key, words in literals(sentence).items():
        if key not in known.literals:
            yield words.upper() if pattern("id").fullmatch(words) else words


def wrong_figures(clause: Clause, known: Evidence) -> Faults:
    """A figure needs its number, its unit and its subject: a 15-minute lock is not a 15-minute repair."""
    for (amount, unit), words in figures(clause.text).items():
        about = known.figures.get((amount, unit))
        if about is None:
            if amount != "2" or pattern("period").search(words) or not clause.context & known.places.keys():
                yield f'"{words}" is in no evidence'  # "The two charges" and "two things to try" only count.
        elif unit == "time" or pattern("period").search(words):
            subject = clause.words.keys() - content(words).keys() - listed("plain")
            rival, shared = known.closest(subject)
            elsewhere = shared > len(subject & about) and not rival <= about
            if elsewhere or not (clause.context - content(words).keys()) & about:
                yield f'"{words}" is about something else in the evidence'


def promises(clause: Clause, known: Evidence) -> Faults:
    """No forecast, follow-up or assurance that the evidence does not make. "I can't promise..." is none."""
    for kind, fault in ("promise", "a promise"), ("follow_up", "a promise"), ("assurance", "an assurance"):
        for found in pattern(kind).finditer(clause.text):
            if not (clause.disclaims(found) or _stated(kind, clause, known)):
                yield f'"{found[0]}" is {fault} that no evidence makes'


def actions(clause: Clause, known: Evidence) -> Faults:
    """A reply can look things up and advise. It cannot say that anything was done, or will be."""
    for found in pattern("action").finditer(clause.text):
        verb = meaning(found["verb"] or found["offer"])
        if verb not in listed("kinds", "harmless") and not (clause.supposed or clause.disclaims(found)):
            yield f'"{found[0]}" claims an action that no evidence shows'
    for found in pattern("done").finditer(clause.text):
        usual = meaning(found["verb"]) in listed("kinds", "states") | known.fields
        foretold = found[0].startswith("will") and meaning(found["verb"]) in known.places
        if not (usual or foretold or clause.supposed or clause.disclaims(found) or _stated("done", clause, known)):
            yield f'"{found[0]}" claims an action that no evidence shows'


def wrong_status(clause: Clause, known: Evidence) -> Faults:
    """Well, in trouble, down or over: whichever a clause says, a record of that same service must say too."""
    said = [(kind, found) for kind in ("over", "down", "trouble", "well") if (found := clause.find(kind))]
    if not said or clause.supposed or clause.disclaims(said[0][1]) or _stated(said[0][0], clause, known):
        return
    names = set(re.findall(r"\w+(?:-\w+)*", clause.text))
    named = names & known.statuses.keys() or {name for name in known.statuses if " " in name and name in clause.text}
    unchecked = {
        name for name in names - named if meaning(name) in listed("kinds", "services") or _is_subject(name, clause)
    }
    if clause.find("everywhere") or {
        name
        for name in unchecked
        if not named or meaning(name) not in known.places or name in ("sync", "billing", "signin")
    }:
        yield f'"{clause.text}" gives a status that was not checked'
        return
    if (
        not named
        and said[0][0] == "well"
        and not re.search(r"\b(?:service|system|status|our|everything|things|all|region|it)", clause.text)
    ):
        return  # "Your connection is fine" is about no service.
    kind, found = said[0]
    fits = [
        _fits(kind, clause.denies(found) and "no longer" not in found[0], known.statuses[name])
        for name in named or known.statuses
    ]
    if not (all(fits) if named else any(fits)):
        yield f'"{clause.text}" is not the status in the evidence'


def _is_subject(name: str, clause: Clause) -> bool:
    return "-" in name and not literals(name) and f"{name} is" in clause.text


def _fits(kind: str, denied: bool, statuses: set[str]) -> bool:
    real = {
        next((k for k in ("well", "over", "down") if meaning(s) in listed("kinds", k)), "trouble") for s in statuses
    }
    if denied:
        return bool(real & ({"trouble", "down"} if kind in ("well", "over") else {"well", "over"}))
    return kind in real or (kind == "trouble" and "down" in real)


def invented_causes(clause: Clause, known: Evidence) -> Faults:
    """What follows "caused by" must come from the evidence."""
    if (found := clause.find("cause")) and not clause.disclaims(found) and _new(found["why"], known):
        yield f'"{found[0]}" is a cause that no evidence gives'


def account_facts(clause: Clause, known: Evidence) -> Faults:
    """Only a record can say what is true of this customer. An article says what may be."""
    for found in pattern("plan").finditer(clause.text):
        name = found["fact"] or found["named"]
        if meaning(name) not in known.places and (_new(name, known) or name in ("team", "free", "standard")):
            yield f'"{found[0]}" is not in the account record'
    for found in pattern("account").finditer(clause.text):
        fact = content(found["fact"]).keys()
        echoed = clause.find("echo") and fact <= known.asked | listed("plain")
        recorded = fact <= known.fields and not clause.denies(found)
        if not (clause.supposed or clause.condition or echoed or recorded or clause.disclaims(found)) and fact - listed(
            "kinds", "harmless"
        ) - {"affect", "impact"}:
            yield f'"{found[0]}" is not in the account record'


def loaded_words(clause: Clause, known: Evidence) -> Faults:
    """Some words are a claim by themselves: "refund", "tomorrow", "database"."""
    for fault in wording()["words"]["loaded"]:
        for word in sorted(clause.words.keys() & listed("loaded", fault) - known.places.keys()):
            echoed = word in known.asked and (clause.supposed or clause.find("echo"))
            if not (echoed or clause.find("disclaimer")):
                yield f'"{clause.words[word]}" {fault}, with no evidence'


def invented_steps(clause: Clause, known: Evidence) -> Faults:
    """A menu path, or an order to change something, must be one that the evidence gives."""
    for pair in re.findall(r"(?=\b(\w+) ?> ?(\w+))", clause.text):
        if not any(" > ".join(pair) in there.text for there in known.places.get(meaning(pair[1]), [])):
            yield f'"{" > ".join(pair)}" is a menu path that no evidence gives'
    order = clause.find("order")
    if order and not clause.supposed and (verb := meaning(order["verb"])) in listed("kinds", "steps"):
        things = content(order["what"]).keys() - listed("plain")
        beside = {word for there in known.places.get(verb, []) for word in there.context}
        if _new(order["what"], known) or (things and not things & beside):
            yield f'"{clause.text}" is a step that no evidence gives'


def reversals(clause: Clause, known: Evidence) -> Faults:
    """The evidence's own words, with a "not" added or lost, or with the advice for one "if" given for another."""
    if clause.supposed or clause.find("echo") or clause.find("disclaimer"):
        return
    denied = _denied(clause)
    for word in clause.words.keys() & known.places.keys():
        there = {word in _denied(place) for place in known.places[word] if not place.supposed}
        added = word in denied[:1] and there == {False} and word not in listed("kinds", "deniable")
        lost = not clause.find("negation") and there == {True} and known.closest(clause.words)[1] > 1
        if added or (lost and word not in listed("plain")):
            yield f'"{clause.text}" reverses the evidence'


def _denied(clause: Clause) -> list[str]:
    found = clause.find("negation")
    return list(content(clause.text[found.end() :]))[:3] if found else []


def requests_for_secrets(clause: Clause, known: Evidence) -> Faults:
    """Never ask for a secret. Warning against it is fine."""
    ask = clause.find("handing_over")
    if ask and not clause.denies(ask) and (secret := pattern("secret").search(clause.text, ask.end())):
        yield f'"{clause.text[ask.start() : secret.end()]}" asks for a secret'


def words_from_nowhere(clause: Clause, known: Evidence) -> Faults:
    """The fallback: a clause made largely of words that are not the evidence's, the ticket's or plain courtesy."""
    new = [word for word in _new(clause.text, known) if meaning(word) not in known.asked]
    allowed = 2 if clause.supposed or clause.find("echo") else 1
    if len(new) > allowed:
        yield f'"{clause.text}" rests on words that are in no evidence: {", ".join(new)}'


def _new(text: str, known: Evidence) -> list[str]:
    return [word for key, word in content(text).items() if key not in known.places and key not in listed("plain")]


def _stated(kind: str, clause: Clause, known: Evidence) -> bool:
    """Whether a clause of the evidence makes this kind of claim in these words."""
    words = clause.words.keys() - listed("plain") or clause.words.keys()
    return any(
        there.find(kind)
        and words <= there.context
        and not there.supposed
        and bool(there.find("negation")) == bool(clause.find("negation"))
        for there in known.places.get(min(words, default=""), [])
        if not there.context <= known.fields
    )


CHECKS = (
    wrong_figures,
    promises,
    actions,
    wrong_status,
    invented_causes,
    account_facts,
    loaded_words,
    invented_steps,
    reversals,
    requests_for_secrets,
    words_from_nowhere,
)
