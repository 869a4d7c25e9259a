"""Random forms of a team's op, within what its survey has shown it to take, and smaller ones of a form."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from runners.sources.kernels.forms import Form

_MOST_ELEMENTS = 2**13  # in all axes together, since a reference may be quadratic in them
_BLOCKS = (8, 16, 32, 64, 128, 256, 512, 1024)
_FEW_ELEMENTS = 16  # whose values a reader may want to compute with
_PLAIN_SHARE = 0.6  # of the forms, with no layout; and likewise with no twist
_EMPTY_SHARE = 0.05


@dataclass(frozen=True)
class FormSpace:
    """The forms that `explore` may draw. `surveyed` are those that conformance would try."""

    surveyed: Sequence[Form]

    @cached_property
    def by_choices(self) -> list[list[Form]]:
        """For each combination of the op's choices, its forms. The first has every first option."""
        groups: dict[str, list[Form]] = {}
        for form in self.surveyed:
            groups.setdefault(form.choices, []).append(form)
        return list(groups.values())

    def random_form(self, seed: str, number: int, dtype: str) -> Form:
        """Draws a form. Combinations of choices take turns."""
        rng = random.Random(seed)
        forms = [form for form in self.by_choices[number % len(self.by_choices)] if form.applies_to(dtype)]
        drawn = replace(forms[0], sizes=_random_sizes(rng, forms), seed=seed)
        if rng.random() > _PLAIN_SHARE:
            drawn = replace(drawn, layout=rng.choice(sorted({form.layout for form in forms})))
        if rng.random() > _PLAIN_SHARE:
            drawn = replace(drawn, twist=rng.choice(sorted({form.twist for form in forms})))
        return drawn

    def smaller_forms(self, form: Form) -> Iterator[tuple[str, Form]]:
        """Yields smaller forms, each with a name for the change."""
        if form.layout:
            yield "contiguous", replace(form, layout="")
        if form.twist not in ("", "coarse"):
            yield "plain values", replace(form, twist="")
        for first, *_ in self.by_choices:
            if first.choices == form.choices:
                break
            sizes = (form.sizes + first.sizes[len(form.sizes) :])[: len(first.sizes)]
            yield first.choices, replace(form, picks=first.picks, choices=first.choices, sizes=sizes)
        for axis, size in enumerate(form.sizes):
            for smaller in _smaller_sizes(size):
                yield f"axis {axis} to {smaller}", form.with_axis(axis, smaller)
        if not form.twist and math.prod(form.sizes) <= _FEW_ELEMENTS:
            yield "coarse values", replace(form, twist="coarse")


def _random_sizes(rng: random.Random, forms: Sequence[Form]) -> tuple[int, ...]:
    sizes = [1] * len(forms[0].sizes)
    for axis in rng.sample(range(len(sizes)), len(sizes)):
        surveyed = [form.sizes[axis] for form in forms]
        most = min(max(surveyed), _MOST_ELEMENTS // max(math.prod(sizes), 1))
        is_empty = 0 in surveyed and 0 not in sizes and rng.random() < _EMPTY_SHARE
        sizes[axis] = 0 if is_empty else _random_size(rng, most)
    return tuple(sizes)


def _random_size(rng: random.Random, most: int) -> int:
    """Draws a small size, one at the edge of some blocks, or any, with each order of size as likely."""
    small = rng.randint(1, 9)
    at_an_edge = rng.choice(_BLOCKS) * rng.choice((1, 1, 3)) + rng.choice((-1, 0, 1))
    anywhere = round(most ** rng.random())
    return rng.choice([size for size in (small, at_an_edge, anywhere) if size <= most])


def _smaller_sizes(size: int) -> list[int]:
    """Returns sizes below this one, the smallest first.

    They close in on the size, so that an exact limit is found in few steps.
    """
    at_edges = [block + beyond for block in _BLOCKS for beyond in (0, 1)]
    closing_in = [size - (size >> shift) for shift in range(1, size.bit_length())]
    return sorted({smaller for smaller in (1, 2, 3, *at_edges, *closing_in) if smaller < size})
