"""A kept case as one ONNX file, which any later version can read, however its spaces have changed.

Every input's values are in the file, as the initializer of that name. The answers are worked out anew.
"""

from dataclasses import replace
from pathlib import Path
from typing import cast

from google.protobuf.message import DecodeError
from msgspec import structs
from onnx import ModelProto, helper, numpy_helper

from runners.backends.base import fed_inputs
from runners.cases.case import Case
from runners.cases.trial import trial_of
from runners.errors import CannotDo
from runners.sources.onnx.graphs.draft import Draft
from runners.sources.onnx.graphs.graph_trial import GraphTrial, graph_trial
from runners.sources.onnx.graphs.models import graph_of
from runners.sources.onnx.references.call import Unspecified, require

_LARGEST_FILE = 2**24
_LISTS = ("needs", "features")


def kept_bytes(case: Case) -> bytes:
    trial = cast(GraphTrial, trial_of(case))
    model = trial.program
    values = [numpy_helper.from_array(value, name) for name, value in trial.graph.fed.items()]
    model.graph.initializer.extend(values)
    helper.set_model_props(model, {f"opmatrix.{name}": "\n".join(getattr(case, name)) for name in _LISTS})
    return bytes(model.SerializeToString())


def kept_case(path: Path) -> Case:
    """Named after the file."""
    try:
        require(path.stat().st_size <= _LARGEST_FILE, f"It is larger than {_LARGEST_FILE // 2**20} MiB.")
        model = ModelProto.FromString(path.read_bytes())
        case = _draft_of(model).case(path.stem)
    except (OSError, DecodeError, Unspecified) as problem:
        raise CannotDo(f"{path} is no case that Opmatrix can try. {problem}") from None
    stated = {prop.key.removeprefix("opmatrix."): prop.value.splitlines() for prop in model.metadata_props}
    return structs.replace(case, **{name: stated[name] for name in _LISTS if name in stated})


def _draft_of(model: ModelProto) -> Draft:
    require(any(not opset.domain for opset in model.opset_import), "It is no model of ONNX's own ops.")
    require(not any(node.domain for node in model.graph.node), "It has ops of another domain.")
    require(
        not any(tensor.external_data for tensor in model.graph.initializer), "Its data is in other files."
    )
    require(not fed_inputs(model), "An input has no values: give it an initializer of its name.")
    graph = graph_of(model, [])
    names = [info.name for info in model.graph.input]
    graph = replace(
        graph,
        fed={name: graph.constants[name] for name in names},
        constants={name: value for name, value in graph.constants.items() if name not in names},
    )
    return Draft(graph, graph_trial(graph))
