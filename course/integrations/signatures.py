"""Turn a function's signature into a pydantic model of its arguments."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model

from course.settings import CourseError

# Strict, so that "3" is not quietly taken for 3; extra="forbid", so that a misspelt name is not quietly dropped.
STRICT = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)
_RENAMED = "the "  # Pydantic keeps names such as `json` and `_x` for itself, so those fields go by another.


def unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    return function.func if isinstance(function, partial) else function


def arguments_model(name: str, function: Callable[..., Any]) -> type[BaseModel]:
    # What a `partial` has bound is the caller's choice, so the model can neither see it nor override it.
    bound = function.keywords if isinstance(function, partial) else {}
    try:
        hints, fields = get_type_hints(unwrapped(function), include_extras=True), dict[str, Any]()
        for p in inspect.signature(function).parameters.values():
            if p.name in bound:
                continue
            if p.name not in hints or p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY):
                raise CourseError(f"The tool {name} needs named parameters with type hints: see {p.name!r}.")
            default = ... if p.default is p.empty else p.default
            if p.name.startswith(("_", "model_")) or p.name == "Config" or hasattr(BaseModel, p.name):
                fields[_RENAMED + p.name] = Annotated[hints[p.name], Field(alias=p.name)], default
            else:
                fields[p.name] = hints[p.name], default
        return create_model(name, __config__=STRICT, **fields)
    except (PydanticUserError, NameError) as error:
        raise CourseError(f"The tool {name} has a type that is undefined, or that JSON cannot carry.") from error


def keywords(valid: BaseModel) -> dict[str, Any]:
    """Validated arguments, under the names that the function gave them."""
    return {name.removeprefix(_RENAMED): value for name, value in vars(valid).items()}
