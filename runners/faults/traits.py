"""What a case has that another may lack: a type, a version, an attribute, a word in its name."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from runners.common.dtypes import canonical_dtype, is_known_dtype
from runners.documents import Result

Aspect = Literal["feature", "fed", "dtype", "version", "variable", "word"]

MOST_PASSES_A_FAILURE = 3  # among the cases with a trait. With more, it is no explanation

_MOST_TRAITS = 3
_MOST_VALUES = 4
_WORD = re.compile(r"[a-z]\w*=(?:\[[^\]]*\]|[\w.-]+)|[a-z0-9]*[a-z][a-z0-9]*")
_FILLERS = frozenset({"test", "tests", "example", "to", "by", "with", "and", "of", "is", "py"})


def _words(result: Result) -> tuple[str, ...]:
    return _telling_words(result.case, result.op or "", bool(result.dtype))


# Each gives a case's values. Of two aspects that explain as much, the earlier is the likelier cause.
ASPECTS: Mapping[Aspect, Callable[[Result], Collection[str]]] = {
    "feature": lambda result: result.features,
    "fed": lambda result: () if result.constants else ("all",),
    "dtype": lambda result: (result.dtype,) if result.dtype else (),
    "version": lambda result: () if result.version is None else (str(result.version),),
    "variable": lambda result: [f"{name} = {dtype}" for name, dtype in result.types.items()],
    "word": _words,
}
# A case has one value of each of these, so failures may share a set of values and no single one.
SINGLE_VALUED: tuple[Aspect, ...] = ("dtype", "version")


class Trait(NamedTuple):
    """Some values of one aspect. A case has the trait if it has any of them."""

    aspect: Aspect
    values: frozenset[str]

    def is_in(self, result: Result) -> bool:
        return not self.values.isdisjoint(ASPECTS[self.aspect](result))


class Contrast(NamedTuple):
    """What some failing cases all have, and passing ones lack."""

    traits: Sequence[Trait]
    also_passing: int  # cases that have all these traits, and pass


def contrast(failing: Sequence[Result], passing: Sequence[Result]) -> Contrast:
    """Finds what sets the failing cases apart.

    Each next trait must rule out at least half of the passing cases that are left.
    """
    candidates = shared_traits(failing)
    found: list[Trait] = []
    while passing and candidates and len(found) < _MOST_TRAITS:
        left = {trait: [result for result in passing if trait.is_in(result)] for trait in candidates}
        usable = [trait for trait in candidates if not (left[trait] and _must_explain_all(trait))]
        best = min(usable, key=lambda trait: len(left[trait]), default=None)
        if best is None or 2 * len(left[best]) > len(passing):
            break
        found.append(best)
        if best.aspect in ("feature", "word"):
            # The name often says which value an attribute has.
            words = [word for word in candidates if _adds_to(word, best) and left[word] == left[best]]
            found += words[:2]
        passing = left[best]
        candidates = [trait for trait in candidates if trait not in found]
    is_telling = len(passing) <= MOST_PASSES_A_FAILURE * len(failing)
    return Contrast(found if is_telling else [], len(passing))


def _must_explain_all(trait: Trait) -> bool:
    """True for a trait that counts only if no passing case has it.

    ONNX's own cases feed every input, and a long list of types fits almost any cases.
    """
    return trait.aspect == "fed" or len(trait.values) > _MOST_VALUES


def _adds_to(word: Trait, other: Trait) -> bool:
    """True if the trait is a word, and no mere part of the other's name."""
    return word.aspect == "word" and min(word.values) not in min(other.values)


def shared_traits(results: Sequence[Result]) -> list[Trait]:
    """Returns the traits that all the results have, by aspect, and words in the order of the first name."""
    traits = []
    for aspect, values_of in ASPECTS.items():
        if aspect in SINGLE_VALUED:
            values = frozenset(value for result in results for value in values_of(result))
            is_comparable = aspect != "version" or len({result.op for result in results}) == 1
            if is_comparable and all(map(values_of, results)):
                traits.append(Trait(aspect, values))
        else:
            first = values_of(results[0])
            ordered = first if aspect == "word" else sorted(first)
            single = (Trait(aspect, frozenset({value})) for value in ordered)
            traits += [trait for trait in single if all(map(trait.is_in, results))]
    return traits


@lru_cache(maxsize=2**14)
def _telling_words(case: str, op: str, has_type: bool) -> tuple[str, ...]:
    """Returns the words of a case's name, without those that only repeat the op or the types."""
    op_letters = op.lower().replace("_", "")
    words = dict.fromkeys(_WORD.findall(case.lower()))
    telling = (word for word in words if word not in _FILLERS and word not in op_letters)
    return tuple(word for word in telling if not (has_type and is_known_dtype(canonical_dtype(word))))
