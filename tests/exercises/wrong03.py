"""Plausible wrong answers for lesson 03: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("unpaired", "!= 1", "== 0", "Two results for one call"),
    ("unpaired", " | strays", "", "answers no call"),
    ("unpaired", '.get("tool_calls", [])', '.get("tool_calls", [])[:1]', "every call in the turn"),
    ("read_final", "except ValueError", "except KeyError", "not JSON"),
    ("read_final", "not isinstance(draft, dict) or ", "", "need not be an object"),
    ("read_final", "set(draft) !=", "not set(draft) >=", "No other key"),
    ("read_final", "reply.strip()", "reply", "white space"),
    ("read_final", "isinstance(citations, list)", "citations is not None", "must be a list"),
    ("objections", "result if isinstance(result, list) else [result]", "[result]", "list of records"),
    ("objections", "cited - read", "[each for each in cited if each not in str(messages)]", "whole ids"),
    ("objections", "answering and incidents - cited", "incidents - cited", "Only an answer"),
    ("objections", "incidents - cited", "incidents and not incidents & cited", "every incident"),
    ("objections", '.get("result", [])', '.get("result", {})', "error is not a record"),
    ("objections", "sorted(", "list(", "sorted"),
]
