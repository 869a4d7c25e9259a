"""Installs as a user would, outside the checkout. It downloads the dependencies, from pip's own index."""

import re
import subprocess
import sys

import pytest

from tests.live.server import Server
from tests.support import ROOT, eventually, require

pytestmark = pytest.mark.thorough


def run(*words):
    finished = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_serves_and_measures(tmp_path, way):
    pip = (sys.executable, "-m", "pip")
    if way == "wheel":
        run(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        (source,) = tmp_path.glob("*.whl")
    else:
        require((ROOT / ".git").exists(), "A git checkout")
        source = f"git+file://{ROOT}"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    pinned = ("--constraint", ROOT / "requirements.txt")
    run(*pip, "--python", tmp_path / "venv/bin/python", "install", "--no-compile", *pinned, source)
    with Server(tmp_path, program=[tmp_path / "venv/bin/opmatrix"], folder=tmp_path) as server:
        eventually(lambda: any(job["state"] == "done" for job in server.jobs()), seconds=200)
        assert server.cell("Add", "reference")["measured"] == "full"
        pages = "".join(
            server.http.get(f"{server.url}/{each}").text for each in ("", "admin/login/", "api/v1/docs/")
        )
        files = set(re.findall(r'"(/static/[^"]+)"', pages))
        assert any("plotly" in each for each in files)
        assert {server.http.get(server.url + each).status_code for each in files} == {200}
