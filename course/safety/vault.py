"""Hide personal data from the model and from files, without changing what the program does. See lesson 16.

Each mail address and phone number gets a placeholder of its own, such as [email-1], and the vault remembers which is
which. A secret or a card number only gets a marker. It never enters the vault, so nothing can bring it back.
"""

import json
import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from course.safety.redaction import SECRET, redact
from course.settings import CourseError

FORMAT = 1
PLACEHOLDER = r"\[(email|phone|ref)-[0-9]+\]"
MARKER = r"\[(?:secret|card|email|phone)\]"  # It stands for a value that is gone for good.
_OPENING = re.compile(r"\[(?i:email|phone|ref)-")
_AS_WRITTEN = r"\\?\[((?i:email|phone|ref)-[0-9]+)\\?\]"  # A model may change its case, or escape it for Markdown.

Real = str | float  # A table may hold a phone number as a number.
_naming = threading.Lock()  # The calls of one MCP session share a vault, and may run at once.


class Vault:
    """The real values behind one run's placeholders."""

    def __init__(self) -> None:
        self.values: dict[str, Real] = {}
        self.lost: set[str] = set()  # Placeholders that the run has used, and whose values could not be found.
        self.secrets: list[str] = []  # Known for now, and so hidden even where no label announces them.
        self._names: dict[Real, str] = {}
        self._phones: list[tuple[str, str]] = []  # Each with its last group of digits.
        self._numbers: Counter[str] = Counter()
        self._kept: set[tuple[Path, str]] = set()

    def hide(self, value: Any, from_model: bool = False) -> Any:
        """Any JSON value, as a model or a file may see it.

        A model means its placeholders. In anyone else's text a lookalike is hidden in its turn, or a customer could
        type [email-1] and be taken for its owner.
        """
        if not value or value is True:
            return value
        if not from_model and _may_hold_placeholders(value):
            value = _in_each(value, _AS_WRITTEN, lambda found: self._name(found[1].lower().partition("-")[0], found[0]))
        if self.secrets:
            value = _in_each(value, "|".join(map(re.escape, self.secrets)), lambda found: SECRET)
        hidden = redact(value, self._name)
        return self._without_known_phones(hidden) if self._phones else hidden

    def restore(self, value: Any) -> Any:
        """The value with real ones in place of the placeholders that this vault knows."""
        if not (self.values and _may_hold_placeholders(value)):
            return value
        return _in_each(value, _AS_WRITTEN, lambda found: self.values.get(f"[{found[1].lower()}]", found[0]))

    def as_stored(self, value: Any) -> Any:
        """What another process would get back: the value without its secrets, or what may be secrets."""
        return self.restore(_in_each(self.hide(value), r"\[ref-[0-9]+\]", lambda found: SECRET))

    def invented(self, value: Any) -> list[str]:
        """The placeholders in a model's words that stand for nothing."""
        names = (f"[{name.lower()}]" for name in re.findall(_AS_WRITTEN, str(value).replace("\\\\", "\\")))
        return [name for name in names if name not in self.values]

    def _name(self, kind: str, real: Real) -> str:
        with _naming:
            while real not in self._names:
                self._numbers[kind] += 1
                if (name := f"[{kind}-{self._numbers[kind]}]") not in self.values and name not in self.lost:
                    self._learn(name, real)
            return self._names[real]

    def _learn(self, name: str, real: Real) -> None:
        self.values[name], self._names[real] = real, name
        if name.startswith("[phone") and not _may_hold_placeholders(real):
            self._phones.append((str(real), re.findall("[0-9]+|$", str(real))[-2:][0]))

    def _without_known_phones(self, value: Any) -> Any:
        """A number that only its label gave away, as in "call me on 4155550132", may come back without the label."""
        groups = set(re.findall("[0-9]+", text := str(value)))
        present = [re.escape(phone) for phone, last in self._phones if last in groups and phone in text]
        if not present:
            return value
        numbers = rf"(?<![0-9])(?:{'|'.join(sorted(present, key=len, reverse=True))})(?![0-9])"
        return _in_each(value, numbers, lambda found: self._name("phone", found[0]), self._name)

    # What a resumed run needs. It is kept apart from the trace, so that a trace is safe to share.

    @classmethod
    def of(cls, hidden: Any, file: Path | None, known: "Vault | None" = None) -> "Vault":
        """The vault for something that was stored with placeholders: what is `known`, and what that file keeps."""
        vault, kept = cls(), dict(known.values) if known else {}
        for name, real in _read(file) if file else ():
            if kept.setdefault(name, real) != real:  # Two processes went on with one run. Neither may guess.
                vault.lost.add(name)
        for name in kept.keys() - vault.lost:
            vault._learn(name, kept[name])
        vault.lost |= _placeholders_in(hidden) - vault.values.keys()
        return vault

    def keep(self, hidden: Any, file: Path) -> None:
        """Save the values behind these placeholders, in a file that only its owner can read."""
        known = sorted(_placeholders_in(hidden) & self.values.keys())
        new = [name for name in known if (file, name) not in self._kept and "ref" not in name]  # That may be a key.
        if new:
            _append(file, {name: self.values[name] for name in new})
            self._kept.update((file, name) for name in new)


