"""The child's answers about the cases of `opinfo`."""

from functools import lru_cache

from runners.backends.torch_calls.adapter import TorchCalls
from runners.cases.case import Verdict
from runners.sources.torch.cases import CaseKey
from runners.sources.torch.entries import ENTRIES
from runners.sources.torch.judging import judge_sample
from runners.sources.torch.summary import CaseFacts, SampleFacts
from runners.sources.torch.trials import CaseTrials


def all_keys(backend: TorchCalls) -> list[CaseKey]:
    return [
        CaseKey(entry.op, entry.name, dtype, form)
        for entry in ENTRIES.values()
        for dtype, form in entry.types_and_forms(backend.target.device.type)
    ]


@lru_cache(maxsize=2)  # the case in hand, and the last that passed, which the sandbox may ask for again
def trials_of(backend: TorchCalls, key: CaseKey) -> CaseTrials:
    most = backend.most_samples(key.dtype)
    return CaseTrials(key, most, is_claimed=_is_claimed(backend, key), holds_float64=backend.holds_float64)


def _is_claimed(backend: TorchCalls, key: CaseKey) -> bool:
    return key.dtype in ENTRIES[key.entry].claimed_types(backend.target.device.type)


def facts_of(backend: TorchCalls, key: CaseKey) -> CaseFacts:
    case = trials_of(backend, key)
    kind = backend.target.device.type
    return CaseFacts(
        samples=[
            SampleFacts(trial.sample.number, trial.is_telling, trial.sample.description)
            for trial in case.trials
        ],
        total=case.total,
        is_claimed=_is_claimed(backend, key),
        is_as_given=key.form == "given",
        is_eager_cpu=backend.is_eager_cpu,
        aten_ops=case.aten_ops(),
        lacking=[] if kind == "cpu" else case.lacking_on(kind),
    )


def judged(backend: TorchCalls, key: CaseKey, place: int) -> Verdict:
    case = trials_of(backend, key)
    trial = case.trials[place]
    return judge_sample(backend, trial, with_draws=trial.sample.number in case.drawn)
