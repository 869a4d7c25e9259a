"""Writers that arrive together, on both databases, and the move from one database to the other."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.live.server import Server
from tests.models import one_op
from tests.services import postgresql
from tests.support import declaration, opmatrix, report, result

pytestmark = pytest.mark.thorough

TABLES = "from tests.server.api import derived_tables; print(derived_tables())"


def derived(variables):
    printed = opmatrix("manage", "shell", "--no-imports", "-c", TABLES, **variables)
    assert "'tallies': [(" in printed.stdout, printed.stderr
    return printed.stdout


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def server(request, tmp_path_factory):
    with ExitStack() as stack:
        database = (
            {} if request.param == "sqlite" else {"OPMATRIX_DATABASE_URL": stack.enter_context(postgresql())}
        )
        server = stack.enter_context(Server(tmp_path_factory.mktemp("web"), command="web", **database))
        server.authorise()
        yield server


def night(slug, day, shard):
    results = (
        result(f"{shard}.{n}", "error" if (n + day) % 3 else "pass", f"Op{n}", message="\0")
        for n in range(100)
    )
    return report(*results, slug=slug, domain="com.acme", key=str(day), day=day, shard=shard, shards=2)


def test_eight_uploads_at_once_leave_what_rebuild_does_and_readers_see_no_error(server):
    to_one = [night("one", day, shard) for day in (3, 1, 4, 2) for shard in (1, 2)]
    to_several = [night(f"many-{n}", 1, shard) for n in range(4) for shard in (1, 2)]
    with ThreadPoolExecutor(8) as writers, ThreadPoolExecutor(20) as readers:
        addresses = [
            "matrix/?domain=com.acme",
            "runs/",
            f"{server.url}/?domain=com.acme",
            f"{server.url}/runs/",
        ]
        reads = readers.map(lambda address: server.http.get(address).status_code, addresses * 10)
        for reports in (to_several, to_one):
            statuses = writers.map(lambda sent: server.http.post("runs/", json=sent).status_code, reports * 2)
            assert sorted(statuses) == [200] * 8 + [201] * 8
        assert set(reads) == {200}
    tables = derived(server.variables)
    assert opmatrix("manage", "rebuild", **server.variables).returncode == 0
    assert derived(server.variables) == tables


def test_only_one_of_several_editors_wins(server):
    route = "contracts/ai.onnx/Mul/"
    seen = {"If-Match": server.http.get(route).headers["ETag"]}
    edits = [{"cost_hint": cost} for cost in ("Medium", "Expensive", "Unknown")]
    with ThreadPoolExecutor() as pool:
        statuses = pool.map(lambda edit: server.http.put(route, json=edit, headers=seen).status_code, edits)
    assert sorted(statuses) == [200, 412, 412]


def test_a_backup_moves_everything_to_the_other_database(server, tmp_path):
    server.http.put("backends/one/declaration/", json=declaration("Add")).raise_for_status()
    server.http.post("runs/", json=report(result("a"))).raise_for_status()
    server.http.put("watched-models/m/", content=one_op().SerializeToString()).raise_for_status()
    file = tmp_path / "backup.gz"
    assert opmatrix("backup", file, **server.variables).returncode == 0
    refused = opmatrix("restore", file, **server.variables)
    assert (refused.returncode, "not empty" in refused.stderr) == (2, True)
    with postgresql() as url:
        other = {} if "OPMATRIX_DATABASE_URL" in server.variables else {"OPMATRIX_DATABASE_URL": url}
        cut_short = tmp_path / "cut.gz"
        cut_short.write_bytes(file.read_bytes()[:-5000])
        assert (
            "Nothing was restored" in opmatrix("restore", cut_short, OPMATRIX_HOME=tmp_path, **other).stderr
        )
        restored = opmatrix("restore", file, OPMATRIX_HOME=tmp_path, **other)
        assert restored.returncode == 0, restored.stderr
        assert opmatrix("backup", tmp_path / "again.gz", OPMATRIX_HOME=tmp_path, **other).returncode == 0
        assert rows_in(tmp_path / "again.gz") == rows_in(file)
        with Server(tmp_path, command="web", **other) as moved:
            moved.http.headers.update(server.http.headers)  # the old token
            for route in ("matrix/", "backends/one/floor/", "domains/ai.onnx/", "runs/1/report/"):
                assert moved.http.get(route).json() == server.http.get(route).json(), route
            watched = [either.http.get("watched-models/m/").json()["backends"] for either in (moved, server)]
            assert watched[0] == watched[1] != {}
            assert moved.http.post("runs/", json=night("one", 9, 1)).status_code == 201
            assert "Password" not in moved.output


def rows_in(backup):
    return list(map(json.loads, gzip.decompress(backup.read_bytes()).splitlines()))
