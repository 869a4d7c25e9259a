"""Send reports to the server at OPMATRIX_URL."""

import argparse
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from runners.commands import flags
from runners.errors import CannotDo
from runners.json_bytes import BadDocument, parse_json, unzipped
from runners.terminal import counts_line, say, warn

if TYPE_CHECKING:
    from runners.client import Client


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a report, plain or gzipped")
    parser.add_argument(
        "--backend", type=flags.slug, metavar="SLUG", help="the column, in place of the report's"
    )
    flags.add_report_flags(parser)


def execute(arguments: argparse.Namespace) -> None:
    client = connect()
    problems = []
    for path in arguments.files:
        try:
            send(client, _with_fields(path, arguments), str(path))
        except (CannotDo, BadDocument, OSError) as problem:
            problems.append(f"{path}: {problem}")
    if problems:
        raise CannotDo("\n".join(problems))


def connect() -> "Client":
    try:
        from runners.client import Client  # late: measuring alone must work without httpx
    except ModuleNotFoundError as error:
        raise CannotDo(f"Talking to a server needs the {error.name} package.") from error
    return Client.from_environment()


def send(client: "Client", report: bytes, label: str) -> None:
    receipt = client.upload(report)
    say(f"{label}: stored. Its run has {counts_line(receipt['counts']) or 'no cases'}.\n{receipt['url']}")
    for warning in receipt["warnings"]:
        warn(f"warning: {warning}")


def _with_fields(path: Path, arguments: argparse.Namespace) -> bytes:
    """Edits the plain JSON, so that fields which only a newer server knows travel too."""
    report = parse_json(unzipped(path.read_bytes()))
    report |= flags.report_fields(arguments, report)
    if arguments.backend:
        described = report.get("backend")
        report["backend"] = {**(described if isinstance(described, dict) else {}), "slug": arguments.backend}
    if not (report.get("key") or report.get("started_at")):
        # With one or the other, the server knows a retry from a new run.
        report["started_at"] = datetime.now(UTC)
    return msgspec.json.encode(report)
