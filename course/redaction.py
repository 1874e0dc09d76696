"""Replace secrets and personal data with markers, before a model or a file sees them.

Patterns find what has a shape or a label. They miss names, street addresses, and a plain-word password that nothing
announces. Every repeat below is bounded or anchored, so that time stays linear in the length of the text.
"""

import re
from collections.abc import Callable
from typing import Any

SECRET = "[secret]"
_LABEL = r"pass(?:word|wd|phrase|code)|(?<![a-z])(?:pass|pwd|pw|pin|cvv|cvc|otp)|secret|token|credentials?|creds|key"
# What may follow "my password is" without being the password.
_ORDINARY = """a able about after again all almost already also always an and any are as at back bad because before
    blank both broken but by can cannot case change check choose clear click correct could different do does down due
    empty enter even fine follow for forgot forgotten from get go gone good got has have here how i if in incorrect
    invalid is it just keeps known long longer lost may meant more must my never new no none not now null of off ok okay
    old on once one only open or our out over please private public re request reset right safe same secret secure
    select sent set shown simple so something still stolen strong stuck sure that the their then there this to too true
    false try unable unknown up use useless valid very visible was we weak what when where which why will with
    without would wrong you your account email error field find first head help hit link login mail navigate nothing
    page press start step tap urgent visit whenever"""


def _announced(match: re.Match[str]) -> str:
    """`password: x` and `my password is x` give a secret away. `my password is wrong` does not."""
    value = match["value"].rstrip(".,;:)")
    word = value.lower().rstrip("!?").replace("’", "'")
    prose = word in _ORDINARY.split() or re.fullmatch(r"[a-z-]+(ed|ing|ly|ble|n't)|\W*|\w\w?|c-?\d{3}", word)
    if value.startswith("[") or (prose and "=" not in match["label"]):
        return match[0]
    quote = value[0] if value[0] in "\"'" else ""  # Kept, so that JSON stays JSON.
    return f"{match['label']}{quote}{SECRET}{quote}{match['value'][len(value) :]}"


def _near_a_label(match: re.Match[str]) -> str:
    """Near the word "password", hide whatever mixes letters with digits or symbols and is not an id or a file."""

    def hide(word: re.Match[str]) -> str:
        bare = word[0].rstrip(".,;:)")
        harmless = re.fullmatch(
            r"(?i)([a-z]{1,4}-\d+|c\d{3}|\d[\d:.-]*-?[a-z]{1,8}|(win|windows|ios|macos|android|office|oauth|sha|aes|ipv)"
            r"\d+|[a-z]+(-[a-z]+)*-\d{1,2}|[\w.-]+\.[a-z]{2,4}|https?://\S+|[\d:.TZ+-]+)[!?]*",
            bare,
        )
        mixed = re.search(r"[A-Za-z]", bare) and re.search(r"\d|[A-Za-z][!#$%^&@]+[A-Za-z]", bare)
        return SECRET + word[0][len(bare) :] if mixed and len(bare) >= 6 and not harmless else word[0]

    return re.sub(r"[^\s\"'`“”‘’(\[\]\\=]{6,}", hide, match[0])


def _card(match: re.Match[str]) -> str:
    """Card numbers carry a check digit, which tells most of them from order numbers. An expiry date may follow."""
    groups = re.split(r"\D+", match[0])
    for count in range(len(groups), 0, -1):
        digits = [int(digit) for digit in reversed("".join(groups[:count]))]
        if len(digits) >= 13 and (sum(digits[::2]) + sum(sum(divmod(2 * d, 10)) for d in digits[1::2])) % 10 == 0:
            return " ".join(["[card]", *groups[count:]])
    return "[card]" if [len(group) for group in groups] == [4, 4, 4, 4] else match[0]


_NUMBER = r"\d(?:\W{0,3}\d){6}"
_PREFIXES = r"[spr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|whsec_|gsk_|aiza|akia|asia|sg\."

