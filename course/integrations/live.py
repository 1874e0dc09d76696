"""The live model: any provider that litellm knows, behind a deadline. Lesson 08 switches it on."""

import os
import re
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from course.integrations.failures import Failure
from course.integrations.history import MARK, calls_as_text, has_thinking, sendable, without, without_thinking
from course.integrations.strict import response_format
from course.models import Call, Message, ModelError, Request, Turn
from course.safety.deadline import within
from course.safety.vault import PLACEHOLDER
from course.settings import CourseError, flag

SECONDS = 60.0  # For one model call, with its retries. LLM_TIMEOUT changes it.
TRIES = 3
FIRST_WAIT = 1.0  # Seconds before the second try, unless the provider names its own. Each later wait doubles.
TOO_SLOW = "(LLM_TIMEOUT). Try again, or raise it: a local model may need LLM_TIMEOUT=300."
PLACEHOLDERS = (
    "A numbered email or phone in square brackets stands for a real one that the system holds. "
    "Copy it exactly, brackets included, into calls and replies, and the real one is put in its place."
)

# Without these, importing litellm fetches files from the internet and loads any .env file that it finds.
_SWITCHES = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_LOG": "ERROR",  # Its lower levels go to standard output, where they would spoil --json.
}


class Live:
    """The model that LLM_MODEL names. A wrong setting raises `CourseError`, and any other failure `ModelError`."""

    def __init__(self) -> None:
        self.model = os.environ.get("LLM_MODEL", "").strip()
        if not self.model:
            raise _wrong("LLM_MODEL is not set. Set it to a litellm model id, written provider/model")
        self.seconds, self.schema = _number("LLM_TIMEOUT", 0.1, 86_400) or SECONDS, flag("LLM_SCHEMA")
        self.temperature = _number("LLM_TEMPERATURE", 0, 2)
        self.name = f"live {self.model}{' (schema)' if self.schema else ''}"

    def __call__(self, request: Request) -> Turn:
        send = partial(load_litellm().completion, model=self.model, max_retries=0)
        deadline, tries = time.monotonic() + self.seconds, 0
        while True:
            left, tries = max(deadline - time.monotonic(), 0), tries + 1
            arguments, mark = self._arguments(request)
            try:
                # litellm's timeout restarts with every byte, so a trickle would outlast it. It only frees the socket.
                response = within(left, partial(send, timeout=left + 1, **arguments))
            except TimeoutError:
                raise ModelError(f"{self.model} gave no answer within {self.seconds:g} s {TOO_SLOW}") from None
            except Exception as error:
                failure = Failure(error)
                if failure.filtered:
                    return Turn(finish="content_filter")
                if advice := self._setting_at_fault(failure):
                    raise _wrong(advice) from None
                if failure.refuses_the_history and has_thinking(request.messages):
                    request = replace(request, messages=without_thinking(request.messages))
                    continue
                wait = failure.wait or FIRST_WAIT * 2 ** (tries - 1)
                if tries >= TRIES or not failure.may_pass or time.monotonic() + wait >= deadline:
                    raise ModelError(f"{self.model} failed on try {tries} ({failure}). {failure.advice}.") from None
                time.sleep(wait)
            else:
                return _turn(response, mark)

    def _arguments(self, request: Request) -> tuple[dict[str, Any], str]:
        """What to send, and the mark for any thinking in the reply.

        Nothing optional goes unasked: some providers ignore `tool_choice` or `temperature`, and some refuse them.
        """
        arguments: dict[str, Any] = {"max_tokens": request.max_tokens}
        messages, tools, mark = _explaining_placeholders(request.messages), request.tools, ""
        withheld = () if "bedrock" in self.model else request.withheld  # Bedrock has no `tool_choice` of none.
        if self.temperature is not None:
            arguments["temperature"] = self.temperature
        if self.schema and request.form is not None:  # A reply held to a schema cannot also be a tool call.
            arguments["response_format"], tools, withheld = response_format(request.form), (), ()
        if self.model.startswith("anthropic/") or "claude" in self.model.lower():
            if withheld and not tools and has_thinking(sendable(messages, withheld)[0]):
                arguments["tool_choice"], tools = "none", withheld  # The thinking was signed with these tools.
            messages, mark = sendable(messages if tools else calls_as_text(messages), tools)
        else:
            messages = [without(message, MARK) for message in messages]
        return arguments | {"messages": messages} | ({"tools": list(tools)} if tools else {}), mark

    def _setting_at_fault(self, failure: Failure) -> str | None:
        """What to change, if this failure would meet every later call too."""
        litellm = load_litellm()
        try:
            key = f"{litellm.get_llm_provider(self.model)[1].upper()}_API_KEY"
        except litellm.BadRequestError:
            return f"LLM_MODEL is {self.model!r}, which names no known provider. Write it as provider/model"
        if missing := [k for k in litellm.validate_environment(self.model)["missing_keys"] if k.endswith("_API_KEY")]:
            return f"{' or '.join(missing)} is not set"  # litellm reports this as a server's error for some providers.
        if isinstance(failure.error, litellm.UnsupportedParamsError):
            return f"LLM_MODEL cannot take tools, LLM_TEMPERATURE or LLM_SCHEMA ({failure})"
        if failure.message.endswith("does not support tools"):  # Ollama gives this no code.
            return f"LLM_MODEL cannot call tools. Change it, or set LLM_SCHEMA=1 for an agent with a form ({failure})"
        if advice := failure.about_the_account(key):
            return f"{advice} ({failure})"
        if failure.status == 404:
            return f"The provider has no model {self.model!r}. Check LLM_MODEL ({failure})"
        return None


