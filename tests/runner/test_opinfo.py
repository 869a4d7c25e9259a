"""PyTorch's own ops: on stock PyTorch, under a planted compiler, and under inductor."""

import subprocess
import sys

import msgspec
import pytest

from runners.documents import Report
from runners.faults.fault import tried_in
from runners.faults.grouping import faults_among
from tests.support import ROOT, by_case, environment, measured, opmatrix, program, require_backend

pytestmark = pytest.mark.thorough

DOUBLES = {"PYTHONPATH": ROOT / "tests/doubles"}
PLANTED = ["torch-compile-cpu", "--option=import=planted_compiler", "--option=compiler=planted"]
# A plain comparison with float64 would accuse each of these, in some type.
HARD_TO_JUDGE = """polygamma std sort linalg.eig qr nn.functional.dropout empty nn.functional.batch_norm histc
    nn.functional.cross_entropy nn.functional.layer_norm nextafter pow tensor_split nan_to_num linalg.det
    abs"""
OTHERS = "add cumsum fft.ihfft2 broadcast_shapes jiterator_unary select_scatter"
UNDER_THE_PLANTED_COMPILER = {
    "neg.float32": "pass",
    "neg.float32.gradient": "fail",
    "sin.float32.gradient": "pass",
    "native_layer_norm.float16": "pass",
    "isnan.float32": "fail",
    "gt.float16": "fail",
    "nan_to_num.float16": "fail",
    "flip.float32": "fail",
    "log1p.float32": "error",
    "rand_like.float32": "fail",
    "nn.functional.dropout.float32.gradient": "pass",
    "neg.int32": "pass",
    "sort.float16": "pass",  # with other indices among equal elements
    "sort.int8": "pass",
    "nn.functional.dropout.float32": "pass",
    "exp.float32": "fail",
    "exp.float32.gradient": "fail",
    "exp.float32.noncontiguous": "fail",
    "exp.float32.inplace": "pass",
    "abs.float32": "pass",
    "abs.float32.noncontiguous": "fail",
    "tril.float32": "fail",
    "nn.functional.relu.float32": "fail",
    "randn_like.float32": "fail",
    "asinh.float32": "pass",
    "asinh.float64": "fail",
    "cos.float32": "unsupported",
    "erf.float32": "fallback",
    "atan.float32": "crash",
}


@pytest.fixture(scope="module", autouse=True)
def installed():
    require_backend("torch-cpu")


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    ops = [f"--op={op}" for op in f"{HARD_TO_JUDGE} {OTHERS}".split()]
    return measured(tmp_path_factory.mktemp("stock"), "torch-cpu", "--suite=opinfo", "--processes=1", *ops)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    cases = [f"--case={case}" for case in UNDER_THE_PLANTED_COMPILER]
    return measured(tmp_path_factory.mktemp("planted"), *PLANTED, "--suite=opinfo", *cases, **DOUBLES)


def test_stock_pytorch_is_accused_only_of_its_own_fault(stock):
    failing = {
        result["case"] for result in stock["results"] if result["outcome"] in ("fail", "error", "crash")
    }
    assert {case.removeprefix("fft.ihfft2.").rpartition(".")[2] for case in failing} == {"out"}
    assert all(case.startswith("fft.ihfft2.") for case in failing)
    assert not [result for result in stock["results"] if "could not judge" in result["message"]]
    assert (stock["domain"], stock["backend"]["mapped"]) == ("torch", False)


@pytest.mark.parametrize(
    ("case", "outcome", "words"),
    [
        ("cumsum.float16", "pass", "Samples: 4 of 4 passed."),
        ("cumsum.float32.gradient", "pass", ""),
        ("cumsum.float64", "skipped", "It is the reference"),
        ("cumsum.int32.out", "skipped", "It is the reference"),
        ("add.float64.inplace", "pass", ""),  # NumPy checks it
        ("add.float64.gradient", "skipped", "It is the reference"),
        ("nextafter.float32", "skipped", "It is the reference"),
        ("polygamma.polygamma_n_1.int8", "pass", ""),
        ("empty.float32", "pass", "Only its shape and type are defined."),
        ("broadcast_shapes.float16", "skipped", "ignore this type"),
        ("select_scatter.complex64", "pass", ""),  # which it does not claim
        ("linalg.det.float16", "unsupported", ""),  # whose samples must be made in another type
        ("jiterator_unary.float32", "unsupported", "only supported on CUDA"),
        (
            "fft.ihfft2.float32.out",
            "fail",
            "1 of 7 failed. The first is sample 3: fft.ihfft2(float32[5, 6, 7], dim=0)",
        ),
    ],
)
def test_a_case_on_the_cpu_says_what_was_checked(stock, case, outcome, words):
    result = by_case(stock)[case]
    assert result["outcome"] == outcome
    assert words in result["message"]


def test_a_case_records_the_aten_ops_that_it_dispatches(stock):
    assert by_case(stock)["cumsum.float32"]["needs"] == ["aten::cumsum"]
    assert "aten::flip" in by_case(stock)["cumsum.float32.gradient"]["needs"]


