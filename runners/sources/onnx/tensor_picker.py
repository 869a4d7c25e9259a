"""Picks shapes, axes and tensors, each by choices that can be planned and made simpler."""

import math
import zlib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from runners.cases.choices import Option, Picker, Role
from runners.cases.values import Array, DType, is_float
from runners.documents import WIDE
from runners.sources.onnx.references.call import require
from runners.sources.onnx.tensor_values import Special, applies_to, plain_values, special_values

Shape = tuple[int, ...]

RANKS = (1, 2, 3, 0, 4, 5)
SHORT_SIZES = (1, 2, 3, 4, 5)
LONG_SIZES = (*SHORT_SIZES, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 129)  # around vector widths
VALUES = "values"  # the name of the choice among special values

_MOST_ELEMENTS = 1200
# A feature of one word would be taken for an attribute.
_AS_PHRASES = {
    "ties": "tied values",
    "zeros": "zero values",
    "NaN": "NaN values",
    "infinities": "infinite values",
}
_LOW, _HIGH = -4, 4


class TensorPicker:
    """Picks the options, shapes and tensors of one case.

    Choices have names, and list their simplest option first. A name asked twice gives the same option.
    """

    def __init__(self, picker: Picker, dtype: DType, specials: Sequence[Special] = ()) -> None:
        self.take_type(dtype)
        self.notes: list[str] = []
        self._picker = picker
        self._specials: list[Special] = ["plain", *(kind for kind in specials if applies_to(kind, dtype))]
        self._data: list[Array] = []

    def take_type(self, dtype: DType) -> None:
        """Makes `dtype` the case's type from here on."""
        self.dtype = dtype
        self.is_float = is_float(dtype)
        self.is_unsigned = dtype.kind == "u"

    def choice(self, name: str, options: Iterable[Option], role: Role = "paired") -> Option:
        """Picks one of the options. Raises Unspecified if there is none."""
        listed = list(options)
        require(listed, f"There is no {name} to choose.")
        return self._picker.choice(name, listed, role)

    def flag(self, name: str, role: Role = "paired") -> bool:
        return self.choice(name, [False, True], role)

    def note(self, feature: str) -> None:
        """Adds a feature that the model does not show, as a phrase that can follow "with"."""
        if feature not in self.notes:
            self.notes.append(feature)

    def rng(self, name: str) -> np.random.Generator:
        """Returns a generator whose numbers follow from the case's seed and this name alone."""
        return np.random.default_rng(zlib.crc32(f"{self._picker.seed} {name}".encode()))

    def size(self, name: str, least: int = 1, most: int = 5) -> int:
        """Picks the size of an axis. Any `most` above 5 brings the sizes around vector widths, up to it."""
        return self.choice(name, [size for size in LONG_SIZES if least <= size <= most] or [least], "free")

    def shape(self, name: str, ranks: Iterable[int] = RANKS, *, empty: bool = True) -> Shape:
        """Picks a shape of one of the ranks. One axis may be long. With `empty`, one may have the size 0."""
        rank = self.choice(f"{name} rank", ranks)
        if not rank:
            return ()
        long_axis = self.choice(f"{name} long axis", [-1, -1, 0, 1], "free") % rank
        most = 5 if rank < 4 else 3
        sizes = [
            1 if axis == long_axis else self.size(f"{name} size {axis - rank}", most=most)
            for axis in range(rank)
        ]
        sizes[long_axis] = self.size(f"{name} long size", most=_MOST_ELEMENTS // math.prod(sizes))
        empty_axis = self.choice(f"{name} empty axis", [None, 0, -1], "rare") if empty else None
        if empty_axis is not None:
            sizes[empty_axis] = 0
        return tuple(sizes)

    def broadcast(self, name: str, shape: Sequence[int]) -> Shape:
        """Picks a shape that broadcasts to the given one."""
        shape = tuple(shape)
        shapes = {
            "same": shape,
            "scalar": (),
            "last axis": shape[-1:],
            "ones": (1,) * len(shape),
            "last is one": (*shape[:-1], 1)[: len(shape)],
            "first is one": (1, *shape[1:])[: len(shape)],
            "every other": tuple(size if axis % 2 else 1 for axis, size in enumerate(shape)),
        }
        picked = shapes[self.choice(f"{name} broadcast", shapes)]
        if picked != shape:
            self.note("a broadcast")
        return picked

    def tensor(
        self,
        name: str,
        shape: Sequence[int],
        low: float | None = None,
        high: float | None = None,
        dtype: DTypeLike | None = None,
        *,
        plain: bool = False,
    ) -> Array:
        """Draws data of the case's type, unless `dtype` gives another.

        Unless `plain`, it may get special values. Those stay from `low` to `high`, where either is given.
        Otherwise plain values are from -4 to 4.
        """
        is_bounded = low is not None or high is not None
        low = _LOW if low is None else low
        high = _HIGH if high is None else high
        dtype = np.dtype(dtype or self.dtype)
        rng = self.rng(name)
        whole = is_float(dtype) and not self.choice("fractions", [False, True, True, True], "free")
        values = plain_values(rng, tuple(shape), low, high, dtype, whole=whole)
        special: Special = "plain" if plain else self.special
        if special != "plain":
            values = np.asarray(special_values(rng, values, special, low, high, is_bounded=is_bounded))
            self.note(WIDE if self._is_wide(special) else _AS_PHRASES.get(special, special))
        if low <= 1 <= high:
            self._data.append(values)
        return values

    @property
    def special(self) -> Special:
        """The kind of values that this case's tensors get."""
        return self._picker.choice(VALUES, self._specials, "rare")

    def array(self, values: ArrayLike) -> Array:
        """Converts the values to the case's type."""
        return np.asarray(values).astype(self.dtype)

    def is_data(self, array: Array) -> bool:
        """True if `tensor` gave this very array, and any of its elements may be one."""
        return any(array is data for data in self._data)

    def _is_wide(self, special: Special) -> bool:
        """True if a backend that computes in a narrower or a floating type must lose such values."""
        if self.is_float:
            return special == "the type's limits" and self.dtype == np.float64
        return special in ("the type's limits", "large values") and self.dtype.itemsize >= 4
