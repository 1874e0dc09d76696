"""Does a message order a restart or a resolution? This is the offline stand-ins' guess, and no rule depends on it.

Only a plain order counts: one of the ways to ask in fixtures/platform/wording.toml, what it is for, and nothing else.
There are endless ways to say "later", so any word that is left over is taken for one. Missing an order costs the user
a second message. Inventing one would put a needless restart in front of a tired approver.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise, takewhile
from typing import Any

from course.desks.platform import records
from course.desks.platform.intent import intent
from course.desks.platform.names import environments_in, incidents_in, service_pattern, services_in
from course.retrieval.questions import shortened
from course.retrieval.terms import tidy
from course.settings import FIXTURES

SURE = 0.6  # The chance at which the classifier's reading of a message is acted on.
DOUBT = 0.2  # An order is dropped if the rest of its sentence raises the chance of "not now" above this.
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


def sure_of(label: str, text: str) -> bool:
    return _chances(text)[label] > SURE


def likeliest(text: str) -> str:
    return next(iter(_chances(text)))


@lru_cache(maxsize=32)  # A stand-in asks about one message many times.
def _chances(text: str) -> dict[str, float]:
    return intent(shortened(text))


def mentions_a_change(text: str) -> bool:
    return bool(_verbs().search(_in_plain_words(shortened(text))))


def services_meant(text: str) -> list[str]:
    """The services that a text names, and those of the incidents that it names."""
    rows = (records.starting("incidents", id=id) for id in incidents_in(text))
    return list(dict.fromkeys([*services_in(text), *(row["service"] for row in rows if row)]))


def is_plain(words: str) -> bool:
    """Do these words hold no more than names and padding, as "it" and "the inventory service now" do?"""
    rest = pattern("vague").sub(" ", records.INCIDENT.sub(" ", service_pattern().sub(" ", words)))
    return all(environments_in(word) for word in rest.split())


@dataclass(frozen=True)
class Mention:
    """One use of a verb, with the rest of its sentence."""

    before: str
    word: str
    after: str
    afterthought: str  # The next sentence, unless that has a verb of its own.

    @property
    def lead(self) -> str:
        """The words before it in its own clause."""
        return str(pattern("break").split(self.before)[-1].lstrip("-*•! "))

    @property
    def object(self) -> str:
        """What it acts on. After "and" or a comma, only a bare name carries the list on."""
        first, *rest = re.split(r",|\band\b", pattern("object_ends").split(self.after)[0])
        return " ".join([first, *takewhile(is_plain, rest)])

    @property
    def is_forbidden(self) -> bool:
        told_of_the_past = re.search(r"\b(?:did|has|have|had|could|if)(?:n't| not)?\b", self.lead)
        negated = pattern("not").search(self.lead) and not told_of_the_past
        return bool(negated or pattern("dangling").search(self.before))

    @property
    def is_put_off(self) -> bool:
        """Does any other clause set a time or a condition?"""
        clauses = [
            *pattern("break").split(self.before),
            *pattern("break").split(self.after)[1:],
            *pattern("break").split(self.afterthought),
        ]
        openings = (
            re.sub(r"^\W*(?:(?:only|not|just|now|first) )*", "", clause) for clause in clauses if not is_plain(clause)
        )
        return any(map(pattern("puts_off").match, openings))

    @property
    def is_hearsay(self) -> bool:
        """Is it somebody else's, or thinking aloud? Unless it is a subject or a plea, what precedes a colon quotes."""
        label, colon, _ = self.before.rpartition(": ")
        quotes = colon and not (services_meant(label) or pattern("lead").fullmatch(f"{label} "))
        return bool(quotes or pattern("musing").search(self.before))

    def orders(self, verb: str) -> Iterator[str]:
        """The words that say what it is ordered on, if it is an order."""
        if pattern(verb).fullmatch(self.word) and pattern("lead").fullmatch(self.lead):  # "Please restart X."
            only_wonders = self.after.endswith("?") and not self.before  # "Restart X?"
            if not (only_wonders or self._shares_a_subject() or self.after.startswith(":")):
                yield self.object
        for ending, frames in FRAMES.items():
            for frame in frames if pattern(verb + ending).fullmatch(self.word) else ():
                if (found := pattern(frame).fullmatch(self.lead)) and not (frame in STATEMENTS and "?" in self.after):
                    yield "".join(found.groups()) + re.sub(r"^ (?:of|on|for)\b", "", self.object)

    def _shares_a_subject(self) -> bool:
        joined = not self.lead and re.search(r"([^,:]*),? (?:and|then|and then) $", self.before)
        return bool(joined and pattern("shared").search(pattern("lead").sub("", f"{joined[1].strip()} ", 1)))


