"""Resize and Upsample."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.resize import NEAREST_MODES
from runners.sources.onnx.references.resize_axes import CROP, transformations_in
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape

# The rank, and the axes that change.
_LAYOUTS = {
    "width": (4, [3]),
    "image": (4, [2, 3]),
    "row of rank 3": (3, [2]),
    "matrix": (2, [0, 1]),
    "channels last": (4, [1, 2]),
    "volume": (5, [2, 3, 4]),
}
_RARE_LAYOUTS = {
    "vector": (1, [0]),
    "all of rank 3": (3, [0, 1, 2]),
    "channels": (4, [1]),
    "batch": (4, [0, 3]),
}
# The scales of the last axis that changes, and of the others. 0 stands for an output of length 1.
_SCALES = {
    "2": ("2", "2"),
    "1/2": ("1/2", "1/2"),
    "3": ("3", "4"),
    "1/4": ("1/4", "1/3"),
    "3/2": ("3/2", "5/4"),
    "3/4": ("3/4", "5/8"),
    "up and down": ("2", "1/2"),
    "uneven up": ("17/10", "11/10"),
    "uneven down": ("3/5", "9/10"),
    "to one": ("0", "2"),
    "1": ("1", "1"),
}
_SWITCHES = {
    "linear": [(), ("antialias",), ("antialias", "exclude_outside")],
    "cubic": [(), ("antialias",), ("exclude_outside",), ("antialias", "exclude_outside")],
}
_CROPS = {
    "whole": (0, 1),
    "inside": (0.25, 0.75),
    "uneven": (0.1, 0.8),
    "outside": (-0.25, 1.5),
    "shifted": (0.25, 1.25),
    "flipped": (1, 0),
}


@space("Resize", "Upsample", specials=("the type's limits", "NaN"))
def resize(pick: OpPicker) -> Arguments:
    if pick.op == "Resize" and pick.dtype.kind == "b":
        pick.unconfirmed()
    rank, changed = _pick_layout(pick)
    last, others = map(Fraction, _SCALES[pick.choice("scale", _scales_of(pick))])
    asked = {axis: last if axis == changed[-1] else others for axis in changed}
    shape = _pick_shape(pick, rank, asked)
    scales = [asked.get(axis, Fraction(1)) or Fraction(1, size) for axis, size in enumerate(shape)]
    named = _pick_filter(pick)
    x = _pick_image(pick, shape, is_blended=named["mode"] not in (None, "nearest"))
    if pick.version >= 11:
        return Arguments(x, **named, **_pick_geometry(pick, shape, scales, changed))
    _note_scales(pick, shape, scales)
    if named["mode"] == "linear" or any(scale.denominator > 1 for scale in scales):
        # These versions do not say where pixels lie, so only those that are all alike have an answer.
        for axis in changed:
            x[...] = x.take([0], axis)
    return Arguments(x, scales=np.array(scales, np.float32), **named)


def _scales_of(pick: OpPicker) -> list[str]:
    return [name for name, pair in _SCALES.items() if pick.op == "Resize" or min(map(Fraction, pair)) >= 1]


def _pick_layout(pick: OpPicker) -> tuple[int, list[int]]:
    """Picks the rank, and the axes that change."""
    rare = pick.choice("rare layout", [None, *_RARE_LAYOUTS], "rare")
    rank, changed = _RARE_LAYOUTS[rare] if rare else _LAYOUTS[pick.choice("layout", _LAYOUTS)]
    if rank < 4:
        pick.note(f"rank {rank}")
    elif changed[0] < 2:
        pick.note("a resized batch or channel axis")
    return rank, changed


def _pick_shape(pick: OpPicker, rank: int, scales: dict[int, Fraction]) -> Shape:
    """Picks an input's shape that suits these scales, which are by axis."""
    shape = [1 if axis in scales else pick.size(f"size {axis}", most=3) for axis in range(rank)]
    for axis, scale in scales.items():
        count = pick.size(f"resized {axis - rank}", most=17 if axis == max(scales) and rank < 5 else 4)
        if scale.denominator == 10 or scale == Fraction(3, 5):  # mostly no whole length comes out
            shape[axis] = count + 2
        elif scale == 0:
            shape[axis] = count + 1
        else:
            count = count if scale.denominator <= 2 else min(count, 3)
            if scale < 1:
                count += 1
            shape[axis] = count * scale.denominator
    if 0 not in scales and pick.flag("empty batch", "rare"):
        shape[0] = 0
    return tuple(shape)


def _pick_image(pick: OpPicker, shape: Shape, *, is_blended: bool) -> Array:
    if is_blended and not pick.is_float:  # far larger than their roundings
        return pick.tensor("X", shape, -100, 100)
    return pick.tensor("X", shape)


