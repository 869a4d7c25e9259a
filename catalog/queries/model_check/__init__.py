"""Holds what a model needs against each backend's evidence."""

from collections.abc import Sequence

from catalog.models import Backend
from catalog.queries.model_check.contract import Contracts
from catalog.queries.model_check.judge import Judge
from catalog.queries.model_check.ways_out import opsets_in_words, ways_out
from runners.documents import DEFAULT_DOMAIN
from runners.model_check.documents import VERDICTS, BackendAnswer, Blocker, ModelAnswer, Structure


def check_model(structure: Structure, backends: Sequence[Backend]) -> ModelAnswer:
    judge = Judge(structure, backends)
    contracts = Contracts(judge)
    answers = {backend.slug: _answer(judge, contracts, backend) for backend in backends}
    return ModelAnswer(
        backends=answers, opsets=structure.opsets, nodes=structure.nodes, needs=structure.needs
    )


def _answer(judge: Judge, contracts: Contracts, backend: Backend) -> BackendAnswer:
    findings = [(need, judge.need(backend, need)) for need in judge.structure.needs]
    problems = list(judge.whole_model(backend, judge.structure.opsets))
    alike: dict[str, Blocker] = {}
    for need, finding in findings:
        if finding.verdict != "runs":
            key = repr((need.domain, need.op, need.types_text, finding))
            alike[key] = Blocker(
                verdict=finding.verdict,
                reason=finding.reason,
                op=need.op,
                domain=need.domain,
                version=need.version,
                dtype=need.dtype,
                types=need.types_text,
                nodes=need.nodes + (alike[key].nodes if key in alike else 0),
                example=need.example,
                url=judge.evidence_url(backend, need),
                ways_out=ways_out(judge, backend, need) if finding.verdict != "declared" else [],
            )
    problems += sorted(alike.values(), key=lambda each: (VERDICTS.index(each.verdict), -each.nodes))
    verdict = VERDICTS[min((VERDICTS.index(each.verdict) for each in problems), default=-1)]
    opsets = [] if verdict == "runs" else judge.opsets_for_the_model(backend)
    return BackendAnswer(
        verdict=verdict,
        version=backend.version,
        blockers=[each for each in problems if each.verdict == verdict],
        doubts=[each for each in problems if each.verdict != verdict],
        ways_out=[f"Every need passes under {opsets_in_words(opsets)} of {DEFAULT_DOMAIN}."] * bool(opsets),
        contract=contracts.of(backend, findings),
    )
