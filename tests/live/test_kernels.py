"""A team's kernels get a column, findings and jobs on a real server."""

import subprocess

import pytest

from tests.live.server import Server
from tests.support import OPMATRIX, ROOT, environment, eventually, opmatrix

pytestmark = pytest.mark.thorough

DOMAIN, MODULE = "test.kernels", "kernels:tests.doubles.kernels"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("team"), "--no-measure", "--no-worker") as server:
        server.client_variables = server.authorise()
        assert "change(s) to test.kernels" in succeeds(server, "domain", "push", DOMAIN, f"{MODULE}:domain")
        yield server


def succeeds(server, *words):
    finished = opmatrix(*words, **server.client_variables)
    assert (finished.returncode, "warning" in finished.stderr) == (0, False), finished.stderr
    return finished.stdout


def test_a_second_push_changes_nothing_and_another_name_is_refused(team):
    assert "Made 0 change(s)" in succeeds(team, "domain", "push", DOMAIN, f"{MODULE}:domain")
    refused = opmatrix("domain", "push", "com.other", f"{MODULE}:domain", **team.client_variables)
    assert (refused.returncode, "is the domain test.kernels" in refused.stderr) == (2, True)


def test_runs_make_a_column_and_broken_contracts_are_findings(team):
    succeeds(team, "declare", f"{MODULE}:planted", "--upload")
    ops = ["--op=impure", "--op=race", "--op=refusal", "--op=strides"]
    succeeds(team, "run", f"{MODULE}:planted", *ops, "--upload")
    succeeds(team, "run", f"{MODULE}:planted", "--op=race", "--suite=determinism", "--upload")
    cells = {op: team.cell(op, "planted", domain=DOMAIN) for op in ("race", "refusal", "strides", "zeros")}
    assert {op: cell["types"]["float32"] for op, cell in cells.items()} == {
        "race": "works",
        "refusal": "limited",
        "strides": "buggy",
        "zeros": "untested",
    }
    assert cells["zeros"]["declared"] == "full"
    findings = {
        (finding["op"], finding["kind"]) for finding in team.get("findings/", domain=DOMAIN)["results"]
    }
    assert findings == {("impure", "side-effect"), ("impure", "overclaim"), ("race", "determinism")}


def test_a_worker_offers_the_kernels_that_its_own_file_names(team, tmp_path):
    config = tmp_path / "worker.toml"
    config.write_text(f'[[backend]]\nname = "{MODULE}:correct"\n')
    variables = (
        team.variables | team.client_variables | {"OPMATRIX_TOKEN": team.token("worker", "upload", "edit")}
    )
    team.client_variables["OPMATRIX_TOKEN"] = variables["OPMATRIX_TOKEN"]
    team.http.headers["Authorization"] = f"Bearer {variables['OPMATRIX_TOKEN']}"
    command = [*OPMATRIX, "worker", f"--config={config}", "--no-measure"]
    with subprocess.Popen(command, cwd=ROOT, env=environment(**variables)) as worker:
        try:
            eventually(lambda: team.http.post("jobs/", json={"backend": "correct"}).status_code == 201)
            refused = team.http.post("jobs/", json={"backend": "correct", "suite": "sweep"})
            team.wait_for_jobs()
        finally:
            worker.terminate()
    assert "conformance, determinism, timing" in refused.text
    assert team.cell("strides", "correct", domain=DOMAIN)["types"] == {"float32": "works"}
