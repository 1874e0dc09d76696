"""Find what has a shape: keys, commands, mail addresses, card and phone numbers.

The text has no markup here, and one space or line break between words. Every repeat in a pattern is bounded or
anchored, so time stays linear in the length of the text.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import course.safety.redaction_words as words
from course.safety.redaction_labels import BARE, CLOSE, IS, QUOTED, assigned, lookalikes, number_kind
from course.safety.redaction_view import Span
from course.safety.redaction_words import CARD, EMAIL, ID, PHONE, REF, SECRET, SERIAL


def cues_in(text: str) -> set[str]:
    """A search for plain text is many times faster than a pattern, and most text holds no cue at all."""
    lower = text.lower()
    cues, raw = {cue for cue in CUES if cue in lower}, lower.encode()
    if b"0" * 9 in raw.translate(words.DIGITS_TO_ZERO, delete=words.BETWEEN_DIGITS):
        cues.add(NINE_DIGITS)
    if len(raw) >= 32 and b"a" * 32 in raw.translate(words.BASE64_TO_A):
        cues.add(LONG_WORD)
    return cues


def shaped(text: str, cues: set[str]) -> Iterator[Span]:
    for pattern in PATTERNS.values():
        if not cues.isdisjoint(pattern.cues.split()):
            for match in re.finditer(pattern.regex, text):
                if callable(pattern.finds):
                    yield from pattern.finds(match)
                else:
                    yield *match.span("value" if "value" in match.re.groupindex else 0), pattern.finds


# What a pattern alone cannot decide.


def _mail(match: re.Match[str]) -> list[Span]:
    mailbox = re.compile(MAILBOX).search(match.string, max(0, match.start() - 100), match.start())
    return [(mailbox.start(), match.end(), EMAIL)] if mailbox and mailbox[0] != "git" else []


def _lookalike(match: re.Match[str]) -> list[Span]:
    """In a password's place, a word is the password even if it looks like a mail address."""
    return lookalikes(match.string, *match.span("value"), kind=SECRET)


def _random(match: re.Match[str]) -> list[Span]:
    """Keys mix both cases with digits. So do paths and class names, but those are mostly made of words."""
    in_words = sum(map(len, re.findall(r"[A-Z]?[a-z]{3,}|/\d+/", match[0])))
    mixed = len(re.findall(r"[a-z]\d*[A-Z]", match[0])) >= 3
    in_a_link = re.search(r"https?://\S*\Z", match.string[max(0, match.start() - 200) : match.start()])
    return [(*match.span(), REF if in_a_link else SECRET)] if mixed and in_words < 0.55 * len(match[0]) else []


