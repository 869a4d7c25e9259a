"""Runs a function under `torch.compile`, with nothing left from an earlier one."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from runners.backends.torch_calls.running import Function


@contextmanager
def compiled(function: Function, compiler: str | None) -> Iterator[Function]:
    """Gives the function under the compiler, or itself without one. Make the first call inside the block."""
    if compiler is None:
        yield function
        return
    from torch._inductor.utils import fresh_cache  # late: it takes seconds

    def whole(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    torch._dynamo.reset()
    torch._dynamo.utils.counters.clear()
    with (
        tempfile.TemporaryDirectory(prefix="opmatrix-", ignore_cleanup_errors=True) as folder,
        fresh_cache(dir=folder, delete=False),
        torch._dynamo.config.patch(suppress_errors=False),  # or a failure would run eagerly, and pass
        torch._inductor.config.patch(
            compile_threads=1, fx_graph_remote_cache=False, autotune_remote_cache=False
        ),
        torch._functorch.config.patch(enable_autograd_cache=False, enable_remote_autograd_cache=False),
    ):
        # With `fullgraph`, a graph break raises an error.
        yield torch.compile(whole, backend=compiler, fullgraph=True, dynamic=False)


def has_compiled_a_graph() -> bool:
    """True if the last `compiled` block reached the compiler. A call that does nothing never does."""
    return bool(torch._dynamo.utils.counters["stats"]["unique_graphs"])
