"""The flags that `faults` and `site` share, for files of other formats."""

import argparse

from runners.commands import flags


def add_import_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("for JUnit and other files that are not Opmatrix's reports").add_argument
    add("--backend", type=flags.slug, metavar="SLUG", help="whose they are")
    add("--version", help="of the backend")
    add("--suite", help="default: the format's own")
    add("--domain", help="of their ops")
    add("--pattern", action="append", help="from a test's name to its op, as in 'test_{op}_{dtype}'; repeats")
    add("--skips", choices=("skipped", "unsupported"), help="what a skipped test means")
