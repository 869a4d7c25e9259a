"""Functions of several tensors, element by element."""

from collections.abc import Sequence

import numpy as np

from runners.cases.values import Array, DType, is_float
from runners.documents import WIDE
from runners.sources.onnx.spaces.operands import elementwise_shape, operand, same_type_first
from runners.sources.onnx.spaces.registry import MOVED, Arguments, OpPicker, space
from runners.sources.onnx.tensor_picker import Shape

_SINGLE_EXPONENTS = (2, 1, 0, 3, -1, -2, 0.5, -0.5, 1.5, 4, 7)  # which backends have shortcuts for
_WITH_SHORTCUTS = ("Div", "Pow", "Sub")  # for a constant or a scalar operand, on either side


def _shape_pair(pick: OpPicker) -> tuple[Shape, Shape]:
    """Picks the shapes of two operands that broadcast.

    Broadcasting is shared code in a backend, so few ops need every pair of ways, and the others get these.
    """
    shape = elementwise_shape(pick, "result")
    columns, rows = (*shape[:-1], 1)[: len(shape)], shape[-1:]
    pairs = {
        "none": (shape, shape),
        "scalar second": (shape, ()),
        "scalar first": ((), shape),
        "row second": (shape, rows),
        "column first": (columns, shape),
        "both": (columns, rows),
        "one element of a higher rank": (shape, (1,) * (len(shape) + 1)),
    }
    first, second = pairs[pick.choice("broadcast", pairs, "paired" if pick.op in _WITH_SHORTCUTS else "free")]
    if first != second:
        pick.note("a broadcast")
    return first, second


@space("Add", "Mul", specials=("zeros", "the type's limits"))
def in_every_broadcast(pick: OpPicker) -> Arguments:
    shape = pick.shape("result")
    return Arguments(*(operand(pick, name, pick.broadcast(name, shape)) for name in "AB"))


@space("Sub", specials=("zeros", "the type's limits"))
@space("And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor", specials=("the type's limits",))
def two_operands(pick: OpPicker) -> Arguments:
    first, second = _shape_pair(pick)
    return Arguments(operand(pick, "A", first), operand(pick, "B", second))


@space(
    "Equal",
    "Greater",
    "GreaterOrEqual",
    "Less",
    "LessOrEqual",
    specials=("zeros", "the type's limits", "infinities"),
)
def comparison(pick: OpPicker) -> Arguments:
    first, second = _shape_pair(pick)
    a, b = operand(pick, "A", first), operand(pick, "B", second)
    if first == second and pick.dtype.kind != "b":
        np.copyto(b, _same_or_neighbours(pick, a), where=pick.rng("alike").random(first) < 0.6)
    return Arguments(a, b)


def _same_or_neighbours(pick: OpPicker, values: Array) -> Array:
    """Returns the values, perhaps with the last bit of half of them flipped.

    Not where only a wide type could tell.
    """
    if pick.special != "plain" or pick.dtype == np.float64 or not pick.flag("neighbours", "free"):
        return values
    pick.note("neighbouring values")
    bits = values.view(f"u{values.itemsize}")
    flips = pick.rng("last bit").integers(0, 2, values.shape, bits.dtype)
    return np.asarray(bits ^ flips).view(values.dtype)


def _division(pick: OpPicker) -> list[Array]:
    """Draws a dividend and a divisor. The divisor has no zero, unless the op defines that."""
    first, second = _shape_pair(pick)
    dividend, divisor = operand(pick, "A", first), operand(pick, "B", second)
    defines_zero = pick.op == "Mod" and pick.is_float and pick.version >= 13
    if not defines_zero:
        divisor[divisor == 0] = 3
    if pick.dtype.kind == "i" and np.any(dividend == np.iinfo(pick.dtype).min):
        divisor[divisor == -1] = -2
    if pick.dtype.kind == "i" and pick.op == "Mod" and pick.flag("least integer by -1"):
        pick.note("the least integer and -1")  # whose remainder is 0, yet processors trap
        dividend.reshape(-1)[:1] = np.iinfo(pick.dtype).min
        divisor.reshape(-1)[:1] = -1
    return [dividend, divisor]


@space("Div", specials=("zeros", "tiny values", "the type's limits"))
def divide(pick: OpPicker) -> Arguments:
    return Arguments(*_division(pick))


