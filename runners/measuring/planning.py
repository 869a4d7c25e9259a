"""From what was asked for to a suite, its cases, and the devices that they will keep busy."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from runners.backends import KERNEL_CALL, ONNX_MODEL, TORCH_CALL, adapter_for, may_use_a_gpu
from runners.cases.case import Case, Wanted, require_known
from runners.contracts.contract import Contract
from runners.documents import DEFAULT_DOMAIN, TORCH_DOMAIN
from runners.errors import CannotDo
from runners.sandbox.places import CPU, places_of
from runners.sandbox.process import Limits, Stopped
from runners.sandbox.protocol import Setup
from runners.sandbox.sandbox import Sandbox
from runners.sources.torch.requests import DATABASE, KeysRequest
from runners.suites import (
    DEFAULT_SUITE,
    DETERMINISM_SUITE,
    HUNTING_SUITES,
    MODEL_SUITE,
    OPINFO_SUITE,
    TIMING_SUITE,
    suite_named,
    suites_of,
)
from runners.suites.base import Suite

if TYPE_CHECKING:
    from runners.real_models.inputs import InputChoice

_CASES_BETWEEN_SIGNS_OF_LIFE = 500  # while they are generated, so that a cancelled job stops


@dataclass(frozen=True)
class Hunt:
    """A search for failures among new random cases, for a time, in place of the suite's usual cases."""

    seed: int
    seconds: float


@dataclass(frozen=True)
class ModelOrder:
    """The model whose nodes the suite `model` measures."""

    file: Path
    inputs: "InputChoice"


@dataclass(frozen=True)
class Order:
    """All that is asked of one run: the backend, the suite, which of its cases, and under what limits.

    A command makes one from its flags, and a worker from the `JobOrder` that the server sent.
    """

    backend: str
    suite: str = DEFAULT_SUITE
    ops: Sequence[str] = ()
    cases: Sequence[str] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    slug: str | None = None
    shard: int = 1
    shards: int = 1
    limits: Limits = field(default_factory=Limits)
    processes: int | None = None
    first_case: str = ""  # where to begin; the cases before it come last
    hunt: Hunt | None = None
    corpus: Path | None = None
    model: ModelOrder | None = None
    dtypes: Sequence[str] = ()

    @property
    def setup(self) -> Setup:
        """How a child starts the backend for this suite."""
        usual = adapter_for(self.backend).when_timed if self.suite == TIMING_SUITE else {}
        if self.suite != OPINFO_SUITE:
            return Setup(self.backend, {**usual, **self.options})
        # Its samples are tiny, and the idle threads of one child would spin on the cores of the others.
        threads = None if "threads" in self.options else 1
        return Setup(self.backend, dict(self.options), threads, preload=(DATABASE,))


@dataclass(frozen=True)
class RunPlan:
    """An order, with its suite opened and the devices that it will keep busy."""

    order: Order
    suite: Suite
    places: Sequence[str]
    domain: str = DEFAULT_DOMAIN
    contracts: Mapping[str, Contract] = field(default_factory=dict)  # by op. ONNX's are on the server


def plan_run(order: Order, stop: threading.Event) -> RunPlan:
    """Checks the order, and opens its suite. Starts the backend only to ask for its device or its ops."""
    _check_suite(order)
    if order.hunt or order.corpus:
        _check_hunting(order)
    with Sandbox(order.setup, order.limits, stop) as sandbox:
        places = [CPU]
        if may_use_a_gpu(order.backend, order.options):
            places = places_of(order.backend, order.options, sandbox.start().device)
        if order.model:
            from runners.suites.model import ModelSuite  # late: it loads NumPy and ONNX

            of_model = ModelSuite(order.model.file, order.model.inputs, order.setup, order.limits, stop)
            return RunPlan(order, of_model, places)
        programs = adapter_for(order.backend).programs
        if TORCH_CALL in programs and order.suite in (OPINFO_SUITE, DETERMINISM_SUITE, TIMING_SUITE):
            return _plan_for_torch(order, sandbox, places)
        if KERNEL_CALL not in programs:
            return RunPlan(order, suite_named(order.suite), places)
        from runners.suites.kernels import open_suite  # late: it loads NumPy

        suite = open_suite(order.suite, sandbox, Wanted(order.ops, order.cases))
    domain = suite.source.domain
    return RunPlan(order, suite, places, domain.name, {name: op.contract for name, op in domain.ops.items()})


