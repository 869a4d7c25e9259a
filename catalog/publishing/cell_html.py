"""A cell of the matrix as HTML. A template would take ten times as long over a page's thousands of cells."""

from collections.abc import Hashable, Mapping, Sequence
from functools import lru_cache
from html import escape

from django.utils.safestring import SafeString

from catalog.publishing.cell_words import catches_in_words, catches_of, type_name, types_in_words
from catalog.publishing.type_slots import Slot, TypeSlots
from catalog.queries.layers import Lane
from catalog.rules.cells import Cell
from catalog.rules.declared import Declared
from catalog.rules.findings import RULES
from catalog.rules.pairs import LIMIT, Pair
from catalog.rules.score import NO_TYPE
from catalog.rules.support import FAILING, RUNNING, ShownSupport, combined_as_shown
from catalog.wording.legends import SUPPORT_SYMBOLS, SYMBOLS
from runners.common.dtypes import short_dtype

_CATCHES_SHOWN = 2
_DECLARED_TYPES_NAMED = 4
_NO_SUCH_TYPE = "<i></i>"
_CLAIM_WORDS = {"full": "declared", "partial": "partly declared", "none": "not declared"}


class CellWriter:
    """Writes the cells of one table. All text that comes from a user is escaped here."""

    def __init__(self, slots: TypeSlots, *, with_claims: bool = False, with_counts: bool = False) -> None:
        """Without `with_claims`, a claim shows only where nothing is measured. Disagreements are findings."""
        self._slots, self._with_claims, self._with_counts = slots, with_claims, with_counts
        self._is_dense = slots.density == "dense"
        self._written: dict[Hashable, str] = {}

    def write(self, cell: Cell, lane: Lane, scored_types: Sequence[str], address: str) -> SafeString:
        parts = []
        if lane.measured:
            key = (scored_types, *cell.pairs.values())
            if key not in self._written:
                self._written[key] = self._support(cell.pairs, scored_types)
            parts.append(self._written[key])
            if self._with_counts and cell.total:
                parts.append(f'<small title="Cases that pass">{cell.passed}/{cell.total}</small>')
            if not self._is_dense:
                parts += [_small(note.words, note.sentence) for note in cell.notes if note.words]
        if lane.declared and (self._with_claims or not lane.measured or _has_only_a_claim(cell)):
            parts.append(_claim(cell.declared, cell.declared.dtypes, lane.measured, self._is_dense))
        if cell.finding_kinds:
            parts.append(_flags(cell.finding_kinds, self._is_dense))
        return SafeString(f'<td><a href="{escape(address)}">{" ".join(parts)}</a></td>')

    def _support(self, pairs: Mapping[str, Pair], scored_types: Sequence[str]) -> str:
        """Returns the marks of a cell's measured support, with its first catches."""
        is_whole = not scored_types or len(self._slots.slots) < 2 or list(pairs) in ([], [NO_TYPE])
        marks = self._one_mark(pairs) if is_whole else self._marks(pairs, scored_types)
        if self._is_dense:
            return marks + self._hidden_catches(pairs)
        if is_whole and scored_types:
            marks += _share_that_runs([pair.shown for pair in pairs.values()])
        catches = catches_of(pairs, scored_types)
        if not catches:
            return marks
        words = catches_in_words(catches[:_CATCHES_SHOWN])
        more = "; …" if len(catches) > _CATCHES_SHOWN else ""
        sentences = "\n".join(catch.sentence for catch in catches)
        return f"{marks} {_small(words + more, sentences)}"

    def _hidden_catches(self, pairs: Mapping[str, Pair]) -> str:
        """Returns an asterisk if there is a catch that no mark shows.

        That is a limit of a type that works, or a rare type that fails.
        """
        if not any(self._hides_a_catch(dtype, pair) for dtype, pair in pairs.items()):
            return ""
        sentences = "\n".join(catch.sentence for catch in catches_of(pairs))
        return f'<b class="asterisk" title="{escape(sentences)}">*</b>'

    def _hides_a_catch(self, dtype: str, pair: Pair) -> bool:
        if pair.support == "works":
            return any(catch.rank == LIMIT for catch in pair.catches)
        return pair.support in FAILING and not self._slots.slot_of(dtype)

    def _one_mark(self, pairs: Mapping[str, Pair]) -> str:
        """Returns one mark for all the types together."""
        supports = [pair.shown for pair in pairs.values()]
        support = combined_as_shown(supports)
        title = escape(types_in_words(pairs) or support)
        word = f'<span class="unseen">{support}</span>' if self._is_dense else support
        mark = f'<i class="{_classes(supports)}" aria-hidden="true">{SUPPORT_SYMBOLS[support]}</i>'
        return f'<span class="marks whole" title="{title}">{mark} {word}</span>'

    def _marks(self, pairs: Mapping[str, Pair], scored_types: Sequence[str]) -> str:
        """Returns a mark for each slot, or a blank where the op has none of its types."""
        members: dict[Slot | None, list[tuple[str, ShownSupport]]] = {}
        with_scored = set(map(self._slots.slot_of, scored_types))
        for dtype, pair in pairs.items():
            slot = self._slots.slot_of(dtype)
            # Refusing a type that the op does not take is no limit of the types beside it.
            if not (pair.support == "unsupported" and dtype not in scored_types and slot in with_scored):
                members.setdefault(slot, []).append((dtype, pair.shown))
        marks = [_mark(*members[slot]) if slot in members else _NO_SUCH_TYPE for slot in self._slots.slots]
        # Where room is short, the catch takes the place of the last blanks.
        while self._slots.density == "snug" and marks and marks[-1] == _NO_SUCH_TYPE:
            marks.pop()
        return f'<span class="marks">{"".join(marks)}</span>'


