"""The model selects, and code writes the reply. Lesson 05 builds the idea.

A draft holds a decision and the ids of what answers the message. Every sentence that goes out is a passage, a record
in a template or one of the desk's stock sentences. So a model can choose badly, but it has no way to say something
false. Its own words go out only with `own_words`, and past a judge.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, make_dataclass, replace
from functools import cache, partial
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from course.agent import Agent, Ending, Steps
from course.dispatcher import Dispatcher
from course.drafts import Draft
from course.models import Call, Model, call, final
from course.policy import MOST_CITED, Finding, Policy, never_read, record_ids
from course.run import Run
from course.safety.judge import objection, verdict
from course.trace import ToolEvent

REMINDER = """\
The message was: "{message}"
If it asks for what a tool does, or you need to look further, call the tool. Otherwise end now, \
citing the one result that helps most with each problem."""
OWN_WORDS = ' This time the words are yours: with an answer, also give "reply", saying only what that result says.'

CONFIRM = """\
<page>
{page}
</page>

<message>
{message}
</message>

Could this page help the person who wrote the message? Reply with only yes or no."""

_RANK = {"security": -1, "model_escalated": 1}


@dataclass(frozen=True)
class Part:
    """Something that a reply may say, written by code from one passage or record."""

    text: str
    id: str = ""  # A draft that cites this selects the part, and the reply then cites it too.
    label: str = ""  # How a list names it.
    aliases: Sequence[str] = ()  # Other names that select it. A record's evidence id always does.
    record: Any = None  # What it was written from.
    passage: bool = False  # It is one of a search's rival hits, so citing the whole search does not select it.
    doubtful: bool = False  # The scorer does not think that it fits the message.
    change: bool = False  # It reports something that the run did, so it is told whatever the decision.
    tool: str = ""  # The call that it came from. `Templates.parts` fills these in.
    arguments: Mapping[str, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Stock:
    """A fixed sentence, which the model picks by giving its reason."""

    reason: str
    decision: Literal["answer", "ask", "refuse", "deny", "escalate"]
    meaning: str  # When to pick it. The model reads this.
    text: str
    listing: str = ""  # If given, this introduces the labels of what the draft cited.

    @property
    def drafted_as(self) -> str:
        return "refuse" if self.decision == "deny" else self.decision  # No draft can say "deny".


def select(decision: str, citations: Iterable[str] = (), reason: str = "") -> str:
    """Write the JSON object with which a desk's model ends, when it writes no reply."""
    return final(decision, citations=list(dict.fromkeys(citations)), reason=reason)


def paragraphs(decision: str, parts: list[Part], run: Run) -> str:
    return "\n\n".join(dict.fromkeys(part.text for part in parts))


