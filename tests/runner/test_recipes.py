"""Every recipe of the sweep, in one type. test_sweep.py tries all types and versions, and takes minutes."""

import pytest

from runners.backends import open_backend
from runners.cases.case import Wanted
from runners.cases.trial import trial_of
from runners.documents import FAILURES
from runners.sources.onnx.sweep import Triple, cases_or_reason
from runners.sources.onnx.trials import versions_by_op, wanted_ops
from runners.suites import sweep
from tests.support import require_backend

WRONG_ON_ONNX_RUNTIME = {("Bernoulli", 15), ("Optional", 28)}


@pytest.fixture(scope="module")
def onnx_runtime():
    require_backend("onnxruntime-cpu")
    return open_backend("onnxruntime-cpu", {})


@pytest.fixture(scope="module")
def reference():
    return open_backend("reference", {})


def cases_in_one_type(version):
    dtype = next((dtype for dtype in version.dtypes if dtype.name == "float32"), version.dtypes[0])
    cases = cases_or_reason(Triple(version, dtype))
    assert isinstance(cases, list), cases
    return cases


@pytest.mark.parametrize("op", wanted_ops("sweep", Wanted()))
def test_a_real_runtime_gives_the_recipes_answers(onnx_runtime, reference, op):
    """ONNX Runtime judges the newest version that it runs. If there is none, the reference evaluator does."""
    newest_first = versions_by_op()[op][::-1]
    for version in newest_first:
        if (op, version.schema.since_version) in WRONG_ON_ONNX_RUNTIME:
            continue
        verdicts = {case.name: sweep.judge(onnx_runtime, case) for case in cases_in_one_type(version)}
        assert {name: found.message for name, found in verdicts.items() if found.outcome in FAILURES} == {}
        if any(found.outcome == "pass" for found in verdicts.values()):
            return
    first_case = cases_in_one_type(newest_first[0])[0]
    verdict = sweep.judge(reference, first_case)
    assert verdict.outcome == "pass" or not trial_of(first_case).confirmed, verdict.message
