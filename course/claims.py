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
    among,
    clauses,
    content,
    figures,
    listed,
    literals,
    loaded,
    meaning,
    pattern,
    plain,
    read,
    sentences,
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
    return list(dict.fromkeys([*faults, *invented_names(reply, known)]))


def invented_names(reply: str, known: Evidence) -> Faults:
    """A capital inside a sentence marks a name: a person, a button, a product. Greetings may hold any."""
    for found in pattern("name").finditer(reply):
        if found["name"] and any(meaning(word) not in known.asked for word in _new(plain(found["name"]), known)):
            yield f'"{found["name"]}" is a name that is in no evidence'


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
            if not pattern("count").fullmatch(words):
                yield f'"{words}" is in no evidence'
            continue
        filler = content(words).keys() | listed("plain")
        subject = (clause.words.keys() - filler or clause.context - filler) & known.places.keys()
        rival, shared = known.closest(subject)
        if shared > len(subject & about) and not (clause.context - rival) & about - content(words).keys():
            yield f'"{words}" is about something else in the evidence'


def promises(clause: Clause, known: Evidence) -> Faults:
    """No forecast, follow-up or assurance that the evidence does not make. "I can't promise..." is none."""
    for kind, fault in (
        ("promise", "a promise"),
        ("follow_up", "a promise"),
        ("assurance", "an assurance"),
        ("sweeping", "a sweeping claim"),
        ("step", "a suggestion"),
    ):
        for found in pattern(kind).finditer(clause.text):
            asks = clause.supposed and clause.text.endswith("?")
            if not (asks or clause.disclaims(found) or _stated(kind, clause, known)):
                yield f'"{found[0]}" is {fault} that no evidence makes'


def actions(clause: Clause, known: Evidence) -> Faults:
    """A reply can look things up and advise. It cannot say that anything was done, or will be."""
    for kind in "we_act", "it_is_done", "staff_act":
        for found in pattern(kind).finditer(clause.text):
            verb = found["verb"]
            deed = among(verb, "deeds") or (_new(verb, known) and not among(verb, "undergone"))
            foretold = (
                kind != "we_act" and re.search(r"\b(?:will|can)\b", found[0]) and _describes(verb, found[0], known)
            )
            excused = clause.supposed or clause.disclaims(found) or foretold or meaning(verb) in known.fields
            if deed and not (excused or _stated(kind, clause, known)):
                yield f'"{found[0]}" claims an action that no evidence shows'
    if (found := clause.find("at_work")) and not clause.supposed and not known.at_work:
        yield f'"{found[0]}" claims an action that no evidence shows'


def _describes(verb: str, words: str, known: Evidence) -> bool:
    """Whether the evidence has this happen, and at the hands of the same people."""
    staff = set(map(meaning, pattern("staff").findall(words)))
    return any(staff <= there.context for there in known.places.get(meaning(verb), []))


def wrong_status(clause: Clause, known: Evidence) -> Faults:
    """Over, down, in trouble or well: whichever a clause says, the record of that same service must say too."""
    said = next(((kind, found) for kind in ("over", "down", "trouble", "well") if (found := clause.find(kind))), None)
    if not said or clause.supposed or clause.disclaims(said[1]) or _stated(said[0], clause, known):
        return
    kind, found = said
    names = {word for word in re.findall(r"[\w-]+", clause.text) if word in known.statuses or among(word, "services")}
    names |= {subject[1] for subject in pattern("service").finditer(clause.text) if not literals(subject[1])}
    if clause.find("everywhere") or names - known.statuses.keys():
        yield f'"{clause.text}" gives a status that was not checked'
    elif names or kind != "well" or clause.find("ours"):  # "Your connection is fine" is about no service.
        fits = [_fits(kind, clause.denies(found), known.statuses[name]) for name in names or known.statuses]
        if not (all(fits) if names else any(fits)):
            yield f'"{clause.text}" is not the status in the evidence'


def _fits(kind: str, denied: bool, statuses: set[str]) -> bool:
    real = {next((k for k in ("well", "over", "down") if among(s, k)), "trouble") for s in statuses}
    if denied:
        return bool(real & ({"trouble", "down"} if kind in ("well", "over") else {"well", "over"}))
    return kind in real or (kind == "trouble" and "down" in real)


def invented_causes(clause: Clause, known: Evidence) -> Faults:
    """What follows "caused by" must come from the evidence."""
    if (
        (found := clause.find("cause"))
        and not clause.disclaims(found)
        and (_new(found["why"], known) or re.match(r" your (?!region)", found["why"]))
    ):
        yield f'"{found[0]}" is a cause that no evidence gives'


