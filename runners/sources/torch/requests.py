"""What the parent asks of a child about PyTorch's ops. The imports are late, so that it never loads torch."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from msgspec import structs

from runners.backends.torch_calls.forms import Expression
from runners.cases.case import CaseEnded, Verdict
from runners.documents import Declaration
from runners.errors import CannotDo
from runners.sandbox.process import Limits
from runners.sandbox.protocol import Reply, Request, Setup
from runners.sandbox.sandbox import Sandbox
from runners.sources.torch.cases import CaseKey
from runners.sources.torch.summary import CaseFacts

if TYPE_CHECKING:
    from runners.cases.reproduction import CallReproduction
    from runners.cases.trial import Trial
    from runners.cases.values import Array

DATABASE = "runners.sources.torch.in_child"  # a child that gets these requests imports it as it starts
_PATIENT = Limits(seconds=600)


@dataclass(frozen=True)
class KeysRequest:
    """Asks which cases `opinfo` has on this backend."""

    def execute(self, backend: Any) -> list[CaseKey]:
        from runners.sources.torch.in_child import all_keys

        return all_keys(backend)


@dataclass(frozen=True)
class FactsRequest:
    """Makes the samples and their oracles, so that the backend is not blamed if that hangs or crashes."""

    key: CaseKey

    def execute(self, backend: Any) -> CaseFacts:
        from runners.sources.torch.in_child import facts_of

        return facts_of(backend, self.key)


@dataclass(frozen=True)
class SampleRequest:
    """Asks for the verdict on one sample."""

    key: CaseKey
    place: int  # among the case's samples

    def execute(self, backend: Any) -> Verdict:
        from runners.sources.torch.in_child import judged

        return judged(backend, self.key, self.place)


@dataclass(frozen=True)
class AllSamplesRequest:
    """Asks for the verdicts on all of a case's samples at once."""

    key: CaseKey
    count: int

    def execute(self, backend: Any) -> Sequence[Verdict]:
        from runners.sources.torch.in_child import judged

        return [judged(backend, self.key, place) for place in range(self.count)]


@dataclass(frozen=True)
class PreciseRequest:
    """Asks what a large case gives on the CPU in float64."""

    expression: Expression
    inputs: "Sequence[Array]"

    def execute(self, backend: Any) -> "list[Array]":
        from runners.sources.torch.precise import precise_arrays

        return precise_arrays(self.expression, self.inputs)


@dataclass(frozen=True)
class SampleScriptRequest:
    """Asks for a reproduction of the sample that decided a case."""

    key: CaseKey

    def execute(self, backend: Any) -> "CallReproduction":
        from runners.sources.torch.in_child import trials_of
        from runners.sources.torch.reproducing import of_sample

        case = trials_of(backend, self.key._replace(place=0))
        trial = case.trials[self.key.place]
        return of_sample(trial, with_draws=trial.sample.number in case.drawn)


@dataclass(frozen=True)
class LargeScriptRequest:
    """Asks for a reproduction of a large case."""

    trial: "Trial"
    timed: bool

    def execute(self, backend: Any) -> "CallReproduction":
        from runners.sources.torch.reproducing import of_large_case

        return of_large_case(self.trial, timed=self.timed)


@dataclass(frozen=True)
class TorchDomainRequest:
    """Asks for the document of the domain `torch`."""

    def execute(self, backend: Any) -> dict[str, Any]:
        from runners.sources.torch.domain_document import domain_document

        return domain_document()


@dataclass(frozen=True)
class ClaimsRequest:
    """Asks for what PyTorch claims on this backend's device."""

    def execute(self, backend: Any) -> Declaration:
        from runners.sources.torch.declaration import declaration_of

        return declaration_of(backend)


def ask_once(setup: Setup, request: Request[Reply]) -> Reply:
    """Sends one request to a child of its own, which has loaded the database."""
    with Sandbox(structs.replace(setup, preload=(DATABASE,)), _PATIENT, threading.Event()) as sandbox:
        sandbox.start()
        try:
            return sandbox.prepare(request)
        except CaseEnded as ending:
            raise CannotDo(f"PyTorch's ops could not be read on {setup.backend}. {ending}") from None
