"""The adapters for GPUs, without one: on the real wheel, on a software device, or on a planted one."""

import ctypes.util
import json
import os
import platform
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from runners.backends import open_backend, silence_telemetry
from runners.backends.base import CannotTry, identity_model
from runners.backends.devices import Device
from runners.backends.shape_arithmetic import shape_arithmetic
from runners.errors import CannotDo
from tests.models import model, saved
from tests.runner.test_timing import QueueingDevice, sampled_on
from tests.runner.test_wrapped_and_gpu_backends import software_vulkan
from tests.support import by_case, measured, opmatrix, require, require_backend

GPU_WHEEL = Path(sys.prefix, "onnxruntime-gpu")  # .ci/run unpacks it here, apart from the CPU's wheel
FLATTENING = """g (float[N, 2, 2] x) => (float[N, M] y) <int64[1] first = {{0}}, int64[1] rest = {{-1}}> {{
    sizes = Shape(x)  rows = Gather(sizes, first)  shape = Concat<axis = 0>(rows, rest)
    z = {op}(x)  y = Reshape(z, shape) }}"""


@pytest.fixture
def providers():
    require_backend("onnxruntime-cpu")
    silence_telemetry()
    from runners.backends import onnxruntime_providers

    return onnxruntime_providers


@pytest.fixture
def gpu_wheel_without_cublas(two_cards):
    if platform.machine() != "x86_64" or ctypes.util.find_library("cublas"):
        pytest.skip("It takes an x86-64 host without cuBLAS")
    require(GPU_WHEEL.exists(), "The onnxruntime-gpu wheel")
    return {"PYTHONPATH": GPU_WHEEL}


@pytest.mark.parametrize("provider", ["cuda", pytest.param("tensorrt", marks=pytest.mark.thorough)])
def test_a_missing_library_exits_2_and_is_named(tmp_path, gpu_wheel_without_cublas, provider):
    out = tmp_path / "report.json"
    finished = opmatrix(
        "run", f"onnxruntime-{provider}", "--op=Add", "--out", out, **gpu_wheel_without_cublas
    )
    assert (finished.returncode, out.exists()) == (2, False)
    assert "libcublas" in finished.stderr and "cannot open shared object file" in finished.stderr


def test_the_cpus_wheel_says_that_it_excludes_the_gpus(providers):
    with pytest.raises(CannotDo, match="overwrite each other"):
        open_backend("onnxruntime-cuda", {})


def test_a_provider_that_takes_no_node_cannot_start(providers):
    with pytest.raises(CannotDo, match="AzureExecutionProvider loads, but leaves even"):
        open_backend("onnxruntime-azure", {})


def test_a_library_that_only_some_kernels_need_is_not_held_against_them(providers):
    from runners.backends.onnxruntime_refusals import native, refusals

    with pytest.raises(CannotTry, match="lacks cuDNN"), refusals():
        raise native.NotImplemented("cuDNN is unavailable or disabled for CUDA Execution Provider: …")


@pytest.fixture
def planted_provider(providers, monkeypatch):
    """Opens a backend as far as its provider, on a host that has them all and forces TensorFloat-32 on."""
    from runners.backends.onnxruntime import OnnxRuntime

    built = [f"{name}ExecutionProvider" for name in ("CUDA", "Tensorrt", "CoreML")]
    monkeypatch.setattr(providers.ort, "get_available_providers", lambda: built)
    monkeypatch.setattr(providers, "cuda_device", lambda index: Device("NVIDIA H100"))
    monkeypatch.setattr(OnnxRuntime, "_require_provider", lambda self: None)
    monkeypatch.setattr(OnnxRuntime, "_require_any_kernel", lambda self: None)
    monkeypatch.setenv("NVIDIA_TF32_OVERRIDE", "1")
    return lambda name, options={}: OnnxRuntime(f"onnxruntime-{name}", options)


@pytest.mark.parametrize(
    ("name", "switch"), [("cuda", "provider.use_tf32"), ("tensorrt", "NVIDIA_TF32_OVERRIDE")]
)
def test_tensorfloat_32_is_off_and_recorded_unless_it_is_asked_for(planted_provider, name, switch):
    usual = planted_provider(name)
    assert (usual.options[switch], usual.narrow_floats, os.environ["NVIDIA_TF32_OVERRIDE"]) == ("0", (), "0")
    assert usual.provider.options.get("use_tf32") == ("0" if name == "cuda" else None)
    assert usual.session_options()  # no switch is taken for a setting of the session
    asked = planted_provider(name, {switch: "1"})
    assert (asked.options[switch], asked.narrow_floats) == ("1", ("tfloat32",))
    assert "NVIDIA_TF32_OVERRIDE" not in os.environ


