"""Times the matrix and uploads at a team's size and beyond, on a real server.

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

from benchmarks.against_release import CheckLimit, compare_with_release, drop_caches
from benchmarks.live_server import live_server, peak_mebibytes
from benchmarks.scale_data import report

BACKENDS, OPS, RESULTS = 12, 250, 20_000
RUNS, RESULTS_OF_OLD_RUNS = 100, 1000


def upload(http: httpx.Client, body: bytes) -> float:
    """Uploads a report, and returns the seconds that it took."""
    started = time.perf_counter()
    http.post("runs/", content=body).raise_for_status()
    return time.perf_counter() - started


def address(http: httpx.Client, kind: str, domain: str) -> str:
    """Returns the address of a domain's matrix, as a "page" or as the API's "route"."""
    return f"{http.base_url.join('/' if kind == 'page' else 'matrix/')}?domain={domain}"


def cold_seconds(http: httpx.Client, kind: str, *domains: str, rounds: int = 5) -> list[float]:
    """Returns the least of each domain's times, taken in turn, with nothing cached."""

    def once(domain: str) -> float:
        drop_caches(http)
        return http.get(address(http, kind, domain)).raise_for_status().elapsed.total_seconds()

    times_by_round = [[once(domain) for domain in domains] for _ in range(rounds)]
    return [min(times) for times in zip(*times_by_round, strict=True)]


def upload_cost(results: int, database: str) -> tuple[float, int]:
    """Returns the seconds of an upload, and by how many MiB it raises a fresh server's peak memory."""
    with tempfile.TemporaryDirectory() as home, live_server(Path(home), database) as (http, server):
        upload(http, report(0, f"warm{results}", OPS, OPS))
        Path(f"/proc/{server}/clear_refs").write_text("5")  # forgets the peak of its start
        before = peak_mebibytes(server)
        seconds = upload(http, report(0, f"size{results}", OPS, results))
        return seconds, peak_mebibytes(server) - before


def readers_during_uploads(http: httpx.Client) -> Counter[int]:
    """Counts the statuses that 20 readers get while four runs are uploaded."""
    bodies = [report(backend, "usual", OPS, RESULTS, night=1) for backend in range(4)]
    with ThreadPoolExecutor(21) as pool:
        uploads = pool.submit(lambda: [upload(http, body) for body in bodies])

        def read(kind: str) -> list[int]:
            statuses = []
            while not uploads.done():
                statuses.append(http.get(address(http, kind, "usual")).status_code)
            return statuses

        return Counter(itertools.chain(*pool.map(read, ["page", "route"] * 10)))


def load_domains(http: httpx.Client) -> None:
    """Uploads three domains: a usual one, the same with a long history, and one with ten times the ops."""
    for backend in range(BACKENDS):
        upload(http, report(backend, "usual", OPS, RESULTS))
        for night in range(RUNS - 1):  # smaller, or storing them would take half an hour
            upload(http, report(backend, "aged", OPS, RESULTS_OF_OLD_RUNS, night))
        upload(http, report(backend, "aged", OPS, RESULTS))
        upload(http, report(backend, "tenfold", 10 * OPS, 10 * OPS * 16))


def measure_matrix(http: httpx.Client, kind: str, check_limit: CheckLimit) -> None:
    """Times the matrix's "page" or "route" in each of the three domains."""
    usual, aged = cold_seconds(http, kind, "usual", "aged")
    (tenfold,) = cold_seconds(http, kind, "tenfold", rounds=2)
    first = http.get(address(http, kind, "usual"))
    again = http.get(address(http, kind, "usual"))
    unchanged = http.get(first.url, headers={"If-None-Match": first.headers["ETag"]})
    print(
        f"The {kind} takes {usual:.2f} s, {again.elapsed.total_seconds():.2f} s the next time, "
        f"and {unchanged.elapsed.total_seconds():.2f} s for a {unchanged.status_code}"
    )
    check_limit(f"  with {RUNS} runs a backend, times as long", aged / usual, 1.25)
    check_limit("  with ten times the cells, times as long", tenfold / usual, 12)
    check_limit("  KB gzipped", first.num_bytes_downloaded / 1000, 150)


def measure_uploads(database: str, check_limit: CheckLimit) -> None:
    """Holds an upload's time and memory against those of one that is ten times as large."""
    seconds, memory = upload_cost(RESULTS, database)
    more_seconds, more_memory = upload_cost(10 * RESULTS, database)
    print(f"An upload of {RESULTS:,} results takes {seconds:.2f} s and {memory} MiB")
    check_limit("  ten times as many, times as long", more_seconds / seconds, 12)
    check_limit("  times the memory", more_memory / memory, 12)


def main() -> int:
    database = os.environ.get("TESTS_DATABASE_URL", "")
    missed = []

    def check_limit(what: str, found: float, most: float) -> None:
        print(f"{what}: {found:.2f}, of at most {most}", flush=True)
        if found > most:
            missed.append(what)

    print("On", "PostgreSQL" if database else "SQLite")
    compare_with_release(database, check_limit)
    with tempfile.TemporaryDirectory() as home, live_server(Path(home), database) as (http, _):
        load_domains(http)
        for kind in ("page", "route"):
            measure_matrix(http, kind, check_limit)
        statuses = readers_during_uploads(http)
        errors = statuses.total() - statuses[200]
        check_limit(f"Errors in {statuses.total()} answers to 20 readers during uploads", errors, 0)
    measure_uploads(database, check_limit)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
