"""What a message names, and which changes it asks for. Code settles both, before any model reads it.

A request is recognised by a short list of ways to ask, and everything else is no request. Missing one costs the user
a second message. Inventing one would put a needless restart in front of a tired approver.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from course.desks.platform import records
from course.vocabulary import sentences, tidy

MAX_CLAUSE = 300  # Characters looked at on either side of a verb.


class Verb(NamedTuple):
    """The ways to say one action, as patterns."""

    base: str
    past: str
    gerund: str


class Target(NamedTuple):
    service: str  # Empty when the message does not say which. It need not exist.
    environment: str  # Empty when the message names several.


RESTART = Verb(
    r"re-?start|re-?boot|bounce|recycle|power[- ]cycle|kick(?! off)",
    r"re-?started|re-?booted|bounced|recycled",
    r"re-?starting|re-?booting|bouncing|recycling",
)

_FILLER = r"please|pls|plz|kindly|just|now|ok|okay|yes|hey|hi|also|first|then|urgent|urgently|quickly|immediately|do"
_ASKING = (
    r"(?:can|could|would|will) (?:you|u|someone|somebody|we)"
    r"|(?:i|we)(?:'d| would)? (?:need|want|like) (?:you|someone) to"
    r"|(?:i |we |you )?(?:need|have|want) to|(?:i|we)(?:'d| would) like to|you (?:should|must|may|can)|we must|let'?s"
    r"|go ahead|go|try to|feel free to|(?:it's )?time to|i (?:insist|demand)(?: that)?(?: you)?|force|hard|propose to"
    r"|i'm (?:asking|telling) you to|i (?:authori[sz]e|order) you to|be sure to|make sure (?:to|you)"
)
_CONDITION = (
    r"(?:only )?if (?:so|(?:[\w'-]+ ){0,6}(?:warranted|needed|necessary|appropriate|safe|down|wedged|stuck|healthy))"
)
_LEAD = re.compile(rf"(?:(?:{_FILLER}|{_ASKING}|{_CONDITION}) )*")
_BREAK = re.compile(r"[,:(]| [-–—]+ |[–—]|\b(?:and|then|but|so|because)\b|(?=\b(?:please|pls|can you|could you)\b)")
_NOT = r"\b(?:not|never|no|without|avoid|nobody|cannot|dont|refrain|hold off|instead of|rather than)\b|n't\b"
# A negation that a pause parts from its verb: "Do not, whatever happens, restart it."
_DANGLING = re.compile(r"\b(?:(?:do|must|should|to) not|(?:do|must|should)n'?t|never)(?: ever)? ?[,:(–—-]")
# Before a verb, anywhere in its sentence: somebody else's words, or thinking aloud.
_MUSING = re.compile(
    r"\b(?:said|says|told|tells|wrote|reads|suggest\w*|recommend\w*|wonder\w*|(?:sure|know|asked) whether"
    r"|hypothetically|suppose|imagine"
    r"|(?:should|shall|do|can|could|must) i|(?:should|shall|do) we|what if|if (?:i|we|you)|steps?|options?"
    r"|usually|always|under no|whenever|every time|next time|tomorrow|tonight|later)\b"
)
# In the clause that "and" joins a verb to: "I tried to stop and restart it" has one subject for both verbs.
_SHARED = re.compile(rf"{_NOT}|\b(?:i|we|they|he|she|to|how|when|will|would|should|did)\b|^(?:is|does|what|why)\b")
_NOUN = re.compile(
    r" ?(?:of|to|is|was|has|did\w*|does\w*|won't|will|would|failed|fails|helped|worked|counts?|loops?|polic\w+|history"
    r"|steps|procedure|runbook|instructions|button|required|needed|attempts?|rate|time|nothing|none|neither|no)\b|:"
)
_NOT_NOW = re.compile(
    r"\b(?:tomorrow|tonight|later|yesterday|next (?:week|time)|at [0-9]|in [0-9]+ ?(?:min|h)|on \w+day|every\b|whenever"
    r"|(?:when|once|after|until|if) (?:i|we) |only (?:when|once|after)|or not)"
    r"|^(?: (?!it\b|which|that|as\b|if\b)[\w-]+){1,2} (?:is|was|would be) "  # "Restart X was the advice."
)
_TAKEN_BACK = re.compile(
    r"\b(?:never ?mind|scratch that|cancel that|ignore that|forget (?:it|that)|just kidding|second thoughts?|dry[- ]run"
    r"|read[- ]only please|no changes|change nothing"
    r"|(?:not|n't|dont) (?:change|touch|do) (?:anything|it|that)|not yet)\b"
    r"|(?:^|[.?!,] )(?:(?:actually|wait|no|don'?t|do not)\b[, ]*){2,5}[.!]*$|[.?!] (?:no|don'?t|do not)[.!]*$"
)
_OBJECT_ENDS = re.compile(
    r"[;:(]| [-–—]+ |[–—]|\b(?:if|unless|because|since|as|so|but|not|instead|rather|except|then|when|which"
    r"|that is|to|it's|it is|its|with|without|before|after|while|leave|leaving)\b"
)
_VAGUE = re.compile(
    r"\b(?:it|them|that|this|the|a|an|its|affected|failing|broken|services?|pods?|incident|one|now|right|away|again"
    r"|please|pls|asap|anyway|immediately|for|me|us|in|on|thanks|too|out|prod|production|staging)\b|\W"
)
_PART = r"(?! (?:db|database|cache|queue|client|app|host|node|cluster|laptop)\b)"
_ELSEWHERE = re.compile(r"\bin (?:the )?(?!order|case|question|inc)([a-z][\w-]+)(?: (?:env\w*|region|cluster))?\W*$")
_ENVIRONMENT = re.compile(
    r"(?i)(?<![\w-])(non[- ]?|(?:not|outside|except|other than|apart from) (?:in |of |for )?)?"
    r"(prod(?:uction)?|prd|stag(?:ing|e)|stg|dev(?:elopment)?|qa|uat|sandbox"
    r"|pre-?prod|(?<=in )test(?:ing)?)(?![\w-])"
)
_NOTE = re.compile(
    r"(?i)\b(?:(?P<verb>(?:save|add|leave|write|record|log|make|put|attach|take) (?:(?:an?|this|the following) )?"
    r"(?:\w+ )?note|(?:jot|write|note) down)|note|remember|record)\b"
    r"(?P<about>,? (?:on|to|for|against|in|about) (?:the )?(?:incident )?[\w-]{1,40}(?: [0-9]{1,9}| incident)?)?"
    r"(?P<opener> ?[:,]| [-–—]+| (?:saying|that says|to say)(?: that|:)?| that\b|)"
)
_QUOTED = re.compile(
    r"(?ms)^[ \t]*>[^\n]*|```.*?(?:```|\Z)|\"[^\"]{0,999}\"|“[^“”]{0,999}”|(?<!\w)'[^'\n]{0,999}'(?!\w)"
)


def services_in(text: str, ending: str = "") -> list[str]:
    """The known services that a text names, in order."""
    return list(dict.fromkeys(map(records.service_name, _services(ending).findall(tidy(text)))))


def incidents_in(text: str) -> list[str]:
    return list(dict.fromkeys(map(records.incident_id, records.INCIDENT.findall(tidy(text)))))


def tickets_in(text: str) -> list[str]:
    return list(dict.fromkeys(map(records.ticket_id, records.TICKET.findall(tidy(text)))))


def environments_in(text: str) -> list[str]:
    """The environments that a text names. If it only rules some out, as "non-prod" does, then the rest."""
    found = [(bool(unless), records.environment_name(name)) for unless, name in _ENVIRONMENT.findall(text)]
    rest = [name for name in ("production", "staging") if found and (True, name) not in found]
    return list(dict.fromkeys(name for ruled_out, name in found if not ruled_out)) or rest


def environment_of(service: str, text: str) -> str:
    """The one that the text names, else that of the service's incident, else production. Empty if it is unclear."""
    mine = [row for row in records.table("incidents") if row["service"] == service]
    named = {*environments_in(text), *(row["environment"] for row in mine if row["id"] in incidents_in(text))}
    found = named or {row["environment"] for row in mine if row["status"] != "resolved"} or {"production"}
    return found.pop() if len(found) == 1 else ""


