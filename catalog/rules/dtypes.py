"""How people spell types, and the order in which pages list them: the common ones first."""

import re
from functools import lru_cache

_COMMON = (
    *("float32", "float16", "bfloat16", "float64"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("bool", "string"),
)


_NICKNAMES = {"half": "float16", "float": "float32", "double": "float64", "boolean": "bool"}
_FAMILIES = {"f": "float", "fp": "float", "bf": "bfloat", "i": "int", "s": "int", "u": "uint", "ui": "uint"}


@lru_cache(maxsize=1024)
def canonical_dtype(spelling: str) -> str:
    """`FP16`, `f16` and `tensor(float16)` are float16. A domain's own types only lose their letter case."""
    word = re.sub(r"^tensor\((\w+)\)$", r"\1", spelling.strip().lower())
    short = re.fullmatch(r"([a-z]+)(\d+)", word)
    if short and (full := _FAMILIES.get(short[1], "") + short[2]) in _COMMON:
        return full
    return _NICKNAMES.get(word, word)


def is_container(dtype: str) -> bool:
    return "(" in dtype


def dtype_order(dtype: str) -> tuple[int, bool, str]:
    return _COMMON.index(dtype) if dtype in _COMMON else len(_COMMON), is_container(dtype), dtype