@pytest.mark.parametrize(
    ("name", "options", "narrow_floats"),
    [
        ("tensorrt", {"provider.trt_fp16_enable": "True"}, ("float16",)),
        ("coreml", {}, ()),
        ("coreml", {"provider.ModelFormat": "NeuralNetwork"}, ("float16",)),
        ("coreml", {"provider.ModelFormat": "NeuralNetwork", "provider.MLComputeUnits": "CPUOnly"}, ()),
    ],
)
def test_a_provider_says_where_it_computes_in_float16(planted_provider, name, options, narrow_floats):
    assert planted_provider(name, options).narrow_floats == narrow_floats


def test_core_ml_keeps_its_types_and_says_that_it_may_use_the_cpu(planted_provider):
    backend = planted_provider("coreml")
    assert backend.provider.options == {"ModelFormat": "MLProgram", "MLComputeUnits": "ALL"}
    assert backend.options["provider.ModelFormat"] == "MLProgram"
    assert backend.device.name.endswith("(may use the CPU)")


def test_tensorrts_libraries_from_pip_are_loaded(planted_provider, tmp_path, monkeypatch):
    (tmp_path / "tensorrt_libs.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    planted_provider("tensorrt")
    assert sys.modules.pop("tensorrt_libs")


@pytest.mark.parametrize("provider", ["CUDAExecutionProvider", "TensorrtExecutionProvider"])
def test_cuda_is_timed_without_a_wait_after_each_run_and_tensorrt_with_one(providers, monkeypatch, provider):
    """As in ONNX Runtime's source: a run waits unless told not to, and only CUDA's provider has a Sync."""
    from runners.backends.resident.onnxruntime import keep_on_device

    device = QueueingDevice(1e-5)
    kernel_seconds = 1e-5
    wait_seconds = 5e-6

    def wait():
        device.wait()
        device.now += wait_seconds

    def run_with_iobinding(binding, options):
        device.run()
        try:
            assert options.get_run_config_entry("disable_synchronize_execution_providers") == "1"
        except RuntimeError:  # it is not set
            wait()

    is_cuda = provider == "CUDAExecutionProvider"
    binding = SimpleNamespace(synchronize_outputs=wait if is_cuda else lambda: None, copy_outputs_to_cpu=list)
    session = SimpleNamespace(
        get_providers=lambda: [provider],
        io_binding=lambda: binding,
        run=lambda *arguments: [],
        get_outputs=list,
        run_with_iobinding=run_with_iobinding,
    )
    run, waiter, _ = keep_on_device(session, {}, 0)

    class Session:
        now = property(lambda self: device.now)

    timed = Session()
    timed.run, timed.wait = run, waiter
    expected = kernel_seconds if is_cuda else kernel_seconds + wait_seconds + device.launch_seconds
    assert sampled_on(timed, monkeypatch).seconds[0] == pytest.approx(expected, rel=0.02)


@pytest.mark.thorough
def test_a_node_of_constants_must_run_on_the_gpu_to_pass(tmp_path):
    expected = {
        "HannWindow-17.int64.periodic": "fallback",
        "Range-11.float64.rising": "fallback",
        "Range-11.float32.rising": "pass",
        "Constant-13.float32.scalar": "pass",
    }
    cases = (f"--case={name}" for name in expected)
    report = measured(tmp_path, "onnxruntime-webgpu", "--suite=sweep", *cases, **software_vulkan())
    assert {name: result["outcome"] for name, result in by_case(report).items()} == expected


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("op", "outcome", "words"), [("Relu", "ran", ""), ("Hardmax", "fallback", "on the CPU: Hardmax (1).")]
)
def test_a_model_may_do_its_shape_arithmetic_on_the_cpu_and_nothing_else(tmp_path, op, outcome, words):
    file = saved(tmp_path, model(FLATTENING.format(op=op)))
    finished = opmatrix("check", file, "--run", "--json", "--backend=onnxruntime-webgpu", **software_vulkan())
    (trial,) = json.loads(finished.stdout)["trials"].values()
    assert (trial["outcome"], trial["message"].endswith(words)) == (outcome, True), trial


