"""A worker's heartbeat, and the folder that keeps its name and its outbox across restarts."""

import logging
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from runners.common.home import home_folder, only_process_with
from runners.errors import CannotDo
from runners.fleet.client import Client, is_conflict, is_transient
from runners.fleet.messages import Heartbeat, Offered, Welcome

log = logging.getLogger("opmatrix.worker")

_BEATS_PER_LEASE = 8
_RETRY_SECONDS = 2


@contextmanager
def own_folder(name: str) -> Iterator[Path]:
    """Yields the folder of the worker with this name, and keeps any second one out of it meanwhile."""
    folder = home_folder() / "workers" / f"{quote(name, safe='@')}.d"
    folder.mkdir(parents=True, exist_ok=True)
    with only_process_with(
        folder / "lock", f"A worker named {name} is already running here. Give another --name."
    ):
        yield folder


class Presence:
    """Tells the server that this worker is there, and what it offers."""

    def __init__(
        self, client: Client, name: str, folder: Path, offers: Callable[[], list[Offered]], *, measure: bool
    ) -> None:
        identity = folder / "identity"
        if not identity.exists():
            identity.write_text(secrets.token_hex())
        self._client = client
        self._name = name
        self._offers = offers
        self._measure = measure
        self._identity = identity.read_text()
        self._leaving = threading.Event()

    def greet(self, *, starting: bool = False) -> Welcome:
        """Sends one heartbeat, and returns the answer.

        It waits for a server that is away, and for an earlier worker of this name to fall silent.
        """
        last_message = ""
        while True:
            try:
                return self._beat(starting=starting)
            except CannotDo as problem:
                if not (is_transient(problem) or is_conflict(problem)):
                    raise
                if str(problem) != last_message:
                    last_message = str(problem)
                    log.warning("Waiting. %s", problem)
                self._leaving.wait(_RETRY_SECONDS)

    def arrive(self) -> Welcome:
        """Gives back any job of an earlier start, and begins the heartbeat."""
        welcome = self.greet(starting=True)
        pause = welcome.lease_seconds / _BEATS_PER_LEASE
        threading.Thread(target=self._keep_beating, args=(pause,), daemon=True).start()
        return welcome

    def leave(self) -> None:
        """Ends the heartbeat, and tells the server so if it can be reached."""
        self._leaving.set()
        with suppress(CannotDo):
            self._beat(stopping=True)

    def _keep_beating(self, pause: float) -> None:
        was_heard = True
        while not self._leaving.wait(pause):
            try:
                self._beat()
                was_heard = True
            except CannotDo as problem:
                if was_heard:
                    log.warning("The heartbeat was not heard. %s", problem)
                was_heard = False

    def _beat(self, *, starting: bool = False, stopping: bool = False) -> Welcome:
        beat = Heartbeat(
            name=self._name,
            host=socket.gethostname(),
            identity=self._identity,
            offers=self._offers(),
            starting=starting,
            stopping=stopping,
            measure_new_versions=self._measure,
        )
        return self._client.beat(beat)
