"""A team's set-up: a database, Redis, the web server, the scheduler and workers, each a real process."""

import sqlite3
import subprocess
from contextlib import ExitStack, closing, contextmanager

import psutil
import psycopg

from tests.live.server import Server
from tests.services import PostgreSQL, Redis, free_port
from tests.support import OPMATRIX, ROOT, alive, environment, eventually

LEASE_SECONDS = 6

# It notes each start, keeps a child of its own, and ends once it is let.
SCRIPT = """
echo started >> ../starts
echo "working on $1"
sleep 600 &
until [ -e ../go ]; do sleep 0.1; done
echo '<testsuite><testcase name="test_add"/><testcase name="test_mul"><failure/></testcase>' > "$1"
echo '</testsuite>' >> "$1"
exit 1
"""
CONFIG = """
[[backend]]
name = "reference"

[[command]]
backend = "acme-npu"
suite = "nightly"
run = ["sh", "suite.sh", "{out}"]
format = "junit"
device = "npu-of-NAME"
version_command = ["cat", "../version"]
parameters = {pattern = ["test_{op}"]}
"""


class Fleet(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.workers = {}
        self._port = free_port()

    def start(self, database="postgresql", workers=("one", "two"), config=CONFIG, **variables):
        self._config = config
        self.postgresql = self.enter_context(PostgreSQL()) if database == "postgresql" else None
        self.database = self.postgresql.url if self.postgresql else ""
        self.redis = self.enter_context(Redis(self.folder))
        self._services = {
            "OPMATRIX_DATABASE_URL": self.database,
            "OPMATRIX_BROKER_URL": self.redis.url,
            "OPMATRIX_LEASE_SECONDS": LEASE_SECONDS,
            **variables,
        }
        self._spawn("scheduler", "scheduler", OPMATRIX_HOME=self.folder, **self._services)
        self.start_web()
        self.client_variables = self.server.authorise()
        self._token = self.server.token("worker")
        (self.folder / "version").write_text("1.0")
        for name in workers:
            self.start_worker(name)
        self.wait_until_ready()

    def start_web(self):
        earlier = getattr(self, "server", None)
        web = Server(self.folder, f"--port={self._port}", command="web", **self._services)
        self.server = self.enter_context(web)
        self.server.http.headers.update(earlier.http.headers if earlier else {})

    def start_worker(self, name, *flags):
        home = self.folder / name
        home.mkdir(exist_ok=True)
        (home / "suite.sh").write_text(SCRIPT)
        (home / "worker.toml").write_text(self._config.replace("NAME", name))
        self.workers[name] = self._spawn(
            name,
            "worker",
            f"--name={name}",
            *flags,
            OPMATRIX_HOME=home,
            OPMATRIX_URL=self.server.url,
            OPMATRIX_BROKER_URL=self.redis.url,
            OPMATRIX_TOKEN=self._token,
            no_proxy="127.0.0.1",
        )

    def wait_until_ready(self):
        eventually(lambda: all("Worker ready" in self.output(name) for name in self.workers))
        eventually(lambda: self.server.http.get(f"{self.server.url}/readyz").status_code == 200)

    @contextmanager
    def database_locked(self):
        """As by a long replay: reading is possible, and writing is not."""
        if self.postgresql:
            with psycopg.connect(self.database) as holder:
                holder.execute("LOCK catalog_token, catalog_backend, catalog_domain IN EXCLUSIVE MODE")
                yield
        else:
            with closing(sqlite3.connect(self.folder / "opmatrix.sqlite3")) as holder:
                holder.execute("BEGIN IMMEDIATE")
                yield

    def output(self, name):
        return (self.folder / f"{name}.log").read_text()

    def queue(self, backend="acme-npu", **more):
        asked = {"backend": backend, **more}
        return self.server.http.post("jobs/", json=asked).raise_for_status().json()["id"]

    def job(self, job):
        return self.server.get(f"jobs/{job}/")

    def busy_with(self, job):
        """The worker's name and its processes, once the job is under way."""

        def is_under_way():
            shown = self.job(job)
            return "working on" in shown["log"] or shown["cases_done"]

        eventually(is_under_way)
        name = self.job(job)["worker"]
        return name, psutil.Process(self.workers[name].pid).children(recursive=True)

    def let_commands_end(self):
        (self.folder / "go").touch()

    def starts(self):
        return len((self.folder / "starts").read_text().split())

    def reset(self):
        for name in ("go", "starts"):
            (self.folder / name).unlink(missing_ok=True)
        self._runs_before = self.server.get("runs/")["count"]

    def check_each_ends_with_one_run(self, *jobs):
        eventually(
            lambda: all(self.job(job)["state"] not in ("queued", "running") for job in jobs), seconds=120
        )
        assert [self.job(job)["state"] for job in jobs] == ["done"] * len(jobs)
        assert len({self.job(job)["run"] for job in jobs}) == len(jobs)
        assert self.server.get("runs/")["count"] == self._runs_before + len(jobs)
        self.check_no_process_is_left()

    def check_no_process_is_left(self):
        """Orphans too: whatever a worker started has that worker's home in its environment."""
        homes = {str(self.folder / name) for name in self.workers}
        workers = {worker.pid for worker in self.workers.values()}

        def strays():
            processes = psutil.process_iter(["environ"])
            ours = [
                process
                for process in processes
                if (process.info["environ"] or {}).get("OPMATRIX_HOME") in homes
            ]
            return alive(process for process in ours if process.pid not in workers)

        eventually(lambda: not strays(), seconds=15)

    def _spawn(self, name, *words, **variables):
        with (self.folder / f"{name}.log").open("w") as log:
            process = subprocess.Popen(
                [*OPMATRIX, *words], cwd=ROOT, env=environment(**variables), stdout=log, stderr=log
            )
        self.callback(process.wait)
        self.callback(process.kill)
        return process
