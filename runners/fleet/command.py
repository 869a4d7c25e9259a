"""Runs a backend that is a command line. Nothing that the server says becomes part of that line."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import msgspec

from runners.common.json_bytes import MAX_BYTES, BadDocument, parse_json, unzipped
from runners.common.processes import SECRETS
from runners.errors import CannotDo
from runners.fleet import guard
from runners.fleet.client import import_route
from runners.fleet.config import OUT, REPORT, CommandEntry
from runners.fleet.messages import MAX_LOG
from runners.fleet.outbox import REPORT_ROUTE, Output
from runners.sandbox.process import Stopped

_WATCH_SECONDS = 0.1
_VERSION_SECONDS = 60


def version_of(entry: CommandEntry) -> str:
    """Returns the first line that the entry's version command prints, or else its fixed version."""
    if not entry.version_command:
        return entry.version
    too_long = threading.Event()
    lines: list[str] = []
    timer = threading.Timer(_VERSION_SECONDS, too_long.set)
    timer.start()
    try:
        status = _run(entry.version_command, entry.folder, None, lines.append, too_long)
    except Stopped:
        raise CannotDo(f"The version command of {entry.backend} took over {_VERSION_SECONDS} s.") from None
    finally:
        timer.cancel()
    printed = "".join(lines).strip()
    if status or not printed:
        raise CannotDo(f"The version command of {entry.backend} exited with status {status}. {printed}")
    return "".join(filter(str.isprintable, printed.splitlines()[0]))[:200]


def run_command(entry: CommandEntry, write_log: Callable[[str], None], stop: threading.Event) -> Output:
    """Runs the entry's command, and returns its results with the route that takes their format."""
    version = version_of(entry)
    started_at = datetime.now(UTC).isoformat()
    with tempfile.TemporaryDirectory(prefix="opmatrix-") as folder:
        out = Path(folder, "output")
        words = [word.replace(OUT, str(out)) for word in entry.run]
        if words == entry.run:  # it names no file, so it prints its results
            with out.open("wb") as printed:
                status = _run(words, entry.folder, printed, write_log, stop)
        else:
            status = _run(words, entry.folder, None, write_log, stop)
        if status not in entry.exit_codes:  # its output may be cut short, and must not count as a whole run
            raise CannotDo(f"The command exited with status {status}.")
        if not (out.is_file() and 0 < out.stat().st_size <= MAX_BYTES):
            raise CannotDo(f"The command wrote no results, or more than {MAX_BYTES // 2**20} MiB.")
        content = out.read_bytes()
    if entry.format == REPORT:
        return Output(REPORT_ROUTE, _labelled_report(content, entry, version, started_at))
    ours = {"backend": entry.backend, "suite": entry.suite, "started_at": started_at}
    route = import_route(entry.format, {"version": version, **entry.parameters, **ours})
    return Output(route, _decompressed(content))


def _decompressed(content: bytes) -> bytes:
    try:
        return unzipped(content)
    except BadDocument as problem:
        raise CannotDo(f"The command's output will not do. {problem}") from problem


def _labelled_report(content: bytes, entry: CommandEntry, version: str, started_at: str) -> bytes:
    """Returns the command's report under the entry's slug and suite, and with a start time.

    By that time the server recognises the report if it has to be sent again.
    """
    try:
        report = parse_json(_decompressed(content))
        backend = {"version": version or None, **report.get("backend", {}), "slug": entry.backend}
    except (BadDocument, TypeError) as problem:
        raise CannotDo(f"The command's output is no report. {problem}") from problem
    ours = {"backend": backend, "suite": entry.suite, "started_at": started_at, "key": None}
    return msgspec.json.encode(report | ours)


def _run(
    words: Sequence[str],
    folder: str,
    results: IO[bytes] | None,
    write_log: Callable[[str], None],
    stop: threading.Event,
) -> int:
    """Runs a command under the guard, and returns its exit status. Setting `stop` kills it, and raises.

    `results` takes its standard output, which otherwise goes to the log.
    """
    ours, theirs = os.pipe()
    reader = threading.Thread(target=_copy_lines, args=(ours, write_log), daemon=True)
    reader.start()
    with (
        os.fdopen(theirs, "wb") as printed,
        subprocess.Popen(
            [sys.executable, "-I", guard.__file__, *words],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=results or printed,
            stderr=printed,
            env={name: value for name, value in os.environ.items() if name not in SECRETS},
            start_new_session=True,
        ) as process,
    ):
        printed.close()
        try:
            while process.poll() is None:
                if stop.wait(_WATCH_SECONDS):
                    raise Stopped
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        reader.join(1)  # a daemon that it started may hold the pipe open
        return process.returncode


def _copy_lines(descriptor: int, write_log: Callable[[str], None]) -> None:
    with os.fdopen(descriptor, errors="replace") as log:
        while line := log.readline(MAX_LOG):
            write_log(line)
