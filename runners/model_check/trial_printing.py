"""What came of running a model here, for a terminal."""

from collections.abc import Iterator, Mapping

from runners.common.terminal import table_lines
from runners.model_check.trial import ModelOutcome

_LONGEST_MESSAGE = 300


def trial_lines(trials: Mapping[str, ModelOutcome]) -> Iterator[str]:
    rows = [("Backend", "Here", "Latency", "Repeats", "Agreement")]
    for slug, each in trials.items():
        if each.seconds is None:
            rows.append((slug, each.outcome, "", "", ""))
            continue
        agreement = (
            f"{'agrees with' if other in each.agrees_with else 'differs from'} {other} "
            f"({'other shapes' if difference is None else format(difference, '.1e')})"
            for other, difference in each.differences.items()
        )
        repeats = f"{'same bits' if each.repeatable else 'differ'} in {each.repeats}"
        rows.append((slug, each.outcome, f"{1000 * each.seconds:,.2f} ms", repeats, ", ".join(agreement)))
    yield ""
    yield from table_lines(rows)
    for slug, each in trials.items():
        if each.message:
            yield f"\n{slug}: {' '.join(each.message.split())[:_LONGEST_MESSAGE]}"