def _explaining_placeholders(messages: Sequence[Message]) -> list[Message]:
    """Unless it is told, a model may take a placeholder for a blank, and ask the user to fill it in."""
    if not any(re.search(PLACEHOLDER, str(message.get("content"))) for message in messages):
        return list(messages)
    if messages[0]["role"] != "system":
        return [{"role": "system", "content": PLACEHOLDERS}, *messages]
    return [{**messages[0], "content": f"{messages[0]['content']}\n\n{PLACEHOLDERS}"}, *messages[1:]]


def load_litellm() -> Any:
    """Import litellm, which takes seconds and which the offline course does without."""
    for name, value in _SWITCHES.items():
        os.environ.setdefault(name, value)
    try:
        import litellm
    except ImportError:
        raise _wrong("A live model needs litellm. Run: pip install 'litellm>=1.115'") from None
    litellm.suppress_debug_info = True  # Or it prints to standard output on every error.
    warnings.filterwarnings("ignore", ".*`ReadOnly` qualifier")  # About its own types, on the first Gemini call.
    return litellm


def _turn(response: Any, mark: str) -> Turn:
    if not response.choices:
        raise ModelError("The provider's reply held no turn. Try again, or check LLM_MODEL and any _API_BASE setting.")
    choice, usage = response.choices[0], getattr(response, "usage", None)
    message = choice.message.model_dump(exclude_none=True)
    calls = [
        Call(
            each["function"].get("name") or "",
            each["function"].get("arguments") or "",
            each.get("id") or "",
            without(each, "id", "type", "function", "index"),
        )
        for each in message.get("tool_calls") or ()
    ]
    read, written = getattr(usage, "prompt_tokens", None), getattr(usage, "completion_tokens", None)
    finish = "content_filter" if message.get("refusal") else choice.finish_reason
    if (getattr(choice, "provider_specific_fields", None) or {}).get("native_finish_reason") == "MAX_TOKENS":
        finish = "length"  # When Gemini's turn holds a call, litellm says `tool_calls` however it ended.
    return Turn(
        message.get("content") or "",
        calls,
        finish if finish in ("length", "content_filter") else "stop",
        read or None,  # litellm writes 0 where the provider reported nothing.
        written or None,
        (read and response._hidden_params.get("response_cost")) or None,
        without(message, "role", "content", "tool_calls") | ({MARK: mark} if mark and has_thinking([message]) else {}),
    )


def _number(name: str, least: float, most: float) -> float | None:
    if not (value := os.environ.get(name, "").strip()):
        return None
    with suppress(ValueError):
        if least <= float(value) <= most:
            return float(value)
    raise CourseError(f"{name} is {value!r}. Set it to a number from {least:g} to {most:g}.")


def _wrong(advice: str) -> CourseError:
    return CourseError(f"{advice}. To go back offline, set USE_REAL_MODEL=0.")
