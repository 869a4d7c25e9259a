"""What PyTorch claims for a device: OpInfo's types, or else the dispatcher's registrations."""

from collections.abc import Iterator
from typing import Any

import torch

from runners.backends.torch_calls.adapter import TorchCalls
from runners.backends.torch_calls.dispatch import Rehearsal, kernel_for
from runners.common.dtypes import dtype_order
from runners.documents import FORMAT, TORCH_DOMAIN, Declaration, DeclaredOp, Opset
from runners.sources.torch.cases import release_of
from runners.sources.torch.entries import DEVICES_WITH_CLAIMS, Entry, entries_by_op
from runners.sources.torch.survey import typical_trials


def declaration_of(backend: TorchCalls) -> Declaration:
    kind = backend.target.device.type
    has_types = kind in DEVICES_WITH_CLAIMS
    claims_of = _by_types if has_types else _by_registrations
    ops: list[str | DeclaredOp] = [
        claim for op, entries in sorted(entries_by_op().items()) for claim in claims_of(op, entries, kind)
    ]
    return Declaration(
        format=FORMAT,
        version=backend.version,
        device=backend.device.name,
        # A registration names no types, so none of them is claimed.
        opsets=[
            Opset(domain=TORCH_DOMAIN, version=release_of(backend.version), probed=not has_types, ops=ops)
        ],
    )


def _by_types(op: str, entries: list[Entry], kind: str) -> Iterator[DeclaredOp]:
    """Claims the types that OpInfo lists for the device. One that only some variants take is partial."""
    of_variants = [types for entry in entries if (types := entry.claimed_types(kind))]
    if not of_variants:
        yield DeclaredOp(op, supported=False)
        return
    in_all, in_any = set.intersection(*of_variants), set.union(*of_variants)
    if in_all:
        yield DeclaredOp(op, dtypes=sorted(in_all, key=dtype_order))
    if in_any - in_all:
        dtypes = sorted(in_any - in_all, key=dtype_order)
        yield DeclaredOp(op, dtypes=dtypes, supported="partial", note="Only some variants take these types.")


def _by_registrations(op: str, entries: list[Entry], kind: str) -> Iterator[DeclaredOp]:
    """Claims the op if the device has a kernel for all that it dispatches."""
    trials = [trial for trial in typical_trials(entries) if trial.oracle.plain.outputs is not None]
    lacking = []
    for trial in [trial for trial in trials if trial.is_telling] or trials:
        rehearsal = Rehearsal(kind)
        trial.trace(rehearsal)
        lacking.append(list(rehearsal.lacking))
    names = sorted({name for of_trial in lacking for name in of_trial})
    note = f"No kernel is registered for {', '.join(names)}."
    if lacking and not names:
        yield DeclaredOp(op)
    elif not all(lacking) or _has_own_kernel(entries[0], kind):
        yield DeclaredOp(op, supported="partial", note=note if names else None)
    elif names:
        dtypes = sorted({dtype for entry in entries for dtype in entry.all_types()}, key=dtype_order)
        yield DeclaredOp(op, dtypes=dtypes, supported=False, note=note)


def _has_own_kernel(entry: Entry, kind: str) -> bool:
    """True if the device has a kernel for the op itself, and the CPU has none.

    A device may take over a whole op that the CPU breaks into others.
    """
    packet: Any = getattr(torch.ops.aten, (entry.info.aten_name or entry.op).rpartition(".")[2], None)
    overloads = packet.overloads() if hasattr(packet, "overloads") else []
    names = [getattr(packet, overload).name() for overload in overloads]
    return any(
        torch._C._dispatch_has_kernel(name)
        and kernel_for(name, kind) == "own"
        and kernel_for(name, "cpu") != "own"
        for name in names
    )
