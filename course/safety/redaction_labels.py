"""Find the secrets that a label announces. The text has no markup here, and one space or line break between words."""

import re
from collections.abc import Iterator
from functools import lru_cache

import course.safety.redaction_words as words
from course.safety.redaction_view import Span
from course.safety.redaction_words import CARD, GUESS, ID, PHONE, SECRET, SERIAL

LABEL = rf"(?P<password>{words.PASSWORD})|(?P<named>{words.NAMED_KEY})|(?P<key>{words.KEY})|{words.IN_A_URL}|\bkey"
QUOTED = (
    r"""\\"[^"]{1,200}?\\"|"(?:[^"\\\n]|\\.){1,4000}"|'[^'\n]{1,4000}'|[“‘`][^”’`\n]{1,200}[”’`]|"""
    r"""(?P<quote>["'])\w[^"']{1,4000}(?P=quote)(?!\w)"""
)
BARE = r"""(?:[^\s"`\\]|\\(?!")|`(?=\w))+"""
CLOSE = r"""(?:\\?["'`”]\]?)?"""  # The label may be in quotes.
VERB = r"\s(?:is|was|ist|es|est)(?:\s(?:now|still|set to))?:?"
OF = r"(?:for|to|on|of)"
WRAPPED = rf"\s{OF}(?:(?: |\n(?=(?-i:[a-z])))[\w-]{{1,40}}){{1,5}}?{VERB}"  # Only a sentence goes on in the next line.
IS = rf"(?:(?: {OF}(?: \S{{1,40}}){{1,5}}?)?(?:{VERB}|'s| ?:| -+>?)|{WRAPPED})"
# What joins a name to its value in YAML, JSON, code or XML, and an unquoted value up to the next setting.
EQUALS = rf"""{CLOSE}(?:,?\s\\?"?value\\?"?: ?|\s?(?:=>|:?=|:)\s?(?=\\?["'`])| ?:?=>? ?|>\s?(?=[^<]{{1,200}}</))"""
SETTING = r"""\{[^}\n]{1,200}\}|(?:(?![;&][\w ]{1,30}=|[;,)`]?(?:\s|$)|`\W|</|\\")[^"])+"""
MORE_WORDS = rf"(?: (?!{words.PASSWORD})[^\W\d_]+(?![\w'’=:@-])){{0,24}}"  # Perhaps the rest of a passphrase.

# What can follow a label.
ASSIGNMENT = rf"(?i){EQUALS}(?P<value>{QUOTED}|{SETTING})"  # DB_PASSWORD=x, "api_key": "x", <password>x</password>
QUOTATION = rf"(?i)(?:{CLOSE}{IS}|\sto)?\s(?P<value>{QUOTED})"  # my password is "open sesame"
SAID = (
    rf"(?:(?: [|>]-?)?\s|(?<=:))(?!(?<=\n)\S+:\s)(?P<value>{BARE}{MORE_WORDS})"  # A line with a colon is a new field.
)
ANNOUNCEMENT = rf"(?i){CLOSE}{IS}{SAID}"  # the passphrase for the vault is correct horse battery staple
NEXT_WORD = rf" \(?(?P<value>{BARE})"  # the password Tr0ub4dor&3
NEAR_A_PASSWORD = rf"(?im)s?\b(?!@)(?:(?!{words.PASSWORD}).){{0,60}}\S{{0,200}}(?:\n[^\s\[\"]+(?=$|\"))?"
NEAR_A_KEY = rf"(?i)s?\b(?!@)(?:(?!{words.KEY}).){{0,40}}\S{{0,500}}(?:(?<=:)\n\S+$)?"
AFTER_THE_WORD_KEY = (
    rf"""(?i){CLOSE}(?:(?:\s\w+){{0,4}}?\s(?:is|was):?\s| ?[:=]\s?|\s)["'`]?(?P<value>[\w+/-]{{10,}})"""
)


def labelled(text: str, cues: set[str]) -> Iterator[Span]:
    done = 0
    for label in labels(text, cues):
        if label.end() > done:  # Or it is part of the last secret.
            for span in _after(label, text):
                done = span[1] if span[2] == SECRET else done
                yield span


def labels(text: str, cues: set[str]) -> Iterator[re.Match[str]]:
    """Each word such as "password". The slow pattern is tried only around a cue."""
    if not (present := cues.intersection(words.LABEL_CUE.split())):
        return
    lower = text.replace("İ", "i").lower()  # The one letter that would become two, and shift all that follows.
    done, search = 0, re.compile(LABEL).search
    for at in sorted(found.start() for cue in present for found in re.finditer(cue, lower)):
        if at >= done and (label := search(lower, max(done, at - 13), at + 24)) and label.start() <= at:
            done = label.end()
            yield label


