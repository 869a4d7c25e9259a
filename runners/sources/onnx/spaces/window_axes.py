"""Picks the windows of a convolution or a pool, and images that they fit."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from runners.sources.onnx.references.window_axes import SAME, WindowAxis
from runners.sources.onnx.spaces.registry import OpPicker
from runners.sources.onnx.tensor_picker import Shape

_MOST_ELEMENTS = 2000
_SPATIAL_NOTES = {1: "one spatial axis", 3: "three spatial axes", 4: "four spatial axes"}
# Each has a value for four axes, of which the last ones are used.
_KERNELS = {
    "1": (1, 1, 1, 1),
    "2": (2, 2, 2, 2),
    "3": (2, 3, 3, 3),
    "5": (1, 2, 5, 5),
    "a row": (1, 1, 1, 3),
    "a column": (1, 2, 3, 1),
    "oblong": (2, 3, 2, 4),
    "a long row": (1, 1, 2, 7),
}
_STEPS = {
    "1": (1, 1, 1, 1),
    "2": (2, 2, 2, 2),
    "3": (1, 2, 3, 3),
    "last only": (1, 1, 1, 2),
    "unequal": (2, 2, 3, 1),
}


class Windows(NamedTuple):
    """The windows of a convolution or a pool, with the attributes that describe them."""

    axes: list[WindowAxis]  # each with the least size that a window fits
    attributes: dict[str, Any]

    @property
    def kernel(self) -> Shape:
        return tuple(axis.kernel for axis in self.axes)

    def over(self, sizes: Sequence[int]) -> list[WindowAxis]:
        """Returns the axes for an image of these sizes."""
        return [replace(axis, size=size) for axis, size in zip(self.axes, sizes, strict=True)]


def pick_spatial_rank(pick: OpPicker, ranks: Sequence[int] = (2, 1, 3), *, rarely: Sequence[int] = ()) -> int:
    """Picks the number of spatial axes. Two comes first, since every backend has that."""
    rank = pick.choice("rare spatial axes", [None, *rarely], "rare") or pick.choice("spatial axes", ranks)
    if rank in _SPATIAL_NOTES:
        pick.note(_SPATIAL_NOTES[rank])
    return rank


def pick_batch(pick: OpPicker) -> int:
    return 0 if pick.flag("empty batch", "rare") else pick.size("batch", most=3)


def pick_sizes(pick: OpPicker, least: Sequence[int], planes: int, name: str = "image") -> Shape:
    """Picks the sizes of the spatial axes, for that many batches times channels. The last one may be long."""
    *outer, last = least
    most = 5 if len(least) < 3 else 3
    sizes = [size - 1 + pick.size(f"{name} size {axis}", most=most) for axis, size in enumerate(outer)]
    longest = max(_MOST_ELEMENTS // max(planes * math.prod(sizes), 1), 5)
    return (*sizes, last - 1 + pick.size(f"{name} last size", most=min(longest, 65)))


def pick_windows(pick: OpPicker, rank: int, *, pads_below_kernel: bool = False) -> Windows:
    """Picks the kernel, and those of `strides`, `dilations`, `pads` and `auto_pad` that the op has.

    The attributes do not include `kernel_shape`.
    """
    kernel = _KERNELS[pick.choice("kernel", _KERNELS)][-rank:]
    if len(set(kernel)) > 1:
        pick.note("an oblong kernel")
    attributes: dict[str, Any] = {name: _pick_steps(pick, name, rank) for name in ("strides", "dilations")}
    ones = (1,) * rank
    columns = zip(ones, kernel, attributes["strides"] or ones, attributes["dilations"] or ones, strict=True)
    axes = [WindowAxis(*column) for column in columns]
    explicit = ["zeros", "ones", "centred", "ends", "starts", "unequal", "large"]
    automatic = ["VALID", *SAME, "NOTSET"] if pick.has("auto_pad") else []
    padding = pick.choice("padding", ["none", *explicit, *automatic])
    if padding in automatic:
        attributes["auto_pad"] = padding
    if padding in (*explicit, "NOTSET"):
        axes = [_padded(axis, padding, rank - index, pads_below_kernel) for index, axis in enumerate(axes)]
        attributes["pads"] = [axis.before for axis in axes] + [axis.after for axis in axes]
    if any(axis.before != axis.after for axis in axes):
        pick.note("unequal pads")
    if any(max(axis.before, axis.after) >= axis.kernel for axis in axes):
        pick.note("pads as large as the kernel")
    if padding not in SAME:
        axes = [replace(axis, size=max(axis.span - axis.before - axis.after, 1)) for axis in axes]
    return Windows(axes, attributes)


def _pick_steps(pick: OpPicker, name: str, rank: int) -> Shape | None:
    picked = pick.optional(name, _STEPS)
    return _STEPS[picked][-rank:] if picked else None


def _padded(axis: WindowAxis, padding: str, from_end: int, below_kernel: bool) -> WindowAxis:
    before, after = {
        "zeros": (0, 0),
        "ones": (1, 1),
        "NOTSET": (1, 1),
        "centred": (axis.span // 2, axis.span // 2),
        "ends": (0, 1),
        "starts": (1, 0),
        "unequal": (1, 2) if from_end % 2 else (3, 0),
        "large": (axis.span, axis.span),
    }[padding]
    if below_kernel:
        before, after = min(before, axis.kernel - 1), min(after, axis.kernel - 1)
    return replace(axis, before=before, after=after)
