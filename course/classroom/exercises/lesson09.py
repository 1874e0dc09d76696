"""Checks for lesson 09, retrieval."""

from typing import Any

from course.agent import Agent
from course.classroom.checks import Answer, Runaway, exercise, expect
from course.models import Scripted, call
from course.policy import Draft, Finding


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


@exercise('run.results("search") is a list of results, and each result is a list of pages. Collect every id first.')
def cites_only_what_it_read(answer: Answer) -> None:
    def search(ids: list[str]) -> list[dict[str, str]]:
        return [{"id": id, "text": "See also HC-9."} for id in ids]

    def case(found: list[list[str]], draft: Draft, objects: bool, hint: str) -> None:
        run = Agent(Scripted([*(call("search", ids=ids) for ids in found), "Done."]), [search]).run("Is HC-8 right?")

        def fits(got: Any) -> bool:
            return isinstance(got, Finding) and got.reason == "unsupported_claim" if objects else got is None

        given = f"searches that found {found}, and a draft that says {draft.decision!r} and cites {draft.citations}"
        expect(
            given, lambda: answer(draft, run), 'Finding("unsupported_claim", ...)' if objects else "None", hint, fits
        )

    def citing(*ids: str) -> Draft:
        return Draft("answer", "Do this.", list(ids))

    case([["HC-1", "HC-2"]], citing("HC-2"), False, "A page that was found may be cited, wherever it ranked.")
    case([["HC-1"]], citing("HC-3"), True, "Return a Finding for a page that no search returned.")
    case([["HC-1"]], citing("HC-1", "HC-3"), True, "One good citation does not excuse a bad one.")
    case([["HC-1"], ["HC-2"]], citing("HC-1", "HC-2"), False, "Look through every search that the run made.")
    case([["HC-1"]], citing("HC-9"), True, "A page that another page mentions has not been read. Compare ids.")
    case([], citing("HC-8"), True, "With no search, nothing was read, whatever the question mentions.")
    case([["HC-1"]], citing(), True, "An answer with no citation cannot be checked, so object to it.")
    case([["HC-1"]], Draft("refuse", "I don't know."), False, "Only an answer needs a citation.")
    case(
        [["HC-1"]], Draft("ask", "Did you try this?", ["HC-3"]), True, "An unread page is unread whatever the decision."
    )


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
    case("ab", {"a": "c", "b": "c"}, "cab", "Two pages can share one replacement.")
    case("ax", {"a": "b", "b": "a"}, "ax", "A circle has no current page. Notice that you are back, and add nothing.")
    case("a", {"a": "b", "b": "c", "c": "b"}, "a", "A chain can run into a circle that does not pass its start.")
