"""What `explore` and `fusion` do alike with their graphs. Importing it loads ONNX."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import cast

from msgspec import structs

from runners.cases.case import Case
from runners.cases.reproduction import Reproduction, reproduction_of
from runners.cases.shrinking import follow, split_steps
from runners.cases.trial import trial_of
from runners.sources.onnx.graphs.draft import draft_in
from runners.sources.onnx.graphs.graph_trial import GraphTrial
from runners.sources.onnx.references.call import Unspecified


def with_shrunk_cases(
    names: Sequence[str], cases_for: Callable[[list[str]], Iterable[Case]]
) -> Iterator[Case]:
    """The cases for the names, some of which may end in steps of shrinking."""
    originals = {name: split_steps(name) for name in names}
    for case in cases_for([original for original, _ in originals.values()]):
        yield case
        for name, (original, path) in originals.items():
            if path and original == case.name:
                yield structs.replace(follow(draft_in(case), path).as_case(case), name=name)


def exhibit(case: Case) -> Reproduction:
    trial = cast(GraphTrial, trial_of(case))
    with suppress(Unspecified):  # then only a wrong shape or an error has counted
        trial = trial.with_carried_tolerances()
    return reproduction_of(trial)
