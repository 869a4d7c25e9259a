"""Searches for the smallest sets of nodes that go wrong together, although each is right alone."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

from runners.cases.case import Verdict
from runners.diagnosis.stretches import PieceRunner, Stretch
from runners.diagnosis.suspect import Suspect
from runners.real_models.closeness import as_another_backend
from runners.real_models.failures import cause_of, is_same_failure
from runners.real_models.pieces import outputs_leaving
from runners.real_models.trace import Trace, TraceStep, ValueOrigin

_SHORTEST_WINDOW = 4
_SHORT_WINDOW = 32
# A longer window whose parts differ by rounding is not held against rounding itself: that would excuse it.
_LONGEST_JUDGED_WINDOW = 64


def smallest(
    steps: Sequence[TraceStep], goes_wrong: Callable[[Sequence[TraceStep]], object]
) -> list[TraceStep]:
    """Leaves out ever shorter runs of the steps, as long as the rest still goes wrong."""
    kept = list(steps)
    length = (len(steps) + 1) // 2
    while len(kept) > 1:
        before = len(kept)
        start = 0
        while start < len(kept):
            rest = kept[:start] + kept[start + length :]
            if rest and goes_wrong(rest):
                kept = rest
            else:
                start += length
        if length == 1 and len(kept) == before:
            break
        length = (min(length, len(kept)) + 1) // 2
    return kept


def without(steps: Sequence[TraceStep], suspects: Sequence[Suspect]) -> list[TraceStep]:
    """Returns the steps that neither are nor hold a step of the suspects."""
    found = {step for suspect in suspects for step in suspect.steps}
    traces = {suspect.trace for suspect in suspects}
    return [step for step in steps if step not in found and traces.isdisjoint(step.traces_within)]


def failing_subgraphs(
    runner: PieceRunner, trace: Trace, steps: Sequence[TraceStep], whole: Verdict
) -> Iterator[Suspect]:
    """Yields the smallest subgraphs that are refused or end in an error. `whole` is how the model ends."""
    while failure := runner.failure(trace, steps, is_dynamic=True):
        is_dynamic = not is_same_failure(runner.failure(trace, steps, is_dynamic=False), failure)
        if is_dynamic and not is_same_failure(failure, whole):
            return  # the cuts hide shapes that the backend could infer in the model
        few = smallest(steps, partial(_fails_alike, runner, trace, failure, is_dynamic))
        own = runner.failure(trace, few, is_dynamic=is_dynamic) or failure
        outputs = outputs_leaving(trace, few)
        draws = any(step.draws for step in few)
        expected = [as_another_backend(trace.values[name], is_random=draws) for name in outputs]
        found = Suspect(trace, few, outputs, expected, cause_of(own), own, is_dynamic=is_dynamic)
        yield from _innermost(found, lambda body: list(failing_subgraphs(runner, body, body.steps, whole)))
        steps = without(steps, [found])


def _fails_alike(
    runner: PieceRunner, trace: Trace, failure: Verdict, is_dynamic: bool, steps: Sequence[TraceStep]
) -> bool:
    return is_same_failure(runner.failure(trace, steps, is_dynamic=is_dynamic), failure)


def wrong_subgraphs(
    runner: PieceRunner, trace: Trace, steps: Sequence[TraceStep], *, is_known_right: bool = False
) -> Iterator[Suspect]:
    """Yields the smallest subgraphs whose values are off by more than rounding explains.

    If the outputs are known to be right, only short windows are run, for a fault that later nodes hide.
    """
    found = []
    # With fixed shapes there is no shape arithmetic between the nodes that fuse.
    fixed = _Windows(
        runner, trace, [step for step in steps if step.origin is not ValueOrigin.SIZE], is_dynamic=False
    )
    for suspect in chain(fixed.short(), () if is_known_right else fixed.long()):
        found.append(suspect)
        yield from _innermost(suspect, partial(_wrong_in_body, runner))
    steps = without(steps, found)
    if not is_known_right and Stretch(runner, trace, steps, is_dynamic=True).fault():
        for suspect in _Windows(runner, trace, steps, is_dynamic=True).long():
            yield from _innermost(suspect, partial(_wrong_in_body, runner))


def _wrong_in_body(runner: PieceRunner, body: Trace) -> list[Suspect]:
    return list(wrong_subgraphs(runner, body, body.compared_steps)) if body.is_taken else []


def _innermost(suspect: Suspect, search: Callable[[Trace], list[Suspect]]) -> list[Suspect]:
    """Returns what the search finds in the bodies of a lone If, Loop or call, or else the suspect."""
    bodies = suspect.steps[0].bodies if len(suspect.steps) == 1 else []
    for body in bodies:
        if found := search(body):
            return found
    return [suspect]


class _Windows:
    """Runs of neighbouring steps, which overlap by half, so that no fusion is cut in all of them.

    A short window shows a fault that later nodes damp, or that rounding outgrows.
    """

    def __init__(
        self, runner: PieceRunner, trace: Trace, steps: Sequence[TraceStep], *, is_dynamic: bool
    ) -> None:
        self._stretch = partial(Stretch, runner, trace, is_dynamic=is_dynamic)
        self._steps = steps
        self._is_dynamic = is_dynamic
        self._at_fault: set[TraceStep] = set()
        self._has_rounding: dict[tuple[int, int], bool] = {}  # by the start and the length of a window

    def short(self) -> Iterator[Suspect]:
        """Searches all the short windows, one after another."""
        stride = _SHORT_WINDOW // 2
        for start in range(0, max(len(self._steps) - stride, 1), stride):
            yield from self._search(start, _SHORT_WINDOW)

    def long(self) -> Iterator[Suspect]:
        """Searches one window over all steps, and then its parts, as far as they differ."""
        length = _SHORT_WINDOW
        while length < len(self._steps):
            length *= 2
        yield from self._search(0, length)

    def _search(self, start: int, length: int) -> Iterator[Suspect]:
        """Yields the faults in a window: first those in its halves, and then those that need all of it."""
        if (start, length) in self._has_rounding:
            return
        self._has_rounding[start, length] = False
        faults_before = len(self._at_fault)
        stretch = self._stretch(self._window(start, length))
        if stretch.is_right:
            return
        if length <= _LONGEST_JUDGED_WINDOW and stretch.is_surely_rounding:
            self._has_rounding[start, length] = True
            return
        half = length // 2
        parts = [(first, half) for first in (start, start + half // 2, start + half)]
        parts = [part for part in parts if half >= _SHORTEST_WINDOW and part[0] < len(self._steps)]
        for part in parts:
            yield from self._search(*part)
        # Dynamic windows are searched only when the whole is known to be at fault.
        may_be_excused = length > _LONGEST_JUDGED_WINDOW and not self._is_dynamic
        is_excused = may_be_excused and any(self._has_rounding[part] for part in parts)
        if len(self._at_fault) > faults_before:
            stretch = self._stretch(self._window(start, length))
        while not is_excused:
            fault = stretch.fault()
            if fault is None:
                break
            few = smallest(fault.steps, lambda steps: self._stretch(steps).fault())
            self._at_fault.update(few)
            yield self._stretch(few).fault() or fault
            stretch = self._stretch(self._window(start, length))
        self._has_rounding[start, length] = stretch.differs

    def _window(self, start: int, length: int) -> list[TraceStep]:
        return [step for step in self._steps[start : start + length] if step not in self._at_fault]
