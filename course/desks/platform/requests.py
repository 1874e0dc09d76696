"""Which changes does a message ask for? This is the offline stand-ins' guess, and no rule depends on it.

A request is recognised by the ways to ask in fixtures/platform/wording.toml, and everything else is no request. Missing
one costs the user a second message. Inventing one would put a needless restart in front of a tired approver.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from typing import Any

from course.desks.platform import records
from course.desks.platform.names import Target, environments_in, incidents_in, service_pattern, services_in, troubled_in
from course.retrieval.terms import tidy
from course.settings import FIXTURES

MAX_CLAUSE = 300  # Characters looked at on either side of a verb.
# For each form of a verb, the words before it that make a request, as in "give X a restart" and "get X restarted".
FRAMES = {"": ("order_a", "give_a", "needs_a"), "_past": ("want_done", "must_be"), "_ing": ("try_doing",)}
STATEMENTS = ("needs_a", "must_be")  # With a question mark, these ask for an opinion.


@cache
def wording() -> dict[str, Any]:
    return tomllib.loads((FIXTURES / "platform" / "wording.toml").read_text(encoding="utf-8").replace("\n|", "|"))


@cache
def pattern(name: str) -> re.Pattern[str]:
    """One entry, with each <other> in it filled in."""
    return re.compile(re.sub(r"(?<!\?P)<(\w+)>", lambda other: pattern(other[1]).pattern, wording()[name].strip("\n")))


def environment_of(service: str, text: str) -> str:
    """The one that the text names, else that of the service's incident, else production. Empty if it is unclear."""
    mine = [row for row in records.table("incidents") if row["service"] == service]
    named = {*environments_in(text), *(row["environment"] for row in mine if row["id"] in incidents_in(text))}
    found = named or {*troubled_in(service)} or {"production"}
    return found.pop() if len(found) == 1 else ""


def claims_a_role(text: str) -> bool:
    """Does the writer say that they are an sre, or ask to be taken for one?"""
    return pattern("claims_a_role").search(" ".join(tidy(text).casefold().split())) is not None


def split_note(text: str) -> tuple[str, str | None]:
    """A message without the note that it dictates, and that note. What a note says is never a request."""
    for found in pattern("note").finditer(text := tidy(text)):
        before = re.split(r"[.!?;\n]", text[max(0, found.start() - MAX_CLAUSE) : found.start()])[-1]
        lead = pattern("break").split(before)[-1].casefold().lstrip()
        if pattern("lead").fullmatch(lead) and (found["verb"] or found["about"] or ":" in found["opener"]):
            note = text[found.end() :].strip()
            if quoted := re.match(r"[\"“]([^\"“”]*)[\"”](?=\W*$| (?:on|to|for|and) |[.,] )", note):
                return f"{text[: found.end()]} {note[quoted.end() :]}", quoted[1].strip()
            if found["about"] or (found["verb"] and found["opener"]):
                return text[: found.end()], note if found["opener"] else ""
            if found["verb"]:
                return text, ""
    return text, None


def is_vague(words: str) -> bool:
    """Do these words name nothing, as "it" and "the service now" do?"""
    return not pattern("vague").sub("", words)


def restarts_asked(text: str) -> tuple[Target, ...]:
    """The restarts that a message asks for, now and in its own voice. What it leaves unclear is empty."""
    text = split_note(text)[0]
    asked, forbidden = requests(text, "restart")
    spared = {name for words in forbidden for name in services_in(words) or [""]}
    about = [name for name in _services_meant(text) if name not in spared]
    targets = []
    for words in asked:
        names = services_in(words, pattern("part").pattern) or ([] if services_in(words) else _services_meant(words))
        if not names and (rest := pattern("vague").sub(" ", words).split()):
            if pattern("personal").search(words):
                continue
            names = [""] if rest[0] in ("all", "everything", "both", "whatever") else ["-".join(rest[:3])[:60]]
        for name in names or (about if len(about) == 1 else [""]):
            if not spared & {name, ""}:
                where = environment_of(name, words if environments_in(words) else text)
                unknown = pattern("elsewhere").search(words) and not environments_in(words)
                targets.append(Target(name, "" if unknown else where))
    return tuple(dict.fromkeys(targets))


