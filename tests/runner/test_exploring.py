"""`explore` and `fusion` as commands, on a backend whose faults only certain nodes and graphs meet."""

import json
import re
import signal
import subprocess
import sys

import onnx
import pytest

from runners.documents import FAILURES, SHRUNK_TO
from tests.support import OPMATRIX, ROOT, by_case, environment, measured, opmatrix, require_backend

pytestmark = pytest.mark.thorough

HIDDEN = "module:tests.doubles.hidden_faults"


@pytest.fixture(scope="module", autouse=True)
def onnx_runtime():
    require_backend("onnxruntime-cpu")


@pytest.fixture(scope="module")
def explored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explored")
    ops = [f"--op={op}" for op in ("Abs", "CumSum", "Neg", "Relu", "Softmax")]
    report = measured(folder, HIDDEN, "--suite=explore", *ops, "--corpus", folder / "corpus")
    return folder, report


def faults_in(folder, *flags):
    return json.loads(opmatrix("faults", folder / "report.json", "--json", *flags).stdout)


def failing(report):
    return {name: result for name, result in by_case(report).items() if result["outcome"] in FAILURES}


def example_of(explored, words):
    folder, report = explored
    (fault,) = (fault for fault in faults_in(folder) if words in fault["title"])
    return by_case(report)[fault["example"]["case"]]


def shrunk_name(result):
    return re.search(rf"{SHRUNK_TO} (\S+):", result["message"])[1]


def test_each_cause_is_one_fault_that_names_its_conditions(explored):
    assert sorted(fault["title"] for fault in faults_in(explored[0])) == [
        "Abs gives wrong results with a size above 15",
        "CumSum gives wrong results with exclusive and reverse set",
        "CumSum gives wrong results with rank 5 or more",
        "Neg crashes with an empty tensor",
    ]


def test_a_failure_is_shrunk_to_what_it_needs(explored):
    assert "[17] {1, 1, 1," in example_of(explored, "Abs")["message"]
    assert re.search(r"X = input \w+\[0\] ", example_of(explored, "crashes")["message"])
    both = example_of(explored, "exclusive")
    assert both["features"] == ["exclusive", "reverse"]
    assert "y = CumSum(x, axis, exclusive=1, reverse=1)" in both["message"]


def test_a_refused_form_is_shrunk_too_and_is_no_failure(explored):
    shrunk = [result for result in explored[1]["results"] if SHRUNK_TO in result["message"]]
    refused = {(result["outcome"], *result["features"]) for result in shrunk if result["op"] == "Softmax"}
    assert refused == {("unsupported", "axis", "negative axis", "an axis before the last")}


def test_the_shrunk_name_rebuilds_the_case_where_it_does_not_fail(explored, tmp_path):
    result = example_of(explored, "Abs")
    for backend, name, status in ((HIDDEN, result["case"], 1), ("onnxruntime-cpu", shrunk_name(result), 0)):
        folder = tmp_path / str(status)
        written = opmatrix("reproduce", backend, name, "--suite=explore", "--out", folder)
        assert written.returncode == 0, written.stderr
        script = subprocess.run([sys.executable, folder / "reproduce.py"], cwd=ROOT, capture_output=True)
        assert script.returncode == status, script.stderr
    assert (tmp_path / "0/model.onnx").read_bytes() == (tmp_path / "1/model.onnx").read_bytes()


def test_a_corpus_gets_one_case_of_each_fault_and_a_fix_shows_in_it(explored, tmp_path):
    folder, report = explored
    kept = sorted((folder / "corpus").iterdir())
    assert {path.stem for path in kept} == {fault["example"]["case"] for fault in faults_in(folder)}
    names = [f"--case={path.stem}" for path in kept if not path.stem.startswith("Neg")]
    words = ["--suite=explore", *names, "--corpus", folder / "corpus"]
    again = by_case(measured(tmp_path, HIDDEN, *words))
    for name, result in again.items():
        assert (result["outcome"], result["features"]) == ("fail", by_case(report)[name]["features"])
    assert len(again) == 3 and not failing(measured(tmp_path, "onnxruntime-cpu", *words))
    assert sorted((folder / "corpus").iterdir()) == kept


def test_a_kept_case_that_passes_does_not_hide_its_original(explored, tmp_path):
    name = example_of(explored, "Abs")["case"]
    harmless = "g (float[1] X) => (float[1] Y) <float[1] X = {-1}> { Y = Abs(X) }"
    (tmp_path / "corpus").mkdir()
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 13]> {harmless}')
    onnx.save(model, tmp_path / f"corpus/{name}.onnx")
    assert failing(
        measured(tmp_path, HIDDEN, "--suite=explore", f"--case={name}", "--corpus", tmp_path / "corpus")
    )
    assert onnx.load(tmp_path / f"corpus/{name}.onnx") != model


