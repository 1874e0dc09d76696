"""What outlives a run, in one SQLite file: changed records, approvals and the audit log. Lesson 11 reads it."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from course import settings
from course.safety.redaction import redact
from course.safety.vault import Vault, private_file
from course.settings import CourseError

VERSION = 1
DEFAULT_USER = "learner"  # At the bundled desks.
NOBODY = "unnamed"  # At any other, when no user is given.
WAIT_SECONDS = 8  # For another process's transaction. Shorter than a tool's deadline, so "locked" is a plain failure.

_FOR_EVER = "BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END"
SCHEMA = (
    "CREATE TABLE records (kind TEXT, id TEXT, data TEXT NOT NULL, PRIMARY KEY (kind, id))",
    """CREATE TABLE approvals (id TEXT PRIMARY KEY COLLATE NOCASE, status TEXT, tool TEXT, arguments TEXT,
       requester TEXT, role TEXT, run TEXT, expires REAL, approver TEXT, why TEXT, events TEXT)""",
    "CREATE INDEX by_status ON approvals (status, expires)",
    "CREATE TABLE audit (number INTEGER PRIMARY KEY, time REAL, user TEXT, role TEXT, event TEXT, details TEXT)",
    f"CREATE TRIGGER no_update BEFORE UPDATE ON audit {_FOR_EVER}",
    f"CREATE TRIGGER no_delete BEFORE DELETE ON audit {_FOR_EVER}",
    f"CREATE TRIGGER no_replace BEFORE INSERT ON audit WHEN NEW.number IN (SELECT number FROM audit) {_FOR_EVER}",
    f"PRAGMA user_version = {VERSION}",
)


class State:
    """The file `state.db` in `home`, or in COURSE_HOME. The first write creates it."""

    def __init__(self, home: str | Path | None = None, clock: Callable[[], float] = time.time) -> None:
        self.home, self.clock = Path(home or settings.home()), clock
        self.path = self.home / "state.db"

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All of it happens or none of it does, and no other writer gets in between."""
        with self._connected() as db:
            db.execute("BEGIN IMMEDIATE")
            if not self._has_schema(db):
                for statement in SCHEMA:
                    db.execute(statement)
            yield db
            db.execute("COMMIT")  # An exception skips this, and closing the connection rolls back.

    def rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        if not self.path.exists():
            return []
        with self._connected() as db:
            return db.execute(query, values).fetchall() if self._has_schema(db) else []

    def record(self, kind: str, id: str) -> dict[str, Any] | None:
        return next(iter(self.records("kind = ? AND id = ?", kind, id)), None)

    def records(self, where: str, *values: Any) -> list[dict[str, Any]]:
        """The records that fit an SQL condition, with their real values."""
        found = []
        for kind, id, data in self.rows(f"SELECT kind, id, data FROM records WHERE {where}", *values):
            found.append(Vault.of(json.loads(data), self._private(kind, id)).restore(json.loads(data)))
        return found

    def put(self, db: sqlite3.Connection, kind: str, id: str, data: dict[str, Any]) -> None:
        """Save a record, without its secrets. Addresses and numbers go to a private file, as a run's do."""
        vault = Vault.of(data, self._private(kind, id))
        vault.keep(hidden := vault.hide(data), self._private(kind, id))
        db.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", (kind, id, json.dumps(hidden)))

    def _private(self, kind: str, id: str) -> Path:
        return private_file(self.path, f"{kind} {id}")

    def audit_log(self, limit: int = -1) -> list[dict[str, Any]]:
        """The entries, oldest first: all of them, or the last `limit`."""
        rows = map(dict, reversed(self.rows("SELECT * FROM audit ORDER BY number DESC LIMIT ?", limit)))
        return [{**row, **details} for row in rows for details in [json.loads(row.pop("details"))]]

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            self.home.mkdir(parents=True, exist_ok=True)
            db = sqlite3.connect(self.path, timeout=WAIT_SECONDS, isolation_level=None)
        except (OSError, sqlite3.Error) as error:
            raise CourseError(f"Cannot open the state in {self.path}: {error}.") from error
        try:
            with closing(db):
                db.row_factory = sqlite3.Row
                yield db
        except sqlite3.Error as error:
            raise CourseError(f"Cannot use the state in {self.path}: {error}.") from error

    def _has_schema(self, db: sqlite3.Connection) -> bool:
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) not in (0, VERSION):
            raise CourseError(f"{self.path} has schema version {version}, and this release reads {VERSION}.")
        return bool(version)


@dataclass(frozen=True)
class Caller:
    """Who is asking, and where their changes go. The person at the terminal says so; a model never does."""

    user: str
    role: str
    state: State = field(repr=False)

    def audit(self, db: sqlite3.Connection, event: str, **details: Any) -> None:
        """Add an entry. It takes the open transaction, so that a change cannot be kept without it."""
        ids = {name: details.pop(name) for name in ("approval", "run", "approver") if name in details}  # As they are.
        entry = self.state.clock(), self.user, self.role, event, json.dumps(redact(details) | ids)
        db.execute("INSERT INTO audit (time, user, role, event, details) VALUES (?, ?, ?, ?, ?)", entry)
