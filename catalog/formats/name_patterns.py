"""Matches a pattern such as `test_{op}_*_{dtype}` against a test's name.

It follows sets of positions, forward and then back. One regular expression would backtrack without bound,
and would not tell that a name can be read in two ways.
"""

import re
from collections.abc import Iterable, Iterator

from catalog.formats.imported import DomainNames, folded
from catalog.formats.type_words import TYPE_WORD, type_spelt
from runners.common.dtypes import canonical_dtype
from runners.common.json_bytes import BadDocument

_Extent = tuple[int, int]

_FIELDS = ("{op}", "{dtype}", "{version}", "{opset}")
_LONGEST_OP = 200
_ARGUMENTS = "[/("  # these begin pytest's, GoogleTest's and JUnit's parameters
_NUMBER = re.compile(r"[0-9]{1,9}")
_ANY_OP = re.compile(rf"[^\[(]{{0,{_LONGEST_OP}}}")
_PUNCTUATION = re.compile(r"[^\w-]")
_WORD = re.compile(r"[^\W_]+")


class NamePattern:
    """One value of the parameter `pattern`, ready to be matched."""

    def __init__(self, pattern: str, names: DomainNames) -> None:
        self._parts = [part for part in re.split(r"(\{\w*\}|\*)", pattern) if part]
        fields = [part for part in self._parts if re.fullmatch(r"\{\w*\}", part)]
        if unknown := set(fields) - set(_FIELDS):
            raise BadDocument("pattern", f"{min(unknown)} is no field. Use one of: {', '.join(_FIELDS)}.")
        if "{op}" not in fields or len(set(fields)) < len(fields):
            raise BadDocument("pattern", f"{pattern!r} needs {{op}}, and may have each field only once.")
        self._names = names
        self._ops = set(map(folded, names.ops))
        self._beginnings = {op[:length] for op in self._ops for length in range(1, len(op) + 1)}
        own_types = "|".join(map(re.escape, sorted(names.dtypes, key=len, reverse=True))) or "(?!)"
        self._readers = {part: [re.compile(re.escape(part), re.IGNORECASE)] for part in self._parts} | {
            "{dtype}": [TYPE_WORD, re.compile(own_types, re.IGNORECASE)],
            "{version}": [_NUMBER],
            "{opset}": [_NUMBER],
        }

    def facts(self, text: str) -> dict[str, str | int | None] | None:
        """Returns the op, version, opset and type that the text gives, or None if it does not match.

        A field that could be read in two ways is None.
        """
        spans = self._fitting(text)
        if not spans:
            return None
        found: dict[str, str | int | None] = {"op": self._op(text, spans["{op}"])}
        for field in ("version", "opset"):
            numbers = {text[start:end] for start, end in spans.get(f"{{{field}}}", ())}
            found[field] = int(numbers.pop()) if len(numbers) == 1 else None
        types = [text[start:end] for start, end in spans.get("{dtype}", ())]
        if types and "*" in self._parts:  # in cast_f32_to_f16, a wildcard may have taken the case's own type
            types += (
                word for word in _WORD.findall(text) if TYPE_WORD.fullmatch(word) and word not in types[0]
            )
        found["dtype"] = _only(canonical_dtype(type_spelt(spelling)) for spelling in types)
        return found

    def _fitting(self, text: str) -> dict[str, list[_Extent]]:
        """Returns where each field lies in every reading of the whole text."""
        # Forward: where each part can begin and end, given those before it.
        steps: list[tuple[str, list[_Extent], set[int]]] = []
        reached = {0}
        for part in self._parts:
            starts = reached
            if part == "*":
                spans = []
                first = min((start for start in starts if _is_edge(text, start)), default=len(text) + 1)
                reached = {end for end in range(first, len(text) + 1) if _is_edge(text, end)}
            else:
                spans = [(start, end) for start in starts for end in self._ends(part, text, start)]
                reached = {end for _, end in spans}
            if not reached:
                return {}
            steps.append((part, spans, starts))
        reached = {end for end in reached if end == len(text) or text[end] in _ARGUMENTS}
        if not reached:
            return {}
        # Backward: which of those places lead on to the end of the name.
        fitting = {}
        for part, spans, starts in reversed(steps):
            if part == "*":
                last = max(reached)
                reached = {start for start in starts if start <= last and _is_edge(text, start)}
            else:
                fitting[part] = [(start, end) for start, end in spans if end in reached]
                reached = {start for start, _ in fitting[part]}
        return fitting

    def _ends(self, part: str, text: str, start: int) -> Iterable[int]:
        """Returns the positions at which a part that begins at `start` can end."""
        if part != "{op}":
            ends = [found.end() for reader in self._readers[part] if (found := reader.match(text, start))]
            return [max(ends)] if ends else []
        if self._names.curated:
            return self._ends_of_known_ops(text, start)
        longest = _ANY_OP.match(text, start)
        return range(start + 1, longest.end() + 1) if longest else ()

    def _ends_of_known_ops(self, text: str, start: int) -> Iterator[int]:
        spelt = ""
        for position in range(start, len(text)):
            if text[position] in "_-" and spelt and text[position - 1] not in "_-":
                continue
            spelt += text[position].lower()
            if spelt not in self._beginnings:
                return
            if spelt in self._ops:
                yield position + 1

    def _op(self, text: str, spans: list[_Extent]) -> str | None:
        """Returns the one op that these places can mean, or None."""
        if not self._names.curated:
            # Any text could be an op here, so punctuation is left to the rest of the pattern if it can be.
            spellings = {text[start:end] for start, end in spans}
            counts = {spelling: len(_PUNCTUATION.findall(spelling)) for spelling in spellings}
            fewest = min(counts.values())
            if only := _only(spelling for spelling in spellings if counts[spelling] == fewest):
                return self._names.op_spelt(only) or only
            spans = [span for span in spans if span[1] in self._ends_of_known_ops(text, span[0])]
        starts = {start for start, _ in spans} | {word.start() for word in _WORD.finditer(text)}
        named = [(start, end) for start in starts for end in self._ends_of_known_ops(text, start)]
        whole = (span for span in spans if not any(_is_part_of(text, span, other) for other in named))
        return _only(self._names.op_spelt(text[start:end]) for start, end in whole)


def _is_edge(text: str, position: int) -> bool:
    """True unless the position is inside a word.

    A wildcard takes whole words, or Add would be found in addmm and Sin in asin.
    """
    return not (0 < position < len(text) and text[position - 1 : position + 1].isalnum())


def _is_part_of(text: str, span: _Extent, other: _Extent) -> bool:
    """True if one op's name is only a part of the other's.

    Max is part of max_pool2d and Sum of reduce_sum, but sin_half only happens to spell Sinh.
    """
    if span == other or other[0] > span[0] or other[1] < span[1]:
        return False
    return not text[other[1] : other[1] + 1].isalpha() or not 0 < other[1] - span[1] <= len("_ab")


def _only(values: Iterable[str | None]) -> str | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None
