"""What `opmatrix up` does once the database is open."""

import ipaddress
import logging
import secrets
import socket
import threading
import time

import waitress
from django.conf import settings
from django.contrib.auth.models import User
from django.db import DatabaseError, close_old_connections

from catalog import jobs
from catalog.models import SuiteState
from catalog.onnx.loader import load_onnx_catalog
from project.embedded_worker import EmbeddedWorker
from project.own_declarations import declare_installed_backends
from project.wsgi import application
from runners.backends import BACKENDS
from runners.errors import CannotDo
from runners.measure import default_slugs
from runners.suites import SUITES
from runners.terminal import say

log = logging.getLogger(__name__)

_ROUND_SECONDS = 2
_THREADS = 8


def serve(host: str, port: int, *, measure: bool, with_worker: bool) -> None:
    """Returns after Ctrl-C, with no process of its own left."""
    listener = _listen(host, port)
    address = _address(listener)
    load_onnx_catalog()
    _make_first_admin()
    if measure:
        _queue_unmeasured()
    server = waitress.create_server(application, sockets=[listener], threads=_THREADS, ident="Opmatrix")
    threading.Thread(target=server.run, daemon=True).start()
    if measure:
        threading.Thread(target=declare_installed_backends, daemon=True).start()
    worker = EmbeddedWorker(address)
    try:
        say(f"Opmatrix is at {address}/ (data in {settings.HOME}; Ctrl-C stops it)")
        while True:
            try:
                if with_worker:
                    worker.keep_running()
                jobs.tend()
            except DatabaseError as error:
                log.warning("The database did not answer: %s", error)
            close_old_connections()
            time.sleep(_ROUND_SECONDS)
    except KeyboardInterrupt:
        worker.stop()  # while the server is still there to take its job back


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise CannotDo(f"Cannot listen on {host}:{port}: {error.strerror}. See --host and --port.") from error


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    bound = ipaddress.ip_address(host)
    if bound.version == 6:
        return f"http://[{'::1' if bound.is_unspecified else bound}]:{port}"
    return f"http://{'127.0.0.1' if bound.is_unspecified else bound}:{port}"


def _make_first_admin() -> None:
    if not User.objects.exists():
        password = secrets.token_urlsafe(15)
        User.objects.create_superuser("admin", password=password)
        say(f"Made the user admin, shown only this once. Password: {password}")


def _queue_unmeasured() -> None:
    measured = set(SuiteState.objects.exclude(base_run=None).values_list("backend__slug", "suite"))
    # Starting a backend takes a second or two. A GPU's slug is known only once it has.
    slugs = default_slugs(
        [name for name in BACKENDS if any((name, suite) not in measured for suite in SUITES)]
    )
    for suite in SUITES:
        for slug in slugs.values():
            if (slug, suite) not in measured and not jobs.is_pending(slug, suite):
                jobs.queue(slug, suite)
