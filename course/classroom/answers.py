"""Find a learner's answers in their copy of a lesson, and put them into another edition of it."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from functools import cached_property

from course.classroom.editions import Edition, Notebook, digest, stamped, text
from course.classroom.moves import rewritten
from course.classroom.statements import Statement, statements


class Work:
    """The code in a learner's notebook. `edition` is what they were handed, which tells their cells from ours."""

    def __init__(self, notebook: Notebook, edition: Edition | None) -> None:
        cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
        given = edition.cells if edition else ()
        self.tags = [str(cell["metadata"].get("exercise") or "") for cell in cells]
        self.exercises = list(dict.fromkeys([*(edition.exercises if edition else ()), *filter(None, self.tags)]))
        self.theirs = [n for n, cell in enumerate(cells) if digest(text(cell).encode()) not in given]
        self.cells = [text(cell) if stamped(notebook) else rewritten(text(cell)) for cell in cells]
        self.has_old_imports = any(self.cells[n] != text(cells[n]) for n in self.theirs)

    @cached_property
    def statements(self) -> list[tuple[int, Statement]]:
        """Each with its cell's number."""
        return [(n, each) for n, code in enumerate(self.cells) for each in statements(code)]

    def cell_of(self, name: str) -> int | None:
        """The last of their cells to define a name, as in grading. An untouched demonstration or stub is not theirs."""
        defining = [n for n, each in self.statements if name in each.sets and not each.imports]
        tagged = [n for n, tag in enumerate(self.tags) if tag == name and self.cells[n].strip()]
        return max(set(defining) & set(self.theirs) or set(tagged) & set(self.theirs), default=None)

    def answer(self, name: str, at_hand: Sequence[Statement]) -> str:
        """Their cell, below whatever it takes from other cells and will not find `at_hand` in its new place."""
        if (cell := self.cell_of(name)) is None:
            return ""
        own = [at for at, (n, _) in enumerate(self.statements) if n == cell]
        parts = [self.cells[cell]]
        # Several answers in one cell each go to their own exercise, or a copy of one could undo a later version of it.
        others = {at for other in self.exercises if other != name for at in self._setting(other, own)}
        if others and (definition := self._setting(name, own)) and not others & set(definition):
            own = definition[-1:]
            parts = [self.statements[own[0]][1].code]
        return _joined([*(self.statements[at][1].code for at in sorted(self._needed(own, at_hand))), *parts])

    def standalone(self, name: str) -> str:
        """The last definition of a function, with all that it relies on, and nothing that only tries it out."""
        last = self._setting(name, range(len(self.statements)))[-1]
        needed = [self.statements[at][1] for at in sorted(self._needed([last], []))]
        ordered = sorted(needed, key=lambda each: not each.imports)
        return _joined(dict.fromkeys(each.code for each in [*ordered, self.statements[last][1]]))

    def _needed(self, own: list[int], at_hand: Sequence[Statement]) -> set[int]:
        """The places of the statements that `own` relies on, however indirectly."""
        codes, names = {each.code for each in at_hand}, {name for each in at_hand for name in each.sets}
        found, waiting = set(own), list(own)
        while waiting:
            at = waiting.pop()
            for name in self.statements[at][1].needs:
                sources = self._sources(name, at, own[-1])
                # Of what the lesson itself supplied, the new edition's wins: it may be the very thing corrected.
                ours = name in self.exercises or not any(self._written_by_them(each) for each in sources)
                if not ((ours and name in names) or all(self.statements[each][1].code in codes for each in sources)):
                    waiting += set(sources) - found
                    found |= set(sources)
        return found - set(own)

    def _sources(self, name: str, reader: int, answer: int) -> list[int]:
        """What gave a name the value that it has where the answer stands, or else further down."""
        setting = self._setting(name, range(len(self.statements)))
        if not setting:
            return self._setting("*", range(answer))
        limit = reader if reader in setting else answer + 1  # `x = x + 1` reads the x before it.
        start = max((at for at in setting if at < limit), default=reader if reader in setting else setting[-1])
        end = min((at for at in setting if at > start), default=len(self.statements))
        return [start, *(at for at in range(start + 1, end) if name in self.statements[at][1].changes)]

    def _setting(self, name: str, places: Iterable[int]) -> list[int]:
        return [at for at in places if name in self.statements[at][1].sets - self.statements[at][1].changes]

    def _written_by_them(self, at: int) -> bool:
        """In a first cell that they added a line to, the imports from the package are still the lesson's."""
        cell, statement = self.statements[at]
        return cell in self.theirs and not statement.code.startswith("from course")


def carried(lesson: Notebook, works: Sequence[Work]) -> tuple[Notebook, dict[str, str]]:
    """A lesson with answers in place of its stubs, each from the first of `works` to have one; and those answers."""
    lesson, answers, above = deepcopy(lesson), dict[str, str](), list[Statement]()
    for cell in lesson["cells"]:
        if cell["cell_type"] != "code":
            continue
        if name := cell["metadata"].get("exercise"):
            # What else the new stub's cell sets up, later cells may need.
            extras = [each for each in statements(text(cell)) if each.sets and name not in each.sets]
            asked = [work for work in works if name in work.exercises]  # Elsewhere, the name is a coincidence.
            if answer := next(filter(None, (work.answer(name, [*above, *extras]) for work in asked)), ""):
                answers[name] = _under(text(cell), extras, answer)
                cell["source"] = answers[name].splitlines(keepends=True)
        above += statements(text(cell))
    return lesson, answers


def _under(stub: str, extras: Sequence[Statement], answer: str) -> str:
    """The answer, below the stub's other statements. A `%%magic` works only on a cell's first line."""
    lines = answer.split("\n")
    theirs = next((line for line in lines if line.startswith("%%")), "")
    magic = stub.partition("\n")[0] if stub.startswith("%%") else theirs
    has = {name for each in statements(answer) for name in each.sets}
    rest = "\n".join(line for line in lines if not theirs or line != theirs)
    code = _joined([*(each.code for each in extras if not each.sets <= has), rest])
    return f"{magic}\n{code}" if magic else code


def _joined(parts: Iterable[str]) -> str:
    """Imports and constants go line under line. Anything longer gets room."""
    code, last = "", ""
    for part in parts:
        code, last = code + ("" if not code else "\n\n\n" if "\n" in last + part else "\n") + part, part
    return code
