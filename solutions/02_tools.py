"""Answers for lesson 02."""

import inspect

from pydantic import TypeAdapter, ValidationError


def small_record(rows, wanted, fields):
    for row in rows:
        if row["id"] == wanted:
            return {field: row[field] for field in fields if field in row}
    return {"found": False}


def describe(function):
    properties, required = {}, []
    for name, parameter in inspect.signature(function).parameters.items():
        properties[name] = TypeAdapter(parameter.annotation).json_schema()
        if parameter.default is parameter.empty:
            required.append(name)
        else:
            properties[name]["default"] = parameter.default
    parameters = {"type": "object", "properties": properties, "required": required}
    about = {"name": function.__name__, "description": inspect.getdoc(function) or ""}
    return {"type": "function", "function": {**about, "parameters": parameters}}


def dispatch(call, tools):
    if call.name not in tools:
        return {"error": f"No such tool. The tools are: {', '.join(tools)}."}
    tool = tools[call.name]
    try:
        valid = tool.arguments.model_validate_json(call.arguments)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors())
        return {"error": f"{faults}. {call.name} takes: {', '.join(tool.arguments.model_fields) or 'nothing'}."}
    try:  # A separate try, so that a fault inside the tool is never blamed on the call.
        return {"result": tool(**dict(valid))}
    except Exception as error:
        return {"error": f"The tool failed with {type(error).__name__}."}
