"""Goes through a model's nodes, and follows what is known of each value."""

from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from onnx import (
    GraphProto,
    NodeProto,
    TensorProto,
    TypeProto,
    defs,
    helper,
    numpy_helper,
)

from runners.common.onnx_types import domain_name, features_of, subgraphs, value_type_name
from runners.documents import DEFAULT_DOMAIN, WIDE

_LONGEST_TEXT = 200
_ON_SIZES = (  # the ops with which models work out shapes
    *("Gather", "Concat", "Unsqueeze", "Squeeze", "Slice", "Reshape", "Identity", "Cast", "Expand"),
    *("Add", "Sub", "Mul", "Div", "Range", "Equal", "Where"),
)
_NEVER_FOLDED = ("Random", "Multinomial", "Bernoulli", "If", "Loop", "Scan")
_GROWING = ("Range", "Expand", "ConstantOfShape")  # they make a tensor of any size from a few sizes


class _Value(NamedTuple):
    dtype: str | None
    is_constant: bool
    is_small: bool = False  # whole numbers that are known to fit 32 bits, such as sizes
    on_host: bool = False  # a runtime works it out on the CPU, whatever its device


class Form(NamedTuple):
    """A node, as far as a need tells nodes apart. An omitted argument is None."""

    domain: str
    op: str
    inputs: tuple[_Value | None, ...]
    outputs: tuple[_Value | None, ...]
    features: tuple[str, ...]
    on_host: bool


def shown(text: str | bytes, longest: int = _LONGEST_TEXT) -> str:
    """protobuf gives bytes for a name that is not UTF-8."""
    return "".join(each if each.isprintable() else " " for each in str(text)[:longest]).strip()


def _type_of(declared: TypeProto) -> str | None:
    try:
        return value_type_name(declared)
    except KeyError:  # undefined, or newer than the onnx package
        return None


def _is_small(tensor: TensorProto) -> bool:
    if tensor.data_type not in (TensorProto.INT32, TensorProto.INT64) or tensor.data_location:
        return False
    values = numpy_helper.to_array(tensor)
    return bool((values.astype("int32") == values).all())


def _gives_small_values(node: NodeProto, inputs: Sequence[_Value | None]) -> bool:
    if node.domain or node.op_type in ("Shape", "Size"):
        return not node.domain
    if node.op_type in ("Constant", "ConstantOfShape"):
        return any(_is_small(each.t) for each in node.attribute)
    return node.op_type in _ON_SIZES and all(each.is_small or each.dtype == "bool" for each in inputs if each)


def _is_on_host(op: str, inputs: Sequence[_Value | None], *, folds: bool, is_small: bool) -> bool:
    """True for a node that is folded away, or is shape arithmetic. A run can tell better, by real sizes."""
    if op in ("Shape", "Size"):
        return True
    if not all(value.on_host for value in inputs if value):
        return False
    if folds:
        return op != "DequantizeLinear"  # quantised weights stay as they are
    return is_small and op not in _GROWING


class Walk:
    def __init__(self, opsets: Mapping[str, int]) -> None:
        self._opsets = opsets
        self.counts: Counter[Form] = Counter()
        self.examples: dict[Form, str] = {}
        self.fault = ""

    def graph(self, graph: GraphProto, outer: ChainMap[str, _Value]) -> None:
        stated = {each.name: _type_of(each.type) for each in (*graph.value_info, *graph.output)}
        values = outer.new_child({each.name: _Value(_type_of(each.type), False) for each in graph.input})
        for tensor in (*graph.initializer, *(each.values for each in graph.sparse_initializer)):
            dtype = _type_of(helper.make_tensor_type_proto(tensor.data_type, None))
            values[tensor.name] = _Value(dtype, True, _is_small(tensor), on_host=True)
        made = {name for node in graph.node for name in node.output}
        for node in graph.node:
            for name in node.input:
                if name and name not in values:
                    if name not in made:  # else the nodes are out of order, which runtimes put right
                        self.fault = self.fault or f"Nothing makes {name}, an input of {node.op_type}."
                    values[name] = _Value(stated.get(name), False)
            inputs = tuple(values[name] if name else None for name in node.input)
            op = shown(node.op_type)
            # A runtime computes what follows from constants alone before it compiles the rest.
            folds = all(each.is_constant for each in inputs if each) and not op.startswith(_NEVER_FOLDED)
            for subgraph in subgraphs(node):
                self.graph(subgraph, values)
            is_small = _gives_small_values(node, inputs)
            on_host = _is_on_host(op, inputs, folds=folds, is_small=is_small)
            values.update({name: _Value(stated.get(name), folds, is_small, on_host) for name in node.output})
            outputs = tuple(values[name] if name else None for name in node.output)
            domain = domain_name(shown(node.domain))
            schema = schema_of(domain, op, self._opsets.get(domain, 0))
            features = (*(features_of(schema, node) if schema else ()), *(() if is_small else (WIDE,)))
            form = Form(domain, op, inputs, outputs, features, on_host)
            self.counts[form] += 1
            self.examples.setdefault(form, node.name)
        if lost := [each.name for each in graph.output if each.name not in values]:
            self.fault = self.fault or f"Nothing makes the output {lost[0]}."


@cache
def schema_of(domain: str, op: str, opset: int) -> defs.OpSchema | None:
    try:
        return defs.get_schema(op, opset, "" if domain == DEFAULT_DOMAIN else domain)
    except defs.SchemaError:
        return None