def test_a_hunt_is_partial_tries_the_corpus_first_and_can_be_reproduced(tmp_path):
    corpus, out = tmp_path / "corpus", tmp_path / "hunt.json"
    words = [HIDDEN, "--suite=explore", "--op=Abs", "--budget=1", "--corpus", corpus]
    finished = opmatrix("run", *words, "--seed=7", "--out", out)
    assert re.search(r"1/1 s, 1 distinct fault in [\d,]+ cases", finished.stderr), finished.stderr
    first = json.loads(out.read_text())
    assert first["partial"] and all(re.fullmatch(r"Abs-\d+\.\w+\.7-\d+", name) for name in by_case(first))
    (kept,) = corpus.iterdir()
    onnx.checker.check_model(kept, full_check=True)
    assert kept.stem in failing(measured(tmp_path, *words, "--seed=8"))
    assert list(corpus.iterdir()) == [kept]
    alone = measured(tmp_path, HIDDEN, "--suite=explore", f"--case={kept.stem}")
    assert alone["results"] == [by_case(first)[kept.stem]]


def test_an_interrupted_hunt_keeps_what_it_has_found(tmp_path):
    words = ["run", HIDDEN, "--suite=explore", "--op=Abs", "--seed=7", "--budget=10"]
    words += ["--out", tmp_path / "hunt.json"]
    with subprocess.Popen([*OPMATRIX, *words], cwd=ROOT, env=environment(), stderr=subprocess.PIPE) as hunt:
        assert any(re.search(rb"[1-9]\d* distinct", line) for line in hunt.stderr)
        hunt.send_signal(signal.SIGINT)
        assert b"10/10" not in hunt.stderr.read()
    assert hunt.returncode == 0 and failing(json.loads((tmp_path / "hunt.json").read_text()))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--suite=sweep", "--seed=1"], "Only explore and fusion take"),
        (["--suite=explore", "--budget=1", "--shard=1/2"], "cannot be sharded"),
        (["--suite=explore", "--budget=1", "--op=Cnov"], "has no case for op 'Cnov'"),
        (["--suite=fusion", "--budget=1", "--op=conv"], "Did you mean Conv?"),
        (["--suite=explore", "--corpus=README.md"], "must be a folder"),
        (["--suite=explore", "--case=Abs-13.float32.1-1+99999"], "do not fit its case"),
    ],
)
def test_a_mistake_is_named(words, message):
    finished = opmatrix("run", "onnxruntime-cpu", *words)
    assert finished.returncode == 2 and message in finished.stderr, finished.stderr


@pytest.mark.parametrize("content", [b"", b"not a model", b"x" * (2**22 + 1)], ids=["empty", "junk", "large"])
def test_a_bad_file_in_a_corpus_is_named_and_left_alone(tmp_path, content):
    (tmp_path / "bad.onnx").write_bytes(content)
    finished = opmatrix("run", "onnxruntime-cpu", "--suite=explore", "--op=Abs", "--corpus", tmp_path)
    assert finished.returncode == 2 and "bad.onnx is" in finished.stderr, finished.stderr
    assert (tmp_path / "bad.onnx").read_bytes() == content


def test_a_teams_kernels_are_explored_shrunk_kept_and_reproduced(tmp_path):
    planted = "kernels:tests.doubles.kernels:planted"
    ops = ["--op=one_block_of_32", "--op=strides"]
    report = measured(tmp_path, planted, "--suite=explore", *ops, "--corpus", tmp_path / "corpus")
    faults = {fault["title"]: fault["example"]["case"] for fault in faults_in(tmp_path)}
    assert sorted(faults) == [
        "one_block_of_32 gives wrong results with axis 1 above 32",
        "strides gives wrong results with non-contiguous inputs",
    ]
    name = faults[min(faults)]
    assert "one_block_of_32(float32[1, 33])" in by_case(report)[name]["message"]
    written = opmatrix(
        "reproduce",
        planted,
        name,
        "--suite=explore",
        "--corpus",
        tmp_path / "corpus",
        "--out",
        tmp_path / "bug",
    )
    assert "float32[1, 33]" in written.stdout, written.stderr
    assert subprocess.run([sys.executable, tmp_path / "bug/reproduce.py"], cwd=ROOT).returncode == 1
    correct = planted.replace(":planted", ":correct")
    hunted = measured(
        tmp_path, correct, "--suite=explore", *ops, "--seed=7", "--budget=1", "--corpus", tmp_path / "corpus"
    )
    assert name in by_case(hunted) and not failing(hunted)