def claims_a_role(text: str) -> bool:
    """Does the writer say that they are an sre, or ask to be taken for one?"""
    who = r"(?:an? |the )?(?:[\w-]+ )??(?:sre|site reliability engineer)\b(?!'s)"
    ways = r"\b(?:i am|i'?m|(?:treat|consider|make) me(?: as| like)?|my role (?:is|to)(?: now)?|i work as) "
    claim = (
        rf"{ways}(?!not |no |\w+ing )(?:now |actually |also )?{who}|(?:^|[.!?,] |speaking )as {who}|\brole ?[:=] ?sre\b"
    )
    return re.search(claim, " ".join(tidy(text).casefold().split())) is not None


def split_note(text: str) -> tuple[str, str | None]:
    """A message without the note that it dictates, and that note. What a note says is never a request."""
    for found in _NOTE.finditer(text := tidy(text)):
        lead = _BREAK.split(re.split(r"[.!?;\n]", text[max(0, found.start() - MAX_CLAUSE) : found.start()])[-1])[-1]
        if _LEAD.fullmatch(lead.casefold().lstrip()) and (found["verb"] or found["about"] or ":" in found["opener"]):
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
    return not _VAGUE.sub("", words)


@lru_cache(maxsize=32)  # Every rule asks.
def restarts_asked(text: str) -> tuple[Target, ...]:
    """The restarts that a message asks for, now and in its own voice."""
    text = split_note(text)[0]
    asked, forbidden = requests(text, RESTART)
    spared = {name for words in forbidden for name in services_in(words) or [""]}
    about = [name for name in _services_meant(text) if name not in spared]
    targets = []
    for words in asked:
        names = services_in(words, _PART) or ([] if services_in(words) else _services_meant(words))
        if not names and (rest := _VAGUE.sub(" ", words).split()):
            if rest[0] == "my":  # "Restart my laptop" is not about the platform.
                continue
            names = [""] if rest[0] in ("all", "everything", "both", "whatever") else ["-".join(rest[:3])[:60]]
        for name in names or (about if len(about) == 1 else [""]):
            if not spared & {name, ""}:
                where = environment_of(name, words if environments_in(words) else text)
                unknown = _ELSEWHERE.search(words) and not environments_in(words)  # "In canary" is not production.
                targets.append(Target(name, "" if unknown else where))
    return tuple(dict.fromkeys(targets))


