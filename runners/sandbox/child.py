"""The process in which a backend runs. Backends print freely, so messages use a socket of their own."""

import gc
import importlib
import os
import pickle
import platform
import resource
import sys
import warnings
from multiprocessing.connection import Connection
from typing import Any

from msgspec import structs, to_builtins

from runners.backends import open_backend
from runners.cases.case import CaseEnded, Verdict
from runners.common.tracebacks import described
from runners.errors import CannotDo
from runners.sandbox.protocol import Ready, Request, Setup

MAX_MESSAGE = 2000
_OUR_LIBRARIES = ("onnx", "numpy", "ml_dtypes")


def serve(connection: Connection) -> None:
    """Starts the backend, says that it is ready, and answers requests until the parent ends this process."""
    setup: Setup = connection.recv()
    sys.path[:0] = setup.python_path
    gc.disable()  # importing a runtime makes many objects and little garbage
    try:
        backend = open_backend(setup.backend, setup.options)
        for module in setup.preload:
            importlib.import_module(module)
    except Exception as error:
        cause = str(error) if isinstance(error, CannotDo) else described(error)
        connection.send(CannotDo(_sendable(f"{setup.backend} cannot start. {cause}")))
        return
    connection.send(_describe(backend))
    gc.freeze()  # what the runtime has loaded stays, so the collector need not walk it again and again
    gc.enable()
    while True:
        connection.send_bytes(_reply_to(connection.recv_bytes(), backend))


def _describe(backend: Any) -> Ready:
    """Returns what the started backend says of itself, in plain types."""
    ours = {name: sys.modules[name].__version__ for name in _OUR_LIBRARIES if name in sys.modules}
    libraries = {**backend.libraries, **ours, "python": platform.python_version()}
    # A runtime's own class of string would make the parent import that runtime.
    options, libraries = to_builtins([dict(backend.options), libraries], enc_hook=str)
    return Ready(str(backend.version), backend.device, options, libraries, getattr(backend, "slug", None))


def _reply_to(message: bytes, backend: Any) -> bytes:
    """Executes a pickled request, and returns the pickled reply, verdict or CannotDo."""
    try:
        request: Request[object] = pickle.loads(message)
        reply = request.execute(backend)
    except CaseEnded as ending:
        reply = ending.verdict
    except CannotDo as problem:
        reply = CannotDo(_sendable(str(problem)))
    except Exception as error:  # a check catches the backend's errors, so this one is ours
        reply = Verdict("skipped", f"Opmatrix could not judge this case. {type(error).__name__}: {error}")
    if isinstance(reply, Verdict):
        reply = structs.replace(reply, message=_sendable(reply.message))
    return pickle.dumps(reply, pickle.HIGHEST_PROTOCOL)


def _sendable(message: str) -> str:
    """Returns the message as valid UTF-8, cut to length.

    It keeps both ends of a long one, since runtimes put the cause first or last.
    """
    text = message.strip().encode(errors="replace").decode()
    if len(text) <= MAX_MESSAGE:
        return text
    half = MAX_MESSAGE // 2
    return f"{text[:half]} […] {text[-half:]}"


def main(descriptor: int) -> None:
    """Serves on the socket with this file descriptor."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # crashes are routine here
    warnings.simplefilter("ignore")
    os.set_inheritable(descriptor, False)
    serve(Connection(descriptor))


if __name__ == "__main__":
    main(int(sys.argv[1]))
