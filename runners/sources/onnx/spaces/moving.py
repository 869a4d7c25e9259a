"""What the spaces of the ops that only move elements share.

These ops have many versions and types, and each tries every paired option again. So they pair few choices.
"""

from collections.abc import Iterable

import numpy as np

from runners.cases.choices import Role
from runners.cases.values import DType
from runners.sources.onnx.spaces.registry import OpPicker
from runners.sources.onnx.tensor_picker import RANKS, Shape
from runners.sources.onnx.tensor_values import Special

LIMITS: tuple[Special, ...] = ("the type's limits",)  # enough for an op that copies whole blocks
RANKS_WITH_AN_AXIS = (1, 2, 3, 4, 5)
INT64_MAX = 2**63 - 1
INT64_MIN = -(2**63)


def free_shape(pick: OpPicker, ranks: Iterable[int] = RANKS, *, empty: bool = True) -> Shape:
    """Picks the data's shape, with a rank that is not paired with the other choices."""
    return pick.shape("data", [pick.choice("rank", ranks, "free")], empty=empty)


def placed_axis(
    pick: OpPicker, rank: int, *, default: int | None, negative_since: int = 11
) -> tuple[int | None, int]:
    """Picks an axis, and returns it as the node has it and counted from the front.

    With a default, it may be left out.
    """
    places = {"first": 0, "last": rank - 1, "middle": rank // 2}
    place = pick.choice("axis", places if default is None else ["left out", *places])
    if default is not None and place == "left out":
        return None, default % rank
    if pick.version >= negative_since and pick.flag("negative axis"):
        return places[place] - rank, places[place]
    return places[place], places[place]


def noted_flag(pick: OpPicker, phrase: str, role: Role = "paired") -> bool:
    """Picks a flag, and notes its name as a feature if it is set."""
    if is_set := pick.flag(phrase, role):
        pick.note(phrase)
    return is_set


def with_size(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def index_type(pick: OpPicker, name: str, role: Role = "paired") -> DType:
    """Picks one of the types of that input."""
    dtype = pick.choice(f"{name} type", pick.types_of(name)[::-1], role)  # int64 first
    if dtype == np.int32:
        pick.note(f"int32 {name}")
    return dtype
