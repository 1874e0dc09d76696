"""The fields at the top of a page: YAML between `---`, TOML between `+++`, or a JSON object."""

import json
import re
import tomllib
from typing import Any

import yaml

MAX_CHARACTERS = 10_000

Fields = dict[str, list[str]]


def split(page: str) -> tuple[Fields, str]:
    """Each field's values, and the rest of the page. What cannot be read is a `ValueError`: it may retire the page."""
    found, rest = _read(page.lstrip())
    if not isinstance(found, dict):
        return {}, page
    if len(page) - len(rest) > MAX_CHARACTERS:
        raise _too_long()
    fields: Fields = {}
    for table in found.get("params"), found.get("extra"), found:  # Where Hugo and Zola keep a site's own fields.
        for name, value in table.items() if isinstance(table, dict) else ():
            given = value if isinstance(value, list) else [value]
            texts = (str(each).strip() for each in given if not isinstance(each, dict | list | None))
            fields[name.lower().replace("-", "_")] = [text for text in texts if text not in ("", "null", "~")]
    return fields, rest


def _read(page: str) -> tuple[Any, str]:
    if re.match(r'\{\s*"', page):
        try:
            found, end = json.JSONDecoder().raw_decode(page)
        except (ValueError, RecursionError):
            raise ValueError("its front matter is not valid JSON") from None
        return found, page[end:]
    closer = {"---": r"---|\.\.\.", "+++": r"\+\+\+"}.get(page.partition("\n")[0].rstrip())
    closed = closer and re.search(rf"\n(?:{closer})[ \t]*(?:\n|\Z)", page)
    if not closed:
        return None, page
    source, rest = "\n".join(map(str.rstrip, page[3 : closed.start()].split("\n"))), page[closed.end() :]
    # A page may also begin with a rule, and have another further down.
    first = next((line for line in map(str.strip, source.split("\n")) if line and not line.startswith("#")), "")
    if source.strip() and not re.match(r"""[\w.-]+\s*[:=]|["'{]|\[\w+\]$|[\w ]{1,30}:""", first):
        return None, page
    if len(source) > MAX_CHARACTERS:
        raise _too_long()
    return (_yaml(source) if page.startswith("---") else _toml(source)), rest


def _yaml(source: str) -> Any:
    try:  # The base loader builds only strings, lists and dicts, so the id 007 stays "007".
        return yaml.load(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader)) or {}
    except (yaml.YAMLError, RecursionError):
        raise ValueError("its front matter is not valid YAML (put quotes round a value that holds a colon)") from None


def _toml(source: str) -> Any:
    try:
        return tomllib.loads(source)
    except (ValueError, RecursionError):
        raise ValueError("its front matter is not valid TOML") from None


def _too_long() -> ValueError:
    return ValueError(f"its front matter is over the limit of {MAX_CHARACTERS:,} characters")
