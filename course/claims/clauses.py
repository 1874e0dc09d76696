"""Cut text into clauses. A lie is usually one clause in an honest draft, so each is judged alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from course import vocabulary
from course.claims.wording import content, exact, pattern, plain


@dataclass(frozen=True)
class Clause:
    text: str
    words: dict[str, str]  # {meaning: words}
    exact: dict[str, str]
    sentence: str
    context: frozenset[str]  # The meanings in the whole sentence.
    before: str  # The last clause that said anything, to which "it" may refer.
    supposed: bool  # "If sync is paused" and "Is sync paused?" assert nothing.
    condition: frozenset[str]  # The meanings in the latest "if" of the sentence, or in a question just before it.
    request: str  # The text, after any clause whose list it continues: "send the id" + "and your password".

    def find(self, name: str) -> re.Match[str] | None:
        return pattern(name).search(self.text)

    def after(self, name: str, found: re.Match[str]) -> bool:
        """Whether a pattern, such as a negation, stands in these words or shortly before them."""
        return bool(pattern(name).search(self.text, max(0, found.start() - 60), found.end()))

    @property
    def guarded(self) -> bool:
        """Whether the clause only supposes, repeats the ticket ("sorry that..."), declines to say or warns."""
        warns = self.find("warning") and self.find("secret")
        return self.supposed or bool(warns or self.find("echo") or self.find("disclaimer"))

    @property
    def denied(self) -> list[str]:
        """The meanings after a negation or, as in "admins can not", before it."""
        found = self.find("negation")
        before = list(reversed(self.words)) if self.find("ends_in_denial") else []
        return list(content(self.text[found.end() :])) or before if found else []


def clauses(text: str) -> Iterator[Clause]:
    before, condition, question = "", frozenset[str](), False
    for written in vocabulary.sentences(pattern("list_number").sub("\n- ", text)):
        sentence = plain(written.lstrip("#>*•+- "))
        context, condition, lead = frozenset(content(sentence)), condition if question else frozenset(), ""
        question = sentence.endswith("?")
        for part in pattern("pause").split(plain(pattern("greeting").sub("", written).lstrip("#>*•+- "))):
            supposed = False
            for said in filter(None, map(str.strip, pattern("break").split(part))):
                if re.match(r"(?:we|i)\b", sentence) and pattern("same_subject").match(said):
                    said = f"we {said.partition(' ')[2]}"  # "I checked and cleared it" says that we cleared it.
                asks = question and (said == sentence or pattern("question").match(said))
                if asks or pattern("condition").match(said):
                    condition, supposed = frozenset(content(said)), True
                elif not re.match(r"and (?!we\b|i\b)", said):  # "If this and that" supposes both.
                    supposed = False
                request = f"{lead} {said}" if pattern("list_item").match(said) else said
                lead = lead if request != said else said[-200:]
                yield Clause(said, content(said), exact(said), sentence, context, before, supposed, condition, request)
                before = said[-200:] if content(said) else before
