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
from runners.model_check.walk import NodeForm, Walk, shown

_LONGEST_FAULT = 400
_FAULTY_OP = re.compile(r"\(op_type:(\w{1,200})")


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


def _needs(walk: Walk, opsets: Mapping[str, int]) -> list[Need]:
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
    named: dict[str, object] = {"domain": form.domain, "op": form.op, "opset": opset}
    schema = schema_of(form.domain, form.op, opset)
    if schema is None:
        first, *others = [each.dtype for each in (*form.inputs, *form.outputs) if each] or [None]
        other_dtypes = tuple(dict.fromkeys(each for each in others if each and each != first))
        return named | {"version": None, "dtype": first, "other_dtypes": other_dtypes}
    bound: dict[str, str | None] = {}
    origins: dict[str, set[str]] = {}  # by formal input, which may be variadic
    for parameters, values in ((schema.inputs, form.inputs), (schema.outputs, form.outputs)):
        for index, value in enumerate(values if parameters else ()):
            parameter = parameters[min(index, len(parameters) - 1)]
            if value:
                only = type_name(next(iter(parameter.types))) if len(parameter.types) == 1 else None
                bound[parameter.type_str] = bound.get(parameter.type_str) or value.dtype or only
            if value and values is form.inputs:
                origins.setdefault(parameter.name, set()).add(value.origin)
    leading = next((each.type_str for each in leading_parameters(schema) if each.type_str in bound), "")
    constants = tuple(name for name in origins if "constants" in origins[name])
    variables = [each.type_param_str for each in schema.type_constraints]
    return named | {
        "version": schema.since_version,
        "dtype": bound.get(leading),
        "types": {variable: bound[variable] for variable in variables if variable in bound},
        "constants": constants,
        "from_sizes": tuple(name for name in origins if "sizes" in origins[name] and name not in constants),
    }