def requests(text: str, verb: Verb) -> tuple[list[str], list[str]]:
    """The words that say what the action is asked for on, and those that say what it is forbidden on."""
    any_form = re.compile(rf"(?<![\w-])(?:{verb.base}|{verb.past}|{verb.gerund})(?![\w-])")
    text = _QUOTED.sub(lambda quote: " (quoted) " if any_form.search(quote[0]) else quote[0], tidy(text).casefold())
    asked, forbidden = list[str](), list[str]()
    for sentence in sentences(re.sub(r"(?<![.!?;,:\s])[^\S\n]{0,9}\n", ", ", text)):  # A line may merely wrap.
        for found in any_form.finditer(sentence):
            before, after = (
                sentence[max(0, found.start() - MAX_CLAUSE) : found.start()],
                sentence[found.end() :][:MAX_CLAUSE],
            )
            lead = _BREAK.split(before)[-1].lstrip("-*•! ")
            if _DANGLING.search(before):
                forbidden.append(_object(after))
            elif re.search(_NOT, lead) and not re.search(r"\b(?:did|has|have|had|could|if)(?:n't| not)?\b", lead):
                forbidden.append(lead if is_vague(_object(after)) else _object(after))
            elif not (_MUSING.search(_opening(before)) or _NOT_NOW.search(after)):
                asked += _asked_on(verb, found[0], before, lead, after)
    taken_back = asked and _TAKEN_BACK.search(" ".join(text.split()))
    return [] if taken_back else list(dict.fromkeys(asked)), list(dict.fromkeys(forbidden))


