"""AcmeSync's staff: their roles, and who is asking."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from course.safety import state
from course.safety.redaction import redact
from course.safety.roles import Roles
from course.safety.state import DEFAULT_USER, State
from course.safety.vault import Vault, sayable
from course.settings import CourseError

EVERYONE = {"employee", "sre"}
PERMISSIONS = {  # A tool that is not listed is denied to every role.
    "search_documents": EVERYONE,
    "get_ticket": EVERYONE,  # An employee's own tickets. The tool checks whose it is.
    "list_tickets": EVERYONE,
    "create_ticket": EVERYONE,
    "service_status": EVERYONE,
    "deploy_history": EVERYONE,
    "list_incidents": EVERYONE,
    "get_incident": EVERYONE,
    "search_logs": EVERYONE,
    "get_runbook": EVERYONE,
    "search_runbooks": EVERYONE,
    "recall_notes": EVERYONE,
    "save_note": EVERYONE,
    "restart_service": {"sre"},
    "resolve_incident": {"sre"},
}
ROLES = Roles(PERMISSIONS)
APPROVERS = {"sre"}


@dataclass(frozen=True)
class Caller(state.Caller):
    user: str = DEFAULT_USER
    role: str = "employee"
    state: State = field(default_factory=State, repr=False)
    said: str = field(default="", repr=False)  # Their message, if there is one. Over MCP there is none.

    def __post_init__(self) -> None:
        for name in ("user", "role"):
            object.__setattr__(self, name, str(getattr(self, name)).strip().casefold())
        if self.role not in ROLES.names:
            raise CourseError(f"There is no role called {self.role!r}. The roles are: {', '.join(ROLES.names)}.")
        if not re.fullmatch(r"\w[\w .'-]{0,63}", self.user) or redact(self.user) != self.user:
            raise CourseError("A user is a name of up to 64 letters and digits, such as dana, and not a mail address.")

    def own_words(self, text: str, limit: int) -> str:
        """What to file in this person's name: `text` if it is whole sentences of theirs, or else their message.

        Others will read a note or a ticket as its author's, so a model may cut one from the message, and not write one.
        """
        # It must stand between punctuation marks, or "do not restart it" could be filed as "restart it".
        quote = r"\s+".join(map(re.escape, text.rstrip(".!?").split()))
        said = sayable(Vault().as_stored(self.said)).strip()
        if not said or (quote and re.search(rf"(?im)(?:^|[.!?:\"“]| [-–—]) *{quote} *(?:$|[.!?\"”])", said)):
            return text
        said = " ".join(said.split())
        return said if len(said) <= limit else f"{said[: limit - 3]}..."


def caller_of(user: str, role: str, home: str | Path | None, text: str, changes: Mapping[str, Any]) -> Caller:
    """The caller of one of a desk's functions. `changes` may hold a clock, or the run that `text` follows."""
    earlier = changes["follows"].text if changes.get("follows") else ""
    caller = Caller(user, role, State(home, changes.get("clock", time.time)), said=f"{earlier}\n{text}")
    caller.state.rows("SELECT 1")  # A state that cannot be read would fail every tool alike, so say so now.
    return caller
