"""The parent's view of a team's ops: their cases, and the trials that a child makes of those."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from runners.cases.case import Case, CaseEnded, Verdict
from runners.cases.trial import Trial
from runners.contracts.costs import COPY_CASE, YARDSTICK_DTYPE
from runners.errors import Mistake
from runners.sandbox.process import Lost
from runners.sandbox.protocol import Reply, Request
from runners.sandbox.sandbox import Sandbox
from runners.sources.kernels.forms import Form
from runners.sources.kernels.requests import DomainSummary, FormsRequest, KeepTrialRequest, TrialRequest


@dataclass(frozen=True)
class KernelSource:
    """The cases of a team's ops, for each suite."""

    domain: DomainSummary
    forms: dict[str, list[Form]]  # by op

    def conformance_cases(self) -> Iterator[Case]:
        for op, dtype in self.pairs():
            for form in self.forms[op]:
                if form.applies_to(dtype):
                    yield self._case(form.name, TrialRequest(op, dtype, form), form.features)

    def determinism_cases(self) -> Iterator[Case]:
        for op, dtype in self.pairs():
            for form in self.forms[op]:
                name = f"large.{form.choices}" if form.choices else "large"
                yield self._case(name, TrialRequest(op, dtype, form))

    def timing_cases(self, powers: Sequence[int]) -> Iterator[Case]:
        """Yields a case for each pair and size, with the op's first choices, since a pair has one cost."""
        for op, dtype in self.pairs():
            form = self.forms[op][0]
            is_yardstick = (op, dtype) == (self.domain.yardstick, YARDSTICK_DTYPE)
            own_powers = powers if form.sizes else powers[:1]  # with fixed shapes, it cannot grow
            for power in own_powers:
                name = f"2^{power}" if form.sizes else form.name
                case = self._case(name, TrialRequest(op, dtype, form, 2**power))
                yield structs.replace(case, accompanies_any_op=is_yardstick)

    def pairs(self) -> Iterator[tuple[str, str]]:
        for op in self.forms:
            dtypes = (YARDSTICK_DTYPE,) if op == COPY_CASE else self.domain.ops[op].dtypes
            for dtype in dtypes:
                yield op, dtype

    def _case(self, name: str, request: TrialRequest, features: Sequence[str] = ()) -> Case:
        return Case(
            name=f"{request.op}.{request.dtype}.{name}",
            op=None if request.op == COPY_CASE else request.op,
            domain=self.domain.name,
            dtype=request.dtype,
            features=list(features),
            payload=pickle.dumps(request),
        )


def surveyed_source(
    sandbox: Sandbox,
    domain: DomainSummary,
    ops: Sequence[str],
    *,
    for_conformance: bool,
    exploring: bool = False,
) -> KernelSource:
    """Asks the child for each op's forms.

    Raises Mistake if an op's input function or reference fails on small tensors.
    """
    forms = {}
    for op in ops:
        try:
            forms[op] = sandbox.prepare(FormsRequest(op, for_conformance, exploring))
        except CaseEnded as ending:
            raise Mistake(
                f"{domain.ops[op].line}: the input function or the reference of {op} failed. {ending}"
            ) from None
    return KernelSource(domain, forms)


def request_of(case: Case) -> TrialRequest:
    request: TrialRequest = pickle.loads(case.payload)
    return request


@dataclass(frozen=True)
class KernelCase:
    """A case whose trials a child makes. It is a Scalable."""

    sandbox: Sandbox
    request: TrialRequest

    def trial(self, size: int | None = None) -> Trial:
        return self._prepared(replace(self.request, size=size))

    def keep_trial_in_child(self) -> None:
        self._prepared(KeepTrialRequest(self.request))

    def as_tried(self, case: Case, trial: Trial) -> Case:
        return structs.replace(case, payload=pickle.dumps(trial))

    def _prepared(self, request: Request[Reply]) -> Reply:
        try:
            return self.sandbox.prepare(request)
        except Lost as loss:  # at this size only, since the survey got through
            raise CaseEnded(Verdict("skipped", f"Its reference did not finish. {loss}")) from None
