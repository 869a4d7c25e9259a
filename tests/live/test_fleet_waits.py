"""On both databases: jobs keep their order and their holder, and a busy or absent database is waited out."""

import json
import resource
import select
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import httpx
import pytest

from runners.fleet import client
from runners.fleet.client import Client
from tests.live.fleet import Fleet
from tests.support import OPMATRIX, ROOT, environment, eventually, report, result

pytestmark = pytest.mark.thorough

COMMAND = """
[[command]]
backend = "{backend}"
suite = "{suite}"
run = ["sh", "suite.sh", "{{out}}"]
format = "junit"
parameters = {{pattern = ["test_{{op}}"]}}
"""
CONFIG = "".join(
    COMMAND.format(backend=backend, suite=suite)
    for backend in ("acme-npu", "bolt", "core")
    for suite in ("nightly", "weekly")
)
DOMAIN = {"format": 1, "ops": [{"name": "Fused"}]}
JUNIT = b'<testsuite><testcase name="test_add"/><testcase name="test_novel"/></testsuite>'


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def started(request, tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("fleet")) as fleet:
        fleet.start(request.param, ["one"], CONFIG, OPMATRIX_DATABASE_WAIT_SECONDS=1)
        yield fleet


@pytest.fixture
def fleet(started):
    started.reset()
    return started


def start_command(fleet, *words):
    variables = environment(CI="", **fleet.client_variables)  # in CI, its first line would be a warning
    return subprocess.Popen(
        [*OPMATRIX, *map(str, words)], cwd=ROOT, env=variables, stderr=subprocess.PIPE, text=True
    )


def runs_of(fleet, slug):
    return fleet.server.get("runs/", backend=slug)["count"]


def test_jobs_of_several_backends_run_in_their_order_and_only_for_their_token(fleet):
    jobs = [fleet.queue("bolt")]
    fleet.busy_with(jobs[0])
    for backend in ("core", "acme-npu"):
        jobs += [fleet.queue(backend, suite=suite) for suite in ("weekly", "nightly")]
    other_token = {"Authorization": f"Bearer {fleet.server.token('worker')}"}
    route = f"jobs/{jobs[0]}/attempts/1/report/"
    forged = report(result("a"), slug="bolt")
    assert fleet.server.http.post(route, json=forged, headers=other_token).status_code == 409
    fleet.let_commands_end()
    fleet.check_each_ends_with_one_run(*jobs)
    assert sorted(jobs, key=lambda job: fleet.job(job)["run"]) == jobs


def test_reads_pass_the_writers_that_wait_for_a_lock(fleet):
    server = fleet.server
    unused_token = {"Authorization": f"Bearer {server.token('upload')}"}
    body = json.dumps(report(result("a"), slug="crowd", day=1))
    with ExitStack() as stack:
        writers = [stack.enter_context(closing(HTTPConnection(server.url[7:]))) for _ in range(64)]
        with fleet.database_locked():
            for writer in writers:
                writer.request("POST", "/api/v1/runs/", body, dict(server.http.headers))
            with closing(HTTPConnection(server.url[7:])) as reader:  # a new one, so that it comes last
                reader.request("GET", "/api/v1/runs/", headers=unused_token)
                assert reader.getresponse().status == 200
            answered, _, _ = select.select([writer.sock for writer in writers], [], [], 0)
            assert len(answered) < len(writers) / 2
            refused = writers[0].getresponse()
            assert (refused.status, refused.headers["Retry-After"]) == (503, "2")
        assert {writer.getresponse().status for writer in writers[1:]} <= {200, 201, 503}
    assert runs_of(fleet, "crowd") == 1
    assert "Traceback" not in server.output


def test_commands_and_a_running_job_wait_out_a_lock(fleet, tmp_path):
    (tmp_path / "junit.xml").write_bytes(JUNIT)
    (tmp_path / "domain.json").write_text(json.dumps(DOMAIN))
    job = fleet.queue()
    fleet.busy_with(job)
    with fleet.database_locked():
        fleet.let_commands_end()
        commands = [
            start_command(fleet, "upload", tmp_path / "junit.xml", "--backend=patient"),
            start_command(fleet, "domain", "push", "com.patient", tmp_path / "domain.json"),
        ]
        for command in commands:
            assert "Waiting. The server answered 503: The database is busy" in command.stderr.readline()
    for command in commands:
        _, printed = command.communicate()
        assert command.returncode == 0, printed
    eventually(lambda: fleet.job(job)["state"] == "done")
    assert (runs_of(fleet, "patient"), fleet.starts()) == (1, 1)


def test_what_is_sent_again_after_a_lost_answer_is_stored_once(fleet, monkeypatch):
    sent = []

    def lose_the_first_answer(response):
        sent.append(response.request.url)
        if sent.count(response.request.url) == 1 and "dry_run" not in response.request.url.params:
            raise httpx.ReadError("The connection was reset.")

    with httpx.Client(trust_env=False, event_hooks={"response": [lose_the_first_answer]}) as http:
        monkeypatch.setattr(client, "_http", lambda: http)
        monkeypatch.setattr(client, "_PAUSES", [0])
        ours = Client(fleet.server.url, fleet.client_variables["OPMATRIX_TOKEN"])
        ours.upload(json.dumps(report(result("a"), slug="twice", day=1)).encode())
        options = {"backend": "twice", "key": "k", "pattern": "test_{op}", "domain": "com.twice"}
        ours.import_files("junit", [("junit.xml", JUNIT)], options)
        etag = ours.push_domain("com.lost", DOMAIN, ours.plan_domain("com.lost", DOMAIN)["etag"])
    assert runs_of(fleet, "twice") == 2
    assert etag in fleet.server.http.get("domains/com.lost/").headers["ETag"]


@pytest.mark.parametrize("started", ["postgresql"], indirect=True)
def test_a_restart_of_postgresql_is_waited_out(fleet, tmp_path):
    server = fleet.server
    (tmp_path / "report.json").write_text(json.dumps(report(result("a"), slug="restart")))
    job = fleet.queue()
    fleet.busy_with(job)
    fleet.postgresql.stop()
    try:
        fleet.let_commands_end()
        for address in ("/", "/api/v1/runs/", "/healthz", "/readyz"):
            answer = server.http.get(f"{server.url}{address}")
            assert (answer.status_code, answer.headers["Retry-After"]) == (503, "2"), address
        upload = start_command(fleet, "upload", tmp_path / "report.json")
        assert "503: The database does not answer." in upload.stderr.readline()
    finally:
        fleet.postgresql.start()
    _, printed = upload.communicate()
    assert (upload.returncode, runs_of(fleet, "restart")) == (0, 1), printed
    eventually(lambda: fleet.job(job)["state"] == "done")
    assert fleet.starts() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
@pytest.mark.parametrize("started", ["sqlite"], indirect=True)
def test_a_disk_that_takes_no_more_is_noticed(fleet):
    server = fleet.server
    large = report(*(result(f"case {number}") for number in range(3000)), slug="large")
    usual = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100_000, usual[1]))
    try:
        refused = server.http.post("runs/", json=large)
        assert (refused.status_code, "disk is full" in refused.text) == (503, True)
        ready = server.http.get(f"{server.url}/readyz")
        assert (ready.status_code, ready.json()["disk"]) == (503, False)
    finally:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, usual)
    assert server.http.post("runs/", json=large).status_code == 201
    assert runs_of(fleet, "large") == 1
