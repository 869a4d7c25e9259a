"""Times uploads over HTTP against Django's `bulk_create` of the same results into SQLite."""

import json
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import django
import httpx
from django.conf import settings
from django.db import connection, models, transaction

from benchmarks.live_server import live_server
from benchmarks.scale_data import TYPES

RESULTS = 20_000
ROUNDS = 7
MOST_FIRST, MOST_LATER = 2, 0.5  # times the baseline
MOST_BYTES = 100_000


def results(night: int) -> list[dict[str, Any]]:
    """Returns results for 250 ops in 8 types, of which 5% fail. Each night another 1% have changed."""

    def result(index: int) -> dict[str, Any]:
        op = f"Op{index // 80}"
        dtype = TYPES[index // 10 % 8]
        fails = index % 20 == 7
        if index % 100 < night:
            fails = not fails
        message = ""
        if fails:
            message = f"Output 0 at [{index % 97}]: expected {index / 7:.6f}, got {index / 3:.6f}"
        facts = {"op": op, "version": 13, "dtype": dtype, "outcome": "fail" if fails else "pass"}
        return {"case": f"test_{op.lower()}_{dtype}_{index}", **facts, "message": message}

    return list(map(result, range(RESULTS)))


def baseline_table(folder: Path) -> Any:
    """Makes a table with one row a result, seven columns and one index, and returns its model."""
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "baseline.sqlite3"}
    settings.configure(
        DATABASES={"default": database | {"OPTIONS": {"init_command": "PRAGMA journal_mode=WAL"}}}
    )
    django.setup()
    fields: dict[str, Any] = {
        name: models.TextField() for name in ("case", "op", "dtype", "outcome", "message")
    }
    fields |= {"version": models.IntegerField(), "run": models.IntegerField(db_index=True)}
    row = type(
        "Row",
        (models.Model,),
        {**fields, "__module__": __name__, "Meta": type("Meta", (), {"app_label": "b"})},
    )
    with connection.schema_editor() as editor:
        editor.create_model(row)
    return row


def bytes_beyond_reports(home: Path) -> int:
    """Returns the size of the server's database, less that of the compressed reports in it."""
    with closing(sqlite3.connect(home / "opmatrix.sqlite3")) as database:
        pages = database.execute("PRAGMA page_count").fetchone()[0]
        size = database.execute("PRAGMA page_size").fetchone()[0]
        reports = database.execute("SELECT total(length(report)) FROM catalog_upload").fetchone()[0]
    return int(pages * size - reports)


def rounds(home: Path, http: httpx.Client) -> list[tuple[float, ...]]:
    """Returns for each round the seconds of the baseline and of two uploads, and the bytes added."""
    row = baseline_table(home)

    def upload(slug: str, night: int) -> float:
        heading = {"format": 1, "backend": {"slug": slug}, "suite": "nightly", "domain": "com.acme"}
        body = json.dumps({**heading, "revision": f"r{night}", "results": results(night)}).encode()
        started = time.perf_counter()
        http.post("runs/", content=body).raise_for_status()
        return time.perf_counter() - started

    def one_round(number: int) -> tuple[float, ...]:
        same = results(0)
        started = time.perf_counter()
        with transaction.atomic():
            row.objects.bulk_create(row(run=number, **result) for result in same)
        baseline = time.perf_counter() - started
        first = upload(f"b{number}", 0)
        size = bytes_beyond_reports(home)
        later = upload(f"b{number}", 1)
        return baseline, first, later, bytes_beyond_reports(home) - size

    return list(map(one_round, range(1 + ROUNDS)))[1:]  # the first warms both sides up


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, live_server(Path(folder)) as (http, _):
        measured = rounds(Path(folder), http)
    baseline, first, later, grown = map(statistics.median, zip(*measured, strict=True))
    print(f"{RESULTS:,} results, median of {ROUNDS} rounds. bulk_create takes {baseline:.3f} s")
    print(f"A first upload takes {first:.3f} s: {first / baseline:.2f} times, of at most {MOST_FIRST}")
    print(
        f"A later one, 1% changed, takes {later:.3f} s: {later / baseline:.2f} times, of at most {MOST_LATER}"
    )
    print(f"It adds {grown / 1000:.0f} KB beyond its compressed report, of at most {MOST_BYTES // 1000}")
    is_met = first / baseline <= MOST_FIRST and later / baseline <= MOST_LATER and grown <= MOST_BYTES
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
