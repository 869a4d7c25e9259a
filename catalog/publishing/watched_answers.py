"""Watched models and the most wanted as JSON."""

import msgspec

from catalog.rules.most_wanted import CauseKind, Harm, WantedWork
from runners.model_check.documents import ModelAnswer, ModelVerdict


class WatchedAnswer(ModelAnswer, frozen=True, kw_only=True):
    """The answer of a model check, for a watched model. `url` is its page."""

    name: str
    url: str


class WantingModel(msgspec.Struct):
    """`verdict_after` is what it would get with this one cause gone."""

    name: str
    verdict: ModelVerdict
    verdict_after: ModelVerdict


class WantingNeed(msgspec.Struct):
    need: str
    reason: str
    url: str | None


class WantedAnswer(msgspec.Struct):
    """A fault to fix, or an op or an opset to add or to measure, with the watched models that meet it."""

    backend: str
    harm: Harm
    kind: CauseKind
    title: str
    url: str | None
    models: list[WantingModel]
    needs: list[WantingNeed]


def wanted_answer(slug: str, wanted: WantedWork) -> WantedAnswer:
    return WantedAnswer(
        backend=slug,
        harm=wanted.harm,
        kind=wanted.cause.kind,
        title=wanted.cause.title,
        url=wanted.cause.url,
        models=[WantingModel(*model) for model in wanted.models],
        needs=[WantingNeed(*need) for need in wanted.needs],
    )
