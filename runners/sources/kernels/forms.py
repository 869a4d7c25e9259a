"""The shapes and layouts that break kernels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

BEYOND_A_BLOCK = (33, 129, 1025)
LONG = (2053, 4099, 10007)  # primes. An axis gets the longest that the reference has room for
SMALL = 3

_ODD = (3, 5, 7)
_ALIGNED = (16, 32, 64)
_MANY_AXES = 3  # further ones stay tiny, or the tensors would be huge
_AXES_WITH_FEATURES = 30  # a result has room for 100 features

# With "one-sided", floats come from one half of their range, so that a sum keeps growing. With "zero", each
# float tensor begins with one. "nan-guards" show a stray read even if it is multiplied by zero.
# With "large-integers", integers that were given no bounds go beyond -1, 0 and 1. With "coarse", floats have
# few digits, for a reader's sake.
Twist = Literal["", "one-sided", "zero", "nan-guards", "large-integers", "coarse"]
_TWISTS_IN_WORDS = {
    "zero": "a zero among its inputs",
    "nan-guards": "NaN around its inputs",
    "large-integers": "large integers",
}


@dataclass(frozen=True)
class Form:
    """All that tells one case of an op and a type from another."""

    sizes: tuple[int, ...] = ()  # of the axes that `draw.shape` gives, in turn
    picks: tuple[int, ...] = ()  # of the options that `draw.choice` gets, in turn
    choices: str = ""  # those options, for the case's name
    layout: str = ""
    twist: Twist = ""
    seed: str = ""  # of its values, if not its name. Then they stay the same in another layout

    @property
    def name(self) -> str:
        shape = "x".join(map(str, self.sizes)) or "fixed"
        return ".".join(filter(None, (shape, self.twist, self.layout, self.choices)))

    @property
    def features(self) -> list[str]:
        """The properties that a fault may be put down to."""
        features = []
        for axis, size in enumerate(self.sizes[:_AXES_WITH_FEATURES]):
            if size <= 1:
                features.append(f"axis {axis} of size {size}")
            features += [f"axis {axis} above {beyond - 1}" for beyond in BEYOND_A_BLOCK if size >= beyond]
        if any(size % 2 for size in self.sizes):
            features.append("an odd size")
        if self.twist in _TWISTS_IN_WORDS:
            features.append(_TWISTS_IN_WORDS[self.twist])
        if self.layout:
            features.append(f"{self.layout} inputs")
        if self.layout not in ("", "offset"):
            features.append("non-contiguous inputs")
        return features

    @property
    def conditions(self) -> list[str]:
        """The features that shrinking can take away. It ends at sizes of 1, so those are no lead."""
        features = [name for name in self.features if not name.endswith(("an odd size", " of size 1"))]
        if self.layout not in ("", "offset"):  # one bug mostly shows in all the layouts with gaps
            features.remove(f"{self.layout} inputs")
        return [*features, self.choices] if any(self.picks) else features

    def applies_to(self, dtype: str) -> bool:
        if self.twist == "large-integers":
            return "int" in dtype
        return True

    def with_axis(self, axis: int, size: int) -> "Form":
        return replace(self, sizes=(*self.sizes[:axis], size, *self.sizes[axis + 1 :]))

    def with_side(self, size: int) -> "Form":
        return replace(self, sizes=(size,) * len(self.sizes))


def small_sizes(axes: int) -> tuple[int, ...]:
    """Returns small sizes that are odd and unlike each other, so that no two axes can be mistaken."""
    return _ending_in(_ODD[:axes], axes)


def plain_forms(small: Form) -> Iterator[Form]:
    """Yields the forms that any op gets, whatever its reference needs."""
    axes = len(small.sizes)
    yield small
    yield replace(small, twist="nan-guards")
    yield small.with_side(1)
    for axis in range(axes):
        yield small.with_axis(axis, 1)
    yield replace(small, sizes=_ending_in(_ALIGNED, axes))
    if axes > 1:  # several blocks along each axis at once
        yield replace(small, sizes=_ending_in((129, 131) if axes < _MANY_AXES else (33, 35, 37), axes))


def _ending_in(last: Sequence[int], axes: int) -> tuple[int, ...]:
    kept = last[max(len(last) - axes, 0) :]
    return (2,) * (axes - len(kept)) + tuple(kept)
