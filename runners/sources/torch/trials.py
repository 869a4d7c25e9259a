"""The samples of one case, each in the case's form and with its oracle."""

import zlib
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import torch

from runners.backends.torch_calls.calls import CPU, TorchCall, leaves, sent_to
from runners.backends.torch_calls.comparing import Spec
from runners.backends.torch_calls.dispatch import OpRecord, Rehearsal
from runners.backends.torch_calls.forms import Form
from runners.backends.torch_calls.running import CallProgram, Tensors, results_of
from runners.cases.case import CaseEnded, Verdict
from runners.common.user_code import in_words
from runners.sources.torch.cases import CaseKey
from runners.sources.torch.entries import ENTRIES, Entry
from runners.sources.torch.oracle import Oracle
from runners.sources.torch.precise import float64_by_default, in_widest_types
from runners.sources.torch.samples import (
    TorchSample,
    has_strides,
    has_type,
    names_no_place,
    noncontiguous,
    samples_of,
    unlike,
    with_edge_values,
    without_float64,
)

MOST_ELEMENTS = 2**19  # of a sample's inputs. Its bounds may take dozens of runs
_FEWEST_ELEMENTS = 16  # for vector code, or to show a distribution
_MOST_DRAWN = 2**13  # elements of an output, of which every draw is kept
_SAMPLES_DRAWN = 2  # of a random op, in each case
_SAMPLES_TRACED = 8
_NONE_TAKES = {
    "given": "The entry has no sample in this type.",
    "noncontiguous": "No sample has a tensor of several elements.",
    "out": "No sample gives tensors that could be passed as out=.",
    "inplace": "No sample's result fits into its input.",
    "gradient": "No sample has an input that requires a gradient.",
}


class SampleWithOracle:
    """A sample whose oracle is made when it is first wanted, and then serves all forms."""

    def __init__(self, entry: Entry, sample: TorchSample, is_gradient: bool) -> None:
        self.entry = entry
        self.sample = sample
        self._is_gradient = is_gradient
        self.passed: list[Tensors] = []

    @cached_property
    def oracle(self) -> Oracle:
        oracle = Oracle(self.entry, self.sample.call, is_gradient=self._is_gradient)
        if names_no_place(oracle.call) and any(map(torch.is_tensor, leaves(oracle.plain.returned))):
            oracle.call.kwargs["device"] = CPU  # or a factory would leave its result there
        return oracle


class SampleTrial(NamedTuple):
    """One sample in one form, with its oracle."""

    sample: TorchSample
    oracle: Oracle
    form: Form
    passed: list[Tensors]  # outputs that another form has given, and that were right

    @property
    def program(self) -> CallProgram:
        return self.oracle.program._replace(function=self.oracle.entry.function(self.form), form=self.form)

    @property
    def specs(self) -> list[Spec]:
        specs = self.oracle.specs
        if self.form == "inplace":  # a comparison in place leaves 0 and 1 in its input's type
            return [Spec(specs[0].shape, self.sample.call.args[0].dtype), *specs[1:]]
        return specs

    @property
    def is_telling(self) -> bool:
        """False for a sample that an op may answer by a short cut, without any kernel."""
        outputs = self.oracle.precise or []
        sizes = [tensor.numel() for tensor in (*self.sample.call.tensors(), *outputs)]
        has_empty_result = bool(outputs) and outputs[0].numel() == 0
        return bool(sizes) and sizes[0] > 0 and max(sizes) > 1 and not has_empty_result

    @property
    def is_drawable(self) -> bool:
        """True if it is random, and has enough elements to show their distribution."""
        return self.oracle.is_random and _FEWEST_ELEMENTS <= self.specs[0].shape.numel() <= _MOST_DRAWN

    def call(self) -> TorchCall:
        """Returns the call in its form, on the CPU."""
        if self.form == "noncontiguous":
            return noncontiguous(self.sample)
        if self.form != "out":
            return self.sample.call
        return self.sample.call._replace(out=_to_be_filled(self.oracle.plain.returned))

    def is_legal(self) -> bool:
        """True if PyTorch takes the sample in this form at all, as the CPU shows in the widest types."""
        if self.form in ("given", "gradient"):
            return True
        try:
            with float64_by_default():
                results_of(self.program, in_widest_types(self.call()))
        except Exception:
            return False
        return True

    def trace(self, watch: OpRecord | Rehearsal) -> None:
        """Makes the call on the CPU under `watch`."""
        with suppress(Exception):  # the ops up to the error are still of use
            results_of(self.program, sent_to(CPU, self.call()), watch)


