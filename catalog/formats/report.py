"""Opmatrix's own report: checks one that arrives, and reads those that were stored."""

import gzip
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from operator import attrgetter
from typing import Any

import msgspec

from catalog.formats.checking import CONTROL, DOMAIN, DOMAIN_RULE, check_format, check_slug, typed
from runners.common.json_bytes import BadDocument
from runners.documents import DEFAULT_DOMAIN, BackendInfo, Report, Result, Timing

SECTIONS = ("results", "determinism", "fast_math", "timings")
CLOCK_SLACK = timedelta(hours=1)

_EARLIEST_START = datetime(1970, 1, 1, tzinfo=UTC)
_SHORTEST_SAMPLE, _LONGEST_SAMPLE = 1e-30, 1e9  # seconds. Ratios and rates of others would overflow


@dataclass(frozen=True)
class ReceivedReport:
    """A report that has been checked."""

    report: Report
    compressed: bytes  # every field that was sent, known to us or not
    digest: str  # of the content, whatever its spacing or order of keys
    warnings: list[str]


class _StoredTiming(Timing, frozen=True, kw_only=True):
    cpu_starved: Any = False


class _StoredReport(Report, frozen=True, kw_only=True):
    """A report as it may be stored: a field that an earlier release did not know may have any value."""

    base_revision: Any = None
    timings: list[_StoredTiming] = msgspec.field(default_factory=list)  # type: ignore[assignment]


def read_report(document: dict[str, Any], now: datetime) -> ReceivedReport:
    """Checks a report that was sent, or raises BadDocument."""
    check_format(document.get("format"))
    report = typed(document, Report)
    _check_heading(report, now)
    _check_names(report)
    _check_cases_are_unique(report)
    _check_samples(report)
    canonical = msgspec.json.encode(document, order="sorted")
    compressed = gzip.compress(canonical, compresslevel=5)
    return ReceivedReport(
        report, compressed, hashlib.sha256(canonical).hexdigest(), _unknown_fields(document)
    )


def stored_report(compressed: bytes) -> Report:
    """Decodes a stored report.

    Every report ever accepted must pass here, so `Report` may be loosened and never tightened.
    """
    return msgspec.json.decode(gzip.decompress(compressed), type=_StoredReport)


def merged_document(shards: Sequence[bytes]) -> dict[str, Any]:
    """Returns a run's stored shards as one report."""
    parts: list[dict[str, Any]] = [msgspec.json.decode(gzip.decompress(shard)) for shard in shards]
    attempt_of = [part.get("attempt", 1) for part in parts for _ in part.get("results", ())]
    merged, *others = parts
    for other in others:
        domain = other.get("domain") or DEFAULT_DOMAIN
        same_domain = domain == (merged.get("domain") or DEFAULT_DOMAIN)
        for section in filter(other.get, SECTIONS):
            merged.setdefault(section, []).extend(
                entry if same_domain or entry.get("domain") else {**entry, "domain": domain}
                for entry in other[section]
            )
    if others and "results" in merged:  # of a case in two shards, the higher attempt's stands
        ranked = sorted(zip(attempt_of, merged["results"], strict=True), key=lambda pair: pair[0])
        merged["results"] = list({result["case"]: result for _, result in ranked}.values())
    if others and len(shards) == merged["shards"]:
        merged |= {"shard": 1, "shards": 1}
    return merged


def _check_heading(report: Report, now: datetime) -> None:
    check_slug("backend.slug", report.backend.slug)
    if report.shard > report.shards:
        raise BadDocument("shard", f"{report.shard} is more than shards, which is {report.shards}.")
    if report.shards > 1 and not report.key:
        raise BadDocument("key", "required when there are several shards, to put them together.")
    if report.started_at and report.started_at > now + CLOCK_SLACK:
        raise BadDocument("started_at", "more than an hour ahead of the server's clock.")
    if report.started_at and report.started_at < _EARLIEST_START:
        raise BadDocument("started_at", "before 1970. Leave it out if it is not known.")
    if not any(getattr(report, section) for section in SECTIONS):
        raise BadDocument("results", "the report has nothing in it: no results, and no other section.")


def _check_names(report: Report) -> None:
    """Refuses control characters in names, and malformed domains.

    Names end up in addresses, commands and PostgreSQL, none of which takes control characters.
    """
    for place, texts in _names(report):
        if CONTROL.search("".join(filter(None, texts))):
            index = next(index for index, text in enumerate(texts) if CONTROL.search(text or ""))
            raise BadDocument(place.format(index), "holds a control character, such as a line break.")
        if place.endswith("domain"):
            for domain in filter(None, dict.fromkeys(texts)):
                if not DOMAIN.fullmatch(domain):
                    raise BadDocument(place.format(texts.index(domain)), DOMAIN_RULE)


def _names(report: Report) -> Iterator[tuple[str, list[str | None]]]:
    """Yields each place that holds names, with `{}` for an index, and the texts that stand there."""
    for name in ("key", "suite", "domain", "revision", "branch", "base_branch", "base_revision"):
        yield name, [getattr(report, name)]
    for name in ("version", "device", "runner"):
        yield f"backend.{name}", [getattr(report.backend, name)]
    for section in SECTIONS:
        entries = getattr(report, section)
        for name in ("case", "op", "domain", "dtype", "computed_as"):
            if entries and hasattr(entries[0], name):
                yield f"{section}[{{}}].{name}", list(map(attrgetter(name), entries))
    all_types = map(attrgetter("types"), report.results)
    yield "results[{}].types", ["".join([*types, *types.values()]) if types else "" for types in all_types]
    for name in ("needs", "constants", "features"):
        yield f"results[{{}}].{name}", list(map("".join, map(attrgetter(name), report.results)))


def _check_cases_are_unique(report: Report) -> None:
    for section in ("results", "timings"):
        first_seen: dict[str, int] = {}
        entries = getattr(report, section)
        if len({entry.case for entry in entries}) == len(entries):
            continue
        for index, entry in enumerate(entries):
            first = first_seen.setdefault(entry.case, index)
            if first != index:
                problem = f"{entry.case!r} is named twice; {section}[{first}] has it too."
                raise BadDocument(f"{section}[{index}].case", problem)


def _check_samples(report: Report) -> None:
    for index, timing in enumerate(report.timings):
        for seconds in filter(None, timing.samples):
            if not _SHORTEST_SAMPLE <= seconds <= _LONGEST_SAMPLE:
                raise BadDocument(f"timings[{index}].samples", f"no run takes {seconds:g} seconds.")


def _unknown_fields(document: dict[str, Any]) -> list[str]:
    """Returns a warning that names the unknown fields, if there are any.

    They are kept, for a newer client's sake, but a misspelt `partial` or `lowered` changes the matrix.
    """
    levels: Iterable[tuple[str, Iterable[str], type[msgspec.Struct]]] = (
        ("", document, Report),
        ("backend.", document["backend"], BackendInfo),
        ("results[].", set().union(*document.get("results", ())), Result),
    )
    unknown = [
        f"{prefix}{name[:100]}"
        for prefix, names, struct in levels
        for name in sorted(set(names) - set(struct.__struct_encode_fields__))
    ]
    return [f"Unknown fields, kept in the report but not used: {', '.join(unknown[:20])}."] if unknown else []
