"""Who may use which tool. The table is the caller's own. Lesson 11 builds one."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

from course.policy import Finding
from course.run import Run

DENIED = "permission_denied"


def denial(why: str) -> Finding:
    return Finding(DENIED, why, "deny", f"{why} Nothing was changed, and the request is in the audit log.")


@dataclass(frozen=True)
class Roles:
    permissions: Mapping[str, Set[str]]  # For each tool, the roles that may use it. One that is not listed is denied.

    @property
    def names(self) -> list[str]:
        return sorted({role for roles in self.permissions.values() for role in roles})

    def role_allows(self, name: str, arguments: dict[str, Any], run: Run) -> Finding | None:
        """On a call. The role is a fact that the caller vouched for, so no text and no model can change it."""
        role, allowed = run.facts.get("role"), self.permissions.get(name, set())
        if role not in allowed:
            who = f"Only {one_of(allowed)} may" if allowed else "No role may"
            return denial(f"{who} use {name}, and your role is {role}.")
        return None


def one_of(roles: Set[str]) -> str:
    """Such as "a manager or an sre". Initials go by the name of their first letter."""
    vowel = re.compile("[aeio]|[fhlmnrsx][^aeiou]+e?$")
    return " or ".join(f"{'an' if vowel.match(role) else 'a'} {role}" for role in sorted(roles))


def nothing_denied(run: Run) -> Finding | None:
    """On the run: a denied call settles this message, whatever a model goes on to say."""
    return next((denial(event["error"]) for event in run.recent if event.get("status") == DENIED), None)
