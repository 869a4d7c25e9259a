"""What `opmatrix up` does once the database is open."""

import threading
from collections.abc import Sequence

from catalog.jobs.queueing import JobRequest, is_pending, queue
from catalog.models import SuiteState
from project.embedded_worker import EmbeddedWorker
from project.own_declarations import SENDER, declare_installed_backends
from project.scheduler import keep_making_rounds
from project.serving import address_of, listen, prepare_data, start_serving
from runners.backends import BACKENDS
from runners.measuring.probing import default_slugs
from runners.suites import ALL_SUITES, suites_of


def run_everything(
    host: str, port: int, backends: Sequence[str], *, measure: bool, with_worker: bool
) -> None:
    """Returns after Ctrl-C, with no process of its own left."""
    listener = listen(host, port)
    prepare_data()
    if measure:
        names = backends or list(BACKENDS)
        _queue_unmeasured(names)
        threading.Thread(target=declare_installed_backends, args=(names,), daemon=True).start()
    flags = [*(f"--backend={name}" for name in backends), *([] if measure else ["--no-measure"])]
    worker = EmbeddedWorker(address_of(listener), flags)
    try:
        start_serving(listener)
        keep_making_rounds(worker.keep_running if with_worker else lambda: None)
    except KeyboardInterrupt:
        worker.stop()  # while the server is still there to take its job back


def _queue_unmeasured(backends: Sequence[str]) -> None:
    measured = set(SuiteState.objects.exclude(base_run=None).values_list("backend__slug", "suite"))
    # Starting a backend takes a second or two. A GPU's slug is known only once it has.
    slugs = default_slugs(
        [name for name in backends if any((name, suite) not in measured for suite in suites_of(name))]
    )
    wanted = [
        (slug, suite)
        for suite in ALL_SUITES
        for name, slug in slugs.items()
        if suite in suites_of(name) and (slug, suite) not in measured
    ]
    queue([JobRequest(*each) for each in wanted if not is_pending(*each)], SENDER)
