"""A fault, and the order in which faults are worth fixing."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from runners.common.dtypes import COMMON_DTYPES, canonical_dtype, dtype_order
from runners.documents import SHRUNK_TO, Report, Result
from runners.faults.graphs import is_graph, linked_ops

Kind = Literal[
    "wrong", "narrowed", "crash", "wrong-rare", "failed-test", "error", "likely-refusal", "refusal"
]

# The most urgent first: nothing warns a user of a wrong result.
HEADINGS: Mapping[Kind, str] = {
    "wrong": "Wrong results",
    "narrowed": "Narrowed types",
    "crash": "Crashes and hangs",
    "wrong-rare": "Wrong results in rare types",
    "failed-test": "Other failed tests",
    "error": "Errors",
    "likely-refusal": "Errors that look like refusals",
    "refusal": "Refusals",
}

_OUTPUT_SIZE = re.compile(r" of (\d{1,18}) elements differ")


class Tried(NamedTuple):
    """A case with its result. One of no op has no domain, unless it is a graph."""

    suite: str
    domain: str
    result: Result

    @classmethod
    def of(cls, suite: str, domain: str, result: Result) -> "Tried":
        return cls(suite, domain if result.op or is_graph(result) else "", result)

    @property
    def place(self) -> tuple[str, str]:
        """Its suite and name, which no other case of the backend has."""
        return self.suite, self.result.case


@dataclass(frozen=True)
class Fault:
    """One probable cause, with all the failing or refused cases that it explains."""

    id: str  # made from the backend and the cause, so that it is the same in the next run
    backend: str
    kind: Kind
    title: str
    shared: Sequence[str]  # sentences about what its cases have in common
    cases: Sequence[Tried]
    refusal_words: str = ""  # of an error that looks like a refusal: the words that make it look so

    @cached_property
    def ops(self) -> list[str]:
        """Its ops, those with the most cases first. For graphs, the ops of the smallest."""
        counts = Counter(tried.result.op for tried in self.cases if tried.result.op)
        if not counts and self.kind != "refusal":
            return linked_ops(self.example.result.features)
        return sorted(counts, key=lambda op: (-counts[op], op))

    @cached_property
    def dtypes(self) -> list[str]:
        return sorted({tried.result.dtype for tried in self.cases if tried.result.dtype}, key=dtype_order)

    @cached_property
    def example(self) -> Tried:
        return smallest(self.cases)

    @property
    def heading(self) -> str:
        return HEADINGS[self.kind]


def tried_in(report: Report) -> list[Tried]:
    return [Tried.of(report.suite, report.domain_of(result), result) for result in report.results]


def largest_first(faults: Iterable[Fault]) -> list[Fault]:
    return sorted(faults, key=lambda fault: (-len(fault.cases), fault.backend, fault.title, fault.id))


def most_urgent_first(faults: Iterable[Fault]) -> list[Fault]:
    """Sorts faults by kind. Among wrong results, float32 leads, since nearly every model meets it."""

    def urgency(fault: Fault) -> tuple[int, bool]:
        spares_float32 = fault.kind == "wrong" and "float32" not in map(canonical_dtype, fault.dtypes)
        return list(HEADINGS).index(fault.kind), spares_float32

    return sorted(largest_first(faults), key=urgency)


def smallest(cases: Iterable[Tried]) -> Tried:
    """Returns the simplest case: a shrunk one if there is any, with a small output and few features."""
    return min(cases, key=_size)


def is_shrunk(result: Result) -> bool:
    return SHRUNK_TO in (result.message or "")


def has_rare_type(result: Result) -> bool:
    dtypes = filter(None, (result.dtype, *result.types.values()))
    return any(canonical_dtype(dtype) not in COMMON_DTYPES for dtype in dtypes)


def _size(tried: Tried) -> tuple[object, ...]:
    result = tried.result
    stated = _OUTPUT_SIZE.search(result.message or "") if result.outcome == "fail" else None
    elements = int(stated[1]) if stated else math.inf
    is_empty = "empty" in result.case  # it would suggest a bug with empty tensors alone
    return (
        not is_shrunk(result),
        # Of shrunk ones, since a fault with fewer conditions takes in those with more.
        len(result.features) if is_shrunk(result) else 0,
        is_empty,
        elements,
        len(result.features),
        dtype_order(result.dtype or ""),
        len(result.case),
        tried.place,
    )
