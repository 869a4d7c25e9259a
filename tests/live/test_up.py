import gzip
import json
import signal
import socket
import stat

import psutil
import pytest

from tests.live.server import Server
from tests.models import one_op, saved
from tests.support import alive, declaration, eventually, opmatrix, report, result

ONE = "--backend=reference"


def wait_until_measuring(server):
    eventually(lambda: any(job["state"] == "running" and job["cases_done"] for job in server.jobs()))


@pytest.mark.thorough
def test_ctrl_c_leaves_no_process_and_a_second_start_carries_on(tmp_path):
    with Server(tmp_path, "--no-measure", ONE) as first:
        first.authorise()
        first.http.post("runs/", json=report(result("a"))).raise_for_status()
        job = first.http.post("jobs/", json={"backend": "reference"}).json()["id"]
        wait_until_measuring(first)
        family = first.descendants()
        assert first.press_ctrl_c() == 0
        assert len(family) >= 2 and not alive(family)
        assert first.output.count("Password: ") == 1 and "Traceback" not in first.output
    key = (tmp_path / "secret-key").read_text()
    assert stat.S_IMODE((tmp_path / "secret-key").stat().st_mode) == 0o600

    with Server(tmp_path, "--no-measure", ONE) as second:
        second.wait_for_jobs()
        assert [listed["id"] for listed in second.jobs()] == [job]
        assert second.cell("Add", "acme")["measured"] == second.cell("Add", "reference")["measured"] == "full"
        assert "Password" not in second.output
    assert (tmp_path / "secret-key").read_text() == key

    with Server(tmp_path, "--no-worker", ONE) as third:
        assert [
            listed["id"]
            for listed in third.jobs()
            if listed["backend"] == "reference" and listed["suite"] == "conformance"
        ] == [job]


@pytest.mark.thorough
def test_even_a_killed_server_takes_its_worker_along(tmp_path):
    with Server(tmp_path, ONE) as server:
        wait_until_measuring(server)
        family = server.descendants()
        server.process.send_signal(signal.SIGKILL)
        server.process.wait()
        assert eventually(lambda: not alive(family), seconds=20)


def test_it_serves_on_loopback_alone_with_debug_off(server):
    listening = [
        link.laddr.ip for link in psutil.Process(server.process.pid).net_connections() if not link.raddr
    ]
    assert listening == ["127.0.0.1"]
    assert server.http.get(f"{server.url}/healthz").status_code == 200
    assert "There is no page at this address" in server.http.get(f"{server.url}/nowhere/").text
    assert server.http.get("matrix/", headers={"Host": "rebound.invalid"}).status_code == 400
    assert (server.descendants(), server.jobs()) == ([], [])


@pytest.mark.thorough
def test_a_second_server_on_the_same_home_or_port_is_refused(server, tmp_path):
    same_home = opmatrix("up", "--port=0", **server.variables)
    assert (same_home.returncode, "already up" in same_home.stderr) == (2, True)
    same_port = opmatrix("up", "--port", server.url.rpartition(":")[2], OPMATRIX_HOME=tmp_path)
    assert (same_port.returncode, "Cannot listen" in same_port.stderr, same_port.stdout) == (2, True, "")


def test_a_chunked_gzipped_body_is_read(server):
    body = gzip.compress(json.dumps(report(result("a"), slug="chunked")).encode())
    answer = server.http.post(
        "runs/", content=iter([body[:20], body[20:]]), headers={"Content-Encoding": "gzip"}
    )
    assert (answer.request.headers["Transfer-Encoding"], answer.status_code) == ("chunked", 201)


def test_run_uploads_what_it_measured(server):
    finished = opmatrix("run", "reference", "--op=Relu", "--name=mine", "--upload", **server.client_variables)
    assert (finished.returncode, f"{server.url}/runs/" in finished.stdout) == (0, True)
    assert server.cell("Relu", "mine")["measured"] == "full"


def test_a_report_that_the_server_refuses_is_kept(server, tmp_path):
    variables = server.client_variables | {"OPMATRIX_TOKEN": "opm_wrong", "TMPDIR": tmp_path}
    finished = opmatrix("run", "reference", "--op=Abs", "--upload", **variables)
    (kept,) = tmp_path.glob("opmatrix-*.json")
    assert (finished.returncode, "401" in finished.stderr, str(kept) in finished.stderr) == (2, True, True)
    assert opmatrix("upload", kept, **server.client_variables).returncode == 0


