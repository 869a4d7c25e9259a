"""PostgreSQL and Redis on free loopback ports. As a program, it runs a test command on PostgreSQL."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from tests.support import eventually, program, require


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@contextmanager
def running(command, ending=signal.SIGTERM, **more):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **more) as process:
        try:
            yield process
        finally:
            process.send_signal(ending)


class PostgreSQL(ExitStack):
    """It keeps its data and its port when it is stopped and started."""

    def __enter__(self):
        require(find_spec("psycopg"), "The postgresql extra")
        initdb = program("initdb", folders=Path("/usr/lib/postgresql").glob("*/bin"))
        self._tools = Path(initdb).resolve().parent
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = self.enter_context(tempfile.TemporaryDirectory())
        if user:
            shutil.chown(self._folder, user)
        self._port = str(free_port())
        self._data = f"{self._folder}/data"
        self._where = {"user": user, "cwd": self._folder, "stderr": subprocess.DEVNULL}
        self.url = f"postgres://opmatrix@127.0.0.1:{self._port}/postgres"
        command = [self._tools / "initdb", "-U", "opmatrix", "-A", "trust", "-E", "UTF8", "-N", self._data]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._where)
        self.start()
        return self

    def start(self):
        address = ["-h", "127.0.0.1", "-p", self._port]
        server = [self._tools / "postgres", "-D", self._data, *address, "-k", self._folder, "-F"]
        self._process = self.enter_context(running(server, signal.SIGINT, **self._where))
        eventually(lambda: subprocess.run([self._tools / "pg_isready", "-q", *address]).returncode == 0)

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()


@contextmanager
def postgresql():
    with PostgreSQL() as server:
        yield server.url


class Redis:
    """It keeps nothing on disk, so it starts empty each time."""

    def __init__(self, folder, *flags, port=None):
        self.port = port or free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._command = [program("redis-server"), "--bind", "127.0.0.1", "--save", "", "--dir", folder]
        self._command += map(str, flags or ("--port", self.port))

    def __enter__(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        eventually(lambda: listens(self.port))
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()


def certificate(folder, name="127.0.0.1"):
    """Self-signed. Gives its file and its key's."""
    file, key = folder / f"{name}.pem", folder / f"{name}.key"
    words = (
        f"req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:{name}".split()
    )
    subprocess.run(
        [program("openssl"), *words, "-out", file, "-keyout", key], check=True, capture_output=True
    )
    return file, key


if __name__ == "__main__":
    with postgresql() as url:
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | {"TESTS_DATABASE_URL": url}).returncode)
