"""Each planted fault of a kernel is found, in the cases that it touches, and no correct kernel is accused."""

import json
import subprocess
import sys

import msgspec
import pytest

from runners.documents import FAILURES, Report
from runners.faults.fault import tried_in
from runners.faults.grouping import faults_among
from tests.doubles.kernels import domain
from tests.support import ROOT, by_case, measured, opmatrix

PLANTED, CORRECT = "kernels:tests.doubles.kernels:planted", "kernels:tests.doubles.kernels:correct"
FOUND = {  # by op: a case that fails, its outcome and words of its message; and a case that passes
    "size_one": ("1x5", "fail", "expected shape [1], got []", "3x5"),
    "one_block_of_32": ("3x33", "fail", "ULP where 128 are allowed", "3x5"),
    "one_block_of_128": ("3x129", "fail", "ULP", "3x33"),
    "one_block_of_1024": ("3x1025", "fail", "ULP", "3x129"),
    "dropped_last": ("3x10007.one-sided", "fail", "ULP", None),
    "float16_sum": ("3x10007.one-sided", "fail", "got 2.048e+03", "3x5"),
    "zeros": ("1", "fail", "got 0.0", None),
    "wrong_type": ("3", "fail", "expected type float32, got float64", None),
    "strides": ("3x1025.transposed", "fail", "ULP", "3x1025.offset"),
    "alignment": ("1025.offset", "fail", "ULP", "1025"),
    "empty": ("0", "error", "IndexError", "1"),
    "impure": ("3", "fail", "It changed its input 0 at", None),
    "after_the_end": ("3", "fail", "It wrote outside argument 1, after its end (1 changed)", None),
    "copies_too_much": ("3", "fail", "It wrote outside argument 1", None),
    "before_the_start": ("3", "fail", "It wrote outside argument 0, before its start", None),
    "reads_too_far": ("10007", "fail", "ULP", None),
    "unwritten": ("33", "fail", "got nan", None),
    "in_place": ("3", "fail", "ULP", None),
    "second_output": ("3", "fail", "Output 1 at", None),
    "second_choice": ("3x5.choice=0", "fail", "expected shape [5], got [3]", "3x5.choice=1"),
    "own_ulps": ("3", "fail", "off by 1 ULP where 0 are allowed", None),
    "stride_between_blocks": ("129x5.padded", "fail", "ULP", "3x1025.padded"),
    "reads_times_zero": ("3.nan-guards", "fail", "got nan", "3"),
    "at_zero": ("3.zero", "fail", "expected 0.0, got nan", "3"),
    "square": ("33.large-integers", "fail", "Output 0 at", "33"),
    "crash": ("33", "crash", "SIGSEGV", "64"),
    "hang": ("33", "timeout", "No answer within 2 s", "64"),
    "device_fault": ("33", "error", "illegal memory access", "64"),
}


def strictly(folder, *words):
    finished = opmatrix("run", *words, "--strict", "--out", folder / "report.json")
    assert finished.returncode in (0, 1), finished.stderr
    return finished, json.loads((folder / "report.json").read_text())


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return strictly(tmp_path_factory.mktemp("planted"), PLANTED, "--timeout=2", "--processes=1")


@pytest.mark.parametrize("op", FOUND)
def test_each_fault_is_found(planted, op):
    failing, outcome, words, passing = FOUND[op]
    results = by_case(planted[1])
    stem = f"{op}.{domain.ops[op].dtypes[0]}"
    found = results[f"{stem}.{failing}"]
    assert (found["outcome"], words in found["message"]) == (outcome, True), found
    if passing:
        assert results[f"{stem}.{passing}"]["outcome"] == "pass"


@pytest.mark.parametrize("op", ["crash", "hang", "device_fault"])
def test_it_costs_one_case(planted, op):
    lost = [
        result["case"]
        for result in planted[1]["results"]
        if result["op"] == op and result["outcome"] != "pass"
    ]
    assert lost == [f"{op}.float32.33"]


def test_nothing_else_fails_and_a_refusal_keeps_its_reason(planted):
    results = planted[1]["results"]
    assert {result["op"] for result in results if result["outcome"] in FAILURES} == set(FOUND)
    refused = [(result["case"], result["reason"]) for result in results if result["outcome"] == "unsupported"]
    assert refused == [("refusal.float32.1025.strided", "form")]


