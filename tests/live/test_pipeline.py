"""A team's CI, through the real commands."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import OPMATRIX, ROOT, declaration, environment, opmatrix, program, report, result

MAIN = {"GITHUB_REF_NAME": "main"}
PULL_REQUEST = {"GITHUB_HEAD_REF": "fix", "GITHUB_BASE_REF": "main"}


def files(folder, broken=()):
    for op in ("add", "relu"):
        failure = '<failure message="off by 3"/>' if op in broken else ""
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


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("slug", "flags", "variables"),
    [
        (
            "jenkins",
            [],
            {"JENKINS_URL": "http://ci.invalid/", "CHANGE_BRANCH": "main", "CHANGE_TARGET": "main"},
        ),
        ("unnamed", ["--base-branch=main", "--branch="], {}),
    ],
)
def test_building_a_failing_pull_request_again_fails_again(server, tmp_path, slug, flags, variables):
    upload(server, slug, files(tmp_path), f"{slug}-main", where=MAIN)
    words = [
        "upload",
        *files(tmp_path, ["add"]),
        f"--backend={slug}",
        "--pattern=test_{op}_{dtype}",
        "--gate",
    ]
    for build in (1, 2):
        finished = opmatrix(*words, *flags, BUILD_TAG=f"pr-{build}", **variables, **server.client_variables)
        assert (finished.returncode, "WARNING" in finished.stderr) == (1, False), finished.stderr
    assert server.cell("Add", slug)["measured"] == "full"


@pytest.mark.thorough
def test_a_step_that_jenkins_retries_replaces_its_results(server, tmp_path):
    upload(server, "retried", files(tmp_path), "retried-main", where=MAIN)
    jenkins = {
        "BUILD_TAG": "pr-3",
        "CHANGE_BRANCH": "fix",
        "CHANGE_TARGET": "main",
        **server.client_variables,
    }
    flags = ["--backend=retried", "--pattern=test_{op}_{dtype}", "--gate"]
    assert opmatrix("upload", *files(tmp_path, ["add"]), *flags, **jenkins).returncode == 1
    assert opmatrix("upload", *files(tmp_path), *flags, **jenkins).returncode == 0


@pytest.mark.thorough
def test_a_build_without_a_branch_is_told_that_it_counts(server, tmp_path):
    words = ["upload", *files(tmp_path), "--backend=nightly", "--pattern=test_{op}_{dtype}"]
    finished = opmatrix(*words, CI="", JENKINS_URL="http://ci.invalid/", **server.client_variables)
    assert "will count as the default branch's" in finished.stderr
    assert "WARNING" not in opmatrix(*words, CI="", **server.client_variables).stderr
    assert server.cell("Add", "nightly")["measured"] == "full"


@pytest.mark.thorough
def test_findings_fail_both_commands_when_asked(server, tmp_path):
    def send(key, changed, where, *flags):
        path = tmp_path / "report.json"
        path.write_text(json.dumps(report(result("a", inputs_changed=changed), slug="impure")))
        return upload(server, "impure", [path], key, *flags, where=where)

    send(20, False, MAIN)
    lenient = send(21, True, PULL_REQUEST)
    assert (lenient.returncode, "changed an input" in lenient.stdout) == (0, True)
    assert send(22, True, PULL_REQUEST, "--findings").returncode == 1
    assert opmatrix("gate", "--key=21", "--findings", **server.client_variables).returncode == 1


@pytest.mark.thorough
def test_a_push_to_another_branch_does_not_declare_and_a_tag_does(server, tmp_path):
    path = tmp_path / "claims.json"
    path.write_text(json.dumps(declaration("Add")))
    words = ["upload", path, "--backend=claimant"]
    variables = {"GITHUB_RUN_ID": 30, **server.client_variables}
    pushed = opmatrix(*words, GITHUB_REF_NAME="feature/x", **variables)
    assert (pushed.returncode, pushed.stdout, "not stored" in pushed.stderr) == (0, "", True)
    assert "declared" in opmatrix(*words, GITHUB_REF_NAME="v1.0", GITHUB_REF_TYPE="tag", **variables).stdout
    table = tmp_path / "ops.csv"
    table.write_text("Op,Supported\nAdd,yes\n")
    pushed = opmatrix("upload", table, "--backend=claimant", GITHUB_REF_NAME="feature/x", **variables)
    assert "nothing was stored" in pushed.stdout


@pytest.mark.thorough
def test_the_repositorys_default_branch_declares_for_a_new_backend(server, tmp_path):
    (tmp_path / "ops.json").write_text(json.dumps(declaration("Add")))
    gitlab = {"GITLAB_CI": "true", "CI_COMMIT_REF_NAME": "trunk", "CI_DEFAULT_BRANCH": "trunk"}
    finished = opmatrix(
        "upload", tmp_path / "ops.json", "--backend=trunk", **gitlab, **server.client_variables
    )
    assert "trunk: declared." in finished.stdout, finished.stderr
