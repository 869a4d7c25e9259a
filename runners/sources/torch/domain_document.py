"""The installed PyTorch's ops, types and default contracts, as the document that `domain push` sends."""

import re
from collections import Counter
from typing import Any, NamedTuple

import torch

from runners.backends.torch_calls.dispatch import OpRecord
from runners.common.dtypes import dtype_order
from runners.documents import FORMAT
from runners.sources.torch.cases import OP_VERSION
from runners.sources.torch.entries import Entry, entries_by_op
from runners.sources.torch.recipes import NONDETERMINISTIC
from runners.sources.torch.survey import typical_trials

CORE_FLOOR = "core-aten"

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
    "Linear algebra": r"^linalg\.|mm(_v2)?$|mv$|dot$|matmul|cholesky|^lu|qr|svd|lowrank|solve|^(einsum|addr|"
    r"inner|outer|kron|cross|pinverse|logdet|matrix_exp|trace)$",
    "Indexing": r"index|scatter|gather|select$|^take|^put$|getitem|masked_fill|nonzero|"
    r"argwhere|^where$|embedding",
    "Sorting and searching": r"sort|topk|kthvalue|median|^mode$|unique|bucketize|hist|bincount",
    "Type conversion": r"^(to|bfloat16|bool|byte|char|double|float|half|int|long|short|"
    r"cdouble|cfloat|chalf)$",
}


class _Behaviour(NamedTuple):
    """What some calls of an op have shown."""

    aten_ops: dict[str, Any]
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
        op: {alias.name for it in entries for alias in it.info.aliases or ()} for op, entries in by_op.items()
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
    trials, record = typical_trials(entries), OpRecord()
    for trial in trials:
        trial.trace(record)
    return _Behaviour(
        record.ops,
        is_random=any(trial.oracle.is_random for trial in trials),
        writes_inputs=any(trial.oracle.written for trial in trials),
        takes_tensors=any(trial.sample.call.tensors() for trial in trials),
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
        return "Activations" if entry.is_elementwise or behaviour.has_tag("pointwise") else "Other layers"
    if entry.is_elementwise or entry.op.startswith("jiterator"):
        return "Elementwise"
    if not behaviour.takes_tensors or re.search(r"_like$|^new_", entry.op):
        return "Creation"
    if behaviour.has_tag("reduction") or re.search("cum|quantile|reduce", entry.op):
        return "Reductions and scans"
    is_pointwise = behaviour.computing_ops and all(_is_pointwise(op) for op in behaviour.computing_ops)
    return "Elementwise" if is_pointwise else "Shape and others"


def _is_pointwise(op: Any) -> bool:
    return torch.Tag.pointwise in op.tags and op.name() != "aten::clone"


def _contract(entry: Entry, behaviour: _Behaviour) -> dict[str, str]:
    """Nothing in a schema or a tag tells the cost, so there is no hint of it."""
    if not behaviour.aten_ops:
        return {}
    is_seeded = behaviour.has_tag("nondeterministic_seeded")
    varies = (
        is_seeded
        or behaviour.has_tag("nondeterministic_bitwise")
        or entry.info.has_nondeterministic_output
        or any(recipe.op == entry.op for recipe in NONDETERMINISTIC)
    )
    only_moves = all(
        torch.Tag.view_copy in op.tags or op.name() == "aten::clone" for op in behaviour.computing_ops
    )
    steady = "Deterministic" if only_moves else "DeterministicModuloRounding"
    reading = "ReadsMemory" if is_seeded else "Pure"
    return {
        "determinism": "NonDeterministic" if varies else steady,
        "side_effect": "WritesMemory" if behaviour.writes_inputs else reading,
    }


def _core_ops(behaviours: dict[str, _Behaviour]) -> list[str]:
    """For each aten op with the tag `core`, the op of that name, or else those that dispatch only it."""
    standing_for: dict[str, set[str]] = {}
    for name, behaviour in behaviours.items():
        ops = list(behaviour.aten_ops.values())
        for op in ops:
            if torch.Tag.core in op.tags and (
                len(ops) == 1 or _last_word(name) == op.overloadpacket.__name__
            ):
                standing_for.setdefault(op.overloadpacket.__name__, set()).add(name)
    core: set[str] = set()
    for aten_name, names in standing_for.items():
        namesakes = {name for name in names if _last_word(name) == aten_name}
        core |= {aten_name} & names or namesakes or names
    return sorted(name for name in core if not name.startswith("masked."))


def _last_word(name: str) -> str:
    return name.rpartition(".")[2]
