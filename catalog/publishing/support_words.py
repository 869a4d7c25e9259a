"""The words of a support page, for its HTML and its Markdown alike."""

from collections.abc import Collection, Sequence

from catalog.publishing.cell_words import type_name, types_by_support
from catalog.queries.support_tables import SupportRow, SupportTable
from catalog.rules.pairs import FAILURE, SOME_FORMS_REFUSED, Catch
from catalog.rules.score import NO_TYPE, Score
from catalog.rules.support import RUNNING, Support
from runners.documents import Result
from runners.dtypes import dtype_order
from runners.faults.fault import Fault
from runners.faults.messages import common_wording
from runners.faults.symptoms import cause_line, symptom_of
from runners.faults.wording import listed, shortened

EXPLANATION = (
    "Measured is what test cases showed, by the op's main type. Declared is what the backend says of itself, "
    "and is no evidence. A type with an opset beside it is one that the op takes only from that opset on."
)


def limits_of(row: SupportRow) -> list[str]:
    """Such as "shape must be constant". Failures are left to the faults, which say more."""
    dtypes_by_words: dict[str, list[str]] = {}
    for dtype, pair in row.pairs.items():
        for catch in pair.catches:
            if not _is_said_better(catch, row):
                words = f"computed {catch.words}" if catch.words.startswith("as ") else catch.words
                dtypes_by_words.setdefault(words, []).append(dtype)
    return [*(_in_types(words, dtypes, row) for words, dtypes in dtypes_by_words.items()), *row.refused_forms]


def _is_said_better(catch: Catch, row: SupportRow) -> bool:
    if catch.rank == FAILURE:
        return bool(row.faults)
    return catch == SOME_FORMS_REFUSED and bool(row.refused_forms)


def measured_in(row: SupportRow) -> list[tuple[Support, str]]:
    """Each support, with its types."""
    return [
        (support, ", ".join(row.span.with_starts(dtypes))) for support, dtypes in types_by_support(row.pairs)
    ]


def declared_in(row: SupportRow) -> str:
    claim = row.span.claim
    return (
        f"{claim.verdict}: {', '.join(row.span.with_starts(claim.dtypes))}" if claim.dtypes else claim.verdict
    )


def faults_in(row: SupportRow) -> list[tuple[Fault, str]]:
    """Each with its words. The title of a fault in many ops would say little of this one."""

    def words(fault: Fault, results: Sequence[Result]) -> str:
        if len(fault.ops) == 1 or not symptom_of(results[0]).template:
            return fault.title
        quote = common_wording((cause_line(result), result.op) for result in results)
        dtypes = {result.dtype or NO_TYPE for result in results}
        return _in_types(f"{results[0].outcome} “{shortened(quote)}”", dtypes, row)

    return [(fault, words(fault, results)) for fault, results in row.faults]


def _in_types(words: str, dtypes: Collection[str], row: SupportRow) -> str:
    """The types are named unless it holds in all, or in all that run."""
    running = {dtype for dtype, pair in row.pairs.items() if pair.support in RUNNING}
    if set(dtypes) == row.span.pairs.keys() or (len(running) > 1 and set(dtypes) == running):
        return words
    return f"{', '.join(map(type_name, sorted(dtypes, key=dtype_order)))}: {words}"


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
