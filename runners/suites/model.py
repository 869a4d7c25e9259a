"""A model's own nodes, with their real attributes and shapes, and generated values."""

import pickle
import threading
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from msgspec import structs

from runners.cases.case import Case, Verdict, Wanted
from runners.cases.expected import Expected, undefined_elements
from runners.cases.reproduction import Reproduction, reproduction_of
from runners.cases.trial import Trial, trial_of
from runners.checks.correctness import CheckRequest
from runners.common.node_features import ML_DOMAIN
from runners.common.onnx_types import subgraphs
from runners.common.terminal import warn
from runners.documents import ONLY_IN_ITS_MODEL
from runners.errors import CannotDo
from runners.faults.wording import counted
from runners.real_models.closeness import as_another_backend, problem_with
from runners.real_models.in_child import RunRequest
from runners.real_models.inputs import InputChoice, inputs_of
from runners.real_models.model_file import ModelFile, open_model
from runners.real_models.node_cases import NodeCase, node_cases
from runners.real_models.pieces import Piece, node_alone
from runners.real_models.randomness import draws_at_random
from runners.real_models.second_opinion import judge_by_witnesses
from runners.real_models.settling import PlainSettler
from runners.real_models.stand_ins import (
    RANGES,
    control_with_stand_ins,
    keeps_its_values,
    leaf_with_stand_ins,
)
from runners.real_models.trace import Trace, TraceStep, ValueOrigin
from runners.real_models.tracer import Tracer, expected_of
from runners.real_models.witnesses import Witnesses, run_piece
from runners.sandbox.pool import SandboxPool
from runners.sandbox.process import Limits
from runners.sandbox.protocol import Setup
from runners.sandbox.sandbox import Sandbox
from runners.sources.onnx.model_trial import ModelTrial
from runners.sources.onnx.references.call import NoReference, Unspecified

_WITHHELD = "It fails with values that are not shown, since they follow from the model's own."


class ModelSuite:
    """The suite `model`, whose cases are the nodes of one model's file."""

    is_parallel = True

    def __init__(
        self, file: Path, choice: InputChoice, setup: Setup, limits: Limits, stop: threading.Event
    ) -> None:
        self._file = file.absolute()
        self._model = open_model(file)
        self._inputs = inputs_of(self._model.proto, choice)
        self._setup = setup
        self._limits = limits
        self._stop = stop
        self._nodes: dict[str, NodeCase] = {}
        self._runs_whole = False

    def cases(self, wanted: Wanted) -> Iterable[Case]:
        """Returns the cases for the model's nodes.

        Runs the model through the references once, for the shapes that its nodes really get.
        """
        with Sandbox(self._setup, self._limits, self._stop) as backend, self._witnesses() as witnesses:
            backend.start()
            whole = RunRequest(self._file, self._model.folder, list(self._inputs.values.values()))
            self._runs_whole = not isinstance(backend.answer(whole), Verdict)
            tracer = Tracer(self._model, PlainSettler(backend, witnesses), both_branches=True)
            traces = tracer.trace(self._inputs.values).with_bodies()
        taken = [trace for trace in traces if trace.is_taken]
        if unreached := sum(trace.unreached for trace in taken):
            first = next(step for trace in taken for step in trace.stuck)
            cause = f"Nothing here runs {first.node.op_type} {first.name} with these inputs"
            warn(f"{cause}, so the run leaves out {counted(unreached, 'node')}. {self._inputs.hint}".strip())
        self._nodes = node_cases(traces)
        return [node.case for node in self._nodes.values()]

    def examine(self, pool: SandboxPool, case: Case) -> Verdict:
        if Witnesses not in pool.notes:
            pool.notes[Witnesses] = pool.enter_context(self._witnesses())
        node = self._nodes[case.name]
        with np.errstate(all="ignore"):
            if any(subgraphs(node.step.node)):
                verdict = self._examine_control(pool, node)
            else:
                verdict = _examine_leaf(pool.main, pool.notes[Witnesses], node)
        if self._runs_whole and _would_stop_the_model(node, verdict):
            why = "Not counted, because the whole model runs, and only the node alone does not."
            tried = structs.replace(verdict.as_tried or case, features=[*case.features, ONLY_IN_ITS_MODEL])
            return Verdict("skipped", f"{why} {verdict.message}", as_tried=tried)
        if verdict.outcome == "fail" and _has_the_users_values(node):
            return structs.replace(verdict, message=_WITHHELD)
        return verdict

    def exhibit(self, case: Case) -> Reproduction:
        if not case.payload:
            raise CannotDo("Nothing says what this case must give, so there is nothing to write.")
        return reproduction_of(trial_of(case))

    def _witnesses(self) -> Witnesses:
        return Witnesses(self._setup.backend, self._limits, self._stop)

    def _examine_control(self, pool: SandboxPool, node: NodeCase) -> Verdict:
        """Judges an If, a Loop or a Scan.

        It is blamed only if it does not run, although each node in it passes.
        """
        trace, step = control_with_stand_ins(node.trace, node.step)
        piece = node_alone(trace, step)
        folder = trace.model.folder
        ran = run_piece(pool.main, piece, folder)
        if isinstance(ran, Verdict):
            for inner in node_cases(list(node.step.traces_within)).values():
                if self.examine(pool, inner.case).outcome not in ("pass", "skipped"):
                    return Verdict(
                        "skipped", f"Not counted, because {inner.case.op} in its body does not pass."
                    )
            if node.step in node.trace.stuck and ran.outcome != "unsupported":
                return Verdict("skipped", f"Not counted, because nothing here runs it. {ran.message}")
            return ran
        settler = PlainSettler(pool.main, pool.notes[Witnesses])
        values = Tracer(ModelFile(piece.model, folder), settler).trace(piece.inputs).values
        expected = [as_another_backend(values.get(name)) for name in piece.outputs]
        if problem_with(piece.outputs, expected, ran):
            return Verdict(
                "skipped", "Not counted: its outputs differ, and `opmatrix diagnose` can tell why."
            )
        return _with_trial(Verdict("pass"), node.case, piece, expected)


