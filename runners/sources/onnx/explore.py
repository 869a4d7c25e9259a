"""The cases of `explore`: points in each op's space, as models of one node."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any

import numpy as np

from runners.cases.case import Case, require_known
from runners.cases.choices import Picker
from runners.cases.covering import Coverage
from runners.cases.values import Array, dtype_named
from runners.sources.onnx.graphs.draft import Draft
from runners.sources.onnx.graphs.graph import Graph, Node, signature_under
from runners.sources.onnx.graphs.planning import (
    covering_drafts,
    hunted_case,
    named_cases,
    random_drafts,
    stem_of_hunted,
)
from runners.sources.onnx.recipes.registry import NEWEST_OPSET_READ
from runners.sources.onnx.spaces.registry import SPACES, Arguments, OpPicker
from runners.sources.onnx.tensor_picker import VALUES
from runners.sources.onnx.trials import SchemaVersion, versions_by_op

_USUAL_OPSET = 21  # the version in force there gets every pair. Most runtimes have it
_LEAST, _MOST = 12, 500  # planned cases of the usual version and type
_RANDOM_TRIES = 12  # for the same, so that rare options meet each other too
_MOST_OF_ANOTHER_VERSION, _MOST_OF_ANOTHER_TYPE = 120, 40


@dataclass(frozen=True)
class OneNode:
    """Builds a graph of one node, in one version of its op and one type."""

    op: str
    opset: int
    dtype: str

    @property
    def stem(self) -> str:
        """The beginning of its cases' names, such as `Conv-11.float32`."""
        return f"{self.op}-{signature_under(self.op, self.opset).version}.{self.dtype}"

    def __call__(self, picker: Picker) -> Graph:
        signature = signature_under(self.op, self.opset)
        space = SPACES[self.op]
        pick = OpPicker(picker, dtype_named(self.dtype), space.specials, signature)
        arguments = space.arguments(pick)
        values, attributes = signature.bind(arguments.inputs, arguments.named)
        names = _numbered(signature.inputs, len(values))
        fed, constants = _fed_and_constant(pick, arguments, dict(zip(names, values, strict=True)))
        with_sizes = {name for name, value in fed.items() if value.ndim and name not in arguments.named}
        is_dynamic = bool(with_sizes) and pick.flag("dynamic dimensions", "rare")
        inputs = tuple(name if name in fed or name in constants else "" for name in names)
        outputs = _output_names(signature.outputs, arguments.outputs, names)
        return Graph(
            self.opset,
            [Node(self.op, inputs, outputs, attributes)],
            list(filter(None, outputs)),
            fed,
            constants,
            dynamic=frozenset(with_sizes if is_dynamic else ()),
            data=frozenset(name for name, value in zip(names, values, strict=True) if pick.is_data(value)),
            notes=pick.notes,
            confirmed=pick.is_confirmed,
        )


def explored_ops() -> list[str]:
    return [op for op in sorted(SPACES) if _versions(op)]


def cases_of(op: str) -> Iterator[Case]:
    """Yields an op's planned cases.

    They have every pair of options in the usual version and type, and every option in each of the others.
    """
    versions = _versions(op)
    usual = next((version for version in versions if version.last_opset >= _USUAL_OPSET), versions[-1])
    build = _builds(usual)[0]
    pairs = Coverage(build.stem)
    planned = covering_drafts(pairs, build, least=_LEAST, most=_MOST)
    yield from named_cases(build.stem, chain(planned, random_drafts(build, build.stem, _RANDOM_TRIES)))
    for version in versions:
        if version != usual:
            build = _builds(version)[0]
            yield from named_cases(build.stem, _again(pairs, build, (), _MOST_OF_ANOTHER_VERSION))
    for build in _in_other_types(usual, versions):
        also = [VALUES, *(f"{name} constant" for name in signature_under(op, build.opset).inputs)]
        yield from named_cases(build.stem, _again(pairs, build, also, _MOST_OF_ANOTHER_TYPE))


