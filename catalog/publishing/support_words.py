"""The words of a support page, for its HTML and its Markdown alike."""

from collections.abc import Collection, Sequence

from catalog.publishing.cell_words import type_name, types_by_support
from catalog.queries.support_tables import SupportRow, SupportTable
from catalog.rules.pairs import FAILURE, SOME_FORMS_REFUSED, Catch
from catalog.rules.score import NO_TYPE, Score
from catalog.rules.support import RUNNING, ShownSupport
from runners.common.dtypes import dtype_order
from runners.documents import Result
from runners.faults.fault import Fault
from runners.faults.symptoms import symptom_of
from runners.faults.wording import listed, quote_of, shortened


def explanation_of(tables: Sequence[SupportTable]) -> str:
    """Returns the sentences that say how to read the page."""
    sentences = []
    if any(table.column.suites for table in tables):
        latest = tables[0].column.backend.latest_run
        when = f", last on {latest.started_at:%Y-%m-%d}" if latest else ""
        sentences.append(f"Measured is what test cases showed in each of an op's main types{when}.")
    if any(table.column.lane.declared for table in tables):
        sentences.append("Declared is what the backend says of itself, and is no evidence.")
    if any(table.has_opsets for table in tables):
        sentences.append("A type with an opset beside it is one that the op takes only from that opset on.")
    return " ".join(sentences)


def limits_of(row: SupportRow) -> list[str]:
    """Returns the row's limits, such as "shape must be constant".

    Failures are left to the faults, which say more.
    """
    dtypes_by_words: dict[str, list[str]] = {}
    for dtype, pair in row.pairs.items():
        for catch in pair.catches:
            if not _is_said_better(catch, row):
                words = f"computed {catch.words}" if catch.words.startswith("as ") else catch.words
                dtypes_by_words.setdefault(words, []).append(dtype)
    limits = [_in_types(words, dtypes, row) for words, dtypes in dtypes_by_words.items()]
    if row.may_need_constants:
        limits.append("tried only with no constant inputs")
    return [*limits, *row.refused_forms]


def _is_said_better(catch: Catch, row: SupportRow) -> bool:
    """True if the row's faults or refused forms already tell of the catch."""
    if catch.rank == FAILURE:
        return bool(row.faults)
    return catch == SOME_FORMS_REFUSED and bool(row.refused_forms)


def measured_in(row: SupportRow) -> list[tuple[ShownSupport, str]]:
    """Returns each support of the row, with its types."""
    return [
        (support, ", ".join(row.span.with_starts(dtypes))) for support, dtypes in types_by_support(row.pairs)
    ]


def declared_in(row: SupportRow) -> str:
    claim = row.span.claim
    if not claim.dtypes:
        return claim.verdict
    return f"{claim.verdict}: {', '.join(row.span.with_starts(claim.dtypes))}"


def faults_in(row: SupportRow) -> list[tuple[Fault, str]]:
    """Returns the row's faults, each with its words.

    The title of a fault in many ops would say little of this one.
    """

    def words(fault: Fault, results: Sequence[Result]) -> str:
        if len(fault.ops) == 1 or not symptom_of(results[0]).template:
            return fault.title
        dtypes = {result.dtype or NO_TYPE for result in results}
        return _in_types(f"{results[0].outcome} “{shortened(quote_of(results))}”", dtypes, row)

    return [(fault, words(fault, results)) for fault, results in row.faults]


def _in_types(words: str, dtypes: Collection[str], row: SupportRow) -> str:
    """Puts the types before the words, unless those hold in all types, or in all that run."""
    running = {dtype for dtype, pair in row.pairs.items() if pair.support in RUNNING}
    if set(dtypes) == row.span.pairs.keys() or (len(running) > 1 and set(dtypes) == running):
        return words
    return f"{', '.join(map(type_name, sorted(dtypes, key=dtype_order)))}: {words}"


def evidence_of(table: SupportTable) -> str:
    """Returns a sentence or two on what the table rests on."""
    column = table.column
    if column.suites:
        suites = (f"part of {suite}" if suite in table.partial_suites else suite for suite in column.suites)
        sentences = [_score_in_words(column.score), f"Measured by: {', '.join(suites)}."]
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
    if score.references:
        sentence += f". Another {score.references:,} run and are the reference, which nothing else can check"
    untested = score.shown_counts["untested"]
    return f"{sentence}. Untested: {untested:,}." if untested else f"{sentence}."
