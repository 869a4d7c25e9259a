"""HTTP to the server: the only way by which results reach it."""

import gzip
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self
from urllib.parse import quote, urlencode

import httpx
import msgspec

from runners.common.terminal import warn
from runners.common.watched_names import watched_name_problem
from runners.errors import CannotDo
from runners.fleet.messages import Heartbeat, JobClaim, JobFailure, JobOrder, JobProgress, Welcome

_TRANSIENT_STATUSES = {429, 502, 503, 504}
_PAUSES = (1, 2, 4)  # seconds, unless the server names its own
_PATIENCE_SECONDS = 600
_MESSAGE_SECONDS = 60  # longer than a server waits for its database

_Body = bytes | list[tuple[str, bytes]] | None  # JSON, or named files


class Refused(CannotDo):
    """The server answered, and said no."""

    def __init__(self, status: int, detail: str, retry_after: int | None = None) -> None:
        super().__init__(f"The server answered {status}: {detail}")
        self.status = status
        self.retry_after = retry_after  # the seconds that it asks us to wait


def is_transient(problem: CannotDo) -> bool:
    """True if sending again may work."""
    return not isinstance(problem, Refused) or problem.status in _TRANSIENT_STATUSES


is_passing = is_transient  # its name in earlier releases


def is_conflict(problem: CannotDo) -> bool:
    return isinstance(problem, Refused) and problem.status == httpx.codes.CONFLICT


class Patience:
    """How long a command waits, in all its requests together, for a server that is busy or away."""

    def __init__(self, seconds: float = _PATIENCE_SECONDS) -> None:
        self._seconds_left = seconds

    def keep_trying(self, send: Callable[[], httpx.Response]) -> httpx.Response:
        """Returns the answer to `send`, which it repeats after a transient problem while time is left."""
        own_pauses = iter(_PAUSES)
        last_message = ""
        while True:
            sent_at = time.monotonic()
            try:
                return send()
            except CannotDo as problem:
                if not is_transient(problem):
                    raise
                pause = problem.retry_after if isinstance(problem, Refused) else None
                if pause is None:
                    pause = next(own_pauses, None)
                if pause is None:
                    raise
                self._seconds_left -= time.monotonic() - sent_at + pause
                if self._seconds_left < 0:
                    raise
                if str(problem) != last_message:
                    last_message = str(problem)
                    warn(f"Waiting. {last_message}")
            time.sleep(pause)


