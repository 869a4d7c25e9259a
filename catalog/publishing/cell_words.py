"""A cell's types and catches in words, for pages and exports alike."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from catalog.rules.pairs import Catch, Pair
from catalog.rules.score import NO_TYPE
from catalog.rules.support import RUNNING, SHOWN_SUPPORTS, ShownSupport
from runners.common.dtypes import dtype_order, short_dtype

UNTYPED = "untyped"  # stands for the type of cases that name none

_TYPES_NAMED = 3


class TypedCatch(NamedTuple):
    """A catch, with the types in which it holds."""

    catch: Catch
    dtypes: Sequence[str]  # empty: it holds wherever the op runs

    @property
    def sentence(self) -> str:
        names = ", ".join(map(type_name, self.dtypes))
        return f"{names}: {self.catch.sentence}" if names else self.catch.sentence


def type_name(dtype: str) -> str:
    return UNTYPED if dtype == NO_TYPE else dtype


def few_types(dtypes: Sequence[str]) -> str:
    """Returns the types' short names, or their number if there are many."""
    if len(dtypes) > _TYPES_NAMED:
        return f"{len(dtypes)} types"
    return " ".join(short_dtype(type_name(dtype)) for dtype in dtypes)


def types_by_support(pairs: Mapping[str, Pair]) -> list[tuple[ShownSupport, list[str]]]:
    """Groups the types by their support, the best first."""
    found: dict[ShownSupport, list[str]] = {support: [] for support in SHOWN_SUPPORTS}
    for dtype in sorted(pairs, key=dtype_order):
        found[pairs[dtype].shown].append(type_name(dtype))
    return [(support, dtypes) for support, dtypes in found.items() if dtypes]


def types_in_words(pairs: Mapping[str, Pair]) -> str:
    """Returns a phrase such as "works: float32 float16; narrowed: int64"."""
    return "; ".join(f"{support}: {' '.join(names)}" for support, names in types_by_support(pairs))


def catches_of(pairs: Mapping[str, Pair], scored: Collection[str] = ()) -> list[TypedCatch]:
    """Returns each catch once, with its types.

    The most important come first, and those of `scored` types before others.
    """
    types: dict[Catch, list[str]] = {}
    for dtype, pair in pairs.items():
        for catch in pair.catches:
            types.setdefault(catch, []).append(dtype)
    running = {dtype for dtype, pair in pairs.items() if pair.support in RUNNING}

    def importance(catch: Catch) -> tuple[bool, int]:
        return not any(dtype in scored for dtype in types[catch]), catch.rank

    def holds_throughout(catch: Catch) -> bool:
        return len(types[catch]) == len(pairs) or (len(running) > 1 and running.issubset(types[catch]))

    return [
        TypedCatch(catch, () if holds_throughout(catch) else types[catch])
        for catch in sorted(types, key=importance)
    ]


def catches_in_words(catches: Sequence[TypedCatch]) -> str:
    """Returns a phrase such as "f64: wrong results, from version 16; f16 as float32"."""
    phrases = []
    for dtypes, group in groupby(catches, lambda catch: catch.dtypes):
        words = ", ".join(catch.catch.words for catch in group)
        joint = " " if words.startswith("as ") else ": "
        phrases.append(f"{few_types(dtypes)}{joint}{words}" if dtypes else words)
    return "; ".join(phrases)
