"""Times the page Models over HTTP, with 50 watched models and 10 backends.

python -m benchmarks.watched_speed MODEL.onnx…

The backends are copies of the two in the sample reports. The models are copies of the given ones, each round
under the next opset, so that no two have the same needs.
"""

import gzip
import json
import os
import sys
import tempfile
from pathlib import Path

import httpx
from onnx import ModelProto

from benchmarks.live_server import ROOT, live_server
from runners.model_check.stripping import without_weights

MODELS, BACKENDS = 50, 10
SAMPLES = ROOT.parent / "shared" / "samples" / "reports"
RUNTIMES = ("onnxruntime-cpu", "openvino-cpu")


def upload(http: httpx.Client, number: int, suite: str, key: str = "first") -> None:
    """Uploads a sample report as a run of the backend with this number."""
    runtime = RUNTIMES[number % len(RUNTIMES)]
    report = json.loads(gzip.decompress((SAMPLES / f"{runtime}-{suite}.json.gz").read_bytes()))
    report["backend"]["slug"] = f"{runtime}-{number}"
    report["key"] = key
    del report["started_at"]  # so that it is the newest
    http.post("runs/", json=report).raise_for_status()


def watch(http: httpx.Client, files: list[Path], number: int) -> None:
    """Adds one of the models to the watched ones, under an opset that no other copy of it has."""
    round_number, position = divmod(number, len(files))
    model = ModelProto.FromString(without_weights(files[position]))
    for imported in model.opset_import:
        if not imported.domain:
            imported.version += round_number
    route = f"watched-models/{files[position].stem}-{round_number}/"
    http.put(route, content=model.SerializeToString()).raise_for_status()


def processor_seconds(process: int) -> float:
    """Returns the process's user and system time, which Linux keeps."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def show_time(label: str, http: httpx.Client, process: int, page: str = "/models/") -> None:
    """Loads the page as a browser would, until it no longer asks to be reloaded, and prints the times."""
    processor_before = processor_seconds(process)
    loads: list[float] = []
    is_whole = False
    while not is_whole:
        answer = http.get(http.base_url.join(page)).raise_for_status()
        loads.append(answer.elapsed.total_seconds())
        is_whole = "Refresh" not in answer.headers
    processor = processor_seconds(process) - processor_before
    print(f"{label}: shown in {loads[0]:.2f} s, whole in {sum(loads):.2f} s, with {processor:.2f} s of CPU")


def main(files: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as folder, live_server(Path(folder)) as (http, process):
        for number in range(BACKENDS):
            upload(http, number, "conformance")
            upload(http, number, "sweep")
        for number in range(MODELS):
            watch(http, files, number)
        print(f"{MODELS} models on {BACKENDS} backends")
        show_time("First after a start", http, process)
        show_time("With nothing changed", http, process)
        upload(http, 1, "conformance", key="second")
        show_time("After one backend's run", http, process)
        watch(http, files, MODELS)
        show_time("After one more model", http, process)
        cell = f"/models/{files[0].stem}-0/?backend={RUNTIMES[1]}-1"
        show_time(f"The full answer of a cell of {files[0].stem}", http, process, cell)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main([Path(name) for name in sys.argv[1:]])
