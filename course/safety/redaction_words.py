"""The vocabulary of redaction. A cue is a cheap piece of every word in the list beside it: a new word needs one."""

SECRET, CARD, EMAIL, PHONE = "[secret]", "[card]", "[email]", "[phone]"
REF = "[ref]"  # Random text in a link, or in a field for an id.
GUESS = "guess"  # A secret, unless it is something else.
ID, SERIAL = "id", "serial"  # Numbers that stay. A serial is no card, but could be a phone number.
MARKER = r"\[(?:secret|card|(?:email|phone|ref)(?:-\d+)?)\]"

# Tables that reduce a text to its shape.
DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
BETWEEN_DIGITS = " ()./-\xa0\u2009\u202f\u2010\u2011\u2012\u2013".encode()
BASE64_TO_A = bytes.maketrans(b"bcdefghijklmnopqrstuvwxyz0123456789+/", b"a" * 37)

# Labels.
PASSWORD = (
    r"pass(?:word|wd|phrase|code|wort)|contraseña|mot de passe|(?<![a-z])(?:pwd|pw|p/w)(?![a-z])|"
    r"(?<=[_.])pass(?![a-z])|(?<![a-z])pass(?=\W?[:=])"
)
PASSWORD_CUE = "pass pw p/w contraseñ"
NAMED_KEY = (
    r"(?:api|access|secret|private|account|licen[cs]e|signing|encryption|master|subscription)[\s_-]?key|"
    r"(?:client|app|api|jwt|webhook|shared)[\s_-]?secret|(?:auth|access|refresh|api|session|bot)-?token|"
    r"(?<=\w_)(?<!page_)(?<!next_)token"
)
KEY = rf"{NAMED_KEY}|(?<!\[)secret|(?<!page_)(?<!page)(?<!next_)(?<!next)token|credentials?|creds"
LABEL_CUE = f"{PASSWORD_CUE} key secret token cred sig code= session"
MY = r"\b(?:my|our|your|the|this)(?: \w+)?\s\Z"
IN_A_URL = r"(?<=[?&])(?:key|sig|signature|code(?==[^&\s]{12}))|-signature|session_?id"
SHORT_CODE = (
    r"(?:(?<![a-z])(?:pin|cv[vc]2?|t?otp)(?: number| code)?|"
    r"(?:verification|security|recovery|backup|2fa|mfa|one-time|sms) code)"
)
CHANGED = r"\b(?:changed|set|updated)\s(?:\w{1,20}\s){1,2}\Z"
LOGIN = (
    r"\b(?:(?:log|sign)(?:ged|ed|ging|ing)?[ -]?(?:in|on)|credentials|creds|user(?:name)?)"
    r"(?: (?:is|are|as|with))?:? "
)
COMMAND = (
    r"--(?:[a-z]{1,20}-)?(?:password|token|secret|api-key) |\bmysql\w{0,9} [^\n]{0,80}?(?<= )-p|"
    r"\b(?:sshpass|docker login|redis-cli) [^\n]{0,80}?(?<= )-(?:p(?! \d+\b)|a) |"
    r"auth=\(['\"][^'\"]{1,60}['\"], ?(?=['\"])|"
    r"\bcurl [^\n]{0,200}?(?<= )(?:-u|--user) [\w.@-]{0,60}:|(?i:identified by )(?=['\"])"
)
COMMAND_CUE = "-password -token -secret -api-key mysql sshpass docker redis-cli curl identified auth=("
PREFIX = r"sk-|sk_|rk_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|pypi-|whsec_|gsk_|AIza|AKIA|ASIA|SG\.|ya29\."
PREFIX_CUE = "sk- k_ ghp_ gho_ ghu_ ghs_ ghr_ _pat_ glpat- xox hf_ npm_ pypi- whsec_ aiza akia asia sg. ya29."

# The ends of field names in records.
SECRET_FIELD = r"passwords|password_?hash|secrets|api_?keys|authorization|cookies?|(?<![a-z])(?:pin|cv[vc]|otp)"
PHONE_FIELD = r"(?:phone|mobile|fax|(?<![a-z])tel)(?:[ _-]?(?:number|no))?s?"
USER_COLUMN = r"(?i)(?:user|login|account|e-?mail|name)[ _]?(?:name|id)?"
NO_DATE = r"(?!\d{4}-\d\d-\d\d|\d\d\W\d\d\W(?:19|20)\d\d)"
NUMBER_IN_A_FIELD = {
    ID: r"\A(?!\d{4} \d{4,6} \d{4})[\d ().-]+\Z",  # No id has a plus sign, or is spaced like a card.
    SERIAL: r"\A\d{14,19}\Z",
    CARD: r"\A\d(?:[ -]?\d){13,18}\Z",
    PHONE: rf"(?<![\d-]){NO_DATE}\+?\(?\d(?:[\s()./–-]{{0,3}}\d){{6,}}",
}

