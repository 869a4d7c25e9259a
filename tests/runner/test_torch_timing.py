"""What is timed on PyTorch is its own call, and none of our mapping's work."""

import numpy as np
import pytest

from runners.backends import open_backend
from runners.cases.case import Wanted
from runners.cases.comparison import compare
from runners.sources.onnx.timed_ops import versions_of
from runners.suites.timing import cases
from tests.models import model
from tests.support import require_backend

pytestmark = pytest.mark.thorough  # importing PyTorch takes seconds


@pytest.fixture(scope="module")
def backend():
    require_backend("torch-cpu")
    return open_backend("torch-cpu", {})


def kernels_of(function):
    from torch.utils._python_dispatch import TorchDispatchMode

    class Listener(TorchDispatchMode):
        def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
            if not kernel.is_view:
                called.append(str(kernel))
            return kernel(*args, **(kwargs or {}))

    called = []
    with Listener():
        function()
    return called


def test_a_timed_run_starts_the_kernels_of_the_native_call_and_no_others(backend):
    from benchmarks.native_calls import native_call

    for case in cases(Wanted()):
        if case.name.endswith(".float32.2^12"):
            trial = versions_of(case)[0].trial(2**12)
            resident = backend.load(trial.program).resident(trial.inputs)
            assert kernels_of(resident.run) == kernels_of(native_call(case.op, trial, backend.place)), case.op
            assert compare(trial.expected, resident.outputs()).problem is None, case.op


def test_top_k_gives_a_tie_to_the_lower_index_whatever_ran_before(backend):
    top = "g (float[99] x) => (float[9] y, int64[9] i) <int64[1] k = {9}> { y, i = TopK(x, k) }"
    loaded = backend.load(model(top))
    assert loaded.run([np.arange(99, dtype=np.float32)])[1].tolist() == list(range(98, 89, -1))
    assert loaded.run([np.ones(99, np.float32)])[1].tolist() == list(range(9))


@pytest.mark.parametrize("shape", ["", "[1]"])
def test_clip_takes_bounds_that_are_scalars_or_lists_of_one(backend, shape):
    bounds = f"<float{shape} low = {{0}}, float{shape} high = {{1}}>"
    loaded = backend.load(model(f"g (float[2] x) => (float[2] y) {bounds} {{ y = Clip(x, low, high) }}"))
    assert loaded.run([np.float32([-2, 2])])[0].tolist() == [0, 1]
