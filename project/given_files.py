"""Reads the files that `faults` and `site` are given, with no server and no database."""

import argparse
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from catalog.formats.assembly import Batch, assemble, read_options
from catalog.formats.declaration import read_declaration
from catalog.formats.imported import DomainNames
from catalog.formats.registry import recognised
from catalog.formats.report import ReceivedReport, read_report
from runners.commands.upload import recognised_document
from runners.common.dtypes import is_container
from runners.common.json_bytes import BadDocument, parse_json, unzipped
from runners.errors import CannotDo

_IMPORT_FLAGS = ("backend", "suite", "domain", "version", "pattern", "skips")


def read_files(paths: Sequence[Path], arguments: argparse.Namespace, unnamed: str | None = None) -> Batch:
    """The reports come oldest first, and each counts whatever its branch.

    Without --backend, a JUnit file is of the backend `unnamed`.
    """
    now = datetime.now(UTC)
    reports, declarations, foreign, formats = [], [], [], set()
    for path in dict.fromkeys(paths):
        try:
            content = unzipped(path.read_bytes())
            kind = recognised_document(content)
            if kind == "report":
                reports.append(read_report(_of_no_branch(parse_json(content)), now))
            elif kind == "declaration":
                declarations.append(read_declaration(parse_json(content)))
            else:
                formats.add(_format_of(content))
                foreign.append((path.name, content))
        except BadDocument as problem:
            raise CannotDo(f"{path}: {problem}") from None
    slugs = {received.report.backend.slug for received in reports}
    flags = _import_flags(arguments)
    idle = [name for name in flags if name != "backend" or not (declarations or arguments.backend in slugs)]
    if idle and not foreign:
        raise CannotDo(f"--{idle[0]} is for imported files. A report gives its own.")
    if unnamed and formats == {"junit"}:
        flags.setdefault("backend", [unnamed])
    try:
        batch = assemble(foreign, None, read_options(flags), _onnx_names, now)
    except BadDocument as problem:
        hint = "" if "backend" in flags else " If the file names no backend, give it with --backend."
        raise CannotDo(f"{problem}{hint}") from None
    batch.reports = sorted([*reports, *batch.reports], key=lambda received: _order(received, now))
    if declarations:
        if len(declarations) > 1 or not (arguments.backend or len(slugs) == 1):
            raise CannotDo("A declaration does not name its backend. Give one at most, with --backend.")
        batch.declarations[arguments.backend or slugs.pop()] = declarations[0]
    return batch


def _format_of(content: bytes) -> str:
    try:
        return recognised(content)
    except BadDocument:
        raise BadDocument("format", "not a report, and not clearly a file that Opmatrix imports.") from None


def _of_no_branch(report: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in report.items() if name not in ("branch", "base_branch")}


def _order(received: ReceivedReport, now: datetime) -> tuple[datetime, int]:
    return received.report.started_at or now, received.report.attempt


def _import_flags(arguments: argparse.Namespace) -> dict[str, list[str]]:
    given = {name: value for name in _IMPORT_FLAGS if (value := getattr(arguments, name))}
    return {name: value if isinstance(value, list) else [value] for name, value in given.items()}


@cache
def _onnx_names(domain: str) -> DomainNames:
    """As a new server's catalog has them."""
    from onnx import defs

    from runners.common.onnx_types import domain_name, leading_parameters, type_name

    schemas = [
        schema for schema in defs.get_all_schemas_with_history() if domain_name(schema.domain) == domain
    ]
    dtypes = {type_name(name) for schema in schemas for name in leading_parameters(schema)[0].types}
    ops = {schema.name: schema.name for schema in schemas}
    return DomainNames(ops, [dtype for dtype in dtypes if not is_container(dtype)], curated=bool(schemas))
