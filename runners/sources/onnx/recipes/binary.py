"""Functions of several tensors, element by element."""

from collections.abc import Iterator

import numpy as np

from runners.cases.values import Array, is_float
from runners.sources.onnx.draw import ROW, RecipeDraw, Sample, Shape
from runners.sources.onnx.recipes.registry import Samples, recipe


def _shape_pairs(draw: RecipeDraw, *, both_ways: bool = True) -> Iterator[tuple[str, Shape, Shape]]:
    """Yields the name and the two shapes of each sample. Without `both_ways`, only the second broadcasts."""
    yield "vector", (draw.batch, ROW), (draw.batch, ROW)
    yield "broadcast", (2, 1 if both_ways else 3, 19), (3, 1)
    yield "scalar", (ROW,), ()
    yield "empty", (0, 3), (3,)


def _divisors(draw: RecipeDraw, shape: Shape) -> Array:
    drawn = draw.between(shape, -9, 9)
    return draw.array(np.where(drawn == 0, 7, drawn))


@recipe("Add", "Sub", "Mul")
def arithmetic(draw: RecipeDraw) -> Samples:
    room = {"factors": 2} if draw.op == "Mul" else {"terms": 2}
    for form, *pair in _shape_pairs(draw):
        a, b = (draw.values(shape, dtype=None, **room) for shape in pair)
        if draw.op == "Sub" and draw.is_unsigned:
            a = np.asarray(a + b.max(initial=0))
        yield Sample(form, [a, b])


@recipe("Div")
def divide(draw: RecipeDraw) -> Samples:
    for form, left, right in _shape_pairs(draw):
        yield Sample(form, [draw.values(left), _divisors(draw, right)])


@recipe("Mod")
def modulo(draw: RecipeDraw) -> Samples:
    def sample(form: str, left: Shape, right: Shape, fmod: int) -> Sample:
        a, b = draw.values(left), _divisors(draw, right)
        # Eighths, so that no quotient is within rounding of a whole number without being one.
        if draw.is_float:
            a = draw.array(np.rint(a.astype(np.float64) * 8) / 8)
            b = draw.array(draw.rng.choice([-2, -0.5, 1, 2], right))
        return Sample(form, [a, b], fmod=fmod)

    for form, left, right in _shape_pairs(draw):
        yield sample(form, left, right, fmod=1 if draw.is_float else 0)
    if draw.version >= 28:
        yield sample("other-sign", (ROW,), (ROW,), fmod=0 if draw.is_float else 1)


@recipe("Pow")
def power(draw: RecipeDraw) -> Samples:
    def sample(form: str, left: Shape, exponents: Array) -> Sample:
        if not draw.is_float:
            return Sample(form, [draw.values(left, factors=3), exponents])
        bases = draw.between(left, 0.25 if is_float(exponents.dtype) else -3, 3)
        return Sample(form, [bases, exponents])

    def exponents(shape: Shape, dtype: np.dtype[np.generic]) -> Array:
        fractional = draw.is_float and is_float(dtype)
        return (
            draw.between(shape, -2, 3, dtype)
            if fractional
            else draw.between(shape, 0, 3, np.int8).astype(dtype)
        )

    usual = draw.dtype if draw.dtype in draw.types_of("Y") else np.dtype(np.float32)
    for form, left, right in _shape_pairs(draw):
        yield sample(form, left, exponents(right, usual))
    other_types = draw.types_of("Y") if draw.version >= 12 else []
    for dtype in other_types:
        if dtype != usual:
            yield sample(f"{dtype}-exponent", (19,), exponents((19,), dtype))


@recipe("And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor")
@recipe("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
def logic(draw: RecipeDraw) -> Samples:
    for form, left, right in _shape_pairs(draw):
        a, b = draw.values(left, terms=2), draw.values(right)
        if form == "vector" and draw.wide and not draw.op.startswith("Bitwise"):
            # Neighbours, which rounding joins.
            steps = draw.between(left, -1, 1, np.int8)
            b = a + steps * np.spacing(a) if draw.is_float else np.maximum(a, 1) + steps.astype(draw.dtype)
        elif form == "vector":  # every third pair is equal
            a.flat[::3] = b.flat[::3]
        elif a.size:
            stride = 3 if b.size > 1 else 9
            a.flat[::stride] = b.flat[0]
        yield Sample(form, [a, b])


@recipe("BitShift")
def shift(draw: RecipeDraw) -> Samples:
    for form, left, right in _shape_pairs(draw):
        x, by = draw.values(left), draw.between(right, 0, 8 * draw.dtype.itemsize - 1 if draw.wide else 3)
        yield Sample(form, [x, by], direction="RIGHT")
    x, by = draw.values((ROW,)), draw.between((ROW,), 0, 3)
    yield Sample("left", [x, by], direction="LEFT")


@recipe("PRelu")
def prelu(draw: RecipeDraw) -> Samples:
    for form, *pair in _shape_pairs(draw, both_ways=False):
        x, slope = (draw.values(shape, factors=2) for shape in pair)
        yield Sample(form, [x, slope])


@recipe("Max", "Min", "Sum", "Mean")
def variadic(draw: RecipeDraw) -> Samples:
    forms: list[tuple[str, list[Shape]]] = [
        (form, [left, right, left]) for form, left, right in _shape_pairs(draw)
    ]
    forms.insert(1, ("alone", [(5,)]))
    if draw.version < 8:  # which brought broadcasting
        forms = forms[:2]
    for form, shapes in forms:
        yield Sample(form, [draw.values(shape) for shape in shapes])


@recipe("Where")
def where(draw: RecipeDraw) -> Samples:
    for form, left, right in _shape_pairs(draw):
        condition, x, y = draw.between(left, 0, 1, bool), draw.values(left), draw.values(right)
        yield Sample(form, [condition, x, y])


@recipe("GeGLU", "SwiGLU")
def gated(draw: RecipeDraw) -> Samples:
    yield Sample("vector", [draw.values((draw.batch, ROW)), draw.values((draw.batch, ROW))])
