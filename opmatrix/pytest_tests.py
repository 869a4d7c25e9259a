"""Turns a backend into pytest tests."""

import atexit
import shlex
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import pytest
from msgspec import structs

from runners.backends import KERNELS_PREFIX
from runners.backends.kernels.library import KernelSet
from runners.cases.case import Case, Verdict, Wanted
from runners.contracts.breaches import broken_by_repeats
from runners.documents import FAILURES
from runners.errors import CannotDo
from runners.sandbox.device_lock import holding
from runners.sandbox.places import places_of
from runners.sandbox.pool import SandboxPool
from runners.sandbox.process import Limits
from runners.sandbox.protocol import Setup
from runners.suites import DEFAULT_SUITE, DETERMINISM_SUITE
from runners.suites.kernels import open_suite

_FAILURES_SHOWN = 5


def parametrised_test(backend: KernelSet, *, determinism: bool) -> Callable[..., None]:
    """Returns the test that `Backend.pytest` describes."""
    runner = _CaseRunner(backend, [DEFAULT_SUITE, DETERMINISM_SUITE] if determinism else [DEFAULT_SUITE])
    pairs = [(op.name, dtype) for op in backend.domain.ops.values() for dtype in op.dtypes]

    @pytest.mark.parametrize(("op", "dtype"), pairs)
    def test_op(op: str, dtype: str) -> None:
        if (op, dtype) not in backend.kernels:
            pytest.skip(f"{backend.name} has no kernel for it.")
        try:
            judged = list(runner.judge(op, dtype))
        except CannotDo as problem:
            raise pytest.fail.Exception(str(problem), pytrace=False) from None
        observed = [verdict.determinism for _, _, verdict in judged if verdict.determinism]
        broken = list(broken_by_repeats(observed, {op: backend.domain.ops[op].contract}))
        if problems := [*runner.failures(judged), *broken]:
            pytest.fail("\n".join(problems), pytrace=False)
        if not any(verdict.outcome == "pass" for _, _, verdict in judged):
            pytest.skip(f"No case ran. {judged[0][2].message}")

    return test_op


class _CaseRunner:
    """Runs the cases of one backend's tests. They share its child processes, which are slow to start."""

    def __init__(self, backend: KernelSet, suites: Sequence[str]) -> None:
        self._backend = backend
        self._suites = suites

    def judge(self, op: str, dtype: str) -> Iterator[tuple[str, Case, Verdict]]:
        """Runs the op's cases in this type, and yields each with its suite and its verdict."""
        pool = self._pool
        wanted = Wanted([op])
        with holding(*self._places, alone=False, keep_waiting=lambda: None):
            for name in self._suites:
                suite = open_suite(name, pool.main, wanted)
                for case in suite.cases(wanted):
                    if case.dtype == dtype:
                        yield name, case, structs.replace(suite.examine(pool, case), as_tried=None)

    def failures(self, judged: Sequence[tuple[str, Case, Verdict]]) -> list[str]:
        """Returns lines about the first failing cases, and the command that reproduces one."""
        failed = [(suite, case, verdict) for suite, case, verdict in judged if verdict.outcome in FAILURES]
        if not failed:
            return []
        suite, first, _ = failed[0]
        command = ["opmatrix", "reproduce", self._pool.main.setup.backend, first.name, f"--suite={suite}"]
        return [
            f"{len(failed)} of {len(judged)} cases failed.",
            *(
                f"{verdict.outcome}: {case.name}\n  {verdict.message}"
                for _, case, verdict in failed[:_FAILURES_SHOWN]
            ),
            shlex.join(command),
        ]

    @cached_property
    def _pool(self) -> SandboxPool:
        pool = SandboxPool(_setup_for(self._backend), Limits(), threading.Event())
        atexit.register(pool.close)
        pool.main.start()
        return pool

    @cached_property
    def _places(self) -> list[str]:
        return places_of(self._pool.main.setup.backend, {}, self._pool.main.ready.device)


def _setup_for(backend: KernelSet) -> Setup:
    """Tells a child to import the backend from the first module to have finished loading that holds it."""
    for module in list(sys.modules.values()):
        members = getattr(module, "__dict__", {})
        name = next((name for name, value in list(members.items()) if value is backend), None)
        if name and str(members.get("__file__")).endswith(".py"):
            # By its file, since pytest may have imported it from a folder that is not on the path.
            return Setup(f"{KERNELS_PREFIX}{members['__file__']}:{name}", python_path=tuple(sys.path))
    raise CannotDo(
        f"{backend.line}: assign the backend to a name in its module, so that a sandbox can import it."
    )
