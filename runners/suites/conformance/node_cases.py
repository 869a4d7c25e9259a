"""Generates ONNX's node cases, and works out which op, version and types each one tries."""

import pickle
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, defs, numpy_helper
from onnx.backend.test.loader import load_model_tests

from runners.backends.base import Value
from runners.common.onnx_types import all_nodes, bound_types, domain_name, features_of
from runners.suites.base import Case
from runners.suites.conformance.example import Example

_LOWERED = re.compile(r"_expanded(_ver\d+)?$")


def node_cases() -> list[Case]:
    with warnings.catch_warnings(action="ignore"):  # the cases overflow and divide by zero on purpose
        tests = {test.name: test for test in load_model_tests(kind="node")}
    return [_case(test, tests.get(_LOWERED.sub("", name), test)) for name, test in tests.items()]


def _case(test: Any, original: Any) -> Case:
    """`original` is the one-node case that `test` decomposes, or `test` itself."""
    (node,) = original.model.graph.node
    schema = defs.get_schema(node.op_type, _stamp(original.model, node.domain), node.domain)
    dtype, types = bound_types(schema, original.model.graph)
    ((inputs, expected),) = test.data_sets
    example = Example(test.model, _values(inputs), _values(expected), test.rtol, test.atol)
    return Case(
        name=test.name,
        domain=domain_name(node.domain),
        op=node.op_type,
        version=schema.since_version,
        opset=_stamp(test.model, node.domain),
        dtype=dtype,
        types=types,
        lowered=test is not original,
        features=features_of(schema, node),
        payload=pickle.dumps(example),
        needs=[] if test is original else sorted({inner.op_type for inner in all_nodes(test.model.graph)}),
    )


def _stamp(model: ModelProto, domain: str) -> int:
    return next(
        int(each.version) for each in model.opset_import if domain_name(each.domain) == domain_name(domain)
    )


def _values(items: Sequence[Any]) -> list[Value]:
    return [_value(item) for item in items]


def _value(item: Any) -> Value:
    if isinstance(item, TensorProto):
        return numpy_helper.to_array(item)
    if isinstance(item, list):
        return _values(item)
    return None if item is None else np.array(item, order="C")
