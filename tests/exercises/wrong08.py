"""Plausible wrong answers for lesson 08: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("capped", "(turn.input_tokens, turn.output_tokens)", "[turn.output_tokens]", "both counts"),
    ("capped", "spent >= limit", "spent > limit", "equals the limit"),
    ("capped", "request.max_tokens if", "0 if", "not free"),
    ("capped", "count is None", "not count", "Only None"),
    ("with_retries", "not may_pass or ", "", "permanent"),
    ("with_retries", "error.status >= 500", "error.status == 500", "everything from 500"),
    ("with_retries", "2 ** (number - 1)", "number", "double"),
    ("with_retries", "number == tries or ", "", "After the last try"),
    ("with_retries", "error.retry_after is None", "True", "retry_after replaces"),
    ("with_retries", "error.retry_after is None", "not error.retry_after", "a wait of 0"),
    ("with_retries", "waited + wait > patience", "waited > patience", "do not start it"),
    ("with_retries", "waited + wait > patience", "wait > patience", "total of the waits"),
    ("read_object", 'finish == "length"', "False", "cut off"),
    ("read_object", 'text.rpartition("</think>")[2]', 'text.split("</think>", 1)[-1]', "last closing tag"),
    ("read_object", '.partition("<think>")[0]', "", "never closed"),
    ("read_object", "except ValueError", "except json.JSONDecodeError", "do not raise"),
    ("read_object", '"{" in text[end:]', "False", "Given two"),
    ("read_object", '"{" in text[end:]', 'text.count("{") > 1', "Strings can hold braces"),
]