def _plan_for_torch(order: Order, sandbox: Sandbox, places: Sequence[str]) -> RunPlan:
    """Plans `opinfo`, `determinism` or `timing` on one of PyTorch's backends."""
    # Late: they load NumPy.
    from runners.suites.opinfo import OpInfoSuite
    from runners.suites.torch_large import LargeTorchSuite

    if order.suite == OPINFO_SUITE:
        _ = sandbox.ready  # a backend that cannot start must end the run
        return RunPlan(order, OpInfoSuite(sandbox.prepare(KeysRequest()), order.setup), places, TORCH_DOMAIN)
    with_onnx = ONNX_MODEL in adapter_for(order.backend).programs
    suite = LargeTorchSuite(order.suite, order.setup, with_onnx)
    return RunPlan(order, suite, places, DEFAULT_DOMAIN if with_onnx else TORCH_DOMAIN)


def _check_suite(order: Order) -> None:
    """Raises CannotDo unless the backend has the order's suite."""
    suites = suites_of(order.backend)
    if ONNX_MODEL in adapter_for(order.backend).programs:
        suites.append(MODEL_SUITE)
    if order.suite not in suites:
        raise CannotDo(f"{order.backend} has no suite named {order.suite!r}. Choose {', '.join(suites)}.")
    if (order.suite == MODEL_SUITE) != bool(order.model):
        raise CannotDo("--suite model and --model FILE go together.")


def _check_hunting(order: Order) -> None:
    """Raises CannotDo if the order has a flag that does not go with a hunt or a corpus."""
    if order.suite not in HUNTING_SUITES:
        raise CannotDo(f"Only {' and '.join(HUNTING_SUITES)} take --seed, --budget and --corpus.")
    if order.shards > 1:
        raise CannotDo("A hunt or a corpus cannot be sharded. Give each host a --seed of its own.")
    if order.dtypes:
        raise CannotDo("A hunt or a corpus takes no --dtype.")
    if order.hunt and order.cases:
        raise CannotDo("A hunt draws new cases, so it takes no --case. A hunted case needs no --seed.")


def select_cases(
    plan: RunPlan,
    on_progress: Callable[[int, int], None],
    stop: threading.Event,
    *,
    on_gpu: bool,
    kept: Sequence[Case] = (),
) -> list[Case]:
    """Returns the suite's cases that the order asks for, sorted by name.

    A `kept` case may be asked for by name, although the suite no longer has it.
    """
    order = plan.order
    cases = []
    for case in plan.suite.cases(Wanted(order.ops, order.cases, on_gpu)):
        cases.append(case)
        if len(cases) % _CASES_BETWEEN_SIGNS_OF_LIFE == 0:
            on_progress(len(cases), 0)
            if stop.is_set():
                raise Stopped
    require_known(order.suite, "for op", order.ops, {op for case in cases for op in case.ops})
    require_known(order.suite, "named", order.cases, {case.name for case in (*cases, *kept)})
    if order.ops or order.cases:
        cases = [case for case in cases if is_wanted(case, order)]
    if order.dtypes:
        require_known(order.suite, "in the type", order.dtypes, {case.dtype or "" for case in cases})
        cases = [case for case in cases if case.dtype in order.dtypes or case.accompanies_any_op]
    if order.shards > len(cases) + len(kept):
        raise CannotDo(f"{len(cases)} cases cannot fill {order.shards} shards.")
    # By name, so that shards made on different hosts divide the suite the same way.
    return sorted(cases, key=lambda case: case.name)[order.shard - 1 :: order.shards]


def is_wanted(case: Case, order: Order) -> bool:
    """True if the order's ops or case names pick this case."""
    if order.ops and case.accompanies_any_op:
        return True
    return any(op in order.ops for op in case.ops) or case.name in order.cases
