"""A few calls of each op on the CPU, which show what kind of op it is."""

from contextlib import suppress

from runners.cases.case import CaseEnded
from runners.common.dtypes import dtype_order
from runners.sources.torch.cases import CaseKey
from runners.sources.torch.entries import Entry
from runners.sources.torch.trials import CaseTrials, SampleTrial

_SAMPLES = 12


def typical_trials(entries: list[Entry]) -> list[SampleTrial]:
    """Returns a few trials of each variant, in its first type. That is float32, if it takes that."""
    trials = []
    for entry in entries:
        claimed = entry.claimed_types("cpu") - {"complex128"}
        if not claimed:
            continue
        key = CaseKey(entry.op, entry.name, min(claimed, key=dtype_order), "given")
        with suppress(CaseEnded):
            trials += CaseTrials(key, _SAMPLES, is_claimed=True).trials
    return trials
