"""Generates ONNX's node cases, and works out which op, version and types each one tries."""

import pickle
import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, defs, numpy_helper
from onnx.backend.test.loader import load_model_tests

from runners.cases.case import Case
from runners.cases.expected import Tolerance, within
from runners.cases.values import Value
from runners.common.onnx_types import all_nodes, bound_types, case_features, domain_name
from runners.sources.onnx.node_cases.node_trial import NodeTrial
from runners.sources.onnx.node_cases.tolerances import stated_tolerance

_LOWERED = re.compile(r"_expanded(_ver\d+)?$")


def node_cases() -> list[Case]:
    with warnings.catch_warnings(action="ignore"):  # the cases overflow and divide by zero on purpose
        tests = {test.name: test for test in load_model_tests(kind="node")}
    return [_case(test, tests.get(_LOWERED.sub("", name), test)) for name, test in tests.items()]


def _case(test: Any, original: Any) -> Case:
    """Turns one of ONNX's tests into a case.

    `original` is the one-node case that `test` decomposes, or `test` itself.
    """
    (node,) = original.model.graph.node
    schema = defs.get_schema(node.op_type, _declared_opset(original.model, node.domain), node.domain)
    dtype, types = bound_types(schema, original.model.graph)
    return Case(
        name=test.name,
        domain=domain_name(node.domain),
        op=node.op_type,
        version=schema.since_version,
        opset=_declared_opset(test.model, node.domain),
        dtype=dtype,
        types=types,
        lowered=test is not original,
        features=case_features(schema, original.model.graph),
        payload=pickle.dumps(_trial(test, node.op_type)),
        needs=[] if test is original else sorted({inner.op_type for inner in all_nodes(test.model.graph)}),
    )


def _trial(test: Any, op: str) -> NodeTrial:
    ((inputs, outputs),) = test.data_sets
    tolerance = Tolerance(test.rtol, test.atol)
    expected = [within(value, stated_tolerance(tolerance, value)) for value in _values(outputs)]
    return NodeTrial(test.model, _values(inputs), expected, op=op, tolerance=tolerance)


def _declared_opset(model: ModelProto, domain: str) -> int:
    versions = {domain_name(opset.domain): int(opset.version) for opset in model.opset_import}
    return versions[domain_name(domain)]


def _values(given: Sequence[Any]) -> list[Value]:
    return list(map(_value, given))


def _value(given: Any) -> Value:
    """Converts an input or an output of one of ONNX's tests to NumPy."""
    if isinstance(given, TensorProto):
        return numpy_helper.to_array(given)
    if isinstance(given, list):
        return _values(given)
    return None if given is None else np.array(given, order="C")