@dataclass(frozen=True)
class Client:
    """A server's address and a token, with a method for each route that the runner uses."""

    url: str
    token: str
    patience: Patience = field(default_factory=Patience)

    @classmethod
    def from_environment(cls, *, to_write: bool) -> Self:
        """Reads the address and the token from the environment. The token is optional unless `to_write`."""
        url = os.environ.get("OPMATRIX_URL", "").strip()
        token = os.environ.get("OPMATRIX_TOKEN", "").strip()
        if not url.startswith(("http://", "https://")):
            raise CannotDo("Set OPMATRIX_URL to the server's address, with http:// or https:// in front.")
        if (to_write and not token) or not (token.isascii() and token.isprintable()):
            raise CannotDo("Set OPMATRIX_TOKEN to a token that `opmatrix token` printed on the server.")
        patience = os.environ.get("OPMATRIX_RETRY_SECONDS", "").strip() or str(_PATIENCE_SECONDS)
        if not patience.isdecimal():
            raise CannotDo("Set OPMATRIX_RETRY_SECONDS to a whole number of seconds.")
        return cls(url.rstrip("/"), token, Patience(float(patience)))

    def upload(self, report: bytes) -> Any:
        return self._send_patiently("POST", "runs/", report).json()

    def import_files(
        self, format_name: str, files: Sequence[tuple[str, bytes]], options: Mapping[str, Any]
    ) -> Any:
        return self._send_patiently("POST", import_route(format_name, options), list(files)).json()

    def check_model(self, structure: bytes, slugs: Sequence[str]) -> Any:
        route = f"model-checks/?{urlencode({'backend': slugs}, doseq=True)}"
        return self._send_patiently("POST", route, structure).json()

    def watch_model(self, name: str, structure: bytes) -> Any:
        """Keeps the model's needs on the server. The answer's `url` is the model's page."""
        if problem := watched_name_problem(name):
            raise CannotDo(f"The name to watch it under: {problem}")
        return self._send_patiently("PUT", f"watched-models/{quote(name)}/", structure).json()

    def gate(self, **query: Any) -> Any:
        return self._send_patiently("GET", f"gate/?{urlencode(query, doseq=True)}", None).json()

    def declare(
        self, slug: str, declaration: bytes, branch: str = "", *, is_repository_default: bool = False
    ) -> Any:
        query = urlencode({"branch": branch, "is_repository_default": int(is_repository_default)})
        route = f"backends/{slug}/declaration/?{query}"
        return self._send_patiently("PUT", route, declaration).json()

    def declaration(self, slug: str) -> Any:
        """Returns the backend's declaration that is in force, or None."""
        try:
            return self._send_patiently("GET", f"backends/{slug}/declaration/", None).json()
        except Refused as refusal:
            if refusal.status != httpx.codes.NOT_FOUND:
                raise
            return None

    def pull_domain(self, domain: str) -> tuple[dict[str, Any], str]:
        """Returns the domain's document and its ETag."""
        answer = self._send_patiently("GET", _domain_route(domain), None)
        return answer.json(), _etag(answer)

    def plan_domain(self, domain: str, document: Mapping[str, Any]) -> Any:
        """Returns what a push of the document would change."""
        route = f"{_domain_route(domain)}?dry_run=1"
        return self._send_patiently("PUT", route, msgspec.json.encode(document)).json()

    def push_domain(self, domain: str, document: Mapping[str, Any], unless_changed_from: str) -> str:
        """Replaces the domain if its ETag is still `unless_changed_from`, and returns the new ETag."""
        condition = {"If-Match": f'"{unless_changed_from}"'}
        try:
            answer = self._send_patiently(
                "PUT", _domain_route(domain), msgspec.json.encode(document), condition
            )
        except Refused as refusal:
            if refusal.status != httpx.codes.PRECONDITION_FAILED:
                raise
            # The change in the way may be this very push, whose answer was lost.
            plan = self.plan_domain(domain, document)
            if plan["changes"]:
                raise
            return str(plan["etag"])
        return _etag(answer)

    def beat(self, heartbeat: Heartbeat) -> Welcome:
        return msgspec.convert(self._tell("workers/heartbeat/", heartbeat).json(), Welcome)

    def claim_job(self, job: int, worker: str) -> JobOrder:
        return msgspec.convert(self._tell(f"jobs/{job}/claim/", JobClaim(worker)).json(), JobOrder)

    def claim_oldest_job(self, announced: int, worker: str) -> tuple[int, JobOrder]:
        """Takes the oldest job that the worker can run, which may be another than the announced one."""
        answer = self._tell(f"jobs/{announced}/claim/", JobClaim(worker, oldest_first=True))
        order = msgspec.convert(answer.json(), JobOrder)
        return order.job or announced, order

    def report_progress(self, job: int, attempt: int, progress: JobProgress) -> None:
        self._tell(f"jobs/{job}/attempts/{attempt}/progress/", progress)

    def finish_job(self, job: int, attempt: int, route: str, output: bytes) -> None:
        self._send("POST", f"jobs/{job}/attempts/{attempt}/{route}", output)

    def fail_job(self, job: int, attempt: int, error: str) -> None:
        self._tell(f"jobs/{job}/attempts/{attempt}/error/", JobFailure(error))

    def release_job(self, job: int, attempt: int) -> None:
        self._tell(f"jobs/{job}/attempts/{attempt}/release/", {})

    def _tell(self, route: str, message: object) -> httpx.Response:
        """Posts one of a worker's messages, without trying again."""
        return self._send("POST", route, msgspec.json.encode(message), timeout=_MESSAGE_SECONDS)

    def _send_patiently(
        self, method: str, route: str, body: _Body, conditions: Mapping[str, str] = {}
    ) -> httpx.Response:
        """Like `_send`, but tries again after a transient problem.

        That is safe, since the server recognises a document that it already has.
        """
        return self.patience.keep_trying(lambda: self._send(method, route, body, conditions))

    def _send(
        self,
        method: str,
        route: str,
        body: _Body,
        conditions: Mapping[str, str] = {},
        timeout: float = 300,
    ) -> httpx.Response:
        """Makes one request. Raises Refused if the server says no, and CannotDo if it is out of reach."""
        headers = dict(conditions)
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        sent: dict[str, Any] = {}
        if isinstance(body, list):
            sent["files"] = [("file", (name, gzip.compress(data, compresslevel=6))) for name, data in body]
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
            detail = f"{response.reason_phrase}. Is {self.url} an Opmatrix server?"
        elif response.is_success:
            return response
        else:
            detail = response.json().get("detail", response.reason_phrase)
        raise Refused(response.status_code, detail, _retry_after(response))


@cache
def _http() -> httpx.Client:
    """Returns the process's one HTTP client.

    Making one reads every trusted certificate, which would disturb timings.
    """
    return httpx.Client(limits=httpx.Limits(max_keepalive_connections=0))


def import_route(format_name: str, options: Mapping[str, Any]) -> str:
    return f"imports/{quote(format_name, safe='')}/?{urlencode(options, doseq=True)}"


def _domain_route(domain: str) -> str:
    return f"domains/{quote(domain, safe='')}/"


def _retry_after(response: httpx.Response) -> int | None:
    """Returns the seconds that Retry-After asks for. A date, which only a proxy sends, gives None."""
    seconds = response.headers.get("Retry-After", "")
    return max(int(seconds), 1) if re.fullmatch(r"[0-9]{1,9}", seconds) else None


def _etag(response: httpx.Response) -> str:
    return str(response.headers["ETag"]).removeprefix("W/").strip('"')