def test_upload_sends_the_good_files_and_names_the_bad_ones(server, tmp_path):
    good, bad = tmp_path / "good.json.gz", tmp_path / "bad.json"
    good.write_bytes(gzip.compress(json.dumps(report(result("a"), result("n", op="Novel"))).encode()))
    bad.write_text(json.dumps(report(result("a", "ok"))))
    finished = opmatrix(
        "upload", bad, tmp_path / "gone", good, "--backend=renamed", **server.client_variables
    )
    assert finished.returncode == 2
    for words in (
        "bad.json: The server answered 400: results[0].outcome",
        "gone: ",
        "warning: Not in the catalog",
    ):
        assert words in finished.stderr
    assert server.cell("Add", "renamed")["measured"] == "full"


def test_a_pull_request_cannot_overwrite_the_matrix_by_omission(server, tmp_path):
    server.http.post("runs/", json=report(result("a"), slug="guarded", day=1)).raise_for_status()
    (tmp_path / "r.json").write_text(json.dumps(report(result("a", "fail"), slug="guarded", branch=None)))
    from_a_fork = {"GITHUB_RUN_ID": 8, "GITHUB_HEAD_REF": "main", "GITHUB_BASE_REF": "main"}
    assert opmatrix("upload", tmp_path / "r.json", **server.client_variables, **from_a_fork).returncode == 0
    assert server.get("runs/", key="8")["count"] == 1
    assert server.cell("Add", "guarded")["measured"] == "full"


def test_a_token_is_printed_alone_and_can_be_revoked(server):
    (secret,) = opmatrix("token", "leaked", "--scope", "upload", **server.variables).stdout.splitlines()
    header = {"Authorization": f"Bearer {secret}"}
    assert server.http.get("runs/", headers=header).status_code == 200
    assert opmatrix("token", "leaked", "--revoke", **server.variables).returncode == 0
    assert server.http.get("runs/", headers=header).status_code == 401


@pytest.mark.thorough
def test_manage_passes_everything_to_django(server):
    assert (
        "[X] 0001_initial"
        in opmatrix("manage", "showmigrations", "--list", "catalog", **server.variables).stdout
    )


@pytest.mark.thorough
def test_an_absent_broker_costs_no_job(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        broker = f"redis://127.0.0.1:{closed.getsockname()[1]}/0"
        with Server(tmp_path, "--no-measure", "--no-worker", OPMATRIX_BROKER_URL=broker) as server:
            server.authorise()
            answer = server.http.post("jobs/", json={"backend": "reference"})
            assert (answer.status_code, answer.json()["state"]) == (201, "queued")


@pytest.mark.thorough
def test_check_exits_1_unless_a_named_backend_runs_it(server, tmp_path):
    server.http.put("backends/claims/declaration/", json=declaration("Relu")).raise_for_status()
    file = saved(tmp_path, one_op())
    anonymous = server.client_variables | {"OPMATRIX_TOKEN": ""}
    flags = (["--json"], ["--backend=claims"], ["--backend=claims", "--allow=declared"], ["--backend=typo"])
    finished = [opmatrix("check", file, *words, **anonymous) for words in flags]
    assert [command.returncode for command in finished] == [0, 1, 0, 2]
    assert json.loads(finished[0].stdout)["backends"]["claims"]["verdict"] == "declared"
    assert "Relu-14 float32, 1 node: Declared, and not measured." in finished[1].stdout


@pytest.mark.thorough
def test_check_watches_a_model_only_with_the_scope_edit(server, tmp_path):
    file = saved(tmp_path, one_op())
    variables = server.client_variables
    for scope, status in (("upload", 2), ("edit", 0)):
        token = {"OPMATRIX_TOKEN": server.token(scope)}
        finished = opmatrix("check", file, "--watch", "team/vad", **variables | token)
        assert finished.returncode == status
    assert "Watched as team/vad" in finished.stdout
    assert server.http.delete("watched-models/team/vad/").status_code == 204


@pytest.mark.thorough
def test_a_worker_that_could_never_hear_of_a_job_says_so(server, tmp_path):
    variables = server.client_variables | {
        "OPMATRIX_TOKEN": server.token("worker"),
        "OPMATRIX_HOME": tmp_path,
    }
    finished = opmatrix("worker", ONE, **variables)
    assert (finished.returncode, "embedded broker" in finished.stderr) == (2, True)
