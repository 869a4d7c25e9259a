"""Who may use each route. One that this table does not know fails the test."""

import re

import pytest
from django.contrib.auth.models import Group, User
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from catalog.apps import EDITORS
from catalog.common.token_scopes import SCOPES
from tests.server.api import Api
from tests.support import report, result

OP, ATTEMPT = "<domain>/<op>/", "jobs/<job>/attempts/<attempt>/"
ALWAYS_OPEN = ["healthz", "readyz", "login/", "POST logout/", "api/v1/"]
PAGES = [
    "",
    "favicon.ico",
    "search/",
    "check/",
    "POST check/",
    "badges/<slug>.svg",
    "pulse/",
    "workers/",
    "ops/<domain>/<name>/",
    "cells/<slug>/<domain>/<name>/",
    "cost/<domain>/<name>/",
    "backends/<slug>/",
    "backends/<slug>/cases/",
    "backends/<slug>/timing/",
    "backends/<slug>/support/",
    "faults/",
    "faults/<slug>/<fault_id>/",
    "determinism/",
    "cost/",
    "timings/",
    "timings/compare/",
    "numerics/",
    "findings/",
    "availability/",
    "capabilities/",
    "capabilities/<domain>/<name>/",
    "runs/",
    "runs/<pk>/",
    "compare/",
    "history/",
    "known-issues/",
    "jobs/",
    "jobs/<pk>/",
    "jobs/<pk>/pulse/",
    "models/",
    "models/<name>/",
]
FOR_EDITORS = ["POST known-issues/add/", "POST faults/<slug>/<fault_id>/known/"]
FOR_ADMINS = [
    "upload/",
    "POST upload/",
    "POST backends/<slug>/measure/",
    "runs/<pk>/withdraw/",
    "POST runs/<pk>/withdraw/",
    "POST jobs/start/",
    "POST jobs/<pk>/cancel/",
    "POST jobs/<pk>/retry/",
]
API = {
    "read": [
        "runs/",
        "runs/<pk>/",
        "runs/<pk>/report/",
        "runs/<pk>/diff/",
        "compare/",
        "gate/",
        "timings/",
        "matrix/",
        "matrix.csv",
        "matrix.md",
        "findings/",
        "known-issues/",
        "known-issues/<pk>/",
        "domains/<domain>/",
        f"contracts/{OP}",
        "backends/<slug>/declaration/",
        "backends/<slug>/floor/",
        "jobs/",
        "jobs/<pk>/",
        "workers/",
        "schema/",
        "schemas/report/",
        "docs/",
        "faults/",
        "backends/<slug>/support.md",
        "watched-models/",
        "watched-models/<name>/",
        "most-wanted/",
        "POST availability/",
        "POST model-checks/",
    ],
    "upload": ["POST runs/", "POST imports/<format_name>/", "PUT backends/<slug>/declaration/"],
    "edit": [
        "DELETE runs/<pk>/",
        "POST known-issues/",
        "PUT domains/<domain>/",
        *(f"{method} known-issues/<pk>/" for method in ("PUT", "PATCH", "DELETE")),
        f"PUT contracts/{OP}",
        "POST jobs/",
        "POST jobs/batch/",
        "POST jobs/<pk>/cancel/",
        "POST jobs/<pk>/retry/",
        "PUT watched-models/<name>/",
        "DELETE watched-models/<name>/",
    ],
    "worker": [
        "POST workers/heartbeat/",
        "POST jobs/<job>/claim/",
        f"POST {ATTEMPT}imports/<format_name>/",
        *(f"POST {ATTEMPT}{step}/" for step in ("progress", "report", "error", "release")),
    ],
}
EDITORS_ADMIN = ("opcontract", "op", "capability", "floor", "storeddeclaration", "knownissue")
VALUES = {"domain": "ai.onnx", "name": "Add", "op": "Add", "slug": "acme", "format_name": "junit"}
LOGGED_IN = {"editor", "admin"}
EVERYONE = {"anonymous", *SCOPES, *LOGGED_IN}


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + re.sub(r"<\w+:", "<", str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route, pattern.callback


def allowed(require_login):
    table = dict.fromkeys(ALWAYS_OPEN, EVERYONE)
    table |= dict.fromkeys(PAGES, LOGGED_IN if require_login else EVERYONE)
    table |= dict.fromkeys(FOR_EDITORS, LOGGED_IN) | {request: {"admin"} for request in FOR_ADMINS}
    table["POST logout/"] = table[""]
    readers = EVERYONE - {"anonymous"} if require_login else EVERYONE
    for scope, listed in API.items():
        who = {scope} if scope in SCOPES else readers
        table |= {re.sub(r"^([A-Z]+ )?", r"\1api/v1/", request): who for request in listed}
    return {
        tuple(request.split() if " " in request else ("GET", request)): who for request, who in table.items()
    }


def test_the_table_knows_every_route_and_method():
    known = allowed(require_login=False)
    for route, view in routes():
        if not route.startswith("admin/"):
            assert any(known_route == route for _, known_route in known), route
        if hasattr(view, "cls"):
            for method in ("get", "post", "put", "patch", "delete"):
                assert hasattr(view.cls, method) == ((method.upper(), route) in known), (method, route)


@pytest.fixture
def clients(api, admin_user):
    api.upload(report(result("a")))
    editor = User.objects.create_user("editor", is_staff=True)
    editor.groups.add(Group.objects.get(name=EDITORS))
    found = {"anonymous": Client(), **{scope: Api(scope).client for scope in SCOPES}}
    for name, user in (("editor", editor), ("admin", admin_user)):
        found[name] = Client()
        found[name].force_login(user)
    return found


def is_let_in(client, method, address):
    cookies = client.cookies.output(attrs=[], header="", sep=";")
    with transaction.atomic():
        answer = client.generic(method, address, "{}", "application/json")
        transaction.set_rollback(True)
    client.cookies.load(cookies)  # after a logout
    assert "default-src 'self'" in answer["Content-Security-Policy"]
    assert answer.status_code < 500 or address == "/readyz", address
    return answer.status_code not in (401, 403) and "login/?next" not in answer.get("Location", "")


@pytest.mark.parametrize(
    "require_login", [False, pytest.param(True, marks=pytest.mark.one_database_is_enough)]
)
@pytest.mark.thorough
def test_each_route_lets_in_exactly_those_it_should(clients, settings, require_login):
    settings.REQUIRE_LOGIN = require_login
    for (method, route), who in allowed(require_login).items():
        address = "/" + re.sub(r"<(\w+)>", lambda part: VALUES.get(part[1], "1"), route)
        found = {name for name, client in clients.items() if is_let_in(client, method, address)}
        assert found == who, (method, route)


def test_the_admin_is_for_staff_and_editors_see_only_their_part(clients):
    for route, _ in routes():
        if model := re.fullmatch(r"admin/\w+/(\w+)/", route):
            who = {name for name, client in clients.items() if is_let_in(client, "GET", f"/{route}")}
            assert who == (LOGGED_IN if model[1] in (*EDITORS_ADMIN, "done") else {"admin"}), route
        elif (
            route.startswith("admin/")
            and route not in ("admin/login/", "admin/logout/")
            and "?P" not in route
        ):
            address = "/" + re.sub(r"<\w+>", "1", route)
            assert not any(is_let_in(clients[name], "GET", address) for name in EVERYONE - LOGGED_IN), route
