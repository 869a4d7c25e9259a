"""What the heading of a column says that the column is for."""

import re
from collections.abc import Sequence

from catalog.formats.op_table.footnotes import without_footnotes
from catalog.formats.op_table.words import OPS

DEVICE = re.compile(
    r"\b(?:[cgnt]pu|dsp|fpga|cuda|rocm|hip|metal|vulkan|opencl|sycl|webgpu|webgl|wasm|x86|arm(?:64)?"
    r"|\w+ backend)\b|\b[cg]pu(?=[a-z])",
    re.IGNORECASE,
)
# What a column of marks may be about besides whether the op runs.
SIDE_TOPIC = re.compile(
    r"train|gradient|backward|autodiff|quanti[sz]|folding|shape inference|dynamic|broadcast|in.?place|\btest"
    r"|export|\bdoc|vectori[sz]|fus(?:ed|ion)",
    re.IGNORECASE,
)

_OP = re.compile(
    rf"(?:not (?:yet )?)?(?:[\w.-]{{1,30}}[ _]){{0,2}}{OPS}(?:\(s\))?(?:[ _]?(?:names?|types?|名称?))?"
    rf"(?: in \w+| \(\w+\))?|name|\w{{1,20}}算子",
    re.IGNORECASE,
)
_NOT_OP = re.compile(r"(?:of|per|for|by|with|in|on) \w+$", re.IGNORECASE)
_TOPICS = {  # by a word of the heading, in this order
    topic: re.compile(words, re.IGNORECASE)
    for topic, words in {
        "note": "note|comment|remark|description|detail|reason|explanation|备注|说明",
        "limit": "limitation|restriction|constraint|caveat|^limits?$|限制|约束",
        "domain": "^(?:op |operator |onnx )?domain$",
        "framework": "^(?:source )?(?:framework|frontend)$",
        "versions": "op ?set|version|since",
        "types": "type|precision|数据类型",
        "support": "support|status|implemented|available|支持|^(?:done|works|ready|covered|state)\\??$",
    }.items()
}
_FILLER = re.compile(
    r"\b(?:support(?:ed)?|status|implemented|available)\b(?: on| for| or not)?|\?|^(?:is|currently) "
    r"|^implementation (?=status)|\(?\b(?:y/n|yes/no)\b\)?|是否|支持(?:情况|状态)?",
    re.IGNORECASE,
)
_OPSET = re.compile(r"(?:onnx )?op ?set(?: version)?[ _-]?v?(\d{1,2})", re.IGNORECASE)
_LONGEST_HEADING = 200


def words_of(heading: str) -> str:
    return " ".join(without_footnotes(heading[:_LONGEST_HEADING]).split())


def names_ops(heading: str) -> bool:
    words = words_of(heading)
    return bool(_OP.fullmatch(words)) and (not _NOT_OP.search(words) or " name in " in words.lower())


def topic_of(heading: str) -> str | None:
    words = words_of(heading).replace("_", " ")
    return next((topic for topic, pattern in _TOPICS.items() if pattern.search(words)), None)


def subject_of(heading: str) -> str:
    """Returns what the heading is about: `FP16` of `FP16 support`."""
    return _FILLER.sub("", words_of(heading)).strip(" ()")


def opsets_of(headings: Sequence[str]) -> dict[int, int]:
    """Returns the columns that stand for one opset each, with its number.

    They are headed like `Opset 13`, or as a run such as `1 2 3`.
    """
    named = {index: int(found[1]) for index, text in enumerate(headings) if (found := _OPSET.fullmatch(text))}
    bare = {index: int(text) for index, text in enumerate(headings) if re.fullmatch(r"[12]?[0-9]", text)}
    is_run = len(bare) >= 3 and list(bare.values()) == sorted(bare.values())
    return named or (bare if is_run else {})


def is_header(cells: Sequence[str]) -> bool:
    return any(map(names_ops, cells))


def likeness(cells: Sequence[str]) -> int:
    """Scores how like a header a line is.

    A title may speak of ops too, but has fewer cells and no other heading.
    """
    if not is_header(cells):
        return 0
    has_topic = any(topic_of(cell) for cell in cells if not names_ops(cell))
    filled = [cell for cell in cells if cell]
    return 2 * len(filled) + (1 if has_topic else 0)
