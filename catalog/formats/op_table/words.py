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
HARMLESS = re.compile(
    r"(?:(?:the |this )?(?:op|operator) is )?deprecated\b[\w .]{0,30}"
    r"|not needed\b.{0,30}|new|experimental|legacy|optimi[sz]ed|native"
    r"|(?:since|added(?: in)?|new in) (?:version |release )?v?\d+(?:\.\d+)+|v\d+(?:\.\d+)+|#\d+"
    r"|(?:via|as|using|alias of|same as|(?:mapped|maps|lowered|converted) to) \w+",
    re.IGNORECASE,
)

_LIMIT = re.compile(
    r"\b(?:only|must|cannot|except|unsupported|unimplemented|partial(?:ly)?|limited|restricted|requires?|ignored"
    r"|(?:should|needs? to|ha(?:s|ve) to) be|(?:no|missing) (?:\w+ )?support|supports? (?:for )?up to)\b"
    r"|\b(?:m(?:ax|in)imum (?:\w+ ){1,2}(?:of|is)|at most) \d"
    r"|(?:\bnot|n['’]t) (?:\w+ )?(?:support|implement|allow|handle|work)|不支持|仅|只|必须",
    re.IGNORECASE,
)
_NO_LIMIT = re.compile(
    r"(?:[\w ]+: ?)?(?:no(?:ne)?|nil|n/?a|unlimited|(?:fully |all )?supported|full|all|any|无(?:限制)?"
    r"|no (?:known |special )?(?:limit|limitation|restriction|constraint)s?)|\W*",
    re.IGNORECASE,
)


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in re.split(r"[.;](?:\s|$)|[\n。；]", text) if sentence.strip()]


def states_a_limit(sentence: str, *, is_among_limits: bool) -> bool:
    """True of `2-D only`. Under a heading such as Restrictions, true of all but `none` and the like."""
    if is_among_limits:
        return not (_NO_LIMIT.fullmatch(sentence) or HARMLESS.fullmatch(sentence))
    return bool(_LIMIT.search(sentence))
