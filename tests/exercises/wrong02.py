"""Plausible wrong answers for lesson 02: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("small_record", "{field: row[field] for field in fields if field in row}", "row", "only the listed fields"),
    ("small_record", " if field in row", "", "row lacks"),
    ("small_record", "if field in row", "if row.get(field)", "Zero is a value"),
    ("small_record", 'row["id"] == wanted', 'wanted in row["id"]', "exact id"),
    ("small_record", "row[field]", "row.pop(field)", "leave the rows alone"),
    ("small_record", '{"found": False}', "None", "no such row"),
    ("bad_arguments", "type(value) is not types[name]", "not isinstance(value, types[name])", "exact type"),
    ("bad_arguments", " + extra", "", "not in `types`"),
    ("bad_arguments", "for name in required", "for name in types", "may be left out"),
    ("bad_arguments", "sorted(", "list(", "sorted order"),
    ("dispatch", " The tools are: {', '.join(tools)}.", "", "list the tools"),
    ("dispatch", "{', '.join(tool.arguments.model_fields)}", "", "name every argument"),
    ("dispatch", "dict(valid)", '__import__("json").loads(call.arguments)', "validator's values"),
    ("dispatch", "'.'.join(map(str, e['loc']))", "e['loc'][0]", "empty `loc`"),
    ("dispatch", "except Exception", "except ConnectionError", "raises KeyError"),
    ("dispatch", "{type(error).__name__}", "{error!r}", "may hold a secret"),
]
