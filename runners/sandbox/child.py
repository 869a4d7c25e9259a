"""The process in which a backend runs. Backends print freely, so messages use a socket of their own."""

import os
import platform
import resource
import sys
import warnings
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from msgspec import msgpack, structs

from runners.backends import declaration_of, open_backend
from runners.common.tracebacks import described
from runners.errors import CannotDo
from runners.sandbox.protocol import NotReady, Ready, Setup
from runners.suites import suite_named
from runners.suites.base import Case, Suite, Verdict

if TYPE_CHECKING:
    from runners.backends.base import Backend

MAX_MESSAGE = 2000


def serve(connection: Connection) -> None:
    setup = msgpack.decode(connection.recv_bytes(), type=Setup)
    try:
        backend = open_backend(setup.backend, setup.options)
        declaration = declaration_of(setup.backend, backend) if setup.declare else None
    except Exception as error:
        cause = str(error) if isinstance(error, CannotDo) else described(error)
        connection.send_bytes(msgpack.encode(NotReady(_sendable(cause))))
        return
    connection.send_bytes(msgpack.encode(structs.replace(_describe(backend), declaration=declaration)))
    suite = suite_named(setup.suite)
    while True:
        verdict = _judge(suite, backend, msgpack.decode(connection.recv_bytes(), type=Case))
        connection.send_bytes(msgpack.encode(structs.replace(verdict, message=_sendable(verdict.message))))


def _describe(backend: "Backend") -> Ready:
    ours = {name: sys.modules[name].__version__ for name in ("onnx", "numpy", "ml_dtypes")}
    libraries = {**backend.libraries, **ours, "python": platform.python_version()}
    return Ready(backend.version, backend.device, dict(backend.options), libraries)


def _judge(suite: Suite, backend: "Backend", case: Case) -> Verdict:
    try:
        return suite.judge(backend, case)
    except Exception as error:  # a suite catches the backend's errors, so this one is ours
        return Verdict("skipped", f"Opmatrix could not judge this case. {type(error).__name__}: {error}")


def _sendable(message: str) -> str:
    """Keeps both ends of a long message, since runtimes put the cause first or last."""
    text = message.strip().encode(errors="replace").decode()
    half = MAX_MESSAGE // 2
    return text if len(text) <= MAX_MESSAGE else f"{text[:half]} […] {text[-half:]}"


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashes are routine here
    warnings.simplefilter("ignore")
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    serve(Connection(descriptor))
