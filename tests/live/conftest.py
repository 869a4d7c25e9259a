import pytest

from tests.live.server import Server
from tests.support import require_backend

MEASURED = ("onnxruntime-cpu", "openvino-cpu", "reference")


@pytest.fixture(scope="session")
def first_start(tmp_path_factory):
    """What `make run` starts. It is still measuring when the first test gets it."""
    for backend in MEASURED:
        require_backend(backend)
    with Server(tmp_path_factory.mktemp("home")) as server:
        yield server


@pytest.fixture(scope="session")
def measured_server(first_start):
    first_start.wait_for_jobs()
    return first_start


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("idle"), "--no-measure", "--no-worker") as server:
        server.client_variables = server.authorise()
        yield server
