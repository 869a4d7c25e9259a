"""A backend with one planted fault is caught for that, and for nothing else."""

import os
import re
import subprocess
import sys
from typing import get_args
from unittest import mock

import pytest

from runners.backends.base import Unsupported
from runners.backends.module import ModuleBackend
from runners.cases.case import Wanted
from runners.documents import FAILURES, FastMathFlag
from runners.suites import determinism, fast_math, laws, sweep
from tests.support import ROOT, by_case, measured, opmatrix

RELAXED = "module:tests.doubles.relaxed"
OPS = Wanted(["Abs", "Add", "Div", "Exp", "Mul", "Neg", "Relu"])


class PoolInThisProcess:
    """Spares each fault four child processes. The last tests here use real ones."""

    thread_counts = (1, 2)
    threads_are_only_asked = True

    def __init__(self, backend, threads=None):
        self.backend, self.threads, self.main = backend, threads, self

    def may_run_side_by_side(self, threads):
        return False

    def sandbox(self, threads, number):
        return PoolInThisProcess(self.backend, threads)

    def ask(self, request):
        with mock.patch.dict(os.environ, OMP_NUM_THREADS=str(self.threads or 2)):
            return request.execute(self.backend)

    answer = ask


@pytest.fixture(scope="module")
def cases():
    return {suite: list(suite.cases(OPS)) for suite in (sweep, determinism, fast_math, laws)}


def accusations(cases, backend):
    found = set()
    for suite, own in cases.items():
        for case in own:
            if suite is determinism:
                verdict = determinism.examine(PoolInThisProcess(backend), case)
            else:
                verdict = suite.judge(backend, case)
            if verdict.inputs_changed:
                found.add(f"{case.op} changed an input")
            elif verdict.outcome in FAILURES:
                found.add(f"{case.op} {case.dtype} {case.name.rpartition('.')[2]}" if case.op else case.name)
            if verdict.fast_math and verdict.fast_math.observed:
                found.add(verdict.fast_math.flag)
            if verdict.determinism and verdict.determinism.observed_class != "Deterministic":
                found.add(f"{case.op} {verdict.determinism.observed_class}")
    return found


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("fault", "caught_for"),
    [
        ("none", set()),
        *((flag, {flag}) for flag in get_args(FastMathFlag)),
        ("race", {"Abs NonDeterministic", "Abs float32 vector"}),
        ("jitter", {"Exp NonDeterministic"}),
        ("threads", {"Exp DeterministicModuloRounding"}),
        ("changed input", {"Abs changed an input"}),
        ("narrowed integer", {"Add int64 wide"}),
        ("aliased clone", {"write.keeps-the-other-clone"}),
    ],
)
def test_each_fault_alone(cases, monkeypatch, fault, caught_for):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(determinism.examining, "SIZES", (2**12,))
    name = f"{RELAXED}:aliasing" if fault == "aliased clone" else RELAXED
    backend = ModuleBackend(name, {"fault": fault})
    assert accusations(cases, backend) == caught_for


@pytest.mark.parametrize(
    ("fault", "op", "spared"),
    [
        ("dropped remainder", "ReduceMax", ()),
        ("cast through int8", "Cast", ("int8", "bool")),
        ("uint8 as int8", "MatMulInteger", ("int8",)),
        ("stale", "Neg", ()),
    ],
)
def test_a_subtle_fault_is_caught_in_every_version_and_type_that_it_touches(monkeypatch, fault, op, spared):
    monkeypatch.setattr(sys, "path", list(sys.path))
    backend = ModuleBackend(RELAXED, {"fault": fault})
    cases = list(sweep.cases(Wanted([op])))
    caught = {(case.version, case.dtype) for case in cases if sweep.judge(backend, case).outcome == "fail"}
    assert caught == {(case.version, case.dtype) for case in cases if case.dtype not in spared}


