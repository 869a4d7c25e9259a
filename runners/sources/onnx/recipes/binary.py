"""Functions of several tensors, element by element."""

from collections.abc import Iterator

import numpy as np

from runners.cases.values import Array, is_float
from runners.sources.onnx.draw import ROW, RecipeDraw, Sample, Shape
from runners.sources.onnx.recipes.book import Samples, recipe


def _shape_pairs(g: RecipeDraw, *, both_ways: bool = True) -> Iterator[tuple[str, Shape, Shape]]:
    yield "vector", (g.batch, ROW), (g.batch, ROW)
    yield "broadcast", (2, 1 if both_ways else 3, 19), (3, 1)
    yield "scalar", (ROW,), ()
    yield "empty", (0, 3), (3,)


def _divisors(g: RecipeDraw, shape: Shape) -> Array:
    drawn = g.between(shape, -9, 9)
    return g.array(np.where(drawn == 0, 7, drawn))


@recipe("Add", "Sub", "Mul")
def arithmetic(g: RecipeDraw) -> Samples:
    room = {"factors": 2} if g.op == "Mul" else {"terms": 2}
    for form, *pair in _shape_pairs(g):
        a, b = (g.values(shape, dtype=None, **room) for shape in pair)
        if g.op == "Sub" and g.is_unsigned:
            a = np.asarray(a + b.max(initial=0))
        yield Sample(form, [a, b])


@recipe("Div")
def divide(g: RecipeDraw) -> Samples:
    for form, left, right in _shape_pairs(g):
        yield Sample(form, [g.values(left), _divisors(g, right)])


@recipe("Mod")
def modulo(g: RecipeDraw) -> Samples:
    def sample(form: str, left: Shape, right: Shape, fmod: int) -> Sample:
        a, b = g.values(left), _divisors(g, right)
        if g.is_float:  # eighths, so that no quotient is within rounding of a whole number without being one
            a, b = (
                g.array(np.rint(a.astype(np.float64) * 8) / 8),
                g.array(g.rng.choice([-2, -0.5, 1, 2], right)),
            )
        return Sample(form, [a, b], fmod=fmod)

    for form, left, right in _shape_pairs(g):
        yield sample(form, left, right, int(g.is_float))
    if g.version >= 28:
        yield sample("other-sign", (ROW,), (ROW,), int(not g.is_float))


@recipe("Pow")
def power(g: RecipeDraw) -> Samples:
    def sample(form: str, left: Shape, exponents: Array) -> Sample:
        if not g.is_float:
            return Sample(form, [g.values(left, factors=3), exponents])
        bases = g.between(left, 0.25 if is_float(exponents.dtype) else -3, 3)
        return Sample(form, [bases, exponents])

    def exponents(shape: Shape, dtype: np.dtype[np.generic]) -> Array:
        fractional = g.is_float and is_float(dtype)
        return g.between(shape, -2, 3, dtype) if fractional else g.between(shape, 0, 3, np.int8).astype(dtype)

    usual = g.dtype if g.dtype in g.types_of("Y") else np.dtype(np.float32)
    for form, left, right in _shape_pairs(g):
        yield sample(form, left, exponents(right, usual))
    for dtype in g.types_of("Y") if g.version >= 12 else ():
        if dtype != usual:
            yield sample(f"{dtype}-exponent", (19,), exponents((19,), dtype))


@recipe("And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor")
@recipe("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
def logic(g: RecipeDraw) -> Samples:
    for form, left, right in _shape_pairs(g):
        a, b = g.values(left, terms=2), g.values(right)
        if form == "vector" and g.wide and not g.op.startswith("Bitwise"):  # neighbours, which rounding joins
            steps = g.between(left, -1, 1, np.int8)
            b = a + steps * np.spacing(a) if g.is_float else np.maximum(a, 1) + steps.astype(g.dtype)
        elif a.size:
            a.flat[:: 3 if b.size > 1 else 9] = b.flat[::3] if form == "vector" else b.flat[0]
        yield Sample(form, [a, b])


@recipe("BitShift")
def shift(g: RecipeDraw) -> Samples:
    for form, left, right in _shape_pairs(g):
        x, by = g.values(left), g.between(right, 0, 8 * g.dtype.itemsize - 1 if g.wide else 3)
        yield Sample(form, [x, by], direction="RIGHT")
    x, by = g.values((ROW,)), g.between((ROW,), 0, 3)
    yield Sample("left", [x, by], direction="LEFT")


@recipe("PRelu")
def prelu(g: RecipeDraw) -> Samples:
    for form, *pair in _shape_pairs(g, both_ways=False):
        x, slope = (g.values(shape, factors=2) for shape in pair)
        yield Sample(form, [x, slope])


@recipe("Max", "Min", "Sum", "Mean")
def variadic(g: RecipeDraw) -> Samples:
    forms: list[tuple[str, list[Shape]]] = [
        (form, [left, right, left]) for form, left, right in _shape_pairs(g)
    ]
    forms.insert(1, ("alone", [(5,)]))
    for form, shapes in forms if g.version >= 8 else forms[:2]:  # 8 brought broadcasting
        yield Sample(form, [g.values(shape) for shape in shapes])


@recipe("Where")
def where(g: RecipeDraw) -> Samples:
    for form, left, right in _shape_pairs(g):
        condition, x, y = g.between(left, 0, 1, bool), g.values(left), g.values(right)
        yield Sample(form, [condition, x, y])


@recipe("GeGLU", "SwiGLU")
def gated(g: RecipeDraw) -> Samples:
    yield Sample("vector", [g.values((g.batch, ROW)), g.values((g.batch, ROW))])