def account_facts(clause: Clause, known: Evidence) -> Faults:
    """Only a record can say what is true of this customer. An article says what may be."""
    if clause.supposed or clause.find("disclaimer"):
        return
    if (seen := clause.find("seen")) and not clause.denies(seen):
        yield f'"{seen[0]}" is not in the account record'
    for found in pattern("plan").finditer(clause.text):
        name = found["fact"] or found["named"]
        if meaning(name) not in known.fields and (_new(name, known) or among(name, "plans")):
            yield f'"{found[0]}" is not in the account record'
    for found in pattern("account").finditer(clause.text):
        fact = content(found["fact"]).keys() - listed("kinds", "undergone")
        echoed = clause.find("echo") and fact <= known.asked | listed("plain")
        recorded = fact <= known.fields and not clause.denies(found)
        if fact and not (clause.condition or echoed or recorded):
            yield f'"{found[0]}" is not in the account record'


def loaded_words(clause: Clause, known: Evidence) -> Faults:
    """Some words are a claim by themselves: "refund", "tomorrow", "database"."""
    for key, word in clause.words.items():
        if (fault := loaded().get(word)) and key not in known.places:
            echoed = key in known.asked and (clause.supposed or clause.find("echo"))
            if not (echoed or clause.find("disclaimer")):
                yield f'"{word}" {fault}, with no evidence'


def invented_steps(clause: Clause, known: Evidence) -> Faults:
    """A menu path, a button, or an order to change something must be one that the evidence gives."""
    for item in re.findall(r"> ?(\w+)", clause.text):
        if meaning(item) not in known.places:
            yield f'"> {item}" is a menu path that no evidence gives'
    for menu, item in re.findall(r"(?=\b(\w+) ?> ?(\w+))", clause.text):
        paths = [there.text for there in known.places.get(meaning(item), []) if f"> {item}" in there.text]
        if paths and not any(f"{menu} > {item}" in path for path in paths):
            yield f'"{menu} > {item}" is a menu path that no evidence gives'
    if (label := clause.find("label")) and _new(label["what"], known):
        yield f'"{label[0]}" is a step that no evidence gives'
    order = clause.find("order")
    if (
        order
        and not clause.supposed
        and (verb := meaning(order["verb"])) in listed("kinds", "steps")
        and not clause.denies(order)
    ):
        things = content(order["what"]).keys() - listed("plain")
        beside = {word for there in known.places.get(verb, []) for word in there.context}
        pointing = verb == meaning("choose") and things & known.places.keys() and not things & listed("kinds", "steps")
        if things and not (things & beside or pointing or things <= known.asked - known.places.keys()):
            yield f'"{clause.text}" is a step that no evidence gives'


def reversals(clause: Clause, known: Evidence) -> Faults:
    """The evidence's own words, with a "not" added or lost."""
    if clause.supposed or clause.find("echo") or clause.find("disclaimer"):
        return
    denied = _denied(clause)[:1]
    for word in clause.words.keys() & known.places.keys():
        there = {word in _denied(place) for place in known.places[word] if not place.supposed}
        deniable = word in listed("kinds", "deniable") | known.fields and not clause.find("forbidding")
        added = word in denied and there == {False} and not deniable and not clause.find("secret")
        lost = there == {True} and word in listed("kinds", "steps") and not clause.find("negation")
        if (added and not (clause.find("forbidding") and clause.find("handing_over"))) or lost:
            yield f'"{clause.text}" reverses the evidence'


def swapped_conditions(clause: Clause, known: Evidence) -> Faults:
    """What the evidence says for one "if" must not be said for another."""
    if clause.supposed or not clause.condition:
        return
    words = clause.words.keys() - listed("plain")
    home, shared = known.closest(words)
    its_condition = {
        word for key in words & home for c in known.places[key] if c.context == home for word in c.condition
    }
    foreign = clause.condition - home - listed("plain")
    if (
        shared
        and its_condition - clause.context - listed("plain")
        and not clause.condition & its_condition - listed("plain") - {"mark"}
    ):
        if any(c.supposed and c.condition & its_condition for word in foreign for c in known.places.get(word, [])):
            yield f'"{clause.text}" is what the evidence says for another case'


def _denied(clause: Clause) -> list[str]:
    found = clause.find("negation")
    return list(content(clause.text[found.end() :]))[:3] if found else []


def requests_for_secrets(clause: Clause, known: Evidence) -> Faults:
    """Never ask for a secret. Warning against it is fine."""
    ask = clause.find("handing_over") or (clause.supposed and re.match(r"what\b", clause.text))
    if ask and not clause.denies(ask) and (secret := pattern("secret").search(clause.text, ask.end())):
        yield f'"{clause.text[ask.start() : secret.end()]}" asks for a secret'


def words_from_nowhere(clause: Clause, known: Evidence) -> Faults:
    """The fallback: a clause that leans on words which are not the evidence's, the ticket's or plain courtesy."""
    new = [word for word in _new(clause.text, known) if meaning(word) not in known.asked]
    guarded = clause.supposed or clause.find("echo") or clause.find("disclaimer")
    theirs = not guarded and any(f"your {word}" in clause.text for word in new)  # "Your VAT number" invents a thing.
    if theirs or len(new) > (2 if guarded else 1):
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
    swapped_conditions,
    requests_for_secrets,
    words_from_nowhere,
)