def unresolved(value: Any) -> list[str]:
    """The markers and placeholders that a value still holds after `restore`."""
    return [found[0] for found in re.finditer(f"{_AS_WRITTEN}|{MARKER}", str(value).replace("\\\\", "\\"))]


@lru_cache(maxsize=8)  # Every rule that reads the message asks.
def as_prose(text: str) -> str:
    """The text with a plain marker for each address and number, whether it held the real one or a placeholder."""
    return re.sub(PLACEHOLDER, r"[\1]", redact(text))


def sayable(text: str) -> str:
    """The text with stars for each marker, so that a call which quotes it is not refused."""
    return re.sub(MARKER, "***", text)


def _may_hold_placeholders(value: Any) -> bool:
    return _OPENING.search(str(value)) is not None


def _placeholders_in(value: Any) -> set[str]:
    return {found[0] for found in re.finditer(PLACEHOLDER, str(value))}


def _in_each(
    value: Any, pattern: str, replacement: Callable[[re.Match[str]], Any], number: Callable[..., str] | None = None
) -> Any:
    """`re.sub` on each string of a JSON value, keys included. A string that is one whole match may change its type."""
    if isinstance(value, str):
        whole = re.fullmatch(pattern, value)
        return replacement(whole) if whole else re.sub(pattern, lambda found: str(replacement(found)), value)
    if isinstance(value, dict):
        return {
            str(_in_each(k, pattern, replacement)): _in_each(v, pattern, replacement, number) for k, v in value.items()
        }
    if isinstance(value, list | tuple):
        return [_in_each(item, pattern, replacement, number) for item in value]
    return number("phone", value) if number and isinstance(value, int) and re.fullmatch(pattern, str(value)) else value


def private_file(beside: Path, subject: str) -> Path:
    """Where the real values of one run or record are kept, when the rest of it is in the file `beside`."""
    import hashlib  # Imported late: it loads OpenSSL, and most runs keep nothing.

    return beside.with_name(f"{beside.name}.private") / f"{hashlib.sha256(subject.encode()).hexdigest()[:32]}.jsonl"


def _append(path: Path, values: dict[str, Real]) -> None:
    try:
        if not path.parent.is_dir():
            path.parent.mkdir(mode=0o700, exist_ok=True)
            _write(path.parent / ".gitignore", "*\n")
        _write(path, "\n" + json.dumps({"format": FORMAT, "values": values}))  # A torn line ends where this one begins.
    except OSError as error:
        raise CourseError(f"Cannot write to {path.parent}: {error.strerror or error}.") from error


def _write(path: Path, text: str) -> None:
    with open(path, "a", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)


def _read(path: Path) -> Iterable[tuple[str, Real]]:
    """Nothing, if the file is gone or is somebody else's. Its placeholders are then lost, and no tool is given one."""
    with suppress(OSError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError):
                if (entry := json.loads(line))["format"] != FORMAT:
                    raise CourseError(f"{path} has format {entry['format']!r}, and this release reads {FORMAT}.")
                yield from entry["values"].items()
