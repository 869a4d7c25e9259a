"""pytest-benchmark's JSON. A saved file has statistics alone, unless it was made with its data."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from catalog.formats.checking import typed
from catalog.formats.imported import UNNAMED, Catalog, Imported, ImportOptions, Measured
from catalog.formats.naming import OpFinder, timing_of
from runners.common.json_bytes import parse_json
from runners.documents import Timing

_Seconds = Annotated[float, Meta(ge=0)]
_MOST_SAMPLES = 1000  # it takes tens of thousands of a quick test


class _Statistics(Struct, frozen=True):
    median: _Seconds
    rounds: int | None = None
    data: list[_Seconds | str] = []

    @property
    def samples(self) -> list[float]:
        """Its times, or none if someone has cut the list short, since its median would be another."""
        numbers = [sample for sample in self.data if not isinstance(sample, str)]
        return numbers if len(numbers) == (self.rounds or len(self.data)) else []


class _Benchmark(Struct, frozen=True):
    name: str
    stats: _Statistics
    fullname: str = ""
    params: dict[str, Any] | None = None
    extra_info: dict[str, Any] = {}


class _CommitInfo(Struct, frozen=True):
    id: str | None = None


class _PytestBenchmarkFile(Struct, frozen=True):
    benchmarks: list[_Benchmark]
    commit_info: _CommitInfo = field(default_factory=_CommitInfo)


def recognises(start: str) -> bool:
    return start.startswith("{") and any(
        f'"{key}"' in start for key in ("machine_info", "commit_info", "fullname")
    )


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    file = typed(parse_json(data), _PytestBenchmarkFile)
    finder = OpFinder(options, catalog)
    timings = [_timing(benchmark, finder) for benchmark in file.benchmarks]
    revision = None if file.commit_info.id in ("unversioned", "unknown") else file.commit_info.id
    return Imported(runs={UNNAMED: Measured("benchmark", finder.domain, timings=timings, revision=revision)})


def _timing(benchmark: _Benchmark, finder: OpFinder) -> Timing:
    owner = benchmark.fullname.rpartition("::")[0]
    properties = (benchmark.params or {}) | benchmark.extra_info
    samples = benchmark.stats.samples
    return timing_of(
        benchmark.fullname or benchmark.name,
        finder.facts(benchmark.name, owner, properties),
        _thinned(samples) or [benchmark.stats.median],
        benchmark.extra_info,
        summarised=not samples,
    )


def _thinned(samples: list[float]) -> list[float]:
    """Keeps a limited number of samples, at evenly spaced ranks, which keeps the median and the spread."""
    if len(samples) <= _MOST_SAMPLES:
        return samples
    ranked = sorted(samples)
    return [ranked[(2 * index + 1) * len(ranked) // (2 * _MOST_SAMPLES)] for index in range(_MOST_SAMPLES)]
