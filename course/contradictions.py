"""The checks of `course.claims` for a draft that uses the evidence's own words to say something else."""

import re
from collections.abc import Iterator

from course.clauses import Clause, Evidence, figures, literals
from course.wording import among, content, listed, pattern


def wrong_status(clause: Clause, known: Evidence) -> Iterator[str]:
    """Over, down, in trouble or well: whichever a clause says, the record of that same service must say too."""
    kind = next((kind for kind in ("over", "down", "trouble", "well") if clause.find(kind)), "")
    found = clause.find(kind) if kind else None
    if not found or clause.supposed or clause.disclaims(found) or known.says(kind, clause):
        return
    names = {word for word in re.findall(r"[\w-]+", clause.text) if word in known.statuses or among(word, "services")}
    subjects = pattern("service").findall(clause.text)
    names |= {name for name in subjects if content(name).keys() - listed("plain") and not literals(name)}
    if clause.find("everywhere") or any(name not in known.statuses for name in names):
        yield f'"{clause.text}" gives a status that was not checked'
    elif names or kind != "well" or clause.find("ours"):  # "If it looks fine" is about no service.
        statuses = [known.statuses[name] for name in names] or [known.states]
        if not all(_fits(kind, clause.denies(found), its) for its in statuses):
            yield f'"{clause.text}" is not the status in the evidence'


def _fits(said: str, denied: bool, statuses: set[str]) -> bool:
    real = {next((kind for kind in ("well", "over", "down") if among(status, kind)), "trouble") for status in statuses}
    if denied:
        return bool(real & ({"trouble", "down"} if said in ("well", "over") else {"well", "over"}))
    return said in real or (said == "trouble" and "down" in real)


def borrowed_status(clause: Clause, known: Evidence) -> Iterator[str]:
    """A status that we have no list for, such as "saturated", belongs only to the record that has it."""
    for found in pattern("state").finditer(clause.text):
        own, state = known.statuses.get(found["name"]), found["state"]
        if own and not clause.supposed and state in known.states and (state in own) == bool(found["denied"]):
            yield f'"{found[0]}" is not the status in the evidence'


def borrowed_figures(clause: Clause, known: Evidence) -> Iterator[str]:
    """A length of time keeps its subject: a 15-minute lock is not a 15-minute repair."""
    for figure, words in figures(clause.text).items():
        if figure in known.figures and pattern("period").search(words):
            about = known.figures[figure] - content(words).keys()
            subject = {word for word in clause.words.keys() - content(words).keys() if word in known.places}
            source = known.closest(subject)
            rival = {word for there in source for word in there.words}
            swapped = any(figures(there.text) for there in source) and len(subject & rival) > len(subject & about)
            adrift = subject - listed("plain") and not subject & about
            if (swapped or adrift) and not clause.context & about - rival - listed("plain"):
                yield f'"{words}" is about something else in the evidence'


def reversals(clause: Clause, known: Evidence) -> Iterator[str]:
    """The evidence's own words, with a "not" added or lost."""
    if clause.guarded or clause.find("perhaps") or clause.find("secret"):
        return
    forbids = clause.find("forbidding") and not clause.find("handing_over")
    for word in clause.words:
        denied_there = {word in there.denied for there in known.places.get(word, []) if not there.supposed}
        deniable = (word in listed("deniable") or word in known.fields) and not forbids
        added = word in clause.denied[:1] and denied_there == {False} and not deniable
        lost = word in listed("steps") and denied_there == {True} and not clause.find("negation")
        if added or lost:
            yield f'"{clause.text}" reverses the evidence'


def lost_conditions(clause: Clause, known: Evidence) -> Iterator[str]:
    """What the evidence says of one case ("if it is pending") must not be said of another, or as a plain fact."""
    words = known.unique.intersection(clause.words)
    source = known.closest(words)
    if clause.supposed or not source:
        return
    outcome = source[-1]
    case = outcome.condition & known.unique
    if not case or case & clause.context or len(words & outcome.context - case) < 2:
        return
    own_case = clause.condition & known.unique
    swapped = not own_case & outcome.context and any(known.places[word][0].supposed for word in own_case)
    if swapped or (clause.find("verdict") and not clause.condition and not case & known.asked):
        yield f'"{clause.text}" is what the evidence says of another case'


def wrong_limits(clause: Clause, known: Evidence) -> Iterator[str]:
    """A clause that opens with "only" must draw the line where the evidence does, give or take a word."""
    if clause.text.startswith("only ") and not figures(clause.text):
        limits = [there.context for there in known.holding("only") if there.text.startswith("only ")]
        if not any(len(limit - listed("plain") - clause.context) <= 1 for limit in limits):
            yield f'"{clause.text}" is a limit that no evidence sets'