def _would_stop_the_model(node: NodeCase, verdict: Verdict) -> bool:
    """True if the whole model could not run with this verdict for its node.

    In a branch that is not taken, only a refusal would stop it.
    """
    if node.trace.is_taken:
        return verdict.outcome in ("unsupported", "error", "crash", "timeout")
    return verdict.outcome == "unsupported"


def _has_the_users_values(node: NodeCase) -> bool:
    """True if its outputs follow from learnt attributes, or from indices that the inputs have made."""
    trace = node.trace
    proto = node.step.node
    from_data = [
        position
        for position, name in enumerate(proto.input)
        if name and trace.values.origin(name) is ValueOrigin.DATA
    ]
    keeps_data = any(keeps_its_values(trace, proto, node.schema, position) for position in from_data)
    return keeps_data or proto.domain == ML_DOMAIN


def _examine_leaf(backend: Sandbox, witnesses: Witnesses, node: NodeCase) -> Verdict:
    """Judges a node that has no subgraph.

    It takes the first range of stand-in values for which our references define a result. Without one, it asks
    other backends, the witnesses.
    """
    reasons: list[Unspecified] = []
    for floats in RANGES:
        trace, step = leaf_with_stand_ins(node.trace, node.step.node, node.schema, floats)
        try:
            expected = expected_of(trace.model, step.node, trace.values)
        except NoReference as why:
            return _by_witnesses(backend, witnesses, node.case, trace, step, why)
        except Unspecified as why:
            reasons.append(why)
            continue
        if expected and _is_wholly_undefined(expected[0]):
            reasons.append(Unspecified("No element of its output is defined."))
            continue
        return _by_references(backend, witnesses, node.case, trace, step, expected)
    trace, step = leaf_with_stand_ins(node.trace, node.step.node, node.schema, RANGES[0])
    return _by_witnesses(backend, witnesses, node.case, trace, step, reasons[0])


def _is_wholly_undefined(expected: Expected) -> bool:
    undefined = undefined_elements(expected)
    return bool(np.size(undefined) and np.all(undefined))


def _by_references(
    backend: Sandbox,
    witnesses: Witnesses,
    case: Case,
    trace: Trace,
    step: TraceStep,
    expected: Sequence[Expected],
) -> Verdict:
    """Judges a node by our references. A wrong result is not counted if the witnesses side with it."""
    piece = node_alone(trace, step)
    verdict = backend.answer(CheckRequest(partial(_as_it_is, _trial(piece, expected)), case.dtype))
    if verdict.outcome == "fail" and not verdict.inputs_changed:
        ran = run_piece(backend, piece, trace.model.folder)
        outputs = [] if isinstance(ran, Verdict) else ran
        if witness := witnesses.sides(piece, trace.model.folder, expected, outputs).with_backend:
            doubt = f"Not counted, because {witness} gives the same, and no backend gives what is expected."
            verdict = Verdict("skipped", doubt)
    return _with_trial(verdict, case, piece, expected)


def _by_witnesses(
    backend: Sandbox, witnesses: Witnesses, case: Case, trace: Trace, step: TraceStep, why: Unspecified
) -> Verdict:
    """Judges a node by what other backends give. `why` says why our references cannot."""
    step.draws = draws_at_random(step.node, is_training=True)
    opinion = judge_by_witnesses(backend, witnesses, trace, step, why)
    piece = node_alone(trace, step)
    if accusation := opinion.accusation:
        wrong = Verdict("fail", f"{accusation.detail} Expected values: {accusation.expected_from}.")
        return _with_trial(accusation.failure or wrong, case, piece, accusation.expected)
    if not (opinion.judge and opinion.values):
        return Verdict("skipped", f"Not counted. {why} No second backend confirms its outputs.")
    return _with_trial(Verdict("pass"), case, piece, list(map(as_another_backend, opinion.values)))


def _with_trial(verdict: Verdict, case: Case, piece: Piece, expected: Sequence[Expected]) -> Verdict:
    """Adds to the verdict the model and the values that were tried, from which a reproduction is written."""
    trial = _trial(piece, expected or [None] * len(piece.outputs))
    return structs.replace(verdict, as_tried=structs.replace(case, payload=pickle.dumps(trial)))


def _trial(piece: Piece, expected: Sequence[Expected]) -> ModelTrial:
    return ModelTrial(piece.model, list(piece.inputs.values()), expected)


def _as_it_is(trial: Trial, backend: object) -> Trial:
    """Returns the trial. It stands for a CheckRequest's `make_trial`, since a lambda cannot be pickled."""
    return trial
