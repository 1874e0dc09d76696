"""Checks for lesson 01, a model alone."""

from typing import Any

from course.classroom.checks import Answer, Runaway, exercise, expect
from course.models import Call, Message, ModelError, Request, Turn
from course.settings import CourseError


def _messages(*pairs: tuple[str, str]) -> list[Message]:
    return [{"role": role, "content": content} for role, content in pairs]


@exercise("Keep one list. Inside a `for` over the lines, append to it twice: the user's message, then `turn.message`.")
def chat(answer: Answer) -> None:
    def talk(instructions: str, lines: list[str]) -> dict[str, list[Any]]:
        sent: list[list[str]] = []

        def model(request: Request) -> Turn:
            sent.append([message["content"] for message in request.messages])
            if len(sent) > 50:
                raise Runaway("a chat that was still going after 50 model calls")
            return Turn(f"Reply {len(sent)}.")

        return {"returned": answer(model, instructions, lines), "sent": sent}

    expect(
        "the instructions 'Be brief.' and no lines",
        lambda: talk("Be brief.", [])["returned"],
        _messages(("system", "Be brief.")),
        "Return a list that starts with a system message holding the instructions.",
    )
    expect(
        "the instructions 'Be kind.' and the line 'Hello.'",
        lambda: talk("Be kind.", ["Hello."])["returned"],
        _messages(("system", "Be kind."), ("user", "Hello."), ("assistant", "Reply 1.")),
        "Add a user message for the line, then the model's own message: `turn.message`.",
    )
    expect(
        "the lines 'A' and 'B' (the contents of each request)",
        lambda: talk("Be kind.", ["A", "B"])["sent"],
        [["Be kind.", "A"], ["Be kind.", "A", "Reply 1.", "B"]],
        "The model remembers nothing. Ask it once for each line, with the whole conversation so far.",
    )
    expect(
        "the lines 'A', 'A' and 'B' (the contents of the list that you return)",
        lambda: [message["content"] for message in talk("Be kind.", ["A", "A", "B"])["returned"]],
        ["Be kind.", "A", "Reply 1.", "A", "Reply 2.", "B", "Reply 3."],
        "Return every message, in the order in which it was said.",
    )


@exercise(
    r"Split the reply and the sources with one pattern: a run such as [A-Za-z0-9]+, then any number of (?:joiner run). "
    "Keep the sources' words in a set, in lower case."
)
def invented(answer: Answer) -> None:
    def case(reply: str, sources: list[str], expected: list[str], hint: str) -> None:
        expect(f"{reply!r}, with sources {sources}", lambda: answer(reply, list(sources)), expected, hint)

    case("Wait 20 minutes", ["Sync is late"], ["20"], "Return a list of the new words that have a digit in them.")
    case("Wait 20 minutes", ["Hello", "It takes 20 minutes"], [], "A detail in any one of the sources is supported.")
    case("Wait 10 minutes", ["code 1", "0 left"], ["10"], "The end of one source does not join the start of the next.")
    case("See INC-77 now", [], ["INC-77"], "A hyphen joins the parts of one word.")
    for word in ("4.2", "10:30", "7,800", "v1.2.3"):
        case(f"It is {word} now", [], [word], "A full stop, colon or comma joins runs too, any number of times.")
    case("Wait 10 minutes", ["I am C-102"], ["10"], "Compare whole words: 10 is not supported by C-102.")
    for part in ("INC-4", "42"):
        case(f"See {part} now", ["See INC-42"], [part], "Compare whole words: a part of one is no support.")
    case("It is INC-42.", ["INC-42 is open"], [], "Punctuation at the edge of a word is not part of it.")
    case("See (KB-7), or INC-42", ['{"id": "INC-42"}'], ["KB-7"], "Punctuation is not part of a source's words either.")
    case("Hello C-102 and c-104", ["c-102 and C-104"], [], "Ignore case, in the reply and in the sources.")
    case("Try 9 or 3 or 5", [], ["9", "3", "5"], "Keep the order of the reply.")
    case("INC-9 is inc-9 is INC-9", [], ["INC-9"], "List each detail once, as it first appears.")


@exercise("Put only the call of the model in a `try`, with `except CourseError: raise` first. Then look at the turn.")
def ask_model(answer: Answer) -> None:
    request, sent = Request(_messages(("user", "Hello."))), list[Request]()

    def outcome(step: Any) -> Any:
        def model(given: Request) -> Any:
            sent.append(given)
            if isinstance(step, BaseException):
                raise step
            return step

        sent.clear()
        try:
            return answer(model, request)
        except (ModelError, CourseError, KeyboardInterrupt) as error:
            return f"raises {type(error).__name__}"

    def case(given: str, step: Any, expected: Any, hint: str) -> None:
        expect(f"a model that {given}", lambda: outcome(step), expected, hint)
        expect(f"a model that {given} (its requests)", lambda: sent, [request], "Send the request as it is, once.")

    case("returns a turn", Turn("Hi.", input_tokens=9), Turn("Hi.", input_tokens=9), "Return a good turn as it is.")
    case("returns plain text", "Hi.", Turn("Hi."), "Pass what the model returns through `as_turn`.")
    asking = Turn(calls=[Call("look")])
    case("asks for a tool, and says nothing", asking, asking, "A turn with calls needs no text.")
    for error in (ConnectionError("down"), KeyError("choices")):
        case(f"raises {error!r}", error, "raises ModelError", "Turn any Exception from the model into a ModelError.")
    for stopper in (CourseError("LLM_MODEL is not set"), KeyboardInterrupt()):
        hint = "Let a CourseError through, and Ctrl-C too: catch no more than Exception."
        case(f"raises {stopper!r}", stopper, f"raises {type(stopper).__name__}", hint)
    for finish in ("length", "content_filter"):
        for turn in (Turn("You can safely", finish=finish), Turn(calls=asking.calls, finish=finish)):
            case(f"returns {turn}, ending on {finish}", turn, "raises ModelError", 'Only "stop" is a whole turn.')
    for text in ("", " \n"):
        case(f"says {text!r}", Turn(text), "raises ModelError", "A turn with no calls, and only white space, is empty.")
