"""Write the whole database to one file, which SQLite and PostgreSQL can both restore."""

import argparse
from pathlib import Path

from project.bootstrap import open_database
from runners.common.terminal import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)


def execute(arguments: argparse.Namespace) -> None:
    open_database(migrate=False)  # a backup is often taken just before an upgrade
    from project.backups import write_backup

    say(f"Wrote {write_backup(arguments.file):,} rows to {arguments.file}.")
