"""Ops that scale by statistics."""

import math

import numpy as np

from runners.cases.values import Array, DType
from runners.sources.onnx.spaces.reductions import lane_shape
from runners.sources.onnx.spaces.registry import Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape
from runners.sources.onnx.tensor_values import Special

_SPREADS: tuple[Special, ...] = ("constant rows", "values far from zero", "large values", "tiny values")


def _epsilon(pick: OpPicker) -> float | None:
    epsilon = pick.optional("epsilon", [4.0, 1e-2, 1e-12, 0.0])
    if epsilon == 0:
        pick.note("epsilon zero")
    return epsilon


def _parameter(pick: OpPicker, name: str, shape: Shape, dtype: DType | None = None) -> Array:
    return pick.tensor(name, shape, -2, 2, dtype, plain=True)


def _type_of(pick: OpPicker, name: str) -> DType:
    """Picks the type of an input that has a type variable of its own."""
    others = [dtype for dtype in pick.types_of(name) if dtype != pick.dtype]
    dtype = pick.choice(f"{name} type", [None, *others], "rare")
    if dtype is None:
        return pick.dtype
    pick.note(f"{name} of another type")
    return dtype


def _image(pick: OpPicker, channels: int, further_axes: int) -> Shape:
    """Picks the shape of a batch with these channels and so many further axes."""
    is_empty = pick.op != "GroupNormalization" and pick.flag("empty batch", "rare")
    batch = 0 if is_empty else pick.size("batch", most=3)
    sizes = [pick.size(f"size {axis}", most=3) for axis in range(further_axes - 1)]
    if further_axes:
        sizes.append(pick.size("width", most=max(5, 600 // (channels * math.prod(sizes)))))
    if further_axes < 2:
        pick.note(f"rank {further_axes + 2}")
    return (batch, channels, *sizes)


@space("BatchNormalization", specials=_SPREADS)
def batch(pick: OpPicker) -> Arguments:
    shape = _image(pick, pick.size("channels", most=33), pick.choice("further axes", [2, 0, 1, 3]))
    spatial = pick.optional("spatial", [0, 1])
    per_channel = shape[1:] if spatial == 0 else shape[1:2]
    if pick.version >= 9 and pick.flag("no channels", "rare"):
        shape = (pick.size("length", most=17),)
        per_channel = (1,)
        pick.note("rank 1")
    scale_type = _type_of(pick, "scale") if pick.version >= 15 else None
    stored_type = _type_of(pick, "input_mean") if pick.version >= 14 else None
    variance = pick.tensor("variance", per_channel, 0.25, 4, stored_type, plain=True)
    if pick.flag("zero variance", "rare"):
        variance.flat[0] = 0
        pick.note("a variance of zero")
    prefix = "input_" if pick.version >= 14 else ""
    stored = {f"{prefix}mean": _parameter(pick, "mean", per_channel, stored_type), f"{prefix}var": variance}
    training_mode = pick.optional("training_mode", [1, 0])
    return Arguments(
        pick.tensor("X", shape),
        outputs=3 if training_mode else 1,
        scale=_parameter(pick, "scale", per_channel, scale_type),
        B=_parameter(pick, "B", per_channel, scale_type),
        epsilon=_epsilon(pick),
        momentum=pick.optional("momentum", [0.25, 0.0, 1.0]),
        spatial=spatial,
        training_mode=training_mode,
        **stored,
    )


@space("InstanceNormalization", "GroupNormalization", specials=_SPREADS)
def by_group(pick: OpPicker) -> Arguments:
    groups = pick.choice("num_groups", [1, 2, 3, 8]) if pick.has("num_groups") else None
    channels = groups * pick.choice("group size", [1, 2, 3, 4]) if groups else pick.size("channels", most=33)
    shape = _image(pick, channels, pick.choice("further axes", [2, 1, 3]))
    bias = {"bias" if groups else "B": _parameter(pick, "bias", (channels,))}
    return Arguments(
        pick.tensor("X", shape),
        outputs=1,
        scale=_parameter(pick, "scale", (channels,)),
        num_groups=groups,
        epsilon=_epsilon(pick),
        stash_type=pick.optional("stash_type", _stash_types(pick), "rare"),
        **bias,
    )


def _stash_types(pick: OpPicker) -> list[DType]:
    return pick.types_of("Mean")[1:] if pick.op == "LayerNormalization" else pick.types_of("scale")[1:]


def _rows(pick: OpPicker) -> tuple[Shape, int | None, Shape]:
    """Picks the data's shape, the first axis that is normalised, and the sizes from that axis on."""
    shape = pick.shape("X", (2, 1, 3, 4, 5), empty=False)
    axis = pick.axis(len(shape))
    first = (-1 if axis is None else axis) % len(shape)
    if first < len(shape) - 1:
        pick.note("several axes")
    if first and pick.flag("no rows", "rare"):
        shape = (0, *shape[1:])
    shape = lane_shape(pick, shape, range(first, len(shape)))
    return shape, axis, shape[first:]


@space("LayerNormalization", specials=_SPREADS)
def layer(pick: OpPicker) -> Arguments:
    shape, axis, row = _rows(pick)
    scale_shape = bias_shape = row
    # Nearly all models have a scale and a bias of just the row's shape, and many backends take no other.
    if reach := pick.choice("broadcast", [None, "in the row", "over all axes"], "rare"):
        whole = row if reach == "in the row" else shape
        scale_shape, bias_shape = pick.broadcast("Scale", whole), pick.broadcast("B", whole)
        if max(len(scale_shape), len(bias_shape)) > len(row):
            pick.note("parameters beyond the row")
    return Arguments(
        pick.tensor("X", shape),
        outputs=[True, pick.flag("Mean"), pick.flag("InvStdDev")],
        Scale=_parameter(pick, "Scale", scale_shape),
        B=_parameter(pick, "B", bias_shape) if pick.flag("B") else None,
        axis=axis,
        epsilon=_epsilon(pick),
        stash_type=pick.optional("stash_type", _stash_types(pick), "rare"),
    )


@space("RMSNormalization", specials=("large values", "tiny values", "zeros"))
def root_mean_square(pick: OpPicker) -> Arguments:
    shape, axis, row = _rows(pick)
    return Arguments(
        pick.tensor("X", shape),
        scale=_parameter(pick, "scale", pick.broadcast("scale", row), _type_of(pick, "scale")),
        axis=axis,
        epsilon=_epsilon(pick),
        stash_type=pick.optional("stash_type", _stash_types(pick), "rare"),
    )


@space("MeanVarianceNormalization", specials=("values far from zero", "large values", "tiny values"))
def mean_and_variance(pick: OpPicker) -> Arguments:
    shape = pick.shape("X", (4, 1, 2, 3, 5), empty=False)
    forms = ["listed", "listed", "left out"] if len(shape) >= 4 else ["listed"]
    form = pick.choice("axes are", forms)
    axes = pick.axes(len(shape)) if form == "listed" else None
    if pick.version >= 29 and pick.flag("empty axes", "rare"):
        axes = []
        pick.note("empty axes")
    return Arguments(pick.tensor("X", shape), axes=axes, epsilon=_epsilon(pick))


@space("LpNormalization", specials=("zeros", "large values", "tiny values", "negative values"))
def by_norm(pick: OpPicker) -> Arguments:
    shape = pick.shape("input", (2, 1, 3, 4, 5))
    axis = pick.axis(len(shape))
    along = -1 if axis is None else axis
    data = pick.tensor("input", lane_shape(pick, shape, [along]))
    if pick.special == "zeros" and data.size:
        np.moveaxis(data, along, -1)[(0,) * (data.ndim - 1)] = 0
    return Arguments(data, axis=axis, p=pick.optional("p", [1, 2]))


@space("LRN", specials=("large values",))
def local_response(pick: OpPicker) -> Arguments:
    channels, size = pick.size("channels", most=17), pick.choice("size", [3, 1, 5, 9])
    if pick.flag("even size", "rare"):
        size += 1
        pick.note("an even size")
    factors = {"alpha": pick.optional("alpha", [0.75, 3.0]), "beta": pick.optional("beta", [0.5, 1.0, 2.0])}
    if odd_factor := pick.choice("odd factor", [None, ("alpha", 0.0), ("beta", 0.0), ("beta", -0.5)], "rare"):
        name, value = odd_factor
        factors[name] = value
        pick.note(f"{name} zero or below")
    shape = _image(pick, channels, pick.choice("further axes", [2, 1, 3], "rare"))
    return Arguments(pick.tensor("X", shape), size=size, bias=pick.optional("bias", [2.0, 0.25]), **factors)
