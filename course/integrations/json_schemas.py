"""Check a call's arguments against a JSON Schema that somebody else wrote."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable

_OPEN = {"additionalProperties", "patternProperties", "unevaluatedProperties", "$ref", "allOf", "anyOf", "oneOf", "if"}


class Checker:
    """One schema. Raises ValueError if it is not valid, or refers to another document."""

    def __init__(self, schema: dict[str, Any]) -> None:
        dialect = validators.validator_for(schema, default=Draft202012Validator)
        try:
            dialect.check_schema(schema, format_checker=None)
        except SchemaError as error:
            raise ValueError(f"its schema is not valid at {error.json_path}") from None
        if re.search(r'"\$ref": "[^#]', json.dumps(schema)):
            raise ValueError("its schema refers to another document, and none is ever fetched")
        self.schema = schema
        # Given no registry, jsonschema would fetch what a reference names.
        self.validator = validators.extend(dialect, {"pattern": _pattern})(schema, registry=Registry())
        self.resolver = Registry().resolver_with_root(Resource.opaque(schema))

    def read(self, arguments: Any) -> dict[str, Any]:
        """The arguments with their defaults filled in, or a ValueError that repeats none of their values."""
        if not isinstance(arguments, dict):
            raise ValueError("arguments: Input should be an object")
        try:
            faults = [_described(best_match([error])) for error in islice(self.validator.iter_errors(arguments), 5)]
            if "properties" in self.schema and not _OPEN & self.schema.keys():  # A server would drop a misspelt name.
                faults += [f"{key}: no such argument" for key in arguments if key not in self.schema["properties"]]
            if faults:
                raise ValueError("; ".join(faults[:5]))
            self._fill(filled := deepcopy(arguments), self.schema)
            return filled if self.validator.is_valid(filled) else arguments
        except (Unresolvable, RecursionError, re.error):
            raise ValueError("arguments: They are too deep, or the server's schema for them is broken") from None

    def _fill(self, value: Any, schema: Any) -> None:
        for part in self._parts(value, schema):
            if isinstance(value, dict):
                for key, inner in part.get("properties", {}).items():
                    if isinstance(inner, dict) and "default" in inner and self._fits(inner["default"], inner):
                        value.setdefault(key, deepcopy(inner["default"]))
                for key, item in value.items():
                    self._fill(item, part.get("properties", {}).get(key, part.get("additionalProperties")))
            elif isinstance(value, list):
                first = part.get("prefixItems", [])
                for index, item in enumerate(value):
                    self._fill(item, first[index] if index < len(first) else part.get("items"))

    def _parts(self, value: Any, schema: Any) -> Iterator[dict[str, Any]]:
        """The schema, and those in it that certainly describe this value."""
        if not (isinstance(schema, dict) and isinstance(value, dict | list)):
            return
        yield schema
        named = [self.resolver.lookup(schema["$ref"]).contents] if "$ref" in schema else []
        fitting = [each for each in schema.get("anyOf", []) + schema.get("oneOf", []) if self._fits(value, each)]
        for each in named + schema.get("allOf", []) + (fitting if len(fitting) == 1 else []):
            yield from self._parts(value, each)

    def _fits(self, value: Any, schema: Any) -> bool:
        return bool(self.validator.evolve(schema=schema).is_valid(value))


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    with suppress(re.error):  # JavaScript has patterns that Python cannot read. Those are left to the server.
        if isinstance(value, str) and not re.search(pattern, value):
            yield ValidationError("It does not match.")


def _described(error: Any) -> str:
    """What the schema wants, and where. Most of jsonschema's own messages repeat the input, secrets and all."""
    place = ".".join(map(str, error.absolute_path)) or "arguments"
    if error.validator == "required":
        return f"{place}: {error.message}"
    return f"{place}: must meet {json.dumps({error.validator: error.validator_value})[:200]}"
