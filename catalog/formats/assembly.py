"""Reads the files of one import, and makes of them the documents that any client could have sent."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from catalog.formats.checking import check_domain, check_slug, typed_and_printable
from catalog.formats.declaration import ReceivedDeclaration, read_declaration
from catalog.formats.domain import DomainDocument
from catalog.formats.imported import UNNAMED, Catalog, ImportOptions, Measured, slugs_meant
from catalog.formats.naming import made_unique
from catalog.formats.registry import FORMATS, recognised
from catalog.formats.report import ReceivedReport, read_report
from runners.common.json_bytes import BadDocument
from runners.documents import FORMAT, BackendInfo, Declaration, Report, Result, Timing, count_outcomes

T = TypeVar("T")
Named = TypeVar("Named", Result, Timing)

_OWN_FIELDS = ("key", "shard", "shards", "attempt", "branch", "base_branch", "base_revision", "partial")
_EXAMPLES = 5


@dataclass
class Batch:
    """The documents that one import gives, with what its answer reports."""

    formats: list[str] = field(default_factory=list)
    domains: dict[str, DomainDocument] = field(default_factory=dict)
    declarations: dict[str, ReceivedDeclaration] = field(default_factory=dict)
    reports: list[ReceivedReport] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    unmapped: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_options(query: Mapping[str, Sequence[str]]) -> ImportOptions:
    """Reads an import's parameters, given every value of each.

    An empty one is a shell variable that was not set.
    """
    given: dict[str, Any] = {name: [value for value in values if value] for name, values in query.items()}
    given = {name: values if name == "pattern" else values[-1] for name, values in given.items() if values}
    if "/" in given.get("shard", ""):
        given["shard"], _, given["shards"] = given["shard"].partition("/")
    if "started_at" in given:
        given["started_at"] = given["started_at"].replace(" ", "+")  # a plus that nobody escaped
    options = typed_and_printable(given, ImportOptions, from_text=True)
    if options.backend:
        check_slug("backend", options.backend)
    if options.domain:
        check_domain("domain", options.domain)
    return options


def assemble(
    files: Sequence[tuple[str, bytes]],
    format_name: str | None,
    options: ImportOptions,
    catalog: Catalog,
    now: datetime,
) -> Batch:
    """Reads each file, given as its name and content.

    Files with results for one backend and suite make one run.
    """
    batch = Batch()
    parts: dict[tuple[str, str], list[Measured]] = defaultdict(list)
    for name, data in files:
        try:
            batch.formats.append(format_name or recognised(data))
            imported = FORMATS[batch.formats[-1]].read(data, options, catalog)
            for slug, declaration in _by_slug(imported.declarations, options).items():
                if slug in batch.declarations:
                    raise BadDocument("backend", f"another of the files declares {slug} too.")
                batch.declarations[slug] = _checked(declaration, options)
            for slug, run in _by_slug(imported.runs, options).items():
                parts[slug, options.suite or run.suite].append(run)
        except BadDocument as problem:
            raise problem.within(name) from None
        batch.domains |= imported.domains
        batch.counts.update(imported.counts or _declared_counts(imported.declarations, options))
        batch.warnings += imported.warnings
    for (slug, suite), runs in parts.items():
        _add_report(batch, _report(slug, suite, runs, options), now)
    if batch.unmapped:
        more = ", …" if len(batch.unmapped) > _EXAMPLES else ""
        batch.warnings.append(
            f"{len(batch.unmapped):,} case(s) belong to no op. They are kept, and count in no cell: "
            f"{', '.join(batch.unmapped[:_EXAMPLES])}{more}"
        )
    return batch


def _add_report(batch: Batch, report: Report, now: datetime) -> None:
    """Checks the report as if a client had sent it, and adds it with its counts."""
    document = msgspec.json.decode(msgspec.json.encode(report))
    if report.base_revision is None:  # the same file must keep the digest that earlier releases gave it
        del document["base_revision"]
    batch.reports.append(read_report(document, now))
    batch.counts.update(count_outcomes(report.results))
    if report.timings:
        batch.counts["timings"] += len(report.timings)
    batch.unmapped += [result.case for result in report.results if not result.op]
    batch.unmapped += [timing.case for timing in report.timings if not timing.op]


def _by_slug(found: Mapping[str, T], options: ImportOptions) -> Mapping[str, T]:
    """Keeps what the options choose among a file's backends, under the slug that it is stored as."""
    is_choice = len(found) > 1 or (bool(found) and UNNAMED not in found and bool(options.column))
    wanted = options.column or options.backend
    if is_choice and wanted:
        chosen = slugs_meant(found, wanted)
        if len(chosen) != 1:
            raise BadDocument("column", f"choose one of the file's backends: {', '.join(found)}.")
        found = {chosen[0]: found[chosen[0]]}
    if UNNAMED in found and not options.backend:
        raise BadDocument("backend", "required, because the file does not name its own.")
    return {options.backend or slug: document for slug, document in found.items()}


def _checked(declaration: Declaration, options: ImportOptions) -> ReceivedDeclaration:
    described = replace(
        declaration,
        version=options.version or declaration.version,
        device=options.device or declaration.device,
        complete=options.complete,
    )
    return read_declaration(msgspec.json.decode(msgspec.json.encode(described)))


def _declared_counts(declarations: Mapping[str, Declaration], options: ImportOptions) -> Counter[str]:
    """Counts the ops by whether all their entries, some or none are supported."""
    said: dict[tuple[str, str, str], set[bool | str]] = defaultdict(set)
    for slug, declaration in _by_slug(declarations, options).items():
        for opset in declaration.opsets:
            for entry in opset.entries():
                said[slug, opset.domain, entry.name].add(entry.supported)
    return Counter(map(_declared_state, said.values()))


def _declared_state(supports: set[bool | str]) -> str:
    if supports == {True}:
        return "full"
    return "none" if supports == {False} else "partial"


def _report(slug: str, suite: str, runs: Sequence[Measured], options: ImportOptions) -> Report:
    """Joins several files' parts of one run into a report, in which no case's name repeats."""
    first = runs[0]

    def joined(entries: Sequence[tuple[Measured, Named]]) -> list[Named]:
        names = made_unique(entry.case for _, entry in entries)
        return [
            replace(
                entry, case=name, domain=entry.domain or (None if run.domain == first.domain else run.domain)
            )
            for name, (run, entry) in zip(names, entries, strict=True)
        ]

    return Report(
        format=FORMAT,
        backend=BackendInfo(slug=slug, version=options.version, device=options.device or first.device),
        suite=suite,
        domain=first.domain,
        revision=options.revision or first.revision,
        started_at=options.started_at or first.started_at,
        results=joined([(run, result) for run in runs for result in run.results]),
        timings=joined([(run, timing) for run in runs for timing in run.timings]),
        **{name: getattr(options, name) for name in _OWN_FIELDS},
    )
