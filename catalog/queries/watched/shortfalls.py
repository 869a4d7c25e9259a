"""What one backend lacks for several models, and what fixing each cause would change."""

import dataclasses
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property, lru_cache

import msgspec
from django.urls import reverse
from msgspec.structs import replace

from catalog.models import Backend
from catalog.queries.case_keys import case_key, cases_url
from catalog.queries.faults import faults_of
from catalog.queries.model_check.judge import ModelJudge
from catalog.rules.model_needs import Judgement, StoredCase, measured
from catalog.rules.most_wanted import Harm, ModelStanding, Obstacle, ObstacleCause, Shortfall, worst_of
from runners.documents import DEFAULT_DOMAIN, FAILURES
from runners.model_check.documents import Blocker, ModelVerdict, Need, Structure

_UNMEASURED = ("unknown", "declared")


class Shortfalls:
    """Gives the verdicts of `check_model`, and much sooner for many models.

    It reads the backend's cases once, judges a need once however many models have it, and seeks no ways out.
    """

    def __init__(self, backend: Backend, structures: Sequence[Structure]) -> None:
        self._backend = backend
        opsets = {domain: opset for structure in structures for domain, opset in structure.opsets.items()}
        needs = [need for structure in structures for need in structure.needs]
        self._judge = ModelJudge(replace(structures[0], opsets=opsets, needs=needs), [backend])
        self._by_need: dict[bytes, Shortfall | None] = {}

    def standing(self, structure: Structure) -> ModelStanding:
        """Judges one of the structures that it was given."""
        model_judge = copy(self._judge)  # shares the cases
        model_judge.structure = structure
        shortfalls = list(map(_of_whole_model, model_judge.whole_model(self._backend, structure.opsets)))
        for need in map(_without_counts, structure.needs):
            key = msgspec.json.encode(need)
            if key not in self._by_need:
                self._by_need[key] = self._of_need(need)
            if shortfall := self._by_need[key]:
                shortfalls.append(shortfall)
        return ModelStanding(shortfalls)

    def _of_need(self, need: Need) -> Shortfall | None:
        judgements = self._judge.need(self._backend, need)
        verdict = worst_of(judgement.verdict for judgement in judgements)
        if verdict == "runs":
            return None
        obstacles = [obstacle for judgement in judgements for obstacle in self._obstacles(need, judgement)]
        causes = {obstacle.cause for obstacle in obstacles}
        verdict_without = {cause: self._verdict_without(cause, need, judgements) for cause in causes}
        return Shortfall(need.op, f"{need.label} in {need.types_text}", verdict, obstacles, verdict_without)

    def _obstacles(self, need: Need, judgement: Judgement) -> Iterator[Obstacle]:
        if judgement.verdict == "runs":
            return
        keys = [case_key(case.suite, case.case) for case in judgement.cases]
        url = cases_url(self._backend.slug, keys) if keys else self._judge.cell_url(self._backend, need)
        for harm, cause in self._harms_and_causes(need, judgement):
            yield Obstacle(harm, cause, judgement.reason, url)

    def _harms_and_causes(self, need: Need, judgement: Judgement) -> list[tuple[Harm, ObstacleCause]]:
        """Returns what keeps the need from running: each harm, with its cause."""
        if judgement.verdict in _UNMEASURED:
            if need.dtype is None or None in need.types.values():
                return []  # no measurement settles a type that could not be inferred
            return [("not-measured", self._op_cause(need)._replace(kind="measurement"))]
        against = [case for case in judgement.cases if case.outcome in (*FAILURES, "unsupported")]
        if judgement.verdict == "fallback" or (judgement.verdict == "risky" and not against):
            return [("other-device", self._op_cause(need))]
        if not against:  # its declaration rules the need out
            return [("will-not-run", self._op_cause(need))]
        found = ((_harm_of(case, judgement.verdict), self._cause_of(case, need)) for case in against)
        return list(dict.fromkeys(found))

    def _verdict_without(
        self, cause: ObstacleCause, need: Need, judgements: Sequence[Judgement]
    ) -> ModelVerdict:
        """Judges the need again, as if the cause's cases passed. That brings out any fault that they hid."""
        if cause.kind == "measurement":
            return worst_of(
                judgement.verdict for judgement in judgements if judgement.verdict not in _UNMEASURED
            )
        cases = [
            dataclasses.replace(case, outcome="pass", reason="")
            if self._is_due_to(cause, case, need)
            else case
            for case in self._judge.cases(self._backend, need)
        ]
        return worst_of(judgement.verdict for judgement in measured(need, self._judge.versions(need), cases))

    def _is_due_to(self, cause: ObstacleCause, case: StoredCase, need: Need) -> bool:
        # A refusal of the whole opset is an obstacle of its own.
        if case.outcome in ("pass", "skipped") or case.reason == "opset":
            return False
        return self._cause_of(case, need) == cause

    def _cause_of(self, case: StoredCase, need: Need) -> ObstacleCause:
        """Returns the fault of a failing case. What is refused is a gap in its op."""
        fault = self._faults.get((case.suite, case.case)) if case.outcome in FAILURES else None
        return fault or self._op_cause(need)

    def _op_cause(self, need: Need) -> ObstacleCause:
        op = self._judge.op(need)
        return _op_cause(self._backend.slug, need.domain, op.name if op else need.op, is_listed=bool(op))

    @cached_property
    def _faults(self) -> dict[tuple[str, str], ObstacleCause]:
        """Each failing case's fault, by the case's suite and name."""
        found = {}
        for fault in faults_of(self._backend):
            cause = ObstacleCause("fault", fault.title, reverse("fault", args=[fault.backend, fault.id]))
            found.update({tried.place: cause for tried in fault.cases})
        return found


@lru_cache(maxsize=4096)  # `reverse` is too slow to call for each case
def _op_cause(slug: str, domain: str, op: str, *, is_listed: bool) -> ObstacleCause:
    title = op if domain == DEFAULT_DOMAIN else f"{op} of {domain}"
    return ObstacleCause("op", title, reverse("cell", args=[slug, domain, op]) if is_listed else None)


def _harm_of(case: StoredCase, verdict: ModelVerdict) -> Harm:
    if case.outcome == "fail":
        return "wrong-values"
    # A case that ran out of time may only be slow.
    return "will-not-run" if verdict == "blocked" and case.outcome != "timeout" else "may-not-run"


def _of_whole_model(blocker: Blocker) -> Shortfall:
    """Turns a blocker of the whole model into a shortfall.

    Only an opset that it does not load is the backend's to fix. An invalid model is ranked nowhere.
    """
    if blocker.verdict != "blocked":
        return Shortfall(None, "the model", blocker.verdict, [], {})
    cause = ObstacleCause("opset", f"Opset {blocker.version} of {blocker.domain}", blocker.url)
    obstacle = Obstacle("will-not-run", cause, blocker.reason, blocker.url)
    return Shortfall(None, f"opset {blocker.version}", "blocked", [obstacle], {cause: "runs"})


def _without_counts(need: Need) -> Need:
    """Returns the need as that of one node.

    The number of nodes changes no verdict, and would keep models from sharing one.
    """
    return replace(need, nodes=1, variants=tuple(replace(variant, nodes=1) for variant in need.variants))
