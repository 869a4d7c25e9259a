"""Cases and their counts as frames, under the same filters, so that a cell and its list of cases agree."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
from django.db.models import Case, F, QuerySet, Value, When
from django.db.models.functions import Coalesce

from catalog.models import CaseResult, Op, OpVersion, Tally
from catalog.queries.filters import Filters
from catalog.rules.cells import Cell, Lowering
from catalog.rules.declared import Form
from catalog.rules.versions import speaks_for_opset

Versions = Mapping[int, Sequence[Form]]  # by op id, oldest first

_COLUMNS = (
    *("id", "slug", "op_id", "version", "opset", "dtype", "computed_as", "lowered", "outcome", "reason"),
    *("measured_on", "current_version", "lowering_needs", "constants", "count"),
)


def versions_of(ops: QuerySet[Op]) -> Versions:
    """An op that the catalog has no versions of has those that its cases name."""
    versions: dict[int, list[Form]] = defaultdict(list)
    for op_id, *form in OpVersion.objects.filter(op__in=ops).values_list("op_id", *Form._fields):
        versions[op_id].append(Form(*form))
    named = Tally.objects.filter(op__in=ops.filter(versions=None), version__isnull=False)
    for op_id, since in named.values_list("op_id", "version").distinct().order_by("version"):
        versions[op_id].append(Form(since or 0))
    return versions


def evidence_frame(
    rows: QuerySet[Tally] | QuerySet[CaseResult], filters: Filters, versions: Versions
) -> pd.DataFrame:
    if filters.dtype:
        rows = rows.filter(dtype=filters.dtype)
    if filters.suite:
        rows = rows.filter(state__suite=filters.suite)
    described: QuerySet[Any] = rows.annotate(
        slug=F("state__backend__slug"),
        measured_on=Coalesce("partial_run__backend_version", "state__base_run__backend_version", Value("")),
        current_version=Coalesce("state__backend__latest_run__backend_version", Value("")),
        # Decoding JSON for every row would take longer than the rest of the query.
        lowering_needs=Case(When(lowered=True, then="needs")),
        **({"count": Value(1)} if rows.model is CaseResult else {}),
    )
    frame = pd.DataFrame(list(described.values_list(*_COLUMNS)), columns=_COLUMNS, dtype=object)
    frame = frame.astype({"lowered": bool, "count": int})
    return frame if filters.opset is None else _at_opset(frame, filters.opset, versions)


def _at_opset(frame: pd.DataFrame, opset: int, versions: Versions) -> pd.DataFrame:
    numbers = {op_id: [version.since for version in each] for op_id, each in versions.items()}
    facts = zip(frame["op_id"], frame["version"], frame["opset"], frame["reason"], strict=True)
    speaks = [
        speaks_for_opset(
            opset,
            numbers.get(op_id, ()),
            version=version,
            stamp=stamp,
            stamp_refused=reason in ("opset", "stamp"),
        )
        for op_id, version, stamp, reason in facts
    ]
    return frame[pd.Series(speaks, index=frame.index, dtype=bool)]


def cells_by(frame: pd.DataFrame, row: str) -> dict[tuple[Any, str], Cell]:
    """A cell for each value of the column `row` and each backend's slug. Lowered cases never count."""
    cases = frame[~frame["lowered"]]
    lowered = frame[frame["lowered"]]
    outcomes, lowered_outcomes = _outcomes(cases, row), _outcomes(lowered, row)

    def collect(
        subset: pd.DataFrame, describe: Callable[[pd.DataFrame], Any]
    ) -> Callable[[Any], tuple[Any, ...]]:
        found: dict[tuple[Any, str], set[Any]] = defaultdict(set)
        for value, slug, fact in zip(subset[row], subset["slug"], describe(subset), strict=True):
            found[value, slug].add(fact)
        return lambda key: tuple(sorted(found.get(key, ())))

    tried = cases[cases["outcome"] != "skipped"]
    dated = tried[(tried["measured_on"] != "") & (tried["current_version"] != "")]
    versions = collect(tried[tried["version"].notna()], lambda each: each["version"])
    emulated = collect(
        tried[tried["computed_as"] != ""], lambda each: each["dtype"] + " as " + each["computed_as"]
    )
    older = collect(dated[dated["measured_on"] != dated["current_version"]], lambda each: each["measured_on"])
    reasons = collect(tried[tried["outcome"] == "unsupported"], lambda each: each["reason"])
    passed = lowered[lowered["outcome"] == "pass"].explode("lowering_needs").dropna(subset="lowering_needs")
    needs = collect(passed, lambda each: each["lowering_needs"])
    constants = _constants_needed(tried, row)
    return {
        key: Cell(
            outcomes.get(key, {}),
            versions(key),
            emulated(key),
            older(key),
            reasons(key),
            Lowering(lowered_outcomes.get(key, {}), needs(key)),
            constants.get(key, ()),
        )
        for key in outcomes | lowered_outcomes
    }


def _constants_needed(tried: pd.DataFrame, row: str) -> dict[tuple[Any, str], tuple[str, ...]]:
    """The versions that pass only where an input is a constant, and were also tried with it fed."""
    passes: dict[tuple[Any, str, int], set[str]] = defaultdict(set)
    fed = set()
    facts = tried[[row, "slug", "version", "outcome", "constants"]].dropna().drop_duplicates()
    for value, slug, version, outcome, constants in facts.itertuples(index=False, name=None):
        if outcome == "pass":
            passes[value, slug, version].add(constants)
        elif not constants:
            fed.add((value, slug, version))
    versions: dict[tuple[Any, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for value, slug, version in sorted(fed & passes.keys()):
        if fewest := min(passes[value, slug, version], key=lambda each: (len(each), each)):
            versions[value, slug][fewest].append(str(version))
    return {
        key: tuple(
            f"version {', '.join(numbers)} only with constant {names}" for names, numbers in each.items()
        )
        for key, each in versions.items()
    }


def _outcomes(cases: pd.DataFrame, row: str) -> dict[tuple[Any, str], dict[str, int]]:
    outcomes: dict[tuple[Any, str], dict[str, int]] = defaultdict(dict)
    sums = cases.groupby([row, "slug", "outcome"], as_index=False)[["count"]].sum()
    for value, slug, outcome, count in sums.itertuples(index=False, name=None):
        outcomes[value, slug][outcome] = count
    return outcomes
