"""Times a gate and the list of known issues over HTTP, with one issue and with two hundred."""

import sys
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.fault_speed import results
from benchmarks.live_server import live_server

FAILURES = 6000
ISSUES = 200
ROUNDS = 5
MOST_GROWTH = 3


def issue(number: int) -> dict[str, str]:
    """Returns a known issue: by turns of an op, of one case, of a pattern in an op, and of a pattern."""
    op = f"Op{number}"
    kinds = ({"op": op}, {"case": f"{op}.int8.plain.0"}, {"op": op, "case": "*.odd.*"}, {"case": f"*{op}.*"})
    return kinds[number % len(kinds)]


def upload(http: httpx.Client, failures: int, **fields: str) -> int:
    """Uploads a run with so many failures, and returns its id."""
    heading = {"format": 1, "backend": {"slug": "acme"}, "suite": "nightly", "domain": "com.acme"}
    answer = http.post("runs/", json={**heading, **fields, "results": results(failures, 0)})
    return int(answer.raise_for_status().json()["id"])


def least_seconds(http: httpx.Client, route: str) -> float:
    def once() -> float:
        started = time.perf_counter()
        http.get(route).raise_for_status()
        return time.perf_counter() - started

    return min(once() for _ in range(ROUNDS))


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, live_server(Path(folder)) as (http, _):
        upload(http, failures=0)
        routes = {
            "The gate": f"gate/?run={upload(http, FAILURES)}",
            "The list": "known-issues/?page_size=1000",
        }
        http.post("known-issues/", json=issue(0)).raise_for_status()
        with_one = {name: least_seconds(http, route) for name, route in routes.items()}
        for number in range(1, ISSUES):
            http.post("known-issues/", json=issue(number)).raise_for_status()
        with_all = {name: least_seconds(http, route) for name, route in routes.items()}
    print(f"{FAILURES:,} failures and {ISSUES} issues, against one issue; the least of {ROUNDS}")
    for name, taken in with_all.items():
        print(f"{name} takes {taken:.3f} s: {taken / with_one[name]:.2f} times, of at most {MOST_GROWTH}")
    return 0 if all(with_all[name] / with_one[name] <= MOST_GROWTH for name in routes) else 1


if __name__ == "__main__":
    sys.exit(main())