@space("Mod", specials=("zeros", *MOVED))
def modulo(pick: OpPicker) -> Arguments:
    modes: list[int | None] = [None, 0, 1]
    if pick.version < 28 and pick.is_float:
        modes = [1]
    elif pick.version == 13:
        modes = [None, 0]
    return Arguments(*_division(pick), fmod=pick.choice("fmod", modes))


@space("Pow", specials=("zeros", "large values"))
def power(pick: OpPicker) -> Arguments:
    first, second = _shape_pair(pick)
    types = same_type_first(pick, pick.types_of("Y")) if pick.version >= 12 else [pick.dtype]
    dtype = pick.choice("exponent type", types, "rare" if pick.is_float else "paired")
    if dtype != pick.dtype:
        pick.note("a floating exponent" if is_float(dtype) else "an integer exponent")
    exponents = _exponents(pick, second, dtype).astype(dtype)
    return Arguments(_bases(pick, first, exponents.astype(np.float64)), exponents)


def _exponents(pick: OpPicker, shape: Shape, dtype: DType) -> Array:
    """Draws exponents.

    An integer base gets no fractions and nothing negative, which leave its power undefined.
    """
    is_real = pick.is_float and is_float(dtype)
    is_signed = pick.is_float and dtype.kind != "u"
    singles = [value for value in _SINGLE_EXPONENTS if is_real or value % 1 == 0]
    singles = [value for value in singles if is_signed or value >= 0]
    options: list[float | str] = ["whole", *singles, "high"]
    if is_real:
        options.append("fractions")
    picked = pick.choice("exponents", options)
    rng = pick.rng("Y")
    bits = 8 * pick.dtype.itemsize
    match picked:
        case "whole":
            return np.asarray(rng.integers(-3 if is_signed else 0, 5, shape))
        case "fractions":
            return np.asarray(rng.uniform(-2, 3, shape), np.float32)
        case "high":
            pick.note("high exponents" if pick.is_float else WIDE)
            return np.asarray(rng.integers(5, bits // 2 if pick.is_float else bits, shape))
    return np.full(shape, picked)


def _bases(pick: OpPicker, shape: Shape, exponents: Array) -> Array:
    """Draws bases for which these exponents are defined."""
    bases = pick.tensor("X", shape)
    if np.any(exponents % 1):
        bases[...] = np.abs(bases)
    if np.any(exponents <= 0):
        bases[bases == 0] = 2
    if np.any(exponents < 0):
        pick.note("negative exponents")
    return bases


@space("BitShift", specials=("the type's limits",))
def shift(pick: OpPicker) -> Arguments:
    first, second = _shape_pair(pick)
    bits = 8 * pick.dtype.itemsize
    amounts: dict[str, Sequence[int]] = {"small": range(4), "up to the width": range(bits)}
    if pick.version >= 28:
        amounts["beyond the width"] = [bits, bits + 1, 2 * bits - 1, 127]
        if not pick.is_unsigned:
            amounts["below zero"] = [-1, -2, -bits, -128]
    picked = pick.choice("amounts", amounts)
    if picked != "small":
        pick.note(WIDE if picked == "up to the width" and bits >= 32 else f"shifts {picked}")
    by = pick.array(pick.rng("Y").choice(amounts[picked], second))
    return Arguments(operand(pick, "X", first), by, direction=pick.choice("direction", ["RIGHT", "LEFT"]))


@space("Max", "Min", specials=("negative values", "the type's limits", "infinities"))
@space("Mean", "Sum", specials=("zeros",))
def variadic(pick: OpPicker) -> Arguments:
    count = pick.choice("inputs", [2, 1, 3, 4, 9])
    if count != 2:
        pick.note("one input" if count == 1 else "more than two inputs")
    first, second = _shape_pair(pick) if pick.version >= 8 else [elementwise_shape(pick)] * 2
    # Either the last input or all but the first have the second shape.
    others = second if count > 2 and pick.flag("second shape early", "free") else first
    shapes = [first]
    if count > 1:
        shapes += [others] * (count - 2) + [second]
    return Arguments(*(operand(pick, f"input {index}", shape) for index, shape in enumerate(shapes)))


@space("Where", specials=MOVED)
def where(pick: OpPicker) -> Arguments:
    shape = elementwise_shape(pick, "result")
    condition = pick.tensor("condition", pick.broadcast("condition", shape), dtype=bool, plain=True)
    uniform = pick.choice("condition everywhere", [None, True, False], "free")
    if uniform is not None:
        condition[...] = uniform
    return Arguments(condition, *(pick.tensor(name, pick.broadcast(name, shape)) for name in "XY"))
