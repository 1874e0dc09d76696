"""Checks for lesson 10, when to refuse."""

import math
from typing import Any

from course.classroom.checks import Answer, exercise, expect


@exercise("The cost changes only at a score in the lists, so try each of them, and one value above them all.")
def best_threshold(answer: Answer) -> None:
    def case(yes: list[float], no: list[float], penalty: float, low: float, high: float, hint: str) -> None:
        wanted = f"a threshold above {low}" + (f" and at most {high}" if high < math.inf else "")
        given = f"answerable {yes}, unanswerable {no} and penalty {penalty}"
        expect(given, lambda: answer(yes.copy(), no.copy(), penalty), wanted, hint, lambda got: low < got <= high)

    case([9, 7], [1, 3], 1, 3, 7, "Return the threshold. A score that equals it is answered.")
    case([0.32, 0.9], [0.31], 1, 0.31, 0.32, "Scores come on any scale, so take the candidates from the lists.")
    case([4, 5, 9], [1, 6], 1, 1, 4, "With a penalty of 1, one wrong answer is cheaper than two refusals.")
    case([4, 5, 9], [1, 6], 3, 6, 9, "Multiply the wrong answers by the penalty.")
    case([2, 3], [5], 10, 5, math.inf, "Sometimes it is cheapest to refuse everything.")
    case([5, 8], [5], 2, 5, 8, "No threshold can part two equal scores: both are answered, or neither is.")
    case([-2, -1], [-7], 1, -7, -2, "Scores can be negative.")


@exercise("Make a set of the question's terms. Add up their rarity twice: for all of them, and for those found.")
def coverage(answer: Answer) -> None:
    rarity = {"vpn": 1.0, "drop": 3.0, "zoom": 4.0, "hotel": 2.0}

    def case(question: str, passage: str, expected: float, hint: str) -> None:
        def close(got: Any) -> bool:
            return math.isclose(got, expected, abs_tol=1e-6)

        given = f"question {question.split()}, passage {passage.split()} and rarities {rarity}"
        expect(given, lambda: answer(question.split(), passage.split(), rarity.get), str(expected), hint, close)

    case("vpn drop", "vpn drop hotel", 1.0, "Call rarity(term), and measure a share of the question, not the passage.")
    case("vpn drop", "hotel", 0.0, "A passage with none of the terms covers nothing.")
    case("vpn drop", "drop", 0.75, "Weigh each term by its rarity.")
    case("zoom vpn drop", "vpn drop drop", 0.5, "A missing term stays in the total, and a repeat earns nothing.")
    case("vpn vpn drop", "vpn", 0.25, "A term that is asked twice counts once.")
    case("", "vpn", 0.0, "A question can have no terms at all.")


@exercise("Split into sentences, then into words. Skip each sentence's first word. Compare whole words in lower case.")
def foreign_names(answer: Answer) -> None:
    def case(question: str, document: str, expected: list[str], hint: str) -> None:
        expect(f"{question!r} and the document {document!r}", lambda: answer(question, document), expected, hint)

    case("is my Netflix password safe", "Reset a password.", ["Netflix"], "Return a list of names as they were typed.")
    case("is the VPN up", "Join the vpn.", [], "Ignore case and punctuation when you look in the document.")
    case("Where is the wiki", "Nothing.", [], "The first word has a capital anyway.")
    case("it broke. Can you help? Please do", "Nothing.", [], "Every sentence has a first word.")
    case("how do I log in", "Nothing.", [], '"I" is not a name.')
    case("is it Zoom, or Slack?", "Nothing.", ["Zoom", "Slack"], "Keep every name, in order, without its punctuation.")
    case("it broke and I'm stuck", "Nothing.", [], "An apostrophe ends a word, which leaves I.")
    case(
        "is GitHub on AWS",
        "Nothing.",
        ["GitHub", "AWS"],
        "Only the first letter matters: a name can have more capitals.",
    )
    case("can we use Go here", "Good logs.", ["Go"], "Match whole words, not parts.")
