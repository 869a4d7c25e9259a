"""Holds what a model needs against each backend's evidence."""

from collections.abc import Sequence

from catalog.models import Backend, Job
from catalog.queries.case_keys import case_key, cases_url
from catalog.queries.fleet import Fleet
from catalog.queries.model_check.contract import Contracts
from catalog.queries.model_check.judge import ModelJudge
from catalog.queries.model_check.measuring import to_measure
from catalog.queries.model_check.ways_out import opsets_in_words, ways_out
from catalog.rules.model_needs import Judgement
from catalog.rules.most_wanted import worst_of
from runners.documents import DEFAULT_DOMAIN
from runners.model_check.documents import (
    NOT_COVERED,
    VERDICTS,
    BackendAnswer,
    Blocker,
    DecidingCase,
    ModelAnswer,
    Need,
    Structure,
)
from runners.suites import SWEEP_SUITE


def check_model(structure: Structure, backends: Sequence[Backend]) -> ModelAnswer:
    judge = ModelJudge(structure, backends)
    contracts = Contracts(judge)
    answers = {backend.slug: _answer(judge, contracts, backend) for backend in backends}
    return ModelAnswer(
        backends=answers,
        opsets=structure.opsets,
        nodes=structure.nodes,
        needs=structure.needs,
        not_checked=NOT_COVERED,
    )


def _answer(judge: ModelJudge, contracts: Contracts, backend: Backend) -> BackendAnswer:
    judged = [(need, judgement) for need in judge.structure.needs for judgement in judge.need(backend, need)]
    rows = _rows(judge, backend, judged)
    problems = list(judge.whole_model(backend, judge.structure.opsets))
    problems += sorted(
        (row for row in rows if row.verdict != "runs"),
        key=lambda row: (VERDICTS.index(row.verdict), -row.nodes),
    )
    verdict = worst_of(problem.verdict for problem in problems)
    ways = []
    opsets = [] if verdict == "runs" else judge.opsets_for_the_model(backend)
    if opsets:
        ways.append(f"Every need passes under {opsets_in_words(opsets)} of {DEFAULT_DOMAIN}.")
    if verdict in ("unknown", "declared"):
        ways += _sweep_under_way(backend)
    unsettled = [need for need, judgement in judged if judgement.verdict in ("unknown", "declared")]
    if any(problem.verdict == "unknown" and not problem.op for problem in problems):
        unsettled += [need for need in judge.structure.needs if need.op in judge.structure.faulty_ops]
    return BackendAnswer(
        verdict=verdict,
        version=backend.version,
        blockers=[problem for problem in problems if problem.verdict == verdict],
        doubts=[problem for problem in problems if problem.verdict != verdict],
        ways_out=ways,
        contract=contracts.of(backend, judged),
        met=[row for row in rows if row.verdict == "runs"],
        to_measure=to_measure(judge, backend, unsettled),
        need_fixed_sizes=sorted({need.op for need, judgement in judged if judgement.needs_fixed_sizes}),
    )


def _sweep_under_way(backend: Backend) -> list[str]:
    """Returns a sentence if the sweep, which settles most needs, is running or about to run."""
    sweeps = backend.jobs.filter(suite=SWEEP_SUITE, ops=[], state__in=Job.PENDING).defer("log")
    if all(job.obstacle for job in Fleet().explained(sweeps)):
        return []
    return ["The server is still measuring its sweep. Ask again when that is done."]


def _rows(judge: ModelJudge, backend: Backend, judged: Sequence[tuple[Need, Judgement]]) -> list[Blocker]:
    """Returns the rows of the answer.

    Needs that differ only in their constants share a row, if the same cases decide them.
    """
    alike: dict[object, list[tuple[Need, Judgement]]] = {}
    for need, judgement in judged:
        evidence = (judgement.verdict, judgement.reason, frozenset(judgement.cases))
        alike.setdefault((need.domain, need.op, need.types_text, evidence), []).append((need, judgement))
    return [_row(judge, backend, group) for group in alike.values()]


def _row(judge: ModelJudge, backend: Backend, group: Sequence[tuple[Need, Judgement]]) -> Blocker:
    need, judgement = group[0]
    keys = [case_key(case.suite, case.case) for case in judgement.cases]
    has_ways_out = judgement.verdict not in ("declared", "runs")
    return Blocker(
        verdict=judgement.verdict,
        reason=judgement.reason,
        op=need.op,
        domain=need.domain,
        version=need.version,
        dtype=need.dtype,
        types=need.types_text,
        nodes=sum(judgement.nodes for _, judgement in group),
        example=next((need.example for need, judgement in group if judgement.has_example), ""),
        url=cases_url(backend.slug, keys) if keys else judge.cell_url(backend, need),
        ways_out=ways_out(judge, backend, need) if has_ways_out else [],
        cases=[
            DecidingCase(
                suite=case.suite, case=case.case, outcome=case.outcome, url=cases_url(backend.slug, [key])
            )
            for case, key in zip(judgement.cases, keys, strict=True)
        ],
    )
