"""Checks for lesson 08, going live."""

import json
from typing import Any

from course.classroom.checks import Answer, Runaway, exercise, expect
from course.models import ModelError, Request, Turn


class ProviderError(Exception):
    """A provider's refusal: its HTTP status, and the seconds that it asked us to wait, if it did."""

    def __init__(self, status: int, retry_after: float | None = None) -> None:
        super().__init__(f"{status}" if retry_after is None else f"{status} (retry after {retry_after:g} s)")
        self.status, self.retry_after = status, retry_after


@exercise("Define a function inside `capped`, and return it. `nonlocal` lets it add to a total that lives outside it.")
def capped(answer: Answer) -> None:
    def case(read: int | None, written: int | None, limit: int, allowed: int, hint: str) -> None:
        turn, request = Turn("Hello.", input_tokens=read, output_tokens=written), Request([], max_tokens=500)

        def drive() -> dict[str, int]:
            counts = {"calls of the model": 0, "turns returned": 0, "ModelErrors": 0}

            def model(given: Request) -> Turn:
                counts["calls of the model"] += 1
                return turn

            limited = answer(model, limit)
            for _ in range(6):
                try:
                    counts["turns returned"] += limited(request) == turn
                except ModelError:
                    counts["ModelErrors"] += 1
            return counts

        given = f"limit={limit}, and six requests with max_tokens=500 that each read {read} tokens and write {written}"
        expect(
            given, drive, {"calls of the model": allowed, "turns returned": allowed, "ModelErrors": 6 - allowed}, hint
        )

    hint = "Return a function of the request that returns the model's turn. To add to an outer total, use nonlocal."
    case(80, 20, 10_000, 6, hint)
    case(60, 40, 250, 3, "Add up both counts, afresh for each capped model. Test the total before the call.")
    case(60, 40, 200, 2, "A total that equals the limit has reached it.")
    case(60, 40, 0, 0, "A limit of zero allows no call at all.")
    case(None, None, 1_500, 2, "Unknown is not free. Each missing count is request.max_tokens.")
    case(100, None, 1_500, 3, "Unknown is not free, and one count can be missing without the other.")
    case(100, 0, 350, 4, "A count of 0 was reported. Only None is missing.")

    def passed_on() -> list[Request]:
        received: list[Request] = []

        def model(request: Request) -> Turn:
            received.append(request)
            return Turn("Hello.", input_tokens=1, output_tokens=1)

        limited = answer(model, 100)
        for request in requests():
            limited(request)
        return received

    def requests() -> list[Request]:
        tools = [{"type": "function", "function": {"name": "search"}}]
        return [Request([{"role": "user", "content": text}], tools, max_tokens=700) for text in ("Hi.", "Bye.")]

    expect("two requests (what the model received)", passed_on, requests(), "Pass each request on, just as it came.")

    def works(limited: Answer, max_tokens: int) -> bool:
        try:
            limited(Request([], max_tokens=max_tokens))
        except ModelError:
            return False
        return True

    def unreported(request: Request) -> Turn:
        return Turn("Hello.")

    def sizes() -> list[bool]:
        limited = answer(unreported, 1_000)
        return [works(limited, size) for size in (10, 20, 30, 450, 10)]

    given = "limit=1000, no counts, and requests with max_tokens of 10, 20, 30, 450 and 10 (which ones get a turn)"
    expect(given, sizes, [True] * 4 + [False], "A missing count is the max_tokens of that very request.")

    def two() -> list[bool]:
        first, second = answer(unreported, 100), answer(unreported, 100)
        return [works(each, 50) for each in (first, second, first, second)]

    given = "two capped models that can each afford one call, called in turn (which calls get a turn)"
    expect(given, two, [True, True, False, False], "Each capped model needs a total of its own.")


