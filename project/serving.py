"""The web server, for `opmatrix up` and `opmatrix web`."""

import ipaddress
import json
import math
import secrets
import socket
import threading
from typing import Any

import waitress
from django.conf import settings
from django.contrib.auth.models import User
from django.db.backends.signals import connection_created
from waitress.utilities import RequestEntityTooLarge

from catalog.lock_waits import set_lock_wait
from catalog.onnx.loader import load_onnx_catalog
from project.thread_pools import ReadersAndWriters
from project.wsgi import application
from runners.common.json_bytes import MAX_BYTES, TooLarge
from runners.common.terminal import say
from runners.errors import CannotDo

_THREADS = 8  # for readers, and as many for writers
_CONNECTIONS = 400  # a browser keeps six open
_FORM_BYTES = 2**20
_BEHIND_A_PROXY: dict[str, Any] = {
    "trusted_proxy": "*",
    "trusted_proxy_headers": {"x-forwarded-proto", "x-forwarded-for"},
}


def listen(host: str, port: int) -> socket.socket:
    """Opens the server's socket. Port 0 takes any free one."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise CannotDo(f"Cannot listen on {host}:{port}: {error.strerror}. See --host and --port.") from error


def address_of(listener: socket.socket) -> str:
    """Returns the URL at which this host reaches the socket."""
    host, port = listener.getsockname()[:2]
    bound = ipaddress.ip_address(host)
    if bound.version == 6:
        return f"http://[{'::1' if bound.is_unspecified else bound}]:{port}"
    return f"http://{'127.0.0.1' if bound.is_unspecified else bound}:{port}"


def prepare_data() -> None:
    """Loads ONNX's ops, and on a first start makes the user admin."""
    load_onnx_catalog()
    if not User.objects.exists():
        password = secrets.token_urlsafe(15)
        User.objects.create_superuser("admin", password=password)
        say(f"Made the user admin, shown only this once. Password: {password}")


def start_serving(listener: socket.socket) -> None:
    """Starts waitress in a thread of its own, and prints the address."""
    proxy = _BEHIND_A_PROXY if settings.BEHIND_TLS_PROXY else {}
    server = waitress.create_server(
        application,
        sockets=[listener],
        threads=_THREADS,
        ident="Opmatrix",
        max_request_body_size=MAX_BYTES + _FORM_BYTES,
        connection_limit=_CONNECTIONS,
        asyncore_use_poll=True,  # select() fails past 1,024 descriptors
        **proxy,
    )
    server.task_dispatcher = ReadersAndWriters(server.task_dispatcher, _THREADS)
    RequestEntityTooLarge.to_response = _too_large
    connection_created.connect(_limit_lock_wait)
    threading.Thread(target=server.run, daemon=True).start()
    say(f"Opmatrix is at {address_of(listener)}/ (data in {_data_location()}; Ctrl-C stops it)")


def _limit_lock_wait(**details: object) -> None:
    """Limits a new connection's wait for a lock. A command would wait on, but a request is told to retry."""
    set_lock_wait(math.ceil(settings.DATABASE_WAIT_SECONDS * 1000))


def _too_large(*details: object) -> tuple[str, list[tuple[str, str]], bytes]:
    """Returns the status, headers and JSON body that refuse a request which is too large.

    waitress refuses by the header, before Django is asked, and would do so in plain text.
    """
    problem = TooLarge("Send results in shards, and a model with `opmatrix check MODEL`.")
    body = json.dumps({"detail": str(problem), "field": problem.place}).encode()
    return "413 Content Too Large", [("Content-Type", "application/json")], body


def _data_location() -> str:
    return str(settings.HOME) if "sqlite" in settings.DATABASES["default"]["ENGINE"] else "PostgreSQL"
