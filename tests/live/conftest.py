import pytest

from tests.live.server import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("idle"), "--no-measure", "--no-worker") as server:
        server.client_variables = server.authorise()
        yield server
