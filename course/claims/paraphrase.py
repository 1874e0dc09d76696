"""Find the fact that a clause is nearest to, and say how the two differ."""

from collections.abc import Iterator

from course.claims.clauses import Clause
from course.claims.evidence import Evidence, Fact
from course.claims.wording import content, follows, group, listed, meanings, pattern, stem


def closest(clause: Clause, known: Evidence) -> list[Fact]:
    """The facts that leave the fewest of its words unexplained. A length of time must come from its own sentence."""
    words = clause.words.keys()
    facts = {id(fact): fact for word in _periods(clause) or words for fact in known.facts.get(word, [])}.values()
    scores = [(len(words & fact.nearby), len(words & fact.words)) for fact in facts]
    best = max(scores, default=None)
    return [fact for fact, score in zip(facts, scores, strict=True) if score == best] or [Fact()]


def strangers(clause: Clause, allowed: frozenset[str], known: Evidence) -> list[str]:
    """The words of a clause that `allowed` does not explain."""
    words = [word for word, said in clause.words.items() if word in allowed or stem(said) not in listed("ambiguous")]
    new = [word for word in words if word not in allowed and word not in known.names]
    explained = len(words) - len(new)
    unlisted = {word for word in new if word.isascii() and word not in meanings() and word not in known.words}
    # "Retry the payroll job" may name the customer's own things.
    new = [w for w in new if not (w in known.asked and (w in group("things") or (explained and w in unlisted)))]
    # One odd word is a turn of phrase, unless it names a thing ("your VAT number") or we know it to carry a claim.
    things = () if clause.guarded else pattern("thing").findall(clause.text)
    odd = {word for word in unlisted if clause.words[word] not in things} | (group("mild") if explained > 1 else set())
    return [] if len(new) <= 1 + clause.guarded and odd.issuperset(new) else [clause.words[word] for word in new]


def polarity(clause: Clause, fact: Fact, known: Evidence) -> Iterator[str]:
    """A "not" must be neither added nor lost."""
    denials = [part for part in fact.parts if part.denied]
    ruled_out = follows(fact.nearby, "rules_out") | {part.denied[0] for part in denials if not part.supposed}
    deniable = ruled_out.union(*(part.denied for part in denials))
    if not clause.find("forbidding"):
        deniable |= follows(fact.words | fact.subject, "deniable")
    added = clause.denied and deniable.isdisjoint(clause.denied[:2]) and clause.denied[0] in fact.nearby
    lost = ruled_out & clause.words.keys() and not clause.find("negation")
    if (lost or (added and not clause.find("perhaps"))) and not clause.find("uncommitted"):
        yield "reverses the evidence"


def condition(clause: Clause, fact: Fact, known: Evidence) -> Iterator[str]:
    """What the evidence says of one case ("if it is pending") must not be said of another, or as a plain fact."""
    if not fact.case or fact.subject.issuperset(clause.words):
        return
    plainly = not clause.condition and not fact.case & known.asked
    stated = clause.context | clause.condition
    if fact.case.isdisjoint(stated if stated & fact.other_cases else stated | content(clause.before).keys()):
        verdict = clause.find("verdict") and not clause.find("chance") and any(p.find("verdict") for p in fact.parts)
        if clause.condition & fact.other_cases or (verdict and (plainly or fact.other_cases & clause.words.keys())):
            yield "is what the evidence says of another case"
    said = None if clause.condition else clause.find("case_holds")
    if said and content(said[1]).keys() & fact.case and not pattern("alternatives").search(clause.sentence):
        yield "states what the evidence only supposes"


def tense(clause: Clause, fact: Fact, known: Evidence) -> Iterator[str]:
    """Advice says nothing of what has happened, and a forecast must name an outcome that the evidence does."""
    past, future = not clause.find("chance") and clause.find("past"), clause.find("future")
    advice = fact.is_advice and not any(part.find("past") and not part.supposed for part in fact.parts)
    if past and advice and not clause.condition and stem(past["verb"]) not in listed("harmless"):
        yield "reports something that no record shows"
    if future and group("vague").issuperset(clause.words) and stem(future["verb"]) not in listed("harmless"):
        yield "is a forecast that no evidence makes"


def figures(clause: Clause, fact: Fact, known: Evidence) -> Iterator[str]:
    """A length of time keeps its subject: a 15-minute lock is not a 15-minute repair."""
    if _periods(clause):
        words, about = clause.words.keys() - {"time"}, (fact.words | fact.subject) - {"time"}
        referent = content(clause.before).keys()
        mixed = words - about and all(len(words & part.context) < 2 for part in fact.parts)
        adrift = clause.find("pronoun") and referent and fact.nearby.isdisjoint(referent)
        if mixed or adrift or (about.isdisjoint(clause.context | referent) and words | referent):
            yield "gives a figure that is about something else in the evidence"


def limits(clause: Clause, fact: Fact, known: Evidence) -> Iterator[str]:
    """Whoever the evidence lets in must not be left out."""
    who = fact.words & group("roles")
    if who & clause.words.keys() and (clause.find("excluded") or ("only" in clause.words and who - clause.context)):
        yield "is a limit that no evidence sets"


def _periods(clause: Clause) -> list[str]:
    return [key for key, said in clause.exact.items() if pattern("period").search(said)]