def test_a_million_terms_may_be_summed_from_left_to_right(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    *_, case = determinism.cases(Wanted(["ReduceSumSquare"]))
    verdict = determinism.examine(
        PoolInThisProcess(ModuleBackend(RELAXED, {"fault": "sequential sum"})), case
    )
    assert (case.name, verdict.outcome) == ("ReduceSumSquare.float32.one-sum", "pass")


def test_a_form_that_only_a_refused_version_has_is_refused():
    class Refusing:
        def load(self, model):
            raise Unsupported("opset", "Too new.")

    case = next(case for case in determinism.cases(Wanted(["ScatterND"])) if case.name.endswith("mean"))
    verdict = determinism.examine(PoolInThisProcess(Refusing()), case)
    assert (verdict.outcome, verdict.as_tried.version) == ("unsupported", 29)


@pytest.mark.thorough
def test_a_repeat_that_gives_no_tensor_fails_in_the_child(tmp_path):
    report = measured(tmp_path, "module:tests.doubles.planted", "--suite=determinism", "--op=Log")
    assert "got a Python float" in report["results"][0]["message"]


@pytest.mark.thorough
def test_a_probe_that_cannot_run_is_untested_and_none_counts_in_a_cell(tmp_path):
    report = measured(tmp_path, RELAXED, "--suite=fast-math", "--option=fault=NotNaN")
    assert by_case(report)["NotNaN.MaxPool-x"]["outcome"] == "unsupported"
    assert len(report["fast_math"]) == len(report["results"]) - 1
    assert {result["op"] for result in report["results"]} == {None}
    witnesses = [probe["witness"] for probe in report["fast_math"] if probe["observed"]]
    assert witnesses == ["Relu(x) with x = nan: strict nan, actual 0.0."]


@pytest.mark.thorough
def test_threads_are_varied_in_real_processes(tmp_path):
    report = measured(tmp_path, RELAXED, "--suite=determinism", "--op=Exp", "--option=fault=threads")
    (seen,) = report["determinism"]
    assert (seen["class"], seen["repeats"] >= 20) == ("DeterministicModuloRounding", True)
    assert "one result on 1 thread, one result on 2 threads" in seen["detail"]
    first, second = re.search(r"\] was (\S+) in one run and (\S+) in another", seen["detail"]).groups()
    assert float(first) != float(second) and float(first) == pytest.approx(float(second), rel=1e-5)


@pytest.mark.thorough
def test_a_backend_without_tensors_skips_all_20_laws(tmp_path):
    report = measured(tmp_path, "module:tests.doubles.planted", "--suite=laws")
    assert [result["outcome"] for result in report["results"]] == ["skipped"] * 20


@pytest.mark.parametrize(
    ("backend", "suite", "case", "fault", "words"),
    [
        (RELAXED, "sweep", "Add-14.int64.vector.wide", "narrowed integer", "output 0: at [0, 0] expected"),
        (RELAXED, "sweep", "Abs-13.float32.vector", "changed input", "input X was changed"),
        (RELAXED, "sweep", "Abs-13.bfloat16.vector", "changed input", "input X was changed"),
        (RELAXED, "sweep", "Neg-13.float32.vector", "stale", "output 0: at"),
        (
            RELAXED,
            "determinism",
            "Exp.float32.vector",
            "jitter",
            "runs gave 2 different results: output 0 at",
        ),
        (RELAXED, "determinism", "Exp.float32.vector", "process", "runs gave 2 different results"),
        (RELAXED, "fast-math", "UnsignedZero.Neg-x", "UnsignedZero", "expected -0.0, got 0.0"),
        (f"{RELAXED}:aliasing", "laws", "write.keeps-the-other-clone", "none", "A tensor of float32[]"),
    ],
)
@pytest.mark.thorough
def test_a_reproduction_shows_the_fault(tmp_path, backend, suite, case, fault, words):
    opmatrix("reproduce", backend, case, f"--suite={suite}", f"--option=fault={fault}", "--out", tmp_path)
    script = subprocess.run(
        [sys.executable, tmp_path / "reproduce.py"], cwd=ROOT, capture_output=True, text=True
    )
    assert (script.returncode, words in script.stdout + script.stderr) == (1, True), script


@pytest.mark.thorough
@pytest.mark.parametrize("case", ["Exp.float32.vector", "RandomUniformLike.float32.distribution"])
def test_the_reproduction_of_a_repeatable_or_a_random_op_passes(tmp_path, case):
    opmatrix("reproduce", "reference", case, "--suite=determinism", "--out", tmp_path)
    script = subprocess.run([sys.executable, tmp_path / "reproduce.py"], capture_output=True, text=True)
    assert (script.returncode, script.stdout) == (0, "It passes.\n"), script
