"""Google Benchmark's JSON. A timed case is no pass, since nothing checked its result."""

import re
from collections import defaultdict
from typing import Annotated, Literal

from msgspec import Meta, Struct

from catalog.formats.checking import typed
from catalog.formats.imported import UNNAMED, Catalog, Imported, ImportOptions, Measured
from catalog.formats.naming import OpFinder, case_name, timing_of
from runners.common.json_bytes import BadDocument, parse_json
from runners.documents import Result

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}
_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")


class _Measurement(Struct, frozen=True):
    name: str
    run_name: str | None = None
    run_type: Literal["iteration", "aggregate"] | None = None
    aggregate_name: str | None = None
    real_time: Annotated[float, Meta(ge=0)] | None = None
    cpu_time: float | None = None
    items_per_second: float | None = None
    bytes_per_second: float | None = None
    time_unit: Literal["ns", "us", "ms", "s"] = "ns"
    error_occurred: bool = False
    error_message: str = ""
    skipped: bool = False
    skip_message: str = ""


class _GoogleBenchmarkFile(Struct, frozen=True):
    benchmarks: list[_Measurement]


def recognises(start: str) -> bool:
    return start.startswith("{") and '"context"' in start and '"num_cpus"' in start


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    # It writes NaN for a counter's coefficient of variation, which JSON does not have.
    valid_json = re.sub(rb"(?<=: )-?(NaN|Infinity|nan|inf)\b(?=,?\s)", b"null", data)
    entries = typed(parse_json(valid_json), _GoogleBenchmarkFile).benchmarks
    names = {entry.name for entry in entries}
    by_case: dict[str, dict[str | None, list[_Measurement]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        name, statistic = _case_and_statistic(entry, names)
        by_case[name][statistic].append(entry)
    finder = OpFinder(options, catalog)
    run = Measured("benchmark", finder.domain)
    for name, found in by_case.items():
        facts = finder.facts(name)
        repeats = found[None] or found["median"] or found["mean"]
        if stopped := next((repeat for repeat in repeats if repeat.error_occurred or repeat.skipped), None):
            outcome = "error" if stopped.error_occurred else options.skips
            message = stopped.error_message or stopped.skip_message
            run.results.append(Result(case=case_name(name), outcome=outcome, message=message, **facts))
        elif repeats:
            samples = list(map(_seconds, repeats))
            work = _work(found[None][0]) if found[None] else {}
            run.timings.append(timing_of(name, facts, samples, work, summarised=not found[None]))
    return Imported(runs={UNNAMED: run})


def _case_and_statistic(entry: _Measurement, names: set[str]) -> tuple[str, str | None]:
    """Returns the entry's case, and its statistic if it is an aggregate.

    Before version 1.5, an aggregate shows only by its name's suffix, and by the others beside it.
    """
    suffixed = _AGGREGATE.fullmatch(entry.name)
    if entry.run_type == "aggregate":
        return entry.run_name or (suffixed[1] if suffixed else entry.name), entry.aggregate_name or "other"
    if entry.run_type is None and suffixed and {f"{suffixed[1]}_stddev", f"{suffixed[1]}_RMS"} & names:
        return suffixed[1], suffixed[2]
    return entry.name, None


def _seconds(entry: _Measurement) -> float:
    if entry.real_time is None:
        raise BadDocument(f"benchmark {entry.name[:200]}", "it has no real_time.")
    return entry.real_time * _SECONDS[entry.time_unit]


def _work(entry: _Measurement) -> dict[str, float]:
    """Returns the size and the bytes of one iteration.

    Its rates are over processor time, unless its name says that it asked otherwise.
    """
    by_the_clock = {"real_time", "manual_time"} & set(entry.name.split("/"))
    seconds = ((entry.real_time if by_the_clock else entry.cpu_time) or 0) * _SECONDS[entry.time_unit]
    return {"size": (entry.items_per_second or 0) * seconds, "bytes": (entry.bytes_per_second or 0) * seconds}