def cases_for(ops: Sequence[str], names: Sequence[str]) -> Iterator[Case]:
    """Yields the cases of the ops, and those that may have one of the names."""
    known = explored_ops()
    require_known("explore", "for op", ops, known)
    hunted = {name: stem for name in names if (stem := stem_of_hunted(name))}
    planned = {_op_in(name) for name in names if name not in hunted}
    for op in known:
        if op in ops or op in planned:
            yield from cases_of(op)
    for name, stem in hunted.items():
        builds = [build for version in _versions(_op_in(name)) for build in _builds(version)]
        yield from filter(None, (hunted_case(build, name) for build in builds if build.stem == stem))


def hunt(ops: Sequence[str], seed: int) -> Iterator[Case | None]:
    """Yields random cases without end, and None for a try that gave no case.

    Half of them are in their op's usual type.
    """
    builds = {op: list(map(_builds, _versions(op))) for op in sorted(ops) or explored_ops()}
    rng = random.Random(seed)
    for number in count():
        of_version = rng.choice(rng.choice(list(builds.values())))
        build = of_version[0] if rng.random() < 0.5 else rng.choice(of_version)
        yield hunted_case(build, f"{build.stem}.{seed}-{number}")


def _versions(op: str) -> list[SchemaVersion]:
    """Returns the versions of the op that can be explored, oldest first."""
    versions = versions_by_op().get(op, []) if op in SPACES else []
    return [version for version in versions if version.dtypes and version.first_opset <= NEWEST_OPSET_READ]


def _builds(version: SchemaVersion) -> list[OneNode]:
    """Returns a builder for each of the version's types, float32 first."""
    return [OneNode(version.schema.name, version.first_opset, dtype.name) for dtype in version.dtypes]


def _in_other_types(usual: SchemaVersion, versions: Sequence[SchemaVersion]) -> Iterator[OneNode]:
    """Yields a builder for each type left over, in the usual version or else in the first that has it."""
    seen = {_builds(version)[0].dtype for version in versions}
    for version in (usual, *versions):
        for build in _builds(version):
            if build.dtype not in seen:
                seen.add(build.dtype)
                yield build


def _again(pairs: Coverage, build: OneNode, also: Sequence[str], most: int) -> Iterator[Draft]:
    """Yields drafts that try each option once more, in another version or type."""
    return covering_drafts(pairs.again(build.stem, also), build, least=2, most=most)


def _op_in(name: str) -> str:
    return name.partition("-")[0]


def _fed_and_constant(
    pick: OpPicker, arguments: Arguments, inputs: dict[str, Any]
) -> tuple[dict[str, Array], dict[str, Array]]:
    """Divides the inputs and the captured values into those fed at run time and those the model holds."""
    fed: dict[str, Array] = {}
    constants: dict[str, Array] = {}
    for name, value in (*inputs.items(), *arguments.captured.items()):
        if value is None:
            continue
        if _is_constant(pick, name, usually=arguments.named.get(name) is not None):
            constants[name] = np.asarray(value)
        else:
            fed[name] = np.asarray(value)
    return fed, constants


def _is_constant(pick: OpPicker, name: str, *, usually: bool) -> bool:
    """Picks whether the model holds this input. Rarely, that is the opposite of the usual."""
    change = "fed" if usually else "constant"
    if pick.flag(f"{name} {change}", "rare"):
        # Which input is constant seldom matters: mostly it is that the node can be folded.
        pick.note(f"{name} fed" if usually else "a constant input")
        return not usually
    return usually


def _numbered(formal: Sequence[str], total: int) -> list[str]:
    """Returns names for `total` inputs or outputs. Those of a variadic last parameter are numbered."""
    if total <= len(formal):
        return list(formal[:total])
    return [*formal[:-1], *(f"{formal[-1]}{number}" for number in range(total - len(formal) + 1))]


def _output_names(formal: Sequence[str], present: Sequence[bool], taken: Sequence[str]) -> tuple[str, ...]:
    """Returns names that differ from those `taken`, with "" for an output that is left out."""
    names = [f"{name}_out" if name in taken else name for name in _numbered(formal, len(present))]
    names = [name if is_present else "" for name, is_present in zip(names, present, strict=True)]
    while not names[-1]:
        names.pop()
    return tuple(names)
