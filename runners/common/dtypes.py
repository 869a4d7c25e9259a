"""How people spell types, and the order in which pages list them: the common ones first."""

import re
from functools import lru_cache

COMMON_DTYPES = (
    "float32",
    "float16",
    "bfloat16",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "bool",
    "string",
)
SCORED_ONNX_DTYPES = tuple(dtype for dtype in COMMON_DTYPES if dtype != "string")

_NICKNAMES = {
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "boolean": "bool",
    # ONNX's spellings of the small floats
    "float8e4m3fn": "float8_e4m3fn",
    "float8e4m3fnuz": "float8_e4m3fnuz",
    "float8e5m2": "float8_e5m2",
    "float8e5m2fnuz": "float8_e5m2fnuz",
    "float8e8m0": "float8_e8m0fnu",
    "float4e2m1": "float4_e2m1fn",
    "float6e2m3": "float6_e2m3fn",
    "float6e3m2": "float6_e3m2fn",
}
_FAMILIES = {"f": "float", "fp": "float", "bf": "bfloat", "i": "int", "s": "int", "u": "uint", "ui": "uint"}


@lru_cache(maxsize=1024)
def canonical_dtype(spelling: str) -> str:
    """Returns a type's usual name.

    `FP16`, `f16` and `tensor(float16)` are float16. A domain's own types only lose their letter case.
    """
    word = re.sub(r"^tensor\((\w+)\)$", r"\1", spelling.strip().lower())
    if short := re.fullmatch(r"([a-z]+)(\d+)", word):
        full = _FAMILIES.get(short[1], "") + short[2]
        if full in COMMON_DTYPES:
            return full
    return _NICKNAMES.get(word, word)


def numpy_spelling(spelling: str) -> str:
    """Like `canonical_dtype`, but a domain's own type stays as it was written."""
    name = canonical_dtype(spelling)
    return name if is_known_dtype(name) else spelling


@lru_cache(maxsize=1024)
def short_dtype(dtype: str) -> str:
    """Abbreviates a common type, as float16 to f16 and uint8 to u8. Any other keeps its name."""
    if dtype not in COMMON_DTYPES:
        return dtype
    return dtype.replace("float", "f").replace("uint", "u").replace("int", "i")


def is_known_dtype(dtype: str) -> bool:
    return dtype in COMMON_DTYPES or dtype in _NICKNAMES.values()


def is_container(dtype: str) -> bool:
    """True for a sequence, an optional or a map, such as `seq(float32)`."""
    return "(" in dtype


@lru_cache(maxsize=1024)
def dtype_order(dtype: str) -> tuple[int, bool, str]:
    """Returns a sort key: the common types first, then other tensors' types, then containers."""
    return (
        COMMON_DTYPES.index(dtype) if dtype in COMMON_DTYPES else len(COMMON_DTYPES),
        is_container(dtype),
        dtype,
    )


def is_wider(dtype: str, other: str) -> bool:
    """True if `dtype` has more bits. False where a name does not give them."""
    bits, other_bits = (re.search(r"(?:float|int)(\d{1,3})", name) for name in (dtype, other))
    return bool(bits and other_bits and int(bits[1]) > int(other_bits[1]))
