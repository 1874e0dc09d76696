"""Remember a run's calls, so that none is made twice. Lesson 04 builds the idea."""

from collections.abc import Hashable
from typing import Any

from course.trace import Event


def fingerprint(value: Any) -> Hashable:
    """Equal for two JSON values that mean the same, whatever the order of their keys, and for 1 and 1.0."""
    if isinstance(value, dict):
        return frozenset((key, fingerprint(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(fingerprint, value))
    return isinstance(value, bool), value  # Python takes True for 1, and JSON does not.


class Repeats:
    """Reads are remembered until the next write or message. Writes are remembered for the whole conversation."""

    def __init__(self) -> None:
        self.reads: dict[Hashable, str] = {}  # Each with what to say to a repeat.
        self.writes: dict[Hashable, str] = {}

    def earlier(self, name: str, arguments: Any) -> str | None:
        """What to tell a model that makes this call, if it has been made before."""
        call = name, fingerprint(arguments)
        return self.reads.get(call) or self.writes.get(call)

    def remember(self, arguments: Any, event: Event, writes: bool) -> None:
        call = event["name"], fingerprint(arguments)
        if writes:  # The world may have changed, so reading it again is no repeat. Writing again is.
            self.reads.clear()
            self.writes[call] = "This was already attempted. Read the state to see what happened."
        if event["status"] == "ok":
            held = self.writes if writes else self.reads
            held[call] = f"You already have this result, as {event['evidence']}."
