"""What the parent asks a child about a team's ops, since it never imports their code itself."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from runners.backends.kernels.adapter import KernelBackend
from runners.backends.kernels.library import KernelOp
from runners.contracts.contract import Contract
from runners.contracts.costs import COPY_CASE, YARDSTICK_DTYPE, yardstick_name
from runners.errors import Mistake
from runners.sources.kernels.arguments import KernelArguments
from runners.sources.kernels.forms import Form
from runners.sources.kernels.growth import form_of_size
from runners.sources.kernels.survey import check_reference, check_signature, conformance_forms, small_forms
from runners.sources.kernels.trials import KernelTrial, make_trial

_VALUES_SHOWN = 16

# The yardstick of a backend without an add.
_COPY = KernelOp(
    name=COPY_CASE,
    reference=lambda values: values,
    inputs=lambda draw: [draw.tensor(draw.shape(1))],
    dtypes=(YARDSTICK_DTYPE,),
    ulps={YARDSTICK_DTYPE: 0},
)


@dataclass(frozen=True)
class OpSummary:
    """What the parent needs to know of one op."""

    dtypes: tuple[str, ...]
    contract: Contract
    line: str


@dataclass(frozen=True)
class DomainSummary:
    """What the parent needs to know of a team's domain."""

    name: str
    ops: dict[str, OpSummary]
    yardstick: str | None  # an op's name, or COPY_CASE


@dataclass(frozen=True)
class KernelDomainRequest:
    """Asks for a summary of the backend's domain."""

    def execute(self, backend: KernelBackend) -> DomainSummary:
        library = backend.library
        if not library.kernels:
            raise Mistake(f"{library.line}: {library.name} has no kernels. Decorate each with its `kernel`.")
        ops = {name: OpSummary(op.dtypes, op.contract, op.line) for name, op in library.domain.ops.items()}
        adds = [op for op, dtype in library.kernels if yardstick_name(op, dtype, case="")]
        # Beside a native copy, every interpreted kernel would be Expensive.
        fallback = None if backend.is_interpreted else COPY_CASE
        return DomainSummary(library.domain.name, ops, adds[0] if adds else fallback)


@dataclass(frozen=True)
class FormsRequest:
    """Asks for an op's small forms, one for each combination of choices, or for all of conformance's."""

    op: str
    for_conformance: bool
    exploring: bool = False

    def execute(self, backend: KernelBackend) -> list[Form]:
        op = _op_named(backend, self.op)
        smalls = small_forms(op, exploring=self.exploring)
        for small in smalls:
            check_reference(op, small)
        for dtype in op.dtypes:
            if kernel := backend.library.kernels.get((op.name, dtype)):
                check_signature(op, dtype, smalls[0], kernel)
        if not self.for_conformance:
            return smalls
        has_views = hasattr(backend.arrays, "view")
        return [form for small in smalls for form in conformance_forms(op, small, has_views=has_views)]


@dataclass(frozen=True)
class TrialRequest:
    """Asks for the trial of an op in one type and form."""

    op: str
    dtype: str
    form: Form
    size: int | None = None  # to which the form is grown

    def execute(self, backend: KernelBackend) -> KernelTrial:
        return _trial(backend, self)


@dataclass(frozen=True)
class KeepTrialRequest:
    """Makes the trial, and keeps it in the child for the next request. Sending it would take longer."""

    request: TrialRequest

    def execute(self, backend: KernelBackend) -> None:
        self.request.execute(backend)


@dataclass(frozen=True)
class DescriptionRequest:
    """Asks for the trial's call in words, with the values of its tensors if those are few."""

    request: TrialRequest

    def execute(self, backend: KernelBackend) -> str:
        form = self.request.form
        arguments = KernelArguments(backend.library.domain.ops[self.request.op], self.request.dtype, form)
        lines = [f"{arguments}, in the form {form.name}"]
        trial = self.request.execute(backend)
        for name, tensor in zip(trial.input_names, map(np.asarray, trial.inputs), strict=True):
            if tensor.size <= _VALUES_SHOWN:
                lines.append(f"argument {name} = {{{', '.join(map(str, tensor.flat))}}}")
        return "\n".join(f"  {line}" for line in lines)


@lru_cache(maxsize=1)
def _trial(backend: KernelBackend, request: TrialRequest) -> KernelTrial:
    op = _op_named(backend, request.op)
    form = form_of_size(op, request.dtype, request.form, request.size) if request.size else request.form
    return make_trial(op, request.dtype, form)


def _op_named(backend: KernelBackend, name: str) -> KernelOp:
    return _COPY if name == COPY_CASE else backend.library.domain.ops[name]
