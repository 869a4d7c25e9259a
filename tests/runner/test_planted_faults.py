import json
import os
import signal
import subprocess

import psutil
import pytest

from tests.support import OPMATRIX, ROOT, alive, by_case, environment, eventually, opmatrix

PLANTED = "module:tests.doubles.planted"
EXPECTED = {
    "test_abs": ("fail", "got 0.0"),
    "test_acos": ("fail", "expected type float32, got float64"),
    "test_acosh": ("fail", "expected shape [3, 4, 5], got [1, 3, 4, 5]"),
    "test_add": ("pass", ""),
    "test_asin": ("fail", "Expected 1 output(s), got 0"),
    "test_asinh": ("fail", "Expected 1 output(s), got 2"),
    "test_atan": ("unsupported", "no Atan here"),
    "test_atanh": ("crash", "died of SIGSEGV (Segmentation fault). Its last output:\nabout to fault"),
    "test_ceil": ("timeout", "No answer within 4 s"),
    "test_cos": ("crash", "Runaway allocation: ended after taking more than 0.25 GiB"),
    "test_cosh": ("error", "RuntimeError: kernel"),
    "test_div": ("pass", ""),
    "test_erf": ("crash", "exited with status 0"),
    "test_exp": ("fail", "Output 0 at [1, 2, 3]: expected 0."),
    "test_floor": ("fail", "got nan"),
    "test_identity": ("fail", "expected 4.0, got 0.0"),
    "test_log": ("fail", "expected a tensor, got a sequence"),
    "test_mish": ("error", "when its result was read"),
    "test_neg": ("pass", ""),
    "test_reciprocal": ("error", "TypeError: unsupported operand"),
    "test_round": ("unsupported", "NotImplementedError"),
    "test_sin": ("pass", ""),
    "test_sinh": ("pass", "alone, this case does not crash"),
    "test_softplus": ("error", "illegal memory access"),
    "test_softsign": ("pass", ""),
    "test_split_to_sequence_1": ("fail", "expected a sequence of 3, got one of 2"),
    "test_sqrt": ("error", "ran out of memory"),
    "test_tanh": ("pass", ""),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("planted")


@pytest.fixture(scope="module")
def finished(folder):
    cases = [f"--case={name}" for name in EXPECTED]
    limits = ["--timeout=4", "--memory=0.25"]
    variables = {"PLANTED_PID_FILE": folder / "pids", "OPMATRIX_TOKEN": "not for backends"}
    return opmatrix("run", PLANTED, *cases, *limits, "--out", folder / "report.json", **variables)


@pytest.fixture(scope="module")
def report(folder, finished):
    assert finished.returncode == 0, finished.stderr
    return json.loads((folder / "report.json").read_text())


@pytest.mark.parametrize("case", EXPECTED)
def test_each_fault_gets_exactly_its_outcome(report, case):
    outcome, words = EXPECTED[case]
    found = by_case(report)[case]
    assert found["outcome"] == outcome, found["message"]
    assert words in found["message"] if words else found["message"] == ""


def test_an_error_says_where_in_the_backend_it_arose(report):
    message = by_case(report)["test_reciprocal"]["message"]
    assert ", planted.py:" in message and "attempt.py" not in message


def test_the_report_describes_the_module(report):
    backend = report["backend"]
    assert (backend["slug"], backend["version"], backend["runner"]) == (
        "tests-doubles-planted",
        "0.7",
        PLANTED,
    )
    assert report["partial"] is True


def test_the_terminal_gets_a_summary_and_no_escape_codes(finished):
    assert "28 conformance cases" in finished.stdout
    assert "7 pass, 10 fail, 2 unsupported, 5 error, 3 crash, 1 timeout" in finished.stdout
    assert "faults explain 19 failing cases" in finished.stdout and "Atanh crashes" in finished.stdout
    assert "28/28" in finished.stderr
    assert "\x1b" not in finished.stdout


def test_a_hang_takes_what_it_started_with_it(folder, report):
    pids = [int(pid) for pid in (folder / "pids").read_text().split()]
    assert not alive(psutil.Process(pid) for pid in pids if psutil.pid_exists(pid))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_leaves_no_process_and_no_report(tmp_path, ending):
    pids, out = tmp_path / "pids", tmp_path / "report.json"
    command = [*OPMATRIX, "run", PLANTED, "--case=test_ceil", f"--out={out}"]
    with subprocess.Popen(command, cwd=ROOT, env=environment(PLANTED_PID_FILE=pids)) as run:
        eventually(pids.exists)
        family = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(ending)
    # The child, what it started, and its watchdog.
    assert (run.returncode, len(family), out.exists()) == (130, 3, False)
    eventually(lambda: not alive(family), seconds=5)


@pytest.mark.thorough
def test_a_run_under_nohup_outlives_a_hangup(tmp_path):
    pids = tmp_path / "pids"
    command = ["nohup", *OPMATRIX, "run", PLANTED, "--case=test_ceil"]
    variables = environment(PLANTED_PID_FILE=pids)
    with subprocess.Popen(command, cwd=ROOT, env=variables, stdout=subprocess.DEVNULL) as run:
        eventually(pids.exists)
        run.send_signal(signal.SIGHUP)
        with pytest.raises(subprocess.TimeoutExpired):
            run.wait(1)
        run.terminate()


@pytest.mark.parametrize("kill", [os.kill, pytest.param(os.killpg, marks=pytest.mark.thorough)])
def test_a_hung_child_and_what_it_started_end_with_a_killed_run(tmp_path, kill):
    pids = tmp_path / "pids"
    command = [*OPMATRIX, "run", PLANTED, "--case=test_ceil"]
    variables = environment(PLANTED_PID_FILE=pids)
    with subprocess.Popen(command, cwd=ROOT, env=variables, start_new_session=True) as run:
        eventually(pids.exists)
        family = psutil.Process(run.pid).children(recursive=True)
        kill(run.pid, signal.SIGKILL)
    try:
        assert len(family) == 3
        eventually(lambda: not alive(family), seconds=10)
    finally:
        for process in alive(family):
            process.kill()
