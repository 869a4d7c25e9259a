"""The worker: takes jobs from the broker, and tells the server about them over HTTP alone."""

import logging
import socket
import threading
import time
import warnings
from collections.abc import Mapping
from contextlib import suppress

import msgspec
from celery import signals
from celery.exceptions import SecurityWarning

from runners.backends import runner_of
from runners.broker import RUN_JOB, make_app, queue_for
from runners.child_process import Stopped
from runners.client import Client, Refused
from runners.documents import JobOrder, count_outcomes
from runners.errors import CannotDo
from runners.measure import Order, measure
from runners.terminal import counts_line

log = logging.getLogger("opmatrix.worker")

_PROGRESS_SECONDS = 0.5
_CONFLICT = 409


class Worker:
    def __init__(self, client: Client, backends: Mapping[str, str], name: str | None = None) -> None:
        self._client = client
        self._backends = backends  # each with the slug of its column here
        self._name = name or socket.gethostname()
        self._shutting_down = False
        self._stop_job = threading.Event()

    def work_forever(self) -> None:
        app = make_app()

        @app.task(name=RUN_JOB)
        def run_job(job: int) -> None:
            self.run_job(job)

        # Celery's warning about running as root is for workers that unpickle messages.
        warnings.filterwarnings("ignore", category=SecurityWarning)
        signals.worker_shutting_down.connect(self._shut_down)
        signals.setup_logging.connect(_set_up_logging)
        queues = ",".join(map(queue_for, {*self._backends, *self._backends.values()}))
        # Solo: one job at a time has the device, and the cases have processes of their own anyway.
        flags = [
            "--pool=solo",
            f"--queues={queues}",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
        app.start(["--quiet", "worker", *flags])

    def run_job(self, job: int) -> None:
        self._stop_job = threading.Event()
        if self._shutting_down:
            return
        try:
            order = self._client.claim_job(int(job), self._name)
        except CannotDo as problem:
            # A conflict is routine: the message came twice, or another worker was first.
            if not (isinstance(problem, Refused) and problem.status == _CONFLICT):
                log.warning("Job %s was not claimed. %s", job, problem)
            return
        try:
            self._measure_and_send(job, order)
        except Stopped:
            with suppress(CannotDo):  # then its lease runs out instead
                self._client.release_job(job, order.attempt)
                log.info("Job %s is back in the queue.", job)
        except Exception as problem:
            log.warning("Job %s failed. %s", job, problem, exc_info=not isinstance(problem, CannotDo))
            with suppress(CannotDo):
                self._client.fail_job(job, order.attempt, str(problem) or type(problem).__name__)

    def _measure_and_send(self, job: int, order: JobOrder) -> None:
        # Never a `module:`, whatever the server says.
        runner = runner_of(order.backend)
        if runner is None or order.backend not in (*self._backends, *self._backends.values()):
            raise CannotDo(f"The worker {self._name} does not offer {order.backend}.")
        log.info("Job %s: measuring %s on %s.", job, order.suite, order.backend)
        last_told = 0.0

        def tell_progress(done: int, total: int) -> None:
            nonlocal last_told
            if time.monotonic() - last_told < _PROGRESS_SECONDS:
                return
            try:
                self._client.report_progress(job, order.attempt, done, total)
            except CannotDo as problem:  # a server that is away for a moment stops nothing
                if isinstance(problem, Refused) and problem.status == _CONFLICT:
                    raise Stopped from problem
            last_told = time.monotonic()

        wanted = Order(runner, order.suite, order.ops, slug=runner if order.backend == runner else None)
        report = measure(wanted, tell_progress, self._stop_job)
        self._client.finish_job(job, order.attempt, msgspec.json.encode(report))
        log.info("Job %s: %s.", job, counts_line(count_outcomes(report.results)))

    def _shut_down(self, **details: object) -> None:
        self._shutting_down = True
        self._stop_job.set()


def _set_up_logging(**details: object) -> None:
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    log.setLevel(logging.INFO)
