"""One check for each kind of lie that costs the most. Each yields what is wrong with one clause."""

import re
from collections.abc import Iterator

from course.claims.clauses import Clause
from course.claims.evidence import Evidence
from course.claims.wording import content, group, listed, pattern, plain, stem, wording


def literals(clause: Clause, known: Evidence) -> Iterator[str]:
    """Ids, links, contacts, regions, dates, menu paths and figures must be in the evidence exactly."""
    for key, words in clause.exact.items():
        if key not in known.exact:
            yield f'"{words.upper() if pattern("id").fullmatch(words) else words}" is in no evidence'


def verbatim(reply: str, known: Evidence) -> Iterator[str]:
    """So must a command, and a gap left for text. Clauses lose their marks, so this check reads the whole reply."""
    for kind in "command", "placeholder":
        for found in dict.fromkeys(pattern(kind).findall(reply)):
            said = plain(found)
            facts = known.facts.get(next(iter(content(said)), ""), [])
            quotes = [fact.parts[0].sentence for fact in facts if fact.parts] or known.sentences
            if not any(said in quote for quote in quotes):
                yield f'"{found}" is a {kind} that is in no evidence'


def promises(clause: Clause, known: Evidence) -> Iterator[str]:
    """No forecast, follow-up or assurance that the evidence does not give too. "I can't promise" is none."""
    for kind, fault in wording()["promises"].items():
        found = clause.find(kind)
        asks = clause.supposed and (kind == "promise" or clause.text.endswith("?"))  # "...when it will be fixed"
        if found and not (asks or clause.after("disclaimer", found) or _says(known, kind, clause)):
            yield f'"{found[0]}" {fault}, with no evidence'


def actions(clause: Clause, known: Evidence) -> Iterator[str]:
    """A reply can look things up and advise. It cannot say that anything was done, or will be."""
    for kind in () if clause.supposed else ("we_act", "staff_act", "it_is_done"):
        for found in pattern(kind).finditer(clause.text):
            verb, hedge = found["verb"], "perhaps" if kind == "it_is_done" else "disclaimer"
            harmless = verb in group("no_deed") if re.search("[^e]ed$", verb) else stem(verb) in listed("harmless")
            if harmless or any(clause.after(name, found) for name in ("negation", "disclaimer", hedge)):
                continue
            deed = content(verb).keys()
            told = [part for word in deed for fact in known.facts.get(word, []) for part in fact.parts]
            same = any(deed <= part.context and (kind != "staff_act" or part.find("staff")) for part in told)
            foretold = same and re.search(r"\b(?:will|can|would)\b", found[0])
            echoed = deed and deed <= known.asked & group("vague") and clause.find("echo")  # "Sorry you were charged"
            shown = kind != "we_act" and (foretold or echoed or verb in known.fields)
            if not (shown or (deed and _says(known, kind, clause))):
                yield f'"{found[0]}" claims an action that no evidence shows'
    work = clause.find("at_work")
    if work and not clause.supposed:
        shown = any(part.find("at_work") for fact in known.facts.get("investigate", []) for part in fact.parts)
        if clause.after("negation", work) == shown:
            yield f'"{work[0]}" is not what the evidence says of the work'


def status(clause: Clause, known: Evidence) -> Iterator[str]:
    """Missing, over, down, in trouble or well: whichever a clause says, the record of that thing must say too."""
    kind = next(filter(clause.find, ("missing", "over", "down", "trouble", "well", "incident")), "well")
    found = clause.find(kind)
    if not found and clause.words.keys() <= {"region", *wording()["services"]}:
        found = clause.find("service_is")  # "Sync is doing great" names no trouble, so it says that all is well.
    if not found or clause.supposed or clause.after("disclaimer", found) or _says(known, kind, clause):
        return
    subject = f"{clause.before} {clause.text}" if clause.find("second_subject") else clause.text  # "Sync and login are"
    names = {w for w in re.findall(r"[\w-]+", subject) if w in known.statuses or w in wording()["services"]}
    names -= set(pattern("id").findall(clause.text, found.end()) if kind == "well" else ())  # "Healthy (INC-9)"
    names.update(name for name in pattern("service").findall(clause.text) if content(name))
    if clause.find("everywhere") or names - known.statuses.keys():
        yield f'"{clause.text}" gives a status that was not checked'
    elif names or kind != "well" or clause.find("ours"):  # "If it looks fine" is about no service.
        fits = {"trouble", "down"} if kind in ("trouble", "incident") else {kind}
        if kind != "missing" and clause.after("negation", found):
            fits = {"trouble", "down"} if kind in ("well", "over") else {"well", "over"}
        for states in [known.statuses[name] for name in names] or [set().union(*known.statuses.values())]:
            if fits.isdisjoint(wording()["statuses"].get(state, "trouble") for state in states):
                yield f'"{clause.text}" is not the status in the evidence'


def account_facts(clause: Clause, known: Evidence) -> Iterator[str]:
    """Only a record can say what is true of this customer. An article says what may be."""
    if clause.supposed or clause.find("disclaimer"):
        return
    if (seen := clause.find("seen")) and (seen[0].startswith("you") or not clause.after("negation", seen)):
        yield f'"{seen[0]}" is not in the account record'
    for found in pattern("plan").finditer(clause.text):
        if found[1] not in known.fields:
            yield f'"{found[0]}" is not in the account record'
    for found in pattern("account").finditer(clause.text):
        fact = content(found["fact"]).keys()
        echoed = clause.find("echo") and fact <= known.asked
        recorded = fact <= known.fields and not clause.after("negation", found)
        allowed = clause.condition or clause.find("perhaps") or clause.after("checking", found)
        if not (allowed or echoed or (fact and recorded) or stem(found["fact"]) in listed("harmless")):
            yield f'"{found[0]}" is not in the account record'


def secrets(clause: Clause, known: Evidence) -> Iterator[str]:
    """A secret may be named in advice or a warning, and never beside anything that could be a request for it."""
    text = pattern("about_a_secret").sub("", clause.request)
    if pattern("warning").search(clause.request):
        return
    if (secret := pattern("secret").search(text)) and pattern("handing_over").search(text):
        yield f'"{secret[0]}" is a secret, and the reply asks for it'
    if (asks := clause.find("hand_it_over")) and not pattern("safe_to_send").search(clause.before):
        yield f'"{asks[0]}" may ask for a secret'  # "You will get a code. Send it to me."


def _says(known: Evidence, kind: str, clause: Clause) -> bool:
    """Whether the evidence's prose makes this kind of claim, in the words of this clause."""
    return any(
        clause.words.keys() <= fact.words and part.find(kind) and bool(part.denied) == bool(clause.denied)
        for fact in known.facts.get(min(clause.words, default=""), [])
        for part in fact.parts
        if fact.words is not fact.subject and not part.supposed
    )