def test_the_report_is_of_the_domain_and_strict_says_no(planted):
    finished, report = planted
    assert (finished.returncode, report["domain"], report["partial"]) == (1, "test.kernels", False)
    assert (report["backend"]["slug"], report["backend"]["version"]) == ("planted", "0.3")
    assert "onnx" not in report["backend"]["libraries"]
    assert "impure is Pure by contract, and in float32 it changed an input" in finished.stdout


def test_a_fault_is_put_down_to_the_shape_or_layout_that_shows_it(planted):
    report = msgspec.convert(planted[1], Report)
    assert {fault.title for fault in faults_among("planted", tried_in(report))} >= {
        "one_block_of_32 gives wrong results with axis 1 above 32",
        "one_block_of_1024 gives wrong results with axis 1 above 1024",
        "size_one gives a wrong shape with axis 0 of size 1",
        "impure changes its input",
        "strides gives wrong results with non-contiguous inputs",
    }


def test_no_correct_kernel_is_accused(tmp_path):
    finished, report = strictly(tmp_path, CORRECT)
    assert (finished.returncode, {result["outcome"] for result in report["results"]}) == (0, {"pass"})


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("backend", "status", "seen"), [(PLANTED, 1, "NonDeterministic"), (CORRECT, 0, "Deterministic")]
)
def test_a_race_within_rounding_breaks_only_the_contract(tmp_path, backend, status, seen):
    finished, report = strictly(tmp_path, backend, "--suite=determinism", "--op=race", "--op=in_place")
    results = by_case(report)
    (_, observed) = report["determinism"]
    assert (results["race.float32.large"]["outcome"], finished.returncode) == ("pass", status)
    assert (observed["class"], observed["domain"]) == (seen, "test.kernels")
    assert ("race is Deterministic by contract" in finished.stdout) == bool(status)


@pytest.mark.thorough
def test_a_backend_without_an_add_is_timed_against_a_copy(tmp_path):
    report = measured(tmp_path, CORRECT, "--suite=timing", "--op=in_place")
    timed = [
        (timing["case"], timing["op"], timing["domain"], timing["bytes"]) for timing in report["timings"]
    ]
    assert timed == [
        (f"{name}.float32.2^{power}", op, "test.kernels", 8 * 2**power)
        for name, op in (("(copy)", None), ("in_place", "in_place"))
        for power in (12, 16, 20)
    ]


@pytest.mark.thorough
def test_a_kernel_that_goes_wrong_only_when_called_again_fails_its_timing(tmp_path):
    report = measured(tmp_path, PLANTED, "--suite=timing", "--case=second_call.float32.2^12")
    assert (report["results"][0]["outcome"], report["timings"]) == ("fail", [])


@pytest.mark.thorough
def test_a_cheap_op_that_is_not_breaks_its_contract(tmp_path):
    for _ in range(3):  # other tests may take the cores, and then it rightly gets no class
        finished, _ = strictly(tmp_path, PLANTED, "--suite=timing", "--op=dear")
        if "is Unknown" not in finished.stdout:
            break
        assert finished.returncode == 0
    else:
        pytest.skip("The host was too busy to give any cost class")
    assert (finished.returncode, "dear is Cheap by contract" in finished.stdout) == (1, True)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("backend", "suite", "case", "status", "words"),
    [
        (PLANTED, "conformance", "float16_sum.float16.3x10007.one-sided", 1, "got 2.048e+03"),
        (CORRECT, "conformance", "float16_sum.float16.3x10007.one-sided", 0, "It passes."),
        (PLANTED, "conformance", "strides.float32.129x5.strided", 1, "output 0: at"),
        (PLANTED, "conformance", "impure.float32.3", 1, "input 0 was changed"),
        (PLANTED, "conformance", "after_the_end.float32.33", 1, "It wrote outside argument 1"),
        (PLANTED, "conformance", "crash.float32.33", -11, ""),
        (CORRECT, "conformance", "second_output.float32.1025", 0, "It passes."),
        (PLANTED, "determinism", "race.float32.large", 1, "different results"),
        (CORRECT, "timing", "in_place.float32.2^12", 0, "A run takes"),
        (CORRECT, "timing", "(copy).float32.2^12", 0, "A run takes"),
    ],
)
def test_a_reproduction_shows_what_the_run_saw(tmp_path, backend, suite, case, status, words):
    opmatrix("reproduce", backend, case, f"--suite={suite}", "--out", tmp_path).check_returncode()
    script = subprocess.run(
        [sys.executable, tmp_path / "reproduce.py"], cwd=ROOT, capture_output=True, text=True
    )
    assert (script.returncode, words in script.stdout) == (status, True), script
