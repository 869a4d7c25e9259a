"""All that some runs of one suite have measured, and what stands in for the cases that they skip."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from catalog.rules.branch_state import (
    BranchState,
    Observed,
    SoundTiming,
    after_run,
    evidence_in,
    observed_after,
    sound_timings,
    timed_after,
)
from runners.documents import FAILURES, Report


@dataclass(frozen=True)
class SuiteEvidence:
    """The results, observations and timings of one suite."""

    cases: BranchState = field(default_factory=dict)
    observed: Sequence[Observed] = ()
    timings: Mapping[str, SoundTiming] = field(default_factory=dict)  # by case
    is_whole: bool = False  # whether a case that it lacks is no case of the suite

    def after(self, reports: Sequence[Report], *, partial: bool) -> "SuiteEvidence":
        """Returns the evidence after one more run."""
        return SuiteEvidence(
            after_run(self.cases, evidence_in(reports), partial=partial),
            observed_after(self.observed, reports, partial=partial),
            timed_after(self.timings, reports, sound_timings(reports), partial=partial),
            self.is_whole or not partial,
        )

    def updated(self, other: "SuiteEvidence") -> "SuiteEvidence":
        """Returns this evidence with the other's added, which wins where both have a case."""
        return SuiteEvidence(
            {**self.cases, **other.cases},
            [*self.observed, *other.observed],
            {**self.timings, **other.timings},
            self.is_whole,
        )

    def with_stand_ins(self, unstarved: Mapping[str, SoundTiming]) -> "SuiteEvidence":
        """Returns the evidence with these earlier timings in place of its starved ones."""
        starved = (case for case, sound in self.timings.items() if sound.timing.cpu_starved)
        stand_ins = {case: unstarved[case] for case in starved if case in unstarved}
        return replace(self, timings={**self.timings, **stand_ins})

    def only(self, cases: Collection[str]) -> "SuiteEvidence":
        """Returns the evidence of just these cases.

        An observation that names no case goes with its op's cases.
        """
        kept = {case: self.cases[case] for case in cases}
        ops = {evidence.result.op for evidence in kept.values()}
        observed = [
            seen
            for seen in self.observed
            if (seen.entry.case in kept if seen.entry.case else seen.entry.op in ops)
        ]
        timings = {case: timing for case, timing in self.timings.items() if case in kept}
        return SuiteEvidence(kept, observed, timings)

    def with_outcome(self, outcome: str) -> set[str]:
        return {case for case, evidence in self.cases.items() if evidence.result.outcome == outcome}


def last_results(base: SuiteEvidence, head: SuiteEvidence, history: Iterable[SuiteEvidence]) -> SuiteEvidence:
    """Finds what the base's branch last measured of the cases that the head tried and the base skips.

    Say that main passed `conv` on Monday, and has skipped it since. This gives Monday's pass. Had Tuesday's
    run lacked `conv`, the test would have been deleted, and this would give nothing.

    `history` has that branch's runs one by one, newest first, and is read only as far as is needed.
    """
    tried = head.cases.keys() - head.with_outcome("skipped")
    failed = {case for case in tried if head.cases[case].result.outcome in FAILURES}
    # A test module that cannot be imported is one failing case, and has tried all its tests.
    tried |= _tests_in(failed, base) - head.cases.keys()
    wanted = _skipped_among(tried, base, head)
    found = SuiteEvidence()
    runs = iter(history)
    while wanted:
        run = next(runs, None)
        if run is None:
            break
        # Where the base skips such a module too, only an earlier run names its tests.
        wanted |= _tests_in(wanted & failed, run) - {*base.cases, *head.cases, *found.cases}
        measured = (wanted & run.cases.keys()) - run.with_outcome("skipped")
        found = found.updated(run.only(measured))
        wanted -= measured
        if run.is_whole:  # a case that it neither has nor skips did not exist then
            wanted = _skipped_among(wanted, run, head)
    return found


def _skipped_among(cases: set[str], run: SuiteEvidence, head: SuiteEvidence) -> set[str]:
    """Returns those of the cases that the run skips, by name or with their module.

    A skipped module is one case in place of all its tests.
    """
    skipped = run.with_outcome("skipped")
    absent = cases - run.cases.keys()
    # Not every tool names a test after its module. A skipped case that the head lacks may be any module.
    skips_everything = bool(skipped) and len(skipped) == len(run.cases)
    skips_unknown_module = head.is_whole and not skipped <= head.cases.keys()
    if skips_everything or skips_unknown_module:
        return (cases & skipped) | absent
    return (cases & skipped) | {case for case in absent if is_in_modules(case, skipped)}


def _tests_in(modules: set[str], run: SuiteEvidence) -> set[str]:
    return {case for case in run.cases if modules and is_in_modules(case, modules)}


def is_in_modules(case: str, modules: set[str]) -> bool:
    """True if the case is in one of the modules, as `tests.gpu.TestConv::test_f16` is in `tests.gpu`."""
    owner = case.partition("::")[0] if "::" in case else ""
    while owner and owner not in modules:
        owner = owner.rpartition(".")[0]
    return bool(owner)
