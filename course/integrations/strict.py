"""Write an output schema in the strict form that a provider will hold a reply to."""

import json
from typing import Any

from course.drafts import output_schema

Schema = dict[str, Any]

KEPT = {"type", "enum", "const", "description", "minItems", "maxItems"}
KEPT |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
FORMATS = {"date-time", "date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
# Strict mode refuses these, so the model is told of them in words. The form still checks the reply.
TOLD = {"default", "format", "pattern", "minLength", "maxLength", "uniqueItems"}


class Inexpressible(Exception):
    """Strict mode has no way to say "any keys", "any value" or "a tuple"."""


def response_format(form: type) -> dict[str, Any]:
    """Strict, if the form can be. Every field is required either way, or a small model leaves out its citations."""
    schema = output_schema(form)
    named = schema.get("$defs", {})
    if "$ref" in schema:  # A form that holds itself. The root must be an object, and not a pointer to one.
        schema = named[schema["$ref"].rpartition("/")[2]] | {"$defs": named}
    try:
        definitions = {"$defs": {name: _strict(each) for name, each in named.items()}} if named else {}
        held = {"schema": _strict(schema) | definitions, "strict": True}
    except Inexpressible:
        held = {"schema": schema | {"required": list(schema.get("properties", ()))}, "strict": False}
    return {"type": "json_schema", "json_schema": {"name": "reply", **held}}


def _strict(schema: Schema) -> Schema:
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}  # Nothing may stand beside it.
    strict = {key: value for key, value in schema.items() if key in KEPT or (key == "format" and value in FORMATS)}
    if told := {key: value for key, value in schema.items() if key in TOLD and key not in strict}:
        strict["description"] = f"{schema.get('description', '')} {json.dumps(told)}".strip()
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return strict | {"anyOf": [_strict(each) for each in choices]}
    if "properties" in schema:
        fields = {name: _strict(each) for name, each in schema["properties"].items()}
        return strict | {"properties": fields, "required": list(fields), "additionalProperties": False}
    if schema.get("items") and "prefixItems" not in schema:
        return strict | {"items": _strict(schema["items"])}
    if schema.get("type") in (None, "object", "array"):
        raise Inexpressible
    return strict
