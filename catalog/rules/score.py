"""Which pairs a domain has, and a backend's score over them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from catalog.rules.declared import CatalogVersion
from catalog.rules.support import RUNNING, SUPPORTS, ShownSupport, Support, combined
from catalog.rules.versions import version_in_force
from runners.common.dtypes import SCORED_ONNX_DTYPES, dtype_order

NO_TYPE = ""  # of a case that names none


@dataclass(frozen=True)
class Score:
    """How many of a domain's pairs have each support on one backend."""

    counts: Mapping[Support, int]  # for each of SUPPORTS, in that order
    unit: Literal["pairs", "ops"] = "pairs"
    references: int = 0  # of the untested ones: they run, and are what other backends are held against

    @classmethod
    def of(cls, counts: Counter[Support], unit: Literal["pairs", "ops"] = "pairs") -> "Score":
        return cls({support: counts[support] for support in SUPPORTS}, unit)

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    @property
    def runs(self) -> int:
        """How many run, which is the headline figure."""
        return sum(self.counts[support] for support in RUNNING)

    @property
    def caveats(self) -> dict[Support, int]:
        """The limits and bugs among those that run."""
        return {support: self.counts[support] for support in RUNNING[1:] if self.counts[support]}

    @property
    def shown_counts(self) -> dict[ShownSupport, int]:
        """The counts, with the references apart from the other untested ones."""
        counts: dict[ShownSupport, int] = {support: self.counts[support] for support in SUPPORTS[:-1]}
        return counts | {"reference": self.references, "untested": self.counts["untested"] - self.references}

    @property
    def mostly_untested(self) -> bool:
        return 2 * self.shown_counts["untested"] > self.total


@lru_cache(maxsize=4096)
def listed_types(forms: tuple[CatalogVersion, ...], opset: int | None) -> frozenset[str] | None:
    """Returns the types of the version that the opset selects, or without an opset those of all versions.

    None means that the opset lacks or deprecates the op.
    """
    if forms and opset is not None:
        in_force = version_in_force((form.since for form in forms), opset)
        forms = tuple(form for form in forms if form.since == in_force and not form.deprecated)
        if not forms:
            return None
    return frozenset(dtype for form in forms for dtype in form.dtypes)


def exists(forms: Sequence[CatalogVersion], dtype: str, opset: int | None) -> bool:
    """False for an op that the opset lacks, or that cannot take the type. Such an op is not untested."""
    listed = listed_types(tuple(forms), opset)
    return listed is not None and (not dtype or not listed or dtype in listed)


def scored_types(listed: Collection[str], named: Collection[str], *, is_onnx: bool) -> tuple[str, ...]:
    """Returns the types with which an op makes a pair. With none, the op counts once, for all its cases.

    `listed` are the catalog's types for the op. Where it has none, they are those that results have `named`.
    """
    if not listed:
        types = set(named)
    elif is_onnx:
        types = set(listed).intersection(SCORED_ONNX_DTYPES)
    else:
        types = set(listed)
    return tuple(sorted(types, key=dtype_order))


def scored_supports(types: Sequence[str], supports: Mapping[str, Support]) -> list[Support]:
    """Returns what one op adds to a score. `types` are its scored types, and `supports` go by type."""
    if not types:
        return [combined(supports.values())]
    return [supports.get(dtype, "untested") for dtype in types]
