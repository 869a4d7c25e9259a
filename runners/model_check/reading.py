"""Reads a stranger's model in a child process, under a cap on time and memory."""

import resource
import subprocess
import sys
from pathlib import Path

import msgspec

from runners.common.processes import SECRETS, python_environment
from runners.errors import CannotDo
from runners.model_check.documents import Structure, Unreadable
from runners.model_check.stripping import without_weights

SECONDS = 60
MEMORY = 3 * 2**30
_TOO_MUCH = f"ONNX could not read it within {MEMORY // 2**30} GiB of memory, or broke on it."


def read_structure(file: Path) -> Structure:
    try:
        finished = subprocess.run(
            [sys.executable, "-P", "-m", __name__, file],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
            # A thread's stack and heap would count against the cap.
            env=python_environment(without=SECRETS) | {"OPENBLAS_NUM_THREADS": "1"},
        )
    except subprocess.TimeoutExpired:
        raise CannotDo(f"Reading it took more than the limit of {SECONDS} s.") from None
    if finished.returncode:
        raise CannotDo(_TOO_MUCH)
    found: Structure | Unreadable = msgspec.json.decode(finished.stdout, type=Structure | Unreadable)
    if isinstance(found, Unreadable):
        raise CannotDo(found.cause)
    return found


def _read_here(file: Path) -> Structure | Unreadable:
    try:
        stripped = without_weights(file)
        from runners.model_check.needs import structure_from  # late: only the child loads ONNX

        return structure_from(stripped)
    except CannotDo as problem:
        return Unreadable(str(problem))
    except MemoryError:
        return Unreadable(_TOO_MUCH)
    except Exception as error:
        return Unreadable(f"ONNX cannot read it. {ascii(str(error))[:400]}")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))  # even if the server dies
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    sys.stdout.buffer.write(msgspec.json.encode(_read_here(Path(sys.argv[1]))))
