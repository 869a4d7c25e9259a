"""HTTP to the server: the only way by which results reach it."""

import gzip
import os
import time
from dataclasses import dataclass
from typing import Any, Self

import httpx
import msgspec

from runners.documents import JobOrder
from runners.errors import CannotDo

_PASSING_TROUBLE = {502, 503, 504}
_RETRY_SECONDS = (1, 2, 4)


class Refused(CannotDo):
    """The server answered, and said no."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(f"The server answered {status}: {detail}")
        self.status = status


@dataclass(frozen=True)
class Client:
    url: str
    token: str

    @classmethod
    def from_environment(cls) -> Self:
        url, token = (os.environ.get(name, "").strip() for name in ("OPMATRIX_URL", "OPMATRIX_TOKEN"))
        if not url.startswith(("http://", "https://")):
            raise CannotDo("Set OPMATRIX_URL to the server's address, with http:// or https:// in front.")
        if not (token and token.isascii() and token.isprintable()):
            raise CannotDo("Set OPMATRIX_TOKEN to a token that `opmatrix token` printed on the server.")
        return cls(url.rstrip("/"), token)

    def upload(self, report: bytes) -> Any:
        return self._post("runs/", report)

    def claim_job(self, job: int, worker: str) -> JobOrder:
        return msgspec.convert(self._post_fields(f"jobs/{job}/claim/", worker=worker), JobOrder)

    def report_progress(self, job: int, attempt: int, done: int, total: int) -> None:
        self._post_fields(f"jobs/{job}/attempts/{attempt}/progress/", done=done, total=total)

    def finish_job(self, job: int, attempt: int, report: bytes) -> None:
        self._post(f"jobs/{job}/attempts/{attempt}/report/", report)

    def fail_job(self, job: int, attempt: int, error: str) -> None:
        self._post_fields(f"jobs/{job}/attempts/{attempt}/error/", error=error)

    def release_job(self, job: int, attempt: int) -> None:
        self._post_fields(f"jobs/{job}/attempts/{attempt}/release/")

    def _post_fields(self, route: str, **fields: object) -> Any:
        return self._send(route, msgspec.json.encode(fields), timeout=10)

    def _post(self, route: str, report: bytes) -> Any:
        """Tries again after a hiccup, which is safe: the server knows a report that it already has."""
        for pause in _RETRY_SECONDS:
            try:
                return self._send(route, report, timeout=300)
            except CannotDo as problem:
                if isinstance(problem, Refused) and problem.status not in _PASSING_TROUBLE:
                    raise
            time.sleep(pause)
        return self._send(route, report, timeout=300)

    def _send(self, route: str, body: bytes, timeout: float) -> Any:
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "Content-Encoding": "gzip",
        }
        address, content = f"{self.url}/api/v1/{route}", gzip.compress(body, compresslevel=6)
        try:
            response = httpx.post(address, content=content, headers=headers, timeout=timeout)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise CannotDo(f"Cannot reach {self.url}: {error}") from error
        if response.status_code == httpx.codes.NO_CONTENT:
            return None
        if "json" not in response.headers.get("Content-Type", ""):
            raise Refused(
                response.status_code, f"{response.reason_phrase}. Is {self.url} an Opmatrix server?"
            )
        if not response.is_success:
            raise Refused(response.status_code, response.json().get("detail", response.reason_phrase))
        return response.json()
