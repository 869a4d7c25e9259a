"""A team's kernels for the ops of a domain."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from opmatrix.arguments import callers_line, check_choice, dtype_names, plain_str
from runners.backends.kernels.library import Kernel, KernelSet

Function = TypeVar("Function", bound=Callable[..., Any])


class Backend(KernelSet):
    """A set of kernels for a domain's ops, made by `Domain.backend`.

    An op or a type that it has no kernel for is unsupported.
    """

    def kernel(self, op: str, *, dtypes: Iterable[Any] | None = None) -> Callable[[Function], Function]:
        """Decorates the op's kernel for these types; by default, for all of the op's.

        It gets the backend's own arrays. It returns the results, or fills the `draw.output` buffers.
        """
        line = callers_line()
        if not isinstance(op, str):
            raise TypeError('Name the op, as in @backend.kernel("row_sum").')
        check_choice(f"an op of {self.domain.name}", op, self.domain.ops)
        known = self.domain.ops[op].dtypes
        names = known if dtypes is None else dtype_names(dtypes)
        for dtype in names:
            check_choice(f"a type of {op}", dtype, known)

        def register(function: Function) -> Function:
            if not callable(function):
                raise TypeError(
                    f"The kernel for {op} must be a function, and not a {type(function).__name__}."
                )
            for dtype in names:
                if other := self.kernels.get((op, dtype)):
                    raise ValueError(
                        f"{self.name} has a kernel for {op} in {dtype} already, at {other.line}."
                    )
                self.kernels[plain_str(op), dtype] = Kernel(function, line)
            return function

        return register

    def pytest(self, *, determinism: bool = True) -> Callable[..., None]:
        """Returns a pytest test with a parameter for each op and type that is defined so far.

        Assign it to a name like `test_ops`. It runs `conformance`, and `determinism` unless that is turned
        off, in a sandbox. It fails on a failing case or a broken contract.
        """
        from opmatrix.pytest_tests import parametrised_test  # late: only test runs have pytest

        return parametrised_test(self, determinism=determinism)
