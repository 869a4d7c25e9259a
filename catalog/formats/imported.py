"""What a format's reader is given besides the file, and what it makes of the file."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Annotated, Literal

from msgspec import Meta, Struct

from catalog.formats.checking import slug_from
from catalog.formats.domain import DomainDocument
from runners.documents import Declaration, Label, Number, Result, ShardNumber, Timing

UNNAMED = ""  # the backend of a file that does not name its own


class ImportOptions(Struct, frozen=True, forbid_unknown_fields=True):
    """The parameters of an import. Those from `key` on are the report's own fields."""

    backend: Label | None = None
    domain: Label | None = None
    version: Label | None = None  # of the backend
    device: Label | None = None
    suite: Label | None = None
    pattern: Annotated[list[Label], Meta(max_length=20)] = []
    skips: Literal["skipped", "unsupported"] = "skipped"
    column: Label | None = None  # of a file that has several backends
    opset: Number | None = None  # the newest that a table speaks of
    complete: bool = False
    key: Label | None = None
    shard: ShardNumber = 1
    shards: ShardNumber = 1
    attempt: Annotated[int, Meta(ge=1, le=2**53)] = 1
    revision: Label | None = None
    branch: Label | None = None
    base_branch: Label | None = None
    base_revision: Label | None = None
    started_at: Annotated[datetime, Meta(tz=True)] | None = None
    partial: bool = False


def slugs_meant(slugs: Iterable[str], wanted: str | None) -> list[str]:
    """Returns the slugs that a name may mean.

    `cuda` means ggml-cuda, unless there is one of just that name.
    """
    name = slug_from(wanted or "")
    alike = [slug for slug in slugs if name and f"-{slug}".endswith(f"-{name}")]
    return [name] if name in alike else alike


def folded(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


@dataclass(frozen=True)
class DomainNames:
    """What a reader needs to know of a domain: the names of its ops and types."""

    ops: Mapping[str, str] = field(default_factory=dict)  # from each name and alias
    dtypes: Collection[str] = ()
    curated: bool = False

    @cached_property
    def _by_folded(self) -> Mapping[str, set[str]]:
        found: dict[str, set[str]] = {}
        for name, op in self.ops.items():
            found.setdefault(folded(name), set()).add(op)
        return found

    def op_spelt(self, spelling: str) -> str | None:
        """Returns the op that a spelling means. `reduce_sum` is ReduceSum, unless two ops could be meant."""
        alike = self._by_folded.get(folded(spelling), ())
        return self.ops.get(spelling) or (next(iter(alike)) if len(alike) == 1 else None)


Catalog = Callable[[str], DomainNames]


@dataclass(frozen=True)
class Measured:
    """A run, or one file's part of it. Its cases' names may repeat."""

    suite: str
    domain: str
    results: list[Result] = field(default_factory=list)
    timings: list[Timing] = field(default_factory=list)
    device: str | None = None
    revision: str | None = None
    started_at: datetime | None = None


@dataclass(frozen=True)
class Imported:
    """All that one file gives."""

    domains: dict[str, DomainDocument] = field(default_factory=dict)
    declarations: dict[str, Declaration] = field(default_factory=dict)  # by slug
    runs: dict[str, Measured] = field(default_factory=dict)  # by slug
    counts: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
