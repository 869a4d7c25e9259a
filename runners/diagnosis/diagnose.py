"""The course of a diagnosis: the whole model, each node alone, a search for subgraphs, and the verdict."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs

from runners.cases.case import Verdict
from runners.diagnosis.conclusion import Observations, conclusion
from runners.diagnosis.culprit_search import CulpritSearch, without_repeats
from runners.diagnosis.documents import Diagnosis, Doubt
from runners.diagnosis.growth import divergence, growth
from runners.diagnosis.node_checks import NodeChecks
from runners.diagnosis.progress import DiagnosisProgress
from runners.diagnosis.stretches import PieceRunner
from runners.diagnosis.suspect import Suspect
from runners.diagnosis.whole_model import WholeModel, doubts_about_outputs, outputs_to_compare
from runners.real_models.closeness import agree_as_outputs, nearly, problem_with
from runners.real_models.failures import cause_of, is_same_failure
from runners.real_models.inputs import InputChoice, inputs_of
from runners.real_models.model_file import open_model
from runners.real_models.tracer import Tracer
from runners.real_models.witnesses import Witnesses
from runners.sandbox.pool import SandboxPool
from runners.sandbox.process import Limits
from runners.sandbox.protocol import Setup
from runners.sandbox.sandbox import Sandbox


@dataclass(frozen=True)
class Question:
    """What `opmatrix diagnose` was asked: a model, a backend, and the inputs."""

    file: Path
    backend: str
    options: Mapping[str, str] = field(default_factory=dict)
    against: str | None = None
    inputs: InputChoice = field(default_factory=InputChoice)
    limits: Limits = field(default_factory=Limits)


class Diagnosed(NamedTuple):
    """A diagnosis, with what it takes to write its reproductions."""

    diagnosis: Diagnosis
    suspects: list[Suspect]  # of its culprits, in their order
    options: Mapping[str, str]  # of the backend, with those that its adapter sets


def diagnose(question: Question, progress: DiagnosisProgress) -> Diagnosed:
    model = open_model(question.file)
    inputs = inputs_of(model.proto, question.inputs)
    setup = Setup(question.backend, dict(question.options))
    stop = threading.Event()
    with (
        SandboxPool(setup, question.limits, stop) as pool,
        Witnesses(question.backend, question.limits, stop, question.against) as witnesses,
    ):
        return diagnose_in(pool, witnesses, WholeModel(question.file, model, inputs), progress)


def diagnose_in(
    pool: SandboxPool, witnesses: Witnesses, whole: WholeModel, progress: DiagnosisProgress
) -> Diagnosed:
    """Diagnoses a model with backends that the caller keeps, and may use for the next one."""
    ready = pool.main.ready
    against = witnesses.start_the_named()
    runner = PieceRunner(pool, NodeChecks(pool.main, witnesses), progress.count_a_run)
    with np.errstate(all="ignore"):
        seen = _examine(whole, runner, against, progress)
    diagnosis = conclusion(seen, whole.inputs, pool.main.setup.backend, ready.version)
    return Diagnosed(structs.replace(diagnosis, against=witnesses.named), seen.suspects, ready.options)


def _examine(
    whole: WholeModel, runner: PieceRunner, against: Sandbox | None, progress: DiagnosisProgress
) -> Observations:
    backend = runner.pool.main
    checks = runner.checks
    ran = whole.run(backend)
    failure = ran if isinstance(ran, Verdict) and ran.outcome != "skipped" else None
    if failure and whole.fails_for_its_versions(backend, failure):
        return Observations(checks, failure, is_for_any_model=True)

    tracer = Tracer(whole.model, checks, both_branches=failure is not None)
    trace = tracer.trace(whole.inputs.values, progress.show_nodes)
    checks.finish()
    outputs = outputs_to_compare(backend, trace, ran)
    trusted = {name: trace.values[name] for name in outputs}
    problem = problem_with(list(outputs), list(map(nearly, trusted.values())), list(outputs.values()))

    search = CulpritSearch(runner, trace)
    search.find_nodes(failure)
    search.find_subgraphs(failure, is_known_right=bool(outputs) and not problem)
    suspects = without_repeats(search.suspects)
    suspects.sort(key=lambda suspect: not is_same_failure(suspect.failure, failure))  # the verdict's first
    doubts = [*checks.doubts, *search.doubts]
    if isinstance(ran, Verdict) and not failure:
        doubts.append(Doubt(detail=f"It cannot be tried on this backend. {cause_of(ran)}"))
    if not (failure or suspects or doubts):
        doubts += doubts_about_outputs(runner, trace, outputs)

    ran_against = whole.run(against) if against else []
    others = outputs_to_compare(against, trace, ran_against) if against else {}
    agrees = all(agree_as_outputs(trusted[name], value) for name, value in outputs.items())
    both_agree = all(agree_as_outputs(others[name], outputs[name]) for name in others.keys() & outputs)
    shows_growth = not failure and not (agrees and both_agree)
    return Observations(
        checks,
        failure,
        trace=trace,
        suspects=suspects,
        doubts=doubts,
        subgraphs=search.subgraphs,
        outputs=[divergence(name, trusted[name], value, others) for name, value in outputs.items()],
        agrees=agrees,
        agrees_with_against=both_agree,
        failure_against=ran_against if isinstance(ran_against, Verdict) else None,
        growth=growth(runner, trace, suspects, against) if shows_growth else [],
    )
