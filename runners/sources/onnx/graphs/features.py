"""What a graph has beyond the plainest form, to which a fault may be put down."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto

from runners.cases.values import Array
from runners.common.node_features import number_phrases
from runners.common.onnx_types import features_of
from runners.documents import GRAPH_INPUT, LINK, WIDE
from runners.sources.onnx.graphs.graph import Graph, signature_under
from runners.sources.onnx.graphs.text import TYPE_ATTRIBUTES, attribute_text

_HIGH_RANK = 5
_SIZES = (15, 63)  # elements: a vector of floats, and several
_VALUES_OF_A_NOTE: Mapping[str, Callable[[Array], Array]] = {
    WIDE: lambda values: np.abs(values) > 255,
    "NaN values": np.isnan,
    "infinite values": np.isinf,
    "zero values": lambda values: values == 0,
}


def node_features(graph: Graph, model: ModelProto) -> list[str]:
    """Returns the features of a graph of one node: attributes and optional inputs by name, then phrases."""
    (node,) = graph.nodes
    signature = signature_under(node.op, graph.opset)
    features = features_of(signature.schema, model.graph.node[0])
    for name, value in node.attributes.items():
        is_word = isinstance(value, str) and name != "equation"
        if (is_word or name in TYPE_ATTRIBUTES) and value != signature.defaults.get(name):
            features.append(f"{name}={attribute_text(name, value)}")
    if len(node.outputs) > signature.schema.min_output:
        optional = zip(signature.outputs, node.outputs, strict=False)
        features += [f"the output {formal}" for formal, name in list(optional)[1:] if name]
    return list(
        dict.fromkeys(chain(features, _of_parameters(graph), _of_tensors(graph), _notes_that_hold(graph)))
    )


def graph_features(graph: Graph) -> list[str]:
    """Returns the features of a graph of several nodes: which op feeds which, and then phrases."""
    makers = {name: node.op for node in graph.nodes for name in node.outputs if name}
    links = [
        f"{makers[name]}{LINK}{node.op}" for node in graph.nodes for name in node.reads if name in makers
    ]
    read = {name for node in graph.nodes for name in node.inputs}
    links += [
        f"{GRAPH_INPUT}{LINK}{node.op}"
        for node in graph.nodes
        if read.isdisjoint(node.outputs) and makers.keys().isdisjoint(node.inputs)
    ]
    return list(dict.fromkeys(chain(links, _of_tensors(graph), _notes_that_hold(graph))))


def _of_parameters(graph: Graph) -> Iterator[str]:
    """Yields phrases for the attributes, and for integer inputs that are no data, such as axes."""
    (node,) = graph.nodes
    defaults = signature_under(node.op, graph.opset).defaults
    parameters: dict[str, ArrayLike] = {
        name: value
        for name, value in node.attributes.items()
        if isinstance(value, int | list) and value != defaults.get(name)
    }
    parameters |= {name: value for name, value in graph.given.items() if name not in graph.data}
    for name, value in parameters.items():
        numbers = np.asarray(value)
        if numbers.dtype.kind == "i" and numbers.size:
            yield from number_phrases(name, [int(numbers.min()), int(numbers.max())])


def _of_tensors(graph: Graph) -> Iterator[str]:
    """Yields phrases for the sizes and ranks of the data."""
    data = [value for name, value in graph.given.items() if name in graph.data]
    if any(not value.size for value in data):
        yield "an empty tensor"
    if data and not data[0].ndim:
        yield "a scalar"
    if any(value.ndim >= _HIGH_RANK for value in data):
        yield f"rank {_HIGH_RANK} or more"
    largest = max((value.size for value in data), default=0)
    yield from (f"a size above {size}" for size in _SIZES if largest > size)
    if any(value.ndim for name, value in graph.fed.items() if name in graph.dynamic):
        yield "dynamic dimensions"


def _notes_that_hold(graph: Graph) -> Iterator[str]:
    """Yields the graph's notes, but for those whose values shrinking has taken away."""
    tensors = list(graph.given.values())
    for node in graph.nodes:
        if node.op.startswith("Constant"):  # its data are attributes
            tensors += map(np.asarray, node.attributes.values())
    for note in graph.notes:
        is_such = _VALUES_OF_A_NOTE.get(note)
        if not is_such or any(is_such(value.astype(np.float64)).any() for value in tensors):
            yield note
