"""The part of a reproduction that makes one of PyTorch's own calls, and checks it."""

import statistics
import time
from pathlib import Path
from typing import Any

import torch

from runners.backends.torch_calls.calls import TorchCall, sent_to, widened
from runners.backends.torch_calls.comparing import (
    Distribution,
    Spec,
    are_equal,
    changed_inputs,
    draws_of,
    few_are_wrong,
    wrong_draws,
    wrong_spec,
    wrong_values,
)
from runners.backends.torch_calls.compiling import compiled
from runners.backends.torch_calls.dispatch import watched_for_fallbacks
from runners.backends.torch_calls.running import (
    CallProgram,
    Function,
    Tensors,
    misplaced,
    outputs_of,
    results_of,
)
from runners.backends.torch_calls.starting import import_modules, target_of
from runners.backends.torch_calls.unique import program_for
from runners.backends.torch_ops.settings import apply_settings

TIMED_SECONDS = 1


def checked_run(
    case: dict[str, Any], program: CallProgram, device: torch.device
) -> tuple[Tensors, str | None]:
    """Makes the call once. Returns the outputs, and what is wrong with them, if anything."""
    call = TorchCall(*case["call"])
    sent = sent_to(device, call)
    results = results_of(program, sent)
    outputs = outputs_of(results, sent, case["written"])
    if problem := misplaced(results, device):
        return outputs, problem
    if changed := [place for place in changed_inputs(call, sent) if place in case["unchanged"]]:
        return outputs, f"It changed its input {changed[0]}"
    specs = [Spec(*spec) for spec in case["specs"] or ()]
    problem = wrong_spec(specs, outputs) if specs else None
    if problem:
        return outputs, problem
    if case["expected"] is None:
        return outputs, None
    found = outputs
    if program.unique and program.form != "gradient":
        found = program.unique([widened(output) for output in outputs])
    allowed = case["allowed"]
    if few_are_wrong(case["expected"], allowed, found):
        allowed = case.get("allowed_for_few", allowed)
    return outputs, wrong_values(case["expected"], allowed, found)


def problem_of(case: dict[str, Any], program: CallProgram, device: torch.device) -> str | None:
    first, problem = checked_run(case, program, device)
    if case["distributions"] and not problem:
        draws = draws_of(lambda: checked_run(case, program, device)[0])
        problem = wrong_draws([Distribution(*expected) for expected in case["distributions"]], draws)
    for repeat in range(1, case.get("repeats", 1)):
        outputs, later_problem = checked_run(case, program, device)
        problem = problem or later_problem
        if problem:
            break
        if not all(map(are_equal, first, outputs)):
            return f"Run {repeat + 1} gave another result than the first."
    return problem


def print_time(program: CallProgram, call: TorchCall, device: torch.device) -> None:
    wait = torch.get_device_module(device).synchronize
    seconds: list[float] = []
    while sum(seconds) < TIMED_SECONDS:
        started = time.perf_counter()
        program.function(*call.args)
        wait()
        seconds.append(time.perf_counter() - started)
    print(f"A run takes {statistics.median(seconds) * 1e6:,.1f} µs.")


def main(function: Function, backend: str, options: dict[str, str]) -> int:
    import_modules(options.get("import", ""))
    apply_settings({name: options[name] for name in ("deterministic", "tf32", "threads") if name in options})
    device, compiler = target_of(backend, options)
    # Beside tensors, a sample may hold one of PyTorch's own objects.
    case = torch.load(Path(__file__).with_name("case.pt"), weights_only=False)
    call = TorchCall(*case["call"])
    with compiled(function, compiler) as ready:
        program = program_for(case["op"], ready, case["form"], call)
        problem = problem_of(case, program, device)
        if case.get("timed"):
            print_time(program, sent_to(device, call), device)
    if not (problem or compiler or device.type == "cpu"):
        watch = watched_for_fallbacks(program, sent_to(device, call), device.type)
        problem = f"The CPU does the work of {', '.join(watch.fallen_back)}." if watch.fallen_back else None
    print(problem or "Nothing is wrong.")
    return 1 if problem else 0
