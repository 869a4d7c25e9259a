"""The order in which pages list types: the common ones first."""

_COMMON = (
    *("float32", "float16", "bfloat16", "float64"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("bool", "string"),
)


def is_container(dtype: str) -> bool:
    return "(" in dtype


def dtype_order(dtype: str) -> tuple[int, bool, str]:
    return _COMMON.index(dtype) if dtype in _COMMON else len(_COMMON), is_container(dtype), dtype
