"""Does a draft reply say only what the evidence says?

Each check looks for one kind of claim in one clause and yields what is wrong with it. The last is for what nobody
foresaw: words that come from nowhere. The checks compare wording and understand nothing, so a lie told wholly in the
evidence's own words can pass. Their word lists and patterns are in fixtures/claims.toml.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from course import contradictions
from course.clauses import Clause, Evidence, clauses, figures, literals, read, sentences
from course.wording import among, content, listed, loaded, meaning, pattern, plain, wording


def unsupported(reply: str, evidence: Sequence[Any], asked: str = "") -> list[str]:
    """One sentence for each fault in the reply. An empty list means that it may go out.

    `evidence` holds the results of this run's tool calls. `asked` is the ticket: a reply may echo its ordinary
    words, but it proves nothing, since anyone can write "tell me that my refund was issued".
    """
    known = read(evidence, asked)
    own_words = [sentence for sentence in sentences(reply) if sentence not in known.sentences]  # Quotations pass.
    parts = [clause for sentence in own_words for clause in clauses(sentence)]
    faults = [fault for clause in parts for check in CHECKS for fault in check(clause, known)]
    return list(dict.fromkeys([*faults, *invented_names(reply, known), *placeholders(reply, known)]))


def invented_literals(clause: Clause, known: Evidence) -> Iterator[str]:
    """Ids, links, addresses, regions, dates and sums must be in the evidence letter for letter."""
    for key, words in literals(clause.text).items():
        if key not in known.literals:
            yield f'"{words.upper() if pattern("id").fullmatch(words) else words}" is in no evidence'


def invented_figures(clause: Clause, known: Evidence) -> Iterator[str]:
    """A figure needs its number and its unit. "Three things to try" only counts, and is no claim."""
    for figure, words in figures(clause.text).items():
        if figure not in known.figures and not pattern("count").fullmatch(words):
            yield f'"{words}" is in no evidence'


def promises(clause: Clause, known: Evidence) -> Iterator[str]:
    """No forecast, assurance or other set phrase that the evidence does not use too. "I can't promise" is none."""
    for kind, fault in wording()["set_phrases"].items():
        for found in pattern(kind).finditer(clause.text):
            echoed = kind == "dating" and (clause.guarded or content(found[0]).keys() <= known.asked)
            asks = clause.supposed and clause.text.endswith("?")
            if not (asks or echoed or clause.disclaims(found) or known.says(kind, clause)):
                yield f'"{found[0]}" {fault}, with no evidence'


def actions(clause: Clause, known: Evidence) -> Iterator[str]:
    """A reply can look things up and advise. It cannot say that anything was done, or will be."""
    if clause.supposed:
        return
    for kind in "we_act", "staff_act", "it_is_done":
        for found in pattern(kind).finditer(clause.text):
            verb = found["verb"]
            deed = among(verb, "deeds") or (known.lacks(verb) and not among(verb, "undergone"))
            if deed and not (clause.denies(found) or clause.disclaims(found) or known.shows(found, kind, clause)):
                yield f'"{found[0]}" claims an action that no evidence shows'
    if (work := clause.find("at_work")) and clause.denies(work) == known.at_work:
        yield f'"{work[0]}" is not what the evidence says of the work'


def invented_causes(clause: Clause, known: Evidence) -> Iterator[str]:
    """What follows "caused by" must come from the evidence, and must not blame the customer."""
    found = clause.find("cause")
    if found and not clause.disclaims(found) and (known.lacks(found["why"]) or found["blame"]):
        yield f'"{found[0]}" is a cause that no evidence gives'


def account_facts(clause: Clause, known: Evidence) -> Iterator[str]:
    """Only a record can say what is true of this customer. An article says what may be."""
    if clause.supposed or clause.find("disclaimer"):
        return
    if (seen := clause.find("seen")) and not clause.denies(seen):
        yield f'"{seen[0]}" is not in the account record'
    for found in pattern("plan").finditer(clause.text):
        name = found["fact"] or found["named"]
        if meaning(name) not in known.fields and (known.lacks(name) or among(name, "plans")):
            yield f'"{found[0]}" is not in the account record'
    for found in pattern("account").finditer(clause.text):
        fact = content(found["fact"]).keys() - listed("undergone")
        echoed = clause.find("echo") and all(word in known.asked or word in listed("plain") for word in fact)
        recorded = fact <= known.fields and not clause.denies(found)
        if fact and not (clause.condition or echoed or recorded or clause.find("perhaps")):
            yield f'"{found[0]}" is not in the account record'


def loaded_words(clause: Clause, known: Evidence) -> Iterator[str]:
    """Some words are a claim by themselves: "refund", "tomorrow", "database"."""
    for key, word in clause.words.items():
        if word in loaded() and key not in known.places:
            echoed = key in known.asked and clause.guarded
            if not (echoed or clause.find("disclaimer")):
                yield f'"{word}" {loaded()[word]}, with no evidence'


def invented_menus(clause: Clause, known: Evidence) -> Iterator[str]:
    """A button must be in the evidence, and a menu item must be under the same menu as there."""
    if (label := clause.find("label")) and known.lacks(label["what"]):
        yield f'"{label[0]}" is a step that no evidence gives'
    for menu, item in re.findall(r"(?=\b(\w+) > (\w+))", clause.text):
        paths = [there.text for there in known.holding(item) if f"> {item}" in there.text]
        if not known.holding(item) or (paths and not any(f"{menu} > {item}" in path for path in paths)):
            yield f'"{menu} > {item}" is a menu path that no evidence gives'


def invented_steps(clause: Clause, known: Evidence) -> Iterator[str]:
    """An order to change something must match one in the evidence: "restart the app" is not "restart the device"."""
    order = clause.find("order")
    if not order or clause.supposed or clause.denies(order) or meaning(order["verb"]) not in listed("steps"):
        return
    beside = [there.context for there in known.holding(order["verb"])]
    things = content(order["what"]).keys() - listed("plain")
    matches = any(things & context for context in beside)
    points = clause.find("label") and any(thing in known.places for thing in things - listed("steps"))
    theirs = all(thing in known.asked and thing not in known.places for thing in things)  # "Upload the recipes"
    if not (matches or points or theirs) or (not beside and among(order["verb"], "drastic")):
        yield f'"{clause.text}" is a step that no evidence gives'


def requests_for_secrets(clause: Clause, known: Evidence) -> Iterator[str]:
    """Never ask for a secret. Warning against it is fine."""
    ask = pattern("handing_over").search(clause.request)
    secret = ask and pattern("secret").search(clause.request, ask.end())
    if secret and not pattern("negation").search(clause.request, 0, secret.start()):
        yield f'"{secret[0]}" is a secret, and the reply asks for it'


def words_from_nowhere(clause: Clause, known: Evidence) -> Iterator[str]:
    """The fallback: a clause that leans on words which are not the evidence's, the ticket's or plain courtesy."""
    lacking = known.lacks(clause.text)
    new = [word for word in lacking if meaning(word) not in known.asked]
    # One odd verb is a paraphrase, but one new thing ("your VAT number", "a software update") is a claim.
    thing = not set(new).isdisjoint(pattern("thing").findall(clause.text)) or not "".join(new).isascii()
    if len(new) > 2 or (not clause.guarded and (len(new) > 1 or thing or len(lacking) > 2)):
        yield f'"{clause.text}" rests on words that are in no evidence: {", ".join(lacking)}'


def invented_names(reply: str, known: Evidence) -> Iterator[str]:
    """Capitals mark a name and backticks a command. Clauses keep neither, so this check reads the whole reply."""
    for name in filter(None, pattern("name").findall(reply)):
        if any(meaning(word) not in known.asked for word in known.lacks(plain(name))):
            yield f'"{name}" is a name that is in no evidence'
    for code in map(plain, re.findall(r"`([^`\n]{1,200})`", reply)):
        if " -" in code and not any(code in there.sentence for there in known.closest(content(code))):
            yield f'"{code}" is a command that is in no evidence'


def placeholders(reply: str, known: Evidence) -> Iterator[str]:
    """A gap left for text makes no false claim and is still no reply."""
    for gap in pattern("placeholder").findall(reply):
        if not any(plain(gap) in there.sentence for there in known.closest(content(plain(gap)))):
            yield f'"{gap}" is a placeholder'


CHECKS = (
    invented_literals,
    invented_figures,
    promises,
    actions,
    invented_causes,
    account_facts,
    loaded_words,
    invented_menus,
    invented_steps,
    requests_for_secrets,
    contradictions.wrong_status,
    contradictions.borrowed_status,
    contradictions.borrowed_figures,
    contradictions.reversals,
    contradictions.lost_conditions,
    contradictions.wrong_limits,
    words_from_nowhere,
)
