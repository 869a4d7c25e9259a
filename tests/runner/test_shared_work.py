"""Work that cases or processes share, to save time, must change no verdict."""

import threading
from types import SimpleNamespace
from unittest import mock

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from runners.backends import open_backend
from runners.backends.base import with_opset
from runners.cases.case import Wanted
from runners.cases.trial import Work
from runners.cases.values import has_same_bits
from runners.checks.determinism.processes import replies_to
from runners.checks.determinism.repeating import RepeatRequest
from runners.sandbox.pool import SandboxPool
from runners.sandbox.protocol import Setup
from runners.suites import sweep

X = np.arange(6, dtype=np.float32).reshape(2, 3) - 3


def model_of(op, opset=13, weights=(), dtype=TensorProto.FLOAT, **attributes):
    constants = [numpy_helper.from_array(np.float32(weight), "w") for weight in weights]
    node = helper.make_node(op, ["x", *(constant.name for constant in constants)], ["y"], **attributes)
    x, y = (helper.make_tensor_value_info(name, dtype, X.shape) for name in "xy")
    return with_opset(helper.make_model(helper.make_graph([node], op, [x], [y], constants)), opset)


@pytest.fixture
def loader():
    loader = open_backend("openvino-cpu", {}).reusing_loader
    loader.load(model_of("Neg"))  # a process's first model is always compiled by itself
    return loader


def test_two_versions_with_one_graph_share_a_compilation(loader):
    loader.load(model_of("Add", 13, weights=[1]))
    (output,) = loader.load(model_of("Add", 14, weights=[1])).run([X.copy()])
    assert loader.has_reused
    assert np.array_equal(output, X + 1)


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (model_of("Add", weights=[1]), model_of("Add", weights=[2])),
        (model_of("Elu", alpha=1.0), model_of("Elu", alpha=2.0)),
        (model_of("Elu", alpha=1.0), model_of("Elu", alpha=1.0000002)),
        (model_of("Relu"), model_of("Relu", dtype=TensorProto.FLOAT16)),
        (model_of("Softmax", 11, axis=0), model_of("Softmax", 13, axis=0)),
    ],
    ids=["weight", "attribute", "an attribute's last digit", "type", "a version's meaning"],
)
def test_any_difference_in_the_graph_gets_its_own_compilation(loader, earlier, later):
    loader.load(earlier)
    loader.load(later)
    assert not loader.has_reused


def test_a_case_that_fails_on_a_shared_compilation_is_judged_on_its_own():
    backend = open_backend("openvino-cpu", {})
    spoiled = SimpleNamespace(run=lambda inputs: [np.zeros_like(inputs[0])], computed_as=lambda dtype: None)
    backend.reusing_loader = SimpleNamespace(load=lambda model: spoiled, has_reused=True)
    case = next(case for case in sweep.cases(Wanted(["Neg"])) if case.dtype == "float32")
    assert sweep.judge(backend, case).outcome == "pass"
    backend.reusing_loader.has_reused = False
    assert sweep.judge(backend, case).outcome == "fail"


def test_an_error_drops_what_was_kept_and_is_judged_on_its_own():
    backend = open_backend("openvino-cpu", {})
    backend.reusing_loader = mock.Mock(has_reused=False, **{"load.side_effect": OSError("no more threads")})
    case = next(case for case in sweep.cases(Wanted(["Neg"])) if case.dtype == "float32")
    assert sweep.judge(backend, case).outcome == "pass"
    backend.reusing_loader.forget.assert_called_once()


class Pool:
    """Its processes answer whether another was at work beside them."""

    thread_counts = (1, 2)

    may_run_side_by_side = SandboxPool.may_run_side_by_side

    def __init__(self, backend):
        self._setup = Setup(backend)
        self.company = threading.Barrier(2)

    def sandbox(self, threads, number):
        return self

    def answer(self, request):
        if threading.current_thread() is threading.main_thread():
            return "alone"
        self.company.wait(timeout=30)
        return "together"


@pytest.mark.parametrize(
    ("backend", "with_one", "with_two"),
    [
        ("onnxruntime-cpu", "together", "alone"),
        ("reference", "together", "together"),
        ("module:mine", "alone", "alone"),
    ],
)
def test_a_process_whose_threads_could_race_gets_the_cores_to_itself(backend, with_one, with_two):
    with mock.patch("runners.sandbox.pool.usable_cores", return_value=2):
        assert list(replies_to(None, Pool(backend))) == [(1, with_one)] * 2 + [(2, with_two)] * 2


def repeats_of(run, count):
    loaded = SimpleNamespace(run=run, computed_as=lambda dtype: None)
    backend = SimpleNamespace(load=lambda program: loaded)
    return RepeatRequest(Work(None, [X], ["x"]), "float32", count).execute(backend)


def test_a_result_in_a_buffer_that_the_backend_uses_again_is_still_told_apart():
    buffer = np.zeros(3, np.float32)
    values = iter([0.0, 0.0, -0.0, 1.0, 0.0])

    def run(inputs):
        buffer[1] = next(values)
        return [buffer]

    assert len(repeats_of(run, 5).results) == 3


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        (X.T, np.ascontiguousarray(X.T), True),
        (X[0, ::2], X[0, ::2].copy(), True),
        (np.array(np.nan), np.array(np.nan), True),
        (np.array(0.0), np.array(-0.0), False),
        (np.zeros((0, 3)), np.zeros((0, 3)), True),
        (X, X.reshape(3, 2), False),
        (X, X.view(np.int32), False),
        (X.astype(ml_dtypes.int4), X.astype(ml_dtypes.int4), True),
    ],
)
def test_bits_are_compared_in_any_layout(one, other, is_same):
    assert has_same_bits(one, other) == is_same
