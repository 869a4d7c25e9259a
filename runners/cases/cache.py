"""Keeps generated cases on disk, because generating them takes longer than running them."""

import hashlib
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec

from runners.cases.case import Case
from runners.common.home import cache_folder

_RUNNER = Path(__file__).parents[1]
_GENERATING_LIBRARIES = ("onnx", "numpy", "ml_dtypes")
_CACHES_KEPT = 4  # of a suite: each environment has its own, and an upgrade orphans one


def cached_cases(suite: str, generate: Callable[[], Iterable[Case]]) -> Iterator[Case]:
    """Gives the cases that this same code and these libraries generated before, or else generates them."""
    path = cache_folder() / f"{suite}-{_fingerprint()}.msgpack"
    with suppress(OSError, msgspec.DecodeError):
        yield from msgspec.msgpack.decode(path.read_bytes(), type=list[Case])
        return
    cases = []
    for case in generate():
        cases.append(case)
        yield case
    with suppress(OSError):  # a read-only home costs time, not the run
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(msgspec.msgpack.encode(cases))
        Path(draft.name).replace(path)
        by_age = sorted(path.parent.glob(f"{suite}-*.msgpack"), key=lambda file: file.stat().st_mtime)
        for stale in by_age[:-_CACHES_KEPT]:
            stale.unlink()


def _fingerprint() -> str:
    """Returns the cache key: a digest of the runner's source and of the libraries that generate cases."""
    digest = hashlib.sha256()
    # All of the runner, since a list of the files that shape cases would fall behind their imports.
    for source in sorted(_RUNNER.rglob("*.py")):
        digest.update(source.read_bytes())
    # By installed file, not by version: importing these is slow, and nightly builds share a version.
    for library in _GENERATING_LIBRARIES:
        spec = find_spec(library)
        if spec and spec.origin:
            digest.update(f"{spec.origin} {Path(spec.origin).stat().st_ctime_ns}".encode())
    return digest.hexdigest()[:16]
