"""The words of a support page, for its HTML and its Markdown alike."""

from catalog.publishing.cell_words import catches_of, type_name
from catalog.queries.support_tables import SupportRow, SupportTable
from catalog.rules.pairs import FAILURE, SOME_FORMS_REFUSED
from catalog.rules.score import Score
from runners.dtypes import dtype_order
from runners.faults.wording import listed

EXPLANATION = (
    "Measured is what test cases showed, by the op's main type. Declared is what the backend says of itself, "
    "and is no evidence. A range of opsets is that of the op's versions, and a type holds in those of them "
    "that allow it."
)


def limits_of(row: SupportRow) -> list[str]:
    """Such as "shape must be constant". Failures are left to the faults, which say more."""
    limits = []
    for catch, dtypes in catches_of(row.pairs):
        # A type that fails only on large values is in no fault of the row.
        if (catch.rank == FAILURE and row.faults) or (catch == SOME_FORMS_REFUSED and row.refused_forms):
            continue
        words = f"computed {catch.words}" if catch.words.startswith("as ") else catch.words
        names = ", ".join(map(type_name, sorted(dtypes, key=dtype_order)))
        limits.append(f"{names}: {words}" if names else words)
    return [*limits, *row.refused_forms]


def evidence_of(table: SupportTable) -> str:
    """A sentence or two on what the table rests on."""
    column = table.column
    if column.suites:
        sentences = [_score_in_words(column.score), f"Measured by: {', '.join(column.suites)}."]
    else:
        sentences = ["Nothing here has been measured."]
    if column.refused_opset is not None:
        sentences.append(f"It loads no model of opset {column.refused_opset}, whatever its ops.")
    return " ".join(sentences)


def _score_in_words(score: Score) -> str:
    unit = "pairs of an op and a type" if score.unit == "pairs" else "ops"
    sentence = f"{score.runs:,} of {score.total:,} {unit} run"
    if caveats := [f"{count:,} {support}" for support, count in score.caveats.items()]:
        sentence += f", among them {listed(caveats)}"
    untested = score.counts["untested"]
    return f"{sentence}. Untested: {untested:,}." if untested else f"{sentence}."
