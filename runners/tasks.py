"""The worker: takes jobs from the broker, and tells the server about them over HTTP alone."""

import logging
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from celery import signals
from celery.exceptions import SecurityWarning

from runners.common.terminal import say
from runners.errors import CannotDo
from runners.fleet.broker import REDIS, RUN_JOB, kind, make_app, queue_for
from runners.fleet.client import Client, is_conflict, is_transient
from runners.fleet.config import Config
from runners.fleet.lease import Lease
from runners.fleet.messages import JobOrder
from runners.fleet.offers import Ability, find_abilities
from runners.fleet.outbox import Outbox
from runners.fleet.presence import Presence
from runners.sandbox.device_lock import holding
from runners.sandbox.process import Stopped

log = logging.getLogger("opmatrix.worker")

T = TypeVar("T")

_LOOK_AGAIN_SECONDS = 1800
_RETRY_SECONDS = 2
# Solo: one job at a time has the device, and the cases have processes of their own anyway.
_CELERY_FLAGS = ("--pool=solo", "--without-gossip", "--without-mingle", "--without-heartbeat")


class Worker:
    """The process that runs jobs, one at a time. The server's record of it is `catalog.models.Worker`."""

    def __init__(
        self, client: Client, name: str, folder: Path, abilities: list[Ability], deadline_seconds: float
    ) -> None:
        self._client = client
        self._name = name
        self._folder = folder
        self._abilities = abilities
        self._deadline_seconds = deadline_seconds
        self._outbox = Outbox(folder, client)
        self._shutting_down = threading.Event()
        self._busy = threading.Lock()
        self._lease: Lease | None = None

    def work_forever(self, config: Config, *, measure_new_versions: bool) -> None:
        """Delivers any reports of an earlier start, registers, and takes jobs until it is shut down."""
        _set_up_logging()
        signals.worker_shutting_down.connect(self._shut_down)
        make_app()  # a bad address ends it before it registers
        presence = Presence(
            self._client,
            self._name,
            self._folder,
            lambda: [ability.offered for ability in self._abilities],
            measure=measure_new_versions,
        )
        if not self._outbox.is_empty():
            presence.greet()  # the token may be a new one, which does not hold those jobs yet
            self._outbox.deliver(self._shutting_down)
        welcome = presence.arrive()
        try:
            _require_same_broker(welcome.broker)
            if welcome.refused:
                log.warning("The token is not for %s.", ", ".join(welcome.refused))
            self._abilities = [
                ability for ability in self._abilities if ability.offered.slug not in welcome.refused
            ]
            say(f"Worker ready for {', '.join(ability.offered.slug for ability in self._abilities)}.")
            threading.Thread(target=self._notice_new_versions, args=(config,), daemon=True).start()
            self._consume(welcome.lease_seconds)
        finally:
            presence.leave()

    def _consume(self, visibility_seconds: float) -> None:
        """Runs Celery on the queues of our backends, until it shuts down."""
        app = make_app(visibility_seconds)

        @app.task(name=RUN_JOB)
        def run_job(announced: int) -> None:
            with self._busy:
                self._take_oldest(int(announced))

        offers = [ability.offered for ability in self._abilities]
        names = {offer.slug for offer in offers} | {offer.alias for offer in offers if offer.alias}
        app.start(["--quiet", "worker", f"--queues={','.join(map(queue_for, names))}", *_CELERY_FLAGS])

    def _take_oldest(self, announced: int) -> None:
        """Claims the oldest job that this worker can run, and runs it.

        The backends' queues take turns, so the server says which job is next, and not the message.
        """
        if self._shutting_down.is_set():
            return
        try:
            job, order = self._until_heard(partial(self._client.claim_oldest_job, announced, self._name))
        except CannotDo as problem:
            # A conflict is routine: the message came twice, or another worker was first.
            if not is_conflict(problem):
                log.warning("Job %s was not claimed. %s", announced, problem)
            return
        lease = Lease(self._client, job, order.attempt, self._deadline_seconds)
        self._lease = lease
        try:
            with lease:
                self._run(job, order, lease)
        except Exception as problem:
            with suppress(CannotDo):  # then its lease runs out instead
                self._give_up(job, order.attempt, lease, problem)

    def _run(self, job: int, order: JobOrder, lease: Lease) -> None:
        """Measures a claimed job, and delivers its report through the outbox."""
        ability = next((ability for ability in self._abilities if ability.serves(order)), None)
        if ability is None:
            raise CannotDo(f"The worker {self._name} does not offer {order.suite} on {order.backend}.")
        if self._shutting_down.is_set():
            raise Stopped
        log.info("Job %s: measuring %s on %s.", job, order.suite, order.backend)
        lease.write_log(f"Measuring {order.suite} on {order.backend} {ability.offered.version}\n")
        self._outbox.put(job, order.attempt, ability.run(order, lease))
        lease.renew()  # with the log's last lines
        self._outbox.deliver(self._shutting_down)

    def _give_up(self, job: int, attempt: int, lease: Lease, problem: Exception) -> None:
        """Puts a job that was only stopped back in the queue, and reports any other as failed."""
        if isinstance(problem, Stopped) and not lease.is_overdue:
            self._client.release_job(job, attempt)
            log.info("Job %s is back in the queue.", job)
            return
        if lease.is_overdue:
            problem = CannotDo(lease.overdue_message)
        log.warning("Job %s failed. %s", job, problem, exc_info=not isinstance(problem, CannotDo | OSError))
        lease.renew()
        self._until_heard(
            partial(self._client.fail_job, job, attempt, str(problem) or type(problem).__name__)
        )

    def _until_heard(self, tell: Callable[[], T]) -> T:
        """Calls `tell` until the server answers, or the worker is stopping."""
        while True:
            try:
                return tell()
            except CannotDo as problem:
                if not is_transient(problem) or self._shutting_down.wait(_RETRY_SECONDS):
                    raise

    def _notice_new_versions(self, config: Config) -> None:
        """Probes the backends now and then, since a runtime may be upgraded under a running worker.

        It holds the locks meanwhile, so that it disturbs neither a job nor a timing.
        """
        while not self._shutting_down.wait(_LOOK_AGAIN_SECONDS):
            places = [place for ability in self._abilities for place in ability.places]
            with self._busy, holding(*places, alone=False, keep_waiting=lambda: None):
                found, _ = find_abilities(config)
                by_slug = {ability.offered.slug: ability for ability in found}
                self._abilities = [by_slug.get(ability.offered.slug, ability) for ability in self._abilities]

    def _shut_down(self, **details: object) -> None:
        self._shutting_down.set()
        if self._lease:
            self._lease.stop.set()


def _require_same_broker(servers_kind: str) -> None:
    """Raises CannotDo if the server uses another broker: the worker would look alive, and hear of no job."""
    if servers_kind == kind():
        return
    if servers_kind == REDIS:
        raise CannotDo("Set OPMATRIX_BROKER_URL to the Redis that the server uses.")
    raise CannotDo("The server uses its embedded broker. Share its OPMATRIX_HOME, or give both a Redis.")


def _set_up_logging() -> None:
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    log.setLevel(logging.INFO)
    signals.setup_logging.connect(_keep_our_logging)
    # Celery's warning about running as root is for workers that unpickle messages.
    warnings.filterwarnings("ignore", category=SecurityWarning)


def _keep_our_logging(**details: object) -> None:
    """Does nothing. While its signal has a listener, Celery sets up no logging of its own."""
