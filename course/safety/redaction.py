"""Replace secrets and personal data with markers, before a model or a file sees them. Lesson 16 tests its limits.

A secret is found by its shape (a card number, an API key) or by its label ("my password is ..."). What has neither is
missed: names, street addresses, a password that nothing announces. Every repeat in a pattern is bounded or anchored,
so time stays linear in the length of the text.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import course.safety.redaction_words as words

SECRET, CARD, EMAIL, PHONE = "[secret]", "[card]", "[email]", "[phone]"
LONG = 20_000  # Characters. In longer text, the slow patterns are tried only where they could start.


def redact(value: Any, name: Callable[[str, Any], str] | None = None) -> Any:
    """A copy of any JSON value, with markers in place of secrets, card numbers, mail addresses and phone numbers."""
    if isinstance(value, str):
        hidden = _short_text(value) if len(value) < 80 else _text(value)
        return _named(value, hidden, name) if name and hidden != value else hidden
    if isinstance(value, dict):
        copy: dict[Any, Any] = {}
        for key, item in value.items():
            shown = redact(key, name)
            while shown in copy:  # Two addresses stay two keys.
                shown = f"{shown} {len(copy)}"
            label = value.get("name", value.get("key")) if key == "value" else key  # {"name": "PWD", "value": ...}
            marker = isinstance(label, str) and _marker_for(label)
            if marker and _fits(marker, item):
                copy[shown] = name("phone", item) if name and marker == PHONE else marker
            else:
                copy[shown] = redact(item, name)
        return copy
    if isinstance(value, list | tuple):
        return [redact(item, name) for item in value]
    if isinstance(value, int) and 10**13 < value < 10**19 and _text(str(value)) == CARD:
        return CARD
    return value


def _named(text: str, hidden: str, name: Callable[[str, Any], str]) -> str:
    pieces = re.split(r"(\[(?:secret|card|email|phone)\])", hidden)
    if match := re.fullmatch("(?s)" + "(.+?)".join(map(re.escape, pieces[::2])), text):
        for index, real in enumerate(match.groups()):
            if (marker := pieces[2 * index + 1]) in (EMAIL, PHONE) and real != marker:
                pieces[2 * index + 1] = name(marker[1:-1], real)
    return "".join(pieces)


def _text(text: str) -> str:
    if not text.isascii():
        text = text.encode(errors="replace").decode()  # Half of a surrogate pair can be neither printed nor sent.
    if (hidden := _once(text)) == text:
        return text
    return _again(hidden) if len(text) < LONG else re.sub(MARKED_LINES, lambda lines: _again(lines[0]), hidden)


def _again(text: str) -> str:
    """A short marker can bring a second secret within reach of a label, so look again."""
    for _ in range(3):
        before, text = text, _once(text)
        if text == before:
            break
    return text


def _once(text: str) -> str:
    cues = _cues_in(text)
    for pattern in PATTERNS.values() if cues else ():
        if not cues.isdisjoint(pattern.cues.split()):
            slow = pattern.starts and len(text) >= LONG
            text = _at_starts(pattern, text) if slow else re.sub(pattern.regex, pattern.replacement, text)
    return text


def _at_starts(pattern: "Pattern", text: str) -> str:
    """What `re.sub` gives, without trying the pattern at every character."""
    lower = text.replace("İ", "i").lower()  # The one letter that would become two, and shift all that follows.
    places = sorted(found.start() for word in pattern.starts.split() for found in re.finditer(re.escape(word), lower))
    match_at, replacement = re.compile(pattern.regex).match, pattern.replacement
    pieces, done, tried = list[str](), 0, 0
    for place in places:
        for start in range(max(place - pattern.reach, tried), place + 1):
            tried = start + 1
            if match := match_at(text, start):
                pieces += text[done:start], replacement(match) if callable(replacement) else match.expand(replacement)
                done = tried = match.end()
                break
    return "".join([*pieces, text[done:]])


_short_text = lru_cache(4096)(_text)  # A table repeats its field names, and many of its values, in every row.


def _cues_in(text: str) -> set[str]:
    """A search for plain text is many times faster than a pattern, and most text holds no cue at all."""
    lower = text.lower()
    cues, raw = {cue for cue in CUES if cue in lower}, lower.encode()
    if b"0" * 9 in raw.translate(words.DIGITS_TO_ZERO, delete=words.BETWEEN_DIGITS):
        cues.add(NINE_DIGITS)
    if b"a" * 32 in raw.translate(words.BASE64_TO_A):
        cues.add(LONG_WORD)
    return cues


@lru_cache(4096)
def _marker_for(field: str) -> str | None:
    """In a record, a field's name can say what its value is."""
    name = field[-60:].lower()
    if not any(cue in name for cue in f"{LABELS} {words.FIELD_CUE}".split()):
        return None
    if re.search(rf"(?:{PASSWORD}|{KEY}|{words.SECRET_FIELD})$", name):
        return SECRET
    return PHONE if re.search(rf"{words.PHONE_FIELD}$", name) else None


