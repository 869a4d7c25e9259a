"""Reads the files that `faults` and `site` are given, with no server and no database."""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from catalog.formats.assembly import Batch, assemble, read_options
from catalog.formats.declaration import ReceivedDeclaration, read_declaration
from catalog.formats.imported import DomainNames
from catalog.formats.registry import recognised
from catalog.formats.report import ReceivedReport, read_report
from runners.commands.upload import recognised_document
from runners.common.dtypes import is_container
from runners.common.json_bytes import BadDocument, parse_json, unzipped
from runners.errors import CannotDo

_IMPORT_FLAGS = ("backend", "suite", "domain", "version", "pattern", "skips")


@dataclass
class _SortedFiles:
    """The given files, by kind."""

    reports: list[ReceivedReport] = field(default_factory=list)
    declarations: list[ReceivedDeclaration] = field(default_factory=list)
    imports: list[tuple[str, bytes]] = field(default_factory=list)  # of other formats, by name and content
    import_formats: set[str] = field(default_factory=set)


def read_files(paths: Sequence[Path], arguments: argparse.Namespace, unnamed: str | None = None) -> Batch:
    """Returns the reports, oldest first, and the declarations that the files hold.

    Every report counts, whatever its branch. Without --backend, a JUnit file is of the backend `unnamed`.
    """
    now = datetime.now(UTC)
    files = _sort_by_kind(paths, now)
    slugs = {received.report.backend.slug for received in files.reports}
    flags = _import_flags(arguments)
    if not files.imports:
        is_backend_used = bool(files.declarations) or arguments.backend in slugs
        for name in flags:
            if name != "backend" or not is_backend_used:
                raise CannotDo(f"--{name} is for imported files. A report gives its own.")
    if unnamed and files.import_formats == {"junit"}:
        flags.setdefault("backend", [unnamed])
    try:
        batch = assemble(files.imports, None, read_options(flags), _onnx_names, now)
    except BadDocument as problem:
        hint = "" if "backend" in flags else " If the file names no backend, give it with --backend."
        raise CannotDo(f"{problem}{hint}") from None
    batch.reports = sorted([*files.reports, *batch.reports], key=lambda received: _order(received, now))
    if files.declarations:
        if len(files.declarations) > 1 or not (arguments.backend or len(slugs) == 1):
            raise CannotDo("A declaration does not name its backend. Give one at most, with --backend.")
        batch.declarations[arguments.backend or slugs.pop()] = files.declarations[0]
    return batch


def _sort_by_kind(paths: Sequence[Path], now: datetime) -> _SortedFiles:
    """Reads each file once, and checks those that are reports or declarations."""
    files = _SortedFiles()
    for path in dict.fromkeys(paths):
        try:
            content = unzipped(path.read_bytes())
            kind = recognised_document(content)
            if kind == "report":
                files.reports.append(read_report(_without_branches(parse_json(content)), now))
            elif kind == "declaration":
                files.declarations.append(read_declaration(parse_json(content)))
            else:
                files.import_formats.add(_format_of(content))
                files.imports.append((path.name, content))
        except BadDocument as problem:
            raise CannotDo(f"{path}: {problem}") from None
    return files


def _format_of(content: bytes) -> str:
    try:
        return recognised(content)
    except BadDocument:
        raise BadDocument("format", "not a report, and not clearly a file that Opmatrix imports.") from None


def _without_branches(report: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in report.items() if name not in ("branch", "base_branch")}


def _order(received: ReceivedReport, now: datetime) -> tuple[datetime, int]:
    return received.report.started_at or now, received.report.attempt


def _import_flags(arguments: argparse.Namespace) -> dict[str, list[str]]:
    """Returns the flags that were given, in the form of an import's query string."""
    given = {name: value for name in _IMPORT_FLAGS if (value := getattr(arguments, name))}
    return {name: value if isinstance(value, list) else [value] for name, value in given.items()}


@cache
def _onnx_names(domain: str) -> DomainNames:
    """Returns the names of a domain's ops and types, as a new server's catalog has them."""
    from onnx import defs

    from runners.common.onnx_types import domain_name, leading_parameters, type_name

    schemas = [
        schema for schema in defs.get_all_schemas_with_history() if domain_name(schema.domain) == domain
    ]
    dtypes = {type_name(name) for schema in schemas for name in leading_parameters(schema)[0].types}
    ops = {schema.name: schema.name for schema in schemas}
    return DomainNames(ops, [dtype for dtype in dtypes if not is_container(dtype)], curated=bool(schemas))
