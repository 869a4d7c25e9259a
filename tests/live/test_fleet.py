"""Whatever breaks, every job ends with exactly one run, and no process is left."""

import signal
import time

import psycopg
import pytest
import redis

from runners.fleet.broker import RUN_JOB, make_app, queue_for
from tests.live.fleet import LEASE_SECONDS, Fleet
from tests.support import alive, eventually, report, result

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("fleet")) as fleet:
        fleet.start()
        yield fleet


@pytest.fixture
def fleet(started):
    started.wait_until_ready()
    started.reset()
    return started


def announce(fleet, job, monkeypatch):
    monkeypatch.setenv("OPMATRIX_BROKER_URL", fleet.redis.url)
    with make_app() as app:
        app.send_task(RUN_JOB, [job], queue=queue_for("acme-npu"))


def test_the_hosts_appear_and_a_command_gets_its_column(fleet):
    workers = fleet.server.get("workers/")["results"]
    assert [(worker["name"], worker["status"]) for worker in workers] == [("one", "live"), ("two", "live")]
    assert [offer["slug"] for offer in workers[0]["backends"]] == ["acme-npu", "reference"]
    assert "Nightly" in fleet.server.http.get(f"{fleet.server.url}/workers/").text
    fleet.let_commands_end()
    fleet.check_each_ends_with_one_run(fleet.queue())
    assert [fleet.server.cell(op, "acme-npu")["measured"] for op in ("Add", "Mul")] == ["full", "failing"]
    assert fleet.server.get("runs/")["results"][0]["backend_version"] == "1.0"
    assert not list(fleet.folder.glob("*/*.sqlite3"))


@pytest.mark.parametrize("backend", ["acme-npu", "reference"])
def test_a_worker_is_killed_mid_job(fleet, backend):
    job = fleet.queue(backend)
    name, processes = fleet.busy_with(job)
    fleet.workers[name].kill()
    assert processes and eventually(lambda: not alive(processes))
    fleet.let_commands_end()
    fleet.check_each_ends_with_one_run(job)
    assert (fleet.job(job)["worker"] != name, fleet.job(job)["attempt"]) == (True, 2)
    fleet.start_worker(name)


def test_redis_is_killed_and_restarted_empty(fleet):
    jobs = []
    for _ in fleet.workers:
        jobs.append(fleet.queue())
        fleet.busy_with(jobs[-1])
    jobs.append(fleet.queue())  # its message is in Redis, or in a busy worker's socket
    fleet.redis.__exit__()
    jobs.append(fleet.queue("reference", ops=["Abs"]))
    eventually(lambda: "broker does not answer" in fleet.job(jobs[-1])["obstacle"])
    fleet.redis.__enter__()
    assert redis.Redis(port=fleet.redis.port, host="127.0.0.1").llen(queue_for("acme-npu")) == 0
    fleet.let_commands_end()
    fleet.check_each_ends_with_one_run(*jobs)


def test_redis_is_frozen(fleet):
    fleet.let_commands_end()
    fleet.redis.process.send_signal(signal.SIGSTOP)
    try:
        job = fleet.queue()
        assert fleet.server.http.post("runs/", json=report(result("a"))).status_code == 201
        eventually(
            lambda: "broker does not answer" in fleet.server.http.get(f"{fleet.server.url}/jobs/").text
        )
        assert fleet.job(job)["state"] == "queued"
        fleet.reset()
        fleet.let_commands_end()
    finally:
        fleet.redis.process.send_signal(signal.SIGCONT)
    fleet.check_each_ends_with_one_run(job)


@pytest.mark.parametrize("worker_dies_too", [False, True])
def test_the_server_is_restarted_mid_upload(fleet, worker_dies_too):
    job = fleet.queue()
    name, _ = fleet.busy_with(job)
    with psycopg.connect(fleet.database) as holder:
        holder.execute("LOCK TABLE catalog_upload IN EXCLUSIVE MODE")  # the upload stops halfway
        fleet.let_commands_end()
        eventually(lambda: holder.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone())
        fleet.server.process.kill()
        fleet.server.process.wait()
    assert list(fleet.folder.glob(f"{name}/workers/*/*.waiting"))
    if worker_dies_too:
        fleet.workers[name].kill()
        fleet.workers[name].wait()
        fleet.start_worker(name)
    fleet.start_web()
    fleet.check_each_ends_with_one_run(job)
    assert eventually(lambda: not list(fleet.folder.glob("*/workers/*/*.waiting")))