@lru_cache(maxsize=4096)
def _mark(*types: tuple[str, ShownSupport]) -> str:
    supports = [support for _, support in types]
    label = escape(", ".join(f"{type_name(dtype)} {own}" for dtype, own in types))
    symbol = SUPPORT_SYMBOLS[combined_as_shown(supports)]
    return f'<i class="{_classes(supports)}" role="img" title="{label}">{symbol}</i>'


def _classes(supports: Sequence[ShownSupport]) -> str:
    """Returns the CSS classes of a mark that stands for these supports."""
    support = combined_as_shown(supports)
    return f"{support} gaps" if support != "untested" and "untested" in supports else support


def _share_that_runs(supports: Sequence[ShownSupport]) -> str:
    running = sum(support in (*RUNNING, "reference") for support in supports)
    if 0 < running < len(supports):
        return f" <small>runs in {running} of {len(supports)} types</small>"
    return ""


def _small(words: str, sentence: str) -> str:
    return f'<small title="{escape(sentence)}">{escape(words)}</small>'


def _has_only_a_claim(cell: Cell) -> bool:
    """True for a claim about an op that has no cases."""
    return cell.declared.state != "unknown" and not cell.total


@lru_cache(maxsize=4096)
def _claim(claim: Declared, dtypes: tuple[str, ...], is_beside_cases: bool, is_dense: bool) -> str:
    """Returns the HTML of a declared state."""
    if claim.unavailable:
        words = "unavailable" if is_beside_cases else f"unavailable: needs {'; '.join(claim.unavailable)}"
    elif claim.state == "partial" and claim.types:
        words = f"declared in {claim.types[0]} of {claim.types[1]} types"
    else:
        words = _CLAIM_WORDS.get(claim.state, "no declaration says")
    title = claim.sentence
    if dtypes:
        title += f" Types: {', '.join(dtypes)}."
        more = len(dtypes) - _DECLARED_TYPES_NAMED
        if not is_beside_cases:
            words += f": {' '.join(map(short_dtype, dtypes[:_DECLARED_TYPES_NAMED]))}"
            if more > 0:
                words += f" +{more}"
    ring = f'<span class="ring {claim.state}" aria-hidden="true">{SYMBOLS[claim.state]}</span>'
    text = f'<span class="unseen">{escape(words)}</span>' if is_dense else escape(words)
    return f'<span class="claim" title="{escape(title)}">{ring} {text}</span>'


@lru_cache(maxsize=256)
def _flags(kinds: tuple[str, ...], is_dense: bool) -> str:
    """Returns the HTML of the flag that marks findings of these kinds."""
    title = escape("\n".join(f"Finding, {kind}: {RULES[kind].__doc__}" for kind in kinds))
    words = "" if is_dense else f" {', '.join(kinds)}"
    return f'<b class="flag" title="{title}">⚑{words}</b>'
