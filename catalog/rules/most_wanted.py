"""Ranks what a backend lacks by the watched models that it affects."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from runners.model_check.documents import VERDICTS, ModelVerdict

CauseKind = Literal["fault", "op", "opset", "measurement"]
Harm = Literal["will-not-run", "wrong-values", "may-not-run", "other-device", "not-measured"]

# Each has a ranking of its own: ten models that nobody measured must not outrank one that cannot run.
HARMS: Mapping[Harm, str] = {
    "will-not-run": "Will not run",
    "wrong-values": "May give wrong values",
    "may-not-run": "May not run",
    "other-device": "Runs on another device",
    "not-measured": "Not measured",
}


class ObstacleCause(NamedTuple):
    """One piece of work for a backend's maintainers: a fault, or an op or an opset to add or to measure."""

    kind: CauseKind
    title: str
    url: str | None = None


class Obstacle(NamedTuple):
    """How one cause harms one need."""

    harm: Harm
    cause: ObstacleCause
    reason: str
    evidence_url: str | None


class Shortfall(NamedTuple):
    """A need that a backend does not fully meet, or without an op, a problem with the whole model."""

    op: str | None
    label: str
    verdict: ModelVerdict
    obstacles: Sequence[Obstacle]
    verdict_without: Mapping[ObstacleCause, ModelVerdict]  # what it would be with that cause alone removed


def worst_of(verdicts: Iterable[ModelVerdict]) -> ModelVerdict:
    return min(verdicts, key=VERDICTS.index, default=VERDICTS[-1])


@dataclass(frozen=True)
class ModelStanding:
    """How one model fares on one backend."""

    shortfalls: Sequence[Shortfall]

    @cached_property
    def verdict(self) -> ModelVerdict:
        return worst_of(shortfall.verdict for shortfall in self.shortfalls)

    @cached_property
    def deciding(self) -> list[str]:
        """The ops that cause the verdict, or the problems with the whole model that do."""
        worst = (shortfall for shortfall in self.shortfalls if shortfall.verdict == self.verdict)
        return list(dict.fromkeys(shortfall.op or shortfall.label for shortfall in worst))

    def verdict_without(self, cause: ObstacleCause) -> ModelVerdict:
        return worst_of(
            shortfall.verdict_without.get(cause, shortfall.verdict) for shortfall in self.shortfalls
        )


class AffectedModel(NamedTuple):
    """A watched model that one cause harms."""

    name: str
    verdict: ModelVerdict
    verdict_after: ModelVerdict  # once this cause alone is gone

    @property
    def is_helped(self) -> bool:
        return VERDICTS.index(self.verdict_after) > VERDICTS.index(self.verdict)


class AffectedNeed(NamedTuple):
    """A need of a watched model that one cause harms."""

    label: str
    reason: str
    evidence_url: str | None


class WantedWork(NamedTuple):
    """One line of the ranking: a cause, with the models and needs that it harms in one way."""

    harm: Harm
    cause: ObstacleCause
    models: Sequence[AffectedModel]
    needs: Sequence[AffectedNeed]

    @property
    def helped(self) -> list[AffectedModel]:
        """The models whose verdict waits for nothing else."""
        return [model for model in self.models if model.is_helped]

    @property
    def names_by_new_verdict(self) -> list[tuple[ModelVerdict, list[str]]]:
        """The models that it helps, by the verdict that they would get, the best first."""
        names: dict[ModelVerdict, list[str]] = defaultdict(list)
        for model in self.helped:
            names[model.verdict_after].append(model.name)
        return [(verdict, names[verdict]) for verdict in reversed(VERDICTS) if verdict in names]

    @property
    def names_unchanged(self) -> list[str]:
        return [model.name for model in self.models if not model.is_helped]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(need.label for need in self.needs))


def most_wanted(standings: Mapping[str, ModelStanding]) -> list[WantedWork]:
    """Ranks the causes in one backend's standings, which go by the models' names.

    The order is that of `HARMS`, and then the most models first.
    """
    names: dict[tuple[Harm, ObstacleCause], set[str]] = defaultdict(set)
    needs: dict[tuple[Harm, ObstacleCause], set[AffectedNeed]] = defaultdict(set)
    for name, standing in standings.items():
        for shortfall in standing.shortfalls:
            for harm, cause, reason, evidence_url in shortfall.obstacles:
                names[harm, cause].add(name)
                needs[harm, cause].add(AffectedNeed(shortfall.label, reason, evidence_url))
    wanted = []
    for (harm, cause), affected in names.items():
        models = [
            AffectedModel(name, standing.verdict, standing.verdict_without(cause))
            for name, standing in standings.items()
            if name in affected
        ]
        in_order = sorted(
            needs[harm, cause], key=lambda need: (need.label, need.reason, need.evidence_url or "")
        )
        wanted.append(WantedWork(harm, cause, models, in_order))
    return sorted(wanted, key=_rank)


def _rank(wanted: WantedWork) -> tuple[int, int, int, str]:
    return list(HARMS).index(wanted.harm), -len(wanted.models), -len(wanted.helped), wanted.cause.title
