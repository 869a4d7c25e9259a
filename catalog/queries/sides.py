"""What stands on each side of a comparison, and how users name it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from catalog.models import Backend, Run
from catalog.models.runs import RunQuerySet
from catalog.rules.suite_evidence import SuiteEvidence
from runners.common.json_bytes import BadDocument
from runners.documents import Report

# 3, Run 3, #3, or the address of its page.
_RUN_NAME = re.compile(r"(?:\S*/runs/|run\s*)?#?([0-9]{1,9})/?", re.IGNORECASE)


@dataclass(frozen=True)
class Side:
    """One side of a comparison: some runs of one suite, the complete one first."""

    backend: Backend
    runs: Sequence[Run]

    @classmethod
    def state_after(cls, backend: Backend, history: RunQuerySet) -> Self:
        """Returns the side made of the newest complete run, and the partial ones after it."""
        runs = history.order_by("started_at", "pk")
        whole = runs.filter(partial=False).last()
        return cls(backend, [whole, *runs.after(whole)] if whole else list(runs))

    @cached_property
    def evidence(self) -> SuiteEvidence:
        return self.on_top_of(SuiteEvidence())

    def on_top_of(self, evidence: SuiteEvidence) -> SuiteEvidence:
        """Returns the evidence as these runs would leave it."""
        for run, reports in zip(self.runs, self._reports, strict=True):
            evidence = evidence.after(reports, partial=run.partial or not run.complete)
        return evidence

    @cached_property
    def _reports(self) -> list[list[Report]]:
        return [run.reports() for run in self.runs]


def side_of(chosen: Run | Backend, suite: str) -> Side:
    """Returns the side of a run or a backend. A backend stands for what the matrix shows of it."""
    if isinstance(chosen, Run):
        return Side(chosen.backend, [chosen])
    return Side.state_after(chosen, Run.objects.shaping_the_matrix_of(chosen).filter(suite=suite))


def run_named(text: str) -> Run | None:
    name = _RUN_NAME.fullmatch(text.strip())
    return Run.objects.select_related("backend").filter(pk=name[1]).first() if name else None


def run_or_backend(field: str, text: str) -> Run | Backend:
    """Finds what the text names. A slug outranks a number, since a run can also be called "Run 2"."""
    slug = text.replace("\0", "").strip().lower()
    if found := Backend.objects.filter(slug=slug).first() or run_named(text):
        return found
    raise BadDocument(field, f"{text[:100]!r} is neither a run's number nor a backend's slug.")
