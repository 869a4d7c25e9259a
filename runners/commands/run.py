"""Measure a backend here. Needs no server."""

import argparse
import gzip
import os
import secrets
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from runners.backends.devices import DEVICE_INDEX
from runners.commands import flags
from runners.commands.model_flags import add_model_suite_flags, model_order
from runners.commands.run_summary import summarise, summarise_contracts
from runners.commands.sending import connect, send_report, warn_if_without_branch
from runners.commands.torch_claims import send_torch_claims
from runners.common.dtypes import numpy_spelling
from runners.common.terminal import ProgressBar, say, warn
from runners.contracts.breaches import broken_contracts
from runners.documents import FAILURES, Report
from runners.errors import CannotDo, SaidNo
from runners.faults.so_far import FaultsSoFar
from runners.faults.wording import counted
from runners.measuring.measure import carry_out
from runners.measuring.planning import Hunt, Order, RunPlan, plan_run
from runners.sandbox.process import GIB, Limits
from runners.suites import DEFAULT_SUITE, HUNTING_SUITES, MODEL_SUITE, OPINFO_SUITE, all_suites

if TYPE_CHECKING:
    from runners.fleet.client import Client

_HUNT_SECONDS = 60
_RANDOM_SEEDS = 10**6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    limits = Limits()
    add("backend", help="a name from the backends command, module:PACKAGE.MODULE or kernels:MODULE:NAME")
    add("--suite", default=DEFAULT_SUITE, choices=[*all_suites(), MODEL_SUITE], help="default: %(default)s")
    add("--op", action="append", default=[], help="only this op's cases; repeats; makes the run partial")
    add("--case", action="append", default=[], help="only this case; repeats; makes the run partial")
    add("--dtype", action="append", default=[], help="only this type's cases; repeats; makes the run partial")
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
    add("--strict", action="store_true", help="exit 1 on a failing case or a broken contract")
    hunting = parser.add_argument_group("for explore and fusion").add_argument
    hunting("--seed", type=flags.seed, metavar="N", help="hunt through other cases; default: a random one")
    hunting("--budget", type=flags.amount, metavar="SECONDS", help=f"hunt so long; default: {_HUNT_SECONDS}")
    hunting("--corpus", type=Path, metavar="DIR", help="try the cases kept here first, and add new failures")
    add_model_suite_flags(parser)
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
    stop = threading.Event()
    plan = plan_run(_order(arguments), stop)
    report = _carried_out(plan, stop)
    report = msgspec.structs.replace(report, **fields)
    document = msgspec.json.encode(report)
    if out:
        out.write_bytes(gzip.compress(document) if out.suffix == ".gz" else document)
    summarise(report, time.monotonic() - started)
    broken = broken_contracts(report, plan.contracts)
    if plan.contracts:
        summarise_contracts(report, plan.contracts, broken)
    if out:
        say(f"Report written to {out}")
    if client:
        _upload(client, plan.order, report, document, out)
    if arguments.strict:
        _raise_unless_it_passes(report, broken)


def _upload(client: "Client", order: Order, report: Report, document: bytes, out: Path | None) -> None:
    """Sends the report. If that fails, the error names a file that holds it."""
    try:
        send_report(client, document, report.backend.slug)
    except CannotDo as problem:
        raise CannotDo(
            f"{problem}\nThe report is kept in {out or _save_to_temporary_file(document)}"
        ) from problem
    if order.suite == OPINFO_SUITE:
        send_torch_claims(client, order, report)


def _carried_out(plan: RunPlan, stop: threading.Event) -> Report:
    """Runs the plan with a progress bar, which for a hunting suite counts the faults too."""
    order = plan.order
    if order.suite not in HUNTING_SUITES:
        return carry_out(plan, ProgressBar(order.backend).show, stop)
    if order.hunt:
        warn(f"Hunting with --seed {order.hunt.seed}. Ctrl-C ends the hunt, and keeps what it has found.")
    faults = FaultsSoFar(order.suite, plan.domain)
    bar = ProgressBar(order.backend, unit=" s" if order.hunt else "", note=faults.in_words)
    before = _files_in(order.corpus)
    report = carry_out(plan, bar.show, stop, faults.add)
    if order.corpus:
        say(f"{counted(_files_in(order.corpus) - before, 'new case')} kept in {order.corpus}")
    return report


def _files_in(folder: Path | None) -> int:
    return len(list(folder.glob("*"))) if folder else 0


def _raise_unless_it_passes(report: Report, broken: Sequence[str]) -> None:
    outcomes = {result.outcome for result in report.results}
    if broken or outcomes.intersection(FAILURES):
        raise SaidNo
    if "skipped" in outcomes and "pass" not in outcomes:
        raise CannotDo("Every case that was tried is skipped, so nothing was checked.")


def _order(arguments: argparse.Namespace) -> Order:
    shard, shards = arguments.shard or (1, 1)
    return Order(
        backend=arguments.backend,
        suite=arguments.suite,
        ops=arguments.op,
        cases=arguments.case,
        dtypes=[numpy_spelling(dtype) for dtype in arguments.dtype],
        options=dict(arguments.option) | ({DEVICE_INDEX: arguments.device} if arguments.device else {}),
        slug=arguments.name,
        shard=shard,
        shards=shards,
        limits=Limits(arguments.timeout, int(arguments.memory * GIB)),
        processes=arguments.processes,
        hunt=_hunt(arguments),
        corpus=arguments.corpus,
        model=model_order(arguments),
    )


def _hunt(arguments: argparse.Namespace) -> Hunt | None:
    if arguments.seed is None and arguments.budget is None:
        return None
    seed = secrets.randbelow(_RANDOM_SEEDS) if arguments.seed is None else arguments.seed
    return Hunt(seed, arguments.budget or _HUNT_SECONDS)


def _save_to_temporary_file(document: bytes) -> str:
    with tempfile.NamedTemporaryFile(prefix="opmatrix-", suffix=".json", delete=False) as file:
        file.write(document)
    return file.name
