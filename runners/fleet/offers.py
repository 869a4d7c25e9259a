"""What this worker can run. A job's names are only ever looked up here."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlencode

import msgspec

from runners.backends import BACKENDS
from runners.common.terminal import counts_line
from runners.documents import FAILURES, Result, count_outcomes
from runners.errors import CannotDo
from runners.fleet.command import run_command, version_of
from runners.fleet.config import BackendEntry, CommandEntry, Config
from runners.fleet.lease import Lease
from runners.fleet.messages import JobOrder, Offered, OutOfTime
from runners.fleet.outbox import REPORT_ROUTE, Output
from runners.measuring.measure import CutShort, measure
from runners.measuring.planning import Order
from runners.measuring.probing import AT_ONCE, default_slug, probe, slug_of
from runners.sandbox.device_lock import holding
from runners.sandbox.places import places_of, places_of_command
from runners.sandbox.process import Stopped
from runners.suites import suites_of

log = logging.getLogger("opmatrix.worker")

_LOGGED_MESSAGE = 200  # characters


@dataclass(frozen=True)
class Ability:
    """A backend that this worker can run, with the function that runs its jobs.

    It stays in the worker. The server is only told its `offered`.
    """

    offered: Offered
    places: Sequence[str]  # all that a job locks, of which the offer names the first
    run: Callable[[JobOrder, Lease], Output]

    def serves(self, order: JobOrder) -> bool:
        return order.backend in (self.offered.slug, self.offered.alias) and order.suite in self.offered.suites


def find_abilities(config: Config) -> tuple[list[Ability], dict[str, CannotDo]]:
    """Probes the configured backends. Returns those that start, and by name why the others do not."""
    slugs = list(dict.fromkeys(entry.backend for entry in config.command))
    commands = [[entry for entry in config.command if entry.backend == slug] for slug in slugs]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        found = [*pool.map(_of_backend, config.backend), *pool.map(_of_commands, commands)]
    names = [entry.name for entry in config.backend] + slugs
    by_slug: dict[str, Ability] = {}
    problems: dict[str, CannotDo] = {}
    for name, ability_or_problem in zip(names, found, strict=True):
        if isinstance(ability_or_problem, Ability):
            by_slug[ability_or_problem.offered.slug] = ability_or_problem
        else:
            problems[name] = ability_or_problem
    return list(by_slug.values()), problems


def _of_backend(entry: BackendEntry) -> Ability | CannotDo:
    """Starts a backend that the runner measures itself. Returns its ability, or why it has none."""
    ready = probe(entry.name, entry.options)
    if isinstance(ready, CannotDo):
        return ready
    # A job may ask for a built-in backend by its name, although its slug also holds the GPU's model.
    is_plain = (
        entry.name in BACKENDS and not entry.slug and default_slug(entry.name, entry.options) == entry.name
    )
    places = places_of(entry.name, entry.options, ready.device)
    offered = Offered(
        slug=entry.slug or slug_of(entry.name, entry.options, ready),
        alias=entry.name if is_plain else "",
        suites=suites_of(entry.name),
        place=places[0],
        version=ready.version,
        device=ready.device.name,
        driver=ready.device.driver or "",
    )
    return Ability(offered, places, partial(_measure, entry))


def _measure(entry: BackendEntry, order: JobOrder, lease: Lease) -> Output:
    """Runs a job, and returns its report. The report is partial if the deadline came first."""

    def log_failure(result: Result) -> None:
        if result.outcome in FAILURES:
            first_line = (result.message or "").partition("\n")[0][:_LOGGED_MESSAGE]
            lease.write_log(f"{result.outcome}: {result.case}: {first_line}\n")

    wanted = Order(
        entry.name,
        order.suite,
        order.ops,
        options=entry.options,
        slug=order.backend,
        first_case=order.first_case,
    )
    if order.first_case:
        lease.write_log(f"The last job like it ran out of time, so it begins at {order.first_case}\n")
    try:
        report = measure(wanted, lease.note_progress, lease.stop, log_failure)
    except CutShort as cut:
        if not lease.is_overdue:  # it was cancelled, or the worker is stopping
            raise
        return _out_of_time(cut, lease)
    lease.write_log(f"{counts_line(count_outcomes(report.results))}.\n")
    return Output(REPORT_ROUTE, msgspec.json.encode(report))


def _out_of_time(cut: CutShort, lease: Lease) -> Output:
    """Returns the partial report of a job that passed its deadline.

    What is left to do goes into the route's query, so that it waits in the outbox with the report.
    """
    results = cut.report.results
    message = (
        f"{lease.overdue_message} Its run is partial, with {len(results):,} of {cut.cases_total:,} cases: "
        f"{counts_line(count_outcomes(results))}."
    )
    log.warning("The job ran out of time. %s", message)
    lease.write_log(f"{message}\n")
    parameters = msgspec.structs.asdict(OutOfTime(cut.cases_total, cut.next_case))
    return Output(f"{REPORT_ROUTE}?{urlencode(parameters)}", msgspec.json.encode(cut.report))


def _of_commands(entries: Sequence[CommandEntry]) -> Ability | CannotDo:
    """Returns the ability of one backend whose suites are these commands, or why it has none."""
    first = entries[0]
    try:
        version = version_of(first)
    except (CannotDo, OSError) as problem:
        return CannotDo(f"{first.backend} cannot start. {problem}")
    by_suite = {entry.suite: entry for entry in entries}
    places = places_of_command(first.device)

    def run(order: JobOrder, lease: Lease) -> Output:
        with holding(*places, alone=False, keep_waiting=partial(_raise_if_set, lease.stop)):
            return run_command(by_suite[order.suite], lease.write_log, lease.stop)

    offered = Offered(
        slug=first.backend, suites=list(by_suite), place=places[0], version=version, is_command=True
    )
    return Ability(offered, places, run)


def _raise_if_set(stop: threading.Event) -> None:
    if stop.is_set():
        raise Stopped
