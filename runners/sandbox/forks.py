"""Starts children quickly after a crash, by forking a process that has imported ONNX and no runtime.

Importing it takes a second, and shrinking one crash may take dozens of children.
"""

import importlib
import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle

from runners.sandbox import child


class Forker:
    """The parent's handle on the process from which children are forked.

    It has one child at a time, and ends once that has ended and this process has hung up.
    """

    def __init__(self, environment: Mapping[str, str]) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", "runners.sandbox.forks", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=environment,
                start_new_session=True,
            )
        self._connection = Connection(ours.detach())

    def fork(self, channel: int, output: int) -> "Fork":
        """Starts a child that serves on the descriptor `channel`, and prints to `output`."""
        for descriptor in (channel, output):
            send_handle(self._connection, descriptor, self._process.pid)
        return Fork(self._connection)

    def end(self) -> None:
        self._connection.close()
        self._process.kill()
        self._process.wait()


class Fork:
    """A forked child, with as much of Popen's interface as a ChildProcess uses."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.pid: int = connection.recv()
        self._status: int | None = None

    def poll(self) -> int | None:
        return self._status_within(0)

    def wait(self, timeout: float | None = None) -> int:
        status = self._status_within(timeout)
        if status is None:
            raise subprocess.TimeoutExpired(__name__, timeout or 0)
        return status

    def _status_within(self, timeout: float | None) -> int | None:
        if self._status is None and self._connection.poll(timeout):
            try:
                self._status = self._connection.recv()
            except EOFError:  # the forker itself was killed, so nobody knows
                self._status = 1
        return self._status


def _fork_on_request(connection: Connection) -> None:
    """The forker's loop: forks a child for each pair of descriptors, and reports how it ended."""
    importlib.import_module("runners.backends.base")
    while True:
        channel, output = recv_handle(connection), recv_handle(connection)
        pid = os.fork()
        if pid == 0:  # in the child
            os.setsid()  # so that whatever the backend starts ends with it
            connection.send(os.getpid())
            connection.close()
            os.dup2(output, 1)
            os.dup2(output, 2)
            child.main(channel)
            return
        os.close(channel)
        os.close(output)
        _, status = os.waitpid(pid, 0)
        connection.send(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    _fork_on_request(Connection(int(sys.argv[1])))
