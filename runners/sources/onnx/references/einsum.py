"""Einstein summation."""

import math
import re

import numpy as np

from runners.sources.onnx.references.accuracy import precise
from runners.sources.onnx.references.call import Call, require
from runners.sources.onnx.references.registry import Outputs, reference

_ELLIPSIS = "..."
_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")


def _letter_sizes(terms: list[str], shapes: list[tuple[int, ...]]) -> tuple[dict[str, int], int]:
    """Returns each letter's size, and the number of axes that an ellipsis stands for."""
    sizes: dict[str, int] = {}
    spans = set()
    for term, shape in zip(terms, shapes, strict=True):
        before, ellipsis, after = term.partition(_ELLIPSIS)
        span = len(shape) - len(before + after)
        require(span >= 0 if ellipsis else span == 0, "A term does not fit its operand's rank.")
        if ellipsis:
            spans.add(span)
        named = shape[: len(before)] + shape[len(before) + span :]
        for letter, size in zip(before + after, named, strict=True):
            require(sizes.setdefault(letter, size) == size, "Only an ellipsis broadcasts.")
    require(len(spans) <= 1, "Each ellipsis must stand for the same number of axes.")
    return sizes, max(spans, default=0)


@reference("Einsum")
def einsum(call: Call) -> Outputs:
    left, arrow, output = call["equation"].replace(" ", "").partition("->")
    terms = left.split(",")
    require(all(_TERM.fullmatch(term) for term in (*terms, output)), "The equation is malformed.")
    sizes, span = _letter_sizes(terms, [operand.shape for operand in call.inputs])
    if not arrow:
        output = _ELLIPSIS + "".join(sorted(letter for letter in sizes if left.count(letter) == 1))
    require(_ELLIPSIS in output or not span, "The specification does not say that an ellipsis is summed.")
    equation = f"{left}->{output}"
    operands = [precise(operand) for operand in call.inputs]
    kind = operands[0].dtype
    values = np.asarray(np.einsum(equation, *operands), kind)
    summed = [size for letter, size in sizes.items() if letter not in output]
    if len(operands) == 1 and not summed:
        return [call.exact(values)]
    magnitudes = np.einsum(equation, *(np.asarray(np.abs(operand), kind) for operand in operands))
    return [call.summed(values, np.asarray(magnitudes, kind), math.prod(summed))]
