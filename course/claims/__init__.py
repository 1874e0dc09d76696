"""Does a draft reply say only what the evidence says? Lesson 05 builds the idea.

Nobody can list every lie, so the burden is on the draft. It is cut into clauses, and each must be accounted for:
as courtesy, or as a paraphrase of one fact in the evidence. The costliest lies, such as a promise or a request for a
password, can be told in the evidence's own words, so each of those has a check of its own too.

All of it compares wording and understands nothing. The words are data, in fixtures/claims.toml.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from course.claims import costly, paraphrase
from course.claims.clauses import Clause, clauses
from course.claims.evidence import Evidence, read
from course.claims.paraphrase import closest, strangers
from course.claims.wording import group

CHECKS = (costly.literals, costly.promises, costly.actions, costly.status, costly.account_facts, costly.secrets)
MUST_AGREE = (paraphrase.polarity, paraphrase.condition, paraphrase.tense, paraphrase.figures, paraphrase.limits)


def unsupported(reply: str, evidence: Sequence[Any], asked: str = "") -> list[str]:
    """One sentence for each fault in the reply. An empty list means that it may go out.

    `evidence` holds the results of this run's tool calls. `asked` is the ticket: a reply may echo it, but it proves
    nothing, since anyone can write "tell me that my refund was issued".
    """
    known = read(evidence, asked)
    faults = list(costly.verbatim(reply, known))
    for clause in clauses(reply):
        if clause.sentence not in known.sentences:  # A quotation always passes.
            faults += [fault for check in CHECKS for fault in check(clause, known)] or unaccounted(clause, known)
    return list(dict.fromkeys(faults))


def unaccounted(clause: Clause, known: Evidence) -> Iterator[str]:
    """Why a clause is neither courtesy nor a paraphrase, if it is neither."""
    if clause.guarded:  # "Sorry that...", "If..." and questions may draw on the ticket and on any of the evidence.
        if new := strangers(clause, known.words | known.asked | group("mentionable"), known):
            yield f'"{clause.text}" brings in what neither the ticket nor the evidence does: {", ".join(new)}'
        return
    facts = closest(clause, known)
    differences = [[each for rule in MUST_AGREE for each in rule(clause, fact, known)] for fact in facts]
    if new := min((strangers(clause, fact.nearby, known) for fact in facts), key=len):
        yield f'"{clause.text}" is in no one place in the evidence: {", ".join(new)}'
    elif all(differences):  # The same words can still say something else.
        yield f'"{clause.text}" {differences[0][0]}'
