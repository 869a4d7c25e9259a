"""The course of a diagnosis: the whole model, each node alone, a search for subgraphs, and the verdict."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs
from onnx import ModelProto

from runners.backends.base import identity_model
from runners.cases.case import Verdict
from runners.cases.values import Value
from runners.diagnosis.conclusion import Observations, conclusion
from runners.diagnosis.culprit_search import CulpritSearch, each_once
from runners.diagnosis.documents import Diagnosis, Doubt
from runners.diagnosis.growth import divergence, growth
from runners.diagnosis.node_checks import NodeChecks
from runners.diagnosis.progress import DiagnosisProgress
from runners.diagnosis.stretches import PieceRunner
from runners.diagnosis.suspect import Suspect
from runners.real_models.closeness import agree_as_outputs, nearly, problem_with
from runners.real_models.failures import cause_of, is_same_failure
from runners.real_models.in_child import RunRequest
from runners.real_models.inputs import InputChoice, Inputs, inputs_of
from runners.real_models.model_file import ModelFile, open_model
from runners.real_models.pieces import piece_of
from runners.real_models.trace import Trace
from runners.real_models.tracer import Tracer
from runners.real_models.witnesses import Ran, Witnesses, run_piece
from runners.sandbox.pool import SandboxPool
from runners.sandbox.process import Limits
from runners.sandbox.protocol import Setup
from runners.sandbox.sandbox import Sandbox


@dataclass(frozen=True)
class Question:
    file: Path
    backend: str
    options: Mapping[str, str] = field(default_factory=dict)
    against: str | None = None
    inputs: InputChoice = field(default_factory=InputChoice)
    limits: Limits = field(default_factory=Limits)


class Diagnosed(NamedTuple):
    diagnosis: Diagnosis
    suspects: list[Suspect]  # of its culprits, in their order
    options: Mapping[str, str]  # of the backend, with those that its adapter sets


def diagnose(question: Question, progress: DiagnosisProgress) -> Diagnosed:
    model = open_model(question.file)
    inputs = inputs_of(model.proto, question.inputs)
    setup, stop = Setup(question.backend, dict(question.options)), threading.Event()
    with (
        SandboxPool(setup, question.limits, stop) as pool,
        Witnesses(question.backend, question.limits, stop, question.against) as witnesses,
    ):
        return diagnose_in(pool, witnesses, question.file, model, inputs, progress)


def diagnose_in(
    pool: SandboxPool,
    witnesses: Witnesses,
    file: Path,
    model: ModelFile,
    inputs: Inputs,
    progress: DiagnosisProgress,
) -> Diagnosed:
    """With backends that may already be running."""
    ready, against = pool.main.ready, witnesses.start_the_named()
    runner = PieceRunner(pool, NodeChecks(pool.main, witnesses), progress.count_a_run)
    with np.errstate(all="ignore"):
        seen = _Examination(file, model, inputs, runner, against).seen(progress)
    diagnosis = conclusion(seen, inputs, pool.main.setup.backend, ready.version)
    return Diagnosed(structs.replace(diagnosis, against=witnesses.named), seen.suspects, ready.options)


@dataclass(frozen=True)
class _Examination:
    file: Path
    model: ModelFile
    inputs: Inputs
    runner: PieceRunner
    against: Sandbox | None

    def seen(self, progress: DiagnosisProgress) -> Observations:
        runner, checks = self.runner, self.runner.checks
        whole = self._run_the_file(runner.pool.main)
        failure = whole if isinstance(whole, Verdict) and whole.outcome != "skipped" else None
        if failure and self._is_for_any_model(failure):
            return Observations(checks, failure, is_for_any_model=True)
        tracer = Tracer(self.model, checks, both_branches=failure is not None)
        trace = tracer.trace(self.inputs.values, progress.show_nodes)
        checks.finish()
        outputs = self._outputs(runner.pool.main, trace, whole)
        trusted = {name: trace.values[name] for name in outputs}
        differs = bool(
            problem_with(list(outputs), list(map(nearly, trusted.values())), list(outputs.values()))
        )
        culprits = CulpritSearch(runner, trace)
        culprits.find_nodes(failure)
        culprits.find_subgraphs(failure, is_known_right=bool(outputs) and not differs)
        suspects = each_once(culprits.suspects)
        others = self._outputs(self.against, trace, self._run_the_file(self.against)) if self.against else {}
        agrees = all(agree_as_outputs(trusted[name], value) for name, value in outputs.items())
        both_agree = all(agree_as_outputs(others[name], outputs[name]) for name in others.keys() & outputs)
        doubts = [*checks.doubts, *culprits.doubts]
        if isinstance(whole, Verdict) and not failure:
            doubts.append(Doubt(detail=f"It cannot be tried on this backend. {cause_of(whole)}"))
        if not (failure or suspects or doubts):
            doubts += self._unexplained(trace, outputs, agrees=agrees)
        shows_growth = not failure and not (agrees and both_agree)
        return Observations(
            checks,
            failure,
            trace=trace,
            suspects=suspects,
            doubts=doubts,
            subgraphs=culprits.subgraphs,
            outputs=[divergence(name, trusted[name], value, others) for name, value in outputs.items()],
            agrees=agrees,
            agrees_with_against=both_agree,
            growth=growth(runner, trace, suspects, self.against) if shows_growth else [],
        )

    def _run_the_file(self, sandbox: Sandbox) -> Ran:
        inputs: Sequence[Value] = list(self.inputs.values.values())
        ran = sandbox.answer(RunRequest(self.file.absolute(), self.model.folder, inputs))
        wanted = len(self.model.proto.graph.output)
        if not isinstance(ran, Verdict) and len(ran) != wanted:
            return Verdict("error", f"Expected {wanted} output(s), got {len(ran)}")
        return ran

    def _is_for_any_model(self, failure: Verdict) -> bool:
        """True if a lone Identity fails alike under the model's opsets and IR version."""
        proto = self.model.proto
        probe = ModelProto(ir_version=proto.ir_version, opset_import=proto.opset_import)
        probe.graph.CopyFrom(identity_model().graph)
        ran = self.runner.pool.main.answer(RunRequest(probe, self.model.folder, [np.ones(2, np.float32)]))
        usual = RunRequest(identity_model(), self.model.folder, [np.ones(2, np.float32)])
        if not isinstance(ran, Verdict) or not is_same_failure(ran, failure):
            return False
        return not isinstance(self.runner.pool.main.answer(usual), Verdict)

    def _outputs(self, sandbox: Sandbox, trace: Trace, whole: Ran) -> dict[str, Value]:
        """Those that have trusted values. If the model draws, they are from a run with the trace's draws."""
        if isinstance(whole, Verdict):
            return {}
        if any(step.draws for step in trace.steps):
            return self._outputs_as_rebuilt(sandbox, trace)
        return {name: value for name, value in zip(trace.outputs, whole, strict=True) if name in trace.values}

    def _outputs_as_rebuilt(self, sandbox: Sandbox, trace: Trace) -> dict[str, Value]:
        steps = [step for step in trace.steps if not step.draws]
        names = [name for step in steps for name in step.outputs if name in trace.outputs]
        if not names:
            return {}
        ran = run_piece(sandbox, piece_of(trace, steps, names, is_dynamic=True), self.model.folder)
        return {} if isinstance(ran, Verdict) else dict(zip(names, ran, strict=False))

    def _unexplained(self, trace: Trace, outputs: Mapping[str, Value], *, agrees: bool) -> list[Doubt]:
        """Of a model that runs, and in which nothing was found."""
        drawn = {name for step in trace.steps if step.draws for name in step.outputs}
        if missing := [name for name in trace.outputs if name not in outputs and name not in drawn]:
            return [Doubt(detail=f"The output {missing[0]} could not be held against a trusted value.")]
        if agrees:
            return []
        # The search has judged the nodes as we put them together, so that must be what the file does too.
        rebuilt = self._outputs_as_rebuilt(self.runner.pool.main, trace)
        for name, value in outputs.items():
            is_right_rebuilt = name not in rebuilt or agree_as_outputs(trace.values[name], rebuilt[name])
            if is_right_rebuilt and not agree_as_outputs(trace.values[name], value):
                detail = f"The output {name} is off, but not when its nodes are put together anew."
                return [Doubt(detail=f"{detail} The backend may differ from run to run.")]
        return []
