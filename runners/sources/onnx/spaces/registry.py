"""The table of spaces, and the picker that they get.

A space picks an op's shapes and attributes, and makes its arguments from them.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from runners.cases.choices import Option, Picker, Role
from runners.cases.values import Array, DType
from runners.sources.onnx.signatures import Signature
from runners.sources.onnx.tensor_picker import TensorPicker
from runners.sources.onnx.tensor_values import Special

MOVED: tuple[Special, ...] = ("the type's limits", "NaN", "infinities")  # for an op that only moves elements


class Arguments:
    """The arguments of one node, as a space gives them.

    Inputs are usually fed. `named` are attributes, and inputs that real models hold as constants. None leaves
    one out. `outputs` is their number, or for each of them whether the node has it. `captured` are further
    inputs of the model, which only a subgraph reads.
    """

    def __init__(self, *inputs: Array | None, outputs: Any = 1, captured: Any = (), **named: Any) -> None:
        self.inputs = inputs
        self.named = named
        self.captured: dict[str, Array] = dict(captured)
        self.outputs = [True] * outputs if isinstance(outputs, int) else list(outputs)


class OpPicker(TensorPicker):
    """Picks the arguments of one version of an op."""

    def __init__(
        self, picker: Picker, dtype: DType, specials: Sequence[Special], signature: Signature
    ) -> None:
        super().__init__(picker, dtype, specials)
        self.op = signature.op
        self.version = signature.version
        self.has = signature.has
        self.types_of = signature.types_of
        self.is_confirmed = True

    def unconfirmed(self) -> None:
        """Marks the case so that a wrong result does not count: no second implementation gives its answer."""
        self.is_confirmed = False

    def optional(self, name: str, options: Iterable[Option], role: Role = "paired") -> Option | None:
        """Picks one of the options for an attribute or an input, or None.

        Always None if this version lacks it.
        """
        return self.choice(name, [None, *options], role) if self.has(name) else None

    def axis(self, rank: int, name: str = "axis", *, optional: bool = True) -> int | None:
        """Picks an axis, counted from the end too where the version allows it.

        With `optional`, it may be left out.
        """
        axes = list(range(rank))
        if self.version >= 11:
            axes += range(-1, -rank - 1, -1)
        return self.choice(name, [None, *axes] if optional else axes)

    def axes(self, rank: int, name: str = "axes") -> list[int]:
        """Picks some different axes, at least one, in any order and counted from either end."""
        every = list(range(rank))
        sets = {
            "last": every[-1:],
            "first": every[:1],
            "middle": every[rank // 2 :][:1],
            "all": every,
            "last two": every[-2:],
            "first two": every[:2],
            "every other": every[::2],
            "all but the first": every[1:] or every,
        }
        axes = sets[self.choice(name, sets if rank else [])]
        if len(axes) > 1 and self.flag(f"{name} reversed"):
            axes = axes[::-1]
            self.note("axes out of order")
        signs = self.choice(f"negative {name}", ["none", "all", "first"]) if self.version >= 11 else "none"
        negative = {"none": 0, "first": 1, "all": rank}[signs]
        return [axis - rank if index < negative else axis for index, axis in enumerate(axes)]

    def indices(self, name: str, shape: Sequence[int], size: int, *, negative: bool = True) -> Array:
        """Draws indices into an axis of that size, in one of the types of the input `name`.

        Both ends are likely.
        """
        low = -size if negative and self.flag(f"negative {name}") else 0
        types = sorted(self.types_of(name), key=lambda dtype: dtype != np.int64)
        drawn = self.rng(name).integers(low - 1, size + 1, tuple(shape))
        return np.asarray(np.clip(drawn, low, max(size - 1, 0)), self.choice(f"{name} type", types))


SpaceFunction: TypeAlias = Callable[[OpPicker], Arguments]


class Space(NamedTuple):
    """An op's space, with the kinds of special values to try in it."""

    arguments: SpaceFunction  # it may raise Unspecified, for a point that has no legal node
    specials: Sequence[Special]


SPACES: dict[str, Space] = {}


def space(*ops: str, specials: Sequence[Special] = ()) -> Callable[[SpaceFunction], SpaceFunction]:
    """Registers the decorated function as the space of these ops.

    `specials` are the kinds of values to try beyond plain ones.
    """

    def register(function: SpaceFunction) -> SpaceFunction:
        SPACES.update(dict.fromkeys(ops, Space(function, specials)))
        return function

    return register
