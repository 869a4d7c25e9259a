"""The words by which op tables speak of ops, of support and of its limits."""

import re

LONGEST_TEXT = 10_000  # of a note, and so of any cell
OPS = r"(?:ops?|operators?|operations?|nodes?|layers?|算子)"
DENIAL = re.compile(
    r"(?:currently )?(?:un|not (?:yet |currently )?)(?:supported|implemented|available)(?: yet)?"
    r"|not support(?: yet)?|暂?不支持",
    re.IGNORECASE,
)
NOT_YET = re.compile(
    rf"(?:planned|todo|tbd|wip|in progress|coming soon|not yet|❌|{DENIAL.pattern})(?!\w)"
    r"(?! (?!(?:in|by|at|because|due|for (?:now|a|the|v?\d))\b)[^(])|planned\b",
    re.IGNORECASE,
)
# Words after which being listed may not mean being supported.
DOUBT = re.compile(
    r"\b(?:un(?:supported|implemented|available|tested)|not?|non|cannot|missing|planned|to.?do|wip"
    r"|roadmap|future|in progress|upcoming|coming soon|removed|dropped|disabled|excluded?|except|without"
    r"|instead|broken|failing|fall(?:s? ?)back|partial(?:ly)?|(?:black|block|deny|wish) ?list)\b"
    r"|n['’]t\b|❌|[不未]支持",
    re.IGNORECASE,
)
SUPPORT = re.compile(r"support|implement|available|coverage|compatib|支持", re.IGNORECASE)
# A remark on an op or a mark that takes nothing away from it.
_HARMLESS = re.compile(
    r"(?:(?:the |this )?(?:op|operator) is )?deprecated\b[\w .]{0,30}"
    r"|not needed\b.{0,30}|new|experimental|legacy|optimi[sz]ed|native|tested|fully(?: supported)?"
    r"|(?:supports )?all (?!but\b)\w+(?: are)?(?: supported)?|v\d+(?:\.\d+)+|#\d+"
    r"|(?:(?:supported )?since|added(?: in)?|new in) (?:version |release )?v?\d+(?:\.\d+)+"
    r"|(?:(?:implemented )?(?:via|as|using)|alias of|same as|decomposed into"
    r"|(?:mapped|maps|lowered|converted) to) \w+(?:(?:, | and | ?[/+] ?)\w+){0,5}(?: ops| kernels)?",
    re.IGNORECASE,
)

_LIMIT = re.compile(
    r"\b(?:only|must|cannot|except|unsupported|unimplemented|partial(?:ly)?|limit(?:ed|s|ations?)?"
    r"|restrict\w+|require[sd]?|ignored|(?:should|needs? to|ha(?:s|ve) to) be|up to \d+|not yet"
    r"|(?:no|missing) (?:\w+ )?support|fall(?:s? ?)back|known (?:issue|bug)s?|crash(?:es)?"
    r"|(?:static|fixed) shapes?|constant (?:input|weight)s?)\b"
    r"|^(?:no|without) \w|\b(?:m(?:ax|in)imum (?:\w+ ){1,2}(?:of|is)|at most) \d"
    r"|(?:\bnot|n['’]t) (?:\w+ )?(?:support|implement|allow|handle|work)|不支持|仅|只|必须"
    r"|^supported (?:\w+ ){0,2}(?:d?types|modes|values|attributes|layouts)\b[\w ]{0,40}:"
    # As in `4D input`, `rank <= 4` and `batch: 1`
    r"|^\d-?d\b(?! supported since)|[<>≤≥=] ?-?\d|^(?!issue|pr\b)[\w /]{1,40}: ?\[?-?\d+(?:$|[,\] ])",
    re.IGNORECASE,
)
_DISOWNED_LIMIT = re.compile(
    r"\bnot only|(?:\bnot|n['’]t) require|\b(?:no|without) (?:\w+ )?(?:limit|restriction|constraint)\w*"
    r"|\bno (?:op|copy|overhead|\w+ kernel|known (?:issue|bug)s?)\b|\bno longer \w+",
    re.IGNORECASE,
)
_NO_LIMIT = re.compile(
    r"(?:[\w ]+: ?)?(?:no|none(?: known)?|nothing|nil|n/?a|unlimited|supported|full|all|any|无(?:限制)?"
    r"|no (?:known |special )?(?:limit|limitation|restriction|constraint)s?(?: apply)?"
    r"|(?:fully|all) supported)|\W*",
    re.IGNORECASE,
)


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in re.split(r"[.;](?:\s|$)|[\n。；]", text) if sentence.strip()]


def is_harmless(remark: str) -> bool:
    """True of `deprecated` and `lowered to Conv`, but not of `lowered to Conv if 2-D`."""
    text = remark.rstrip(".")
    return bool(_HARMLESS.fullmatch(text)) and not states_a_limit(text)


def states_a_limit(sentence: str) -> bool:
    """True of `2-D only` and `channels: [1, 64]`."""
    return bool(_LIMIT.search(_DISOWNED_LIMIT.sub("", sentence)))


def rules_out_a_limit(sentence: str) -> bool:
    """True of `none`, `unlimited` and harmless remarks."""
    return bool(_NO_LIMIT.fullmatch(sentence)) or is_harmless(sentence)
