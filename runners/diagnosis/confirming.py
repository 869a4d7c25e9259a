"""Keeps those nodes that go wrong in the model too, and not only alone."""

from collections.abc import Sequence
from itertools import groupby

from runners.cases.case import Verdict
from runners.diagnosis.stretches import PieceRunner
from runners.diagnosis.subgraphs import without
from runners.diagnosis.suspect import Suspect
from runners.real_models.closeness import difference
from runners.real_models.failures import is_same_failure
from runners.real_models.pieces import leaving, piece_of
from runners.real_models.trace import Origin, Trace

_MUCH_LESS = 1 / 4  # of a node's error alone


def failing_in_the_model(
    runner: PieceRunner, trace: Trace, suspects: Sequence[Suspect], whole: Verdict
) -> list[Suspect]:
    """A backend may fold or fuse away a node that it cannot run alone. `whole` is how the model ends."""
    failing = [suspect for suspect in suspects if _may_stop_the_model(suspect, whole)]
    others = without(trace.steps, failing)
    if not failing or runner.failure(trace, others, is_dynamic=True):
        return [suspect for suspect in failing if _is_like_in_the_model(suspect, whole)]
    kept = []
    for op in dict.fromkeys(map(_op, failing)):
        of_op = [suspect for suspect in failing if _op(suspect) == op]
        steps = without(trace.steps, [suspect for suspect in failing if _op(suspect) != op])
        is_out_of_reach = len(steps) == len(others)  # it has no values, or shares its body with another
        if is_out_of_reach or runner.failure(trace, steps, is_dynamic=True):
            kept += of_op
    return kept


def wrong_in_the_model(runner: PieceRunner, suspects: Sequence[Suspect]) -> list[Suspect]:
    """In the model, a backend may compute a node in another way than alone, and rightly."""
    wrong = [suspect for suspect in suspects if not suspect.failure]
    kept = []
    for trace, group in groupby(wrong, key=lambda suspect: suspect.trace):
        of_trace = list(group)
        steps = [step for step in trace.steps if not step.draws]
        names = [name for suspect in of_trace if not suspect.steps[0].draws for name in suspect.outputs]
        names = list(dict.fromkeys([*names, *leaving(trace, steps)]))
        ran = runner.run(trace, piece_of(trace, steps, names, is_dynamic=True)) if steps else []
        in_model = {} if isinstance(ran, Verdict) else dict(zip(names, ran, strict=False))
        for suspect in of_trace:
            errors = (difference(trace.values[name], in_model.get(name)).largest for name in suspect.outputs)
            if max(errors) >= _MUCH_LESS * suspect.error:
                kept.append(suspect)
    return kept


def _op(suspect: Suspect) -> str:
    return suspect.steps[0].node.op_type


def _may_stop_the_model(suspect: Suspect, whole: Verdict) -> bool:
    """A branch that is not taken is only loaded, so an error in running it counts for nothing."""
    if not suspect.failure:
        return False
    return suspect.trace.is_taken or suspect.symptom == "refused" or is_same_failure(suspect.failure, whole)


def _is_like_in_the_model(suspect: Suspect, whole: Verdict) -> bool:
    """A node that reads no data is usually folded away."""
    (step,) = suspect.steps
    return (
        step.origin is Origin.DATA or step in suspect.trace.stuck or is_same_failure(suspect.failure, whole)
    )
