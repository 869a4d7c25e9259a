"""Times the faults of a run against its upload, over HTTP, with few failures and with ten times as many."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import httpx

from benchmarks.live_server import live_server
from benchmarks.scale_data import TYPES

RESULTS = 20_000
FEW, MANY = 1000, 10_000  # failures
ROUNDS = 5
MOST_OF_UPLOAD = 1
MOST_GROWTH = 12
FORMS = ("plain", "strided", "padded", "empty", "scalar", "batched", "dilated", "odd", "large", "reversed")


def results(failures: int, salt: int) -> list[dict[str, Any]]:
    """Returns results for 250 ops in 8 types and 10 forms, with `salt` in their names and messages.

    Every op fails: by wrong values, by errors, or on large values.
    """
    return [_result(index, failures, salt) for index in range(RESULTS)]


def _result(index: int, failures: int, salt: int) -> dict[str, Any]:
    op = f"Op{index // 80}"
    dtype = TYPES[index // 10 % 8]
    form = FORMS[index % 10]
    features = []
    if form == "large":
        features.append("wide")
    elif index % 3 == 0:
        features.append(form)
    case = {
        "case": f"{op}.{dtype}.{form}.{salt}",
        "op": op,
        "version": 13,
        "dtype": dtype,
        "types": {"T": dtype},
        "features": features,
    }
    if index * 7919 % RESULTS >= failures:  # a prime, which scatters the failures
        return {**case, "outcome": "pass"}
    if index % 4 == 0:
        message = f"RuntimeError: node 'n{index}' of {op}: buffer {salt} has {index} bytes\n  in run, x.py:1"
        return {**case, "outcome": "error", "message": message}
    message = f"Output 0 at [{index % 97}]: expected {index / 7:.6f}, got {salt} (1 of 97 elements differ)"
    return {**case, "outcome": "fail", "message": message}


def upload_and_faults(http: httpx.Client, failures: int, number: int) -> tuple[float, float]:
    """Returns the seconds of an upload, and those of listing its faults.

    Each round has its own names and messages, so that nothing remembered helps it.
    """
    slug = f"b{number}-{failures}"
    heading = {"format": 1, "backend": {"slug": slug}, "suite": "nightly", "domain": "com.acme"}
    body = json.dumps({**heading, "results": results(failures, number + failures)}).encode()
    started = time.perf_counter()
    http.post("runs/", content=body).raise_for_status()
    uploaded = time.perf_counter()
    faults = http.get("faults/", params={"backend": slug}).raise_for_status().json()
    finished = time.perf_counter()
    if sum(fault["cases"] for fault in faults) != failures:
        raise RuntimeError("The faults do not hold every failure.")
    return uploaded - started, finished - uploaded


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, live_server(Path(folder)) as (http, _):
        rounds = [
            (*upload_and_faults(http, FEW, number), *upload_and_faults(http, MANY, number))
            for number in range(1 + ROUNDS)
        ]
    # The first round warms the server up.
    upload, few, upload_of_many, many = map(statistics.median, zip(*rounds[1:], strict=True))
    print(f"{RESULTS:,} results with {FEW:,} failures, median of {ROUNDS}. The upload takes {upload:.3f} s")
    print(f"Their faults take {few:.3f} s: {few / upload:.2f} times, of at most {MOST_OF_UPLOAD}")
    print(f"With {MANY:,} they take {many:.3f} s: {many / few:.2f} times that, of at most {MOST_GROWTH}")
    print(f"That is {many / upload_of_many:.2f} times their own upload")
    return 0 if few / upload <= MOST_OF_UPLOAD and many / few <= MOST_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
