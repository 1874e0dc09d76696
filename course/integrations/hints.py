"""A parameter's type hint, as people write it, in a form that pydantic can read."""

import inspect
import sys
import typing
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import is_dataclass
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import typing_extensions
from pydantic import Field
from pydantic.fields import FieldInfo


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Its hints may name what does not exist. Only those of the model's parameters are ever looked up."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def scope_of(function: Any) -> dict[str, Any]:
    """The names that a hint in quotes can mean: the module's, the class's, and those of the functions around it."""
    module, home = getattr(function, "__globals__", {}), getattr(function, "__qualname__", "")
    names: dict[str, Any] = {}
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:  # A function's locals can be found only while it runs.
        if frame.f_globals is module and home.startswith(f"{frame.f_code.co_qualname}."):
            names = {**frame.f_locals, **names}
    if cells := getattr(function, "__closure__", None):
        for name, cell in zip(function.__code__.co_freevars, cells, strict=True):
            with suppress(ValueError):  # It has no value yet.
                names[name] = cell.cell_contents
    for owner in reversed(type(getattr(function, "__self__", None)).__mro__):
        names |= {name: value for name, value in vars(owner).items() if isinstance(value, type)}
    return {**module, **names}


def hint_of(parameter: inspect.Parameter, scope: dict[str, Any]) -> Any:
    """With no hint, the type is the default's. With None for a default, None is allowed."""
    hint, default = parameter.annotation, parameter.default
    default = default.default if isinstance(default, FieldInfo) else default
    if hint is parameter.empty:
        hint = Any if default is None else type(default)
    # Locals of its own keep `typing` from reusing what the same words meant in another function.
    hint = get_type_hints(SimpleNamespace(__annotations__={"it": hint}), scope, {}, include_extras=True)["it"]
    hint = _readable(hint, scope, set())
    if default is not None or hint is Any:
        return hint
    inner, *notes = get_args(hint) if get_origin(hint) is Annotated else [hint]
    if NoneType in get_args(inner):
        return hint
    if all(isinstance(note, FieldInfo) for note in notes) and notes:  # A description belongs to the whole parameter.
        return Annotated[inner | None, *notes]
    return Union[hint, None]  # noqa: UP007


def _readable(hint: Any, scope: dict[str, Any], seen: set[Any]) -> Any:
    origin, args = get_origin(hint), get_args(hint)
    if origin is Annotated:
        notes = [Field(description=note) if isinstance(note, str) else note for note in args[1:]]
        return Annotated[_readable(args[0], scope, seen), *notes]
    if (origin or hint) in (Iterable, Collection):  # Pydantic would check an Iterable late, and only once.
        origin, args, hint = list, args or (Any,), None
    if sys.version_info < (3, 12):
        _adopt_typed_dicts(origin or hint, scope, seen)
    inner = args if origin is Literal else tuple(_readable(each, scope, seen) for each in args)
    if hint is not None and inner == args:
        return hint
    return (Union if origin is UnionType else origin)[inner if len(inner) > 1 else inner[0]]


def _adopt_typed_dicts(kind: Any, scope: dict[str, Any], seen: set[Any]) -> None:
    """Before Python 3.12 pydantic refuses a `typing.TypedDict`, so each one in `kind` points it to a twin."""
    if isinstance(kind, typing_extensions.TypeAliasType) and kind not in seen:
        seen.add(kind)
        _readable(kind.__value__, scope, seen)
    if not isinstance(kind, type) or kind in seen:
        return
    seen.add(kind)
    if not (typing_extensions.is_typeddict(kind) or is_dataclass(kind) or hasattr(kind, "_fields")):
        return
    names = scope | vars(sys.modules.get(kind.__module__, typing)) | {kind.__name__: kind}
    hints = get_type_hints(kind, localns=names, include_extras=True)
    hints = {key: _readable(hint, scope, seen) for key, hint in hints.items()}
    if typing.is_typeddict(kind):
        for key, hint in hints.items():
            if get_origin(hint) not in (typing.Required, typing.NotRequired) and key in vars(kind)["__optional_keys__"]:
                hints[key] = typing.NotRequired[hint]
        twin = typing_extensions.TypedDict(kind.__name__, hints)  # type: ignore[misc]
        twin.__doc__ = kind.__doc__
        kind.__get_pydantic_core_schema__ = lambda source, handler: handler.generate_schema(twin)  # type: ignore[attr-defined]