def _fits(marker: str, item: Any) -> bool:
    """`has_password: true` and `mobile: "iOS"` give nothing away."""
    return bool(item) and item is not True and (marker == SECRET or sum(map(str.isdigit, str(item))) >= 7)


# What a pattern alone cannot decide.


def _is_prose(word: str) -> bool:
    return word.lower() in words.ORDINARY or bool(re.fullmatch(words.ORDINARY_SHAPE, word.lower()))


def _looks_secret(word: str) -> bool:
    """It mixes letters with digits or symbols, and is not an id, a version, a time or a file."""
    mixed = not word.isalpha() and re.search(r"[^\W\d_]", word) and re.search(r"\d|[!#$%^&@*]\w|\w[#$%^&@]", word)
    return bool(mixed) and not re.fullmatch(words.HARMLESS, word) and not re.fullmatch(words.PLACEHOLDER, word)


def _assigned(match: re.Match[str]) -> str:
    """After `password=`, anything but a placeholder is the secret. Quotes stay, so that JSON stays JSON."""
    quote = re.match(r"""\\"|["'“‘`{]""", match["value"])
    value = match["value"][quote.end() : -quote.end()] if quote else match["value"]
    in_a_sentence = re.search(r"\w $", match["label"])  # It says the password is "incorrect".
    if re.fullmatch(words.PLACEHOLDER, value) or (in_a_sentence and value.lower() in words.ORDINARY):
        return match[0]
    return match["label"] + match["value"].replace(value, SECRET, 1)


def _announced(match: re.Match[str]) -> str:
    """`my password is sunshine` gives a secret away, in one word or several. `my password is wrong` does not."""
    first, *rest = match["value"].split(" ")
    word = first.rstrip(".,;:)")
    if re.fullmatch(words.PLACEHOLDER, word):
        return match[0]
    phrase = [word]
    while first.isalpha() and rest and not _is_prose(rest[0]):
        phrase.append(rest.pop(0))
    instruction = ":" in match["label"] and word.istitle() and word.isalpha() and rest and rest[0] in words.AFTER_A_VERB
    if instruction or word.lower() in words.GRAMMAR or (_is_prose(word.rstrip("!?")) and len(phrase) < 4):
        return match[0]
    return match["label"] + SECRET + match["value"][len(" ".join(phrase)) :]


def _hide_lookalikes(text: str, shortest: int) -> str:
    """Hide each word that looks like a secret, unless the word before it says that it is something else."""

    def hide(match: re.Match[str]) -> str:
        word = (match["word"] or "").rstrip(".,;:)")
        return SECRET + match[0][len(word) :] if len(word) >= shortest and _looks_secret(word) else match[0]

    return re.sub(rf"""(?i:{words.NAMES_AN_ID})\S+|\\[nrt]|(?P<word>[^\s"'`“”‘’(\[\]\\=]+)""", hide, text)


def _random(match: re.Match[str]) -> str:
    """Keys mix both cases with digits. So do paths and class names, but those are mostly made of words."""
    in_words = sum(map(len, re.findall(r"[A-Z]?[a-z]{3,}", match[0])))
    return SECRET if len(re.findall(r"[a-z]\d*[A-Z]", match[0])) >= 3 and in_words < 0.55 * len(match[0]) else match[0]


