from importlib.util import find_spec
from pathlib import Path

from tests.support import by_case, measured, require, require_backend

SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")


def outcomes(folder, backend, expected, **variables):
    report = measured(folder, backend, *(f"--case={name}" for name in expected), **variables)
    return report, {name: (each["outcome"], each["reason"]) for name, each in by_case(report).items()}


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


def test_work_that_a_gpu_provider_would_hand_to_the_cpu_is_fallback(tmp_path):
    require(find_spec("onnxruntime_ep_webgpu"), "The onnxruntime-webgpu extra")
    require(SWIFTSHADER.exists(), "Chromium's software Vulkan device")
    expected = {
        "test_add": ("pass", None),
        "test_det_2d": ("fallback", None),
        "test_max_int16": ("unsupported", "op"),
    }
    software = {"ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": 1, "VK_ICD_FILENAMES": SWIFTSHADER}
    report, found = outcomes(tmp_path, "onnxruntime-webgpu", expected, **software)
    assert found == expected
    assert "onnxruntime-ep-webgpu" in report["backend"]["libraries"]