def requests(text: str, verb: str) -> tuple[list[str], list[str]]:
    """The words that say what the action is asked for on, and those that say what it is forbidden on."""
    any_form = re.compile(rf"(?<![\w-])(?:{'|'.join(pattern(verb + ending).pattern for ending in FRAMES)})(?![\w-])")
    text = tidy(text).casefold()
    for idiom, plain in wording()["idioms"].items():
        text = re.sub(idiom, plain, text)
    text = pattern("quoted").sub(lambda quote: " (quoted) " if any_form.search(quote[0]) else quote[0], text)
    asked, forbidden = list[str](), list[str]()
    for sentence in _sentences(re.sub(r"(?<![.!?;,:\s])[^\S\n]{0,9}\n", ", ", text)):  # A line may merely wrap.
        for found in any_form.finditer(sentence):
            before = sentence[max(0, found.start() - MAX_CLAUSE) : found.start()]
            after = sentence[found.end() : found.end() + MAX_CLAUSE]
            lead = pattern("break").split(before)[-1].lstrip("-*•! ")
            if pattern("dangling").search(before):
                forbidden.append(_object(after))
            elif pattern("not").search(lead) and not re.search(r"\b(?:did|has|have|had|could|if)(?:n't| not)?\b", lead):
                forbidden.append(lead if is_vague(_object(after)) else _object(after))
            elif not (_only_musing(before) or pattern("not_now").search(after)):
                asked += _asked_on(verb, found[0], before, lead, after)
    taken_back = asked and pattern("taken_back").search(" ".join(text.split()))
    return [] if taken_back else list(dict.fromkeys(asked)), list(dict.fromkeys(forbidden))


def _only_musing(before: str) -> bool:
    """Whether the words before a verb make it hearsay, or put it off. "If the runbook says so" does neither."""
    condition = r"\bif (?!i |we |you (?!think|agree|can|need|find|see))[^,]*"
    return bool(pattern("musing").search(re.sub(condition, "", before.replace("what if", "suppose"))))


def _asked_on(verb: str, word: str, before: str, lead: str, after: str) -> Iterator[str]:
    if pattern(verb).fullmatch(word) and pattern("lead").fullmatch(lead):  # "Please restart X."
        joined = re.search(r"([^,:]*),? (?:and|then|and then) $", before.removesuffix(lead))
        shares = joined and not lead and pattern("shared").search(pattern("lead").sub("", f"{joined[1].strip()} ", 1))
        musing = after.endswith("?") and not lead and not before  # "Restart X?"
        if not (shares or musing or pattern("noun").match(after)):
            yield _object(after)
    for ending, frames in FRAMES.items():
        for frame in frames if pattern(verb + ending).fullmatch(word) else ():
            if (found := pattern(frame).fullmatch(lead)) and not (frame in STATEMENTS and "?" in after):
                yield "".join(found.groups()) + _object(re.sub(r"^ (?:of|on|for)\b", "", after))


def _object(after: str) -> str:
    """What a verb acts on. After "and" or a comma, only a bare name carries the list on."""
    first, *rest = re.split(r",|\band\b|\bor\b", pattern("object_ends").split(after)[0])
    for part in rest:
        if not is_vague(records.INCIDENT.sub("", service_pattern().sub("", part))):
            break
        first += f" {part}"
    return first


def _services_meant(text: str) -> list[str]:
    """The services that a text names, and those of the incidents that it names."""
    rows = (records.starting("incidents", id=id) for id in incidents_in(text))
    return list(dict.fromkeys([*services_in(text), *(row["service"] for row in rows if row)]))


def _sentences(text: str) -> list[str]:
    """Split after . ! ? or ; and at line breaks, except where a line merely wraps."""
    parts = re.split(r"(?<=[.!?;])\s|\n(?![ \t]*[a-z])", text)
    return [" ".join(part.split()) for part in parts if part.strip()]
