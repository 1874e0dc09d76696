"""Turn a function's signature into a pydantic model of its arguments, and read a call's arguments with that model."""

import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial, wraps
from math import isfinite
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUndefinedAnnotation, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import SchemaError, from_json

from course.integrations.hints import hint_of, scope_of, signature_of
from course.integrations.values import as_json
from course.settings import CourseError

# Strict, so that "3" is not quietly taken for 3; extra="forbid", so that a misspelt name is not quietly dropped.
STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
_RENAMED = "the "  # Pydantic keeps names such as `json` and `_x` for itself, so those fields go by another.
_SENT_AS: dict[str, type] = {}  # For each of pydantic's faults, the JSON that may stand for the type that it wants.
_SENT_AS |= dict.fromkeys(["date_type", "datetime_type", "time_type", "time_delta_type", "is_instance_of"], str)
_SENT_AS |= dict.fromkeys(["tuple_type", "set_type", "frozen_set_type"], list)
_UNUSABLE = (NameError, TypeError, AttributeError, SyntaxError, RuntimeError, SchemaError, PydanticUndefinedAnnotation)


def unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    """What gives a tool its name and description. A callable object goes by its class's name."""
    while isinstance(function, partial):
        function = function.func
    if hasattr(function, "__name__") or not callable(function):
        return function
    kind = type(function)
    call: Any = partial(kind.__call__, function)
    call.__name__, call.__doc__ = kind.__name__, kind.__call__.__doc__ or kind.__doc__
    return call  # type: ignore[no-any-return]


def by_keyword(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, able to take its positional-only parameters by name, which is how a model gives them."""
    if not callable(function):
        return function
    parameters = signature_of(function).parameters.values()
    if not any(p.kind is p.POSITIONAL_ONLY for p in parameters):
        return function
    named = inspect.Signature([p.replace(kind=max(p.kind, p.POSITIONAL_OR_KEYWORD)) for p in parameters])

    @wraps(unwrapped(function), updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        given = named.bind(*args, **kwargs)
        given.apply_defaults()
        return function(*given.args, **given.kwargs)

    vars(call).update(__signature__=named, __wrapped__=function)
    return call


def _layers(function: Any) -> Iterator[Any]:
    """A callable, and each that it stands for, down to the function in which the parameters were written."""
    yield function
    if isinstance(function, partial):
        yield from _layers(function.func)
    elif hasattr(function, "__wrapped__"):
        yield from _layers(function.__wrapped__)
    elif not inspect.isroutine(function):
        yield from _layers(getattr(function, "__init__" if isinstance(function, type) else "__call__"))


def arguments_model(name: str, function: Callable[..., Any]) -> type[BaseModel]:
    layers = list(_layers(function))
    # What a `partial` has bound is the caller's choice, so the model can neither see it nor override it.
    bound = {key for layer in layers if isinstance(layer, partial) for key in layer.keywords}
    parameters = [p for p in signature_of(function).parameters.values() if p.name not in bound]
    for p in parameters:
        if p.annotation is p.default is p.empty or p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
            raise CourseError(f"The tool {name} needs named parameters with type hints: see {p.name!r}.")
    scope = scope_of(layers[-1])
    try:
        return _model(name, parameters, scope)
    except _UNUSABLE:
        for p in parameters:  # Pydantic does not say which it was.
            try:
                _model(name, [p], scope)
            except _UNUSABLE as error:
                why = f"is undefined as the program runs ({error.name})" if isinstance(error, NameError) else ""
                raise CourseError(
                    f"The tool {name} cannot take {p.name!r} from a model: its type {why or 'has no JSON form'}. "
                    "Give it another type, or bind it with functools.partial."
                ) from error
        raise


def _model(name: str, parameters: list[inspect.Parameter], scope: dict[str, Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for p in parameters:
        hint, default = hint_of(p, scope), ... if p.default is p.empty else p.default
        if p.name.startswith(("_", "model_")) or p.name == "Config" or hasattr(BaseModel, p.name):
            fields[_RENAMED + p.name] = Annotated[hint, Field(alias=p.name)], default
        else:
            fields[p.name] = hint, default
    model: type[BaseModel] = create_model(name, __config__=STRICT, **fields)
    model.model_rebuild(_types_namespace=scope)  # A local type may name another.
    schema_of(model)
    return model


class _Schemas(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        made = super().generate_inner(schema)
        return {"items": {}} | made if "prefixItems" in made else made  # Some providers want `items` of every array.


@lru_cache(maxsize=64)
def schema_of(model: type[BaseModel]) -> Any:
    return as_json(model.model_json_schema(schema_generator=_Schemas))


def read_json(text: str) -> Any:
    """A call's arguments as data. JSON has one kind of number, so 3.0 is read as 3."""
    try:
        return _numbers(from_json(text.strip().encode() or "{}"))
    except ValueError as error:
        raise ValueError(f"arguments: Invalid JSON: {getattr(error, 'reason', error)}") from None


def _numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_numbers(item) for item in value]
    if isinstance(value, float) and not isfinite(value):
        raise ValueError("a number is not finite")
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def read_arguments(model: type[BaseModel], text: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments as Python values, and as JSON that gives the same values when it is read again."""
    sent = read_json(text)
    try:
        valid = _validated(model, text.strip() or "{}")
    except ValidationError:
        valid = _validated(model, json.dumps(sent))  # With 3 for 3.0.
    written = {}
    for name, field in model.model_fields.items():
        key = field.validation_alias if isinstance(field.validation_alias, str) else name
        value = vars(valid)[name]
        if type(value) in (str, int, bool) and type(value) is field.annotation and not field.metadata:
            written[key] = value
        elif (faithful := _written(valid, name, key, sent)) is not ...:
            written[key] = faithful
    return {name.removeprefix(_RENAMED): value for name, value in vars(valid).items()}, written


def _validated(model: type[BaseModel], text: str) -> BaseModel:
    try:  # A nested model would go by its own, laxer settings if they were not given again here.
        return model.model_validate_json(text, strict=True, extra="forbid")
    except ValidationError as error:
        # Behind a validator that runs first, strict pydantic wants a Python date or tuple, which JSON cannot give.
        if all(type(fault["input"]) is _SENT_AS.get(fault["type"]) for fault in error.errors()):
            return model.model_validate_json(text, strict=False, extra="forbid")
        raise


def _written(valid: BaseModel, name: str, key: str, sent: dict[str, Any]) -> Any:
    """One argument in its standard form. If that would be read as another value: as it was sent, or `...` if unsent."""
    with suppress(TypeError, ValueError):
        [form] = as_json(valid.model_dump(include={name}, by_alias=True, round_trip=True, warnings=False)).values()
        if vars(_validated(type(valid), json.dumps(sent | {key: form})))[name] == vars(valid)[name]:
            return form
    return sent.get(key, ...)
