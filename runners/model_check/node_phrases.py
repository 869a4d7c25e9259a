"""The phrases of `explore` that a node's attributes and shapes show, or do not rule out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from onnx import AttributeProto, NodeProto, helper

from runners.documents import EMPTY_TENSOR
from runners.model_check.values import Value, shape_phrases

Attributes = Mapping[str, Any]
Shape = tuple[int | None, ...] | None

_PLAIN = (AttributeProto.INT, AttributeProto.INTS, AttributeProto.FLOAT, AttributeProto.STRING)
_WHEN_EMPTY = (
    EMPTY_TENSOR,
    "an empty set",
    "an empty sum",
    "an empty part",
    "no rows",
    "no terms",
    "no columns",
    "no indices",
)
_WEIGHTS_AT = {"QLinearConv": 3, "QLinearMatMul": 3}  # the position of that input, which is 1 elsewhere


def node_phrases(op: str, node: NodeProto, inputs: Sequence[Value | None]) -> Iterator[str]:
    attributes = {
        attribute.name: helper.get_attribute_value(attribute)
        for attribute in node.attribute
        if attribute.type in _PLAIN and not attribute.ref_attr_name
    }
    shapes = [value.type.shape if value else None for value in inputs]
    position = _WEIGHTS_AT.get(op, 1)
    first = shapes[0] if shapes else None
    weights = shapes[position] if position < len(shapes) else None
    yield from _of_factors(attributes)
    if op != "Resize":  # whose roi and scales are empty when they are not used
        yield from _of_further_tensors(inputs)
    if "Conv" in op or "Pool" in op or op == "Col2Im":
        yield from _of_windows(attributes, weights)
    elif "MatMul" in op:
        yield from _of_vectors(first, weights)
    elif op.endswith(("max", "Normalization")):
        yield from _of_the_axis(attributes, first)
    elif op == "Reshape":
        yield "a zero in shape"  # which copies a size here, and is no empty tensor as in Expand
    elif op == "Einsum":
        yield from _of_the_equation(attributes.get("equation"))
    elif op in ("Max", "Min", "Mean", "Sum") and len(inputs) != 2:
        yield "one input" if len(inputs) == 1 else "more than two inputs"
    elif op in ("Concat", "Split") and len(inputs) == len(node.output) == 1:
        yield "one part"


def _of_factors(attributes: Attributes) -> Iterator[str]:
    for name in ("alpha", "beta", "gamma", "epsilon"):
        factor = attributes.get(name)
        if isinstance(factor, float) and factor <= 0:
            yield f"{name} zero or below"
            if factor < 0:
                yield f"negative {name}"
            else:
                yield from (f"{name} zero", f"{name} of zero")


def _of_further_tensors(inputs: Sequence[Value | None]) -> Iterator[str]:
    given = [value for value in inputs if value]
    for position, value in enumerate(given):
        phrases = set(shape_phrases(value))
        is_data = position == 0 or value.type.dtype == given[0].type.dtype or value.origin == "data"
        if is_data and EMPTY_TENSOR in phrases:
            yield from _WHEN_EMPTY
        if is_data and "rank 5 or more" in phrases:
            yield "rank 5 or more"


def _of_windows(attributes: Attributes, weights: Shape) -> Iterator[str]:
    kernel = _numbers(attributes, "kernel_shape") or [size for size in (weights or ())[2:] if size]
    pads, strides = _numbers(attributes, "pads"), _numbers(attributes, "strides")
    is_padded_to_fit = attributes.get("auto_pad") in (b"SAME_UPPER", b"SAME_LOWER")
    if len(set(kernel)) != 1:
        yield "an oblong kernel"
    if is_padded_to_fit or pads[: len(pads) // 2] != pads[len(pads) // 2 :]:
        yield "unequal pads"
    if any(pad >= size for pad, size in zip(pads, kernel * 2, strict=False)):
        yield "pads as large as the kernel"
    if any(stride > size for stride, size in zip(strides, kernel, strict=False)):
        yield "a stride beyond the kernel"
    if attributes.get("ceil_mode"):
        yield "a window that starts past the input"


def _of_vectors(left: Shape, right: Shape) -> Iterator[str]:
    for name, shape in (("A", left), ("B", right)):
        if shape and len(shape) == 1:
            yield from ("a vector", f"a vector as {name}")


def _of_the_axis(attributes: Attributes, shape: Shape) -> Iterator[str]:
    axis = attributes.get("axis", -1)
    if axis != -1 and (shape is None or axis != len(shape) - 1):
        yield from ("an axis before the last", "several axes")


def _of_the_equation(equation: object) -> Iterator[str]:
    text = equation.decode(errors="replace") if isinstance(equation, bytes) else ""
    terms = text.partition("->")[0].replace("...", "").replace(" ", "").split(",")
    holds = {
        "an ellipsis": "..." in text,
        "an operand without the ellipsis": "..." in text and len(terms) > 1,
        "an implicit output": "->" not in text,
        "a diagonal": any(len(set(term)) < len(term) for term in terms),
        "a scalar operand": "" in terms,
        "three or more operands": len(terms) > 2,
        "upper case": text != text.lower(),
        "both cases": text not in (text.lower(), text.upper()),
        "spaces in the equation": " " in text,
    }
    yield from (phrase for phrase in holds if holds[phrase])


def _numbers(attributes: Attributes, name: str) -> list[int]:
    """Returns the attribute's numbers, or none if it is no list, which nothing has checked."""
    value = attributes.get(name)
    return value if isinstance(value, list) else []
