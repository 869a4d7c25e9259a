import json
import threading

import pytest

from runners.errors import CannotDo
from runners.fleet.command import run_command
from runners.fleet.config import CommandEntry, read_config


def output_of(script, *words, format_name="junit"):
    entry = CommandEntry(
        backend="acme", suite="nightly", run=["sh", "-c", script, *words], format=format_name
    )
    log = []
    return run_command(entry, log.append, threading.Event()), "".join(log)


def test_results_come_from_standard_output_and_the_rest_is_log(monkeypatch):
    monkeypatch.setenv("OPMATRIX_TOKEN", "opm_secret")
    output, log = output_of('echo "<testsuite/>"; echo "token: $OPMATRIX_TOKEN" >&2')
    assert (output.content, log) == (b"<testsuite/>\n", "token: \n")
    assert output.route.startswith("imports/junit/?version=&backend=acme&suite=nightly&started_at=")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ('echo half > "$0"; kill -SEGV $$', "status 139"),
        ("true", "wrote no results"),
        ("nothing", "status 127"),
    ],
)
def test_a_command_that_breaks_makes_no_run(script, cause):
    with pytest.raises(CannotDo, match=cause):
        output_of(script, "{out}")


def test_a_commands_own_report_goes_to_the_jobs_column():
    output, _ = output_of(
        """echo '{"format": 1, "backend": {"slug": "other", "version": "3"}}'""", format_name="report"
    )
    assert json.loads(output.content)["backend"] == {"slug": "acme", "version": "3"}


def test_a_misspelt_setting_is_named(tmp_path):
    (tmp_path / "worker.toml").write_text('[[command]]\nbackend = "a"\nsuite = "s"\nrnu = ["x"]\n')
    with pytest.raises(CannotDo, match="unknown field `rnu`"):
        read_config(tmp_path / "worker.toml")
