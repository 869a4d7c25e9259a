"""The API page's examples are real. RECORD_EXAMPLES=1 writes them anew, after a change to the API."""

import json
import os
from unittest import mock
from urllib.parse import urlencode

import msgspec
import pytest
from django.test import Client
from drf_spectacular.generators import SchemaGenerator
from jsonschema import Draft202012Validator

from catalog.api.examples import Exchange, recorded_exchanges
from catalog.common.token_scopes import SCOPES
from catalog.models import Token
from tests.server.api import Api
from tests.server.api_story import tell
from tests.support import ROOT

NUMBERS = ("id", "job", "attempt", "head")  # the server gives these, so they differ from one to the next


class Recorder:
    def __init__(self, api, paths):
        self.client = api.client
        self.paths = paths
        self.exchanges = []
        self.strangers = {401: Client(), 403: {scope: Api(scope).client for scope in SCOPES}}

    def send(self, method, route, status, title="", body=None, headers=None, is_answer_shown=True, **given):
        route = f"/api/v1/{route}"
        query = {name: value for name, value in given.items() if f"{{{name}}}" not in route}
        address = f"{route.format(**given)}?{urlencode(query, doseq=True)}"
        is_file = isinstance(body, str | bytes)
        content = body if is_file else json.dumps(body)
        if body is None:
            content = ""
        request = (method, address, content, "application/octet-stream" if is_file else "application/json")

        documented = self.paths[route][method]["responses"]
        if title and "401" in documented:
            self._keep(method, route, 401, self.strangers[401].generic(*request))
        if title and "403" in documented:
            other_scope = "upload" if "/jobs/" in route else "worker"
            self._keep(method, route, 403, self.strangers[403][other_scope].generic(*request))
        if title and "413" in documented:
            with mock.patch("catalog.api.parsing.MAX_BYTES", 1):
                self._keep(method, route, 413, self.client.generic(*request))
        if title and "429" in documented:
            with mock.patch("catalog.model_checks._READERS", **{"acquire.return_value": False}):
                self._keep(method, route, 429, self.client.generic(*request))

        # A number that is filled in already could withdraw or cancel something of the reader's.
        shown = {name: value for name, value in given.items() if method == "get" or name not in NUMBERS}
        asked = {"title": title, "parameters": shown, "body": None if isinstance(body, bytes) else body}
        response = self.client.generic(*request, headers=headers)
        return self._keep(method, route, status, response, is_answer_shown, **(asked if title else {}))

    def _keep(self, method, route, status, response, is_answer_shown=True, **asked):
        assert response.status_code == status, (method, route, response.content)
        text = response.text.replace("http://testserver", "https://ops.example.com")
        answer = json.loads(text) if "json" in response.get("Content-Type", "") and text else text or None
        shown = answer if is_answer_shown else None
        exchange = Exchange(method=method, route=route, status=status, answer=shown, **asked)
        if not any(request_of(exchange) == request_of(earlier) for earlier in self.exchanges):
            self.exchanges.append(exchange)
        return answer


def request_of(exchange):
    parameters = {name: value for name, value in exchange.parameters.items() if name not in NUMBERS}
    return exchange.method, exchange.route, exchange.title, parameters, exchange.body, exchange.status


def fields_of(answer, place=""):
    fields = {place}
    if isinstance(answer, dict):
        for key, value in answer.items():
            fields |= fields_of(value, f"{place}/{key}")
    if isinstance(answer, list):
        for value in answer:
            fields |= fields_of(value, f"{place}[]")
    return fields


@pytest.fixture(scope="module")
def document():
    return json.loads(json.dumps(SchemaGenerator().get_schema(public=True), default=str))


@pytest.mark.thorough
def test_each_example_request_works_and_gets_the_answer_that_is_shown(api, document):
    Token.objects.update(name="ci")
    recorder = Recorder(api, document["paths"])
    tell(recorder.send)
    if os.environ.get("RECORD_EXAMPLES"):
        lines = b",\n".join(map(msgspec.json.encode, recorder.exchanges))
        (ROOT / "catalog/api/examples.json").write_bytes(b"[\n" + lines + b"\n]\n")
    shown = recorded_exchanges()
    assert list(map(request_of, shown)) == list(map(request_of, recorder.exchanges))
    for example, real in zip(shown, recorder.exchanges, strict=True):
        assert fields_of(example.answer) <= fields_of(real.answer), (example.method, example.route)


def is_as_released(error):
    """The released document has `nullable`, of OpenAPI 3.0, and a pattern that names must *not* match."""
    if error.validator == "pattern":
        return error.validator_value == r"[\u0000-\u001f\u007f]"
    return error.instance is None and error.schema.get("nullable")


def bodies(document):
    for route, operations in document["paths"].items():
        for method, operation in operations.items():
            for place, part in {
                "request": operation.get("requestBody", {}),
                **operation["responses"],
            }.items():
                for media in part.get("content", {}).values():
                    yield f"{method} {route} {place}", media


@pytest.mark.thorough
def test_every_body_has_an_example_that_fits_its_schema(document):
    without, misfits = [], []
    for place, media in bodies(document):
        examples = [example["value"] for example in media.get("examples", {}).values()]
        examples += [media["example"]] if "example" in media else []
        validator = Draft202012Validator({**media["schema"], "components": document["components"]})
        errors = [error for example in examples for error in validator.iter_errors(example)]
        if place.endswith("request"):  # it need not hold what is read-only, and it is known to work
            errors = [error for error in errors if error.validator != "required"]
        misfits += [(place, error.message) for error in errors if not is_as_released(error)]
        if not examples:
            without.append(place)
    # The released document gives that list the schema of a report's timing, which has the same name.
    assert misfits == [("get /api/v1/timings/ 200", "3 is not of type 'array'")]
    assert without == [
        "get /api/v1/compare/ 404",  # no request gets it
        "post /api/v1/model-checks/ request",  # a binary file
        "get /api/v1/schemas/report/ 200",  # itself a schema
        "put /api/v1/watched-models/{name}/ request",  # a binary file
    ]
