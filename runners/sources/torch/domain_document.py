"""The installed PyTorch's ops, types and default contracts, as the document that `domain push` sends."""

import re
from collections import Counter
from typing import Any, NamedTuple

import torch

from runners.backends.torch_calls.comparing import are_equal
from runners.backends.torch_calls.dispatch import OpRecord
from runners.common.dtypes import dtype_order
from runners.documents import FORMAT
from runners.sources.torch.cases import OP_VERSION
from runners.sources.torch.entries import Entry, entries_by_op
from runners.sources.torch.recipes import NONDETERMINISTIC
from runners.sources.torch.survey import typical_trials

CORE_FLOOR = "core-aten"

_CORRECTLY_ROUNDED = {"add", "sub", "mul", "div", "sqrt", "reciprocal"}

# The first that a name matches.
_CATEGORIES = {
    "Convolution and pooling": r"conv|pool|nn\.functional\.unfold",
    "Losses": r"loss|cross_entropy|kl_div",
    "Normalisation": r"_norm(_|$)(?<!vector_norm)(?<!matrix_norm)|^nn\.functional\.normalize|softm(ax|in)",
    "Attention": r"attention",
    "Fourier transforms": r"^fft\.|stft$",
    "Signal windows": r"^signal\.",
    "Special functions": r"^special\.",
    "Sparse": r"sparse",
    "Linear algebra": r"^linalg\.|mm(_v2)?$|mv$|dot$|matmul|cholesky|^lu|qr|svd|lowrank|(?<!re)solve|"
    r"^(einsum|addr|inner|outer|kron|cross|pinverse|logdet|matrix_exp|trace)$",
    "Indexing": r"index|scatter|gather|select$|^take|^put$|getitem|masked_fill|nonzero|"
    r"argwhere|^where$|embedding",
    "Sorting and searching": r"sort|topk|kthvalue|median|^mode$|unique|bucketize|hist|bincount",
    "Type conversion": r"^(to|bfloat16|bool|byte|char|double|float|half|int|long|short|"
    r"cdouble|cfloat|chalf)$",
}


class _Behaviour(NamedTuple):
    """What some calls of an op have shown."""

    aten_ops: dict[str, Any]
    times_alone: Counter[str]  # for each aten op, the calls that dispatch no other
    has_run: bool
    is_exact: bool  # it gives the same in float64, so it only moves, compares or counts values
    is_random: bool
    writes_inputs: bool
    takes_tensors: bool

    @property
    def computing_ops(self) -> list[Any]:
        return [op for op in self.aten_ops.values() if not op.is_view]

    def has_tag(self, name: str) -> bool:
        return any(tag.name == name for op in self.aten_ops.values() for tag in op.tags)


def domain_document() -> dict[str, Any]:
    by_op = entries_by_op()
    behaviours = {op: _behaviour(entries) for op, entries in by_op.items()}
    aliases = {
        op: {alias.name for entry in entries for alias in entry.info.aliases or ()}
        for op, entries in by_op.items()
    }
    uses = Counter(alias for own in aliases.values() for alias in own)
    ops = [
        {
            "name": op,
            "aliases": sorted(alias for alias in aliases[op] if alias not in by_op and uses[alias] == 1),
            "category": _category(entries[0], behaviours[op]),
            "description": _description(behaviours[op]),
            "versions": [{"since": OP_VERSION, "dtypes": _types(entries)}],
            "contract": _contract(entries[0], behaviours[op]),
        }
        for op, entries in sorted(by_op.items())
    ]
    return {"format": FORMAT, "floors": [{"name": CORE_FLOOR, "ops": _core_ops(behaviours)}], "ops": ops}