@pytest.mark.thorough
def test_so_may_its_functions(tmp_path):
    text = """g (float[N, 2] x) => (float[N, 2] y) { y = local.same(x) }
        <domain: "local", opset_import: ["": 17]> same (a) => (b) {
        s = Shape(a)  t = Abs(s)  r = Relu(a)  b = Reshape(r, t) }"""
    file = saved(tmp_path, model(text, local=1))
    finished = opmatrix("check", file, "--run", "--backend=onnxruntime-webgpu", **software_vulkan())
    assert finished.returncode == 0, finished.stdout


@pytest.mark.parametrize(
    ("graph", "ops"),
    [
        (FLATTENING.format(op="Relu"), ["Shape", "Gather", "Concat"]),
        ("g (float[N] x) => (int64[1] y) { y = Shape(x) }", []),
        ("g (int64[1] x) => (int64[1] y) { s = Shape(x)  t = Add(s, x)  y = Neg(t) }", ["Shape"]),
        (
            "g (float[N] x) => (float[N] y, int64[1] n) { y = Neg(x)  s = Shape(x)  n = Abs(s) }",
            ["Shape", "Abs"],
        ),
        (
            """g (float[N] x, bool c) => (float[N] y) { s = Shape(x)  y = If(c) <
                then_branch = a () => (float[N] z) { t = Abs(s)  z = Reshape(x, t) },
                else_branch = b () => (float[N] z) { z = Neg(x) }> }""",
            ["Shape", "Abs"],
        ),
    ],
)
def test_shape_arithmetic_is_what_no_inputs_values_reach(graph, ops):
    assert [node.op_type for node in shape_arithmetic(model(graph).graph)] == ops


@pytest.fixture
def openvino_gpu():
    """OpenVINO's CPU, with memory of its own that is reached as a GPU's is in the Python API."""
    require_backend("openvino-cpu")
    backend = open_backend("openvino-cpu", {})
    import openvino as ov
    from openvino import _pyopenvino as native

    class Remote:
        def __init__(self, element_type, shape, properties):
            self.tensor = ov.Tensor(element_type, shape)

        def copy_from(self, source):
            source.copy_to(self.tensor)

        def copy_to(self, target):
            self.tensor.copy_to(target)

    class Request:
        def __init__(self, request):
            self.request = request
            self.start_async = request.start_async
            self.wait = request.wait

        def set_tensor(self, name, remote):
            assert isinstance(name, str)
            self.request.set_tensor(name, remote.tensor)

    def compile_model(converted, place, settings):
        compiled = core.compile_model(converted, "CPU", settings)
        ends = {"inputs": compiled.inputs, "outputs": compiled.outputs}
        return SimpleNamespace(**ends, create_infer_request=lambda: Request(compiled.create_infer_request()))

    # All that is planted here is in the real API.
    assert {"copy_from", "copy_to"} <= set(dir(native.RemoteTensor))
    assert hasattr(native.Core, "get_default_context") and hasattr(native.RemoteContext, "create_tensor")
    assert "name: str, tensor: openvino._pyopenvino.RemoteTensor" in native.InferRequest.set_tensor.__doc__
    core = backend.core
    backend.place = "GPU.1"
    backend.core = SimpleNamespace(
        read_model=core.read_model,
        compile_model=compile_model,
        get_default_context={"GPU.1": SimpleNamespace(create_tensor=Remote)}.get,
    )
    return backend


def test_openvino_keeps_a_gpus_tensors_on_it(openvino_gpu):
    negation = identity_model()
    negation.graph.node[0].op_type = "Neg"
    resident = openvino_gpu.load(negation).resident([np.float32([1, -2])])
    resident.run()
    resident.wait()
    assert resident.outputs()[0].tolist() == [-1, 2]


def test_what_openvino_folds_on_the_cpu_is_no_pass_of_its_gpu(openvino_gpu):
    folded = "g () => (float[2] y) <float a = {0}, float b = {2}, float c = {1}> { y = Range(a, b, c) }"
    with pytest.raises(CannotTry, match="on the CPU while it compiles"):
        openvino_gpu.load(model(folded))
    assert openvino_gpu.load(model("g () => (float y) { y = Constant<value_float = 1.0>() }"))
