"""What OTLP's traces, metrics and logs have in common."""

from collections.abc import Iterator, Mapping
from typing import Any


def records(document: Any, signal: str, key: str) -> Iterator[tuple[str, dict[str, Any], Any]]:
    """Each record, after its service and resource. Tempo says `batches`, early exporters `instrumentationLibrary`."""
    for group in document.get(f"resource{signal}") or document.get("batches") or ():
        resource = attributes(group.get("resource") or {})
        service = str(resource.get("service.name") or "unknown")
        for scope in group.get(f"scope{signal}") or group.get(f"instrumentationLibrary{signal}") or ():
            for record in scope.get(key) or ():
                yield service, resource, record


def attributes(holder: Any) -> dict[str, Any]:
    return {each["key"]: unwrapped(each.get("value")) for each in holder.get("attributes") or ()}


def unwrapped(value: Any) -> Any:
    """OTLP wraps each value in its type, as in {"stringValue": "checkout"}."""
    return next(iter(value.values()), "") if isinstance(value, dict) else value or ""


def first(fields: Mapping[str, Any], names: tuple[str, ...]) -> str:
    """The conventions have renamed many attributes, so each is looked for under all its names."""
    for name in names:
        if name in fields and fields[name] not in (None, ""):
            return str(fields[name])
    return ""