def _pick_filter(pick: OpPicker) -> dict[str, Any]:
    """Picks the mode, and the attributes that apply to it."""
    modes = ["nearest", "linear", "cubic"] if pick.version >= 11 else ["nearest", "linear"]
    can_blend = pick.is_float or (pick.version >= 11 and pick.dtype.kind != "b")
    mode = pick.optional("mode", modes if can_blend and pick.special == "plain" else ["nearest"])
    if mode is None or mode == "nearest":
        return {"mode": mode, "nearest_mode": pick.optional("nearest_mode", NEAREST_MODES)}
    # With a choice for each mode, each filter meets every scale and every transformation.
    sets = [names for names in _SWITCHES[mode] if all(map(pick.has, names))]
    named: dict[str, Any] = dict.fromkeys(pick.choice(f"{mode} switches", sets), 1)
    if mode == "linear" and pick.has("exclude_outside") and pick.flag("exclude_outside", "rare"):
        named["exclude_outside"] = 1  # without antialias it changes nothing, and is often refused
    if mode == "cubic":
        named["cubic_coeff_a"] = pick.optional("cubic_coeff_a", [-0.5, -1.0])
    return named | {"mode": mode}


def _pick_geometry(
    pick: OpPicker, shape: Shape, scales: list[Fraction], changed: list[int]
) -> dict[str, Any]:
    """Picks `scales` or `sizes`, and the arguments that say how to read them."""
    transformation = pick.optional("coordinate_transformation_mode", transformations_in(pick.version))
    axes = _pick_axes(pick, len(shape), changed)
    listed = [axis % len(shape) for axis in axes] if axes else range(len(shape))
    named: dict[str, Any] = {"coordinate_transformation_mode": transformation, "axes": axes}
    if pick.version == 11:  # where they cannot be left out
        named |= {"roi": np.zeros(0, np.float32), "scales": np.zeros(0, np.float32)}
    crop = pick.choice("crop", _CROPS, "free") if transformation == CROP else "whole"
    if transformation == CROP:
        named |= _pick_crop(pick, crop, [axis in changed for axis in listed])
    elif pick.flag("unused roi", "rare"):
        named["roi"] = np.repeat(np.array([0.25, 0.5], np.float32), len(listed))
    # With scales, it is not settled whether a crop shortens the output.
    if pick.flag("sizes") or crop not in ("whole", "shifted"):
        named["sizes"] = [math.floor(shape[axis] * scales[axis]) for axis in listed]
        # Without `axes`, a policy resizes the batch and the channels too.
        policies = ["stretch", "not_larger", "not_smaller"] if len(listed) == len(changed) else ["stretch"]
        policy = pick.optional("keep_aspect_ratio_policy", policies)
        named["keep_aspect_ratio_policy"] = policy
        scales = _scales_from_sizes(shape, scales, listed, policy)
    else:
        named["scales"] = np.array([_as_single(scales[axis]) for axis in listed])
    _note_scales(pick, shape, scales)
    return named


def _scales_from_sizes(
    shape: Shape, asked: list[Fraction], listed: Sequence[int], policy: str | None
) -> list[Fraction]:
    """Returns the scales that take effect once the lengths are rounded down, and the policy is applied."""
    scales = [
        Fraction(math.floor(size * scale), size or 1) or scale
        for size, scale in zip(shape, asked, strict=True)
    ]
    if policy in (None, "stretch"):
        return scales
    listed_scales = [scales[axis] for axis in listed]
    common = min(listed_scales) if policy == "not_larger" else max(listed_scales)
    return [common if axis in listed else Fraction(1) for axis in range(len(shape))]


def _as_single(scale: Fraction) -> np.float32:
    """Rounds the scale up to a float32, so that a whole length does not fall short."""
    nearest = np.float32(scale)
    return nearest if Fraction(float(nearest)) >= scale else np.nextafter(nearest, np.float32(np.inf))


def _pick_axes(pick: OpPicker, rank: int, changed: list[int]) -> list[int] | None:
    options = {
        "in order": changed,
        "reversed": changed[::-1],
        "negative": [axis - rank for axis in changed],
        "all": list(range(rank)),
    }
    picked = pick.optional("axes", options)
    if picked == "reversed" and len(changed) > 1:
        pick.note("axes out of order")
    return options[picked] if picked else None


def _pick_crop(pick: OpPicker, crop: str, is_cropped: list[bool]) -> dict[str, Any]:
    if crop in ("outside", "shifted"):
        pick.note("a crop past the border")
    if crop == "flipped":
        pick.note("a flipped crop")
    values = [1, 10, -2.5] if pick.is_float else [1]
    roi_type = "float32"
    if pick.flag("roi of another type", "rare"):
        roi_type = pick.choice("roi type", ["float64", "float16"], "free")
        pick.note("roi of another type")
    ends = np.array([_CROPS[crop if cropped else "whole"] for cropped in is_cropped])
    return {
        "roi": ends.T.ravel().astype(roi_type),
        "extrapolation_value": pick.optional("extrapolation_value", values, "free"),
    }


def _note_scales(pick: OpPicker, shape: Shape, scales: list[Fraction]) -> None:
    lengths = [size * scale for size, scale in zip(shape, scales, strict=True) if scale != 1]
    traits = {
        "no change of size": not lengths,
        "a downscale": min(scales) < 1,
        "an output of length 1": any(length < 2 for length in lengths),
        "a length that is rounded": any(length.denominator > 1 for length in lengths),
    }
    for trait, is_present in traits.items():
        if is_present:
            pick.note(trait)
