"""Works out what a model needs. No weight is read, and no other file is opened."""

from collections import ChainMap
from collections.abc import Mapping, Sequence

from google.protobuf.message import DecodeError
from onnx import (
    ModelProto,
    NodeProto,
    defs,
    helper,
    inliner,
    shape_inference,
)

from runners.common.onnx_types import domain_name, leading_parameters, subgraphs, type_name
from runners.errors import CannotDo
from runners.model_check.documents import MAX_NEEDS, MAX_NESTING, MAX_NODES, Need, Structure
from runners.model_check.stripping import NO_MODEL
from runners.model_check.walk import Form, Walk, schema_of, shown

_LONGEST_FAULT = 400


def structure_from(data: bytes) -> Structure:
    try:
        model = ModelProto.FromString(data)
    except DecodeError:
        raise CannotDo(f"{NO_MODEL} Or its graphs are nested more than {MAX_NESTING} deep.") from None
    opsets = _opsets(model)
    if not (model.graph.output and opsets and model.ir_version):
        raise CannotDo(NO_MODEL)
    _check_size(model)
    inlined = inliner.inline_local_functions(model, convert_version=False) if model.functions else model
    inferred, fault = _inferred(inlined)
    opsets = _opsets(inlined) | opsets
    walk = Walk(opsets)
    walk.graph(inferred.graph, ChainMap())
    if missing := sorted({form.domain for form in walk.counts} - opsets.keys()):
        raise CannotDo(f"It uses the domain {missing[0]}, and imports no opset of it.")
    needs = _needs(walk, opsets)
    if len(needs) > MAX_NEEDS:
        raise CannotDo(f"It has more than the limit of {MAX_NEEDS:,} different ops and types.")
    return Structure(
        opsets=opsets,
        ir_version=model.ir_version,
        ir_opset=min(
            (opset for _, ir, opset, *_ in helper.VERSION_TABLE if ir >= model.ir_version),
            default=defs.onnx_opset_version() + 1,
        ),
        newest_opsets={domain_name(name): last for name, (_, last) in defs.C.schema_version_map().items()},
        nodes=walk.counts.total(),
        needs=needs,
        fault=shown(walk.fault or fault, _LONGEST_FAULT),
    )


def _opsets(model: ModelProto) -> dict[str, int]:
    if any(not 0 < each.version < 2**31 for each in model.opset_import):
        raise CannotDo(NO_MODEL)
    return {domain_name(shown(each.domain)): each.version for each in model.opset_import}


def _check_size(model: ModelProto) -> None:
    """As it will be once its functions are inlined, which a few bytes can make enormous."""
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}
    sizes: dict[object, int] = {}

    def size(nodes: Sequence[NodeProto], depth: int) -> int:
        if depth > MAX_NESTING:
            raise CannotDo(f"Its graphs or functions are nested more than the limit of {MAX_NESTING} deep.")
        total = 0
        for node in nodes:
            key = (node.domain, node.op_type, node.overload)
            if key in functions and key not in sizes:
                sizes[key] = max(size(functions[key].node, depth + 1), 1)
            total += sizes.get(key, 1) + sum(size(each.node, depth + 1) for each in subgraphs(node))
            if total > MAX_NODES:
                raise CannotDo(f"It has more than the limit of {MAX_NODES:,} nodes.")
        return total

    size(model.graph.node, 0)


def _inferred(model: ModelProto) -> tuple[ModelProto, str]:
    """With what ONNX has against it. That it cannot read a weight is our doing, and no fault."""
    try:
        return shape_inference.infer_shapes(model, check_type=True, strict_mode=True), ""
    except Exception as error:  # of several kinds, from native code
        fault = "" if "external" in str(error).lower() else str(error)
    try:
        return shape_inference.infer_shapes(model), fault
    except Exception as error:
        return model, fault or str(error)


def _needs(walk: Walk, opsets: Mapping[str, int]) -> list[Need]:
    alike: dict[str, list[tuple[dict[str, object], Form]]] = {}
    for form in walk.counts:
        facts = _facts(form, opsets[form.domain])
        alike.setdefault(repr(facts), []).append((facts, form))
    needs = [
        Need(
            **same[0][0],  # type: ignore[arg-type]
            features=tuple(sorted({each for _, form in same for each in form.features})),
            on_host=all(form.on_host for _, form in same),
            nodes=sum(walk.counts[form] for _, form in same),
            example=shown(walk.examples[same[0][1]]),
        )
        for same in alike.values()
    ]
    return sorted(needs, key=lambda need: (need.domain, need.op, need.types_text, need.constants))


def _facts(form: Form, opset: int) -> dict[str, object]:
    named: dict[str, object] = {"domain": form.domain, "op": form.op, "opset": opset}
    schema = schema_of(form.domain, form.op, opset)
    if schema is None:
        first, *others = [each.dtype for each in (*form.inputs, *form.outputs) if each] or [None]
        other_dtypes = tuple(dict.fromkeys(each for each in others if each and each != first))
        return named | {"version": None, "dtype": first, "other_dtypes": other_dtypes}
    bound: dict[str, str | None] = {}
    constants = []
    for parameters, values in ((schema.inputs, form.inputs), (schema.outputs, form.outputs)):
        for index, value in enumerate(values if parameters else ()):
            parameter = parameters[min(index, len(parameters) - 1)]
            if value:
                only = type_name(next(iter(parameter.types))) if len(parameter.types) == 1 else None
                bound[parameter.type_str] = bound.get(parameter.type_str) or value.dtype or only
            if value and value.is_constant and values is form.inputs and parameter.name not in constants:
                constants.append(parameter.name)
    leading = next((each.type_str for each in leading_parameters(schema) if each.type_str in bound), "")
    variables = [each.type_param_str for each in schema.type_constraints]
    return named | {
        "version": schema.since_version,
        "dtype": bound.get(leading),
        "types": {variable: bound[variable] for variable in variables if variable in bound},
        "constants": tuple(constants),
    }
