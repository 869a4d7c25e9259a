"""PyTorch's own ops, on the samples of its OpInfo database."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from msgspec import structs

from runners.cases.case import Case, CaseEnded, Verdict, Wanted
from runners.cases.reproduction import CallReproduction
from runners.sandbox.pool import SandboxPool
from runners.sandbox.process import Lost
from runners.sandbox.protocol import Setup
from runners.sandbox.sandbox import Sandbox
from runners.sources.torch.cases import CaseKey, case_of, key_of
from runners.sources.torch.requests import (
    AllSamplesRequest,
    FactsRequest,
    SampleRequest,
    SampleScriptRequest,
    ask_once,
)
from runners.sources.torch.summary import CaseFacts, deciding_place, verdict_of_case


@dataclass(frozen=True)
class OpInfoSuite:
    """The suite `opinfo`. A case has many samples, and the worst of their verdicts decides it."""

    keys: Sequence[CaseKey]
    setup: Setup
    is_parallel: ClassVar[bool] = True

    def cases(self, wanted: Wanted) -> Iterator[Case]:
        return map(case_of, self.keys)

    def examine(self, pool: SandboxPool, case: Case) -> Verdict:
        sandbox = pool.main
        key = key_of(case)
        try:
            facts = sandbox.prepare(FactsRequest(key))
        except Lost as loss:
            if self.setup.backend == "torch-cpu":  # the oracle's runs are this backend's own
                return loss.verdict
            return Verdict("skipped", f"The CPU failed while it made the samples and their answers. {loss}")
        except CaseEnded as ending:
            return ending.verdict
        verdicts = _verdicts(sandbox, key, facts)
        place = deciding_place(verdicts)
        verdict = verdict_of_case(facts, verdicts)
        tried = structs.replace(case_of(key._replace(place=place)), needs=facts.aten_ops)
        return structs.replace(verdict, as_tried=tried)

    def exhibit(self, case: Case) -> CallReproduction:
        return ask_once(self.setup, SampleScriptRequest(key_of(case)))


def _verdicts(sandbox: Sandbox, key: CaseKey, facts: CaseFacts) -> list[Verdict]:
    """Returns a verdict for each of the case's samples, up to the first crash or timeout.

    Each sample is a request with its own deadline. The CPU is so quick that it first tries all in one.
    """
    if facts.is_eager_cpu:
        together = sandbox.answer(AllSamplesRequest(key, len(facts.samples)))
        if not isinstance(together, Verdict):
            return list(together)
    verdicts = []
    for place in range(len(facts.samples)):
        verdicts.append(sandbox.answer(SampleRequest(key, place)))
        if verdicts[-1].outcome in ("crash", "timeout"):
            break  # each costs new processes
    return verdicts
