"""Where the modules of 0.1.0 are now, and how to point a learner's imports there."""

import ast
from collections.abc import Iterator
from importlib import import_module

from course.classroom.statements import parse

_FOLDERS = {
    "safety": ("approvals", "deadline", "redaction", "redaction_words", "roles", "state"),
    "retrieval": ("documents", "questions", "rerank", "terms"),
    "integrations": ("inbox", "live", "mcp_server", "otel", "recordings", "signatures"),
}
MOVED = {f"course.{name}": f"course.{folder}.{name}" for folder, names in _FOLDERS.items() for name in names} | {
    "course.retrieval": "course.retrieval.index",
    "course.refusal": "course.retrieval.relevance",
    "course.faults": "course.desk",
    "course.models.choose": "course.choose",
    "course.turns": "course.safety.turns",
    "course.tools.Dispatcher": "course.dispatcher.Dispatcher",
}
MOVED |= {f"course.tools.{name}": f"course.safety.repeats.{name}" for name in ("Repeats", "fingerprint")}
_CONTEXT = (
    "FOLLOW_UP",
    "RESULT_CHARACTERS",
    "cut",
    "data_in",
    "messages_for",
    "results_in",
    "said_in",
    "since_the_user",
)
MOVED |= {f"course.run.{name}": f"course.context.{name}" for name in _CONTEXT}
# course.retrieval was a module and is a folder. Code that names what is in the folder is new already.
MOVED |= {new: new for new in MOVED.values() if new.startswith("course.retrieval.")}


def rewritten(source: str) -> str:
    """Code written for 0.1.0, with each moved name changed to its new one. All else stays as it was typed."""
    if (tree := parse(source)) is None:  # The imports above a half-written function can still be read one by one.
        return "".join(_line(line) for line in source.splitlines(keepends=True))
    code = source.encode()  # The tree counts columns in bytes.
    starts = [0]
    for line in code.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    for node, parts in sorted(_edits(tree), key=lambda edit: (edit[0].lineno, edit[0].col_offset), reverse=True):
        start = starts[node.lineno - 1] + node.col_offset
        end = starts[(node.end_lineno or 0) - 1] + (node.end_col_offset or 0)
        before = code[starts[node.lineno - 1] : start]
        between = b"; " if before.strip() else b"\n" + before
        code = code[:start] + between.join(part.encode() for part in parts) + code[end:]
    return code.decode()


def lost_imports(source: str) -> Iterator[str]:
    """What the code imports from the package, and the package no longer has."""
    for node in ast.walk(parse(source) or ast.Pass()):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (prefix + alias.name for alias in node.names if alias.name != "*")
            yield from (name for name in names if name.startswith("course.") and not _exists(name))


def _exists(name: str) -> bool:
    module, _, last = name.rpartition(".")
    try:
        return hasattr(import_module(module), last) or bool(import_module(name))
    except ImportError:
        return False


def _line(line: str) -> str:
    return line.replace(code, rewritten(code), 1) if parse(code := line.strip()) else line


def _edits(tree: ast.AST) -> Iterator[tuple[ast.stmt | ast.expr, list[str]]]:
    """Each import or dotted name that has to change, and what takes its place."""
    waiting = [tree]
    while waiting:
        match node := waiting.pop():
            case ast.Import(names) if any(alias.name in MOVED for alias in names):
                moved = [ast.alias(MOVED.get(alias.name, alias.name), alias.asname) for alias in names]
                yield node, [ast.unparse(ast.Import(moved))]
            case ast.ImportFrom(str(module), names, 0):
                lines = [ast.unparse(ast.ImportFrom(home, some, 0)) for home, some in _homes(module, names).items()]
                if lines != [ast.unparse(node)]:
                    yield node, lines
            case ast.Attribute(ast.Name("course") | ast.Attribute(ast.Name("course"))) if ast.unparse(node) in MOVED:
                yield node, [MOVED[ast.unparse(node)]]
            case _:
                waiting.extend(ast.iter_child_nodes(node))


def _homes(module: str, names: list[ast.alias]) -> dict[str, list[ast.alias]]:
    """The names of one `from` import, by the module that each is in now. Each keeps the name that the code uses."""
    homes: dict[str, list[ast.alias]] = {}
    for alias in names:
        path = MOVED.get(f"{module}.{alias.name}", f"{MOVED.get(module, module)}.{alias.name}")
        home, _, name = path.rpartition(".")
        homes.setdefault(home, []).append(ast.alias(name, alias.asname or (alias.name if name != alias.name else None)))
    return homes
