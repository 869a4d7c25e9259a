"""The nodes of a model that draw random numbers, on which no two runs need agree."""

import numpy as np
from onnx import ModelProto, NodeProto, inliner, numpy_helper

from runners.cases.expected import Draws
from runners.cases.values import Array
from runners.common.onnx_types import subgraphs
from runners.real_models.graph_order import in_order, reads_of

_RANDOM_OPS = (
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
    "Bernoulli",
    "Multinomial",
    # ONNX Runtime's own:
    "Sampling",
    "BiasDropout",
    "BitmaskDropout",
    "BitmaskBiasDropout",
)


def draws_at_random(node: NodeProto, *, is_training: bool) -> bool:
    """True if the node draws random numbers, itself or in a subgraph.

    `is_training` is what to assume of a Dropout that has a `training_mode`.
    """
    if node.op_type == "Dropout":
        return is_training and any(node.input[2:])
    within = (inner for body in subgraphs(node) for inner in body.node)
    return node.op_type in _RANDOM_OPS or any(draws_at_random(inner, is_training=True) for inner in within)


def random_outputs(model: ModelProto) -> list[str]:
    """Returns the names of the outputs that follow from random numbers."""
    if model.functions:
        model = inliner.inline_local_functions(model, convert_version=False)
    graph = model.graph
    constants = {tensor.name: tensor for tensor in graph.initializer}
    constants |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    random: set[str] = set()
    for node in in_order(graph):
        mode = constants.get(node.input[2]) if node.op_type == "Dropout" and node.input[2:] else None
        is_training = mode is None or not mode.data_type or bool(numpy_helper.to_array(mode).any())
        if draws_at_random(node, is_training=is_training) or random.intersection(reads_of(node)):
            random.update(filter(None, node.output))
    return [output.name for output in graph.output if output.name in random]


def drawn(expected: Draws, rng: np.random.Generator) -> Array:
    """Draws values of about that distribution."""
    uniform = rng.random(expected.shape)
    if expected.only_points:
        values = np.asarray(expected.points)[np.searchsorted(expected.shares, uniform)]
    else:
        values = np.interp(uniform, expected.shares, expected.points)
    return np.asarray(values).astype(expected.dtype)
