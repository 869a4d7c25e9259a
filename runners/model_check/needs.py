"""Works out what a model needs. No weight is read, and no other file is opened."""

import re
from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence

from google.protobuf.message import DecodeError
from msgspec.structs import replace
from onnx import ModelProto, NodeProto, defs, helper, inliner

from runners.common.onnx_types import domain_name, leading_parameters, subgraphs, type_name
from runners.common.schemas import schema_of
from runners.documents import WIDE
from runners.errors import CannotDo
from runners.model_check.documents import (
    MAX_NEEDS,
    MAX_NESTING,
    MAX_NODES,
    MAX_VARIANTS,
    Need,
    Structure,
    Variant,
)
from runners.model_check.inference import inferred
from runners.model_check.stripping import NO_MODEL
from runners.model_check.walk import Argument, NodeForm, Walk, shown

_LONGEST_FAULT = 400
_FAULTY_OP = re.compile(r"\(op_type:(\w{1,200})")


def structure_from(data: bytes) -> Structure:
    """Reads a model's opsets and needs from its bytes. Raises CannotDo if it is none, or too large."""
    try:
        model = ModelProto.FromString(data)
    except DecodeError:
        raise CannotDo(f"{NO_MODEL} Or its graphs are nested more than {MAX_NESTING} deep.") from None
    opsets = _opsets(model)
    if not (model.graph.output and opsets and model.ir_version):
        raise CannotDo(NO_MODEL)
    _check_size(model)
    inlined = inliner.inline_local_functions(model, convert_version=False) if model.functions else model
    opsets = _opsets(inlined) | opsets
    typed, fault = inferred(inlined, opsets)
    walk = Walk(opsets)
    walk.graph(typed.graph, ChainMap())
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
        faulty_ops=() if walk.fault else tuple(sorted(set(_FAULTY_OP.findall(fault)))),
    )


def _opsets(model: ModelProto) -> dict[str, int]:
    if any(not 0 < imported.version < 2**31 for imported in model.opset_import):
        raise CannotDo(NO_MODEL)
    return {domain_name(shown(imported.domain)): imported.version for imported in model.opset_import}


def _check_size(model: ModelProto) -> None:
    """Refuses a model that is too large or too deep once its functions are inlined.

    Inlining can make a few bytes enormous.
    """
    functions = {
        (function.domain, function.name, function.overload): function for function in model.functions
    }
    sizes: dict[object, int] = {}

    def size(nodes: Sequence[NodeProto], depth: int) -> int:
        if depth > MAX_NESTING:
            raise CannotDo(f"Its graphs or functions are nested more than the limit of {MAX_NESTING} deep.")
        total = 0
        for node in nodes:
            key = (node.domain, node.op_type, node.overload)
            if key in functions and key not in sizes:
                sizes[key] = max(size(functions[key].node, depth + 1), 1)
            total += sizes.get(key, 1) + sum(size(subgraph.node, depth + 1) for subgraph in subgraphs(node))
            if total > MAX_NODES:
                raise CannotDo(f"It has more than the limit of {MAX_NODES:,} nodes.")
        return total

    size(model.graph.node, 0)


def _needs(walk: Walk, opsets: Mapping[str, int]) -> list[Need]:
    """Joins the node forms that share an op, types and constants into one need each."""
    alike: dict[str, tuple[dict[str, object], list[NodeForm]]] = {}
    for form in walk.counts:
        facts = _facts(form, opsets[form.domain])
        alike.setdefault(repr(facts), (facts, []))[1].append(form)
    needs = [_need(facts, forms, walk) for facts, forms in alike.values()]
    if sum(len(need.variants) for need in needs) > MAX_VARIANTS:
        needs = [replace(need, variants=()) for need in needs]
    return sorted(needs, key=lambda need: (need.domain, need.op, need.types_text, need.constants))


def _need(facts: Mapping[str, object], forms: Sequence[NodeForm], walk: Walk) -> Need:
    counts: Counter[Variant] = Counter()
    for form in forms:
        counts[form.variant] += walk.counts[form]
    features = {word for variant in counts for word in variant.features}
    if any(WIDE in variant.possible for variant in counts):
        features.add(WIDE)
    return Need(
        **facts,  # type: ignore[arg-type]
        features=tuple(sorted(features)),
        on_host=all(variant.on_host for variant in counts),
        nodes=counts.total(),
        example=shown(walk.examples[forms[0]]),
        variants=tuple(replace(variant, nodes=nodes) for variant, nodes in counts.items()),
    )


def _facts(form: NodeForm, opset: int) -> dict[str, object]:
    """Returns the fields of Need that tell one need from another."""
    named: dict[str, object] = {"domain": form.domain, "op": form.op, "opset": opset}
    schema = schema_of(form.domain, form.op, opset)
    if schema is None:
        first, *others = [value.dtype for value in (*form.inputs, *form.outputs) if value] or [None]
        other_dtypes = tuple(dict.fromkeys(dtype for dtype in others if dtype and dtype != first))
        return named | {"version": None, "dtype": first, "other_dtypes": other_dtypes}
    inputs = _with_parameters(form.inputs, schema.inputs)
    outputs = _with_parameters(form.outputs, schema.outputs)
    bound: dict[str, str | None] = {}  # by type variable
    for parameter, value in (*inputs, *outputs):
        only_type = type_name(next(iter(parameter.types))) if len(parameter.types) == 1 else None
        bound[parameter.type_str] = bound.get(parameter.type_str) or value.dtype or only_type
    origins: dict[str, set[str]] = {}  # by formal input
    for parameter, value in inputs:
        origins.setdefault(parameter.name, set()).add(value.origin)
    leading = next((formal.type_str for formal in leading_parameters(schema) if formal.type_str in bound), "")
    constants = tuple(name for name in origins if "constants" in origins[name])
    variables = [constraint.type_param_str for constraint in schema.type_constraints]
    return named | {
        "version": schema.since_version,
        "dtype": bound.get(leading),
        "types": {variable: bound[variable] for variable in variables if variable in bound},
        "constants": constants,
        "from_sizes": tuple(name for name in origins if "sizes" in origins[name] and name not in constants),
    }


def _with_parameters(
    values: Sequence[Argument | None], parameters: Sequence[defs.OpSchema.FormalParameter]
) -> list[tuple[defs.OpSchema.FormalParameter, Argument]]:
    """Pairs each value that is given with its formal parameter. The last parameter may be variadic."""
    if not parameters:
        return []
    last = len(parameters) - 1
    return [(parameters[min(index, last)], value) for index, value in enumerate(values) if value]
