"""A gate's verdict in Markdown, short enough for a comment on a pull request."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from django.urls import reverse

from catalog.ingest.new_ops import some
from catalog.publishing.markdown import prose, table, text
from catalog.publishing.units import duration
from catalog.queries.comparison import Comparison, Line
from catalog.queries.gates import Gate
from catalog.rules.fault_changes import CHANGES

_LINES_SHOWN = 40
_FAULTS_SHOWN = 20
_COUNTED = ("Lost passes", "Known issues", "Fixes", "New, not passing", "Failing, no pass before")
_HEADINGS = {
    "pass": "✅ Opmatrix: no pass was lost",
    "fail": "❌ Opmatrix: passes were lost",
    "no-baseline": "⚠️ Opmatrix: no baseline to compare with",
    "incomplete": "⏳ Opmatrix: results are missing",
}


def gate_summary(gate: Gate, absolute: Callable[[str], str]) -> str:
    runs = table(
        ["Backend", "Suite", "Gate", *_COUNTED],
        (_run_row(each, absolute) for each in gate.comparisons),
    )
    blocking = [(each, line) for each in gate.comparisons for line in each.blocking]
    is_only_slow = gate.verdict == "fail" and not blocking
    parts = [
        f"## {'❌ Opmatrix: cases are slower' if is_only_slow else _HEADINGS[gate.verdict]}",
        *_notices(gate),
        *([runs] if gate.comparisons else []),
        *_faults(gate),
        *_losses(blocking),
        *_slowdowns(gate),
    ]
    return "\n\n".join(parts) + "\n"


def _run_row(comparison: Comparison, absolute: Callable[[str], str]) -> list[str]:
    run, lines = comparison.head.runs[0], comparison.lines
    excused = sum(line.loses_a_pass and not line.blocks for each in lines.values() for line in each)
    numbers = (
        *(len(comparison.blocking), excused, len(lines["fixes"])),
        sum(line.after not in ("pass", "skipped") for line in lines["added"]),
        comparison.still_failing,
    )
    query = f"head={run.pk}{'&timings=1' * comparison.gates_timings}"
    link = f"[{comparison.gate}]({absolute(reverse('compare'))}?{query})"
    return [text(run.backend.slug), text(run.suite), link, *(f"{each:,}" for each in numbers)]


def _notices(gate: Gate) -> Iterator[str]:
    if not gate.comparisons:
        yield "No run has this key."
    for slug in gate.absent:
        yield f"Nothing came from {text(slug)}."
    for comparison in gate.comparisons:
        run = comparison.head.runs[0]
        name = f"{text(run.suite)} on {text(run.backend.slug)}"
        if not run.complete:
            absent = sorted(set(range(1, run.shards + 1)) - set(run.uploads.values_list("shard", flat=True)))
            yield f"Of {name}, shard {some(absent)} of {run.shards} has not come."
        elif not comparison.has_baseline:
            branch = text(run.base_branch) or "the default branch"
            yield f"No baseline for {name}: no earlier run on {branch} has these cases. Nothing was compared."
        if comparison.gates_timings and comparison.timing_obstacle:
            yield f"The timings of {name} were not compared. {text(comparison.timing_obstacle)}"
    if gate.usual:
        yield f"The last pipeline like this one also had: {', '.join(map(text, gate.usual))}."


def _faults(gate: Gate) -> Iterator[str]:
    changes = [(comparison, change) for comparison in gate.comparisons for change in comparison.faults]
    changes.sort(key=lambda pair: CHANGES.index(pair[1].change))
    if changes:
        yield table(
            ["Fault", "Backend", "Suite", "Cause", "Cases"],
            (
                [
                    change.change.capitalize(),
                    text(comparison.head.backend.slug),
                    text(comparison.suite),
                    prose(change.fault.title),
                    change.cases_in_words,
                ]
                for comparison, change in changes[:_FAULTS_SHOWN]
            ),
        )
    if len(changes) > _FAULTS_SHOWN:
        yield f"And {len(changes) - _FAULTS_SHOWN:,} more faults, behind the links above."


def _losses(blocking: Sequence[tuple[Comparison, Line]]) -> Iterator[str]:
    if not blocking:
        return
    ops = Counter(text(line.op or "no op") for _, line in blocking)
    yield f"Lost in {some([f'**{op}** ({count:,})' for op, count in ops.most_common()], _LINES_SHOWN)}."
    yield table(
        ["Backend", "Op", "Case", "Now", "Message"],
        (
            [
                *(text(each.head.backend.slug), text(line.op or ""), text(line.case, 200)),
                *((line.after or "missing") + ", flaky" * line.flaky, text(line.message, 200)),
            ]
            for each, line in blocking[:_LINES_SHOWN]
        ),
    )
    if len(blocking) > _LINES_SHOWN:
        yield f"And {len(blocking) - _LINES_SHOWN:,} more, behind the links above."


def _slowdowns(gate: Gate) -> Iterator[str]:
    asked = [each for each in gate.comparisons if each.gates_timings]
    slower = [(each, line) for each in asked for line in each.too_slow]
    if asked:
        compared = sum(each.timings_compared for each in asked)
        yield f"Timings: {len(slower):,} slower, of {compared:,} compared."
    if slower:
        yield table(
            ["Backend", "Op", "Case", "Before", "Now", "Ratio", "Noise allows"],
            (
                [
                    *(text(each.head.backend.slug), text(line.op or ""), text(line.case, 200)),
                    *(
                        duration(line.before),
                        duration(line.after),
                        f"{line.ratio:.2f}×",
                        f"{line.threshold:.2f}×",
                    ),
                ]
                for each, line in slower[:_LINES_SHOWN]
            ),
        )
