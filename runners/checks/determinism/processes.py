"""Has a request repeated in several processes for each thread count, at once where that hides no race."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from runners.cases.case import Verdict
from runners.checks.determinism.repeating import RepeatRequest, Repeats
from runners.sandbox.pool import SandboxPool

PROCESSES = 2  # for each thread count


class ProcessAnswer(NamedTuple):
    """What one process gave."""

    threads: int | None
    reply: Repeats | Verdict


def answers_to(request: RepeatRequest, pool: SandboxPool, *, seems_serial: bool) -> list[ProcessAnswer]:
    """Returns the processes' answers, by rising thread count. A verdict is the last of them.

    Threads race only if they have cores to run on, so a process with several threads at work runs alone.
    `seems_serial` says that an earlier run of the program kept only one thread busy.
    """
    processes = [(threads, number) for threads in pool.thread_counts for number in range(PROCESSES)]
    sharing = []
    if pool.most_at_once > 1:
        sharing = [(threads, number) for threads, number in processes if threads == 1 or seems_serial]
    with ThreadPoolExecutor(pool.most_at_once) as executor:
        started = {process: executor.submit(pool.sandbox(*process).answer, request) for process in sharing}

    answers = []
    for threads, number in processes:
        needs_the_cores = True
        if (threads, number) in started:
            reply = started[threads, number].result()
            answers.append(ProcessAnswer(threads, reply))
            needs_the_cores = isinstance(reply, Repeats) and threads != 1 and not reply.is_serial
        if needs_the_cores:
            answers.append(ProcessAnswer(threads, pool.sandbox(threads, number).answer(request)))
        if isinstance(answers[-1].reply, Verdict):
            break
    return answers
