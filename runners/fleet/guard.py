"""Runs a command, and ends its process group when standard input closes, however the worker died."""

import os
import signal
import subprocess
import sys
import threading

_NOT_FOUND = 127
_BY_SIGNAL = 128


def _end_group_with_input() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_group_with_input, daemon=True).start()
    try:
        status = subprocess.call(sys.argv[1:], stdin=subprocess.DEVNULL)
    except OSError as error:
        print(error, file=sys.stderr)
        status = _NOT_FOUND
    sys.exit(status if status >= 0 else _BY_SIGNAL - status)
