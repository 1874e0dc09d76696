"""Answers for lesson 02."""

from pydantic import ValidationError


def small_record(rows, wanted, fields):
    for row in rows:
        if row["id"] == wanted:
            return {field: row[field] for field in fields if field in row}
    return {"found": False}


def bad_arguments(arguments, types, required):
    missing = [name for name in required if name not in arguments]
    extra = [name for name in arguments if name not in types]
    # isinstance would not do: to Python, True is an int.
    mistyped = [name for name, value in arguments.items() if name in types and type(value) is not types[name]]
    return sorted(missing + extra + mistyped)


def dispatch(call, tools):
    if call.name not in tools:
        return {"error": f"No such tool. The tools are: {', '.join(tools)}."}
    tool = tools[call.name]
    try:
        valid = tool.arguments.model_validate_json(call.arguments)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors())
        return {"error": f"{faults}. {call.name} takes: {', '.join(tool.arguments.model_fields)}."}
    try:  # A separate try, so that a fault inside the tool is never blamed on the call.
        return {"result": tool(**dict(valid))}
    except Exception as error:
        return {"error": f"The tool failed with {type(error).__name__}."}
