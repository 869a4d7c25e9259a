"""A contract's fields, as pages and histories name them."""

from runners.contracts.contract import Contract

FIELDS = Contract.__struct_fields__


def in_words(value: list[str] | str | None) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return value or "unset"
