"""Has a request repeated in several processes for each thread count."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from runners.cases.case import Verdict
from runners.checks.determinism.repeating import RepeatRequest, Repeats
from runners.sandbox.pool import SandboxPool

PROCESSES = 2  # for each thread count


def replies_to(request: RepeatRequest, pool: SandboxPool) -> Iterator[tuple[int | None, Repeats | Verdict]]:
    """Yields each process's thread count and reply, by rising thread count.

    Threads race only if they have cores to run on, so the processes take turns unless the pool knows better.
    """
    for threads in pool.thread_counts:
        sandboxes = [pool.sandbox(threads, number) for number in range(PROCESSES)]
        if pool.may_run_side_by_side(threads):
            with ThreadPoolExecutor(PROCESSES) as executor:
                futures = [executor.submit(sandbox.answer, request) for sandbox in sandboxes]
            for future in futures:
                yield threads, future.result()
        else:
            for sandbox in sandboxes:
                yield threads, sandbox.answer(request)
