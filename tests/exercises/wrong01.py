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
    ("audit", "else:", "if True:", "own messages are not sources"),
    ("audit", "else:", 'elif message["role"] == "user":', "system message is a source"),
    ("audit", ", sources))", ', [m["content"] for m in messages if m["role"] != "assistant"]))', "came before"),
]