class CaseTrials:
    """The samples that one case tries. `total` also counts those that are left out."""

    def __init__(
        self, key: CaseKey, most: int | None, *, is_claimed: bool, holds_float64: bool = True
    ) -> None:
        """Raises CaseEnded if it has no sample to try."""
        try:
            samples = _samples_with_oracles(key.entry, key.dtype, key.form == "gradient", holds_float64)
        except Exception as error:
            cause = in_words(error).partition("\n")[0][:300]
            raise CaseEnded(Verdict("skipped", f"OpInfo cannot make samples of this type. {cause}")) from None
        # An op that takes no type at all is listed under float32.
        if not (is_claimed and key.dtype == "float32"):
            typed = [
                made for made in samples if has_type(made.sample.call, key.dtype, first_only=not is_claimed)
            ]
            if samples and not typed:
                raise CaseEnded(Verdict("skipped", "The entry's samples ignore this type."))
            samples = typed
        small = [made for made in samples if _size(made.sample.call) <= MOST_ELEMENTS]
        trials = [
            SampleTrial(made.sample, made.oracle, key.form, made.passed)
            for made in small
            if _takes_form(made, key.form)
        ]
        if not trials:
            raise CaseEnded(Verdict("skipped", _NONE_TAKES[key.form]))
        self.total = len(trials) + len(samples) - len(small)
        self.trials = _bounded(trials, most, key) if most else trials

    @cached_property
    def drawn(self) -> set[int]:
        """The numbers of the random samples whose distribution is checked."""
        drawable = [trial for trial in self.trials if trial.is_drawable]
        return {trial.sample.number for trial in spread_over(drawable, _SAMPLES_DRAWN)}

    def aten_ops(self) -> list[str]:
        """Returns the aten ops that some of its samples dispatch on the CPU."""
        record = OpRecord()
        for trial in spread_over(self.trials, _SAMPLES_TRACED):
            trial.trace(record)
        return sorted(record.ops)

    def lacking_on(self, kind: str) -> list[str]:
        """Returns the aten ops that a kind of device would need for its samples, and has no kernel for."""
        rehearsal = Rehearsal(kind)
        for trial in spread_over(self.trials, _SAMPLES_TRACED):
            trial.trace(rehearsal)
        return list(rehearsal.lacking)


def _size(call: TorchCall) -> int:
    return sum(tensor.numel() for tensor in call.tensors())


def _to_be_filled(returned: Any) -> Any:
    if isinstance(returned, torch.Tensor):
        return unlike(returned)
    return tuple(map(_to_be_filled, returned))


def _bounded(trials: list[SampleTrial], most: int, key: CaseKey) -> list[SampleTrial]:
    """Picks `most` of the trials, larger ones first.

    A single one differs from case to case, so that a pair sees several.
    """
    large = [trial for trial in trials if trial.is_telling and _size(trial.sample.call) >= _FEWEST_ELEMENTS]
    if most == 1:
        pool = large or [trial for trial in trials if trial.is_telling] or trials
        chosen = [pool[zlib.crc32(f"{key.dtype} {key.form}".encode()) % len(pool)]]
    else:
        chosen = spread_over(large if len(large) >= most else trials, most)
    # The sample with edge values is one of them, and of dropout's, one is random.
    needed = [trial for trial in trials if trial.is_drawable or trial.sample.has_edge_values]
    if not needed or {trial.sample.number for trial in needed} & {trial.sample.number for trial in chosen}:
        return chosen
    return sorted([*chosen[:-1], needed[-1]], key=lambda trial: trial.sample.number)


def spread_over(trials: list[SampleTrial], most: int) -> list[SampleTrial]:
    """Picks `most` trials, evenly spaced. Scalars and empty tensors are taken only for lack of others."""
    if len(trials) <= most:
        return trials
    telling = [trial for trial in trials if trial.is_telling]
    if len(telling) <= most:
        others = [trial for trial in trials if not trial.is_telling][: most - len(telling)]
        return sorted([*telling, *others], key=lambda trial: trial.sample.number)
    return [telling[round(place * (len(telling) - 1) / max(most - 1, 1))] for place in range(most)]


@lru_cache(maxsize=2)  # the forms of one entry and type come one after another, with the gradient among them
def _samples_with_oracles(
    name: str, dtype: str, is_gradient: bool, holds_float64: bool
) -> list[SampleWithOracle]:
    entry = ENTRIES[name]
    samples = samples_of(entry, dtype, with_gradient=is_gradient)
    if not holds_float64 and dtype not in ("float64", "complex128"):
        samples = [without_float64(entry, sample) for sample in samples]
    if not is_gradient:
        samples = with_edge_values(entry, dtype, samples)
    return [SampleWithOracle(entry, sample, is_gradient) for sample in samples]


def _takes_form(made: SampleWithOracle, form: Form) -> bool:
    """True if the sample can be called in this form."""
    call = made.sample.call
    if form == "noncontiguous":
        return any(map(has_strides, call.tensors()))
    if form == "gradient":
        return any(tensor.requires_grad for tensor in call.tensors())
    if form == "given":
        return True
    returned = list(leaves(made.oracle.plain.returned))
    are_dense = all(
        isinstance(output, torch.Tensor) and output.layout == torch.strided for output in returned
    )
    if not (returned and are_dense) or "out" in call.kwargs:
        return False
    if form == "out":
        return True
    if made.sample.broadcasts_input or len(returned) > 1 or not isinstance(call.args[0], torch.Tensor):
        return False
    return returned[0].dtype in (call.args[0].dtype, torch.bool)