def test_a_message_is_delivered_twice(fleet, monkeypatch):
    job = fleet.queue()
    announce(fleet, job, monkeypatch)
    fleet.busy_with(job)
    announce(fleet, job, monkeypatch)
    fleet.let_commands_end()
    fleet.check_each_ends_with_one_run(job)
    announce(fleet, job, monkeypatch)
    fleet.check_each_ends_with_one_run(job, fleet.queue())
    assert fleet.starts() == 2


def test_a_job_outlasts_the_visibility_timeout_and_its_lease(fleet):
    job = fleet.queue()
    fleet.busy_with(job)
    time.sleep(2.5 * LEASE_SECONDS)  # which is the visibility timeout too
    fleet.let_commands_end()
    fleet.check_each_ends_with_one_run(job)
    assert (fleet.starts(), fleet.job(job)["attempt"]) == (1, 1)


def test_a_stalled_worker_that_comes_back_late_is_not_recorded_twice(fleet):
    job = fleet.queue()
    name, _ = fleet.busy_with(job)
    fleet.workers[name].send_signal(signal.SIGSTOP)
    fleet.let_commands_end()
    eventually(lambda: fleet.job(job)["state"] == "done")
    fleet.workers[name].send_signal(signal.SIGCONT)
    fleet.check_each_ends_with_one_run(job)
    assert fleet.starts() == 2


@pytest.mark.parametrize("backend", ["acme-npu", "reference"])
def test_cancelling_ends_the_jobs_processes(fleet, backend):
    job = fleet.queue(backend)
    fleet.busy_with(job)
    assert fleet.server.http.post(f"jobs/{job}/cancel/").json()["state"] == "cancelled"
    fleet.check_each_ends_with_one_run()


def test_a_new_version_is_measured_on_its_host_under_that_workers_deadline(fleet):
    fleet.workers["two"].terminate()
    assert fleet.workers["two"].wait() == 0
    assert [worker["status"] for worker in fleet.server.get("workers/")["results"]] == ["live", "stopped"]
    (fleet.folder / "version").write_text("2.0")
    fleet.start_worker("two", "--deadline=1")
    job = eventually(lambda: next((job for job in fleet.server.jobs() if job["version"]), None))["id"]
    eventually(lambda: fleet.job(job)["state"] == "errored")
    assert [fleet.job(job)[field] for field in ("worker", "error")] == [
        "two",
        "It passed the worker's deadline of 1 s.",
    ]
    fleet.check_each_ends_with_one_run()


def test_a_job_past_the_deadline_leaves_a_partial_run_and_its_retry_goes_on(tmp_path):
    config = '[[backend]]\nname = "module:tests.doubles.planted"\nslug = "planted"'
    with Fleet(tmp_path) as fleet:
        fleet.start(database="sqlite", workers=(), config=config)
        fleet.start_worker("one", "--deadline=20")
        fleet.wait_until_ready()
        first = fleet.queue("planted", ops=["Abs", "Ceil", "Tanh"])  # it hangs in Ceil
        eventually(lambda: fleet.job(first)["finished_at"])
        job = fleet.job(first)
        facts = [job[name] for name in ("state", "out_of_time", "cases_done", "cases_total")]
        assert facts == ["done", True, 1, 5]
        assert "deadline of 20 s. Its run is partial, with 1 of 5 cases" in job["log"]
        fleet.check_no_process_is_left()
        retry = fleet.server.http.post(f"jobs/{first}/retry/").json()["id"]
        eventually(lambda: "it begins at test_ceil" in fleet.job(retry)["log"])
