"""What answers 503, what does not, and what reads never do."""

import errno
import re
import shutil
import sqlite3

import psycopg
import pytest
from django.contrib.messages.storage.cookie import CookieStorage
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from catalog.jobs.scheduling import make_round
from catalog.models import Token
from catalog.outages import Outage, outage_behind
from tests.server.test_every_route import VALUES, routes
from tests.support import report, result

WRITE = r"INSERT|UPDATE|DELETE|SAVEPOINT|.*FOR (NO KEY )?UPDATE"


def sqlite_error(code):
    error = sqlite3.OperationalError("It failed.")
    error.sqlite_errorcode = code
    return error


def failing(pattern, cause):
    """Within it, statements that match fail as Django would report the driver's error."""

    def execute_or_fail(execute, sql, *details):
        if re.match(pattern, sql):
            raise OperationalError from cause
        return execute(sql, *details)

    return connection.execute_wrapper(execute_or_fail)


@pytest.mark.parametrize(
    ("error", "outage"),
    [
        (sqlite_error(sqlite3.SQLITE_BUSY_SNAPSHOT), Outage.BUSY),
        (sqlite_error(sqlite3.SQLITE_FULL), Outage.DISK),
        (sqlite_error(sqlite3.SQLITE_ERROR), None),
        (psycopg.errors.DeadlockDetected(), Outage.BUSY),
        (psycopg.errors.TooManyConnections(), Outage.BUSY),
        (psycopg.errors.AdminShutdown(), Outage.AWAY),
        (psycopg.errors.DiskFull(), Outage.DISK),
        (psycopg.errors.ProgramLimitExceeded(), None),
        (OSError(errno.ENOSPC, "No space left on device"), Outage.DISK),
        (FileNotFoundError(errno.ENOENT, "No such file"), None),
    ],
)
def test_only_a_fault_that_may_pass_is_an_outage(error, outage):
    assert outage_behind(error) is outage


def test_pages_and_routes_answer_503_for_an_outage_and_500_for_a_mistake(api, admin_client):
    api.client.raise_request_exception = admin_client.raise_request_exception = False
    with failing("SELECT", sqlite_error(sqlite3.SQLITE_BUSY)):
        route, page, form = api.get("runs/"), admin_client.get("/runs/"), admin_client.post("/jobs/start/")
    assert [(answer.status_code, answer["Retry-After"]) for answer in (route, page, form)] == [(503, "2")] * 3
    assert route.json() == {"detail": "The database is busy with another change. Try again in a moment."}
    assert ["Refresh" in answer for answer in (route, page, form)] == [False, True, False]
    with failing("SELECT", sqlite_error(sqlite3.SQLITE_ERROR)):
        assert api.get("runs/").status_code == 500


def test_a_read_does_without_noting_its_tokens_use(api):
    with failing("UPDATE", sqlite_error(sqlite3.SQLITE_BUSY)):
        assert api.get("runs/").status_code == 200


def test_a_read_does_without_saving_its_session(admin_client, monkeypatch):
    monkeypatch.setattr(CookieStorage, "max_cookie_size", 1)  # so that messages go to the session
    admin_client.post("/jobs/start/")
    with failing("UPDATE", sqlite_error(sqlite3.SQLITE_BUSY)):
        assert "Nothing was queued" in admin_client.get("/jobs/").text
    assert ["Nothing was queued" in admin_client.get("/jobs/").text for _ in range(2)] == [True, False]


def test_a_session_that_cannot_be_saved_is_not_the_requests_fault(admin_client, monkeypatch):
    monkeypatch.setattr(CookieStorage, "max_cookie_size", 1)
    with failing("UPDATE", sqlite_error(sqlite3.SQLITE_BUSY)):
        assert admin_client.post("/jobs/start/").status_code == 503


@pytest.mark.thorough
def test_no_get_writes_or_takes_a_lock(api, admin_client):
    api.upload(report(result("a")))
    for route, _ in routes():
        if "?P" not in route:
            address = "/" + re.sub(r"<(\w+)>", lambda part: VALUES.get(part[1], "1"), route)
            with CaptureQueriesContext(connection) as queries:
                admin_client.get(address)
            assert [query["sql"] for query in queries if re.match(WRITE, query["sql"])] == [], address


def test_readiness_needs_room_on_the_disk(api, monkeypatch):
    make_round()
    assert api.client.get("/readyz").json()["disk"] is True
    nearly_full = shutil.disk_usage("/")._replace(free=4096)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: nearly_full)
    answer = api.client.get("/readyz")
    assert (answer.status_code, [part for part, ready in answer.json().items() if not ready]) == (
        503,
        ["disk"],
    )


def test_only_the_health_checks_answer_to_any_host(api):
    make_round()
    addresses = ("/healthz", "/readyz", "/runs/", "/healthz/")
    answers = [api.client.get(address, headers={"Host": "192.0.2.7:8000"}) for address in addresses]
    assert [answer.status_code for answer in answers] == [200, 200, 400, 400]


@pytest.mark.parametrize("field", ["expires_at", "revoked_at"])
def test_a_token_that_has_ended_counts_as_anonymous(api, settings, field):
    settings.ANONYMOUS_RATE = 2
    Token.objects.update(**{field: timezone.now()})
    assert [api.get("runs/").status_code for _ in range(3)] == [401, 401, 429]
    assert api.client.get("/runs/").status_code == 429
