"""Read a model's last turn as a draft. Real models wrap JSON in fences, chatter and reasoning."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Literal

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from course.safety.redaction import redact
from course.safety.vault import Vault
from course.settings import CourseError
from course.trace import plain

RESERVED = {"format", "run", "time", "kind", "stop", "approval"}  # Fields of the event that ends a run.


@dataclass(frozen=True)
class Draft:
    """What the model proposes to send. A desk subclasses it to narrow the decisions or to add fields."""

    decision: Literal["answer", "ask", "refuse", "escalate"]
    reply: str
    citations: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Typed(Draft):
    """The draft of an agent whose form is not a `Draft`, such as a pydantic model. Its reply is the JSON."""

    output: Any = None


adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)  # Building one is slow, so each is built once.


@cache
def output_schema(form: type) -> dict[str, Any]:
    schema = adapter(form).json_schema()
    if "$ref" in schema:  # A type that holds itself.
        schema |= schema["$defs"][schema.pop("$ref").rpartition("/")[2]]
    return schema


@cache
def check_form(form: type) -> None:
    try:
        has_fields = isinstance(form, type) and bool(output_schema(form).get("properties"))
    except PydanticUserError:
        has_fields = False
    if not has_fields:
        raise CourseError(f"A form is a pydantic model or a dataclass with fields that JSON can carry, not {form!r}.")
    if issubclass(form, Draft) and (taken := RESERVED & {each.name for each in fields(form)}):
        raise CourseError(f"A form cannot have a field called {min(taken)!r}: the trace uses that name.")


def described(form: type) -> str:
    """The output schema, a field to a line. Shown raw JSON Schema, a small model writes a schema back."""
    schema, lines = output_schema(form), ["End with one JSON object that has these keys, and no other text."]
    for name, about in schema["properties"].items():
        lines.append(f'"{name}": {_kind(about, schema.get("$defs", {}))}. {about.get("description", "")}'.strip())
    return "\n".join(lines)


def _kind(schema: dict[str, Any], named: dict[str, Any]) -> str:
    if "$ref" in schema:  # A type is spelled out once on each path, so one that holds itself ends.
        name = schema["$ref"].rpartition("/")[2]
        return _kind(named[name], {k: v for k, v in named.items() if k != name}) if name in named else name
    if "enum" in schema or "const" in schema:
        return " or ".join(map(json.dumps, schema.get("enum") or [schema["const"]]))
    if "anyOf" in schema:
        return " or ".join(_kind(each, named) for each in schema["anyOf"])
    if "properties" in schema:
        return "{" + ", ".join(f'"{key}": {_kind(each, named)}' for key, each in schema["properties"].items()) + "}"
    return f"list of {_kind(schema['items'], named)}" if schema.get("items") else str(schema.get("type", "any value"))


def spoken(text: str) -> str:
    """The text without its reasoning. Some servers drop the opening tag, and a cut-off turn lacks the closing one."""
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()


def read_draft(text: str, form: type | None, vault: Vault | None = None) -> Draft:
    """Read a draft, with real values for its placeholders, or raise `ValueError` in words for the model.

    With no form, any text is an answer.
    """
    text, vault = spoken(text), vault or Vault()
    try:
        if form and not issubclass(form, Draft):
            return _typed(plain(_only_object(text)), form, vault)
        said = vault.restore(vault.hide(text if form is None else plain(_only_object(text)), from_model=True))
        draft = Draft("answer", str(said)) if form is None else adapter(form).validate_python(said)
    except ValidationError as error:
        raise ValueError(faults_in(error, "the object")) from None
    if draft.decision in ("propose", "deny"):  # Whatever a form allows, these two are for code to decide.
        raise ValueError(f"the decision cannot be {draft.decision}; to propose an action, call its tool")
    if not hasattr(type(draft), "reply"):  # With a default, the form asks for no reply.
        _refuse_invented(text, vault)
        if not draft.reply.strip():
            raise ValueError("the reply is empty")
    return draft


def _refuse_invented(said: Any, vault: Vault) -> None:
    if invented := vault.invented(said):
        raise ValueError(f"the {invented[0].strip('[]')} placeholder stands for nothing in this conversation")


def _typed(said: Any, form: type, vault: Vault) -> Typed:
    _refuse_invented(said, vault)
    output = adapter(form).validate_json(json.dumps(vault.restore(said)))
    return Typed("answer", json.dumps(plain(output), ensure_ascii=False), output=output)


def faults_in(error: ValidationError, whole: str) -> str:
    """The first few faults, each with its place. Pydantic's own message would repeat the input, secrets and all."""
    faults = (f"{'.'.join(map(str, e['loc'])) or whole}: {e['msg']}" for e in error.errors()[:5])
    return str(redact("; ".join(faults)))


def _only_object(text: str) -> Any:
    """The one JSON object in the text. Given two, we cannot know which the model meant."""
    decoder, found, position = json.JSONDecoder(strict=False), list[Any](), 0
    while opening := re.compile(r'\{\s*"').search(text, position):
        try:
            value, position = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            raise ValueError("the JSON is broken or cut off") from None
        if found and value != found[0]:
            raise ValueError("it holds more than one JSON object")
        found.append(value)
    if not found:
        raise ValueError("it holds no JSON object")
    return found[0]
