"""Group the failing cases of reports by their probable cause. Needs no server."""

import argparse
import json
from itertools import chain
from pathlib import Path

import msgspec

from catalog.publishing.bug_report import bug_report
from catalog.publishing.fault_answers import fault_answer
from project.commands.importing import add_import_flags
from project.current_cases import CurrentCases, current_cases
from runners.common.terminal import say, warn
from runners.errors import CannotDo
from runners.faults.fault import Fault, largest_first
from runners.faults.grouping import faults_among
from runners.faults.nearest import nearest_passing
from runners.faults.printing import faults_as_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="REPORT", help="plain or gzipped, or JUnit XML"
    )
    parser.add_argument("--refusals", action="store_true", help="group the refused cases: what to add next")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="as the API gives them, the largest first")
    output.add_argument("--show", metavar="ID", help="print that fault as a bug report in Markdown")
    add_import_flags(parser)


def execute(arguments: argparse.Namespace) -> None:
    from project.given_files import read_files  # slow to import, and most commands do not need it

    batch = read_files(arguments.files, arguments, unnamed="unnamed")
    for warning in batch.warnings:
        warn(f"warning: {warning}")
    backends = current_cases([received.report for received in batch.reports])
    if not backends:
        raise CannotDo("These files have no results.")
    if arguments.show:
        say(_bug_report(backends, arguments.show.strip().lower()))
        return
    faults = {slug: _faults(slug, cases, refusals=arguments.refusals) for slug, cases in backends.items()}
    if arguments.json:
        answers = [fault_answer(fault) for fault in largest_first(chain(*faults.values()))]
        print(json.dumps(msgspec.to_builtins(answers), indent=2))
        return
    for slug, backend_faults in faults.items():
        ending = "is refused" if arguments.refusals else "fails"
        nothing = f"None of its {len(backends[slug]):,} cases {ending}, lowered ones aside."
        say(f"{slug}: {faults_as_text(backend_faults) if backend_faults else nothing}\n")
    if any(faults.values()):
        say("Add --show ID for a fault's bug report.")


def _faults(slug: str, cases: CurrentCases, *, refusals: bool) -> list[Fault]:
    return faults_among(slug, (tried for tried, _ in cases.values()), refusals=refusals)


def _bug_report(backends: dict[str, CurrentCases], fault_id: str) -> str:
    """Returns the bug report of the fault with this id, be it of failures or of refusals."""
    for slug, cases in backends.items():
        for fault in (*_faults(slug, cases, refusals=False), *_faults(slug, cases, refusals=True)):
            if fault.id == fault_id:
                _, report = cases[fault.example.place]
                nearest = nearest_passing(fault.example, (tried for tried, _ in cases.values()))
                return bug_report(fault, report.backend, nearest).rstrip()
    raise CannotDo(f"These files have no fault {fault_id!r}. Leave --show out to list their faults.")
