"""Ops that keep every element, and change at most the shape or the order."""

import math
from itertools import permutations

import numpy as np

from runners.sources.onnx.spaces.moving import LIMITS, free_shape
from runners.sources.onnx.spaces.registry import MOVED, Arguments, OpPicker, space

_DRAWS = (64, 65)  # enough to tell one ratio from another
_HIGH_RANK_ORDERS = [
    (0, 1, 2, 4, 3),
    (0, 2, 3, 4, 1),
    (0, 4, 1, 2, 3),
    (0, 2, 1, 3, 4),
    (2, 0, 3, 1, 4),
    (3, 4, 0, 1, 2),
    (0, 1, 4, 2, 5, 3),
    (0, 3, 4, 1, 5, 2),
    (5, 0, 2, 4, 1, 3),
]


@space("Identity", specials=MOVED)
def identity(pick: OpPicker) -> Arguments:
    return Arguments(pick.tensor("data", free_shape(pick)))


@space("Dropout", specials=MOVED)
def dropout(pick: OpPicker) -> Arguments:
    outputs = pick.choice("outputs", [1, 2] if pick.version > 7 else [1])
    if not pick.has("training_mode"):
        ratio = pick.optional("ratio", [0.0, 0.25, 0.9])
        return Arguments(pick.tensor("data", free_shape(pick)), outputs=outputs, ratio=ratio)
    is_training = pick.optional("training_mode", [False, True])
    ratio = pick.optional("ratio", [0.0, 0.5, 0.75])
    if is_training:
        pick.note("training mode")
    is_random = is_training and ratio != 0
    data = pick.array(np.ones(_DRAWS)) if is_random else pick.tensor("data", free_shape(pick))
    typed_ratio = None
    if ratio is not None:
        typed_ratio = np.asarray(ratio, pick.choice("type", pick.types_of("ratio"), "rare"))
    seed = pick.optional("seed", [0, 7], "free")
    return Arguments(data, outputs=outputs, ratio=typed_ratio, training_mode=is_training, seed=seed)


@space("Reshape", specials=LIMITS)
def reshape(pick: OpPicker) -> Arguments:
    shape = free_shape(pick)
    targets = {
        "flat": [math.prod(shape)],
        "same": shape,
        "reversed": shape[::-1],
        "last two merged": [*shape[:-2], math.prod(shape[-2:])],
        "with ones": [*shape[:1], 1, *shape[1:], 1],
        "without ones": [size for size in shape if size != 1],
    }
    target = list(targets[pick.choice("target", targets, "free")])
    allowzero = pick.optional("allowzero", [1, 0])
    if not allowzero and pick.flag("copied sizes"):
        for axis, size in enumerate(shape[: len(target)]):
            if target[axis] == size:
                target[axis] = 0
    inferred = pick.choice("inferred", [None, -1, 0])
    if inferred is not None and target:
        target[inferred] = -1
    if 0 in target:
        pick.note("a zero in shape")
    return Arguments(pick.tensor("data", shape), shape=target, allowzero=allowzero)


@space("Flatten", specials=LIMITS)
def flatten(pick: OpPicker) -> Arguments:
    shape = free_shape(pick)
    rank = len(shape)
    axes = {"left out": None, "front": 0, "middle": rank // 2, "end": rank}
    if pick.version >= 11:
        axes |= {"last": -1, "front from the end": -rank}
    axis = axes[pick.choice("axis", axes)]
    if axis == rank:
        pick.note("an axis equal to the rank")
    return Arguments(pick.tensor("data", shape), axis=axis)


@space("Squeeze", "Unsqueeze", specials=LIMITS)
def ones_in_shape(pick: OpPicker) -> Arguments:
    short = free_shape(pick, (1, 2, 0, 3, 4))
    rank = len(short) + pick.choice("count", [1, 2, 3], "free")
    axes = sorted(pick.rng("axes").permutation(rank)[len(short) :].tolist())
    shape = short if pick.op == "Unsqueeze" else np.expand_dims(np.empty(short), axes).shape
    data = pick.tensor("data", shape)
    if pick.op == "Squeeze" and pick.flag("axes left out"):
        return Arguments(data)
    if pick.version >= 13 and pick.flag("no axes", "rare"):
        pick.note("an empty list of axes")
        return Arguments(data, axes=[])
    if len(axes) > 1 and pick.flag("axes reversed"):
        axes.reverse()
        pick.note("axes out of order")
    negative = pick.choice("negative axes", [0, 1, 3] if pick.version >= 11 else [0])
    return Arguments(
        data, axes=[axis - rank if index < negative else axis for index, axis in enumerate(axes)]
    )


@space("Transpose", specials=LIMITS)
def transpose(pick: OpPicker) -> Arguments:
    if pick.flag("perm given"):
        orders = [order for rank in (2, 1, 3, 4) for order in permutations(range(rank))]
        perm = pick.choice("perm", [*orders, *_HIGH_RANK_ORDERS], "free")
        shape = pick.shape("data", [len(perm)])
    else:
        perm = None
        shape = free_shape(pick, (2, 1, 3, 0, 4, 5))
    if len(shape) > 1 and pick.flag("tiles"):  # kernels move square tiles, of a size that follows the type
        sides = [pick.choice(name, [4, 8, 9, 16, 17, 33], "free") for name in ("rows", "columns")]
        shape = (*(min(size, 2) for size in shape[:-2]), *sides)
    return Arguments(pick.tensor("data", shape), perm=perm)


@space("DepthToSpace", "SpaceToDepth", specials=LIMITS)
def move_blocks(pick: OpPicker) -> Arguments:
    block = pick.choice("blocksize", [2, 1, 3, 4])
    count, channels, height = (pick.size(name, most=3) for name in ("batch", "channels", "height"))
    width = pick.size("width", most=17)
    if pick.flag("empty batch", "rare"):
        count = 0
    deep, flat = (channels * block**2, height, width), (channels, height * block, width * block)
    image = deep if pick.op == "DepthToSpace" else flat
    data = pick.tensor("data", (count, *image))
    return Arguments(data, blocksize=block, mode=pick.optional("mode", ["CRD", "DCR"]))
