"""The Celery app, for the server that sends "look at job N" and the workers that hear it."""

import os
import ssl
from typing import Any

from celery import Celery

from runners.home import home_folder

RUN_JOB = "opmatrix.run_job"
_SOCKET_SECONDS = 3


def queue_for(backend: str) -> str:
    return f"opmatrix-{backend}"


def make_app() -> Celery:
    app = Celery("opmatrix", fixups=[], set_as_current=False)  # no Django fix-up: a worker has no database
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,  # the Job row holds the state
        task_publish_retry=False,  # a job that is still queued is announced again
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        **_broker_settings(),
    )
    return app


def _broker_settings() -> dict[str, Any]:
    if url := os.environ.get("OPMATRIX_BROKER_URL"):
        # Without timeouts a frozen Redis blocks the request that queues a job.
        timeouts = {"socket_timeout": _SOCKET_SECONDS, "socket_connect_timeout": _SOCKET_SECONDS}
        # A bare rediss:// would verify nothing.
        verified = (
            {"ssl_cert_reqs": ssl.CERT_REQUIRED} if url.startswith("rediss:") and "?" not in url else None
        )
        return {"broker_url": url, "broker_transport_options": timeouts, "broker_use_ssl": verified}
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
