"""The live model: any provider that litellm knows, behind a deadline. Lesson 08 switches it on."""

import os
import time
import warnings
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

from course.drafts import output_schema
from course.models import Call, ModelError, Request, Turn
from course.safety.deadline import within
from course.safety.redaction import SECRET, redact
from course.settings import CourseError, flag

SECONDS = 60.0  # For one model call, with its retries. LLM_TIMEOUT changes it.
TRIES = 3
FIRST_WAIT = 1.0  # Seconds before the second try, unless the provider names its own. Each later wait doubles.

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
        send = partial(_litellm().completion, model=self.model, max_retries=0, **self._arguments(request))
        deadline, tries = time.monotonic() + self.seconds, 0
        while True:
            left, tries = max(deadline - time.monotonic(), 0), tries + 1
            try:
                # litellm's timeout restarts with every byte, so a trickle would outlast it. It only frees the socket.
                response = within(left, partial(send, timeout=left + 1))
            except TimeoutError:
                raise ModelError(f"{self.model} gave no answer within {self.seconds:g} s (LLM_TIMEOUT)") from None
            except Exception as error:
                if advice := self._setting_at_fault(error):
                    raise _wrong(advice) from None
                wait = _retry_after(error) or FIRST_WAIT * 2 ** (tries - 1)
                if tries == TRIES or not _may_pass(error) or time.monotonic() + wait >= deadline:
                    raise ModelError(f"{self.model} failed on try {tries}: {_said(error)}") from None
                time.sleep(wait)
            else:
                return _turn(response)

    def _arguments(self, request: Request) -> dict[str, Any]:
        """Nothing optional goes unasked: some providers ignore `tool_choice` or `temperature`, and some refuse them."""
        arguments: dict[str, Any] = {"messages": list(request.messages), "max_tokens": request.max_tokens}
        if self.temperature is not None:
            arguments["temperature"] = self.temperature
        if self.schema and request.form is not None:  # A reply held to a schema cannot also be a tool call.
            schema = output_schema(request.form)
            schema = schema | {"required": list(schema["properties"])}  # Or a small model leaves out its citations.
            arguments["response_format"] = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        elif request.tools:
            arguments["tools"] = list(request.tools)
        return arguments

    def _setting_at_fault(self, error: Exception) -> str | None:
        """What to change, if this failure would meet every later call too."""
        litellm, status = _litellm(), getattr(error, "status_code", None)
        try:
            key = f"{litellm.get_llm_provider(self.model)[1].upper()}_API_KEY"
        except litellm.BadRequestError:
            return f"LLM_MODEL is {self.model!r}, which names no known provider. Write it as provider/model"
        if missing := [k for k in litellm.validate_environment(self.model)["missing_keys"] if k.endswith("_API_KEY")]:
            return f"{' or '.join(missing)} is not set"  # litellm reports this as a server's error for some providers.
        if isinstance(error, litellm.UnsupportedParamsError):
            return f"LLM_MODEL cannot take tools, LLM_TEMPERATURE or LLM_SCHEMA ({_said(error)})"
        if status in (401, 403):
            return f"The provider refused the key. Check {key} ({_said(error)})"
        if status == 402:
            return f"The account behind {key} has no credit ({_said(error)})"
        if status == 404:
            return f"The provider has no model {self.model!r}. Check LLM_MODEL ({_said(error)})"
        return None


def _litellm() -> Any:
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


def _turn(response: Any) -> Turn:
    if not response.choices:
        raise ModelError("the provider's reply held no choices")
    choice, usage = response.choices[0], getattr(response, "usage", None)
    message = choice.message.model_dump(exclude_none=True)
    calls = [
        Call(
            each["function"].get("name") or "",
            each["function"].get("arguments") or "",
            each.get("id") or "",
            _without(each, "id", "type", "function", "index"),
        )
        for each in message.get("tool_calls") or ()
    ]
    read, written = getattr(usage, "prompt_tokens", None), getattr(usage, "completion_tokens", None)
    return Turn(
        message.get("content") or "",
        calls,
        choice.finish_reason if choice.finish_reason in ("length", "content_filter") else "stop",
        read or None,  # litellm writes 0 where the provider reported nothing.
        written or None,
        (read and response._hidden_params.get("response_cost")) or None,
        _without(message, "role", "content", "tool_calls"),
    )


def _without(fields: Mapping[str, Any], *ours: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in ours}


def _may_pass(error: Exception) -> bool:
    status = getattr(error, "status_code", 0)
    return status in (408, 429) or status >= 500


def _retry_after(error: Exception) -> float:
    """The seconds that the provider asked us to wait, given as a number or a date. 0 if it did not say."""
    headers = getattr(error, "litellm_response_headers", None) or {}
    value = headers.get("retry-after", "")
    try:
        return max(0, parsedate_to_datetime(value).timestamp() - time.time() if ":" in value else float(value))
    except ValueError:
        return 0


def _said(error: Exception) -> str:
    """The provider's words on one line. Some quote the key that they refused."""
    text = str(error).partition("Traceback (most recent")[0]
    for name, value in os.environ.items():
        if name.endswith(("KEY", "TOKEN", "SECRET")) and len(value.strip()) >= 8:
            text = text.replace(value.strip(), SECRET)
    return str(redact(" ".join(text.split())))[:300]


def _number(name: str, least: float, most: float) -> float | None:
    if not (value := os.environ.get(name, "").strip()):
        return None
    with suppress(ValueError):
        if least <= float(value) <= most:
            return float(value)
    raise CourseError(f"{name} is {value!r}. Set it to a number from {least:g} to {most:g}.")


def _wrong(advice: str) -> CourseError:
    return CourseError(f"{advice}. To go back offline, set USE_REAL_MODEL=0.")
