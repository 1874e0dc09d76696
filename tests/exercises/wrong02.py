"""Plausible wrong answers for lesson 02: (exercise, text of the solution, what replaces it, words of the feedback)."""

ONE_TRY = '        if "row" in call.arguments:\n            tool(**dict(valid))\n'

WRONG = [
    ("small_record", "{field: row[field] for field in fields if field in row}", "row", "only the listed fields"),
    ("small_record", " if field in row", "", "row lacks"),
    ("small_record", "if field in row", "if row.get(field)", "Zero is a value"),
    ("small_record", 'row["id"] == wanted', 'wanted in row["id"]', "exact id"),
    ("small_record", "row[field]", "row.pop(field)", "leave the rows alone"),
    ("small_record", '{"found": False}', "None", "no such row"),
    ("dispatch", " The tools are: {', '.join(tools)}.", "", "list the tools"),
    ("dispatch", "{', '.join(tool.arguments.model_fields) or 'nothing'}", "", "name every argument"),
    ("dispatch", "dict(valid)", '__import__("json").loads(call.arguments)', "validator's values"),
    ("dispatch", "'.'.join(map(str, e['loc']))", "e['loc'][0]", "empty `loc`"),
    ("dispatch", "except Exception", "except ConnectionError", "raises KeyError"),
    ("dispatch", "{type(error).__name__}", "{error!r}", "may hold a secret"),
    ("describe", "inspect.getdoc(function)", "function.__doc__", "without its indentation"),
    ("describe", ' or ""', "", "None if there is none"),
    (
        "describe",
        "parameter.default is parameter.empty",
        "parameter.default in (parameter.empty, None)",
        "defaults too",
    ),
    ("describe", 'properties[name]["default"] = parameter.default', "pass", "Add the default"),
    ("describe", "TypeAdapter(parameter.annotation).json_schema()", '{"type": "string"}', "TypeAdapter"),
    ("describe", '"type": "object", ', "", "same keys"),
    ("dispatch", "    except ValidationError", ONE_TRY + "    except ValidationError", "the tool's own"),
]