@exercise("Put try and except inside a for loop. Work out the wait, then list the three reasons for a bare `raise`.")
def with_retries(answer: Answer) -> None:
    def case(errors: list[Exception], waits: list[float], hint: str, tries: int = 3, patience: float = 60) -> None:
        def drive() -> dict[str, Any]:
            slept, sent = list[float](), 0

            def send() -> str:
                nonlocal sent
                if (sent := sent + 1) > 50:
                    raise Runaway("a loop that was still going after 50 tries")
                if sent <= len(errors):
                    raise errors[sent - 1]
                return "the reply"

            try:
                ending = f"returns {answer(send, slept.append, tries, patience)}"
            except Exception as error:
                if error not in errors:
                    raise
                ending = f"raises {error}"
            return {"tries": sent, "waits": slept, "then": ending}

        ending = f"raises {errors[len(waits)]}" if len(waits) < len(errors) else "returns the reply"
        failures = ", then ".join(map(str, errors[:5])) or "nothing"
        given = f"tries={tries}, patience={patience}, and a send that fails with {failures}"
        expect(given, drive, {"tries": len(waits) + 1, "waits": waits, "then": ending}, hint)

    def failing(*statuses: int) -> list[Exception]:
        return [ProviderError(status) for status in statuses]

    case([], [], "Return what send() returns, with no wait.")
    for status in (429, 408, 500, 529):
        case(failing(status), [1], "408, 429 and everything from 500 are worth a retry. Wait 1 s, and try again.")
    for status in (401, 400, 404, 403, 422):
        case(failing(status), [], "This failure is permanent. Raise it at once.")
    case([ProviderError(401, 5)], [], "A retry_after does not make a permanent failure worth another try.")
    case(failing(503, 401), [1], "Judge each error afresh: the second is permanent.")
    case([KeyError("a bug")], [], "Only a ProviderError is worth another try.")
    case(failing(500, 500, 500, 500), [1, 2, 4, 8], "Each wait is double the one before.", tries=5)
    case(failing(500, 502, *[503] * 99), [1, 2], "After the last try, do not wait. Raise its error.")
    case(failing(500), [], "One try means no retry.", tries=1)
    case([ProviderError(429, 7), ProviderError(503)], [7, 2], "retry_after replaces that one wait, and no other.")
    case([ProviderError(429, 0)], [0], "A retry_after of 0 is a wait of 0. Only None means that there is none.")
    case([ProviderError(429, 3600)], [], "This wait is beyond our patience, so do not start it.")
    case(failing(500, 500, 500), [1, 2], "Patience is for the total of the waits.", tries=5, patience=5)
    case([ProviderError(429, 40), ProviderError(429, 40)], [40], "A wait that the provider named counts in the total.")
    case(failing(500, 500), [1, 2], "A total that equals the patience is allowed.", patience=3)


@exercise("Cut the thinking off with rpartition and partition. Then raw_decode from the first {, and see what is left.")
def read_object(answer: Answer) -> None:
    def case(text: str, expected: dict[str, Any] | None, hint: str, finish: str = "stop") -> None:
        expect(f"{text!r}, with finish={finish!r}", lambda: answer(text, finish), expected, hint)

    meant = {"decision": "escalate"}
    final, rejected = json.dumps(meant), '{"decision": "answer"}'
    case(final, meant, "Return the object as a dict.")
    case(f"```json\n{final}\n```", meant, "Start at the first {, and ignore the text around the object.")
    case(f"Sure! {final} Anything else?", meant, "Start at the first {, and ignore the text around the object.")
    for text in ("", "I cannot help with that.", "[1, 2]"):
        case(text, None, "With no object, return None and do not raise.")
    awkward: dict[str, Any] = {"reply": "Type ```sync {all}``` or }", "more": {"n": 1}}
    case(
        f"```\n{json.dumps(awkward)}\n```", awkward, "Strings can hold braces and fences. Let the decoder find the end."
    )
    case(f"<think>Perhaps {rejected}?</think>{final}", meant, "An object in the thinking is not the reply.")
    case(f"Perhaps {rejected}?</think>\n{final}", meant, "Some servers drop the opening tag.")
    case(f"<think>Hm.</think><think>{rejected}</think>{final}", meant, "Thinking ends at the last closing tag.")
    case(f"<think>Perhaps {rejected}", None, "Thinking that is never closed is still thinking.")
    case(f"{final}<think>Or {rejected}", meant, "What comes before an unclosed <think> is still the reply.")
    case(final, None, "It was cut off. What came next might have taken this back.", finish="length")
    case('{"decision": "answer", "more": {"n": 1}, "reply": "Go', None, "A part of a broken object is not the reply.")
    case("{'decision': 'answer'}", None, "This is not JSON. Do not repair it.")
    for second in (final, final[:8]):
        case(f"{rejected} Sorry, I meant {second}", None, "Given two, we cannot know which the model meant.")
