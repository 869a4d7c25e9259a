"""What `run` prints when it has finished."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence

from runners.common.terminal import counts_line, say
from runners.contracts.breaches import costs_in
from runners.contracts.contract import Contract
from runners.documents import (
    DEFAULT_DOMAIN,
    FAILURES,
    TORCH_DOMAIN,
    Report,
    Result,
    count_outcomes,
    is_reference,
)
from runners.faults.fault import Fault, most_urgent_first, tried_in
from runners.faults.grouping import faults_among
from runners.faults.kernels import missing_kernels
from runners.faults.printing import faults_as_text
from runners.faults.wording import listed

_CASES_TO_DETAIL = 10
_FAULTS_SHOWN = 4  # of each kind
_OPS_SHOWN = 20


def summarise(report: Report, seconds: float) -> None:
    """Prints a run's counts, its faults and failing ops, and the messages of a few cases."""
    _print_counts(report, seconds)
    faults = faults_among(report.backend.slug, tried_in(report))
    if faults:
        say(f"\n{faults_as_text(faults, most=_FAULTS_SHOWN)}\n")
    if blockers := _missing_kernels(report):
        say(f"{faults_as_text(blockers, most=_FAULTS_SHOWN * 2)}\n")
    _print_failing_ops(report.results)
    _print_messages(report, faults)


def _print_counts(report: Report, seconds: float) -> None:
    backend = report.backend
    results = report.results
    say(" ".join(filter(None, (backend.slug, backend.version, "on", backend.device))))
    cases = "case" if len(results) == 1 else "cases"
    say(f"{len(results):,} {report.suite} {cases} in {seconds:.1f} s: {counts_line(count_outcomes(results))}")
    if references := sum(is_reference(result.outcome, result.message or "") for result in results):
        say(f"{references:,} of the skipped cases run, and are the reference: nothing else can check them.")
    if starved := sum(1 for timing in report.timings if timing.cpu_starved):
        say(
            f"{starved:,} of {len(report.timings):,} timings were starved: other programs took the cores. "
            "They get no cost class, and the gate leaves them out. Time again on an idle machine."
        )


def _print_failing_ops(results: Sequence[Result]) -> None:
    failures = [result for result in results if result.outcome in FAILURES]
    failing_ops = Counter(result.op for result in failures if result.op and not result.lowered)
    if failing_ops:
        ops = listed([f"{op} ({count})" for op, count in failing_ops.most_common()], _OPS_SHOWN)
        say(textwrap.fill(f"Failing ops: {ops}", 100, subsequent_indent="  "))


def _print_messages(report: Report, faults: Sequence[Fault]) -> None:
    """Prints every message if they are few, and else one for each of the most urgent faults."""
    explained = [result for result in report.results if result.message]
    is_abridged = len(explained) > _CASES_TO_DETAIL
    is_of_kernels = report.domain not in (DEFAULT_DOMAIN, TORCH_DOMAIN)
    if is_abridged:
        # A partial run, or one of kernels, is being debugged. Any other details only its crashes.
        is_for_its_author = report.partial or is_of_kernels
        detailed = (
            fault for fault in most_urgent_first(faults) if is_for_its_author or fault.kind == "crash"
        )
        explained = [fault.example.result for fault in detailed][:_CASES_TO_DETAIL]
    for result in explained:
        say(f"{result.outcome}: {result.case}\n{textwrap.indent(result.message or '', '  ')}")
    if is_abridged and is_of_kernels:
        _summarise_skipped([result for result in report.results if result.outcome == "skipped"])


def _missing_kernels(report: Report) -> list[Fault]:
    """Returns a fault for each aten op that a PyTorch device lacks, with all that it blocks."""
    if report.domain != TORCH_DOMAIN:
        return []
    refusals = faults_among(report.backend.slug, tried_in(report), refusals=True)
    return [fault for fault in refusals if missing_kernels(fault.example.result)]


def _summarise_skipped(skipped: Sequence[Result]) -> None:
    """Prints a line for each op, with its first skipped case."""
    for result in {result.op: result for result in reversed(skipped)}.values():
        count = sum(other.op == result.op for other in skipped)
        say(f"skipped: {count} of {result.op or 'no op'}, such as {result.case}\n  {result.message}")


def summarise_contracts(report: Report, contracts: Mapping[str, Contract], broken: Sequence[str]) -> None:
    """Prints what was measured of the ops whose contracts are known here, and which are broken."""
    classes: Counter[str] = Counter(seen.observed_class for seen in report.determinism)
    if classes:
        say(f"Determinism: {counts_line(classes)}")
    if costs := costs_in(report):
        say("Cost classes:")
    for op, cost in costs:
        hint = contracts[op].cost_hint
        say(f"  {op} in {cost.timed.dtype}{f' (hint: {hint})' if hint else ''} is {cost.sentence}")
    if broken:
        say("\nBroken contracts:")
    for sentence in broken:
        say(textwrap.fill(sentence, 100, initial_indent="  ", subsequent_indent="    "))
