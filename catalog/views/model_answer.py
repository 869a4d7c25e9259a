"""What the templates of a model's answer need, on any page that shows one."""

from typing import Any

from catalog.queries.fleet import Fleet
from runners.model_check.documents import MEANINGS, VERDICTS, ModelAnswer
from runners.suites import SWEEP_SUITE


def answer_context(answer: ModelAnswer) -> dict[str, Any]:
    best_first = sorted(answer.backends.items(), key=lambda pair: -VERDICTS.index(pair[1].verdict))
    sweeping = [offer for offer in Fleet().offers if SWEEP_SUITE in offer.suites and not offer.is_command]
    return {
        "answer": answer,
        "backends": [(slug, found, MEANINGS[found.verdict]) for slug, found in best_first],
        "sweepers": {offer.slug for offer in sweeping},
    }
