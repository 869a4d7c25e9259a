"""What tests of every part share."""

import json
import os
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from runners.backends import BACKENDS

ROOT = Path(__file__).parents[1]
OPMATRIX = [sys.executable, "-m", "project.cli"]


def require(found, what):
    """A user's machine may lack a program. CI may not."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")
    return found


def program(*names, folders=()):
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    return require(next(filter(None, (shutil.which(name, path=path) for name in names)), None), names[0])


def require_backend(name):
    package = BACKENDS[name].package
    require(find_spec(package), package)


def sample(name):
    """Public files are kept beside the checkout, not in it."""
    path = ROOT.parent / "shared" / "samples" / name
    require(path.exists(), f"The sample ../shared/samples/{name}")
    return path


def environment(**variables):
    ours = ("DJANGO_SETTINGS_MODULE", "OPMATRIX_DATABASE_URL")
    inherited = {name: value for name, value in os.environ.items() if name not in ours}
    return inherited | {name: str(value) for name, value in variables.items()}


def opmatrix(*words, timeout=240, **variables):
    command = [*OPMATRIX, *map(str, words)]
    return subprocess.run(
        command, cwd=ROOT, env=environment(**variables), capture_output=True, text=True, timeout=timeout
    )


def measured(folder, *words, **variables):
    """The report of an `opmatrix run` that must succeed."""
    out = folder / "report.json"
    finished = opmatrix("run", *words, "--out", out, **variables)
    assert finished.returncode == 0, finished.stderr
    return json.loads(out.read_text())


def by_case(report):
    return {result["case"]: result for result in report["results"]}


def result(case, outcome="pass", op="Add", **fields):
    return {"case": case, "op": op, "outcome": outcome, **fields}


def report(*results, slug="acme", day=None, version=None, **fields):
    started = {"started_at": f"2024-03-{day:02}T10:00:00Z"} if day else {}
    backend = {"slug": slug, **({"version": version} if version else {})}
    return {
        "format": 1,
        "backend": backend,
        "suite": "nightly",
        "results": list(results),
        **started,
        **fields,
    }


def declaration(*ops, domain="ai.onnx", target="21", capabilities=(), **fields):
    versions = {domain: target} if target else {}
    return {
        "format": 1,
        "target": {"versions": versions, "capabilities": list(capabilities)},
        "opsets": [{"domain": domain, "version": 21, "role": "atomic", "ops": list(ops)}],
        **fields,
    }


def eventually(check, seconds=60, pause=0.1):
    deadline = time.monotonic() + seconds
    while True:
        if found := check():
            return found
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_alive, processes))
