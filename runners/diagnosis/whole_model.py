"""Runs the model as its file has it, and holds its outputs against the trusted ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnx import ModelProto

from runners.backends.base import identity_model
from runners.cases.case import Verdict
from runners.cases.values import Value, is_float
from runners.diagnosis.documents import Doubt
from runners.diagnosis.stretches import PieceRunner
from runners.diagnosis.suspect import doubt_about
from runners.real_models.closeness import agree_as_outputs
from runners.real_models.failures import is_same_failure
from runners.real_models.in_child import RunRequest
from runners.real_models.inputs import Inputs
from runners.real_models.model_file import ModelFile
from runners.real_models.pieces import Piece, piece_of
from runners.real_models.trace import Trace
from runners.real_models.witnesses import Ran, run_piece
from runners.sandbox.sandbox import Sandbox


@dataclass(frozen=True)
class WholeModel:
    """A model as its file has it, with its inputs."""

    file: Path
    model: ModelFile
    inputs: Inputs

    def run(self, sandbox: Sandbox) -> Ran:
        inputs: list[Value] = list(self.inputs.values.values())
        ran = sandbox.answer(RunRequest(self.file.absolute(), self.model.folder, inputs))
        wanted = len(self.model.proto.graph.output)
        if not isinstance(ran, Verdict) and len(ran) != wanted:
            return Verdict("error", f"Expected {wanted} output(s), got {len(ran)}")
        return ran

    def fails_for_its_versions(self, sandbox: Sandbox, failure: Verdict) -> bool:
        """True if a lone Identity fails alike under the model's opsets and IR version, and only there."""
        proto = self.model.proto
        folder = self.model.folder
        ones = [np.ones(2, np.float32)]
        probe = ModelProto(ir_version=proto.ir_version, opset_import=proto.opset_import)
        probe.graph.CopyFrom(identity_model().graph)
        ran = sandbox.answer(RunRequest(probe, folder, ones))
        if not isinstance(ran, Verdict) or not is_same_failure(ran, failure):
            return False
        return not isinstance(sandbox.answer(RunRequest(identity_model(), folder, ones)), Verdict)


def outputs_to_compare(sandbox: Sandbox, trace: Trace, ran: Ran) -> dict[str, Value]:
    """Returns the outputs that have trusted values.

    If the model draws random numbers, they are from a run with the trace's draws.
    """
    if isinstance(ran, Verdict):
        return {}
    outputs = {name: value for name, value in zip(trace.outputs, ran, strict=True) if name in trace.values}
    if not any(step.draws for step in trace.steps):
        return outputs
    return _passed_on(trace, outputs) | _outputs_of(sandbox, trace, _rebuilt(trace))


def doubts_about_outputs(runner: PieceRunner, trace: Trace, outputs: Mapping[str, Value]) -> list[Doubt]:
    """Returns what keeps a model that runs, with no culprit, from counting as right or only rounded."""
    drawn = {name for step in trace.steps if step.draws for name in step.outputs}
    if missing := [name for name in trace.outputs if name not in outputs and name not in drawn]:
        return [Doubt(detail=f"The output {missing[0]} could not be held against a trusted value.")]
    if all(agree_as_outputs(trace.values[name], value) for name, value in outputs.items()):
        return []
    for name, value in _passed_on(trace, outputs).items():
        if not agree_as_outputs(trace.values[name], value):
            return [Doubt(detail=f"The output {name} is a constant or an input, and the backend changes it.")]
    for body in trace.with_bodies():
        for step in body.compared_steps:
            # With finite floats, what is open is only a Dropout's mask, or a sum that nearly overflows.
            if step in runner.checks.unspecified_steps and not _is_finite(body.values[step.outputs[0]]):
                why = "Nothing says which values it must give for these inputs, so it may be the cause."
                return [doubt_about([step], why)]
    # The search has judged the nodes as we put them together, which the file need not match.
    piece = _rebuilt(trace)
    rebuilt = _outputs_of(runner.pool.main, trace, piece)
    if all(agree_as_outputs(rebuilt.get(name), outputs[name]) for name in piece.outputs):
        return []
    if excess := runner.beyond_rounding(trace, piece, [outputs[name] for name in piece.outputs]):
        why = "Its nodes give other values when they are put together anew, or the backend does not repeat."
        return [Doubt(detail=f"{excess.problem}. {why}")]
    return []


def _passed_on(trace: Trace, outputs: Mapping[str, Value]) -> dict[str, Value]:
    """Returns the outputs that no step computes, since they are constants or inputs."""
    computed = {name for step in trace.steps for name in step.outputs}
    return {name: value for name, value in outputs.items() if name not in computed}


def _is_finite(value: Value) -> bool:
    return isinstance(value, np.ndarray) and is_float(value.dtype) and bool(np.isfinite(value).all())


def _rebuilt(trace: Trace) -> Piece:
    """Returns the model as a piece, with the trace's draws as further inputs."""
    steps = trace.compared_steps
    names = [name for step in steps for name in step.outputs if name in trace.outputs]
    return piece_of(trace, steps, names, is_dynamic=True)


def _outputs_of(sandbox: Sandbox, trace: Trace, piece: Piece) -> dict[str, Value]:
    """Runs the piece, and returns its outputs by name, or none if it does not run."""
    ran = run_piece(sandbox, piece, trace.model.folder) if piece.outputs else []
    return {} if isinstance(ran, Verdict) else dict(zip(piece.outputs, ran, strict=False))
