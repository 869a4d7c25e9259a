"""The front page against that of the first release, on the same data. `benchmarks.scale` runs it."""

import itertools
import secrets
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from benchmarks.live_server import ROOT, live_server, peak_mebibytes
from benchmarks.scale_data import declaration, irregular_report, report

RELEASE = "6aad35e"
USUAL_BACKENDS, USUAL_OPS, RESULTS = 12, 250, 20_000
LARGE_BACKENDS, LARGE_OPS = 17, 3000

Tell = Callable[[str, float, float], None]  # what was measured, its value, and the most that it may be

_nights = itertools.count()


def compare_with_release(database_url: str, tell: Tell) -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        _usual_size([Path(folder), ROOT], database_url, tell)
        _large_size([Path(folder), ROOT], database_url, tell)


def seconds(http: httpx.Client, address: str) -> float:
    return http.get(http.base_url.join(address)).raise_for_status().elapsed.total_seconds()


def forget(http: httpx.Client) -> None:
    """Any change of the data makes the server drop all that it has worked out."""
    http.post("runs/", content=report(0, "other", 1, 1, next(_nights))).raise_for_status()


def _usual_size(checkouts: Sequence[Path], database_url: str, tell: Tell) -> None:
    with ExitStack() as stack:
        servers = []
        for checkout in checkouts:
            home, database = stack.enter_context(_storage(database_url))
            http, _ = stack.enter_context(live_server(home, database, checkout))
            for backend in range(USUAL_BACKENDS):
                http.post("runs/", content=report(backend, "usual", USUAL_OPS, RESULTS)).raise_for_status()
            servers.append(http)
        rounds = [[_page_after_upload(http, "usual") for http in servers] for _ in range(9)]
        then, now = map(min, zip(*rounds, strict=True))
        print(f"At {USUAL_BACKENDS} x {USUAL_OPS} the page takes {now:.2f} s, and took {then:.2f} s")
        tell("  times as long", now / then, 1 / 5)
        _, later = _next_requests(servers[-1], "usual")
        _tell_shares(later, now, tell)


def _large_size(checkouts: Sequence[Path], database_url: str, tell: Tell) -> None:
    """Each first page is a new process's, which has not even read the declarations."""
    measured = []
    for checkout in checkouts:
        with _storage(database_url) as (home, database):
            with live_server(home, database, checkout) as (http, _):
                for backend in range(LARGE_BACKENDS):
                    http.post(
                        "runs/", content=irregular_report(backend, "large", LARGE_OPS)
                    ).raise_for_status()
                    declared = declaration(backend, "large", LARGE_OPS)
                    http.put(f"backends/large-{backend}/declaration/", content=declared).raise_for_status()
            with live_server(home, database, checkout) as (http, server):
                seconds(http, "/jobs/")  # imports the views
                first, memory = seconds(http, "/?domain=large"), peak_mebibytes(server)
                measured.append((first, memory, seconds(http, "/findings/?domain=large")))
                if checkout == ROOT:
                    findings = http.get("findings/?domain=large").json()["count"]
                    after_upload, later = _next_requests(http, "large")
    (then, old_memory, old_findings), (now, memory, new_findings) = measured
    print(
        f"At {LARGE_BACKENDS} x {LARGE_OPS:,}, with {findings:,} findings, the page takes {now:.2f} s",
        end=" ",
    )
    print(f"and {memory} MiB, and took {then:.1f} s and {old_memory} MiB")
    print(f"  Findings then takes {new_findings:.2f} s, and took {old_findings:.1f} s")
    tell("  times as long", now / then, 1 / 10)
    tell("  times the memory", memory / old_memory, 1 / 2)
    _tell_shares(later, now, tell)
    print(f"  After an upload, that process takes {after_upload:.2f} s for the page")


def _tell_shares(later: Mapping[str, float], first_page: float, tell: Tell) -> None:
    for what, time in later.items():
        tell(f"  {what} takes {time:.2f} s; of the first page", time / first_page, 1 / 5)


def _page_after_upload(http: httpx.Client, domain: str) -> float:
    forget(http)
    return seconds(http, f"/?domain={domain}")


def _next_requests(http: httpx.Client, domain: str) -> tuple[float, dict[str, float]]:
    """Seconds for the page after an upload, and for each request that is new after it. The least of five."""
    addresses = {
        "page 2": f"/?domain={domain}&page=2",
        "a type": f"/?domain={domain}&dtype=float16",
        "an opset": f"/?domain={domain}&opset=13",
        "a query": f"/?domain={domain}&query=op1 any:buggy",
        "a badge": f"/badges/{domain}-1.svg",
    }
    rounds = [
        [_page_after_upload(http, domain), *(seconds(http, address) for address in addresses.values())]
        for _ in range(5)
    ]
    first, *others = map(min, zip(*rounds, strict=True))
    return first, dict(zip(addresses, others, strict=True))


@contextmanager
def _storage(database_url: str) -> Iterator[tuple[Path, str]]:
    """A home, and on PostgreSQL a database of its own beside the given one."""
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
