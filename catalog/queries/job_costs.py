"""About how long a job takes, and which jobs tell most for that time."""

import statistics
from functools import cached_property

from django.db.models import Max

from catalog.models import Job
from runners.backends import REFERENCE, runner_of

# Seconds on two cores, by suite and runtime. The first runtime to run a suite also makes its cases.
_USUAL_SECONDS = {
    "conformance": {"onnxruntime": 10, "openvino": 45, "reference": 5, "torch": 10, "tinygrad": 300},
    "sweep": {"onnxruntime": 30, "openvino": 240, "reference": 15, "torch": 20, "tinygrad": 1500},
    "fast-math": {"onnxruntime": 2, "openvino": 3, "reference": 2, "torch": 4, "tinygrad": 15},
    "laws": {"onnxruntime": 2, "openvino": 3, "reference": 2, "torch": 4, "tinygrad": 15},
    "determinism": {"onnxruntime": 40, "openvino": 120, "reference": 110, "torch": 150, "tinygrad": 600},
    "timing": {"onnxruntime": 100, "openvino": 120, "reference": 400, "torch": 200, "tinygrad": 400},
    "explore": {"onnxruntime": 120, "openvino": 1500, "reference": 150, "torch": 100, "tinygrad": 6000},
    "fusion": {"onnxruntime": 130, "openvino": 900, "reference": 100, "torch": 100, "tinygrad": 6000},
    "opinfo": {"torch": 180},
}
_UNKNOWN_SECONDS = 120

# How much a run adds to the pages, where one that fills a column of the matrix adds 1.
_VALUE_OF_SUITE = {
    "determinism": 0.08,
    "timing": 0.08,
    "fast-math": 0.01,
    "laws": 0.01,
    "explore": 0.01,
    "fusion": 0.01,
}
_VALUE_OF_THE_EVALUATOR = 0.02  # beside a runtime, since nobody deploys a model on it


class JobCosts:
    """Estimates from the jobs that have finished here, and from the usual times where none has."""

    def seconds(self, slug: str, suite: str) -> float:
        """Returns about how long the whole suite takes on the backend."""
        if (slug, suite) in self._last_seconds:
            return self._last_seconds[slug, suite]
        return (_usual_seconds(slug, suite) or _UNKNOWN_SECONDS) * self._slowness

    def value_a_second(self, slug: str, suite: str) -> float:
        """Returns what the run tells for its time. Jobs are queued by this, highest first."""
        value = _VALUE_OF_SUITE.get(suite, 1)
        if slug == REFERENCE:
            value *= _VALUE_OF_THE_EVALUATOR
        return value / self.seconds(slug, suite)

    @cached_property
    def _last_seconds(self) -> dict[tuple[str, str], float]:
        """How long the last job over a whole suite took, by slug and suite."""
        whole = Job.objects.filter(state=Job.State.DONE, ops=[]).exclude(started_at=None)
        last = whole.order_by().values("backend", "suite").annotate(last=Max("pk")).values("last")
        seconds = {}
        for job in Job.objects.filter(pk__in=last).select_related("backend").defer("log"):
            if job.started_at and job.finished_at:
                duration = job.finished_at - job.started_at
                seconds[job.backend.slug, job.suite] = max(duration.total_seconds(), 1)
        return seconds

    @cached_property
    def _slowness(self) -> float:
        """How many times the usual time our hosts have taken so far."""
        ratios = []
        for (slug, suite), seconds in self._last_seconds.items():
            if usual := _usual_seconds(slug, suite):
                ratios.append(seconds / usual)
        return statistics.median(ratios) if ratios else 1


def _usual_seconds(slug: str, suite: str) -> float | None:
    runtime = (runner_of(slug) or "").partition("-")[0]
    return _USUAL_SECONDS.get(suite, {}).get(runtime)