def _card(match: re.Match[str]) -> str:
    """The last digit of a card checks the others, which tells it from nine in ten other numbers."""
    digits = [int(digit) for digit in reversed(re.sub(r"\D", "", match[0]))]
    checks = (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
    before = match.string[max(0, match.start() - 30) : match.start()]
    return CARD if re.search(words.NAMES_A_CARD, before) or (checks and not _is_named(match)) else match[0]


def _phone(match: re.Match[str]) -> str:
    return PHONE if len(re.findall(r"\d", match[0])) >= 9 and not _is_named(match) else match[0]


def _is_named(match: re.Match[str]) -> bool:
    """Whether the words just before a number call it an order, an invoice or the like."""
    return bool(re.search(rf"(?i){words.NAMES_A_NUMBER}", match.string[max(0, match.start() - 30) : match.start()]))


# The patterns, in the order in which they run.


class Pattern(NamedTuple):
    cues: str  # The pattern runs only on text that holds one of these, in any case.
    regex: str
    replacement: str | Callable[[re.Match[str]], str]
    starts: str = ""  # For a slow pattern: every match starts with one of these, in any case,
    reach: int = 0  # or at most this many characters before one.


MARKED_LINES = r"(?m)^(?:.*\[(?:secret|card|email|phone)\].*\s*)+.*"  # With the next, where a label's value may be.
START = r"(?:(?<![\w\\-])|(?<=\\[nrt]))"  # A word starts here, perhaps after an escaped line break in JSON.
NINE_DIGITS, LONG_WORD = "<nine-digits>", "<long-word>"  # Two cues that are shapes.
GAP = r"[ \xa0.–-]{1,3}"  # Between two groups of digits.
QUOTED = r"""\\"[^"\n]{1,200}?\\"|"(?:[^"\\\n]|\\.){1,4000}"|'[^'\n]{1,4000}'|[“‘`][^”’`\n]{1,200}[”’`]"""
BARE = r"""(?:[^\s"\\]|\\(?![nrt"]))+"""
IS = r"(?: (?:for|to|on|of)(?: \S{1,40}){1,5}?)?(?: (?:is|was|ist|es|est)(?: now| still| set to)?:?|'s| ?:| -+>?)"
PASSWORD, KEY = rf"(?:{words.PASSWORD})", rf"(?:{words.KEY})"
LABEL = rf"(?:{PASSWORD}|{words.NAMED_KEY})"  # Sure to mean a secret, even in a sentence.
LABELS = f"{words.PASSWORD_CUE} {words.KEY_CUE}"
LABEL_STARTS = f"{words.PASSWORD_START} {words.KEY_START}"
# What joins a name to its value in YAML, JSON, code or XML.
EQUALS = r"""(?:"?,?\s{1,20}"?value"?: ?|\\?["']\]? ?(?:=>|[:=]) ?(?=\\?["'])| ?=>? (?=\S)|=|>(?=[^<]{1,200}</))"""
SETTING = r"""\{[^}\n]{1,200}\}|(?:(?![;&][\w ]{1,30}=|[;,)]?(?:\s|$)|</|\\[nrt"])[^"])+"""  # Up to the next one.
MORE_WORDS = rf"(?: (?!{PASSWORD})[^\W\d_]+(?![\w'’=:@-])){{0,24}}"  # Perhaps the rest of a passphrase.
MAILBOX = r"(?:(?<![\w.%+\\-])|(?<=\\[nrt])|(?<=\.\.))(?!git@)[\w+][\w.%+'-]{0,99}"
DOMAIN = r"(?!\dx\.)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,}"
CARD_DIGITS = rf"\d{{4}}(?:(?:{GAP}\d{{4}}){{3}}|{GAP}\d{{6}}{GAP}\d{{4,5}})|\d{{14,19}}"
AREA_CODE = r"(?:\(\d{3}\) ?|[2-9]\d\d[ .–-])"
NO_MORE_DIGITS = r"(?![\d-]|[ .]\d{3})"  # Or it is a series of measurements.
UNLIKE_WORDS = r"(?=[\w-]{0,60}(?:[^\W_]{16}|[\dA-Z]\w{7}))"
NO_DATE = r"(?!\d{4}-\d\d-\d\d|\d\d\W\d\d\W(?:19|20)\d\d)"

PATTERNS = {
    # -----BEGIN RSA PRIVATE KEY----- to its end, or to the end of a text that was cut short
    "private key": Pattern(
        "-----begin", r"(?s)-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z ]{0,50}-----|\Z)", SECRET
    ),
    # postgres://app:hunter2@db/orders
    "login in a URL": Pattern("://", r"(?<=://)[^\s/:@]{0,200}:(?!\d+[/?])[^\s\"]{1,200}(?=@[\w\[])", SECRET),
    # app:hunter2@tcp(db:3306)/orders
    "login in a Go address": Pattern("@tcp(", r"(?<=\w:)[^\s:]{1,100}(?=@tcp\()", SECRET),
    # https://hooks.slack.com/services/T0/B0/x, where the address is the key
    "webhook": Pattern("hooks", r"(hooks\.slack\.com/services/|/api/webhooks/)[\w/-]{20,}", rf"\1{SECRET}"),
    # eyJhbGciOi.eyJzdWIiOi.SflKxwRJ
    "web token": Pattern("eyj", rf"{START}eyJ[\w-]{{8,}}\.[\w-]{{8,}}(?:\.[\w-]+)*", SECRET),
    # sk-proj-4f9a..., ghp_16C7..., AKIAIOSF...
    "vendor's key": Pattern(
        words.PREFIX_CUE,
        rf"{START}(?:{words.PREFIX}){UNLIKE_WORDS}[\w-]{{12,}}(?:\.[\w-]{{12,}})*",
        SECRET,
    ),
    # Authorization: Bearer 9f8e7d6c5b4a
    "bearer": Pattern(
        "bearer basic", r"\b((?i:bearer|basic) )(?=\S{0,60}(?:[\d=]|[a-z][A-Z])|\w{20})[\w.~+/=-]{12,}", rf"\1{SECRET}"
    ),
    # Cookie: session=abc; theme=dark
    "cookie": Pattern(
        "cookie", r"""(?i)(cookie: ?)[\w.-]{1,60}=[^\s"\\]+(?: [\w.-]{1,60}=[^\s"\\]+)*""", rf"\1{SECRET}"
    ),
    # mysql -pS3cret, curl -u bob:S3cret, --password S3cret, IDENTIFIED BY 'S3cret'
    "command": Pattern(words.COMMAND_CUE, rf"(?P<label>{words.COMMAND})(?P<value>{QUOTED}|(?!-){BARE})", _assigned),
    # DB_PASSWORD=x, Pwd={x};, ?token=x&, "api_key": "x", <password>x</password>
    "assignment": Pattern(
        f"{LABELS} sig= signature code= session",
        rf"(?i)(?P<label>(?:{PASSWORD}|{KEY}|{words.IN_A_URL}){EQUALS})(?P<value>{QUOTED}|{SETTING})",
        _assigned,
        f"{LABEL_STARTS} sig -sig code",
    ),
    # my password is "open sesame", api_key: 'x'
    "quotation": Pattern(LABELS, rf"(?i)(?P<label>{LABEL}(?:{IS}| to)? )(?P<value>{QUOTED})", _assigned, LABEL_STARTS),
    # ana@example.com, ana%40example.com
    "mail address": Pattern(
        r"@ %40 \u0040",
        rf"{MAILBOX}(?:@|%40|\\u0040){DOMAIN}",
        EMAIL,
        r"@ %40 \u0040",
        reach=100,
    ),
    # password: sunshine, the passphrase for the vault is correct horse battery staple
    "announcement": Pattern(
        LABELS,
        rf"""(?i)(?P<label>(?:{LABEL}{IS}|{words.CHANGED_TO})(?:\s{{1,9}}|(?<=:)))"""
        rf"(?P<value>{BARE}{MORE_WORDS})",
        _announced,
        f"{LABEL_STARTS} changed set updated",
    ),
    # PIN 4821, the verification code is 493 021
    "short code": Pattern(
        "pin cvv cvc otp code",
        rf"""(?i)({words.SHORT_CODE}(?:{IS}| to|"?[:=])? ?#?)\d{{3,8}}(?:[ -]\d{{3,4}})?(?![\w-])""",
        rf"\1{SECRET}",
    ),
    # login bob / S3cret!
    "user and password": Pattern(
        "log sign cred user",
        rf"(?P<label>(?i:{words.LOGIN})(?:\S{{1,60}} [/|] |[\w.@\[\]-]{{1,60}}[/:]))(?P<value>{BARE})",
        lambda match: match["label"] + _hide_lookalikes(match["value"], 6),
        "log sign cred user",
    ),
    # I tried the password Tr0ub4dor&3 twice
    "near a password": Pattern(
        words.PASSWORD_CUE,
        rf"(?im){PASSWORD}s?\b(?:(?!{PASSWORD}).){{0,60}}\S*(?:\s{{1,4}}\S+$)?",
        lambda match: _hide_lookalikes(match[0], 6),
        words.PASSWORD_START,
    ),
    # Tr0ub4dor&3 is my password, use Tr0ub4dor&3 to log in
    "before a password": Pattern(
        f"{words.PASSWORD_CUE} log sign",
        rf"(?i)(?<!\S)\S{{6,60}}(?= (?:is|was|as) (?:my|the|our)(?: \w+)? {PASSWORD}| to (?:log|sign) ?in)",
        lambda match: _hide_lookalikes(match[0], 6),
    ),
    # the key that I pasted was 9f8e7d6c5b4a39281706
    "near a key": Pattern(
        words.KEY_CUE,
        rf"(?i)(?:{KEY}|\bkey)s?\b(?:(?!{KEY}).){{0,40}}\S*",
        lambda match: _hide_lookalikes(match[0], 10),
        words.KEY_START,
    ),
    # wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY, with no label at all
    "random text": Pattern(LONG_WORD, r"(?:(?<![A-Za-z\d+/\\])|(?<=\\[nrt]))[A-Za-z\d+/]{32,}={0,2}", _random),
    # 4111 1111 1111 1111, 3782-822463-10005, 5555555555554444
    "card": Pattern(
        NINE_DIGITS,
        rf"(?=[3-6]|2[2-7]){START}(?<!\d\.)(?:{CARD_DIGITS})(?!\w|-\w{{0,12}}[a-z])",
        _card,
    ),
    # +44 20 7946 0958, 0044 20 7946 0958
    "international phone": Pattern(
        NINE_DIGITS,
        rf"(?=[+0]){START}(?:\+ ?|00(?=[1-9]\d{{0,2}} ))[1-9](?:[ \xa0()./–-]{{0,3}}\d){{7,14}}(?!\w)",
        _phone,
    ),
    # (415) 555-0132, 415.555.0132
    "American phone": Pattern(
        NINE_DIGITS,
        rf"(?=[(\d]){START}(?<!\d[ .])(?:1[ .-])?{AREA_CODE}\d{{3}}[ .–-]\d{{4}}{NO_MORE_DIGITS}",
        _phone,
    ),
    # 020 7946 0958, 06 12 34 56 78, but not the date 01.02.2026
    "national phone": Pattern(
        NINE_DIGITS,
        rf"(?=[(0]){START}(?<!\d[ .:/,]){NO_DATE}\(?0[1-9]\d{{0,3}}\)?(?:[ .-]\d{{2,8}}){{1,4}}(?![\w:/-])",
        _phone,
    ),
    # call me on 4155550132
    "labelled phone": Pattern(
        words.PHONE_CUE, rf"(?i)({words.NAMES_A_PHONE}){NO_DATE}\d(?:[ .-]?\d){{6,14}}(?!\w)", rf"\1{PHONE}"
    ),
}
CUES = {cue for pattern in PATTERNS.values() for cue in pattern.cues.split()}
