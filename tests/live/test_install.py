"""Installs both distributions as a user would, outside the checkout, and uses them.

The dependencies come from pip's own index. Each distribution has one environment, so they are fetched once.
"""

import json
import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from catalog.common.token_scopes import SCOPES
from tests.live.server import Server
from tests.support import ROOT, environment, eventually, require

pytestmark = pytest.mark.thorough

PIP = (sys.executable, "-m", "pip")
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
VERSION = PYPROJECT["project"]["version"]
FOLDERS = {"opmatrix": ROOT, "opmatrix-runner": ROOT / "packages/runner"}
JUNIT = """<testsuite><testcase name="test_add"><failure message="2 != 3"/></testcase></testsuite>"""


def run(*words, folder, status=0, **variables):
    """Runs a program that cannot see the checkout, and checks its exit status."""
    variables = environment(**{"PYTHONPATH": "", **variables})
    finished = subprocess.run(
        list(map(str, words)), cwd=folder, env=variables, capture_output=True, text=True, timeout=600
    )
    assert finished.returncode == status, finished.stdout + finished.stderr
    return finished


@dataclass
class Environment:
    """A virtual environment."""

    folder: Path

    def __post_init__(self):
        run(sys.executable, "-m", "venv", "--without-pip", self.folder, folder=self.folder)
        self.program = self.folder / "bin/opmatrix"

    def pip(self, *words):
        return run(*PIP, "--python", self.folder / "bin/python", *words, folder=self.folder)

    def install(self, *words):
        self.pip("install", "--no-compile", "--constraint", ROOT / "requirements.txt", *words)

    def opmatrix(self, *words, **options):
        return run(self.program, *words, folder=self.folder, **options)


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """Each distribution's wheel, by name. They are built from the sdists, as a release's would be."""
    tools = tmp_path_factory.mktemp("tools")
    run(*PIP, "install", "--target", tools, *PYPROJECT["build-system"]["requires"], folder=tools)
    built = {}
    for name, source in FOLDERS.items():
        out = tmp_path_factory.mktemp(name)
        build = (sys.executable, "-m", "hatchling", "build", "--directory", out, "--target")
        run(*build, "sdist", folder=source, PYTHONPATH=tools)
        (sdist,) = out.glob("*.tar.gz")
        with tarfile.open(sdist) as archive:
            archive.extractall(out, filter="data")
        run(*build, "wheel", folder=out / sdist.name.removesuffix(".tar.gz"), PYTHONPATH=tools)
        (built[name],) = out.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def environments(tmp_path_factory):
    return {name: Environment(tmp_path_factory.mktemp("venv")) for name in FOLDERS}


@pytest.fixture(scope="module", params=["wheel", "git"])
def sources(request, wheels):
    """What pip is given for each distribution."""
    if request.param == "wheel":
        return {name: wheel.as_uri() for name, wheel in wheels.items()}
    require((ROOT / ".git").exists(), "A git checkout")
    url = f"git+file://localhost{ROOT}"  # older pips want a host after `NAME @`
    return {"opmatrix": url, "opmatrix-runner": f"{url}#subdirectory=packages/runner"}


@pytest.fixture(scope="module")
def full(environments, sources):
    installed = environments["opmatrix"]
    installed.install(f"opmatrix @ {sources['opmatrix']}")
    yield installed
    installed.pip("uninstall", "--yes", "opmatrix")


@pytest.fixture(scope="module")
def runner(environments, sources):
    installed = environments["opmatrix-runner"]
    installed.install(f"opmatrix-runner[onnxruntime] @ {sources['opmatrix-runner']}")
    yield installed
    installed.pip("uninstall", "--yes", "opmatrix-runner")


@pytest.fixture(scope="module")
def server(full, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with Server(home, "--no-measure", program=[full.program], folder=home, PYTHONPATH="") as server:
        token = full.opmatrix("token", "tests", "--scope", *SCOPES, **server.variables)
        secret = token.stdout.strip()
        server.http.headers["Authorization"] = f"Bearer {secret}"
        server.variables |= {"OPMATRIX_URL": server.url, "OPMATRIX_TOKEN": secret, "no_proxy": "127.0.0.1"}
        yield server


def measure_by_a_job(server, slug, op):
    job = {"backend": slug, "ops": [op]}
    eventually(lambda: server.http.post("jobs/", json=job).status_code == 201)  # once a worker offers it
    server.wait_for_jobs()
    return server.cell(op, slug)["measured"]


def test_the_full_install_serves_and_measures(full, server):
    assert full.opmatrix("--version").stdout == f"opmatrix {VERSION}\n"
    assert measure_by_a_job(server, "reference", "Add") == "full"
    pages = [server.http.get(f"{server.url}/{page}").text for page in ("", "admin/login/", "api/v1/docs/")]
    files = set(re.findall(r'"(/static/[^"]+)"', "".join(pages)))
    assert any("plotly" in file for file in files)
    assert {server.http.get(server.url + file).status_code for file in files} == {200}


def test_the_runner_has_no_server(runner):
    installed = {path.name for path in runner.folder.glob("lib/*/site-packages/*")}
    assert "runners" in installed
    assert not installed & {"django", "pandas", "plotly", "static", "templates"}
    assert runner.opmatrix("--version").stdout == f"opmatrix-runner {VERSION}\n"
    refusal = runner.opmatrix("site", "report.json", "--out", "site", status=2).stderr
    assert refusal.startswith("error: `opmatrix site` needs the full install")


def test_the_runner_measures_kernels_and_lists_faults(runner, tmp_path):
    report, junit = tmp_path / "report.json", tmp_path / "junit.xml"
    kernels = f"kernels:{ROOT}/examples/numpy_kernels.py:fast"
    runner.opmatrix("run", kernels, "--strict", "--op", "softmax", "--out", report)
    junit.write_text(JUNIT)
    (fault,) = json.loads(runner.opmatrix("faults", report, junit, "--json").stdout)
    assert fault["example"]["case"] == "test_add"


@pytest.mark.parametrize("sources", ["wheel"], indirect=True)  # it is slow, and git gives the same files
def test_the_runner_uploads_and_works_for_a_server(runner, server, tmp_path):
    report = tmp_path / "report.json"
    runner.opmatrix("run", "onnxruntime-cpu", "--op", "Abs", "--out", report)
    runner.opmatrix("upload", report, **server.variables)
    assert server.cell("Abs", "onnxruntime-cpu")["measured"] == "full"
    words = [runner.program, "worker", "--name=host", "--backend=onnxruntime-cpu", "--no-measure"]
    with subprocess.Popen(words, cwd=tmp_path, env=environment(**server.variables)) as worker:
        try:
            assert measure_by_a_job(server, "onnxruntime-cpu", "Relu") == "full"
        finally:
            worker.terminate()


def test_the_runner_installed_over_the_full_install_changes_no_file(wheels):
    def files(name):
        with zipfile.ZipFile(wheels[name]) as wheel:
            paths = [path for path in wheel.namelist() if ".dist-info/" not in path]
            return {(path, wheel.read(path)) for path in paths}

    assert files("opmatrix-runner") < files("opmatrix")
