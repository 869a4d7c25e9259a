"""The entries of the OpInfo database, and what they claim. Importing this takes several seconds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from runners.backends.torch_calls.calls import is_inexact, name_of
from runners.backends.torch_calls.forms import Form
from runners.backends.torch_calls.running import Function
from runners.backends.torch_calls.unique import FIRST_OUTPUT_ONLY
from runners.common.dtypes import SCORED_ONNX_DTYPES, dtype_order
from runners.sources.torch.private_api import load_database
from runners.sources.torch.special_ops import OTHER_AXES_IN_SCIPY

DEVICES_WITH_CLAIMS = ("cpu", "cuda", "mps", "xpu", "hpu")  # for which the database lists types

_ALWAYS_TRIED = (*SCORED_ONNX_DTYPES, "complex32", "complex64", "complex128")
_TESTS_AGAINST_NUMPY = re.compile(r"test_(numpy_ref$|ref_|reference_(numerics|testing|masked))")
# Their results depend on what lies between an input's elements.
_READ_THE_STORAGE = ("as_strided", "as_strided_copy", "as_strided_scatter", "resize_", "resize_as_")


@dataclass(frozen=True, eq=False)
class Entry:
    """An op, or one variant of it."""

    info: Any

    @property
    def op(self) -> str:
        return str(self.info.name)

    @property
    def name(self) -> str:
        return ".".join(filter(None, (self.op, self.info.variant_test_name)))

    @property
    def is_elementwise(self) -> bool:
        return type(self.info).__name__ in ("UnaryUfuncInfo", "BinaryUfuncInfo")

    @property
    def is_binary(self) -> bool:
        return type(self.info).__name__ == "BinaryUfuncInfo"

    @property
    def has_undefined_values(self) -> bool:
        """True for an op such as `empty`. Its name is looked at too, since PyTorch 2.9 has no flag."""
        return "empty" in self.op or bool(getattr(self.info, "has_nondeterministic_output", False))

    @cached_property
    def doubts_its_reference(self) -> bool:
        """True if PyTorch skips a test against its NumPy function, which then only confirms."""
        tests = (getattr(mark, "test_name", None) or "" for mark in self.info.decorators)
        return self.op in OTHER_AXES_IN_SCIPY or any(map(_TESTS_AGAINST_NUMPY.match, tests))

    def function(self, form: Form) -> Function:
        function: Function = self.info.inplace_variant if form == "inplace" else self.info.op
        return function

    def claimed_types(self, kind: str) -> set[str]:
        """Returns the types that it claims on a kind of device, or the CPU's for an unknown kind."""
        marks = (getattr(mark, "__name__", "") for mark in self.info.decorators)
        if kind != "cuda" and "onlyCUDA" in marks:
            return set()
        return set(map(name_of, self.info.supported_dtypes(kind)))

    def all_types(self) -> set[str]:
        """Returns the types that it claims on any device."""
        return set().union(*map(self.claimed_types, DEVICES_WITH_CLAIMS))

    def types_and_forms(self, kind: str) -> Iterator[tuple[str, Form]]:
        """Yields the type and the form of each of its cases.

        A type that neither the device nor the CPU claims is tried only as given.
        """
        claimed = self.claimed_types(kind) | self.claimed_types("cpu")
        backward = self.info.supported_backward_dtypes(kind) | self.info.supported_backward_dtypes("cpu")
        for dtype in sorted({*_ALWAYS_TRIED, *self.all_types()}, key=dtype_order):
            yield dtype, "given"
            if dtype not in claimed:
                continue
            if self.op not in _READ_THE_STORAGE and not getattr(self.info, "is_factory_function", False):
                yield dtype, "noncontiguous"
            if self.info.supports_out and self.op not in FIRST_OUTPUT_ONLY:
                yield dtype, "out"
            result_fits = is_inexact(dtype_named(dtype)) or not self.info.promotes_int_to_float
            if self.info.inplace_variant and result_fits:
                yield dtype, "inplace"
            if dtype_named(dtype) in backward:
                yield dtype, "gradient"


def dtype_named(name: str) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, name)
    return dtype


ENTRIES = {entry.name: entry for entry in map(Entry, load_database())}


def entries_by_op() -> dict[str, list[Entry]]:
    found: dict[str, list[Entry]] = {}
    for entry in ENTRIES.values():
        found.setdefault(entry.op, []).append(entry)
    return found
