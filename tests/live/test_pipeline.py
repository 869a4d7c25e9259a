"""A team's CI, through the real commands."""

import subprocess

from tests.support import OPMATRIX, ROOT, environment, opmatrix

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
