"""Checks for lesson 10, when to refuse."""

import math
from typing import Any

from course.classroom.checks import Answer, exercise, expect


@exercise("The cost changes only at a score in the lists, so try each of them, and one value above them all.")
def best_threshold(answer: Answer) -> None:
    def case(yes: list[float], no: list[float], penalty: float, low: float, high: float, hint: str) -> None:
        limits = [f"above {low}"] * (low > -math.inf) + [f"of at most {high}"] * (high < math.inf)
        wanted = f"a threshold {' and '.join(limits)}"
        given = f"answerable {yes}, unanswerable {no} and penalty {penalty}"

        def fits(got: float) -> bool:
            return got <= high and (low < got or low == -math.inf)

        expect(given, lambda: answer(yes.copy(), no.copy(), penalty), wanted, hint, fits)

    case([9, 7], [1, 3], 1, 3, 7, "Return the threshold. A score that equals it is answered.")
    case([0.32, 0.9], [0.31], 1, 0.31, 0.32, "Scores come on any scale, so take the candidates from the lists.")
    case([4, 5, 9], [1, 6], 1, 1, 4, "With a penalty of 1, one wrong answer is cheaper than two refusals.")
    case([4, 5, 9], [1, 6], 3, 6, 9, "Multiply the wrong answers by the penalty.")
    case([2, 3], [5], 10, 5, math.inf, "Sometimes it is cheapest to refuse everything.")
    case([5, 8], [5], 2, 5, 8, "No threshold can part two equal scores: both are answered, or neither is.")
    case([-2, -1], [-7], 1, -7, -2, "Scores can be negative.")
    case([1, 2, 3], [4], 1, -math.inf, 1, "Sometimes it is cheapest to answer everything.")
    case([1, 2, 3, 4, 9], [5], 3, -math.inf, 1, "Use the penalty that is given: here one wrong answer is cheapest.")
    case([4, 9], [5], 0.5, -math.inf, 4, "A penalty can be less than 1.")
    case([9, 1, 5], [2, 3, 6], 0.75, 3, 5, "The lists are in no order, and every score in them counts.")
    case([5, 5, 5, 9], [6], 2, -math.inf, 5, "Equal scores are separate questions, and each has its cost.")
    case([2], [5000], 10, 5000, math.inf, "To refuse everything, go above the highest score, however high it is.")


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
    case("vpn drop", "", 0.0, "A passage can have no terms either.")
    case("vpn hotel", "vpn", 1 / 3, "Return the share as it is, without rounding.")
    case("vpn drop", "vpns drop", 0.75, "Compare whole terms.")
    rarity |= {"vpn": 0.1, "drop": 0.3}
    case("vpn drop", "drop", 0.75, "Rarities can be small, and their total less than 1.")
