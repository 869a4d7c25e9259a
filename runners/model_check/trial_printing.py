"""What came of running a model here, for a terminal."""

from collections.abc import Iterator, Mapping

from runners.common.terminal import table_lines
from runners.faults.wording import listed
from runners.model_check.trial import ModelOutcome

_LONGEST_MESSAGE = 300


def trial_lines(trials: Mapping[str, ModelOutcome]) -> Iterator[str]:
    heading = ("Backend", "Here", "Latency", "Repeats", "Agreement")
    yield ""
    yield from table_lines([heading, *(_row(slug, trial) for slug, trial in trials.items())])
    notes = list(dict.fromkeys(_notes(trials)))
    yield from (f"\n{note}" for note in notes)


def _row(slug: str, trial: ModelOutcome) -> tuple[str, ...]:
    if trial.seconds is None:
        return slug, trial.outcome, "", "", ""
    agreement = [_agreement(trial, other) for other in trial.differences]
    repeats = f"{'same bits' if trial.repeatable else 'differ'} in {trial.repeats} runs"
    if trial.repeatable is None:
        repeats = "random"
    return slug, trial.outcome, f"{1000 * trial.seconds:,.2f} ms", repeats, ", ".join(agreement)


def _agreement(trial: ModelOutcome, other: str) -> str:
    verb = "agrees with" if other in trial.agrees_with else "differs from"
    difference = trial.differences[other]
    size = "other shapes" if difference is None else f"{difference:.1e}"
    return f"{verb} {other} ({size})"


def _notes(trials: Mapping[str, ModelOutcome]) -> Iterator[str]:
    for slug, trial in trials.items():
        if trial.message:
            yield f"{slug}: {' '.join(trial.message.split())[:_LONGEST_MESSAGE]}"
        yield from (words for other, words in trial.disagreements.items() if slug < other)
    yield from (trial.hint for trial in trials.values() if trial.hint)
    random = next((trial.random_outputs for trial in trials.values() if trial.random_outputs), [])
    if random:
        yield f"Not compared, since they follow from random numbers: {listed(random)}."
    if random or any(trial.disagreements or trial.message for trial in trials.values()):
        yield "`opmatrix diagnose` holds each node against trusted values, and tells a fault from rounding."
