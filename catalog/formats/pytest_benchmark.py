"""pytest-benchmark's JSON. A saved file has statistics alone, unless it was made with its data."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from catalog.formats.checking import typed
from catalog.formats.imported import UNNAMED, Catalog, Imported, ImportOptions, Measured
from catalog.formats.naming import OpFinder, timing_of
from runners.common.json_bytes import parse_json

_Seconds = Annotated[float, Meta(ge=0)]
_MOST_SAMPLES = 1000  # it takes tens of thousands of a quick test


class _Statistics(Struct, frozen=True):
    median: _Seconds
    rounds: int | None = None
    data: list[_Seconds | str] = []

    @property
    def samples(self) -> list[float]:
        """None of a list that someone has cut short, whose median would be another."""
        numbers = [each for each in self.data if not isinstance(each, str)]
        return numbers if len(numbers) == (self.rounds or len(self.data)) else []


class _Benchmark(Struct, frozen=True):
    name: str
    stats: _Statistics
    fullname: str = ""
    params: dict[str, Any] | None = None
    extra_info: dict[str, Any] = {}


class _Commit(Struct, frozen=True):
    id: str | None = None


class _File(Struct, frozen=True):
    benchmarks: list[_Benchmark]
    commit_info: _Commit = field(default_factory=_Commit)


def recognises(start: str) -> bool:
    return start.startswith("{") and any(
        f'"{key}"' in start for key in ("machine_info", "commit_info", "fullname")
    )


def read(data: bytes, options: ImportOptions, catalog: Catalog) -> Imported:
    file, finder = typed(parse_json(data), _File), OpFinder(options, catalog)
    timings = [
        timing_of(
            each.fullname or each.name,
            finder.facts(each.name, each.fullname.rpartition("::")[0], (each.params or {}) | each.extra_info),
            _thinned(each.stats.samples) or [each.stats.median],
            each.extra_info,
            summarised=not each.stats.samples,
        )
        for each in file.benchmarks
    ]
    revision = None if file.commit_info.id in ("unversioned", "unknown") else file.commit_info.id
    return Imported(runs={UNNAMED: Measured("benchmark", finder.domain, timings=timings, revision=revision)})


def _thinned(samples: list[float]) -> list[float]:
    """Evenly spaced ranks, which keep the median and the spread."""
    if len(samples) <= _MOST_SAMPLES:
        return samples
    ranked = sorted(samples)
    return [ranked[(2 * index + 1) * len(ranked) // (2 * _MOST_SAMPLES)] for index in range(_MOST_SAMPLES)]
