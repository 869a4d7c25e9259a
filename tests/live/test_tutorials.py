"""Follows each tutorial as a reader would, with the commands and files that its page shows.

A block marked `sh` is run. In one marked `console`, each line that starts with `$ ` is run, and its output
is compared with the lines below it. A `python` block is added to the last file that the text above it names,
and a `diff` block replaces a line of that file.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, environment, opmatrix, require_backend

pytestmark = pytest.mark.thorough

ADDRESS_IN_THE_MANUAL = "http://127.0.0.1:8000"
END_OF_OUTPUT = "The command ended with"
PROGRESS = re.compile(r"^(.*\[[#-]{30}\].*|Making the cases…|Running stretches of nodes.*)\n", re.MULTILINE)
CI_VARIABLE = re.compile(r"CI$|CI_|GITHUB_|GITLAB_|JENKINS_|BUILD|CIRCLE|SYSTEM_|CHANGE_")


class Terminal:
    """One bash for a whole tutorial, so that its folder, its variables and `$?` carry over."""

    def __init__(self, folder, **variables):
        variables = environment(PYTHONUNBUFFERED=1, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, **variables)
        self.bash = subprocess.Popen(
            ["bash"],
            cwd=folder,
            env={name: value for name, value in variables.items() if not CI_VARIABLE.match(name)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        self.status = 0

    def run(self, command):
        """Returns what the command printed, and keeps its exit status."""
        script = f'(exit {self.status}); {{ {command}\n}} < /dev/null; echo "{END_OF_OUTPUT} $?"'
        print(script, file=self.bash.stdin, flush=True)
        output = ""
        for line in self.bash.stdout:
            text, ended, status = line.partition(END_OF_OUTPUT)
            output += text
            if ended:
                self.status = int(status)
                return output
        raise AssertionError(f"bash ended at: {command}\n{output}")

    def file_named_last(self, text):
        name = re.findall(r"`(\w+\.py)`", text)[-1]
        return Path(self.run("pwd").strip()) / name


def without_what_varies(output):
    """Evens out times, ports, run numbers, line breaks, and the last digits of floats."""
    output = PROGRESS.sub("", output)
    output = re.sub(r"[\d.]+ m?s\b", "TIME", output)
    output = re.sub(r"127\.0\.0\.1:\d+", "SERVER", output)
    output = re.sub(r"/runs/\d+/", "/runs/ID/", output)
    output = re.sub(r"(\d\.\d{4})\d+", r"\1", output)
    return " ".join(output.split())


def is_shown_by(shown, output):
    """True if the page's text is the whole output, where `…` stands for any text."""
    parts = [re.escape(part.strip()) for part in without_what_varies(shown).split("…")]
    return re.fullmatch(".*".join(parts), without_what_varies(output)) is not None


def follow_block(terminal, language, block, text_above):
    if language == "sh":
        for command in block.splitlines():
            output = terminal.run(command)
            assert terminal.status == 0, f"$ {command}\n{output}"
    elif language == "console":
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, shown = step.partition("\n")
            output = terminal.run(command)
            assert is_shown_by(shown, output), f"$ {command}\n{output}\nThe page shows:\n{shown}"
    elif language == "python":
        with terminal.file_named_last(text_above).open("a") as file:
            file.write(block)
    else:
        assert language == "diff"
        old, new = (line[1:] for line in block.splitlines())
        file = terminal.file_named_last(text_above)
        assert file.read_text().count(old) == 1, old
        file.write_text(file.read_text().replace(old, new))


def follow(name, server, checkout):
    (checkout / "examples").symlink_to(ROOT / "examples")
    (checkout / ".venv").symlink_to(sys.prefix)
    page = (ROOT / "docs/tutorials" / name).read_text().replace(ADDRESS_IN_THE_MANUAL, server.url)
    blocks = re.findall(r"(.*?)^```(\w*)\n(.*?)^```$", page, re.DOTALL | re.MULTILINE)
    assert blocks
    terminal = Terminal(checkout, no_proxy="127.0.0.1", **server.variables)
    with terminal.bash:
        for text_above, language, block in blocks:
            follow_block(terminal, language, block, text_above)


def test_the_tutorial_for_a_runtime_works_as_written(server, tmp_path):
    follow("runtime.md", server, tmp_path)


def test_the_tutorial_for_kernels_works_as_written(server, tmp_path):
    follow("kernels.md", server, tmp_path)


def test_the_tutorial_for_a_model_works_as_written(server, tmp_path):
    # A reader's server has whole sweeps. These are the parts that the page's output rests on.
    ops = [f"--op={op}" for op in ("Add", "Gather", "Transpose", "MatMul")]
    types = {"onnxruntime-cpu": [], "openvino-cpu": ["--dtype=float32", "--dtype=int32", "--dtype=int64"]}
    for backend, flags in types.items():
        require_backend(backend)
        swept = opmatrix("run", backend, "--suite=sweep", *ops, *flags, "--upload", **server.client_variables)
        assert swept.returncode == 0, swept.stderr
    follow("model.md", server, tmp_path)


@pytest.mark.parametrize(
    ("output", "matches"),
    [
        ("toy on EPYC\n3 cases in 9.5 s: 3 pass\n", True),
        ("toy on EPYC\n3 cases in 1.0 s: 2 pass\n", False),
        ("toy on EPYC\n3 cases in 1.0 s: 3 pass\nA line that the page lacks\n", False),
    ],
)
def test_only_what_varies_may_differ_from_the_page(output, matches):
    assert is_shown_by("toy on …\n3 cases in 1.0 s: 3 pass\n", output) == matches
