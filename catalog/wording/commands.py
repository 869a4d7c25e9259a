"""The commands that try one case again."""

import shlex

from runners.backends import KERNELS_PREFIX, MODULE_PREFIX
from runners.documents import BackendInfo
from runners.suites import DEFAULT_SUITE, MODEL_SUITE


def run_command(backend: BackendInfo, suite: str, case: str) -> str | None:
    """Returns the command that runs one case again, or None if our runner did not make the report."""
    return _command(backend, suite, "run", f"--case={case}", *_name_flag(backend))


def upload_command(backend: BackendInfo, suite: str, *flags: str) -> str:
    """Returns the command that measures part of a suite for the backend's column.

    BACKEND stands for a backend that our runner never ran.
    """
    if not backend.runner or backend.runner.startswith("-"):
        words = ["opmatrix", "run", "BACKEND", f"--name={backend.slug}", f"--suite={suite}"]
        return shlex.join([*words, *_model_flag(suite), *flags, "--upload"])
    return f"{_command(backend, suite, 'run', *_name_flag(backend))} {shlex.join([*flags, '--upload'])}"


def _name_flag(backend: BackendInfo) -> list[str]:
    # The options include the adapter's own defaults, which would otherwise make another slug.
    is_named = backend.options or (backend.runner or "").startswith((MODULE_PREFIX, KERNELS_PREFIX))
    return [f"--name={backend.slug}"] if is_named else []


def _model_flag(suite: str) -> list[str]:
    """Returns a placeholder for the model, since the server does not know which one a case came from."""
    return ["--model", "FILE"] if suite == MODEL_SUITE else []


def reproduce_command(backend: BackendInfo, suite: str, case: str) -> str | None:
    """Returns the command that writes the files for a bug report."""
    return None if case.startswith("-") else _command(backend, suite, "reproduce", case)


def _command(backend: BackendInfo, suite: str, verb: str, *words: str) -> str | None:
    """Returns a command of the runner, or None for a report that our runner did not make."""
    if not backend.runner or backend.runner.startswith("-"):
        return None
    suite_flag = [] if suite == DEFAULT_SUITE else [f"--suite={suite}"]
    options = [f"--option={key}={value}" for key, value in backend.options.items()]
    return shlex.join(["opmatrix", verb, backend.runner, *words, *suite_flag, *options, *_model_flag(suite)])