def _card(match: re.Match[str]) -> list[Span]:
    """The last digit of a card checks the others, which tells it from nine in ten other numbers."""
    digits = [int(digit) for digit in reversed(re.sub(r"\D", "", match[0]))]
    checks = (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
    called = _called(match)
    return [(*match.span(), CARD)] if called == CARD or (checks and called not in (ID, SERIAL)) else []


def _phone(match: re.Match[str]) -> list[Span]:
    return [(*match.span(), PHONE)] if len(re.findall(r"\d", match[0])) >= 9 and _called(match) != ID else []


def _ids(match: re.Match[str]) -> list[Span]:
    called = _called(match)
    return [(*match.span(), ID)] if called == ID or (called == SERIAL and re.search(r"\d{14}", match[0])) else []


def _called(match: re.Match[str]) -> str | None:
    return number_kind(match.string[max(0, match.start() - 40) : match.start()])


class Pattern(NamedTuple):
    cues: str  # The pattern runs only on text that holds one of these, in any case.
    regex: str
    finds: str | Callable[[re.Match[str]], list[Span]]  # A marker is for the group `value`, or for the whole match.


START = r"(?<![\w-])"
NINE_DIGITS, LONG_WORD = "<nine-digits>", "<long-word>"  # Two cues that are shapes.
GAP = r"[ .-]{1,3}"  # Between two groups of digits.
MAILBOX = r"(?:(?<![\w.%+-])|(?<=\.\.))[\w+][\w.%+'-]*\Z"
CARD_DIGITS = rf"\d{{4}}(?:(?:{GAP}\d{{4}}){{3}}|{GAP}\d{{6}}{GAP}\d{{4,5}})|\d{{14,19}}"
AREA_CODE = r"(?:\(\d{3}\) ?|[2-9]\d\d[ .-])"
NO_MORE_DIGITS = r"(?![\d-]|[ .]\d{3})"  # Or it is a series of measurements.
UNLIKE_WORDS = r"(?=[\w-]{0,60}(?:[^\W_]{16}|[\dA-Z]\w{7}))"

PATTERNS = {
    # -----BEGIN RSA PRIVATE KEY----- to its end, or to the end of a text that was cut short
    "private key": Pattern(
        "-----begin", r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z ]{0,50}-----|\Z)", SECRET
    ),
    # postgres://app:hunter2@db/orders
    "login in a URL": Pattern("://", r"://(?P<value>[^\s/:]{0,200}:(?!\d+[/?])[^\s\"]{1,200})(?=@[\w\[])", SECRET),
    # app:hunter2@tcp(db:3306)/orders
    "login in a Go address": Pattern("@tcp(", r"(?<=\w:)[^\s:]{1,100}(?=@tcp\()", SECRET),
    # https://hooks.slack.com/services/T0/B0/x, where the address is the key
    "webhook": Pattern("hooks", r"(?:hooks\.slack\.com/services/|/api/webhooks/)(?P<value>[\w/-]{20,})", SECRET),
    # eyJhbGciOi.eyJzdWIiOi.SflKxwRJ
    "web token": Pattern("eyj", rf"{START}eyJ[\w-]{{8,}}\.[\w-]{{8,}}(?:\.[\w-]+)*", SECRET),
    # sk-proj-4f9a..., ghp_16C7..., AKIAIOSF...
    "vendor's key": Pattern(
        words.PREFIX_CUE, rf"{START}(?:{words.PREFIX}){UNLIKE_WORDS}[\w-]{{12,}}(?:\.[\w-]{{12,}})*", SECRET
    ),
    # Authorization: Bearer 9f8e7d6c5b4a
    "bearer": Pattern(
        "bearer basic",
        r"\b(?i:bearer|basic)\s(?=\S{0,60}(?:[\d=]|[a-z][A-Z])|\w{20})(?P<value>[\w.~+/=-]{12,})",
        SECRET,
    ),
    # Cookie: session=abc; theme=dark
    "cookie": Pattern(
        "cookie", r"""(?i)cookie ?: ?(?P<value>[\w.-]{1,60}=[^\s"\\]+(?: [\w.-]{1,60}=[^\s"\\]+)*)""", SECRET
    ),
    # mysql -pS3cret, curl -u bob:S3cret, --password S3cret, IDENTIFIED BY 'S3cret'
    "command": Pattern(words.COMMAND_CUE, rf"(?:{words.COMMAND})(?P<value>{QUOTED}|(?!-){BARE})", assigned),
    # ana@example.com
    "mail address": Pattern(r"@ %40 \u0040 &#64;", r"@(?!\dx\.)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,}", _mail),
    # PIN 4821, the verification code is 493 021
    "short code": Pattern(
        "pin cvv cvc otp code",
        rf"""(?i){words.SHORT_CODE}{CLOSE}(?:{IS}| to| ?[=|])?\s?[#`"]?"""
        r"(?P<value>\d{3,8}(?:[ -]\d{3,4})?)(?![\w-])",
        SECRET,
    ),
    # login bob / S3cret!
    "user and password": Pattern(
        "log sign cred user",
        rf"(?i)(?=[lscu]){words.LOGIN}(?!(?:id|name|e?mail|mailto):)"
        rf"(?:\S{{1,60}} [/|] |[\w.@\[\]-]{{1,60}}[/:])(?P<value>{BARE})",
        _lookalike,
    ),
    # Tr0ub4dor&3 is my password
    "before a password": Pattern(
        words.PASSWORD_CUE,
        rf"(?i)(?<!\S)(?P<value>\S{{6,60}}+)\s(?:is|was|as)\s(?:my|the|our)(?:\s\w+)?\s(?:{words.PASSWORD})",
        _lookalike,
    ),
    # use Tr0ub4dor&3 to log in, where an address is the user's name
    "before a login": Pattern(
        "log sign",
        r"(?i)(?<!\S)\S{6,60}+(?=\sto\s(?:log|sign) ?in)",
        lambda match: lookalikes(match.string, *match.span()),
    ),
    # wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY, with no label at all
    "random text": Pattern(LONG_WORD, r"(?<![A-Za-z\d+/])[A-Za-z\d+/]{32,}={0,2}", _random),
    # "order_ids": [4111111111111111, 5555555555554444], which stay
    "list of ids": Pattern(NINE_DIGITS, r"""\[[\d\s"'\\,.+()-]{9,}""", _ids),
    # 4111 1111 1111 1111, 3782-822463-10005, 5555555555554444
    "card": Pattern(NINE_DIGITS, rf"(?=[3-6]|2[2-7]){START}(?<!\d\.)(?:{CARD_DIGITS})(?!\w|-\w{{0,12}}[a-z])", _card),
    # +44 20 7946 0958, 0044 20 7946 0958
    "international phone": Pattern(
        NINE_DIGITS, rf"(?=[+0]){START}(?:\+ ?|00(?=[1-9]\d{{0,2}} ))[1-9](?:[ ()./-]{{0,3}}\d){{7,14}}(?!\w)", _phone
    ),
    # (415) 555-0132, 415.555.0132
    "American phone": Pattern(
        NINE_DIGITS, rf"(?=[(\d]){START}(?<!\d[ .])(?:1[ .-])?{AREA_CODE}\d{{3}}[ .-]\d{{4}}{NO_MORE_DIGITS}", _phone
    ),
    # 020 7946 0958, 06 12 34 56 78, but not the date 01.02.2026
    "national phone": Pattern(
        NINE_DIGITS,
        rf"(?=[(0]){START}(?<!\d[ .:/,]){words.NO_DATE}\(?0[1-9]\d{{0,3}}\)?(?:[ .-]\d{{2,8}}){{1,4}}(?![\w:/-])",
        _phone,
    ),
    # call me on 4155550132
    "labelled phone": Pattern(
        words.PHONE_CUE, rf"(?i){words.NAMES_A_PHONE}{words.NO_DATE}(?P<value>\d(?:[ .-]?\d){{6,14}})(?!\w)", PHONE
    ),
}
CUES = {*words.LABEL_CUE.split(), *(cue for pattern in PATTERNS.values() for cue in pattern.cues.split())}
