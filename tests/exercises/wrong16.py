"""Plausible wrong answers for lesson 16: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("within_scope", 'arguments["service"] == scope["service"]', 'scope["service"] in arguments["service"]', "exactly"),
    ("within_scope", "first <= start <= end <= last", "start <= last and first <= end", "overlap"),
    ("within_scope", "first <= start <= end <= last", "first <= start and end <= last", "backwards"),
    ("within_scope", "start <= end", "start < end", "ends as it starts"),
    ("within_scope", "datetime.fromisoformat", "str", "not text"),
    ("within_scope", 'arguments["service"]', 'arguments.get("service", scope["service"])', "missing argument"),
    ("within_scope", ", TypeError)", ")", "no zone"),
    ("my_redact", r"://[^\s/:@]*:[^\s/@]+@", "://.*:.*@", "port"),
    ("my_redact", r"://[^\s/:@]*:[^\s/@]+@", r"://\S+:\S+@", "no login here"),
    ("my_redact", "(?i)", "", "any case"),
    ("my_redact", r"[^\s&]+", r"\S+", "ends at &"),
    ("my_redact", "% 10 == 0", ">= 0", "fails the Luhn"),
    ("my_redact", "2 * digit - 9", "2 * digit", "take 9 off"),
    ("my_redact", r"\b", "", "longer number"),
    ("keep_only", "keep_only(value[key], inner)", "value[key]", "inside a field"),
    ("keep_only", "if key in value", "if value.get(key)", "Zero"),
    ("keep_only", "value[key], inner", "value.pop(key), inner", "Build a copy"),
    ("keep_only", "return None", "return value", "could hold anything"),
]
