"""Send reports, declarations or files of other formats to the server at OPMATRIX_URL."""

import argparse
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from runners.commands import flags
from runners.commands.sending import (
    Printer,
    Sent,
    connect,
    gate_runs,
    send_declaration,
    send_report,
    warn_if_without_branch,
    warn_of,
)
from runners.common.json_bytes import BadDocument, parse_json, unzipped
from runners.common.terminal import counts_line, say, warn
from runners.documents import lone_upload_key
from runners.errors import CannotDo

if TYPE_CHECKING:
    from runners.fleet.client import Client

_IMPORT_FLAGS = (
    "backend",
    "suite",
    "domain",
    "version",
    "device",
    "pattern",
    "skips",
    "column",
    "opset",
    "complete",
    "partial",
)
_OURS = ("report", "declaration")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="plain or gzipped")
    add("--format", help="report, declaration, or an import format; default: told from the content")
    add("--backend", type=flags.slug, metavar="SLUG", help="the column, in place of the file's")
    add("--gate", action="store_true", help="print a summary in Markdown, and exit 1 if a pass was lost")
    add("--timings", action="store_true", help="with --gate: a slower case fails it too")
    add("--findings", action="store_true", help="with --gate: a new finding fails it too")
    flags.add_report_flags(parser)
    add = parser.add_argument_group("for imports").add_argument
    add("--suite", help="default: the format's own")
    add("--domain", help="of its ops")
    add("--version", help="of the backend")
    add("--device", help="what the backend ran on")
    add("--pattern", action="append", help="from a test's name to its op, as in 'test_{op}_{dtype}'; repeats")
    add("--skips", choices=("skipped", "unsupported"), help="what a skipped test means")
    add("--partial", action="store_true", help="it has only some of the suite's tests")
    add("--column", help="which backend to take from a file that has several")
    add("--opset", type=int, help="the newest that a table speaks of")
    add("--complete", action="store_true", help="an op that a table leaves out is unsupported")


def execute(arguments: argparse.Namespace) -> None:
    for option in ("timings", "findings"):
        if getattr(arguments, option) and not arguments.gate:
            raise CannotDo(f"--{option} is an option of the gate. Add --gate.")
    client = connect()
    tell = warn if arguments.gate else say  # a gate's summary has standard output to itself
    runs = []
    foreign = []
    problems = []
    for path in arguments.files:
        try:
            content = unzipped(path.read_bytes())
            kind = arguments.format or recognised_document(content)
            if kind in _OURS:
                runs += _send_ours(client, kind, content, str(path), arguments, tell)
            else:
                foreign.append((path.name, content))
        except (CannotDo, BadDocument, OSError) as problem:
            problems.append(f"{path}: {problem}")
    # They make one run together, so without one of them its tests would seem to have vanished.
    if foreign and not problems:
        runs += _import(client, foreign, arguments, tell)
    if problems:
        if foreign:
            problems.append("The files of other formats were not sent.")
        raise CannotDo("\n".join(problems))
    if arguments.gate:
        gate_runs(client, runs, timings=arguments.timings, findings=arguments.findings)


def recognised_document(content: bytes) -> str | None:
    """Tells a report from a declaration. None for any other format."""
    if not re.match(rb"(\xef\xbb\xbf)?\s*\{", content) or b'"format"' not in content:
        return None
    document = parse_json(content)
    if "format" not in document:
        return None
    return "declaration" if document.keys() & {"opsets", "target"} else "report"


def _send_ours(
    client: "Client", kind: str, content: bytes, label: str, arguments: argparse.Namespace, tell: Printer
) -> list[Sent]:
    if kind == "report":
        return send_report(client, _with_fields(parse_json(content), arguments), label, tell)
    if not arguments.backend:
        raise CannotDo("A declaration does not name its backend. Give it with --backend.")
    send_declaration(client, arguments.backend, content, flags.report_fields(arguments, {}), tell)
    return []


def _import(
    client: "Client", files: list[tuple[str, bytes]], arguments: argparse.Namespace, tell: Printer
) -> list[Sent]:
    options = {name: value for name in _IMPORT_FLAGS if (value := getattr(arguments, name))}
    options |= flags.report_fields(arguments, {})
    warn_if_without_branch(options, is_gated=arguments.gate)
    if options.get("shards", 1) == 1:
        options.setdefault("key", lone_upload_key())
    receipt = client.import_files(arguments.format or "auto", files, options)
    made = ", ".join([*receipt["backends"], *receipt["domains"]])
    fate = f"imported as {made}, with {counts_line(receipt['counts'])}" if made else "nothing was stored"
    tell(f"Read {len(files)} file(s) of {', '.join(receipt['formats'])}: {fate}.")
    for run in receipt["runs"]:
        tell(f"{client.url}/runs/{run}/")
    warn_of(receipt["warnings"])
    return [Sent(run, receipt["overtaken"]) for run in receipt["runs"]]


def _with_fields(report: dict[str, Any], arguments: argparse.Namespace) -> bytes:
    """Returns the report with the fields that flags and CI give.

    It edits the plain JSON, so that fields which only a newer server knows travel too.
    """
    report |= flags.report_fields(arguments, report)
    warn_if_without_branch(report, is_gated=arguments.gate)
    report |= {name: value for name in ("suite", "domain", "partial") if (value := getattr(arguments, name))}
    flagged = {"slug": arguments.backend, "version": arguments.version, "device": arguments.device}
    if about := {name: value for name, value in flagged.items() if value}:
        described = report.get("backend")
        report["backend"] = (described if isinstance(described, dict) else {}) | about
    if not (report.get("key") or report.get("started_at")):
        # With one or the other, the server knows a retry from a new run.
        report["started_at"] = datetime.now(UTC)
    return msgspec.json.encode(report)
