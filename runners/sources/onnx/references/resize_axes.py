"""How long each axis of a Resize's output is, and where its elements lie in the input."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.references.call import Call, Unspecified, require
from runners.sources.onnx.references.error_bounds import SINGLE_EPSILON
from runners.sources.onnx.references.interpolation import coordinate_error

CROP = "tf_crop_and_resize"


@dataclass(frozen=True)
class ResizedAxis:
    """One axis of the input, with its length in the output and the part of it that a crop takes."""

    index: int
    size: int
    resized: int
    scale: Fraction  # as asked for, so that size * scale need not be whole
    start: float = 0
    end: float = 1


@dataclass(frozen=True)
class Placement:
    """One reading of where the output's elements lie along an axis of the input."""

    coordinates: Array
    error: Array  # by which rounding may move each
    scale: float


def transformations_in(version: int) -> list[str]:
    """Returns the coordinate transformations that this version of Resize has."""
    names = ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel", CROP]
    if version == 11:
        names.append("tf_half_pixel_for_nn")
    if version >= 19:
        names.append("half_pixel_symmetric")
    return names


def resized_axes(call: Call) -> list[ResizedAxis]:
    """Returns the axes that `scales` or `sizes` refer to."""
    shape = call["X"].shape
    indices = call.axes(call.integers("axes", range(len(shape))), len(shape))
    scales, sizes = np.asarray(call.get("scales", [])), np.asarray(call.get("sizes", []))
    has_both = call.get("scales") is not None and call.get("sizes") is not None
    require(not has_both or (call.version == 11 and not scales.size), "It has both scales and sizes.")
    given = sizes if sizes.size else scales
    require(indices and given.shape == (len(indices),), "It needs one scale or size for each axis.")
    if sizes.size:
        axes = _by_sizes(call, indices, sizes.tolist())
    else:
        axes = [_by_scale(index, shape[index], scale) for index, scale in zip(indices, scales, strict=True)]
    require(all(bool(axis.size) == bool(axis.resized) for axis in axes), "It resizes to or from nothing.")
    if call.get("coordinate_transformation_mode") != CROP:
        return axes
    require(call["roi"].shape == (2 * len(axes),), "roi needs a start and an end for each axis.")
    starts, ends = call["roi"].reshape(2, -1).tolist()
    axes = [replace(axis, start=start, end=end) for axis, start, end in zip(axes, starts, ends, strict=True)]
    for axis in axes:
        cropped = math.floor(axis.size * (axis.end - axis.start) * axis.scale)
        require(sizes.size or cropped == axis.resized, "ONNX's text and its inference give different shapes.")
    return axes


def _by_scale(index: int, size: int, scale: float) -> ResizedAxis:
    require(0 < scale < math.inf, "A scale is not positive.")
    exact = Fraction(float(scale))
    resized = math.floor(size * exact)
    require(resized == int(np.float32(size) * np.float32(scale)), "The output's size hangs on a rounding.")
    return ResizedAxis(index, size, resized, exact)


def _by_sizes(call: Call, indices: tuple[int, ...], targets: list[int]) -> list[ResizedAxis]:
    sizes = [call["X"].shape[index] for index in indices]
    policy = call.get("keep_aspect_ratio_policy")
    require(min(targets) >= 0, "A size is negative.")
    pairs = zip(targets, sizes, strict=True)
    scales = [Fraction(target, size) if size else Fraction(1) for target, size in pairs]
    if policy not in (None, "stretch"):
        require(policy in ("not_larger", "not_smaller") and all(sizes), "It has no aspect ratio to keep.")
        scale = min(scales) if policy == "not_larger" else max(scales)
        is_tie = any((scale * size).denominator == 2 for size in sizes)
        require(not is_tie or _is_power_of_two(scale.denominator), "The output's size hangs on a rounding.")
        scales = [scale] * len(sizes)
        targets = [math.floor(scale * size + Fraction(1, 2)) for size in sizes]
    return [ResizedAxis(*column) for column in zip(indices, sizes, targets, scales, strict=True)]


def placements(call: Call, axis: ResizedAxis) -> list[Placement]:
    """Returns each reading that the specification allows.

    Where size * scale is not whole, its text takes the ratio of the two lengths, and its examples the scale.
    """
    name = call["coordinate_transformation_mode"]
    ratio = Fraction(axis.resized, axis.size)
    require(name in transformations_in(call.version), "There is no such coordinate transformation.")
    has_own_rule = name == "half_pixel_symmetric" and call.get("sizes") is None
    scales = [axis.scale] if has_own_rule or ratio == axis.scale else [axis.scale, ratio]
    found = [_placement(name, replace(axis, scale=scale)) for scale in scales]
    if len(scales) > 1 and call.get("antialias"):  # the filter is stretched by the scale in either reading
        found.append(replace(found[1], scale=float(axis.scale)))
    if name == "tf_half_pixel_for_nn" and ratio == 1:  # it would shift even the batch and the channels
        found.append(_placement("asymmetric", replace(axis, scale=ratio)))
    return found


def _placement(name: str, axis: ResizedAxis) -> Placement:
    step, offsets = _line(name, axis)
    steps = np.arange(axis.resized) * float(step)
    size = np.abs(steps) + sum(map(abs, offsets))
    # Any other step is rounded, either itself or as its reciprocal.
    is_exact = step == 0 or (_is_power_of_two(abs(step.numerator)) and _is_power_of_two(step.denominator))
    operands = [float(step), *offsets] if is_exact else []
    return Placement(
        steps + sum(offsets), coordinate_error(size, SINGLE_EPSILON, *operands), float(axis.scale)
    )


def _line(name: str, axis: ResizedAxis) -> tuple[Fraction, list[float]]:
    """Returns the step between coordinates, and the terms that add up to the first."""
    step = 1 / axis.scale
    last = axis.size - 1
    width = axis.size * axis.scale
    if axis.resized == 1:
        if name == "pytorch_half_pixel" or (name == "align_corners" and axis.size == 1):
            return Fraction(0), []
        if name == CROP:
            return Fraction(0), [axis.start * last / 2, axis.end * last / 2]
        if name == "align_corners":
            raise Unspecified("align_corners divides by zero for an output of length 1.")
    if name == CROP:
        return Fraction(axis.end - axis.start) * last / (width - 1), [axis.start * last]
    if name == "align_corners":
        return last / (width - 1), []
    if name == "asymmetric":
        return step, []
    if name == "tf_half_pixel_for_nn":
        return step, [float(step / 2)]
    if name == "half_pixel_symmetric" and width != axis.resized:
        return step, [float(step / 2), -0.5, axis.size / 2, -float(axis.size * axis.resized / width / 2)]
    return step, [float(step / 2), -0.5]


def _is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1
