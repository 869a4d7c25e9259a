"""A kept case as one ONNX file, which any later version can read, however its spaces have changed.

Every input's values are in the file, as the initializer of that name. The answers are worked out anew.
"""

from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from google.protobuf.message import DecodeError
from msgspec import structs
from onnx import ModelProto, checker, helper, numpy_helper

from runners.backends.base import fed_inputs
from runners.cases.case import Case
from runners.common.onnx_types import domain_name
from runners.documents import DEFAULT_DOMAIN
from runners.errors import CannotDo
from runners.sources.onnx.graphs.draft import Draft, draft_in
from runners.sources.onnx.graphs.graph import Graph
from runners.sources.onnx.graphs.graph_trial import graph_trial
from runners.sources.onnx.graphs.models import graph_of
from runners.sources.onnx.references.call import Unspecified, require

_NEEDS, _DATA, _NOTES = "opmatrix.needs", "opmatrix.data", "opmatrix.notes"  # each has a name a line
_UNCONFIRMED = "opmatrix.unconfirmed"


def kept_bytes(case: Case) -> bytes:
    """Returns the case as the contents of an ONNX file."""
    draft = draft_in(case)
    graph, model = draft.graph, draft.trial.program
    model.graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in graph.fed.items())
    lists = {_NEEDS: case.needs, _DATA: sorted(graph.data), _NOTES: graph.notes}
    if not graph.confirmed:
        lists[_UNCONFIRMED] = ["true"]
    helper.set_model_props(model, {key: "\n".join(names) for key, names in lists.items()})
    return bytes(model.SerializeToString())


def kept_case(path: Path) -> Case:
    """Reads a case from an ONNX file, and names it after the file."""
    try:
        model = ModelProto.FromString(path.read_bytes())
        lists = {prop.key: prop.value.splitlines() for prop in model.metadata_props}
        graph = replace(_graph_in(model), data=frozenset(lists.get(_DATA, ())), notes=lists.get(_NOTES, ()))
        graph = replace(graph, confirmed=_UNCONFIRMED not in lists)
        case = Draft(graph, graph_trial(graph)).case(unquote(path.stem))
    except (DecodeError, ValueError, checker.ValidationError, Unspecified) as problem:
        raise CannotDo(f"{path} is no case that Opmatrix can try. {problem}") from None
    return structs.replace(case, needs=lists.get(_NEEDS, case.needs))


def _graph_in(model: ModelProto) -> Graph:
    """Returns the graph of a kept model, whose inputs have their values as initializers."""
    proto = model.graph
    require(not any(tensor.external_data for tensor in proto.initializer), "Its data is in other files.")
    checker.check_model(model)
    require(
        {domain_name(node.domain) for node in proto.node} == {DEFAULT_DOMAIN},
        "It must have only ONNX's own ops.",
    )
    require(not fed_inputs(model), "An input has no values: give it an initializer of its name.")
    graph = graph_of(model, [])
    names = [info.name for info in proto.input]
    return replace(
        graph,
        fed={name: graph.constants[name] for name in names},
        constants={name: value for name, value in graph.constants.items() if name not in names},
    )
