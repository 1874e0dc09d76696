"""Split a cell's code into statements, and say which names each one sets and needs. Nothing is run."""

import ast
import re
import symtable
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass(frozen=True)
class Statement:
    code: str
    sets: frozenset[str]
    needs: frozenset[str] = frozenset()
    changes: frozenset[str] = frozenset()  # As `table[key] = 1` and `rows.append(1)` do.

    @property
    def imports(self) -> bool:
        return self.code.startswith(("import ", "from "))


def parse(source: str) -> ast.Module | None:
    """The tree of a cell, in which IPython's `%` and `!` lines do nothing. None if the code is not valid."""
    for attempt in (source, re.sub(r"(?m)^([ \t]*)(?:%%?|!)[A-Za-z].*", r"\1pass", source)):
        with suppress(*UNREADABLE), warnings.catch_warnings(action="ignore"):
            return ast.parse(attempt)
    return None


def statements(source: str) -> Iterator[Statement]:
    """Each name that is imported gets a statement of its own, so that it can travel without its neighbours."""
    if (tree := parse(source)) is None:  # Half-written code is still somebody's answer.
        yield Statement(source, frozenset(re.findall(r"(?m)^(?:async +)?def +(\w+)", source)))
        return
    lines = re.split(r"\r\n|\r|\n", source)
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"from {'.' * node.level}{node.module or ''} " if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                yield Statement(f"{start}import {ast.unparse(alias)}", frozenset(_sets(alias)))
            continue
        code = ast.get_source_segment(source, node) or ""
        if isinstance(node, _DEFINITIONS):  # Whole lines, for the decorators and a comment at the end.
            code = "\n".join(lines[min(each.lineno for each in (node, *node.decorator_list)) - 1 : node.end_lineno])
        yield Statement(code, frozenset(_sets(node)), frozenset(_needs(code, node)), frozenset(_changes(node)))


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    waiting = [node]
    while waiting:
        yield (each := waiting.pop())
        if not isinstance(each, (*_DEFINITIONS, *_COMPREHENSIONS, ast.Lambda)):
            waiting.extend(ast.iter_child_nodes(each))


def _sets(node: ast.AST) -> Iterator[str]:
    for each in _outside_functions(node):
        if isinstance(each, _DEFINITIONS):
            yield each.name
        elif isinstance(each, ast.alias):
            yield each.asname or each.name.partition(".")[0]
        elif isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
            yield each.id


def _changes(node: ast.stmt) -> Iterator[str]:
    for each in _outside_functions(node):
        match each:
            case (
                ast.Subscript(value=ast.Name(name), ctx=ast.Store())
                | ast.Attribute(value=ast.Name(name), ctx=ast.Store())
                | ast.AugAssign(target=ast.Name(name))
            ):
                yield name
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "add" | "append" | "extend" | "insert" | "update"))):
                yield name


def _needs(code: str, node: ast.stmt) -> set[str]:
    """The notebook's names that a statement reads. A function's own arguments and variables are not among them."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tables, names = [symtable.symtable(code, "cell", "exec")], set[str]()
    except UNREADABLE:
        return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    while tables:
        table = tables.pop()
        names |= {each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced()}
        tables += table.get_children()
    return names
