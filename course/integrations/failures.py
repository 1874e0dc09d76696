"""Read a provider's error: is it the account, a filter or a passing fault, and how long should we wait?"""

import json
import os
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from course.safety.redaction import SECRET, redact

# A status is not enough: an empty account can be a 400 or a 429, and a dead key a 400. These are the body's own codes.
NO_CREDIT = {"insufficient_quota", "billing_hard_limit_reached", "enforced_spend_limit_reached", "BILLING_DISABLED"}
DEAD_KEY = {"invalid_api_key", "API_KEY_INVALID"}
FILTERED = {"content_filter", "content_policy_violation"}
# Anthropic and Gemini give these no code of their own. Only a message's opening counts: the rest can quote a request.
NO_CREDIT_OPENINGS = ("Your credit balance is too low", "You have reached your specified", "Your prepayment credits")
DEAD_KEY_OPENINGS = ("This organization has been disabled", "API key not valid", "API key expired")


class Failure:
    """One failed try, as the provider told it."""

    def __init__(self, error: Exception) -> None:
        self.error, self.status = error, getattr(error, "status_code", 0)
        body = _body(error)
        self.message = str(body.get("message", ""))
        self.details = _objects(body.get("details"))
        keys = "code", "type", "status", "reason", "error_code"
        self.codes = {str(each[key]) for each in (body, *self.details) for key in keys if key in each}

    def about_the_account(self, key: str) -> str | None:
        """What to change, if it is the key or what stands behind it."""
        if self.status == 402 or self.codes & NO_CREDIT or self.message.startswith(NO_CREDIT_OPENINGS):
            return f"The account behind {key} has no credit, or has reached its spending limit"
        if self.status in (401, 403) or self.codes & DEAD_KEY or self.message.startswith(DEAD_KEY_OPENINGS):
            return f"The provider refused the key. Check {key}"
        if "FAILED_PRECONDITION" in self.codes:
            return f"The provider does not serve the account behind {key}. Check its billing and its region"
        quotas = (quota for each in self.details for quota in _objects(each.get("violations")))
        if any("PerDay" in str(quota.get("quotaId")) for quota in quotas):
            return f"The account behind {key} has no quota left today. Add credit, or change LLM_MODEL"
        return None

    @property
    def filtered(self) -> bool:
        return bool(self.codes & FILTERED)

    @property
    def refuses_the_history(self) -> bool:
        """It objects to signed thinking, or to the `tool_choice` that goes with that."""
        return self.status == 400 and ("thinking" in self.message or "tool_choice" in self.message)

    @property
    def may_pass(self) -> bool:
        return bool(self.status in (408, 429) or self.status >= 500)

    @property
    def wait(self) -> float:
        """The seconds that the provider asked us to wait, in a header or, from Gemini, in the body. 0 if it did not."""
        headers = getattr(self.error, "litellm_response_headers", None) or {}
        delays = (str(each["retryDelay"]).removesuffix("s") for each in self.details if "retryDelay" in each)
        value = headers.get("retry-after") or next(delays, "")
        try:
            return max(0, parsedate_to_datetime(value).timestamp() - time.time() if ":" in value else float(value))
        except ValueError:
            return 0

    @property
    def advice(self) -> str:
        if self.status == 429:
            return (
                "This is a rate limit. Wait, send fewer requests at once, or raise LLM_TIMEOUT to allow a longer wait"
            )
        if self.status == 408:
            return "Try again, or raise LLM_TIMEOUT"
        if not self.message:
            return "No readable reply came. Check the network, and that any _API_BASE setting points at a running API"
        if self.may_pass:
            return "Try again later, or change LLM_MODEL"
        return "Shorten the message if it is too long, or else check LLM_MODEL and LLM_SCHEMA"

    def __str__(self) -> str:
        """The provider's words on one line. Some quote the key that they refused."""
        text = self.message or str(self.error).partition("Traceback (most recent")[0]
        for name, value in os.environ.items():
            if name.endswith(("KEY", "TOKEN", "SECRET")) and len(value.strip()) >= 8:
                text = text.replace(value.strip(), SECRET)
        return (f"{self.status}: " if self.message else "") + str(redact(" ".join(text.split())))[:300]


def _body(error: BaseException | None) -> dict[str, Any]:
    """The error object that came over the wire. For some providers, litellm keeps it only on an earlier exception."""
    while error is not None:
        with suppress(AttributeError, LookupError, RuntimeError, ValueError):
            said = _objects(json.loads(error.response.text))[0]  # type: ignore[attr-defined]
            said = said.get("error", said)
            return said if isinstance(said, dict) else {"message": said}
        error = error.__context__
    return {}


def _objects(value: Any) -> list[dict[str, Any]]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
