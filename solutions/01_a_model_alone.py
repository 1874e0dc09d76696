"""Answers for lesson 01."""

import re

from course.models import Request


def chat(model, instructions, lines):
    messages = [{"role": "system", "content": instructions}]
    for line in lines:
        messages.append({"role": "user", "content": line})
        messages.append(model(Request(messages)).message)
    return messages


def invented(reply, sources):
    def words(text):
        return re.findall(r"[^\W_]+(?:[-.:,][^\W_]+)*", text)  # [^\W_] is a letter or a digit.

    seen = {word.lower() for text in sources for word in words(text)}
    details = []
    for word in words(reply):
        if re.search(r"\d", word) and word.lower() not in seen:
            details.append(word)
            seen.add(word.lower())
    return details


def audit(messages, find):
    sources, found = [], []
    for message in messages:
        if message["role"] == "assistant":
            found.append(find(message["content"], sources))
        else:
            sources = [*sources, message["content"]]
    return found
