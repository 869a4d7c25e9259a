"""What `opmatrix up` does once the database is open."""

import threading
from collections.abc import Sequence

from catalog.jobs.queueing import JobRequest, is_pending, is_usual, most_telling_first, queue
from catalog.models import SuiteState
from project.embedded_worker import EmbeddedWorker
from project.own_declarations import SENDER, declare_installed_backends
from project.scheduler import keep_making_rounds
from project.serving import address_of, listen, prepare_data, start_serving
from runners.backends import BACKENDS
from runners.measuring.probing import default_slugs
from runners.suites import suites_of


def run_everything(
    host: str, port: int, backends: Sequence[str], *, measure: bool, with_worker: bool
) -> None:
    """Serves the pages, runs the scheduler and keeps a worker going, until Ctrl-C ends them all."""
    listener = listen(host, port)
    prepare_data()
    if measure:
        names = backends or list(BACKENDS)
        _queue_unmeasured(names)
        threading.Thread(target=declare_installed_backends, args=(names,), daemon=True).start()
    flags = [f"--backend={name}" for name in backends]
    if not measure:
        flags.append("--no-measure")
    worker = EmbeddedWorker(address_of(listener), flags)
    try:
        start_serving(listener)
        keep_making_rounds(worker.keep_running if with_worker else lambda: None)
    except KeyboardInterrupt:
        worker.stop()  # while the server is still there to take its job back


def _queue_unmeasured(backends: Sequence[str]) -> None:
    """Queues each usual suite of which a backend that starts here has no complete run yet."""
    measured = set(SuiteState.objects.exclude(base_run=None).values_list("backend__slug", "suite"))

    def missing_suites(name: str, slug: str) -> list[str]:
        return [suite for suite in suites_of(name) if is_usual(slug, suite) and (slug, suite) not in measured]

    # Starting a backend takes a second or two. A GPU's slug is known only once it has.
    slugs = default_slugs([name for name in backends if missing_suites(name, slug=name)])
    requests = [
        JobRequest(slug, suite)
        for name, slug in slugs.items()
        for suite in missing_suites(name, slug)
        if not is_pending(slug, suite)
    ]
    queue(most_telling_first(requests), SENDER)