# What the words before a value say that it is.
NAMES_A_CARD = r"(?<![a-z\[])(?:card|visa|mastercard|amex|cc)(?:[ _]?(?:number|no))?(?: is)?\W{1,6}$"
NAMES_A_PHONE = (
    r"\b(?<!\[)(?:(?:tele)?phone|tel|mobile|cell|whatsapp|fax|"
    r"(?:call|ring|text|reach) (?:me|us)|call(?= )|(?:my|contact) number)"
    r"(?:[ _](?:number|no|is|on|at|back|me)){0,3}\W{1,4}"
)
PHONE_CUE = "tel phone mobile cell whatsapp fax call ring text reach number"
NUMBERED = "order invoice tracking ticket case ref reference serial sku imei transaction build"
NAMES_A_NUMBER = (  # The end of a sentence or a line parts a name from a number: "Please file a ticket. 555..."
    rf"(?:(?:{NUMBERED.replace(' ', '|')})(?:[ _-]?(?:number|num|no\.?|id)|(?<=ref)\.)?|(?<![a-z])(?:uu|gu)?id)s?"
    r"(?: is)?(?:[^\w.,;!?\n]{1,6}|:\n)\Z"
)
NAMES_A_SERIAL = r"[a-z]_(?:number|num|no)s?[^\w.,;!?\n]{1,6}\Z"  # booking_number
OF_A_PERSON = (
    r"(?:(?:card|(?<![a-z])(?:cc|pan)|phone|mobile|caller)(?:[ _-]?(?:number|id)s?)+|"
    r"(?:card|cc|pan|credit|debit|payment|account)_n[a-z]+)(?: is)?\W+\Z"
)
FIELD_CUE = f"authorization cookie pin cvv cvc otp phone mobile fax tel card visa amex cc id num _no {NUMBERED}"
NAMES_AN_ID = (
    r"\b(?:\w{0,20}_id|id|trace|span|request|commit|build|version|order|invoice|ticket|error|user|username|host|pod|"
    r"server|bucket|file|branch|tenant|workspace)(?:=|: | )(?!(?:is|was|and|with|password)\b)"
)

# Words with digits or symbols that are no secret.
HARMLESS = r"""(?x)(?:
    [A-Z]{1,8}(?:[-_]\d+)+ | (?i:[a-z]{1,4}-\d+|c\d{3})      # INC-42, INV-2026-001, c102
    | \#?\d[\d:.,-]*-?[A-Za-z]{1,3} | \d+-[a-z-]+            # 10:30am, 500ms, 12-character
    | \d[\d:.TZ+/-]+ | v\d[\w.-]*                            # 2026-01-02T10:00Z, v2.14.1
    | [a-z]+(?:-[a-z]+)*-\d{1,2}[a-z]? | [a-z\d]+(?:-[a-z\d]{1,10}){2,3}  # us-east-1, api-7d9f8c6b5-x2x4z
    | [\w.-]+\.[a-z]{2,4} | (?:https?:/|~)?/\S+              # log2.txt, a link, a path
    | [a-z]+_\d{6,}                                          # job_20260102
    | [a-z]+(?::[a-z\d]+){2,} | 0x[\da-fA-F]{8} | AADSTS\d+  # user:42:profile, error codes
    | (?i:win|windows|ios|macos|android|iphone|office|[om]|oauth|sha|aes|rsa|ipv|tls|base|utf|argon|pbkdf|ed|fido|x|
         saml|python|[hr]s|http)-?[\d.]+(?:id)? | (?i:1password)
)[!?]*"""
NAME = r"[a-z]+(?:[_./-](?:[a-z]+\d?|\d+))+"  # orders_pkey_2026
PLACEHOLDER = (
    rf"(?is)[(\[{{]?(?:{MARKER}|\[redacted\])(?:\W.*)?|\W*|xxx+|none|null|true|false|\*{{4,}}\w{{0,4}}|token|your[_-][a-z_-]+|"
    r"<.*|\$\{.*|(?-i:\$[A-Z_]+)|%s"
)

# What follows "my password is" without being the password.
_GRAMMAR = """
    a about after again all almost already also always an and any are as at because before being both but by can
    cannot could did do does either even ever every for from has have he her here his how i if in is it its just may
    me more much must my neither never no none not now of off on once one only or our out over please she should
    since so some something still than thanks that the their them then there these they this though to too under
    until up us very was we were what when whenever where which while who why will with without would yes yet you
    your
"""
_ORDINARY = """
    able access account alphanumeric anyway anywhere authentication back bad blank broken case change check choose
    clear click complex contact continue correct default different difficult down due easy eight elsewhere email
    empty enough enter error expires extra field find fine first follow forgot forgotten get give go gone good got
    hard head help hidden hit identical important incorrect input insecure invalid keep keeps kept known link login
    long longer lost mail make meant mismatch navigate need new nothing nowhere ok okay old open optional overdue
    page part press private production public ready request reset right safe same secret secure see select sent set
    settings short shown simple six somehow something sometimes somewhere start step steps stolen string strong
    stuck sure tap temporary ten today try twelve type unique unknown unsafe urgent use valid value visit way weak
    works written wrong yesterday
"""
GRAMMAR = frozenset(_GRAMMAR.split())
ORDINARY = GRAMMAR | frozenset(_ORDINARY.split())
ORDINARY_SHAPE = (
    r"[a-z-]{2,}(?:ed|ing|ly|ble|ory|ive|less|ful)|"  # expired, missing, optionally
    r"[a-z]+['’](?:t|m|s|ve|ll|d)|\w\w?|c-?\d{3}|https?://.*"
)
AFTER_A_VERB = {"a", "an", "in", "it", "on", "that", "the", "this", "to", "your"}