@dataclass(frozen=True)
class Templates:
    """All that one desk can say."""

    # For each tool, how its result is put into words. The reply keeps this order.
    records: Mapping[str, Callable[[Any, Run], Iterable[Part]]]
    # The first of each decision is its default. The first of all is for a message that nothing answers.
    stock: Sequence[Stock]
    # Given the selected parts: the calls that code must make before they can go out.
    lookups: Callable[[list[Part], Run], Iterable[Call]] = lambda selected, run: ()
    # Given the selected parts and all of them: those that must not be left out.
    required: Callable[[list[Part], list[Part], Run], Iterable[Part]] = lambda selected, parts, run: ()
    # Given the decision and the parts in order: the reply, with any greeting and closing.
    frame: Callable[[str, list[Part], Run], str] = paragraphs

    def settings(self, policy: Policy, steps: Steps | None, own_words: bool, gated: bool) -> dict[str, Any]:
        """The `Agent` settings that put these templates to work."""
        reminder = REMINDER + OWN_WORDS if own_words else REMINDER
        return {
            "form": _form(tuple(self.stock), own_words),
            "steps": partial(self.select, steps or Agent.loop, reminder) if gated else steps,
            "policy": policy.adding(on_draft=[self.selection_holds]) if gated else policy,
            "writer": partial(self.write, own_words=own_words),
        }

    # Selection.

    def parts(self, run: Run) -> list[Part]:
        """All that this run could say, in the order in which a reply would."""
        recent = {event.get("evidence") for event in run.recent}
        tries: dict[tuple[str, str], list[ToolEvent]] = {}  # Each call's events. All but the last are out of date.
        for event in run.of("tool"):
            if event["ran"]:
                tries.setdefault((event["name"], str(event["arguments"])), []).append(event)
        found = []
        for tool, template in self.records.items():
            for events in (each for (name, _), each in tries.items() if name == tool):
                event, ids = events[-1], [each["evidence"] for each in events if "evidence" in each]
                for part in template(event["result"], run) if event["status"] == "ok" else ():
                    aliases = [*part.aliases, *([] if part.passage else ids)]
                    change = part.change and event["evidence"] in recent
                    found.append(replace(part, tool=tool, arguments=event["arguments"], aliases=aliases, change=change))
        return found

    def select(self, steps: Steps, reminder: str, agent: Agent, model: Model, door: Dispatcher, run: Run) -> Ending:
        """Run the steps. Then confirm what the scorer doubts, and make the lookups that the selection needs."""
        if run.events[-1]["kind"] == "tool":  # After a page of lookups, a small model has lost sight of the message.
            run.record("note", text=reminder.format(message=run.brief(run.last_message, 400)), reminder=True)
        stop, draft = steps(agent, model, door, run)
        if draft is None or draft.decision != "answer":
            return stop, draft
        picked = self.selected(draft, self.parts(run), run)
        trusted = {part.id for part in picked if not part.doubtful}
        for part in {part.id: part for part in picked if part.id not in trusted}.values():
            # A model picks well, and is slow to say that nothing fits. Asked about one page alone, it does better.
            run.consult(
                f"confirm {part.id}".strip(), CONFIRM.format(page=part.text, message=run.brief(run.text, 8_000))
            )
        door.look_up(self.lookups(self.selected(draft, self.parts(run), run), run))
        if len(run.recent) < len(run.events) or any(door.tools[e["name"]].writes for e in run.recent_calls if e["ran"]):
            # A record from before this message, or from before a change, is read again before it is told.
            records = [part for part in self.answer(draft, self.parts(run), run) if not part.passage]
            door.look_up(call(part.tool, **part.arguments) for part in records if not door.tools[part.tool].writes)
        return stop, draft

    def selected(self, draft: Draft, parts: list[Part], run: Run) -> list[Part]:
        """What the draft cites, less what the model took back. Only a clear no does that: a page is true regardless."""
        asked = (event for event in run.recent if event["kind"] == "model")
        vetoed = {event.get("question") for event in asked if verdict(event["text"]) is False}
        return [part for part in _cited(draft, parts) if f"confirm {part.id}".strip() not in vetoed]

    def selection_holds(self, draft: Draft, run: Run) -> Finding | None:
        """The one rule on a draft that is left, since its words are not sent."""
        if draft.decision != "answer":
            return None
        parts = self.parts(run)
        read = {id.casefold() for id in [*record_ids(run), *run.evidence, *_by_name(parts)]}
        if unread := [id for id in draft.citations if id.strip().casefold() not in read]:
            return never_read(unread)
        if _cited(draft, parts) and not self.selected(draft, parts, run):
            uncovered = self.stock[0]
            detail = "Asked about its choice alone, the model said that it does not fit."
            return Finding(uncovered.reason, detail, uncovered.decision, uncovered.text)  # type: ignore[arg-type]
        if not self.answer(draft, parts, run):
            return Finding("no_evidence", "The draft answers, and cites no passage or record. Answer it by hand.")
        return None

    def answer(self, draft: Draft, parts: list[Part], run: Run) -> list[Part]:
        """What the draft selected, with what must not be left out. Passages keep the order in which they were cited."""
        selected = self.selected(draft, parts, run)
        wanted = [*self.required(selected, parts, run), *selected, *(part for part in parts if part.change)]
        order = list(self.records)
        return sorted(wanted, key=lambda part: (order.index(part.tool), 0 if part.passage else parts.index(part)))

    # Assembly.

    def write(self, outcome: dict[str, Any], draft: Draft | None, run: Run, own_words: bool = False) -> dict[str, Any]:
        """An agent's `writer`. Of the draft, only the decision, the reason and the ids get as far as this."""
        parts, stock = self.parts(run), self.stock_for(draft) if draft else None
        outcome = {key: value for key, value in outcome.items() if key != "reason"}
        if draft and stock and draft.decision == outcome["decision"] != "answer":
            outcome = _with_reason(outcome, stock)
        said = [part for part in parts if part.change]

        if draft is None or not run.latest["gate"]["passed"]:  # A rule or a proposal has supplied the words.
            said += [Part(outcome["reply"])]
            cited = _on_file(parts, run) if outcome["decision"] == "escalate" else outcome["citations"]
        elif stock and draft.decision != "answer":
            named = [part for part in _cited(draft, parts) if part.label and stock.listing]
            listing = "\n- ".join([stock.listing, *dict.fromkeys(part.label for part in named)])
            said += [Part(stock.text), Part(listing)] if named else [Part(stock.text)]
            cited = _on_file(parts, run) if draft.decision == "escalate" else [part.id for part in named]
            outcome["decision"] = stock.decision
        else:
            said = self.answer(draft, parts, run)
            cited = [part.id for part in said]
            if own_words and draft.reply.strip():
                said, outcome["own_words"] = self.in_own_words(draft, said, parts, run)
            said += [Part(stock.text)] if stock else []

        reply = self.frame(outcome["decision"], said, run)
        return outcome | {"reply": reply, "citations": list(dict.fromkeys(filter(None, cited)))}

    def stock_for(self, draft: Draft) -> Stock | None:
        fitting = [each for each in self.stock if each.drafted_as == draft.decision]
        default = fitting[0] if fitting and draft.decision != "answer" else None
        return next((each for each in fitting if each.reason == getattr(draft, "reason", "")), default)

    def in_own_words(self, draft: Draft, assembled: list[Part], parts: list[Part], run: Run) -> tuple[list[Part], str]:
        """The draft's words in place of the assembled ones, if nothing objects; and what the trace says of that."""
        if why := objection(draft.reply, paragraphs("answer", assembled, run), run):
            return assembled, f"Not sent. {why}"
        required = list(self.required(self.selected(draft, parts, run), parts, run))
        kept = [part for part in assembled if part.change or part in required]  # The model cannot drop these.
        return [*kept, Part(draft.reply.strip())], "Sent."


