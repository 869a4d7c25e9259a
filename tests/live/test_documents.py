"""The commands that move domains and declarations."""

import json

import pytest

from tests.support import declaration, opmatrix, require_backend, sample


def domain(server, direction, file, *flags):
    return opmatrix("domain", direction, file.stem, file, *flags, **server.client_variables)


def edit(file, **contract):
    document = json.loads(file.read_text())
    document["ops"][0]["contract"] = contract
    file.write_text(json.dumps(document))


@pytest.mark.thorough
def test_a_domain_lives_in_a_file_and_a_push_never_undoes_an_edit(server, tmp_path):
    file = tmp_path / "com.acme.json"
    route = "contracts/com.acme/a/b/"
    file.write_text(json.dumps({"format": 1, "ops": [{"name": "a/b"}]}))
    assert "add op a/b" in domain(server, "push", file).stdout
    assert domain(server, "pull", file).returncode == 0
    for cost in ("Cheap", "Medium"):  # one pull serves several pushes
        edit(file, cost_hint=cost)
        assert domain(server, "push", file).returncode == 0
    server.http.put(route, json={"cost_hint": "Expensive"}).raise_for_status()
    server.http.put("domains/com.acme/", json=server.get("domains/com.acme/")).raise_for_status()
    refused = domain(server, "push", file, "--over-pushes")
    assert (refused.returncode, '"Expensive" → "Medium"' in refused.stdout) == (2, True)
    assert "Dry run: 1 change" in domain(server, "push", file, "--force", "--dry-run").stdout
    assert server.get(route)["cost_hint"] == "Expensive"
    assert domain(server, "push", file, "--force").returncode == 0
    assert server.get(route)["cost_hint"] == "Medium"


def test_a_push_lists_its_changes_on_an_ascii_terminal(server, tmp_path):
    file = tmp_path / "ascii.json"
    file.write_text(json.dumps({"format": 1, "ops": [{"name": "é"}]}))
    pushed = opmatrix("domain", "push", "ascii", file, PYTHONIOENCODING="ascii", **server.client_variables)
    assert (pushed.returncode, pushed.stdout.splitlines()[0]) == (0, r"add op \xe9")


@pytest.mark.thorough
def test_declare_writes_and_uploads_the_kernel_registry(server, tmp_path):
    require_backend("onnxruntime-cpu")
    out = tmp_path / "ort.json"
    words = ["declare", "onnxruntime-cpu", "--out", out, "--upload", "--name=ort"]
    assert opmatrix(*words, **server.client_variables).returncode == 0
    assert server.get("backends/ort/declaration/") == json.loads(out.read_text())
    refused = opmatrix("declare", "reference")
    assert (refused.returncode, "These have: onnxruntime-cpu" in refused.stderr) == (2, True)


def test_upload_recognises_a_profile(server):
    finished = opmatrix("upload", sample("vulkan/gpuinfo-apple-m1-moltenvk.json"), **server.client_variables)
    assert "imported as vulkan-apple-m1" in finished.stdout


def test_a_pull_request_cannot_replace_a_declaration(server, tmp_path):
    (tmp_path / "d.json").write_text(json.dumps(declaration("Add")))
    variables = server.client_variables | {
        "GITHUB_RUN_ID": 8,
        "GITHUB_HEAD_REF": "x",
        "GITHUB_BASE_REF": "main",
    }
    assert "Not sent" in opmatrix("upload", tmp_path / "d.json", "--backend=guarded", **variables).stderr
    assert server.http.get("backends/guarded/declaration/").status_code == 404
