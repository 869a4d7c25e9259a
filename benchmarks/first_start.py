"""Times how long ONNX Runtime's sweep takes to reach the matrix after a first `opmatrix up`.

The baseline is its conformance and sweep as plain commands. Both sides start with no cached cases.
"""

import signal
import subprocess
import sys
import tempfile
import time

import httpx

from benchmarks.live_server import OPMATRIX, ROOT, address_of
from runners.common.processes import SECRETS, python_environment

BACKEND = "onnxruntime-cpu"
DEFAULT_BACKENDS = (BACKEND, "openvino-cpu", "reference")
TARGET = 3


def variables_for(folder: str) -> dict[str, str]:
    """Returns an environment whose data and cached cases are in the folder."""
    return python_environment(without=SECRETS) | {"OPMATRIX_HOME": folder, "XDG_CACHE_HOME": folder}


def seconds_alone(folder: str) -> float:
    started = time.perf_counter()
    for suite in ("conformance", "sweep"):
        command = [*OPMATRIX, "run", BACKEND, f"--suite={suite}"]
        subprocess.run(command, cwd=ROOT, env=variables_for(folder), capture_output=True, check=True)
    return time.perf_counter() - started


def seconds_until_in_the_matrix(folder: str) -> float:
    command = [*OPMATRIX, "up", "--port=0", *(f"--backend={name}" for name in DEFAULT_BACKENDS)]
    started = time.perf_counter()
    with subprocess.Popen(
        command, cwd=ROOT, env=variables_for(folder), stdout=subprocess.PIPE, text=True
    ) as up:
        try:
            url = address_of(up)
            while not _is_sweep_done(url):
                time.sleep(1)
            return time.perf_counter() - started
        finally:
            up.send_signal(signal.SIGINT)
            up.communicate()


def _is_sweep_done(url: str) -> bool:
    asked = {"backend": BACKEND, "suite": "sweep"}
    (job,) = httpx.get(f"{url}api/v1/jobs/", params=asked, trust_env=False, timeout=60).json()["results"]
    if job["state"] == "errored":
        sys.exit(job["error"])
    return bool(job["state"] == "done")


def main() -> int:
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        alone = seconds_alone(one)
        first_start = seconds_until_in_the_matrix(other)
    ratio = first_start / alone
    print(f"{first_start:.0f} s against {alone:.0f} s alone: {ratio:.2f} times (target: at most {TARGET})")
    return 0 if ratio <= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