def _behaviour(entries: list[Entry]) -> _Behaviour:
    trials = [trial for trial in typical_trials(entries) if trial.oracle.plain.outputs is not None]
    records = [OpRecord() for _ in trials]
    for trial, record in zip(trials, records, strict=True):
        trial.trace(record)
    oracles = [trial.oracle for trial in trials]
    return _Behaviour(
        aten_ops={name: op for record in records for name, op in record.ops.items()},
        times_alone=Counter(name for record in records if len(record.ops) == 1 for name in record.ops),
        has_run=bool(trials),
        is_exact=all(
            all(map(are_equal, oracle.plain.outputs or [], oracle.precise or [])) for oracle in oracles
        ),
        is_random=any(oracle.is_random for oracle in oracles),
        writes_inputs=any(oracle.written for oracle in oracles),
        takes_tensors=any(oracle.call.tensors() for oracle in oracles),
    )


def _types(entries: list[Entry]) -> list[str]:
    return sorted({dtype for entry in entries for dtype in entry.all_types()}, key=dtype_order)


def _description(behaviour: _Behaviour) -> str:
    names = ", ".join(f"`{name}`" for name in sorted(behaviour.aten_ops))
    return f"On the CPU it dispatches {names}." if names else ""


def _category(entry: Entry, behaviour: _Behaviour) -> str:
    if entry.op.startswith("masked."):
        return "Masked"
    for category, pattern in _CATEGORIES.items():
        if re.search(pattern, entry.op):
            return category
    if behaviour.is_random:
        return "Random"
    if entry.op.startswith("nn.functional."):
        return "Activations" if entry.is_elementwise or _is_elementwise(behaviour) else "Other layers"
    if entry.is_elementwise or entry.op.startswith("jiterator"):
        return "Elementwise"
    if not behaviour.takes_tensors or re.search(r"_like$|^new_|space$", entry.op):
        return "Creation"
    if behaviour.has_tag("reduction") or re.search("cum|quantile|reduce", entry.op):
        return "Reductions and scans"
    return "Elementwise" if _is_elementwise(behaviour) else "Shape and others"


def _is_elementwise(behaviour: _Behaviour) -> bool:
    ops = [op for op in behaviour.computing_ops if op.name() != "aten::clone"]
    return bool(ops) and all(torch.Tag.pointwise in op.tags for op in ops)


def _contract(entry: Entry, behaviour: _Behaviour) -> dict[str, str]:
    """Returns the op's default contract. It has no cost hint, since no schema or tag tells the cost."""
    if not behaviour.has_run:
        return {}
    is_seeded = behaviour.has_tag("nondeterministic_seeded")
    varies = (
        is_seeded
        or behaviour.has_tag("nondeterministic_bitwise")
        or entry.has_undefined_values
        or any(recipe.op == entry.op for recipe in NONDETERMINISTIC)
    )
    names = {op.overloadpacket.__name__ for op in behaviour.computing_ops}
    rounds_once = len(names) == 1 and names <= _CORRECTLY_ROUNDED
    steady = "Deterministic" if behaviour.is_exact or rounds_once else "DeterministicModuloRounding"
    reading = "ReadsMemory" if is_seeded else "Pure"
    return {
        "determinism": "NonDeterministic" if varies else steady,
        "side_effect": "WritesMemory" if behaviour.writes_inputs else reading,
    }


def _core_ops(behaviours: dict[str, _Behaviour]) -> list[str]:
    """Returns an op for each aten op tagged `core`: its namesake, or else the one most often just it."""
    candidates: dict[str, list[tuple[bool, int, int, str]]] = {}
    for name, behaviour in behaviours.items():
        for op in behaviour.aten_ops.values():
            aten_name = op.overloadpacket.__name__
            is_namesake = name.removeprefix("nn.functional.").strip("_") == aten_name.strip("_")
            alone = behaviour.times_alone[op.name()]
            if torch.Tag.core in op.tags and (is_namesake or alone):
                candidates.setdefault(aten_name, []).append((is_namesake, alone, -len(name), name))
    return sorted({max(ranked)[-1] for ranked in candidates.values()})
