"""A real `opmatrix up`, in a home of its own."""

import os
import re
import signal
import subprocess

import httpx
import psutil

from tests.support import OPMATRIX, ROOT, environment, eventually, opmatrix


class Server:
    def __init__(self, home, *flags, command="up", program=OPMATRIX, folder=ROOT, **variables):
        self.variables = {"OPMATRIX_HOME": home, **variables}
        self._log = home / "up.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*program, command, "--port=0", *flags],
                cwd=folder,
                env=environment(**self.variables),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self):
        try:
            eventually(lambda: "Opmatrix is at" in self.output or self.process.poll() is not None)
            assert self.process.poll() is None, self.output
        except BaseException:
            self.process.kill()
            raise
        self.url = re.search(r"is at (\S+)/", self.output)[1]
        self.http = httpx.Client(base_url=f"{self.url}/api/v1/", trust_env=False, timeout=60)
        return self

    def __exit__(self, *exception):
        self.http.close()
        if self.process.poll() is None:
            self.press_ctrl_c()

    @property
    def output(self):
        return self._log.read_text()

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(30)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def token(self, *scopes):
        return opmatrix("token", "tests", "--scope", *scopes, **self.variables).stdout.strip()

    def authorise(self):
        secret = self.token("upload", "edit")
        self.http.headers["Authorization"] = f"Bearer {secret}"
        return {"OPMATRIX_URL": self.url, "OPMATRIX_TOKEN": secret, "no_proxy": "127.0.0.1"}

    def get(self, route, **query):
        return self.http.get(route, params=query).raise_for_status().json()

    def jobs(self):
        return self.get("jobs/")["results"]

    def wait_for_jobs(self):
        def have_ended():
            return all(job["state"] not in ("queued", "running") for job in self.jobs())

        eventually(have_ended, seconds=280, pause=0.5)  # asking often would take a core from the jobs
        assert {job["state"] for job in self.jobs()} <= {"done", "cancelled"}, self.jobs()

    def cell(self, op, slug, **filters):
        ops = self.get("matrix/", q=op, **filters)["ops"]
        return next(row for row in ops if row["name"] == op)["cells"][slug]

    def password(self):
        return re.search(r"Password: (\S+)", self.output)[1]
