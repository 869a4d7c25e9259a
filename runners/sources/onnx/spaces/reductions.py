"""Ops that sum up some axes, find the extreme along them, or run along one."""

import math
from collections.abc import Sequence

import numpy as np

from runners.cases.values import Array
from runners.sources.onnx.spaces.moving import RANKS_WITH_AN_AXIS
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape

_SUMS = ("ReduceSum", "ReduceMean", "ReduceL1", "ReduceL2", "ReduceSumSquare")
_VERY_LONG = 2053  # beyond the blocks in which kernels split a lane


def lane_shape(pick: OpPicker, shape: Shape, axes: Sequence[int]) -> Shape:
    """Perhaps changes the sizes of those axes, so that the op works on one element or on very many."""
    sizes = list(shape)
    length = pick.choice("lanes", ["usual", "one", "very long"], "free")
    if length == "one" and all(shape):
        for axis in axes:
            sizes[axis] = 1
    if length == "very long" and axes and all(shape):
        sizes = [min(size, 2) for size in sizes]
        sizes[axes[0]] = _VERY_LONG if len(sizes) < 4 else _VERY_LONG // 8
        pick.note("a long lane")
    count = math.prod(sizes[axis] for axis in axes)
    if not count:
        pick.note("an empty set")
    if axes and count == 1 and math.prod(sizes) > 1:
        pick.note("lanes of one element")
    return tuple(sizes)


def _fill_first_lane(data: Array, axes: Sequence[int], value: float) -> None:
    along = [axis % data.ndim for axis in axes]
    if data.size:
        data[tuple(slice(None) if axis in along else 0 for axis in range(data.ndim))] = value


def _factors(pick: OpPicker, name: str, shape: Shape, count: int) -> Array:
    """Draws values so near to one that a product of `count` of them stays in range."""
    if count <= 5:
        return pick.tensor(name, shape)
    spread = min(2 / count**0.5, 20 / count, 0.5)
    factors = (
        pick.tensor(name, shape, 1 - spread, 1 + spread) if pick.is_float else pick.array(np.ones(shape))
    )
    rng = pick.rng(f"{name} outliers")
    outliers = [2, 3] if pick.is_unsigned else [-1, 2, -3]
    is_outlier = rng.random(shape) < 3 / count
    factors[is_outlier] = rng.choice(outliers, np.count_nonzero(is_outlier))
    return factors


def _data(pick: OpPicker, shape: Shape, axes: Sequence[int]) -> Array:
    """Draws the input of a reduction along these axes."""
    count = math.prod(shape[axis] for axis in axes)
    if pick.op == "ReduceProd":
        return _factors(pick, "data", shape, count)
    if pick.op == "ReduceLogSum":
        return pick.tensor("data", shape, 0.25, 4)
    data = pick.tensor("data", shape)
    if pick.dtype.kind == "b":  # or nearly every lane would hold both values
        is_odd_one = pick.rng("odd ones").random(shape) < 1 / (count + 1)
        data[...] = is_odd_one if pick.op == "ReduceMax" else ~is_odd_one
    if pick.special == "infinities" and pick.flag("a whole lane", "free"):
        _fill_first_lane(data, axes, np.inf if "Min" in pick.op else -np.inf)
    return data


@space(*_SUMS, specials=("negative values", "large values", "values far from zero"))
@space("ReduceProd", specials=("zeros", "large values"))
@space("ReduceLogSum")
@space("ReduceLogSumExp", specials=("large values", "values far from zero", "ties", "infinities"))
@space("ReduceMax", "ReduceMin", specials=("negative values", "the type's limits", "infinities"))
def reduction(pick: OpPicker) -> Arguments:
    shape = pick.shape("data")
    forms = ["listed", "listed", "left out"] if shape else ["left out"]
    if pick.has("noop_with_empty_axes"):
        forms.append("empty")
    form = pick.choice("axes are", forms)
    axes = None
    if form == "listed":
        axes = pick.axes(len(shape))
    elif form == "empty":
        axes = []
        pick.note("empty axes")
    noop = pick.optional("noop_with_empty_axes", [1, 0])
    reduced = axes or ([] if noop else list(range(len(shape))))
    data = _data(pick, lane_shape(pick, shape, reduced), reduced)
    return Arguments(data, axes=axes, keepdims=pick.optional("keepdims", [0, 1]), noop_with_empty_axes=noop)


@space("ArgMax", "ArgMin", specials=("ties", "constant rows", "zeros", "the type's limits", "infinities"))
def index_of_extreme(pick: OpPicker) -> Arguments:
    shape = pick.shape("data", RANKS_WITH_AN_AXIS)
    axis = pick.axis(len(shape))
    data = _data(pick, lane_shape(pick, shape, [axis or 0]), [axis or 0])
    last = pick.optional("select_last_index", [1, 0])
    return Arguments(data, axis=axis, keepdims=pick.optional("keepdims", [0, 1]), select_last_index=last)


@space("CumSum", specials=("large values",))
@space("CumProd", specials=("zeros",))
def cumulative(pick: OpPicker) -> Arguments:
    shape = pick.shape("x", RANKS_WITH_AN_AXIS)
    axis = pick.axis(len(shape), optional=False) or 0
    shape = lane_shape(pick, shape, [axis])
    return Arguments(
        pick.tensor("x", shape) if pick.op == "CumSum" else _factors(pick, "x", shape, shape[axis]),
        axis=np.array(axis, pick.choice("axis type", ["int64", "int32"])),
        exclusive=pick.optional("exclusive", [1, 0]),
        reverse=pick.optional("reverse", [1, 0]),
    )


@space("LogCumSumExp", specials=("large values", "values far from zero", "NaN", "infinities"))
def log_cumulative(pick: OpPicker) -> Arguments:
    shape = pick.shape("X", RANKS_WITH_AN_AXIS)
    axis = pick.axis(len(shape))
    return Arguments(pick.tensor("X", lane_shape(pick, shape, [axis or 0])), axis=axis)
