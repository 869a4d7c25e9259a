"""The child's part: runs one model several times, and sends back each distinct result."""

import hashlib
import pickle
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import ModelProto

from runners.backends.base import Backend, Value, narrow_floats_of
from runners.suites.attempt import NoOutputs, backend_at_work, emulation, plain_copy, watched_run
from runners.suites.base import Case, Verdict


@dataclass(frozen=True)
class Errand:
    model: ModelProto
    inputs: list[Value]
    repeats: int


@dataclass(frozen=True)
class Repeats:
    results: dict[bytes, list[Value]]  # by their bits' digest
    change: str | None  # to an input
    fastest: float  # seconds
    narrow_floats: tuple[str, ...]  # the backend's


def judge(backend: Backend, case: Case) -> Verdict:
    """Its `pass` says only that every repeat ran. The parent compares."""
    errand: Errand = pickle.loads(case.payload)
    results: dict[bytes, list[Value]] = {}
    changes, seconds = [], []
    try:
        with backend_at_work():
            loaded = backend.load(errand.model)
        for _ in range(errand.repeats):
            started = time.perf_counter()
            outputs, change = watched_run(loaded, errand.model, errand.inputs)
            seconds.append(time.perf_counter() - started)
            changes.append(change)
            plain = list(map(plain_copy, outputs))
            results.setdefault(_digest(plain), plain)
    except NoOutputs as ending:
        return ending.verdict
    change = next(filter(None, changes), None)
    evidence = pickle.dumps(Repeats(results, change, min(seconds), narrow_floats_of(backend)))
    return Verdict("pass", computed_as=emulation(loaded, case.dtype), evidence=evidence)


def _digest(value: Any) -> bytes:
    if isinstance(value, list | tuple):
        return hashlib.sha256(b"".join(map(_digest, value))).digest()
    array = np.asarray(value)
    return hashlib.sha256(f"{array.dtype}{array.shape}".encode() + array.tobytes()).digest()
