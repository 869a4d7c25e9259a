"""The matrix and uploads at a team's size and beyond, on a real server.

It uses SQLite, or the empty PostgreSQL database in TESTS_DATABASE_URL. It needs the repository's
history, from which it takes the first release.
"""

import itertools
import os
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from benchmarks.against_release import compare_with_release, forget
from benchmarks.live_server import live_server, peak_mebibytes
from benchmarks.scale_data import report

BACKENDS, OPS, RESULTS = 12, 250, 20_000
RUNS, RESULTS_OF_OLD_RUNS = 100, 1000


def upload(http: httpx.Client, body: bytes) -> float:
    started = time.perf_counter()
    http.post("runs/", content=body).raise_for_status()
    return time.perf_counter() - started


def address(http: httpx.Client, kind: str, domain: str) -> str:
    return f"{http.base_url.join('/' if kind == 'page' else 'matrix/')}?domain={domain}"


def cold_seconds(http: httpx.Client, kind: str, *domains: str, rounds: int = 5) -> list[float]:
    """The least of each domain's times, taken in turn, with nothing remembered."""

    def once(domain: str) -> float:
        forget(http)
        return http.get(address(http, kind, domain)).raise_for_status().elapsed.total_seconds()

    return list(map(min, zip(*([once(each) for each in domains] for _ in range(rounds)), strict=True)))


def upload_cost(results: int, database: str) -> tuple[float, int]:
    """Seconds, and the growth of a fresh server's peak memory."""
    with tempfile.TemporaryDirectory() as home, live_server(Path(home), database) as (http, server):
        upload(http, report(0, f"warm{results}", OPS, OPS))
        Path(f"/proc/{server}/clear_refs").write_text("5")  # forgets the peak of its start
        before = peak_mebibytes(server)
        return upload(http, report(0, f"size{results}", OPS, results)), peak_mebibytes(server) - before


def readers_during_uploads(http: httpx.Client) -> Counter[int]:
    bodies = [report(backend, "usual", OPS, RESULTS, night=1) for backend in range(4)]
    with ThreadPoolExecutor(21) as pool:
        uploads = pool.submit(lambda: [upload(http, each) for each in bodies])

        def read(kind: str) -> list[int]:
            statuses = []
            while not uploads.done():
                statuses.append(http.get(address(http, kind, "usual")).status_code)
            return statuses

        return Counter(itertools.chain(*pool.map(read, ["page", "route"] * 10)))


def main() -> int:
    database, misses = os.environ.get("TESTS_DATABASE_URL", ""), []

    def tell(what: str, found: float, most: float) -> None:
        print(f"{what}: {found:.2f}, of at most {most}", flush=True)
        misses.append(found > most)

    print("On", "PostgreSQL" if database else "SQLite")
    compare_with_release(database, tell)
    with tempfile.TemporaryDirectory() as home, live_server(Path(home), database) as (http, _):
        for backend in range(BACKENDS):
            upload(http, report(backend, "usual", OPS, RESULTS))
            for night in range(RUNS - 1):  # smaller, or storing them would take half an hour
                upload(http, report(backend, "aged", OPS, RESULTS_OF_OLD_RUNS, night))
            upload(http, report(backend, "aged", OPS, RESULTS))
            upload(http, report(backend, "tenfold", 10 * OPS, 10 * OPS * 16))
        for kind in ("page", "route"):
            usual, aged = cold_seconds(http, kind, "usual", "aged")
            (tenfold,) = cold_seconds(http, kind, "tenfold", rounds=2)
            first, again = (http.get(address(http, kind, "usual")) for _ in range(2))
            unchanged = http.get(first.url, headers={"If-None-Match": first.headers["ETag"]})
            times = f"{usual:.2f} s, {again.elapsed.total_seconds():.2f} s the next time"
            print(f"The {kind} takes {times},", end=" ")
            print(f"and {unchanged.elapsed.total_seconds():.2f} s for a {unchanged.status_code}")
            tell(f"  with {RUNS} runs a backend, times as long", aged / usual, 1.25)
            tell("  with ten times the cells, times as long", tenfold / usual, 12)
            tell("  KB gzipped", first.num_bytes_downloaded / 1000, 150)
        statuses = readers_during_uploads(http)
        tell(
            f"Errors in {statuses.total()} answers to 20 readers during uploads",
            statuses.total() - statuses[200],
            0,
        )
    (seconds, memory), (more_seconds, more_memory) = (
        upload_cost(n, database) for n in (RESULTS, 10 * RESULTS)
    )
    print(f"An upload of {RESULTS:,} results takes {seconds:.2f} s and {memory} MiB")
    tell("  ten times as many, times as long", more_seconds / seconds, 12)
    tell("  times the memory", more_memory / memory, 12)
    return int(any(misses))


if __name__ == "__main__":
    sys.exit(main())
