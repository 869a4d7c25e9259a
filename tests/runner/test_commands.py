import gzip
import json
import subprocess
import sys

import pytest

from runners.ci import fields_from_ci
from runners.documents import SLUG
from runners.measuring.probing import default_slug
from tests.support import ROOT, by_case, environment, measured, opmatrix, require_backend


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["onnx"], "No backend is named 'onnx'. Choose onnxruntime-cpu"),
        (["onnxruntime-gpu"], "has no such provider, only: "),
        (["openvino-gpu", "--device=7"], "has no GPU with the index 7"),
        (["module:no_such_package"], "No module named 'no_such_package'"),
        (["module:tests/doubles/planted.py"], "as `import` would"),
        (["module:json"], "json has no prepare()"),
        (["module:tests.doubles.dies_on_import"], "libacme.so: driver too old"),
        (["module:tests.doubles.planted", "--option=device=CUDA"], "does not support CUDA"),
        (["reference", "--option=threads=2"], "takes no options"),
        (["reference", "--op=matmul"], "no case for op 'matmul'. Did you mean MatMul?"),
        (["reference", "--op=Abs", "--shard=1/5"], "1 cases cannot fill 5 shards"),
        (["reference", "--shard=0/2"], "I from 1 to N"),
        (["reference", "--name=Acme NPU"], "is not a slug"),
        (["reference", "--timeout=nan"], "above 0"),
        (["reference", "--upload"], "Set OPMATRIX_URL"),
    ],
)
def test_a_run_that_cannot_be_done_exits_2_with_the_cause_and_no_report(tmp_path, words, cause):
    finished = opmatrix("run", *words, "--out", tmp_path / "report.json")
    assert (finished.returncode, list(tmp_path.iterdir())) == (2, [])
    assert cause in finished.stderr
    assert "Traceback" not in finished.stderr


@pytest.mark.thorough
@pytest.mark.parametrize("backend", ["onnxruntime-cpu", "openvino-cpu"])
def test_a_mistyped_option_stops_the_run_and_fails_no_case(backend):
    require_backend(backend)
    finished = opmatrix("run", backend, "--op=Add", "--option=treads=2")
    assert finished.returncode == 2
    assert "treads" in finished.stderr


def test_an_unwritable_report_is_found_before_the_work(tmp_path):
    finished = opmatrix("run", "reference", "--out", tmp_path / "missing" / "report.json")
    assert (finished.returncode, finished.stdout) == (2, "")
    assert "Cannot write the report" in finished.stderr


@pytest.mark.thorough
def test_backends_says_which_can_start_and_why_not(tmp_path):
    (tmp_path / "openvino.py").write_text("raise ImportError('libtbb.so.12 is missing')")
    lines = opmatrix("backends", PYTHONPATH=tmp_path).stdout.splitlines()
    states = dict(line.split(maxsplit=1) for line in lines)
    assert states["reference"].startswith("ready: version 1.")
    assert states["openvino-cpu"] == "cannot start. ImportError: libtbb.so.12 is missing"


@pytest.mark.thorough
def test_shards_divide_the_cases(tmp_path):
    shards = [measured(tmp_path, "reference", "--op=Add", f"--shard={i}/2", "--key=k") for i in (1, 2)]
    whole = measured(tmp_path, "reference", "--op=Add")
    assert sorted([*by_case(shards[0]), *by_case(shards[1])]) == sorted(by_case(whole))
    assert [(shard["shard"], shard["shards"], shard["key"]) for shard in shards] == [(1, 2, "k"), (2, 2, "k")]


def test_measuring_needs_only_the_small_libraries(tmp_path):
    for library in ("django", "celery", "httpx", "pandas", "plotly", "rest_framework", "PIL"):
        (tmp_path / f"{library}.py").write_text(f"raise ModuleNotFoundError(name={library!r})")
    out = tmp_path / "report.json.gz"
    command = [
        sys.executable,
        "-m",
        "runners",
        "run",
        "reference",
        "--op=Abs",
        "--op=ImageDecoder",
        f"--out={out}",
    ]
    subprocess.run(command, cwd=ROOT, env=environment(PYTHONPATH=tmp_path), check=True)
    outcomes = {
        (result["op"], result["outcome"])
        for result in json.loads(gzip.decompress(out.read_bytes()))["results"]
    }
    assert outcomes == {("Abs", "pass"), ("ImageDecoder", "skipped")}


def test_other_options_make_another_column():
    assert default_slug("openvino-cpu", {}) == "openvino-cpu"
    assert (
        default_slug("openvino-cpu", {"INFERENCE_NUM_THREADS": "1"}) == "openvino-cpu-inference-num-threads-1"
    )
    assert default_slug("module:reference", {}) == "module-reference"
    long_ones = {default_slug("reference", {"x" * 200: value}) for value in "12"}
    assert len(long_ones) == 2
    assert all(map(SLUG.fullmatch, long_ones))


GITHUB = {"GITHUB_RUN_ID": "77", "GITHUB_RUN_ATTEMPT": "2", "GITHUB_SHA": "9f2c"}
GITLAB = {"CI_PIPELINE_ID": "77", "CI_JOB_ID": "2", "CI_COMMIT_SHA": "9f2c"}


@pytest.mark.parametrize(
    ("variables", "branches"),
    [
        (
            GITHUB | {"GITHUB_REF_NAME": "main", "GITHUB_HEAD_REF": "", "GITHUB_BASE_REF": ""},
            {"branch": "main"},
        ),
        (
            GITHUB | {"GITHUB_REF_NAME": "5/merge", "GITHUB_HEAD_REF": "fix", "GITHUB_BASE_REF": "main"},
            {"branch": "fix", "base_branch": "main"},
        ),
        (
            GITHUB | {"GITHUB_HEAD_REF": "master", "GITHUB_BASE_REF": "main"},
            {"branch": "pull-request/master", "base_branch": "main"},
        ),
        (GITLAB | {"CI_COMMIT_REF_NAME": "v1.0"}, {"branch": "v1.0"}),
        (
            GITLAB | {f"CI_MERGE_REQUEST_{side}_BRANCH_NAME": "trunk" for side in ("SOURCE", "TARGET")},
            {"branch": "pull-request/trunk", "base_branch": "trunk"},
        ),
    ],
)
def test_ci_variables_fill_the_reports_fields(variables, branches):
    assert fields_from_ci(variables) == {"key": "77", "attempt": 2, "revision": "9f2c", **branches}


def test_a_flag_outranks_ci_unless_it_is_empty(tmp_path):
    variables = GITHUB | {"GITHUB_HEAD_REF": "fix", "GITHUB_BASE_REF": "main"}
    report = measured(tmp_path, "reference", "--op=Abs", "--key=mine", "--branch=", **variables)
    assert (report["key"], report["branch"], report["attempt"]) == ("mine", "fix", 2)
