"""Measure a backend here. Needs no server."""

import argparse
import gzip
import os
import tempfile
import textwrap
import threading
import time
from collections import Counter
from pathlib import Path

import msgspec

from runners.backends.devices import DEVICE_INDEX
from runners.commands import flags
from runners.commands.sending import connect, send_report, warn_if_without_branch
from runners.common.terminal import ProgressBar, counts_line, say
from runners.documents import FAILURES, Report, count_outcomes
from runners.errors import CannotDo
from runners.faults.fault import most_urgent_first, tried_in
from runners.faults.grouping import faults_among
from runners.faults.printing import faults_as_text
from runners.faults.wording import listed
from runners.measuring.measure import Order, measure
from runners.sandbox.process import GIB, Limits
from runners.suites import DEFAULT_SUITE, SUITES

_CASES_TO_DETAIL = 10
_FAULTS_SHOWN = 4  # of each kind
_OPS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    limits = Limits()
    add("backend", help="a name from the backends command, or module:PACKAGE.MODULE")
    add("--suite", default=DEFAULT_SUITE, choices=SUITES, help="default: %(default)s")
    add("--op", action="append", default=[], help="only this op's cases; repeats; makes the run partial")
    add("--case", action="append", default=[], help="only this case; repeats; makes the run partial")
    add("--device", type=flags.index, metavar="N", help="which GPU; default: 0")
    add("--name", type=flags.slug, metavar="SLUG", help="the column; default: made from backend and options")
    add(
        "--option",
        type=flags.option,
        action="append",
        default=[],
        metavar="K=V",
        help="for the runtime; repeats",
    )
    add(
        "--timeout",
        type=flags.amount,
        default=limits.seconds,
        metavar="SECONDS",
        help="per case; default: 60",
    )
    add(
        "--memory", type=flags.amount, default=limits.memory / GIB, metavar="GIB", help="per case; default: 4"
    )
    add("--processes", type=flags.count, metavar="N", help="cases to run at once")
    add("--out", type=Path, metavar="FILE", help="write the report here, gzipped if the name ends in .gz")
    add("--upload", action="store_true", help="send the report to OPMATRIX_URL")
    flags.add_report_flags(parser)


def execute(arguments: argparse.Namespace) -> None:
    # Whatever would lose the report is found before the work, not after it.
    client = connect() if arguments.upload else None
    out: Path | None = arguments.out
    if out and (out.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK)):
        raise CannotDo(f"Cannot write the report to {out}.")
    fields = flags.report_fields(arguments, {})
    if client and fields.get("shards", 1) > 1 and "key" not in fields:
        raise CannotDo("--shard needs --key, by which the server puts the shards together.")
    if client:
        warn_if_without_branch(fields)

    started = time.monotonic()
    bar = ProgressBar(arguments.backend)
    report = measure(_order(arguments), bar.show, threading.Event())
    report = msgspec.structs.replace(report, **fields)
    document = msgspec.json.encode(report)
    if out:
        out.write_bytes(gzip.compress(document) if out.suffix == ".gz" else document)
    _summarise(report, time.monotonic() - started)
    if out:
        say(f"Report written to {out}")
    if client:
        try:
            send_report(client, document, report.backend.slug)
        except CannotDo as problem:
            raise CannotDo(f"{problem}\nThe report is kept in {out or _keep(document)}") from problem


def _order(arguments: argparse.Namespace) -> Order:
    shard, shards = arguments.shard or (1, 1)
    return Order(
        backend=arguments.backend,
        suite=arguments.suite,
        ops=arguments.op,
        cases=arguments.case,
        options=dict(arguments.option) | ({DEVICE_INDEX: arguments.device} if arguments.device else {}),
        slug=arguments.name,
        shard=shard,
        shards=shards,
        limits=Limits(arguments.timeout, int(arguments.memory * GIB)),
        processes=arguments.processes,
    )


def _keep(document: bytes) -> str:
    with tempfile.NamedTemporaryFile(prefix="opmatrix-", suffix=".json", delete=False) as file:
        file.write(document)
    return file.name


def _summarise(report: Report, seconds: float) -> None:
    backend, results = report.backend, report.results
    say(" ".join(filter(None, (backend.slug, backend.version, "on", backend.device))))
    cases = "case" if len(results) == 1 else "cases"
    say(f"{len(results):,} {report.suite} {cases} in {seconds:.1f} s: {counts_line(count_outcomes(results))}")
    if starved := sum(bool(timing.cpu_starved) for timing in report.timings):
        say(
            f"{starved:,} of {len(report.timings):,} timings were starved: other programs took the cores. "
            "They get no cost class, and the gate leaves them out. Time again on an idle machine."
        )
    if faults := faults_among(backend.slug, tried_in(report)):
        say(f"\n{faults_as_text(faults, most=_FAULTS_SHOWN)}\n")
    failures = [result for result in results if result.outcome in FAILURES]
    failing_ops = Counter(result.op for result in failures if result.op and not result.lowered)
    if failing_ops:
        ops = listed([f"{op} ({count})" for op, count in failing_ops.most_common()], _OPS_SHOWN)
        say(textwrap.fill(f"Failing ops: {ops}", 100, subsequent_indent="  "))
    # A long run details only what took a process down; a short one is someone looking into a case.
    explained = [result for result in results if result.message]
    if len(explained) > _CASES_TO_DETAIL:
        detailed = (fault for fault in most_urgent_first(faults) if report.partial or fault.kind == "crash")
        explained = [fault.example.result for fault in detailed][:_CASES_TO_DETAIL]
    for result in explained:
        say(f"{result.outcome}: {result.case}\n{textwrap.indent(result.message or '', '  ')}")
