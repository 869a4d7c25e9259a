"""The same code on PostgreSQL and Redis, and under uploads that arrive together."""

import os
import shutil
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.live.server import Server
from tests.support import (
    OPMATRIX,
    ROOT,
    declaration,
    environment,
    eventually,
    opmatrix,
    program,
    report,
    require,
    result,
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, **more):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **more) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def postgresql():
    require(find_spec("psycopg"), "The postgresql extra")
    tools = Path(program("initdb", folders=Path("/usr/lib/postgresql").glob("*/bin"))).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        port, data, where = str(free_port()), f"{folder}/data", {"user": user, "cwd": folder}
        subprocess.run(
            [tools / "initdb", "-U", "opmatrix", "-A", "trust", "-E", "UTF8", "-N", data], check=True, **where
        )
        with running(
            [tools / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", folder, "-F"], **where
        ):
            eventually(
                lambda: subprocess.run([tools / "pg_isready", "-h", "127.0.0.1", "-p", port]).returncode == 0
            )
            yield f"postgres://opmatrix@127.0.0.1:{port}/postgres"


@pytest.fixture
def redis(tmp_path):
    port = str(free_port())
    with running(
        [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""], cwd=tmp_path
    ):
        yield f"redis://127.0.0.1:{port}/0"


def check_uploads_that_arrive_together(server):
    server.authorise()
    reports = [
        report(
            *(
                result(f"{shard}.{n}", "pass" if day == 2 else "error", f"Op{n}", message="\0")
                for n in range(100)
            ),
            **{"slug": slug, "domain": "com.acme", "key": str(day), "day": day, "shard": shard, "shards": 2},
        )
        for slug in ("one", "two")
        for day in (2, 1)
        for shard in (1, 2)
    ]
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda each: server.http.post("runs/", json=each).status_code, reports * 2))
    assert sorted(statuses) == [200] * 8 + [201] * 8
    matrix = server.get("matrix/", domain="com.acme")
    assert [(each["slug"], each["states"]["full"]) for each in matrix["backends"]] == [
        ("one", 100),
        ("two", 100),
    ]
    assert opmatrix("manage", "rebuild", **server.variables).returncode == 0
    assert server.get("matrix/", domain="com.acme") == matrix


def check_only_one_of_two_editors_wins(server):
    route = "contracts/ai.onnx/Mul/"
    seen = {"If-Match": server.http.get(route).headers["ETag"]}
    edits = [{"cost_hint": each} for each in ("Medium", "Expensive", "Unknown")]
    with ThreadPoolExecutor() as pool:
        statuses = pool.map(lambda edit: server.http.put(route, json=edit, headers=seen).status_code, edits)
    assert sorted(statuses) == [200, 412, 412]
    pulled = server.get("domains/ai.onnx/") | {"type_capabilities": {"int8": ["b"], "bfloat16": ["a"]}}
    assert server.http.put("domains/ai.onnx/", json=pulled).json() == pulled
    server.http.put("backends/one/declaration/", json=declaration("Add")).raise_for_status()
    assert server.get("findings/", kind="floor")["count"] == 29


def test_sqlite_takes_uploads_that_arrive_together(tmp_path):
    with Server(tmp_path, "--no-measure", "--no-worker") as server:
        check_uploads_that_arrive_together(server)
        check_only_one_of_two_editors_wins(server)


def test_a_worker_needs_only_addresses_and_a_token(tmp_path, postgresql, redis):
    services = {"OPMATRIX_DATABASE_URL": postgresql, "OPMATRIX_BROKER_URL": redis}
    with Server(tmp_path, "--no-measure", "--no-worker", **services) as server:
        check_uploads_that_arrive_together(server)
        check_only_one_of_two_editors_wins(server)
        server.http.post("jobs/", json={"backend": "reference", "ops": ["Add"]}).raise_for_status()
        far_away = environment(
            OPMATRIX_HOME=tmp_path / "gpu-host",
            OPMATRIX_URL=server.url,
            OPMATRIX_BROKER_URL=redis,
            OPMATRIX_TOKEN=server.token("worker"),
            no_proxy="127.0.0.1",
        )
        with running([*OPMATRIX, "worker"], cwd=ROOT, env=far_away):
            server.wait_for_jobs()
        assert server.cell("Add", "reference")["measured"] == "full"
        for address in (
            "",
            "ops/ai.onnx/Add/",
            "cells/reference/ai.onnx/Add/?opset=18",
            "backends/one/",
            "runs/",
            "capabilities/",
            "availability/?ops=Add&dtypes=int8",
        ):
            assert server.http.get(f"{server.url}/{address}").status_code == 200
    assert not (tmp_path / "gpu-host").exists() and not (tmp_path / "opmatrix.sqlite3").exists()
