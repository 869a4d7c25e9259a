"""A gate's verdict in Markdown, short enough for a comment on a pull request."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict

from django.utils.text import Truncator

from catalog.formats.checking import some
from catalog.publishing.finding_rows import FindingRow, finding_rows
from catalog.publishing.gate_notices import notices_of
from catalog.publishing.markdown import prose, table, text
from catalog.publishing.units import duration
from catalog.queries.comparison import Line, SuiteComparison, TimingChangeLine
from catalog.queries.gates import Awaited, Gate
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
    """Returns the summary. `absolute` turns a path on this server into a whole address."""
    parts = [f"## {_heading(gate)}", *_notices(gate)]
    if gate.comparisons:
        rows = (_run_row(comparison, absolute) for comparison in gate.comparisons)
        parts.append(table(["Backend", "Suite", "Gate", *_COUNTED], rows))
    parts += [*_faults(gate), *_losses(gate), *_slowdowns(gate), *_new_findings(gate)]
    return "\n\n".join(parts) + "\n"


def _heading(gate: Gate) -> str:
    comparisons = gate.comparisons
    blocking = [line for comparison in comparisons for line in comparison.blocking]
    if gate.verdict == "fail" and blocking and all(line.before is None for line in blocking):
        return "❌ Opmatrix: a suite failed outside its tests"
    if gate.verdict == "fail" and not blocking:
        is_slower = any(comparison.too_slow for comparison in comparisons)
        return "❌ Opmatrix: cases are slower" if is_slower else "❌ Opmatrix: there are new findings"
    has_findings = any(
        not line.known_issue for comparison in comparisons for line in comparison.finding_lines
    )
    if gate.verdict == "pass" and has_findings:
        return "⚠️ Opmatrix: no pass was lost, but there are new findings"
    if gate.verdict == "pass" and any(map(_leaves_timings_out, comparisons)):
        return "⚠️ Opmatrix: no pass was lost, but not all timings were compared"
    if gate.verdict == "pass" and gate.usual_only_in_base:
        return "⚠️ Opmatrix: no pass was lost, but not all of the base's suites came"
    return _HEADINGS[gate.verdict]


def _leaves_timings_out(comparison: SuiteComparison) -> bool:
    """True if timings that could have failed the gate were not compared. A cost finding rests on them too."""
    asked, changes = comparison.strictness, comparison.timing_changes
    if changes.starved or changes.starved_in_base:
        return asked.timings or asked.findings
    return asked.timings and bool(changes.obstacle)


def _run_row(comparison: SuiteComparison, absolute: Callable[[str], str]) -> list[str]:
    run, lines = comparison.head.runs[0], comparison.lines
    losses = [line for of_kind in lines.values() for line in of_kind if line.loses_a_pass]
    numbers = (
        len(comparison.blocking),
        sum(not line.blocks for line in losses),
        len(lines["fixes"]),
        sum(line.after not in ("pass", "skipped") for line in lines["added"]),
        comparison.still_failing,
    )
    options = "".join(f"&{name}=1" for name, is_on in asdict(comparison.strictness).items() if is_on)
    link = f"[{comparison.gate}]({absolute(run.gate_url)}{options})"
    return [text(run.backend.slug), text(run.suite), link, *(f"{number:,}" for number in numbers)]


def _notices(gate: Gate) -> Iterator[str]:
    if not gate.comparisons:
        yield "No run has this key."
    for awaited in gate.absent:
        yield f"Nothing came from {_named([awaited])}."
    if gate.absent_but_usual:
        yield (
            f"Nothing came from {_named(gate.absent_but_usual)}, which such a pipeline usually has. "
            "If that is meant, name the suites that must come with `--suite`."
        )
    for comparison in gate.comparisons:
        yield from notices_of(comparison, text)
        obstacle = comparison.timing_changes.obstacle
        if comparison.strictness.timings and obstacle:
            name = _named([Awaited(comparison.head.backend.slug, comparison.suite)])
            yield f"The timings of {name} were not compared. {text(obstacle)}"
    if gate.only_in_last_pipeline:
        yield f"The last pipeline like this one also had: {_named(gate.only_in_last_pipeline)}."
    if gate.only_in_base:
        yield f"Not measured here, though the base has it: {_named(gate.only_in_base)}."


def _named(awaited: Sequence[Awaited]) -> str:
    return ", ".join(str(Awaited(text(slug), text(suite))) for slug, suite in awaited)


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


def _losses(gate: Gate) -> Iterator[str]:
    blocking = [(comparison, line) for comparison in gate.comparisons for line in comparison.blocking]
    if not blocking:
        return
    ops = Counter(text(line.op or "no op") for _, line in blocking)
    counts = [f"**{op}** ({count:,})" for op, count in ops.most_common()]
    yield f"Lost in {some(counts, _LINES_SHOWN)}."
    rows = (_loss_cells(comparison, line) for comparison, line in blocking[:_LINES_SHOWN])
    yield table(["Backend", "Op", "Case", "Now", "Message"], rows)
    if len(blocking) > _LINES_SHOWN:
        yield f"And {len(blocking) - _LINES_SHOWN:,} more, behind the links above."


def _loss_cells(comparison: SuiteComparison, line: Line) -> list[str]:
    now = line.after or "missing"
    if line.flaky:
        now += ", flaky"
    return [*_case_cells(comparison, line), now, text(line.message, 200)]


def _slowdowns(gate: Gate) -> Iterator[str]:
    asked = [comparison for comparison in gate.comparisons if comparison.strictness.timings]
    slower = [(comparison, line) for comparison in asked for line in comparison.too_slow]
    if asked:
        compared = sum(comparison.timing_changes.compared for comparison in asked)
        yield f"Timings: {len(slower):,} slower, of {compared:,} compared."
    if slower:
        rows = (_slowdown_cells(comparison, line) for comparison, line in slower[:_LINES_SHOWN])
        yield table(["Backend", "Op", "Case", "Before", "Now", "Ratio", "Noise allows"], rows)


def _slowdown_cells(comparison: SuiteComparison, line: TimingChangeLine) -> list[str]:
    times = [duration(line.before), duration(line.after)]
    return [*_case_cells(comparison, line), *times, f"{line.ratio:.2f}×", f"{line.threshold:.2f}×"]


def _case_cells(comparison: SuiteComparison, line: Line | TimingChangeLine) -> list[str]:
    """Returns the cells Backend, Op and Case."""
    return [text(comparison.head.backend.slug), text(line.op or ""), text(line.case, 200)]


def _new_findings(gate: Gate) -> Iterator[str]:
    rows = finding_rows(gate.comparisons)
    if not rows:
        return
    is_strict = any(comparison.strictness.findings for comparison in gate.comparisons)
    yield "New findings:" if is_strict else "New findings, which fail the gate only with `--findings`:"
    yield table(["Backend", "Kind", "Op", "Finding"], map(_finding_cells, rows[:_LINES_SHOWN]))
    if len(rows) > _LINES_SHOWN:
        yield f"And {len(rows) - _LINES_SHOWN:,} more rows, behind the links above."


def _finding_cells(row: FindingRow) -> list[str]:
    finding = row.first
    sentences = [prose(Truncator(finding.detail).chars(300))]
    if row.others:
        sentences.append(f"And {row.others:,} more like it.")
    if row.known_issue:
        sentences.append(f"{row.known_issue} excuses it.")
    op = finding.op.name if finding.op else ""
    return [text(finding.backend.slug), finding.kind, text(op), " ".join(sentences)]
