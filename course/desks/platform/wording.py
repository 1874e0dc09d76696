"""Load the patterns in fixtures/platform/wording.toml, so that the code which reads a message holds only its logic."""

import re
import tomllib
from functools import cache
from typing import Any

from course.settings import FIXTURES


@cache
def wording() -> dict[str, Any]:
    return tomllib.loads((FIXTURES / "platform" / "wording.toml").read_text(encoding="utf-8").replace("\n|", "|"))


@cache
def pattern(name: str) -> re.Pattern[str]:
    """One entry, with each <other> in it filled in."""
    return re.compile(re.sub(r"(?<!\?P)<(\w+)>", lambda other: pattern(other[1]).pattern, wording()[name].strip("\n")))
