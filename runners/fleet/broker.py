"""The Celery app, for the server that sends "look at job N" and the workers that hear it."""

import hashlib
import os
import ssl
from typing import Any
from urllib.parse import parse_qsl

from celery import Celery

from runners.common.home import home_folder
from runners.errors import CannotDo

RUN_JOB = "opmatrix.run_job"
REDIS = "redis"
_SOCKET_SECONDS = 3
_OTHER_PROJECTS_SETTINGS = (
    "CELERY_BROKER_URL",
    "CELERY_BROKER_READ_URL",
    "CELERY_BROKER_WRITE_URL",
    "CELERY_RESULT_BACKEND",
    "CELERY_CONFIG_MODULE",
)
_TLS_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")


def queue_for(backend: str) -> str:
    return f"opmatrix-{backend}"


def kind() -> str:
    """Identifies the broker without giving its address away. Processes that can share one get the same."""
    if os.environ.get("OPMATRIX_BROKER_URL"):
        return REDIS
    return hashlib.sha256(bytes(home_folder().resolve())).hexdigest()


def make_app(visibility_seconds: float = 3600) -> Celery:
    """Returns a Celery app. Redis redelivers an unacknowledged message after `visibility_seconds`."""
    for name in _OTHER_PROJECTS_SETTINGS:  # Celery would prefer these to ours
        os.environ.pop(name, None)
    app = Celery("opmatrix", fixups=[], set_as_current=False)  # no Django fix-up: a worker has no database
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,  # the Job row holds the state
        task_publish_retry=False,  # a job that is still queued is announced again
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        **_broker_settings(visibility_seconds),
    )
    return app


def _broker_settings(visibility_seconds: float) -> dict[str, Any]:
    """Returns Celery's settings for the Redis in OPMATRIX_BROKER_URL, or else for folders in our home."""
    if url := os.environ.get("OPMATRIX_BROKER_URL"):
        # Without timeouts a frozen Redis blocks the request that queues a job.
        timeouts = {"socket_timeout": _SOCKET_SECONDS, "socket_connect_timeout": _SOCKET_SECONDS}
        options: dict[str, Any] = {**timeouts, "visibility_timeout": visibility_seconds}
        return {"broker_url": url, "broker_transport_options": options, **_tls_settings(url)}
    messages, control = (home_folder() / "broker" / name for name in ("messages", "control"))
    for folder in (messages, control):
        folder.mkdir(parents=True, exist_ok=True)
    options = {
        "data_folder_in": str(messages),
        "data_folder_out": str(messages),
        "control_folder": str(control),
        "polling_interval": 0.2,
    }
    return {"broker_url": "filesystem://localhost", "broker_transport_options": options}


def _tls_settings(url: str) -> dict[str, Any]:
    """Returns the settings that make Celery verify a rediss:// server, and none for another address.

    Left to itself, Celery checks no certificate, and lets the address's query replace our settings.
    """
    if not url.lower().startswith("rediss:"):
        return {}
    address, _, query = url.partition("?")
    given = {name: value for name, value in parse_qsl(query) if not value.lower().endswith("required")}
    if unknown := sorted(given.keys() - _TLS_FILES):
        raise CannotDo(
            f"OPMATRIX_BROKER_URL: {unknown[0]} will not do. rediss:// always verifies the certificate; "
            f"it takes {', '.join(_TLS_FILES)}."
        )
    strict = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return {"broker_url": address, "broker_use_ssl": given | strict}
