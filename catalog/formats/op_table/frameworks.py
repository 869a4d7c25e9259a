"""Which framework's ops a heading, a title or a domain is about."""

import re
from collections.abc import Sequence

from catalog.formats.op_table.words import OPS

_SPELLINGS = {
    "ONNX": r"onnx(?![ _-]?runtime)",
    "TensorFlow Lite": r"(?:tensorflow|tf)[ _-]?lite|litert",
    "TensorFlow": r"(?:tensor ?flow|tf)(?![ _-]?lite|32)",
    "PyTorch": r"(?:py)?torch(?:script)?|aten",
    "Caffe": "caffe",
    "PaddlePaddle": r"paddle(?:paddle)?",
    "Core ML": r"core[ -]?ml(?= (?:op|layer|model)|$)",  # elsewhere it is usually the backend
    **{name: name for name in ("MXNet", "Keras", "Darknet", "Kaldi", "JAX", "NNEF", "CNTK", "Chainer")},
    **{name: name for name in ("MindSpore", "OneFlow", "MegEngine", "StableHLO", "TOSA")},
}
_FRAMEWORKS = {
    name: re.compile(rf"(?<![a-z])(?:{spelling})(?![a-z])", re.IGNORECASE)
    for name, spelling in _SPELLINGS.items()
}
_BEFORE_OPS = re.compile(rf"(?:\S{{1,30}} ){{1,2}}{OPS}\b", re.IGNORECASE)
_CONVERSION = re.compile(r"(?:\b(?:in)?to |2|-> ?|→ ?)onnx", re.IGNORECASE)
_WORDS_OF_A_TITLE = 6


def frameworks_in(text: str) -> list[str]:
    return [name for name, spelling in _FRAMEWORKS.items() if spelling.search(text)]


def frameworks_above(titles: Sequence[str]) -> list[str]:
    """Returns the frameworks of the nearest title that names any.

    A sentence counts only where it speaks of their ops.
    """
    for title in reversed(titles):
        is_short = title.startswith("#") or len(title.split()) <= _WORDS_OF_A_TITLE
        words = title if is_short else " ".join(_BEFORE_OPS.findall(title))
        # `TensorFlow to ONNX` lists TensorFlow's ops.
        if named := frameworks_in(_CONVERSION.sub(" ", words)):
            return named
    return []
