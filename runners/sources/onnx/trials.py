"""From a recipe's samples to models that ONNX's checker accepts."""

import pickle
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
from onnx import GraphProto, TypeProto, ValueInfoProto, checker, defs, helper, numpy_helper

from runners.backends.base import with_opset
from runners.cases.case import Case, Wanted, require_known
from runners.cases.comparison import zeros_would_pass
from runners.cases.expected import specimen
from runners.cases.values import DType, Value
from runners.common.onnx_types import bound_types, case_features, leading_parameters
from runners.documents import WIDE
from runners.sources.onnx.draw import RecipeDraw, Sample
from runners.sources.onnx.model_trial import ModelTrial
from runners.sources.onnx.recipes.registry import RECIPES, Recipe, is_confirmed
from runners.sources.onnx.signatures import common_types, schemas_by_op

FIRST_OPSET = 7
_ATTEMPTS = 30
_LONGEST_SHAPE = 4  # a first input that small may be a shape, which must stay as it is


@dataclass(frozen=True)
class RecipeTrial(ModelTrial):
    """The trial of one of a recipe's samples."""

    last_opset: int | None = None  # if set, it declares the newest opset that the backend loads, up to this

    @property
    def decoy(self) -> list[Value] | None:
        """Other inputs of the same shapes: the first is rotated by one element. None if it is too small."""
        first = self.inputs[0] if self.inputs else None
        if not isinstance(first, np.ndarray) or first.size <= _LONGEST_SHAPE:
            return None
        return [np.roll(first, 1), *self.inputs[1:]]


@dataclass(frozen=True)
class SchemaVersion:
    """One version of an op, with the opsets under which it is in force."""

    schema: defs.OpSchema
    first_opset: int
    last_opset: int

    @property
    def dtypes(self) -> list[DType]:
        """The common types that it takes, float32 first."""
        return common_types(leading_parameters(self.schema)[0])


@cache
def versions_by_op() -> dict[str, list[SchemaVersion]]:
    """Returns each op's versions that are in force at some opset from 7 on, oldest first."""
    return {op: _versions_in_force(history) for op, history in schemas_by_op().items()}


def _versions_in_force(history: Sequence[defs.OpSchema]) -> list[SchemaVersion]:
    last_opsets = [later.since_version - 1 for later in history[1:]] + [defs.onnx_opset_version()]
    return [
        SchemaVersion(schema, max(schema.since_version, FIRST_OPSET), last_opset)
        for schema, last_opset in zip(history, last_opsets, strict=True)
        if last_opset >= FIRST_OPSET and not schema.deprecated
    ]


def wanted_ops(suite: str, wanted: Wanted) -> list[str]:
    """Returns the ops that have a recipe and are asked for. A case's name begins with its op's."""
    known = sorted(RECIPES.keys() & versions_by_op().keys())
    require_known(suite, "for op", wanted.ops, known)
    named = {re.split(r"[-.]", case)[0].lower() for case in wanted.cases}
    return [op for op in known if op in wanted.ops or op.lower() in named or wanted.is_everything]


def nontrivial_samples(
    recipe: Recipe,
    schema: defs.OpSchema,
    dtype: DType,
    *,
    batch: int = 2,
    wide: bool = False,
    most: int | None = None,
) -> list[Sample]:
    """Returns the recipe's samples, each drawn again until an output of all zeros would fail.

    In `wide` mode, it returns none if that mode changes no value.
    """
    found: dict[str, Sample | None] = {}
    for attempt in range(_ATTEMPTS):
        draw = RecipeDraw(schema, dtype, attempt=attempt, batch=batch, wide=wide)
        for sample in islice(recipe(draw), most):
            if found.get(sample.form) is None:
                found[sample.form] = None if zeros_would_pass(sample.outputs) else sample
        if wide and not draw.drew_wide:
            return []
        if None not in found.values():
            break
    return [sample for sample in found.values() if sample]


def constant_inputs(schema: defs.OpSchema, sample: Sample) -> list[str]:
    """Returns the names of the inputs that the sample's model holds as constants."""
    return [parameter.name for parameter in schema.inputs if parameter.name in sample.named]


def make_trial(version: SchemaVersion, sample: Sample, *, feed_all: bool = False) -> RecipeTrial:
    """Builds and checks the sample's model of one node. With `feed_all`, its constants are fed too."""
    schema = version.schema
    names = _input_names(schema, len(sample.inputs))
    given = {name: value for name, value in zip(names, sample.inputs, strict=False) if value is not None}
    constants = {name: np.asarray(sample.named[name]) for name in constant_inputs(schema, sample)}
    attributes = {name: _attribute(value) for name, value in sample.named.items() if name not in constants}
    arguments = [name if name in given or name in constants else "" for name in names]
    while arguments and not arguments[-1]:
        arguments.pop()
    fed = given | constants if feed_all else given
    results = {f"result{index}": specimen(output) for index, output in enumerate(sample.outputs)}
    graph = helper.make_graph(
        [helper.make_node(schema.name, arguments, list(results), **attributes)],
        schema.name,
        [helper.make_value_info(name, _type_of(value)) for name, value in fed.items()],
        [helper.make_value_info(name, _type_of(value)) for name, value in results.items()],
        [numpy_helper.from_array(value, name) for name, value in constants.items() if name not in fed],
    )
    for info in _optional_ends(schema, graph):
        info.type.CopyFrom(helper.make_optional_type_proto(info.type))
    model = with_opset(helper.make_model(graph), version.first_opset)
    checker.check_model(model, full_check=True)
    return RecipeTrial(model, list(fed.values()), sample.outputs, confirmed=is_confirmed(schema, sample))


def make_case(name: str, version: SchemaVersion, trial: RecipeTrial, *, wide: bool = False) -> Case:
    graph = trial.program.graph
    dtype, types = bound_types(version.schema, graph)
    features = case_features(version.schema, graph)
    return Case(
        name=name,
        op=version.schema.name,
        version=version.schema.since_version,
        opset=trial.last_opset or version.first_opset,
        dtype=dtype,
        types=types,
        constants=[tensor.name for tensor in graph.initializer],
        features=[*features, WIDE] if wide else features,
        payload=pickle.dumps(trial),
    )


def _input_names(schema: defs.OpSchema, count: int) -> list[str]:
    """Returns the formal names, or numbered ones where a variadic last parameter gets several inputs."""
    formal = [parameter.name for parameter in schema.inputs]
    if count <= len(formal):
        return formal
    return [*formal[:-1], *(f"input{number}" for number in range(len(formal) - 1, count))]


def _attribute(value: Any) -> Any:
    if isinstance(value, np.dtype):
        return helper.np_dtype_to_tensor_dtype(value)
    if isinstance(value, np.ndarray):
        return (value if value.dtype.kind in "iu" else value.astype(np.float64)).tolist()
    return value


def _type_of(value: Value) -> TypeProto:
    if isinstance(value, list):
        element = _type_of(value[0])
        element.tensor_type.ClearField("shape")
        return helper.make_sequence_type_proto(element)
    array = np.asarray(value)
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)


def _optional_ends(schema: defs.OpSchema, graph: GraphProto) -> Iterator[ValueInfoProto]:
    """Yields the graph's inputs and outputs that must be declared as optionals.

    An optional that holds a value travels as that value, so only the schema tells them apart.
    """
    for parameters, ends in ((schema.inputs, graph.input), (schema.outputs, graph.output)):
        for parameter, info in zip(parameters, ends, strict=False):
            if all(kind.startswith("optional") for kind in parameter.types):
                yield info
