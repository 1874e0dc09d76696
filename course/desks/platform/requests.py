"""What a message asks to have changed, and on which service or incident. Only the offline stand-ins ask."""

import re
from collections.abc import Sequence

from course.context import FOLLOW_UP
from course.desks.platform import records
from course.desks.platform.names import Target, environments_in, incidents_in, services_in, troubled_in
from course.desks.platform.orders import MAX_CLAUSE, is_plain, likeliest, orders_in, pattern, services_meant, sure_of
from course.models import Message
from course.retrieval.questions import shortened
from course.retrieval.terms import tidy


def open_request(messages: Sequence[Message]) -> str:
    """The newest message. If that answers a question, those that led to it come first: the request is still open."""
    said, asking = list[str](), False
    for message in messages:
        content = message["content"] or ""
        if message["role"] == "assistant":
            asking = content.startswith('{"decision": "ask"')
        elif message["role"] == "user" and (not said or content.startswith(FOLLOW_UP)):
            said = [*(said if asking else []), content.removeprefix(FOLLOW_UP)]
    return "\n".join(said)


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
    text, lacks_its_text = tidy(text), False
    for found in pattern("note").finditer(text):
        before = re.split(r"[.!?;\n]", text[max(0, found.start() - MAX_CLAUSE) : found.start()])[-1]
        lead = pattern("break").split(before)[-1].casefold().lstrip()
        if pattern("lead").fullmatch(lead) and (found["verb"] or found["about"] or ":" in found["opener"]):
            head, note = text[: found.end()], text[found.end() :].strip()
            if quoted := re.match(r"[\"“]([^\"“”]*)[\"”](?=\W*$| (?:on|to|for|and) |[.,] )", note):
                return f"{head} {note[quoted.end() :]}", quoted[1].strip()
            if found["opener"]:
                return head, note
            lacks_its_text = True
            break
    head, *rest = re.split(r": |\n", text, maxsplit=1)  # "Make a note for the next shift: ..."
    if rest and (lacks_its_text or sure_of("note", head)):
        return head, rest[0].strip()
    return text, "" if lacks_its_text else None


def restarts_asked(text: str) -> tuple[Target, ...]:
    """The restarts that a message asks for, now and in its own voice. What it leaves unclear is empty."""
    text = shortened(split_note(text)[0])
    asked, forbidden = orders_in(text, "restart")
    spared = {name for words in forbidden for name in services_in(words) or [""]}
    about = [name for name in services_meant(text) if name not in spared]
    targets = []
    for words in asked:
        elsewhere = not is_plain(words) and not environments_in(words) and re.search(r" in [a-z-]+\W*$", words)
        for name in _restarted(words[: elsewhere.start()] if elsewhere else words, about, text):
            if not spared & {name, ""}:  # "In canary" is not production, so it is left unclear.
                where = environment_of(name, words if environments_in(words) else text)
                targets.append(Target(name, "" if elsewhere else where))
    return tuple(dict.fromkeys(targets))


def _restarted(words: str, about: list[str], text: str) -> list[str]:
    """The services that these words stand for, in a message that is `about` some. An unclear one is empty."""
    if is_plain(words):
        return services_meant(words) or (about if len(about) == 1 else [""])
    if pattern("everything").match(words.strip()):
        return [""]
    name = " ".join(word for word in re.findall(r"[\w-]+", words) if not is_plain(word) or services_in(word))
    unknown = re.fullmatch(rf"[\w-]{{1,40}}(?:{pattern('part').pattern})?", name) and not pattern("noun").match(name)
    ours = likeliest(text) not in ("question", "other")  # "Restart my laptop" is not about the platform.
    return [records.hyphenated(name)] if unknown and ours else []  # The tool will say that it knows no such service.


def resolutions_asked(text: str) -> tuple[str, ...]:
    """The incidents that a message asks to have closed. One that it leaves unclear is empty."""
    text = shortened(split_note(text)[0])
    asked, forbidden = orders_in(text, "resolve")
    spared = {id for words in forbidden for id in incidents_in(words) or [""]}
    ids = []
    for words in asked:
        if is_plain(words):
            meant = incidents_meant(words if services_in(words) else text, text)
            ids += incidents_in(words) or (meant if len(meant) == 1 else [""])
        elif sure_of("resolve", text) and not incidents_in(words):
            ids.append("")
    return tuple(dict.fromkeys(id for id in ids if not spared & {id, ""}))


def incidents_meant(words: str, text: str) -> list[str]:
    """The incidents that some words of a text name, or else the unresolved ones of the services that they name."""
    targets = [(name, environment_of(name, text)) for name in services_in(words)]
    unresolved = (row for row in records.table("incidents") if row["status"] != "resolved")
    return incidents_in(words) or [row["id"] for row in unresolved if (row["service"], row["environment"]) in targets]
