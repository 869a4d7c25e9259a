"""A real server, under a cap on memory, gets what no client should send."""

import gzip
import json
import resource
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from runners.common.json_bytes import MAX_BYTES
from runners.documents import MAX_RESULTS
from tests.support import declaration, environment, report, result

pytestmark = pytest.mark.thorough

MORE_MEMORY = 2**30


def filled(element):
    return b'{"a": [' + element * (MAX_BYTES // len(element) - 10) + b"0]}"


PAST_A_LIMIT = {
    "128 MiB": lambda: b" " * (MAX_BYTES + 1),
    "3,000,000 objects": lambda: filled(b"[],"),
    "15,000,000 values": lambda: filled(b"0,"),
    "values.": lambda: filled(b'",",'),
    "64 levels": lambda: b'{"a": ' + b"[" * 10**6,
    "500000": lambda: json.dumps(report(*[result("a")] * (MAX_RESULTS + 1))).encode(),
    "<= 200": lambda: json.dumps(report(result("a", op="x" * 10**7))).encode(),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps another process")
@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_past_a_limit_the_refusal_names_it(server, limit):
    pid = server.process.pid
    usual = resource.getrlimit(resource.RLIMIT_DATA)
    data = int(Path(f"/proc/{pid}/statm").read_text().split()[5]) * resource.getpagesize()
    resource.prlimit(pid, resource.RLIMIT_DATA, (data + MORE_MEMORY, usual[1]))
    try:
        answer = server.http.post("runs/", content=gzip.compress(PAST_A_LIMIT[limit](), 1), timeout=30)
    finally:
        resource.prlimit(pid, resource.RLIMIT_DATA, usual)
    assert answer.status_code in (400, 413) and limit in answer.json()["detail"]


def test_a_body_that_is_too_large_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=10) as connection:
        connection.sendall(
            b"POST /api/v1/runs/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999999999\r\n\r\n"
        )
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    assert b" 413 " in head and "128 MiB" in json.loads(body)["detail"]


def test_schemathesis_finds_no_server_error(server, tmp_path):
    server.http.post("runs/", json=report(result("a"), slug="reference")).raise_for_status()
    server.http.put("backends/reference/declaration/", json=declaration("Add")).raise_for_status()
    server.http.post("jobs/", json={"backend": "reference"}).raise_for_status()
    known = {"slug": "reference", "domain": "ai.onnx", "op": "Add", "id": 1, "job": 1}
    (tmp_path / "schemathesis.toml").write_text(
        "[parameters]\n" + "".join(f'"path.{name}" = {json.dumps(value)}\n' for name, value in known.items())
    )
    token = server.token("upload", "edit", "worker")
    finished = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{server.url}/api/v1/schema/",
            "--checks=not_a_server_error",
            "--phases=fuzzing",
            "--max-examples=15",
            "--seed=1",
            "--generation-database=none",
            "--suppress-health-check=all",
            "--request-timeout=60",
            "--header",
            f"Authorization: Bearer {token}",
        ],
        cwd=tmp_path,
        env=environment(no_proxy="127.0.0.1"),
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stdout[-6000:] + server.output[-3000:]
