"""The client's patience, with a scripted server and a clock that only its pauses move."""

from types import SimpleNamespace

import httpx
import pytest

from runners.errors import CannotDo
from runners.fleet import client
from runners.fleet.client import Client, Patience

REQUESTS = {
    "upload": lambda ours: ours.upload(b"{}"),
    "import": lambda ours: ours.import_files("junit", [("a.xml", b"<a/>")], {}),
    "check": lambda ours: ours.check_model(b"model", []),
    "gate": lambda ours: ours.gate(key="k"),
    "declare": lambda ours: ours.declare("acme", b"{}"),
    "pull": lambda ours: ours.pull_domain("com.acme"),
    "plan": lambda ours: ours.plan_domain("com.acme", {}),
    "push": lambda ours: ours.push_domain("com.acme", {}, "etag"),
}


def refusal(status, retry_after=None):
    headers = {"Retry-After": retry_after} if retry_after else {}
    return httpx.Response(status, json={"detail": "Not now."}, headers=headers)


@pytest.fixture
def server(monkeypatch):
    """It gives its `answers`, and then 200."""
    server = SimpleNamespace(answers=[], pauses=[])

    def answer(request):
        return (
            server.answers.pop(0) if server.answers else httpx.Response(200, json={}, headers={"ETag": "e"})
        )

    http = httpx.Client(transport=httpx.MockTransport(answer), trust_env=False)
    monkeypatch.setattr(client, "_http", lambda: http)
    clock = SimpleNamespace(sleep=server.pauses.append, monotonic=lambda: sum(server.pauses))
    monkeypatch.setattr(client, "time", clock)
    return server


@pytest.mark.parametrize("request_name", REQUESTS)
def test_every_request_waits_as_it_is_asked_to_and_says_so_once(server, capsys, request_name):
    server.answers = [refusal(503, "7") for _ in range(20)]
    REQUESTS[request_name](Client("http://127.0.0.1", "token"))
    assert server.pauses == [7] * 20
    assert capsys.readouterr() == ("", "Waiting. The server answered 503: Not now.\n")


@pytest.mark.parametrize(
    ("status", "retry_after", "pauses"),
    [
        (502, None, [1, 2, 4]),
        (503, "Sun, 01 Mar 2026 10:00:00 GMT", [1, 2, 4]),
        (503, "0", [1] * 30),
        (429, "12", [12, 12]),
        (503, "3600", []),
        (500, "1", []),
        (400, None, []),
    ],
)
def test_it_gives_up_in_the_end(server, status, retry_after, pauses):
    server.answers = [refusal(status, retry_after) for _ in range(50)]
    with pytest.raises(CannotDo, match=f"answered {status}"):
        Client("http://127.0.0.1", "token", Patience(30)).upload(b"{}")
    assert server.pauses == pauses


def test_the_files_of_one_command_share_the_patience_that_is_set(server, monkeypatch):
    monkeypatch.setenv("OPMATRIX_URL", "http://127.0.0.1")
    monkeypatch.setenv("OPMATRIX_RETRY_SECONDS", "10")
    server.answers = [refusal(503, "5") for _ in range(50)]
    ours = Client.from_environment(to_write=False)
    for _ in range(3):
        with pytest.raises(CannotDo):
            ours.upload(b"{}")
    assert server.pauses == [5, 5]
    monkeypatch.setenv("OPMATRIX_RETRY_SECONDS", "soon")
    with pytest.raises(CannotDo, match="whole number"):
        Client.from_environment(to_write=False)


def test_a_push_that_another_edit_overtook_is_still_refused(server):
    server.answers = [refusal(412), httpx.Response(200, json={"changes": ["add Fused"], "etag": "theirs"})]
    with pytest.raises(CannotDo, match="answered 412"):
        Client("http://127.0.0.1", "token").push_domain("com.acme", {}, "ours")
