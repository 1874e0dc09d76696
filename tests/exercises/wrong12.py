"""Plausible wrong answers for lesson 12: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("to_result", "json.dumps(shown)", "json.dumps(event)", "none of the other keys"),
    ("to_result", "if key in event", "if event.get(key)", "empty result"),
    ("to_result", 'not in ("ok", "awaiting_approval")', '!= "ok"', "proposal is no error"),
    ("respond", '"id" not in message', 'not message.get("id")', "0 is an id"),
    ("respond", 'params.get("arguments", {})', 'params["arguments"]', "left out"),
    ("respond", '"name" not in params', "False", "no name"),
    ("respond", '"name" not in params', 'params.get("name") not in [t["name"] for t in listing]', "to the dispatcher"),
    ("disagreements", "dict(arguments)", "arguments", "own copy"),
    ("disagreements", "except Exception", "except ValueError", "crashed"),
    ("disagreements", "len(set(statuses.values())) > 1", '"denied" in statuses.values()', "both refuse"),
    (
        "respond",
        'message.get("params", {})',
        'message["params"] if message["method"] == "tools/call" else {}',
        "no params at all",
    ),
    ("disagreements", "except Exception", "except KeyError", "any kind"),
]
