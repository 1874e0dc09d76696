"""What plays the model offline. It sees the context that a model would see, and reports what code measured."""

from course.context import data_in
from course.models import Request, Step, final


def plan(request: Request) -> Step:
    state = data_in(request.messages)[-1]
    measured = state["measured"]
    return final("answer", "", list(state["evidence"]), cause=measured["cause"], confidence=measured["confidence"])
