"""A worker's side of a job that runs out of time. The planted backend hangs in Ceil."""

import threading
from urllib.parse import parse_qsl

import msgspec
import pytest

from runners.documents import Report
from runners.fleet.config import BackendEntry
from runners.fleet.lease import Lease
from runners.fleet.messages import JobOrder
from runners.fleet.offers import _measure
from runners.measuring.measure import CutShort, measure
from runners.measuring.planning import Order
from runners.sandbox.process import Stopped
from tests.support import eventually

PLANTED = BackendEntry("module:tests.doubles.planted")


class Server:
    """Keeps the last progress that it was told."""

    def report_progress(self, job, attempt, progress):
        self.progress = progress


@pytest.fixture
def stopped_in_ceil(tmp_path, monkeypatch):
    """Runs a job, and stops it once it hangs. Gives its output and its log."""
    pids = tmp_path / "pids"
    monkeypatch.setenv("PLANTED_PID_FILE", str(pids))

    def run(ops, first_case="", is_overdue=True):
        server = Server()
        lease = Lease(server, 1, 1, deadline_seconds=60)

        def stop():
            eventually(pids.exists)
            lease.is_overdue = is_overdue
            lease.stop.set()

        threading.Thread(target=stop, daemon=True).start()
        output = _measure(PLANTED, JobOrder("acme", "conformance", ops, 1, first_case=first_case), lease)
        lease.renew()
        return output, server.progress.log

    return run


def test_a_whole_suite_that_is_stopped_makes_a_partial_report():
    stop = threading.Event()
    judged = []

    def stop_at_the_third(result):
        judged.append(result.case)
        if len(judged) == 3:
            stop.set()

    with pytest.raises(CutShort) as raised:
        measure(Order("reference", processes=1), lambda done, total: None, stop, stop_at_the_third)
    cut = raised.value
    assert (cut.report.partial, [result.case for result in cut.report.results]) == (True, judged)
    assert len(judged) == 3 < cut.cases_total and cut.next_case > judged[-1]


@pytest.mark.thorough
def test_an_overdue_job_hands_in_the_cases_that_it_finished(stopped_in_ceil):
    output, log = stopped_in_ceil(["Abs", "Ceil", "Erf", "Tanh"], first_case="test_tanh")
    report = msgspec.json.decode(output.content, type=Report)
    outcomes = [(result.case, result.outcome) for result in report.results]
    assert outcomes == [("test_abs", "fail"), ("test_tanh", "pass"), ("test_tanh_example", "pass")]
    assert dict(parse_qsl(output.route.partition("?")[2])) == {"cases_total": "6", "next_case": "test_ceil"}
    assert "deadline of 60 s. Its run is partial, with 3 of 6 cases: 2 pass, 1 fail." in log


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("ops", "is_overdue"), [(["Ceil"], True), (["Abs", "Ceil"], False)], ids=["nothing finished", "cancelled"]
)
def test_any_other_stopped_job_hands_in_nothing(stopped_in_ceil, ops, is_overdue):
    with pytest.raises(Stopped):
        stopped_in_ceil(ops, is_overdue=is_overdue)


@pytest.mark.thorough
def test_timing_resumes_at_the_smallest_size_of_an_op():
    names = ["Abs.float32.2^12", "Exp.float32.2^12", "Exp.float32.2^20"]
    order = Order("reference", "timing", cases=names, first_case="Exp.float32.2^20")
    judged = []
    report = measure(order, lambda done, total: None, threading.Event(), judged.append)
    assert [result.case for result in judged] == [*names[1:], names[0]]
    assert [result.case for result in report.results] == names
