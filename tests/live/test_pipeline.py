"""A team's CI, through the real commands."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import OPMATRIX, ROOT, environment, opmatrix, program

MAIN = {"GITHUB_REF_NAME": "main"}
PULL_REQUEST = {"GITHUB_HEAD_REF": "fix", "GITHUB_BASE_REF": "main"}


def files(folder, broken=()):
    for op in ("add", "relu"):
        failure = '<failure message="off by 3"/>' * (op in broken)
        (folder / f"{op}.xml").write_text(
            f'<testsuite><testcase name="test_{op}_f32">{failure}</testcase></testsuite>'
        )
    return sorted(folder.glob("*.xml"))


def upload(server, slug, paths, key, *flags, where=PULL_REQUEST):
    words = ["upload", *paths, f"--backend={slug}", "--pattern=test_{op}_{dtype}", "--gate", *flags]
    return opmatrix(*words, GITHUB_RUN_ID=key, **where, **server.client_variables)


def test_a_pull_request_that_breaks_an_op_exits_1_and_names_it(server, tmp_path):
    first = upload(server, "acme", files(tmp_path), 1, where=MAIN)
    assert (first.returncode, "No baseline" in first.stdout) == (0, True), first.stderr
    broken = upload(server, "acme", files(tmp_path, broken=["relu"]), 2)
    assert (broken.returncode, broken.stdout[:3]) == (1, "## ")
    assert "**Relu** (1)" in broken.stdout and "off by 3" in broken.stdout and "Add" not in broken.stdout
    assert server.cell("Relu", "acme")["measured"] == "full"


@pytest.mark.thorough
def test_the_gate_waits_for_a_shard_and_fails_without_it(server, tmp_path):
    add, relu = files(tmp_path)
    upload(server, "split", [add, relu], 3, where=MAIN)
    assert "no verdict" in upload(server, "split", [add], 4, "--shard=1/2").stderr
    impatient = opmatrix("gate", "--key=4", **server.client_variables)
    assert (impatient.returncode, "shard 2 of 2 has not come" in impatient.stdout) == (1, True)
    command = [*OPMATRIX, "gate", "--key=4", "--wait=100"]
    with subprocess.Popen(command, cwd=ROOT, env=environment(**server.client_variables)) as patient:
        upload(server, "split", [relu], 4, "--shard=2/2")
    assert patient.returncode == 0


def test_an_unknown_file_lists_the_formats(server, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    finished = opmatrix("upload", tmp_path / "notes.txt", **server.client_variables)
    assert (finished.returncode, "notes.txt: format: not recognised" in finished.stderr) == (2, True)


def recipe(language, number=0):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[number]


def shell(server, folder, script, **variables):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    variables = environment(PATH=path, **server.client_variables, **variables)
    return subprocess.run(["bash", "-ec", script], cwd=folder, env=variables, capture_output=True, text=True)


@pytest.mark.thorough
def test_the_recipes_for_curl_and_github_work_as_written(server, tmp_path):
    program("curl"), program("jq")
    step = yaml.safe_load(recipe("yaml"))["jobs"]["ops"]["steps"][-1]["run"]
    files(tmp_path)[-1].rename(tmp_path / "junit.xml")
    assert shell(server, tmp_path, recipe("sh"), BUILD=5, BRANCH="main", REVISION="a").returncode == 0
    files(tmp_path, broken=["relu"])[-1].replace(tmp_path / "junit.xml")
    assert shell(server, tmp_path, recipe("sh"), BUILD=6, BRANCH="fix", REVISION="b").returncode == 1
    finished = shell(
        server, tmp_path, step, GITHUB_RUN_ID=7, GITHUB_STEP_SUMMARY="summary.md", **PULL_REQUEST
    )
    assert (finished.returncode, "**Relu**" in (tmp_path / "summary.md").read_text()) == (1, True)


@pytest.mark.thorough
def test_the_recipe_for_gitlab_works_as_written(server, tmp_path):
    jobs = yaml.safe_load(recipe("yaml", 1))
    (measure,), (gate,) = jobs["ops"]["script"], jobs["gate"]["script"]
    measure = measure.replace("module:acme.backend", "reference --op Add")
    pipeline = {"CI_PIPELINE_ID": 8, "CI_COMMIT_REF_NAME": "main", "CI_NODE_TOTAL": 2}
    for index in (1, 2):
        assert (
            shell(server, tmp_path, measure, CI_JOB_ID=80 + index, CI_NODE_INDEX=index, **pipeline).returncode
            == 0
        )
    finished = shell(server, tmp_path, gate, **pipeline)
    assert (finished.returncode, "| acme-npu | conformance |" in finished.stdout) == (0, True)