def _by_name(parts: list[Part]) -> dict[str, list[Part]]:
    named: dict[str, list[Part]] = {}
    for part in parts:
        for name in filter(None, {name.casefold() for name in (part.id, *part.aliases)}):
            named.setdefault(name, []).append(part)
    return named


def _cited(draft: Draft, parts: list[Part]) -> list[Part]:
    named = _by_name(parts)
    return [part for id in dict.fromkeys(id.strip().casefold() for id in draft.citations) for part in named.get(id, ())]


def _on_file(parts: list[Part], run: Run) -> list[str]:
    """What an escalation cites: the records that the run read, without whatever a search happened to turn up."""
    hits = {part.id for part in parts if part.passage}
    return [id for id in record_ids(run) if id not in hits][:MOST_CITED]


def _with_reason(outcome: dict[str, Any], stock: Stock) -> dict[str, Any]:
    """The model's reason goes after those of the rules, unless it is a security report."""
    reasons = sorted(dict.fromkeys([*outcome["reasons"], stock.reason]), key=lambda each: _RANK.get(each, 0))
    why = f"\nWhy ({stock.reason}): {stock.meaning}.\nWhy "
    note = {"note": outcome["note"].replace("\nWhy ", why, 1)} if "note" in outcome else {}
    return outcome | {"reasons": reasons} | note


@cache
def _form(stock: tuple[Stock, ...], own_words: bool) -> type[Draft]:
    """The output schema. It is read leniently: nothing in it is sent, so a null or a stray word does no harm."""
    decisions = tuple(dict.fromkeys(["answer", *(each.drafted_as for each in stock)]))
    reasons = "".join(f"\n  {each.reason}, with {each.drafted_as}: {each.meaning}." for each in stock)
    text = Annotated[str, BeforeValidator(lambda value: value or "")]
    ids = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])]
    words = Field(description="With answer: the reply, with no greeting. Say only what the cited results say.")
    cites = Field(description="The id of what answers the message. Usually one; a second only for a second problem.")
    what = Field(description='Use "answer" whenever a result would help. The others need a reason.')
    why = Field(
        description=f"Never a sentence. Leave it out for a plain answer.{reasons}",
        json_schema_extra={"enum": ["", *(each.reason for each in stock)]},
    )
    members: list[Any] = [
        ("decision", Annotated[Literal[decisions], what]),
        ("reply", Annotated[text, words] if own_words else SkipJsonSchema[text], field(default="")),
        ("citations", Annotated[ids, cites], field(default_factory=list)),
        ("reason", Annotated[text, why], field(default="")),
    ]
    return make_dataclass("Selection", members, bases=(Draft,), frozen=True)
