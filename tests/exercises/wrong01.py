"""Plausible wrong answers for lesson 01: (exercise, text of the solution, what replaces it, words of the feedback)."""

WRONG = [
    ("chat", "Request(messages)", "Request(messages[-1:])", "remembers nothing"),
    ("chat", ").message)", ").text)", "turn.message"),
    ("chat", '"system"', '"user"', "system message"),
    ("invented", "word.lower() not in seen", 'word not in " ".join(sources)', "whole words"),
    ("invented", "[-.:,]", "-", "colon or comma"),
    ("invented", r"[^\W_]+(?:[-.:,][^\W_]+)*", r"[\w.:,-]+", "edge of a word"),
    ("invented", ".lower()", "", "Ignore case"),
    ("invented", "seen.add(word.lower())", "pass", "each detail once"),
    ("invented", "return details", "return sorted(details)", "order of the reply"),
    ("ask_model", "as_turn(model(request))", "model(request)", "as_turn"),
    ("ask_model", "except CourseError", "except ()", "Let a CourseError"),
    ("ask_model", "except Exception", "except BaseException", "Ctrl-C"),
    ("ask_model", "except Exception", "except OSError", "any Exception"),
    ("ask_model", '!= "stop"', '== "length"', "whole turn"),
    ("ask_model", " or turn.calls", "", "needs no text"),
    ("ask_model", ".strip()", "", "white space"),
]
