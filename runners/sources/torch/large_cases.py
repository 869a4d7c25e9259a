"""The cases of PyTorch's ops in `determinism` and `timing`."""

import math
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import structs

from runners.backends.torch_calls.forms import Expression
from runners.cases.case import Case
from runners.cases.expected import ANY_VALUES, Expected, Near, Within
from runners.cases.trial import Trial
from runners.cases.values import Array, Value
from runners.contracts.costs import YARDSTICK_OP
from runners.documents import TORCH_DOMAIN
from runners.sandbox.sandbox import Sandbox
from runners.sources.torch.cases import OP_VERSION
from runners.sources.torch.recipes import COMMON, NONDETERMINISTIC, Accuracy, Recipe, TensorMaker
from runners.sources.torch.requests import PreciseRequest

_DTYPE = "float32"
_REPEATED = {
    f"{recipe.op}.{_DTYPE}.large.{recipe.form}".removesuffix(".large"): recipe
    for recipe in [*COMMON, *NONDETERMINISTIC]
}
_TIMED = {recipe.op: recipe for recipe in reversed([*COMMON, *NONDETERMINISTIC])}  # each op's first
_PRODUCTS = ("mm", "matmul", "addmm", "bmm", "nn.functional.linear")


def determinism_cases() -> Iterator[Case]:
    for name, recipe in _REPEATED.items():
        yield Case(name=name, op=recipe.op, domain=TORCH_DOMAIN, version=OP_VERSION, dtype=_DTYPE)


def timing_cases(powers: Sequence[int]) -> Iterator[Case]:
    for op in _TIMED:
        for power in powers:
            yield Case(
                name=f"{op}.{_DTYPE}.2^{power}",
                op=op,
                domain=TORCH_DOMAIN,
                version=OP_VERSION,
                dtype=_DTYPE,
                accompanies_any_op=op == YARDSTICK_OP,
            )


def size_of(timed: Case) -> int:
    return int(2 ** int(timed.name.rpartition("^")[2]))


@dataclass(frozen=True)
class LargeTrial(Trial):
    """A trial of one of PyTorch's ops on large inputs."""

    op: str = ""

    @property
    def flops(self) -> int | None:
        if self.op not in _PRODUCTS:
            return None
        factor = np.asarray(self.inputs[0])
        return int(2 * factor.size * factor.shape[-1])


@dataclass(frozen=True)
class LargeCase:
    """A recipe that can be made at any size. A child computes its expected outputs, on the CPU in float64."""

    sandbox: Sandbox
    recipe: Recipe
    is_stress: bool

    @classmethod
    def repeated(cls, sandbox: Sandbox, case: Case) -> "LargeCase":
        recipe = _REPEATED[case.name]
        return cls(sandbox, recipe, is_stress=recipe in NONDETERMINISTIC)

    @classmethod
    def timed(cls, sandbox: Sandbox, case: Case) -> "LargeCase":
        return cls(sandbox, _TIMED[case.op or ""]._replace(is_gradient=False), is_stress=False)

    @property
    def may_be_product(self) -> bool:
        return self.recipe.op in _PRODUCTS

    def trial(self, size: int) -> Trial:
        recipe = self.recipe
        expression = Expression(recipe.source, recipe.is_gradient)
        inputs = recipe.inputs(TensorMaker(size, is_stress=self.is_stress))
        expected = [
            Within(values, ANY_VALUES)
            if place == recipe.open_output
            else _expected(values, recipe.accuracy, size)
            for place, values in enumerate(self.sandbox.prepare(PreciseRequest(expression, inputs)))
        ]
        given: list[Value] = list(inputs)
        return LargeTrial(expression, given, expected, op=recipe.op)

    def as_tried(self, case: Case, trial: Trial) -> Case:
        return structs.replace(case, payload=pickle.dumps(trial))


def _expected(values: Array, accuracy: Accuracy, size: int) -> Expected:
    if values.dtype != np.float64:
        return values
    if accuracy == "elementwise":
        return Near(values, np.dtype(_DTYPE), ulps=32, scale=1)
    # Rounding errors add up like a random walk, and the terms that cancel may be as large as the largest sum.
    ulps = 128 if accuracy == "short" else max(4 * math.isqrt(size), 1024)
    return Near(values, np.dtype(_DTYPE), ulps, scale=float(np.abs(values).max()))