# A cheap cue that is sought in the lower-cased text, then the pattern and what replaces it. Order matters.
_PATTERNS: list[tuple[str, str, str | Callable[[re.Match[str]], str]]] = [
    (
        "-----begin",
        r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,50}-----|\Z)",
        SECRET,
    ),
    ("://", r"(?<=://)[^\s/:@]{0,200}:[^\s/]{1,200}(?=@)", SECRET),
    ("eyj", r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*", SECRET),
    (_PREFIXES, rf"(?<![\w-])(?i:{_PREFIXES})(?=[\w.-]{{0,60}}[\dA-Z])[\w-]{{12,}}(?:\.[\w-]{{12,}})?", SECRET),
    ("bearer|basic", r"\b((?i:bearer|basic) )(?=\S{0,60}(?:[\d=]|[a-z][A-Z]))[\w.~+/=-]{12,}", rf"\1{SECRET}"),
    (
        "@",
        r"(?<![\w.%+-])(?<!\[secret\])[\w.%+-][\w.%+'-]{0,99}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}\.[^\W\d_]{2,}",
        "[email]",
    ),
    (
        "pass|pw|pin|cv[vc]|otp|secret|token|key",
        r"(?i)(?P<label>(?:pass(?:word|wd|phrase|code)|(?<![a-z])(?:pwd|pw|cvv|cvc|otp|pin)|(?<!\[)secret|token|"
        r"(?:api|access|secret|private|account|licen[cs]e)[ _-]?key)\\?[\"']?(?: ?[:=] {0,9}| (?:is|was):? ))"
        r"""(?P<value>"[^"\n]{1,200}"|'[^'\n]{1,200}'|[^\s"\\]+)""",
        _announced,
    ),
    ("pass|pw|secret|token|cred|key", rf"(?i)(?<!\[)(?:{_LABEL})\b[^\n]{{0,60}}\S*", _near_a_label),
    (r"pass(?:word|phrase)", r"""(?i)(pass(?:word|phrase)(?: to)? ["“])[^\s"”,:]{4,100}(?=["”])""", rf"\1{SECRET}"),
    (_NUMBER, r"(?<![\w.-])[2-6](?:[ \xa0.-]{0,3}\d){12,18}(?![\w])", _card),
    (_NUMBER, r"(?<![\w.+:-])(?:\+|00(?=[1-9]\d? ))[1-9](?:[ \xa0().-]{0,3}\d){7,14}(?!\w)", "[phone]"),
    (_NUMBER, r"(?<![\w.-])(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?![\w-])", "[phone]"),
    (
        _NUMBER,
        r"(?<![\w.:/-])\(?0[1-9]\d{0,3}\)?(?:[ .-]\d{2,8}){1,4}(?<=[\d .)-]{11})(?![\w:/-])(?<![.-]20\d\d)",
        "[phone]",
    ),
    (
        _NUMBER,
        r"(?i)(\b(?:phone|telephone|tel|mobile|cell|call|ring|text|reach|whatsapp|fax|my number)\b[a-z :.]{1,20})"
        r"(?!\d{4}-\d\d-\d\d)\d(?:[ .-]?\d){6,14}(?!\w)",
        r"\1[phone]",
    ),
]
_ANY_CUE = re.compile("|".join(dict.fromkeys(cue for cue, _, _ in _PATTERNS)) + "|phone|mobile|authorization|cookie")
_SECRET_KEY = (
    r"(?i)(?:pass(?:word|wd|phrase|code)|secret|(?<!page_)(?<!page)token|credentials?|authorization|cookie|"
    r"(?:api|access|secret|private)[ _-]?key|(?<![a-z])(?:pwd|pin|cvv|cvc))$"
)


def redact(value: Any) -> Any:
    """A copy of any JSON value, with markers in place of secrets, card numbers, mail addresses and phone numbers."""
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, dict):
        copy: dict[Any, Any] = {}
        for key, item in value.items():
            name = key
            if isinstance(key, str) and _ANY_CUE.search(key.lower()):
                name, item = _text(key), _by_name(key, item)
            copy[f"{name} {len(copy)}" if name in copy else name] = redact(item)  # Two addresses stay two keys.
        return copy
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    if isinstance(value, int) and 10**12 < value < 10**19 and _text(str(value)) == "[card]":
        return "[card]"
    return value


def _by_name(key: str, item: Any) -> Any:
    if item and item is not True and re.search(_SECRET_KEY, key):
        return SECRET
    if re.search(r"(?i)(?:phone|mobile)(?:[ _-]?(?:number|no))?$", key) and re.search(_NUMBER, str(item)):
        return "[phone]"
    return item


def _text(text: str) -> str:
    if not text.isascii():
        text = text.encode(errors="replace").decode()  # Half of a surrogate pair can be neither printed nor sent.
    lower = text.lower()
    if _ANY_CUE.search(lower):
        for cue, pattern, replacement in _PATTERNS:
            if re.search(cue, lower):
                text = re.sub(pattern, replacement, text)
    return text
