"""HTTP to the server: the only way by which results reach it."""

import gzip
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self
from urllib.parse import quote, urlencode

import httpx
import msgspec

from runners.errors import CannotDo
from runners.fleet.messages import Heartbeat, JobClaim, JobFailure, JobOrder, JobProgress, Welcome

_PASSING_TROUBLE = {429, 502, 503, 504}
_RETRY_SECONDS = (1, 2, 4)

_Body = bytes | list[tuple[str, bytes]] | None  # JSON, or named files


class Refused(CannotDo):
    """The server answered, and said no."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(f"The server answered {status}: {detail}")
        self.status = status


def is_passing(problem: CannotDo) -> bool:
    """Whether the server is away, rather than against it."""
    return not isinstance(problem, Refused) or problem.status in _PASSING_TROUBLE


def is_conflict(problem: CannotDo) -> bool:
    return isinstance(problem, Refused) and problem.status == httpx.codes.CONFLICT


@dataclass(frozen=True)
class Client:
    url: str
    token: str

    @classmethod
    def from_environment(cls, *, to_write: bool) -> Self:
        url, token = (os.environ.get(name, "").strip() for name in ("OPMATRIX_URL", "OPMATRIX_TOKEN"))
        if not url.startswith(("http://", "https://")):
            raise CannotDo("Set OPMATRIX_URL to the server's address, with http:// or https:// in front.")
        if (to_write and not token) or not (token.isascii() and token.isprintable()):
            raise CannotDo("Set OPMATRIX_TOKEN to a token that `opmatrix token` printed on the server.")
        return cls(url.rstrip("/"), token)

    def upload(self, report: bytes) -> Any:
        return self._send_patiently("POST", "runs/", report).json()

    def import_files(
        self, format_name: str, files: Sequence[tuple[str, bytes]], options: Mapping[str, Any]
    ) -> Any:
        return self._send_patiently("POST", import_route(format_name, options), list(files)).json()

    def check_model(self, structure: bytes, slugs: Sequence[str]) -> Any:
        return self._send(
            "POST", f"model-checks/?{urlencode({'backend': slugs}, doseq=True)}", structure
        ).json()

    def gate(self, **query: Any) -> Any:
        return self._send_patiently("GET", f"gate/?{urlencode(query, doseq=True)}", None).json()

    def declare(self, slug: str, declaration: bytes) -> Any:
        return self._send_patiently("PUT", f"backends/{slug}/declaration/", declaration).json()

    def pull_domain(self, domain: str) -> tuple[dict[str, Any], str]:
        answer = self._send("GET", _domain_route(domain), None)
        return answer.json(), _etag(answer)

    def plan_domain(self, domain: str, document: Mapping[str, Any]) -> Any:
        return self._send("PUT", f"{_domain_route(domain)}?dry_run=1", msgspec.json.encode(document)).json()

    def push_domain(self, domain: str, document: Mapping[str, Any], unless_changed_from: str) -> str:
        condition = {"If-Match": f'"{unless_changed_from}"'}
        return _etag(self._send("PUT", _domain_route(domain), msgspec.json.encode(document), condition))

    def beat(self, heartbeat: Heartbeat) -> Welcome:
        return msgspec.convert(self._tell("workers/heartbeat/", heartbeat).json(), Welcome)

    def claim_job(self, job: int, worker: str) -> JobOrder:
        return msgspec.convert(self._tell(f"jobs/{job}/claim/", JobClaim(worker)).json(), JobOrder)

    def report_progress(self, job: int, attempt: int, progress: JobProgress) -> None:
        self._tell(f"jobs/{job}/attempts/{attempt}/progress/", progress)

    def finish_job(self, job: int, attempt: int, route: str, output: bytes) -> None:
        self._send("POST", f"jobs/{job}/attempts/{attempt}/{route}", output)

    def fail_job(self, job: int, attempt: int, error: str) -> None:
        self._tell(f"jobs/{job}/attempts/{attempt}/error/", JobFailure(error))

    def release_job(self, job: int, attempt: int) -> None:
        self._tell(f"jobs/{job}/attempts/{attempt}/release/", {})

    def _tell(self, route: str, message: object) -> httpx.Response:
        return self._send("POST", route, msgspec.json.encode(message), timeout=30)

    def _send_patiently(self, method: str, route: str, body: _Body) -> httpx.Response:
        """Tries again after a hiccup, which is safe: the server knows a document that it already has."""
        for pause in _RETRY_SECONDS:
            try:
                return self._send(method, route, body)
            except CannotDo as problem:
                if not is_passing(problem):
                    raise
            time.sleep(pause)
        return self._send(method, route, body)

    def _send(
        self,
        method: str,
        route: str,
        body: _Body,
        conditions: Mapping[str, str] = {},
        timeout: float = 300,
    ) -> httpx.Response:
        headers = {**conditions, **({"Authorization": f"Bearer {self.token}"} if self.token else {})}
        sent: dict[str, Any] = {}
        if isinstance(body, list):
            sent["files"] = [("file", (name, gzip.compress(each, compresslevel=6))) for name, each in body]
        elif body is not None:
            headers |= {"Content-Type": "application/json", "Content-Encoding": "gzip"}
            sent["content"] = gzip.compress(body, compresslevel=6)
        try:
            response = _http().request(
                method, f"{self.url}/api/v1/{route}", headers=headers, timeout=timeout, **sent
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise CannotDo(f"Cannot reach {self.url}: {error}") from error
        if response.status_code == httpx.codes.NO_CONTENT:
            return response
        if "json" not in response.headers.get("Content-Type", ""):
            raise Refused(
                response.status_code, f"{response.reason_phrase}. Is {self.url} an Opmatrix server?"
            )
        if not response.is_success:
            raise Refused(response.status_code, response.json().get("detail", response.reason_phrase))
        return response


@cache
def _http() -> httpx.Client:
    """One for the process: making it reads every trusted certificate, which would disturb timings."""
    return httpx.Client(limits=httpx.Limits(max_keepalive_connections=0))


def import_route(format_name: str, options: Mapping[str, Any]) -> str:
    return f"imports/{quote(format_name, safe='')}/?{urlencode(options, doseq=True)}"


def _domain_route(domain: str) -> str:
    return f"domains/{quote(domain, safe='')}/"


def _etag(response: httpx.Response) -> str:
    return str(response.headers["ETag"]).removeprefix("W/").strip('"')
