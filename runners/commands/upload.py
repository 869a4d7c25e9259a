"""Send reports, declarations or files of other formats to the server at OPMATRIX_URL."""

import argparse
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from runners.commands import flags
from runners.errors import CannotDo
from runners.json_bytes import BadDocument, parse_json, unzipped
from runners.terminal import counts_line, say, warn

if TYPE_CHECKING:
    from runners.client import Client

_FORMAT_BY_KEY = {"opsets": "declaration", "magic_number": "spirv-grammar", "profiles": "vulkan-profile"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="plain or gzipped")
    add("--format", help="report, declaration, or an import format; default: told from the content")
    add("--backend", type=flags.slug, metavar="SLUG", help="the column, in place of the file's")
    add("--domain", help="for an import: the domain of its ops")
    add("--version", help="for an import: the backend's version")
    flags.add_report_flags(parser)


def execute(arguments: argparse.Namespace) -> None:
    client = connect()
    problems = []
    for path in arguments.files:
        try:
            _send_file(client, path, arguments)
        except (CannotDo, BadDocument, OSError) as problem:
            problems.append(f"{path}: {problem}")
    if problems:
        raise CannotDo("\n".join(problems))


def connect(*, to_write: bool = True) -> "Client":
    try:
        from runners.client import Client  # late: measuring alone must work without httpx
    except ModuleNotFoundError as error:
        raise CannotDo(f"Talking to a server needs the {error.name} package.") from error
    return Client.from_environment(to_write=to_write)


def send(client: "Client", report: bytes, label: str) -> None:
    receipt = client.upload(report)
    say(f"{label}: stored. Its run has {counts_line(receipt['counts']) or 'no cases'}.\n{receipt['url']}")
    _warn_of(receipt["warnings"])


def send_declaration(client: "Client", slug: str, declaration: bytes, fields: Mapping[str, Any]) -> None:
    if not _is_held_back(fields):
        _warn_of(client.declare(slug, declaration)["warnings"])
        say(f"{slug}: declared.\n{client.url}/backends/{slug}/")


def _send_file(client: "Client", path: Path, arguments: argparse.Namespace) -> None:
    content = unzipped(path.read_bytes())
    format_name = arguments.format or _recognised(parse_json(content))
    fields = flags.report_fields(arguments, {})
    if format_name == "report":
        send(client, _with_fields(parse_json(content), arguments), str(path))
    elif format_name == "declaration":
        if not arguments.backend:
            raise CannotDo("A declaration does not name its backend. Give it with --backend.")
        send_declaration(client, arguments.backend, content, fields)
    elif not _is_held_back(fields):
        options = {
            name: value for name in ("backend", "domain", "version") if (value := getattr(arguments, name))
        }
        receipt = client.import_file(format_name, content, options)
        made = ", ".join([*receipt["backends"], *receipt["domains"]])
        say(f"{path}: imported as {made}, with {counts_line(receipt['counts'])}.")
        _warn_of(receipt["warnings"])


def _recognised(document: Mapping[str, Any]) -> str:
    return next((name for key, name in _FORMAT_BY_KEY.items() if key in document), "report")


def _is_held_back(fields: Mapping[str, Any]) -> bool:
    """Only runs have branches. Anything else would change the matrix for everyone."""
    if fields.get("base_branch"):
        warn("warning: Not sent, because this is a pull request, and the matrix would follow it at once.")
    return bool(fields.get("base_branch"))


def _warn_of(warnings: Iterable[str]) -> None:
    for warning in warnings:
        warn(f"warning: {warning}")


def _with_fields(report: dict[str, Any], arguments: argparse.Namespace) -> bytes:
    """Edits the plain JSON, so that fields which only a newer server knows travel too."""
    report |= flags.report_fields(arguments, report)
    if arguments.backend:
        described = report.get("backend")
        report["backend"] = {**(described if isinstance(described, dict) else {}), "slug": arguments.backend}
    if not (report.get("key") or report.get("started_at")):
        # With one or the other, the server knows a retry from a new run.
        report["started_at"] = datetime.now(UTC)
    return msgspec.json.encode(report)
