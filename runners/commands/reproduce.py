"""Run one case, and write its program, data and a script that needs only the backend."""

import argparse
import re
import statistics
import threading
from collections.abc import Iterator
from pathlib import Path

from runners.cases.case import Verdict
from runners.commands import flags
from runners.commands.model_flags import add_model_suite_flags, model_order
from runners.common.terminal import inert, say
from runners.documents import DEFAULT_DOMAIN
from runners.errors import CannotDo
from runners.measuring.corpus import kept_cases
from runners.measuring.judging import judge_in, open_pool
from runners.measuring.planning import Order, plan_run, select_cases
from runners.sandbox.process import Limits
from runners.suites import DEFAULT_SUITE, MODEL_SUITE, all_suites

_LONGEST_FOLDER = 200  # a file's name has at most 255 bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("backend", help="a name from the backends command, module:PACKAGE.MODULE or kernels:MODULE:NAME")
    add("case", help="as a report or a page names it")
    add("--suite", default=DEFAULT_SUITE, choices=[*all_suites(), MODEL_SUITE], help="default: %(default)s")
    add("--option", type=flags.option, action="append", default=[], metavar="K=V", help="as for run")
    add("--timeout", type=flags.amount, default=Limits().seconds, metavar="SECONDS", help="default: 60")
    add("--corpus", type=Path, metavar="DIR", help="take the case from this corpus, if it is kept there")
    add("--out", type=Path, metavar="FOLDER", help="default: named after the case")
    add_model_suite_flags(parser)


def execute(arguments: argparse.Namespace) -> None:
    from runners.measuring.reproduction import SCRIPT, write_reproduction  # late: it needs NumPy and ONNX

    order = Order(
        arguments.backend,
        arguments.suite,
        cases=[arguments.case],
        options=dict(arguments.option),
        limits=Limits(arguments.timeout),
        corpus=arguments.corpus,
        model=model_order(arguments),
    )
    stop = threading.Event()
    plan = plan_run(order, stop)
    (case,) = kept_cases(plan) or select_cases(plan, lambda done, total: None, stop, on_gpu=True)
    with open_pool(order, stop) as pool:
        ready = pool.main.start()
        try:
            verdict = judge_in(pool, plan.suite)(case)
        finally:
            stop.set()  # after Ctrl-C, a check's other threads must not start new children
    heading = f"{case.name} on {order.backend} {ready.version} ({ready.device.name}): {verdict.outcome}"
    story = inert("\n".join([heading, *_observations(verdict)])).strip()
    if verdict.outcome == "skipped" and not verdict.as_tried and plan.domain != DEFAULT_DOMAIN:
        raise CannotDo(f"There is nothing to write. {story}")
    folder = arguments.out or Path("reproduce-" + re.sub(r"[^\w.-]", "_", case.name)[:_LONGEST_FOLDER])
    write_reproduction(
        folder, plan.suite.exhibit(verdict.as_tried or case), order.backend, ready.options, story
    )
    say(f"{story}\nWritten to {folder}. Run it with: python {folder / SCRIPT}")


def _observations(verdict: Verdict) -> Iterator[str]:
    if verdict.message:
        yield verdict.message
    repeats = verdict.determinism
    if repeats and (repeats.detail or "") not in verdict.message:
        yield f"{repeats.observed_class}. {repeats.detail}"
    if timing := verdict.timing:
        doubt = " Other programs took the cores, so that may be far too slow." if timing.cpu_starved else ""
        yield f"A run took {statistics.median(timing.samples) * 1e6:,.1f} µs.{doubt}"