def test_a_planted_compilers_faults_are_found_and_its_right_results_pass(planted):
    assert {
        case: result["outcome"] for case, result in by_case(planted).items()
    } == UNDER_THE_PLANTED_COMPILER


def test_a_case_under_a_compiler_says_what_went_wrong_and_what_was_left_out(planted):
    results = by_case(planted)
    assert results["tril.float32"]["message"].endswith(
        "5 more were left out.\nThe op works in other samples."
    )
    assert "Samples: 1 of 1 passed. 57 more were left out." in results["sort.int8"]["message"]
    assert "SIGSEGV" in results["atan.float32"]["message"]
    assert "The first is sample 0: atan(float32[20, 20])" in results["atan.float32"]["message"]
    assert results["erf.float32"]["message"].startswith("A graph break")
    assert results["cos.float32"]["reason"] == "op"
    assert results["asinh.float64"]["computed_as"] == "float32"
    assert results["nn.functional.relu.float32"]["inputs_changed"]


def test_the_forms_of_a_wrong_op_are_one_fault(planted):
    faults = faults_among("planted", tried_in(msgspec.convert(planted, Report)))
    assert [len(fault.cases) for fault in faults if fault.ops == ["exp"]] == [3]
    assert "abs gives wrong results with noncontiguous inputs, in abs.float32.noncontiguous" in [
        fault.title for fault in faults
    ]


def test_a_reproduction_needs_only_torch_and_fails_only_where_the_fault_is(tmp_path):
    case = ["abs.float32.noncontiguous", "--suite=opinfo", f"--out={tmp_path}"]
    assert opmatrix("reproduce", PLANTED[0], *case, *PLANTED[1:], **DOUBLES).returncode == 0
    script = tmp_path / "reproduce.py"
    absent = "sys.modules.update(dict.fromkeys(['numpy', 'onnx', 'runners', 'opmatrix', 'expecttest']))"
    text = script.read_text().replace("import sys\n", f"import sys\n{absent}\n", 1)

    def ran(source):
        script.write_text(source)
        return subprocess.run(
            [sys.executable, script], capture_output=True, text=True, env=environment(**DOUBLES)
        )

    faulty = ran(text)
    eager = ran(text.replace("'torch-compile-cpu'", "'torch-cpu'"))
    assert (faulty.returncode, faulty.stdout[:12]) == (1, "Output 0 at "), faulty.stderr
    assert (eager.returncode, eager.stdout) == (0, "Nothing is wrong.\n")


def test_inductor_compiles_each_case_anew(tmp_path):
    program("g++", "clang++")
    cases = ["nn.functional.gelu.bfloat16", "cumsum.float16.gradient", "allclose.float16"]
    report = measured(tmp_path, "torch-compile-cpu", "--suite=opinfo", *(f"--case={case}" for case in cases))
    assert [by_case(report)[case]["outcome"] for case in cases] == ["pass", "pass", "fallback"]
    assert (report["backend"]["slug"], report["backend"]["options"]["compiler"]) == (
        "torch-compile-cpu",
        "inductor",
    )


@pytest.mark.parametrize(
    ("options", "expected"), [([], "NonDeterministic"), (["--option=deterministic=1"], "Deterministic")]
)
def test_index_put_races_on_two_threads_unless_pytorch_is_told_not_to(tmp_path, options, expected):
    case = "--case=index_put.float32.large.accumulate"
    for _ in range(4):  # while other tests keep a core busy, two threads may never meet
        report = measured(tmp_path, "torch-cpu", "--suite=determinism", case, *options)
        (observed,) = report["determinism"]
        if observed["class"] != "DeterministicModuloRounding":
            break
    assert (report["results"][0]["outcome"], observed["domain"], observed["class"]) == (
        "pass",
        "torch",
        expected,
    )
    assert "one result on 1 thread" in observed["detail"]


def test_one_of_pytorchs_ops_is_timed_beside_its_yardstick(tmp_path):
    report = measured(tmp_path, "torch-cpu", "--suite=timing", "--op=mm")
    assert {(timing["op"], timing["domain"]) for timing in report["timings"]} == {
        ("mm", "torch"),
        ("add", "torch"),
    }
    assert by_case(report)["mm.float32.2^12"]["outcome"] == "pass"
    assert (
        next(timing["flops"] for timing in report["timings"] if timing["case"] == "mm.float32.2^12")
        == 2 * 64**3
    )


def test_a_pytorch_whose_private_api_has_moved_stops_the_run(tmp_path):
    moved = tmp_path / "moved.py"
    moved.write_text("import sys\nsys.modules['torch.testing._internal.common_methods_invocations'] = None\n")
    finished = opmatrix("run", "torch-cpu", "--suite=opinfo", f"--option=import={moved}")
    assert finished.returncode == 2
    assert "whose private API may have moved. It was tried with 2.9" in finished.stderr


def test_a_device_that_nothing_has_registered_stops_the_run():
    finished = opmatrix("run", "torch-toy", "--suite=opinfo")
    assert finished.returncode == 2
    assert "PyTorch has no device toy here" in finished.stderr
