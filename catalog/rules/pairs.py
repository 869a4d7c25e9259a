"""All that the cases of one pair say: its support, and the catches that come with it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from catalog.rules.cases import Cases
from catalog.rules.support import (
    RUNNING,
    ShownSupport,
    Support,
    running_versions,
    sign_of,
    signs_by_version,
    support_of,
)
from runners.common.dtypes import is_wider

# Of the catches, the most important first.
FAILURE, LIMIT, NARROWING, NOTE = range(4)

_FAILURE_WORDS = {
    "crash": ("crashes", "Some cases crash the process."),
    "fail": ("wrong results", "Some cases give wrong results."),
    "timeout": ("hangs", "Some cases never answer."),
    "error": ("errors", "Some cases raise an error."),
}


class Catch(NamedTuple):
    """Something that a user should know before relying on a pair."""

    rank: int
    words: str  # few enough for a cell
    sentence: str


SOME_FORMS_REFUSED = Catch(LIMIT, "some forms refused", "It refuses some attributes, ranks or other types.")


class Pair:
    """What the cases of one op and type say.

    Pairs with the same kinds of cases share one of these, so it does not know how many cases there are.
    """

    def __init__(self, evidence: Sequence[Cases] = (), *, opset_is_chosen: bool = False) -> None:
        self.evidence = evidence
        self.tried = [cases for cases in evidence if cases.is_evidence]
        self._opset_is_chosen = opset_is_chosen
        self._signs = signs_by_version(evidence, opset_is_chosen=opset_is_chosen)
        self.support: Support = support_of(self._signs)
        is_reference = self.support == "untested" and any(cases.is_reference for cases in evidence)
        self.shown: ShownSupport = "reference" if is_reference else self.support

    @cached_property
    def catches(self) -> list[Catch]:
        found = [*self._failures(), *self._other_types(), *self._opset_limits()]
        if self.support in RUNNING:
            found += [*self._form_limits(), *self._version_limits()]
        return sorted(found, key=lambda catch: catch.rank)

    @property
    def has_refusals_set_aside(self) -> bool:
        """True if it works although some cases are refused: those of another version, or of an opset."""
        return self.support == "works" and any(cases.outcome != "pass" for cases in self.tried)

    def _sign(self, cases: Cases) -> str | None:
        return sign_of(cases, opset_is_chosen=self._opset_is_chosen)

    def _failures(self) -> Iterator[Catch]:
        unexplained = ("failure",) if self.support in RUNNING else ("failure", "wide")
        outcomes = {cases.outcome for cases in self.tried if self._sign(cases) in unexplained}
        for outcome, (words, sentence) in _FAILURE_WORDS.items():
            if outcome in outcomes:
                yield Catch(FAILURE, words, sentence)

    def _other_types(self) -> Iterator[Catch]:
        """Yields the catches of being computed in another type."""
        if self.support not in RUNNING:
            return
        narrowings = {cases.narrowing for cases in self.tried} - {""}
        emulated = [cases for cases in self.tried if cases.computed_as]
        # A wider type loses nothing, so it explains no failure.
        lossy = {cases.computed_as for cases in emulated if not is_wider(cases.computed_as, cases.dtype)}
        for dtype in sorted({cases.computed_as for cases in emulated}):
            if narrowings and dtype in lossy:
                yield Catch(NARROWING, f"as {dtype}", f"It is computed as {dtype}, which changes results.")
            else:
                yield Catch(NOTE, f"as {dtype}", f"It is computed as {dtype}.")
        if "accuracy" in narrowings and not lossy:
            yield Catch(NARROWING, "less precise", "It is only as accurate as a narrower type.")
        elif narrowings and not lossy:
            yield Catch(NARROWING, "large values wrong", "Values that a narrower type cannot hold go wrong.")

    def _form_limits(self) -> Iterator[Catch]:
        """Yields a catch if the newest running version takes only some forms of the op."""
        running = running_versions(self._signs)
        newest = [cases for cases in self.tried if not running or cases.op_version in (running[-1], None)]
        held = [cases.constants for cases in newest if self._sign(cases) in ("pass", "accuracy")]
        names = ", ".join(min(held, key=lambda names: (len(names), names), default=()))
        fed = {sign_of(cases) for cases in newest if not cases.constants}
        refusals = [cases for cases in newest if sign_of(cases) == "refusal"]
        what = f"version {running[-1]}" if running else "it"
        if names and "refusal" in fed:
            sentence = f"The backend runs {what} only with constant {names}."
            yield Catch(LIMIT, f"{names} must be constant", sentence)
        elif names and "failure" in fed and not refusals:
            sentence = f"Only the cases with constant {names} pass."
            yield Catch(LIMIT, f"passes only with constant {names}", sentence)
        elif any(cases.outcome == "fallback" for cases in refusals):
            yield Catch(LIMIT, "falls back in part", "Some cases are handed to another device.")
        elif refusals:
            yield SOME_FORMS_REFUSED

    def _version_limits(self) -> Iterator[Catch]:
        """Yields a catch if some versions of the op run and others are refused."""
        running = running_versions(self._signs)
        if not running:
            return
        refused = sorted(
            version
            for version, seen in self._signs.items()
            if version is not None and version not in running and "refusal" in seen
        )
        if not refused:
            return
        sentence = f"It runs version {_listed(running)} of the op, and refuses version {_listed(refused)}."
        if refused[0] > running[-1]:
            yield Catch(LIMIT, f"up to version {running[-1]}", sentence)
        elif refused[-1] < running[0]:
            yield Catch(LIMIT, f"from version {running[0]}", sentence)
        else:
            yield Catch(LIMIT, f"not version {_listed(refused)}", sentence)

    def _opset_limits(self) -> Iterator[Catch]:
        """Yields the catches of models that are refused for their declared opset."""

        def refused_opsets(reason: str) -> list[int]:
            return [cases.opset for cases in self.tried if cases.reason == reason and cases.opset is not None]

        if opset := min(refused_opsets("stamp"), default=None):
            sentence = f"The same model loads under opset {opset - 1}, and not under {opset}."
            yield Catch(LIMIT, f"not under opset {opset}", sentence)
        # Every op would have this one, so it is said only where it explains the support.
        explains = self._opset_is_chosen or self.support == "untested"
        opset = min(refused_opsets("opset"), default=None)
        if explains and opset:
            sentence = f"The backend loads no model of opset {opset}, whatever its ops."
            yield Catch(LIMIT, f"opset {opset} refused", sentence)


def _listed(versions: Sequence[int]) -> str:
    return ", ".join(map(str, versions))
