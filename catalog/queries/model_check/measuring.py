"""The runs that may settle the needs for which a backend has no evidence."""

from collections.abc import Sequence

from catalog.models import Backend
from catalog.queries.model_check.judge import ModelJudge
from catalog.wording.commands import upload_command
from runners.backends import runner_of
from runners.documents import DEFAULT_DOMAIN, BackendInfo
from runners.model_check.documents import Measurement, Need
from runners.suites import MODEL_SUITE, SWEEP_SUITE, UNSWEPT_OPS


def to_measure(judge: ModelJudge, backend: Backend, unsettled: Sequence[Need]) -> list[Measurement]:
    """Returns the runs that may settle these needs.

    That is the suite `model`, and before it the sweep of any ops that the sweep has not tried, which a worker
    can run.
    """
    if not unsettled:
        return []
    info = _as_last_run(backend)
    unswept = sorted({need.op for need in unsettled if _is_left_to_sweep(judge, backend, need)})
    measurements = []
    if unswept:
        command = upload_command(info, SWEEP_SUITE, *(f"--op={op}" for op in unswept))
        measurements.append(Measurement(suite=SWEEP_SUITE, ops=unswept, command=command))
    command = upload_command(info, MODEL_SUITE)
    ops = sorted({need.op for need in unsettled})
    return [*measurements, Measurement(suite=MODEL_SUITE, ops=ops, command=command)]


def _is_left_to_sweep(judge: ModelJudge, backend: Backend, need: Need) -> bool:
    if need.domain != DEFAULT_DOMAIN or need.version is None or need.op in UNSWEPT_OPS:
        return False
    return not any(case.suite == SWEEP_SUITE for case in judge.cases(backend, need))


def _as_last_run(backend: Backend) -> BackendInfo:
    """Describes the backend as its last run did, for a command that runs it again."""
    if run := backend.runs.exclude(runner="").first():
        return run.backend_info
    return BackendInfo(slug=backend.slug, runner=runner_of(backend.slug))