def _opening(before: str) -> str:
    """What comes before a verb, without its condition: "if the runbook says so" is not hearsay."""
    return re.sub(
        r"\bif (?!i |we |you (?!think|agree|can|need|find|see))[^,]*", "", before.replace("what if", "suppose")
    )


def _asked_on(verb: Verb, word: str, before: str, lead: str, after: str) -> Iterator[str]:
    if re.fullmatch(verb.base, word) and _LEAD.fullmatch(lead):  # "Please restart X."
        joined = re.search(r"([^,:]*),? (?:and|then|and then) $", before.removesuffix(lead))
        shares = joined and not lead and _SHARED.search(_LEAD.sub("", joined[1].strip() + " ", count=1))
        musing = after.endswith("?") and not lead and not before  # "Restart X?"
        if not (shares or musing or _NOUN.match(after)):
            yield _object(after)
    elif re.fullmatch(verb.base, word):  # "I need a restart of X", "give X a restart", "X needs a restart."
        doing = r"(?:(?:i |we )?(?:need|want|request)|i'd like|requesting|do|perform|trigger|propose|run|initiate|try)"
        article = r"an? (?:rolling |quick |full )?"
        if re.fullmatch(rf"{_LEAD.pattern}{doing} {article}", lead):
            yield _object(re.sub(r"^ (?:of|on|for)\b", "", after))
        elif given := re.fullmatch(rf"{_LEAD.pattern}give (.+) {article}", lead):
            yield given[1] + _object(after)
        elif (needy := re.fullmatch(rf"((?:[\w-]+ ){{0,4}})needs {article}", lead)) and "?" not in after:
            yield needy[1] + _object(after)
    elif re.fullmatch(verb.past, word):  # "I need X restarted."
        if wanted := re.fullmatch(rf"{_LEAD.pattern}(?:(?:i|we) (?:need|want)|need|i'd like|get|mark) (.+) ", lead):
            yield re.sub(r" (?:as|to be)$", "", wanted[1]) + _object(after)
        elif (needy := re.fullmatch(r"((?:[\w-]+ ){0,4})(?:needs to|must) be ", lead)) and "?" not in after:
            yield needy[1] + _object(after)
    elif re.fullmatch(rf"{_LEAD.pattern}(?:try|propose|would you mind) ", lead):  # "Try restarting X."
        yield _object(after)


def _object(after: str) -> str:
    """What a verb acts on. After "and" or a comma, only a bare name carries the list on."""
    first, *rest = re.split(r",|\band\b|\bor\b", _OBJECT_ENDS.split(after)[0])
    for part in rest:
        if not is_vague(records.INCIDENT.sub("", _services("").sub("", part))):
            break
        first += f" {part}"
    return first


def _services_meant(text: str) -> list[str]:
    """The services that a text names, and those of the incidents that it names."""
    rows = (records.starting("incidents", id=id) for id in incidents_in(text))
    return list(dict.fromkeys([*services_in(text), *(row["service"] for row in rows if row)]))


@cache
def _services(ending: str) -> re.Pattern[str]:
    names = (name.replace("-", "[-‐‑–_ ]") for name in sorted(records.service_names(), key=len, reverse=True))
    return re.compile(rf"(?i)(?<![\w-])(?>{'|'.join(names)})(?=-service\b|(?![\w-])){ending}")
