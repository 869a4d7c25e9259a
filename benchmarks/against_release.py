"""Times the front page against the first release's, on the same data. `benchmarks.scale` runs it."""

import itertools
import secrets
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import httpx

from benchmarks.live_server import ROOT, live_server, peak_mebibytes
from benchmarks.scale_data import declaration, irregular_report, report

RELEASE = "6aad35e"
USUAL_BACKENDS, USUAL_OPS, RESULTS = 12, 250, 20_000
LARGE_BACKENDS, LARGE_OPS = 17, 3000

CheckLimit = Callable[[str, float, float], None]  # what was measured, its value, and the most that it may be

_FIRST_PAGE = "the first page"
_nights = itertools.count()


def compare_with_release(database_url: str, check_limit: CheckLimit) -> None:
    with tempfile.TemporaryDirectory() as folder:
        unpack_release(folder)
        _compare_at_usual_size(Path(folder), database_url, check_limit)
        _compare_at_large_size(Path(folder), database_url, check_limit)


def unpack_release(folder: str) -> None:
    """Writes the first release's source into the folder, from git's history."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)


def page_seconds(http: httpx.Client, address: str) -> float:
    return http.get(http.base_url.join(address)).raise_for_status().elapsed.total_seconds()


def drop_caches(http: httpx.Client) -> None:
    """Uploads a tiny run, because any change of the data makes the server drop all that it has worked out."""
    http.post("runs/", content=report(0, "other", 1, 1, next(_nights))).raise_for_status()


def _compare_at_usual_size(release: Path, database_url: str, check_limit: CheckLimit) -> None:
    """Compares the two releases on a team's usual data. Each first page follows an upload."""
    with ExitStack() as stack:
        servers = []
        for checkout in (release, ROOT):
            home, database = stack.enter_context(_storage(database_url))
            http, _ = stack.enter_context(live_server(home, database, checkout))
            for backend in range(USUAL_BACKENDS):
                http.post("runs/", content=report(backend, "usual", USUAL_OPS, RESULTS)).raise_for_status()
            servers.append(http)
        old, new = servers
        old_times = []
        visits = []
        for _ in range(9):
            drop_caches(old)
            old_times.append(page_seconds(old, "/?domain=usual"))
            drop_caches(new)
            visits.append(_visit(new, "usual"))
    then = min(old_times)
    now = min(visit[_FIRST_PAGE] for visit in visits)
    print(f"At {USUAL_BACKENDS} x {USUAL_OPS} the page takes {now:.2f} s, and took {then:.2f} s")
    check_limit("  times as long", now / then, 1 / 5)
    _check_later_requests(visits, check_limit)


def _compare_at_large_size(release: Path, database_url: str, check_limit: CheckLimit) -> None:
    """Compares time and memory on large data.

    Each first page is a new process's, which has not even read the declarations.
    """
    with _storage(database_url) as (home, database):
        _load_large(home, database, release)
        with live_server(home, database, release) as (http, server):
            page_seconds(http, "/jobs/")  # imports the views
            then = page_seconds(http, "/?domain=large")
            old_memory = peak_mebibytes(server)
            old_findings = page_seconds(http, "/findings/?domain=large")
    with _storage(database_url) as (home, database):
        _load_large(home, database, ROOT)
        visits = []
        for _ in range(7):
            with live_server(home, database) as (http, server):
                page_seconds(http, "/jobs/")
                visits.append(_visit(http, "large"))
                memory = peak_mebibytes(server)
                new_findings = page_seconds(http, "/findings/?domain=large")
                findings = http.get("findings/?domain=large").json()["count"]
                drop_caches(http)
                after_upload = page_seconds(http, "/?domain=large")
    now = median(visit[_FIRST_PAGE] for visit in visits)
    print(f"At {LARGE_BACKENDS} x {LARGE_OPS:,}, with {findings:,} findings:")
    print(f"  the page takes {now:.2f} s and {memory} MiB, and took {then:.1f} s and {old_memory} MiB")
    print(f"  Findings then takes {new_findings:.2f} s, and took {old_findings:.1f} s")
    print(f"  after an upload, the page takes {after_upload:.2f} s")
    check_limit("  times as long", now / then, 1 / 10)
    check_limit("  times the memory", memory / old_memory, 1 / 2)
    _check_later_requests(visits, check_limit)


def _load_large(home: Path, database_url: str, checkout: Path) -> None:
    with live_server(home, database_url, checkout) as (http, _):
        for backend in range(LARGE_BACKENDS):
            http.post("runs/", content=irregular_report(backend, "large", LARGE_OPS)).raise_for_status()
            declared = declaration(backend, "large", LARGE_OPS)
            http.put(f"backends/large-{backend}/declaration/", content=declared).raise_for_status()


def _visit(http: httpx.Client, domain: str) -> dict[str, float]:
    """Returns the seconds of a first page, and of the requests that a reader may make next."""
    addresses = {
        _FIRST_PAGE: f"/?domain={domain}",
        "page 2": f"/?domain={domain}&page=2",
        "a type": f"/?domain={domain}&dtype=float16",
        "an opset": f"/?domain={domain}&opset=13",
        "a query": f"/?domain={domain}&query=op1 any:buggy",
        "a badge": f"/badges/{domain}-1.svg",
    }
    return {what: page_seconds(http, address) for what, address in addresses.items()}


def _check_later_requests(visits: Sequence[Mapping[str, float]], check_limit: CheckLimit) -> None:
    """Holds each later request against the first page of its own visit, as a shared host's speed drifts."""
    for what in visits[0]:
        if what != _FIRST_PAGE:
            time = median(visit[what] for visit in visits)
            share = median(visit[what] / visit[_FIRST_PAGE] for visit in visits)
            check_limit(f"  {what} takes {time:.2f} s; of the first page", share, 1 / 5)


@contextmanager
def _storage(database_url: str) -> Iterator[tuple[Path, str]]:
    """Yields a new home and a database's URL. On PostgreSQL that is a new database beside the given one."""
    with tempfile.TemporaryDirectory() as home:
        if not database_url:
            yield Path(home), ""
            return
        import psycopg

        name = f"benchmark_{secrets.token_hex(4)}"
        with psycopg.connect(database_url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
            try:
                yield Path(home), urlsplit(database_url)._replace(path=f"/{name}").geturl()
            finally:
                connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
