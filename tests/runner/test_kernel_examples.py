"""The libraries in examples/, the manual's own, and PyTorch's ops as kernels."""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support import OPMATRIX, ROOT, environment, measured, require

pytestmark = pytest.mark.thorough

EXAMPLES = {
    "numpy": "kernels:examples/numpy_kernels.py:fast",
    "pyopencl": "kernels:examples/opencl_kernels.py:opencl",
    "triton": "kernels:examples/triton_kernels.py:fused",
}


@pytest.mark.parametrize("package", EXAMPLES)
def test_an_example_is_right_repeatable_and_timed(tmp_path, package):
    require(find_spec(package), package)

    def run(*words):
        # Its own locks, or the other tests' timings would wait for the interpreter.
        return measured(
            tmp_path, EXAMPLES[package], *words, TRITON_INTERPRET=1, OPMATRIX_LOCK_FOLDER=tmp_path
        )

    refusals = {"unsupported"} if package == "triton" else set()
    assert {result["outcome"] for result in run("--strict")["results"]} == {"pass", *refusals}
    repeated = run("--suite=determinism", "--strict", "--op=row_sum")
    assert {seen["class"] for seen in repeated["determinism"]} == {"Deterministic"}
    timed = run("--suite=timing", "--case=row_sum.float32.2^12")
    assert [timing["op"] for timing in timed["timings"]] == ["row_sum"]


@pytest.mark.parametrize("backend", ["native", "stepwise"])
def test_pytorchs_own_ops_are_not_accused(tmp_path, backend):
    require(find_spec("torch"), "torch")
    ops = ["attention", "layer_norm", "gelu", "quantise", "cumsum", "log_softmax"]
    target = f"kernels:benchmarks.torch_as_kernels:{backend}"
    report = measured(tmp_path, target, "--strict", *(f"--op={op}" for op in ops))
    assert sum(result["outcome"] == "pass" for result in report["results"]) > 300


@pytest.fixture
def manuals_example(tmp_path):
    manual = (ROOT / "docs/kernels.md").read_text()
    (tmp_path / "acme_ops.py").write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    return manual


def test_the_manuals_example_prints_what_the_manual_shows(tmp_path, manuals_example):
    command, *shown = re.search(r"```console\n\$ opmatrix (.*?)```", manuals_example, re.DOTALL)[
        1
    ].splitlines()
    finished = subprocess.run(
        [*OPMATRIX, *command.split()], cwd=tmp_path, env=environment(), capture_output=True, text=True
    )
    assert finished.returncode == 1
    assert [
        line for line in shown if line.startswith(("fail", "  Output")) and line not in finished.stdout
    ] == []


@pytest.mark.parametrize("import_mode", ["prepend", "importlib"])
def test_one_line_makes_a_pytest_test_for_each_op_and_type(tmp_path, manuals_example, import_mode):
    library = (tmp_path / "acme_ops.py").read_text()
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_acme.py").write_text(f"{library}\n\ntest_ops = fast.pytest()\n")
    command = [sys.executable, "-m", "pytest", "-v", f"--import-mode={import_mode}"]
    finished = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    outcomes = re.findall(r"^tests/test_acme.py::test_ops\[(\S+)\] (\w+)", finished.stdout, re.MULTILINE)
    assert outcomes == [("row_sum-float32", "PASSED"), ("row_sum-float16", "FAILED")], finished.stdout
    assert (
        f"opmatrix reproduce kernels:{tmp_path}/tests/test_acme.py:fast row_sum.float16." in finished.stdout
    )
