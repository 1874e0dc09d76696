"""Checks for lesson 09, retrieval."""

from itertools import pairwise
from string import ascii_lowercase
from typing import Any

from course.classroom.checks import Answer, Runaway, exercise, expect


@exercise("For each different word of the question, find the pages that hold it, and add its worth to each of them.")
def rank(answer: Answer) -> None:
    def case(question: str, pages: dict[str, str], expected: list[str], hint: str) -> None:
        split = {id: text.split() for id, text in pages.items()}
        expect(f"{question.split()} and {split}", lambda: answer(question.split(), split), expected, hint)

    case("vpn", {"a": "disk", "b": "vpn"}, ["b"], "Return a list of ids, and leave out a page that shares no word.")
    case("vpn drops", {"a": "vpn", "b": "vpn drops"}, ["b", "a"], "The best page comes first.")
    case("vpn kafka", {"a": "vpn"}, ["a"], "A word that no page holds adds nothing. Do not divide by zero.")
    case("vpn", {"b": "vpn", "a": "vpn"}, ["a", "b"], "Break a tie by id, so that the order never depends on chance.")
    pages = dict.fromkeys("abcd", "how to") | {"e": "quota"}
    case("how to quota", pages, list("eabcd"), "One rare word should outweigh two common ones.")
    case("vpn", {"a": "vpn", "b": "vpn vpn"}, ["a", "b"], "A word counts once, however often the page repeats it.")
    case("disk vpn vpn", {"a": "disk", "b": "vpn"}, ["a", "b"], "A word counts once, however often it is asked.")
    case(
        "disk vpn",
        {"a": "disk disk", "b": "vpn"},
        ["a", "b"],
        "Rarity counts the pages that hold a word, not its uses.",
    )
    pages = dict.fromkeys("abc", "disk full") | {"d": "quota", "e": "vpn", "f": "wifi"}
    case(
        "disk full quota",
        pages,
        list("abcd"),
        "Use math.log(1 + total / n), so that one odd word cannot drown the rest.",
    )
    pages = dict.fromkeys("abcd", "how to") | {"e": "quota"} | dict.fromkeys("fghij", "vpn")
    case("how to quota", pages, list("abcde"), "`total` is the number of all the pages, whether they match or not.")
    case("vpn", {"a": "vpn on hotel wifi", "b": "vpn"}, ["a", "b"], "The length of a page does not change its score.")
    case("vpn", dict.fromkeys("abcdefghijkl", "vpn"), list("abcdefghijkl"), "Return every page that shares a word.")
    case("go", {"a": "good logs"}, [], "Compare whole words. If no page shares one, the list is empty.")


class _Counted(dict[str, str]):
    """Ends a walk round a circle."""

    steps = 0

    def _step(self) -> None:
        self.steps += 1
        if self.steps > 1_000:
            raise Runaway("a loop that was still following replacements after 1,000 steps")

    def __getitem__(self, key: str) -> str:
        self._step()
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self._step()
        return super().get(key, default)


@exercise("For each id, walk to the end of its chain, keeping a set of where you have been. Drop repeats at the end.")
def replacements_first(answer: Answer) -> None:
    def case(ranking: str, replaced_by: dict[str, str], expected: str, hint: str) -> None:
        given = f"ranking {list(ranking)} and replaced_by {replaced_by}"
        expect(given, lambda: answer(list(ranking), _Counted(replaced_by)), list(expected), hint)

    case("ba", {}, "ba", "With nothing retired, keep the order, and list each id once.")
    case("xay", {"a": "b"}, "xbay", "Put the replacement just above the retired page, even if the search missed it.")
    case("axb", {"a": "b"}, "bax", "Move a replacement up. Do not list it twice.")
    case("bxa", {"a": "b"}, "bxa", "A replacement that is already higher stays where it is.")
    case("ax", {"a": "b", "b": "c"}, "cax", "A replacement can be retired too. Bring in only the end of the chain.")
    chain = dict(pairwise(ascii_lowercase))
    case("a", chain, "za", "A chain can have any number of links. Follow it until a page is not retired.")
    case("axb", {"a": "b", "b": "c"}, "caxb", "A retired page that the search found stays, even in mid-chain.")
    case("axc", {"a": "b", "c": "d"}, "baxdc", "Every retired page gets its replacement, and not only the first.")
    case("x", {"a": "b"}, "x", "Bring in a replacement only for a page that is in the ranking.")
    case("ab", {"a": "c", "b": "c"}, "cab", "Two pages can share one replacement.")
    case("ax", {"a": "b", "b": "a"}, "ax", "A circle has no current page. Notice that you are back, and add nothing.")
    case("a", {"a": "b", "b": "c", "c": "b"}, "a", "A chain can run into a circle that does not pass its start.")
    case("ax", {"a": "a"}, "ax", "A page that replaces itself is the smallest circle.")
    case("ax", {"a": "b", "b": "a", "x": "y"}, "ayx", "A circle does not stop the pages below it from being replaced.")
