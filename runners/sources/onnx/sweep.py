"""Which cases each op version and type gets, and why some get none."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from onnx.checker import ValidationError
from onnx.shape_inference import InferenceError

from runners.cases.case import Case, Wanted
from runners.cases.values import DType
from runners.documents import LARGE_PREFIX
from runners.sources.onnx.recipes.registry import RECIPES
from runners.sources.onnx.references.call import Unspecified
from runners.sources.onnx.trials import (
    SchemaVersion,
    constant_inputs,
    make_case,
    make_trial,
    nontrivial_samples,
    versions_by_op,
    wanted_ops,
)

_NO_RECIPE = "Opmatrix has no recipe for this op."


class Triple(NamedTuple):
    """An op, one of its versions and one of its types."""

    version: SchemaVersion
    dtype: DType


def triples(op: str) -> Iterator[Triple]:
    return (Triple(version, dtype) for version in versions_by_op()[op] for dtype in version.dtypes)


def sweep_cases(wanted: Wanted) -> Iterator[Case]:
    for op in wanted_ops("sweep", wanted):
        for triple in triples(op):
            made = cases_or_reason(triple)
            if not isinstance(made, str):
                yield from made


def cases_or_reason(triple: Triple) -> list[Case] | str:
    """Returns the cases of the triple, or a sentence that says why it has none."""
    if triple.version.schema.name not in RECIPES:
        return _NO_RECIPE
    try:
        return list(_cases(*triple)) or "An output of all zeros would pass."
    except Unspecified as gap:
        return str(gap)
    except (ValidationError, InferenceError) as error:
        return f"ONNX's checker rejects the model: {str(error).strip().rpartition('] ')[2]}"
    except Exception as error:  # a later onnx may have a version that its recipe does not fit
        return f"Its recipe does not fit it. {type(error).__name__}: {error}"


def _cases(version: SchemaVersion, dtype: DType) -> Iterator[Case]:
    """Yields a case for each sample. The first is also tried under the newest opset, fed, and wide."""
    schema = version.schema
    recipe = RECIPES[schema.name]
    stem = f"{schema.name}-{schema.since_version}.{dtype}"
    for index, sample in enumerate(nontrivial_samples(recipe, schema, dtype)):
        name = f"{stem}.{sample.form}"
        trial = make_trial(version, sample)
        yield make_case(name, version, trial, wide=sample.form.startswith(LARGE_PREFIX))
        if index == 0 and version.last_opset > version.first_opset:
            yield make_case(f"{name}.newest-opset", version, replace(trial, last_opset=version.last_opset))
        if index == 0 and constant_inputs(schema, sample):
            yield make_case(f"{name}.fed", version, make_trial(version, sample, feed_all=True))
    for sample in nontrivial_samples(recipe, schema, dtype, wide=True, most=1):
        yield make_case(f"{stem}.{sample.form}.wide", version, make_trial(version, sample), wide=True)
