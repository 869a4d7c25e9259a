"""What `explore` and `fusion` share: which drafts are worth a case, and how those are named."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from runners.cases.case import Case
from runners.cases.choices import Picker, random_picker
from runners.cases.comparison import zeros_would_pass
from runners.cases.covering import Coverage
from runners.common.terminal import warn
from runners.sources.onnx.graphs.draft import Build, Draft, draft_of
from runners.sources.onnx.graphs.graph import Graph
from runners.sources.onnx.references.call import Unspecified

_DIGITS = 8
_HUNTED = re.compile(r"(.+)\.(\d+-\d+)")


def nontrivial_draft(build: Build, picker: Picker) -> Draft | None:
    """Returns the draft, or None if it is illegal or tests nothing.

    It tests nothing if zeros would pass although no special value or size makes it so.
    """
    finish = _with_graph_built(build, picker)
    return finish() if finish else None


def covering_drafts(coverage: Coverage, build: Build, *, least: int, most: int) -> Iterator[Draft]:
    return coverage.cases(partial(_with_graph_built, build), least=least, most=most)


def random_drafts(build: Build, seed: str, tries: int) -> Iterator[Draft]:
    return filter(
        None, (nontrivial_draft(build, random_picker(f"{seed} {number}")) for number in range(tries))
    )


def named_cases(stem: str, drafts: Iterable[Draft]) -> Iterator[Case]:
    """Yields the drafts as cases, without repeats.

    They are named after their models and inputs, so that a name never comes to mean another case.
    """
    seen = set()
    for draft in drafts:
        digest = hashlib.sha256(draft.trial.program.SerializeToString())
        for value in draft.graph.fed.values():
            digest.update(value.tobytes())
        # Only digits, since a fault may be put down to any word of a name.
        name = f"{stem}.{int(digest.hexdigest(), 16) % 10**_DIGITS:0{_DIGITS}}"
        if name not in seen:
            seen.add(name)
            yield draft.case(name)


def hunted_case(build: Build, name: str) -> Case | None:
    """Makes a hunt's case. Its name is its seed, so that is all that another host needs."""
    try:
        draft = nontrivial_draft(build, random_picker(name))
    except Exception as error:  # a point that no test has met must not cost the whole hunt
        warn(f"Opmatrix could not make {name}. {type(error).__name__}: {error}")
        return None
    return draft.case(name) if draft else None


def stem_of_hunted(name: str) -> str | None:
    """Returns a hunted case's name without its seed, or None for any other name."""
    parts = _HUNTED.fullmatch(name)
    return parts[1] if parts else None


def _with_graph_built(build: Build, picker: Picker) -> Callable[[], Draft | None] | None:
    """Makes the choices and the graph, and returns a function that does the slower rest. None if illegal."""
    try:
        return partial(_nontrivial_draft_of, build(picker), build, picker)
    except Unspecified:
        return None


def _nontrivial_draft_of(graph: Graph, build: Build, picker: Picker) -> Draft | None:
    try:
        draft = draft_of(graph, build, picker)
    except Unspecified:
        return None
    is_plain = all(choice.is_simplest for choice in draft.choices if choice.role == "rare")
    return None if is_plain and zeros_would_pass(draft.trial.expected[:1]) else draft
