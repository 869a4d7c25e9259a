"""Write a static site, of some reports or else of the database. Needs no server."""

import argparse
import gc
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from project.bootstrap import open_database
from project.commands.importing import add_import_flags
from project.site_folder import check_folder, write_folder
from runners.common.home import home_folder
from runners.common.json_bytes import BadDocument
from runners.common.terminal import ProgressBar, say, warn
from runners.errors import CannotDo

if TYPE_CHECKING:
    from catalog.formats.assembly import Batch

_ALLOCATIONS_BETWEEN_COLLECTIONS = 500_000  # at Python's default, collecting takes a sixth of the time


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", type=Path, metavar="REPORT", help="plain or gzipped; or any import"
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="new, empty, or an earlier site"
    )
    add_import_flags(parser)


def execute(arguments: argparse.Namespace) -> None:
    from project.given_files import read_files  # slow to import, and most commands do not need it

    check_folder(arguments.out)
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    if not arguments.files:
        if not (os.environ.get("OPMATRIX_DATABASE_URL") or (home_folder() / "opmatrix.sqlite3").exists()):
            raise CannotDo("Name some reports. There is no database to publish instead.")
        open_database()
        _write(arguments.out)
        return
    warn(f"Reading {len(arguments.files)} file(s).")
    batch = read_files(arguments.files, arguments)
    with tempfile.TemporaryDirectory(prefix="opmatrix-") as home:
        os.environ |= {"OPMATRIX_HOME": home, "OPMATRIX_DATABASE_URL": ""}
        open_database()
        _store(batch)
        _write(arguments.out)


def _store(batch: "Batch") -> None:
    """Stores the files' contents as an import would. Raises CannotDo if a run lacks a shard."""
    from catalog import imports
    from catalog.formats.imported import ImportOptions
    from catalog.models import Run
    from catalog.onnx.loader import load_onnx_catalog

    load_onnx_catalog()
    try:
        stored = imports.store(batch, ImportOptions(), "site")
    except BadDocument as problem:
        raise CannotDo(f"The files do not go together. {problem}") from None
    for warning in stored.warnings:
        warn(f"warning: {warning}")
    for run in Run.objects.all():
        if not run.complete:
            raise CannotDo(
                f"Of {run.suite} on {run.backend}, {run.shards_in} of {run.shards} shards were given."
            )


def _write(folder: Path) -> None:
    """Writes the site of the open database."""
    from catalog.site.writing import site_files

    count = write_folder(folder, site_files(ProgressBar("Pages").show))
    say(f"Wrote {count:,} files. Open {folder / 'index.html'}")
