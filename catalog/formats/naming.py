"""Which op a test is about: by a property, by a pattern, or by the name of one of ONNX's cases."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from catalog.formats.checking import CONTROL
from catalog.formats.imported import Catalog, DomainNames, ImportOptions
from catalog.rules.dtypes import COMMON_DTYPES, canonical_dtype, numpy_spelling
from runners.documents import DEFAULT_DOMAIN, Timing
from runners.json_bytes import BadDocument
from runners.suites import conformance
from runners.suites.base import Wanted

Facts = dict[str, Any]  # fields of a Result

_MOST_WILDCARDS = 3  # each multiplies the time that a mismatch takes
_LONGEST_CASE = 900  # leaves room for a digest and a suffix
_TYPE_SPELLINGS = (
    *COMMON_DTYPES,
    "half",
    "float",
    "double",
    r"(?:b?f|fp|ui?|[is])(?:8|16|32|64)",
    r"float[468]_?e\d\w*?",
)
_ON_A_DEVICE = re.compile(r"(test_\w+)_(?:cpu|cuda)")
_ARGUMENTS = r"(?:[\[/(].*)?"  # pytest's, GoogleTest's and JUnit's parameters


class OpFinder:
    def __init__(self, options: ImportOptions, catalog: Catalog) -> None:
        self.domain = options.domain or DEFAULT_DOMAIN
        self._catalog, self._names = catalog, catalog(self.domain)
        self._patterns = [_compiled(each, self._names) for each in options.pattern]

    def facts(self, name: str, qualifier: str = "", properties: Mapping[str, Any] = {}) -> Facts:
        """`qualifier` is the test's class. A test that nothing maps has the op None."""
        stated = {key.lower(): str(value).strip() for key, value in properties.items() if value is not None}
        found = self._by_pattern(name, qualifier) or (
            onnx_case(name) if self.domain == DEFAULT_DOMAIN else {}
        )
        if op := stated.get("op"):
            domain = stated.get("domain") or self.domain
            op = self._catalog(domain).op_spelt(op) or op
            found = (found if found.get("op") == op else {}) | {
                "op": op,
                "domain": stated.get("domain") or None,
            }
        if found.get("op"):
            found |= {
                key: int(stated[key]) for key in ("version", "opset") if stated.get(key, "").isdecimal()
            }
            found |= {"dtype": numpy_spelling(stated["dtype"])} if stated.get("dtype") else {}
        return {"op": None, **found}

    def _by_pattern(self, name: str, qualifier: str) -> Facts:
        for pattern in self._patterns:
            for text in (name, f"{qualifier}.{name}", f"{qualifier}::{name}"):
                if (match := pattern.fullmatch(text[:_LONGEST_CASE])) and (op := self._op(match["op"])):
                    parts = match.groupdict()
                    numbers = {key: int(parts[key]) for key in ("version", "opset") if parts.get(key)}
                    return {
                        "op": op,
                        "dtype": parts.get("dtype") and canonical_dtype(parts["dtype"]),
                        **numbers,
                    }
        return {}

    def _op(self, spelling: str) -> str | None:
        return self._names.op_spelt(spelling) or (None if self._names.curated else spelling)


def onnx_case(name: str) -> Facts:
    """Another release of ONNX may have stamped the case otherwise, so its version is not taken over."""
    on_a_device = _ON_A_DEVICE.fullmatch(name)
    facts = (
        dict(_onnx_cases().get(on_a_device[1] if on_a_device else name, {}))
        if name.startswith("test_")
        else {}
    )
    # Without the device that ONNX's harness appends, it may be a team's own test_add, of any type.
    return facts if on_a_device else {key: value for key, value in facts.items() if key != "dtype"}


def case_name(text: str) -> str:
    name = CONTROL.sub(" ", text).strip() or "(no name)"
    if len(name) <= _LONGEST_CASE:
        return name
    return f"{name[:_LONGEST_CASE]}… {hashlib.sha256(name.encode()).hexdigest()[:12]}"


def timing_of(name: str, facts: Facts, samples: list[float], *, summarised: bool) -> Timing:
    about = {key: facts.get(key) for key in ("op", "domain", "dtype")}
    return Timing(case=case_name(name), samples=samples, summarised=summarised, **about)


def made_unique(names: Iterable[str]) -> list[str]:
    """The second of a name becomes `name #2`."""
    listed = list(names)
    taken, repeats = set(listed), dict.fromkeys(listed, 0)
    unique = []
    for name in listed:
        candidate = name
        repeats[name] += 1
        while repeats[name] > 1 and candidate in taken:
            candidate = f"{name} #{repeats[name]}"
            repeats[name] += candidate in taken
        taken.add(candidate)
        unique.append(candidate)
    return unique


@cache
def _onnx_cases() -> Mapping[str, Facts]:
    return {
        case.name: {
            **{"op": case.op, "dtype": case.dtype, "lowered": case.lowered},
            "domain": None if case.domain == DEFAULT_DOMAIN else case.domain,
        }
        for case in conformance.cases(Wanted())
    }


def _compiled(pattern: str, names: DomainNames) -> re.Pattern[str]:
    parts = re.split(r"(\{\w*\}|\*)", pattern)
    fields = [part for part in parts if part.startswith("{")]
    if "{op}" not in fields or len(set(fields)) < len(fields) or parts.count("*") > _MOST_WILDCARDS:
        rule = f"needs {{op}}, may have each field once, and at most {_MOST_WILDCARDS} of *"
        raise BadDocument("pattern", f"{pattern!r} will not do: a pattern {rule}.")
    # The longest first, so that reduce_sum_square is not taken for reduce_sum.
    ops = (
        "[_-]?".join(map(re.escape, re.sub("[_-]", "", each)))
        for each in sorted(names.ops, key=len, reverse=True)
    )
    dtypes = [*map(re.escape, sorted(names.dtypes, key=len, reverse=True)), *_TYPE_SPELLINGS]
    meanings = {
        "{op}": f"(?P<op>{'|'.join(ops) if names.curated else '.{1,200}?'})",
        "{dtype}": f"(?P<dtype>{'|'.join(dtypes)})",
        "{version}": r"(?P<version>\d{1,9})",
        "{opset}": r"(?P<opset>\d{1,9})",
        # A wildcard takes whole words, or Add would be found in addmm and Sin in asin.
        "*": r"(?:(?<![a-z0-9])|(?![a-z0-9])).*?(?:(?<![a-z0-9])|(?![a-z0-9]))",
    }
    if unknown := set(fields) - meanings.keys():
        raise BadDocument(
            "pattern", f"{min(unknown)} is no field. Use {{op}}, {{dtype}}, {{version}} or {{opset}}."
        )
    return re.compile(
        "".join(meanings.get(part) or re.escape(part) for part in parts) + _ARGUMENTS, re.IGNORECASE
    )
