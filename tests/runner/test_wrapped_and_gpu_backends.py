import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import by_case, environment, measured, opmatrix, require, require_backend

SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")


def software_vulkan():
    require_backend("onnxruntime-webgpu")
    require(SWIFTSHADER.exists(), "Chromium's software Vulkan device")
    return {"ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": 1, "VK_ICD_FILENAMES": SWIFTSHADER}


def outcomes(folder, backend, expected, **variables):
    report = measured(folder, backend, *(f"--case={name}" for name in expected), **variables)
    return report, {name: (result["outcome"], result["reason"]) for name, result in by_case(report).items()}


def test_a_module_is_not_blamed_for_its_numpy_interface_or_a_new_opset(tmp_path):
    require_backend("onnxruntime-cpu")
    expected = {
        "test_add": ("pass", None),
        "test_cast_BFLOAT16_to_FLOAT": ("skipped", None),
        "test_cast_FLOAT_to_FLOAT8E4M3FN": ("skipped", None),
        "test_scatternd_mean": ("unsupported", "opset"),
        "test_max_int16": ("unsupported", "op"),
        "test_reduce_max_empty_set_bool": ("error", None),
    }
    assert outcomes(tmp_path, "module:onnxruntime.backend", expected)[1] == expected


@pytest.mark.thorough
def test_work_that_a_gpu_provider_would_hand_to_the_cpu_is_fallback(tmp_path):
    expected = {
        "test_add": ("pass", None),
        "test_det_2d": ("fallback", None),
        "test_max_int16": ("unsupported", "op"),
    }
    report, found = outcomes(tmp_path, "onnxruntime-webgpu", expected, **software_vulkan())
    assert found == expected
    assert "onnxruntime-ep-webgpu" in report["backend"]["libraries"]
    assert (report["backend"]["slug"], report["backend"]["software"]) == ("onnxruntime-webgpu-software", True)


@pytest.mark.parametrize("backend", ["onnxruntime-webgpu", "torch-cpu", "tinygrad-cl"])
@pytest.mark.thorough
def test_a_backend_is_timed_with_its_tensors_on_the_device(tmp_path, backend):
    require_backend(backend)
    if backend == "tinygrad-cl":
        require(list(Path("/etc/OpenCL/vendors").glob("*.icd")), "An OpenCL driver")
    variables = software_vulkan() if backend == "onnxruntime-webgpu" else {}
    cases = ["--case=Exp.float32.2^12", "--case=Exp.float32.2^20"]
    report = measured(tmp_path, backend, "--suite=timing", *cases, **variables)
    assert [timing["bytes"] / timing["size"] for timing in report["timings"]] == pytest.approx(
        [8, 8], rel=0.05
    )


@pytest.mark.thorough
@pytest.mark.parametrize(
    "backend", ["reference", "onnxruntime-webgpu", "openvino-cpu", "torch-cpu", "tinygrad-cpu"]
)
def test_a_timings_reproduction_checks_and_times(tmp_path, backend):
    require_backend(backend)
    variables = software_vulkan() if backend == "onnxruntime-webgpu" else {}
    opmatrix("reproduce", backend, "Exp.float32.2^12", "--suite=timing", "--out", tmp_path, **variables)
    script = tmp_path / "reproduce.py"
    assert "# A run took " in script.read_text() and "runners" not in script.read_text()
    printed = subprocess.run(
        [sys.executable, script], env=environment(**variables), capture_output=True, text=True
    )
    assert re.match(r"It passes.\nA run takes [\d,.]+ µs", printed.stdout), printed


@pytest.mark.thorough
def test_pytorch_goes_through_our_table_and_is_not_blamed_for_its_gaps(tmp_path):
    require_backend("torch-cpu")
    expected = dict.fromkeys(["test_conv_with_strides_padding", "test_cumsum_1d"], ("pass", None))
    expected |= {"test_scatternd_add": ("pass", None), "test_lstm_defaults": ("skipped", None)}
    report, found = outcomes(tmp_path, "torch-cpu", expected)
    assert (found, report["backend"]["mapped"]) == (expected, True)


@pytest.mark.thorough
def test_a_device_that_is_not_there_exits_2(tmp_path):
    finished = opmatrix("run", "onnxruntime-webgpu", "--device=9", "--op=Add", **software_vulkan())
    assert (finished.returncode, "none with the index 9" in finished.stderr) == (2, True)
