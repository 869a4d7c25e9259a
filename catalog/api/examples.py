"""Puts recorded requests and answers into the OpenAPI document, where Swagger UI would make up random text.

`tests/server/test_api_examples.py` sends the requests, and records `examples.json`.
"""

from importlib.resources import files
from typing import Any

import msgspec


class Exchange(msgspec.Struct, kw_only=True, omit_defaults=True):
    """`parameters` are those of the path and the query. Only a request with a `title` is shown."""

    method: str
    route: str
    title: str = ""
    parameters: dict[str, Any] = {}
    body: Any = None
    status: int
    answer: Any = None


def recorded_exchanges() -> list[Exchange]:
    return msgspec.json.decode((files("catalog.api") / "examples.json").read_bytes(), type=list[Exchange])


def add_examples(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    result["components"]["schemas"]["Error"]["examples"] = [{"detail": "Not found."}]
    for exchange in recorded_exchanges():
        operation = result["paths"][exchange.route][exchange.method]
        if exchange.title:
            _add_request(operation, exchange)
        if exchange.answer is not None:
            for media in operation["responses"][str(exchange.status)]["content"].values():
                media.setdefault("example", exchange.answer)
    return result


def _add_request(operation: dict[str, Any], exchange: Exchange) -> None:
    for parameter in operation.get("parameters", ()):
        if parameter["name"] in exchange.parameters:
            parameter.setdefault("example", exchange.parameters[parameter["name"]])
    if exchange.body is not None:
        for media in operation["requestBody"]["content"].values():
            media.setdefault("examples", {})[exchange.title] = {"value": exchange.body}