def _after(label: re.Match[str], text: str) -> list[Span]:
    def follows(regex: str) -> re.Match[str] | None:
        return re.compile(regex).match(text, label.end())

    def preceded_by(regex: str) -> re.Match[str] | None:
        return re.compile(regex).search(label.string, max(0, label.start() - 60), label.start())

    if label[0] == "key" and label.string[label.start() - 1 : label.start()] not in ("?", "&"):
        # Tables and caches have keys too. It takes "key: ..." or "my key ...", and a value that is no name.
        match = follows(AFTER_THE_WORD_KEY)
        said = match and (match.start("value") > label.end() + 2 or not match[0][0].isspace() or preceded_by(words.MY))
        return lookalikes(text, *match.span("value"), shortest=10) if match and said else []
    if (match := follows(ASSIGNMENT)) and (spans := assigned(match)):
        return spans
    if label["password"] or label["named"]:  # Sure to mean a secret, even in a sentence.
        if (match := follows(QUOTATION)) and (spans := assigned(match)):
            return spans
        if (match := follows(ANNOUNCEMENT)) and (spans := _announced(match)):
            return spans
        if (match := follows(rf"(?i)\sto{SAID}")) and preceded_by(words.CHANGED) and (spans := _announced(match)):
            return spans
    if label["password"] and (near := follows(NEAR_A_PASSWORD)):
        match = follows(NEXT_WORD)  # This one is the password, even if it looks like a mail address.
        sure = lookalikes(text, *match.span("value"), kind=SECRET) if match and "@" in match[0] else []
        return sure or lookalikes(text, *near.span())
    near = follows(NEAR_A_KEY) if label["named"] or label["key"] else None
    return lookalikes(text, *near.span(), shortest=10) if near else []


def assigned(match: re.Match[str]) -> list[Span]:
    """After `password=`, anything but a placeholder is the secret. Quotes stay, so that JSON stays JSON."""
    start, end = match.span("value")
    if quote := re.match(r"""(\\"|["'“‘`{]).+["'”’`}]\Z""", match["value"], re.DOTALL):
        start, end = start + len(quote[1]), end - len(quote[1])
    value = match.string[start:end]
    in_a_sentence = re.fullmatch(r"\w\s", match.string[match.start("value") - 2 : match.start("value")])
    if re.fullmatch(words.PLACEHOLDER, value) or (in_a_sentence and value.lower() in words.ORDINARY):
        return []  # It says the password is "incorrect".
    return [(start, end, SECRET)]


def _announced(match: re.Match[str]) -> list[Span]:
    """`my password is sunshine` gives a secret away, in one word or several. `my password is wrong` does not."""
    first, *rest = match["value"].split(" ")
    word, start = first.rstrip(".,;:)}"), match.start("value")
    if re.fullmatch(words.PLACEHOLDER, word):
        return []
    phrase = [word]
    while first.isalpha() and rest and not is_prose(rest[0]):
        phrase.append(rest.pop(0))
    after_a_colon = ":" in match.string[match.start() : start]
    instruction = after_a_colon and word.istitle() and word.isalpha() and rest and rest[0] in words.AFTER_A_VERB
    if instruction or word.lower() in words.GRAMMAR or (is_prose(word.rstrip("!?")) and len(phrase) < 4):
        return []
    return [(start, start + len(" ".join(phrase)), SECRET)]


def lookalikes(text: str, start: int, end: int, shortest: int = 6, kind: str = GUESS) -> list[Span]:
    """Each word that looks like a secret, unless the word before it says that it is something else."""
    spans = []
    for match in re.compile(rf"""(?i:{words.NAMES_AN_ID})\S+|([^\s"'`“”‘’(\[\]\\=]+)""").finditer(text, start, end):
        word = (match[1] or "").rstrip(".,;:)")
        is_a_name = shortest > 6 and re.fullmatch(words.NAME, word)  # People choose such passwords, but no key is one.
        if len(word) >= shortest and looks_secret(word) and not is_a_name:
            spans.append((match.start(), match.start() + len(word), kind))
    return spans


def looks_secret(word: str) -> bool:
    """It mixes letters with digits or symbols, and is not an id, a version, a time or a file."""
    mixed = not word.isalpha() and re.search(r"[^\W\d_]", word) and re.search(r"\d|[!#$%^&@*]\w|\w[#$%^&@]", word)
    return bool(mixed) and not re.fullmatch(words.HARMLESS, word) and not re.fullmatch(words.PLACEHOLDER, word)


def is_prose(word: str) -> bool:
    return word.lower() in words.ORDINARY or bool(re.fullmatch(words.ORDINARY_SHAPE, word.lower()))


@lru_cache(4096)
def field_kind(field: str) -> str | None:
    """In a record, a field's name can say what its value is."""
    lower = field[-60:].lower()
    if not any(cue in lower for cue in f"{words.LABEL_CUE} {words.FIELD_CUE}".split()):
        return None
    if re.search(rf"(?:{words.PASSWORD}|{words.KEY}|{words.SECRET_FIELD})$", lower):
        return SECRET
    return PHONE if re.search(rf"{words.PHONE_FIELD}$", lower) else number_kind(f"{field[-60:]}: ")


def number_kind(before: str) -> str | None:
    """Whether the words just before a number call it a card, or an order, an invoice or the like."""
    before = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", before).lower()
    if re.search(words.NAMES_A_CARD, before):
        return CARD
    if re.search(words.OF_A_PERSON, before):
        return None
    return (
        ID if re.search(words.NAMES_A_NUMBER, before) else SERIAL if re.search(words.NAMES_A_SERIAL, before) else None
    )
