"""Keeps those nodes that go wrong in the model too, and not only alone."""

from collections.abc import Sequence
from itertools import groupby

from runners.cases.case import Verdict
from runners.diagnosis.stretches import PieceRunner, Stretch
from runners.diagnosis.subgraphs import without
from runners.diagnosis.suspect import Suspect
from runners.real_models.closeness import agree_as_outputs, difference
from runners.real_models.failures import is_same_failure
from runners.real_models.pieces import outputs_leaving, piece_of
from runners.real_models.trace import Trace, ValueOrigin

_MUCH_LESS = 1 / 4  # of a node's error alone


def failing_in_the_model(
    runner: PieceRunner, trace: Trace, suspects: Sequence[Suspect], whole: Verdict
) -> list[Suspect]:
    """Returns the suspects that stop the model too, and are not folded or fused away.

    `whole` is how the model ends.
    """
    failing = [suspect for suspect in suspects if _may_stop_the_model(suspect, whole)]
    others = without(trace.steps, failing)
    if not failing or runner.failure(trace, others, is_dynamic=True):
        return [suspect for suspect in failing if _would_fail_in_the_model(suspect, whole)]
    kept = []
    for group in dict.fromkeys(map(_group, failing)):
        steps = without(trace.steps, [suspect for suspect in failing if _group(suspect) != group])
        is_out_of_reach = len(steps) == len(others)  # it has no values, or shares its body with another
        if is_out_of_reach or runner.failure(trace, steps, is_dynamic=True):
            kept += [suspect for suspect in failing if _group(suspect) == group]
    return kept


def wrong_in_the_model(runner: PieceRunner, suspects: Sequence[Suspect]) -> list[Suspect]:
    """Returns the suspects that are wrong in their graph too, where a backend may compute them otherwise."""
    wrong = [suspect for suspect in suspects if not suspect.failure and suspect.trace.needs(suspect.steps[0])]
    kept = []
    for trace, of_trace in groupby(wrong, key=lambda suspect: suspect.trace):
        kept += _wrong_in_their_graph(runner, trace, list(of_trace))
    return kept


def _wrong_in_their_graph(runner: PieceRunner, trace: Trace, suspects: list[Suspect]) -> list[Suspect]:
    steps = trace.compared_steps
    random = [suspect for suspect in suspects if suspect.steps[0].draws]
    ends = outputs_leaving(trace, steps)
    exposed = [name for suspect in suspects if suspect not in random for name in suspect.outputs]
    names = list(dict.fromkeys([*exposed, *ends]))
    ran = runner.run(trace, piece_of(trace, steps, names, is_dynamic=True)) if exposed else []
    if isinstance(ran, Verdict) or len(ran) != len(names):
        return suspects
    own = dict(zip(names, ran, strict=True))
    ends_agree = all(agree_as_outputs(trace.values[name], own[name]) for name in ends)
    if not ends_agree and Stretch(runner, trace, steps, is_dynamic=True).is_right:
        return random  # exposing the others has stopped a fusion that computes them rightly
    kept = []
    for suspect in suspects:
        errors = (difference(trace.values[name], own.get(name)).largest for name in suspect.outputs)
        if suspect in random or max(errors) >= _MUCH_LESS * suspect.error:
            kept.append(suspect)
    return kept


def _group(suspect: Suspect) -> str:
    """Returns the name of the suspects that are tried together with this one: usually its op.

    A backend may take a sequence only between nodes, so all nodes with one go together.
    """
    (step,) = suspect.steps
    return step.node.op_type if suspect.trace.has_only_tensors(step) else "with sequences"


def _may_stop_the_model(suspect: Suspect, whole: Verdict) -> bool:
    """True if the suspect's failure could be the model's.

    A branch that is not taken is only loaded, so an error in running it counts for nothing.
    """
    if not suspect.failure:
        return False
    return suspect.trace.is_taken or suspect.symptom == "refused" or is_same_failure(suspect.failure, whole)


def _would_fail_in_the_model(suspect: Suspect, whole: Verdict) -> bool:
    """Guesses whether the suspect fails in the model, where no run can tell.

    Dead nodes, nodes that read no data and sequences often vanish.
    """
    (step,) = suspect.steps
    if is_same_failure(suspect.failure, whole):
        return True
    if not suspect.trace.needs(step):
        return False
    if step in suspect.trace.stuck:
        return True
    return step.origin is ValueOrigin.DATA and suspect.trace.has_only_tensors(step)
