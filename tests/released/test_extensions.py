"""A backend and a suite that were written to the first release's manual still run."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, by_case, environment

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def fork(tmp_path_factory):
    """The runner, with a file and a line for each."""
    folder = tmp_path_factory.mktemp("fork")
    runners = shutil.copytree(ROOT / "runners", folder / "runners")
    lines = {
        "backend": 'BACKENDS["negator"] = Adapter("released_backend:Negator")',
        "suite": 'SUITES["own"] = "runners.suites.released_suite"',
    }
    for kind, line in lines.items():
        shutil.copy(ROOT / f"tests/doubles/released_{kind}.py", runners / f"{kind}s")
        with (runners / f"{kind}s/__init__.py").open("a") as registry:
            registry.write(f"\n{line}\n")
    return folder


def python(fork, *words):
    variables = environment(PYTHONPATH=fork, XDG_CACHE_HOME=fork)
    finished = subprocess.run(
        [sys.executable, *words], cwd=fork, env=variables, capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def results(fork, *words):
    python(fork, "-m", "runners", "run", *words, "--out=report.json")
    return by_case(json.loads((fork / "report.json").read_text()))


@pytest.mark.parametrize("suite", ["conformance", "sweep", "determinism", "timing"])
def test_the_backend(fork, suite):
    found = results(fork, "negator", f"--suite={suite}", "--op=Neg", "--op=Abs").values()
    assert {(result["op"], result["outcome"]) for result in found} == {
        ("Neg", "pass"),
        ("Abs", "unsupported"),
    }


def test_the_suite(fork):
    found = results(fork, "reference", "--suite=own")
    assert (found["twice"]["outcome"], found["twice"]["message"]) == ("pass", "2 processes")
    assert found["ours"]["outcome"] == "skipped"
    python(fork, "-m", "runners", "reproduce", "reference", "twice", "--suite=own", "--out=bug")
    assert python(fork, "bug/reproduce.py") == "It passes.\n"
