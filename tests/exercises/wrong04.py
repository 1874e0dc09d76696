"""Plausible wrong answers for lesson 04: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("fingerprint", "json.dumps(arguments, sort_keys=True)", "call.arguments", "how it is spaced"),
    ("fingerprint", ", sort_keys=True", "", "order of the keys"),
    ("fingerprint", "return call.name,", "return", "tool's name"),
    ("fingerprint", "defaults | json.loads(call.arguments)", "json.loads(call.arguments) | defaults", "win over"),
    ("fingerprint", "json.dumps(arguments, sort_keys=True)", "tuple(sorted(arguments.items()))", "lists and objects"),
    ("careful_loop", "[] if last else schemas", "schemas", "has no tools"),
    ("careful_loop", "if not last:", "if True:", "Do not run the last turn's calls"),
    ("careful_loop", "turn.message, ", "", "model's own message"),
    ("careful_loop", "number in range(1, limit + 1)", "number in range(10**9)", "within the limit"),
    ("look_up", "for call in calls", "for call in list(calls)", "before you ask for the next"),
    ("look_up", '"role": "user"', '"role": "tool"', "role"),
    ("look_up", '"error" in outcome', 'not outcome.get("result")', "may be None"),
    ("look_up", "failed.append(call.name)", "failed.append(call.name)\n            break", "does not stop"),
    ("look_up", "**outcome}", "**use(call)}", "once"),
]