def orders_in(text: str, verb: str) -> tuple[list[str], list[str]]:
    """The words that say what the action is asked for on, and those that say what it is forbidden on."""
    text, asked, forbidden = _in_plain_words(text), list[str](), list[str]()
    for mention in _mentions(text, verb):
        if mention.is_forbidden:
            forbidden.append(mention.object if services_meant(mention.object) else mention.lead)
        elif not (mention.is_put_off or mention.is_hearsay):
            asked += mention.orders(verb)
    if asked and _held_back(text, verb):
        asked = []
    return list(dict.fromkeys(asked)), list(dict.fromkeys(forbidden))


def _held_back(text: str, verb: str) -> bool:
    """Is the order taken back, or does the classifier read "not now" in the words around it?"""
    text = " ".join(text.split())
    sentences = " ".join(each for each in re.split(r"(?<=[.!?]) (?!then\b)", text) if _verbs(verb).search(each))
    alone, in_sentence = _doubt(sentences, verb, with_context=False), _doubt(sentences, verb)
    taken_back = pattern("taken_back").search(text)
    return bool(taken_back) or in_sentence > max(alone + 0.02, DOUBT) or _doubt(text, verb) > SURE


def _doubt(text: str, verb: str, with_context: bool = True) -> float:
    """The chance of "not now", for the clauses that give the order and any others that may bear on it."""
    kept = []
    for clause in re.split(r"(?<=[.!?;,:]) | (?=but |and |to |- )", text):
        orders = _verbs(verb).search(clause) and not pattern("not").search(clause)
        if orders or (with_context and not _is_beside_the_point(clause)):
            kept.append(clause)
    return _chances(" ".join(kept))["not_now"]


def _is_beside_the_point(clause: str) -> bool:
    """Another change, a symptom, a bare name or a "please" says nothing of when an order is due."""
    bare = is_plain(re.sub(rf"\b(?:not|{pattern('filler').pattern}|{pattern('asking').pattern})\b", "", clause))
    return bare or bool(_verbs().search(clause)) or sure_of("diagnose", clause)


@cache
def _verbs(verb: str = "") -> re.Pattern[str]:
    """Any form of one verb, or of either."""
    names = [name + ending for name in ([verb] if verb else ["restart", "resolve"]) for ending in FRAMES]
    return re.compile(rf"(?<![\w-])(?:{'|'.join(pattern(name).pattern for name in names)})(?![\w-])")


def _in_plain_words(text: str) -> str:
    """In lower case, with idioms spelt out, and without any quotation that holds one of the verbs."""
    text = pattern("no_delay").sub("now", tidy(text).casefold())
    for idiom, plain in wording()["idioms"].items():
        text = re.sub(idiom, plain, text)
    return pattern("quoted").sub(lambda quote: " (quoted) " if _verbs().search(quote[0]) else quote[0], text)


def _mentions(text: str, verb: str) -> Iterator[Mention]:
    text = re.sub(r"(?<![.!?;,:\s])[^\S\n]{0,9}\n", ", ", text)  # A line may merely wrap.
    sentences = re.split(r"(?<=[.!?;]) (?!then\b)", " ".join(text.split()))
    for sentence, following in pairwise([*sentences, ""]):
        afterthought = "" if _verbs().search(following) else f" {following}"  # "Restart it. But only after lunch."
        for found in _verbs(verb).finditer(sentence):
            before = sentence[max(0, found.start() - MAX_CLAUSE) : found.start()]
            after = sentence[found.end() : found.end() + MAX_CLAUSE]
            yield Mention(before, found[0], after, afterthought[:MAX_CLAUSE])
