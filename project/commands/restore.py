"""Fill an empty database from a backup."""

import argparse
from pathlib import Path

from project.bootstrap import open_database
from runners.common.terminal import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path)


def execute(arguments: argparse.Namespace) -> None:
    open_database(migrate=False)
    from project.backups import restore_backup

    rows = restore_backup(arguments.file)
    open_database()
    say(f"Restored {rows:,} rows.")
