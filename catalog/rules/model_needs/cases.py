"""A stored case and a model's node, in the terms in which they are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from catalog.rules.model_needs.phrases import ORDINARY, comparable, constant_phrases
from runners.documents import OF_RANK, ONLY_IN_ITS_MODEL, WIDE
from runners.model_check.documents import ModelVerdict, Need, Variant


@dataclass(frozen=True, eq=False)
class StoredCase:
    """A row of `CaseResult`, free of Django."""

    suite: str
    case: str
    version: int | None
    opset: int | None
    dtype: str
    types: Mapping[str, str]
    constants: str
    features: str
    computed_as: str
    lowered: bool
    needs: Sequence[str]
    outcome: str
    reason: str

    @cached_property
    def held(self) -> frozenset[str]:
        """The inputs that it holds as constants."""
        return frozenset(filter(None, self.constants.split(", ")))

    @cached_property
    def words(self) -> frozenset[str]:
        """Its features, as they are compared with a node's."""
        features = [feature for feature in self.features.split(", ") if not feature.startswith(OF_RANK)]
        return comparable(features, self.held) - {ONLY_IN_ITS_MODEL}

    @cached_property
    def rank(self) -> str:
        """The rank of its first input, in a node's words.

        Only the suite `model` tells it, and not as a cause.
        """
        for feature in self.features.split(", "):
            if feature.startswith(OF_RANK):
                rank = feature.removeprefix(OF_RANK)
                return "a scalar" if rank == "0" else f"rank {rank}"
        return ""

    @property
    def runs_only_in_its_model(self) -> bool:
        """True if it is skipped because its node does not run alone, and its whole model does."""
        return ONLY_IN_ITS_MODEL in self.features.split(", ")

    @property
    def ran(self) -> bool:
        """True if it gave outputs, right or wrong."""
        return self.outcome in ("pass", "fail")


class ModelNode(NamedTuple):
    """Stands for the nodes of one variant of a need."""

    opset: int
    constants: frozenset[str]  # with the inputs that follow from sizes
    has: frozenset[str]
    may_have: frozenset[str]  # all that it has, too
    on_host: bool
    in_branch: bool
    nodes: int
    is_first: bool  # of its need, whose `example` names it


class Judgement(NamedTuple):
    """The verdict on some nodes of a need, with its reason and its cases."""

    verdict: ModelVerdict
    reason: str
    nodes: int
    has_example: bool = True
    cases: tuple[StoredCase, ...] = ()
    emulated: tuple[str, ...] = ()
    needs_fixed_sizes: bool = False


def nodes_of(need: Need) -> list[ModelNode]:
    """Returns a node for each variant of the need."""
    whole = Variant(features=need.features, on_host=need.on_host, nodes=need.nodes)
    constants = frozenset((*need.constants, *need.from_sizes))
    nodes = []
    for position, variant in enumerate(need.variants or [whole]):
        words = comparable(variant.features, constants)
        node = ModelNode(
            opset=need.opset,
            constants=constants,
            has=words - {WIDE},
            may_have=words.union(variant.possible, ORDINARY, constant_phrases(constants)),
            on_host=variant.on_host,
            in_branch=variant.in_branch,
            nodes=variant.nodes,
            is_first=position == 0,
        )
        nodes.append(node)
    return nodes
