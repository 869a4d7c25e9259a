"""Which op a test is about: by a property, by a pattern, or by the name of one of ONNX's cases."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from catalog.formats.checking import CONTROL
from catalog.formats.imported import Catalog, ImportOptions
from catalog.formats.name_patterns import NamePattern
from catalog.formats.type_words import type_spelt
from runners.cases.case import Wanted
from runners.documents import DEFAULT_DOMAIN, Timing
from runners.suites import conformance

Facts = dict[str, Any]  # fields of a Result

_LONGEST_CASE = 900  # leaves room for a digest and a suffix
_MOST_WORK = 2**62
_ON_A_DEVICE = re.compile(r"(test_\w+)_(?:cpu|cuda)")
_NUMBER = re.compile(r"[0-9]{1,9}")
_TEST_WORD = re.compile(r"^test_?|_?tests?$", re.IGNORECASE)


class OpFinder:
    """Finds the op, and what else it can, of each test of one import."""

    def __init__(self, options: ImportOptions, catalog: Catalog) -> None:
        self.domain = options.domain or DEFAULT_DOMAIN
        self._catalog = catalog
        self._names = catalog(self.domain)
        self._patterns = [NamePattern(pattern, self._names) for pattern in options.pattern]

    def facts(self, name: str, qualifier: str = "", properties: Mapping[str, Any] = {}) -> Facts:
        """Returns the fields of a result that the test's name and properties give.

        `qualifier` is the test's class. A test that nothing maps has the op None.
        """
        stated = {key.lower(): str(value).strip() for key, value in properties.items() if value is not None}
        found = self._by_pattern(name, qualifier) or self._by_onnx_name(name, qualifier)
        if op := stated.get("op"):
            domain = stated.get("domain") or self.domain
            op = self._catalog(domain).op_spelt(op) or op
            if found.get("op") != op:
                found = {}  # the name is about another op
            found |= {"op": op, "domain": stated.get("domain") or None}
        if found.get("op"):
            for key in ("version", "opset"):
                if _NUMBER.fullmatch(stated.get(key, "")):
                    found[key] = int(stated[key])
            if stated.get("dtype"):
                found["dtype"] = type_spelt(stated["dtype"])
        return {"op": None, **found}

    def _by_pattern(self, name: str, qualifier: str) -> Facts:
        texts = (name, f"{qualifier}.{name}", f"{qualifier}::{name}") if qualifier else (name,)
        for pattern in self._patterns:
            for text in texts:
                found = pattern.facts(text[:_LONGEST_CASE])
                if found and found["op"]:
                    return found
        return {}

    def _by_onnx_name(self, name: str, qualifier: str) -> Facts:
        found = onnx_case(name) if self.domain == DEFAULT_DOMAIN else {}
        if not found or _ON_A_DEVICE.fullmatch(name):
            return found
        # TestConv's test_shape is not ONNX's case of that name.
        owners = (_TEST_WORD.sub("", part) for part in re.split(r"[.:/]+", qualifier))
        return found if set(map(self._names.op_spelt, owners)) <= {None, found["op"]} else {}


def onnx_case(name: str) -> Facts:
    """Returns the facts of ONNX's case of this name, if it has one.

    Another release of ONNX may have given the case another opset, so its version is not among them.
    """
    if not name.startswith("test_"):
        return {}
    if on_a_device := _ON_A_DEVICE.fullmatch(name):
        return dict(_onnx_cases().get(on_a_device[1], {}))
    # Without the device that ONNX's harness appends, it may be a team's own test_add, of any type.
    return {key: value for key, value in _onnx_cases().get(name, {}).items() if key != "dtype"}


def case_name(text: str) -> str:
    """Returns the text as a name that can be stored: printable, and shortened with a hash if it is long."""
    name = CONTROL.sub(" ", text).strip() or "(no name)"
    if len(name) <= _LONGEST_CASE:
        return name
    return f"{name[:_LONGEST_CASE]}… {hashlib.sha256(name.encode()).hexdigest()[:12]}"


def timing_of(
    name: str, facts: Facts, samples: list[float], work: Mapping[str, object], *, summarised: bool
) -> Timing:
    """Returns a benchmark's timing. `work` may have the `size`, `bytes` and `flops` of one run."""
    about: dict[str, Any] = {key: facts.get(key) for key in ("op", "domain", "dtype")}
    for key in ("size", "bytes", "flops"):
        amount = work.get(key)
        if isinstance(amount, int | float) and 0.5 < amount < _MOST_WORK:
            about[key] = round(amount)
    return Timing(case=case_name(name), samples=samples, summarised=summarised, **about)


def made_unique(names: Iterable[str]) -> list[str]:
    """Returns the names without repeats: the second of a name becomes `name #2`."""
    listed = list(names)
    taken = set(listed)
    repeats = dict.fromkeys(listed, 0)
    unique = []
    for name in listed:
        candidate = name
        repeats[name] += 1
        while repeats[name] > 1 and candidate in taken:
            candidate = f"{name} #{repeats[name]}"
            if candidate in taken:
                repeats[name] += 1
        taken.add(candidate)
        unique.append(candidate)
    return unique


@cache
def _onnx_cases() -> Mapping[str, Facts]:
    return {
        case.name: {
            "op": case.op,
            "dtype": case.dtype,
            "lowered": case.lowered,
            "domain": None if case.domain == DEFAULT_DOMAIN else case.domain,
        }
        for case in conformance.cases(Wanted())
    }
