"""A team's own set of ops."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeVar

from opmatrix.arguments import (
    as_tuple,
    callers_line,
    check_choice,
    check_name,
    dtype_names,
    plain_str,
    ulps_by_dtype,
)
from opmatrix.backend import Backend
from runners.backends import BACKENDS
from runners.backends.arrays import HOOKS, has_hooks
from runners.backends.kernels.library import KernelOp, OpSet
from runners.cases.values import Array
from runners.checks.narrowing import NARROW_FLOATS
from runners.contracts.contract import CHOICES, READ_ONLY, Contract, CostHint, SideEffect
from runners.contracts.costs import COPY_CASE
from runners.documents import DEFAULT_DOMAIN, SLUG, SLUG_RULE, DeterminismClass
from runners.sources.kernels.draw import Draw

Reference = TypeVar("Reference", bound=Callable[..., Any])


class Arrays(Protocol):
    """Moves tensors between NumPy and a device. docs/kernels.md describes two more, optional hooks."""

    def to_device(self, array: Array, /) -> Any: ...

    def to_host(self, tensor: Any, /) -> Array: ...

    def wait(self) -> object:
        """Returns when the device has finished all that was queued."""


class Domain(OpSet):
    """A set of ops under a name such as "com.acme", each with a reference and a contract."""

    def __init__(self, name: str) -> None:
        if check_name("a domain", name) == DEFAULT_DOMAIN or "/" in name:
            raise ValueError(f"Give the domain a name of your own, such as com.acme, and not {name!r}.")
        super().__init__(plain_str(name))

    def op(
        self,
        *,
        inputs: Callable[[Draw], Sequence[Any]],
        dtypes: Iterable[Any] = ("float32",),
        determinism: DeterminismClass | None = None,
        side_effect: SideEffect | None = None,
        cost_hint: CostHint | None = None,
        writes: int | str | Iterable[int | str] = (),
        empty: bool = False,
        ulps: float | Mapping[Any, float] | None = None,
        name: str | None = None,
        category: str = "",
    ) -> Callable[[Reference], Reference]:
        """Decorates an op's reference, which is written in NumPy and gets its floats as float64.

        `inputs` draws the arguments. `writes` are those that a kernel may change, by position or by the
        name of the reference's parameter. `empty` adds cases with empty tensors. `ulps` replaces the
        tolerance that Opmatrix derives, in all types or by type. The op has the reference's name, unless
        `name` gives another.
        """
        line = callers_line()
        if not callable(inputs):
            raise TypeError("inputs must be a function, which gets a Draw and returns the arguments.")
        promises = {"determinism": determinism, "side_effect": side_effect, "cost_hint": cost_hint}
        given: dict[str, Any] = {
            field: plain_str(word) for field, word in promises.items() if word is not None
        }
        for field, promise in given.items():
            check_choice(f"a {field}", promise, CHOICES[field])
        written = as_tuple(writes)
        op_dtypes = dtype_names(dtypes)
        if written and side_effect in READ_ONLY:
            raise ValueError(
                f'An op that is {side_effect} writes no argument. Say side_effect="WritesMemory".'
            )
        op_ulps = ulps_by_dtype(ulps, op_dtypes)

        def register(reference: Reference) -> Reference:
            op_name = check_name("an op", name or getattr(reference, "__name__", None))
            if op_name in ("<lambda>", COPY_CASE):
                raise ValueError(f"Give this op a name with name=, in place of {op_name}.")
            if op_name in self.ops:
                raise ValueError(
                    f"{self.name} has an op named {op_name} already, at {self.ops[op_name].line}."
                )
            self.ops[op_name] = KernelOp(
                name=op_name,
                reference=reference,
                inputs=inputs,
                dtypes=op_dtypes,
                contract=Contract(**given),
                writes=written,
                empty=empty,
                ulps=op_ulps,
                category=category,
                line=line,
            )
            return reference

        return register

    def backend(
        self,
        name: str,
        *,
        version: str = "",
        arrays: Literal["numpy", "torch"] | Arrays = "numpy",
        device: str = "cpu",
        narrow_floats: Iterable[str] = (),
    ) -> Backend:
        """Returns a new, empty set of kernels for these ops. `name` is its column.

        `arrays` says what its kernels get and return, and `device` where those live. `narrow_floats` are the
        types in which it may compute float32, such as "tfloat32".
        """
        if not (isinstance(name, str) and SLUG.fullmatch(name)):
            raise ValueError(f"{name!r} is no name for a backend: {SLUG_RULE}.")
        if name in BACKENDS:
            raise ValueError(f"{name} is the column of one of Opmatrix's own backends. Choose another name.")
        if isinstance(arrays, str):
            check_choice("a kind of arrays", arrays, ("numpy", "torch"))
        elif not has_hooks(arrays):
            raise TypeError(f'arrays must be "numpy", "torch", or an object with {", ".join(HOOKS)}.')
        device = check_name("a device", str(device))
        if device.lower() == "cpu":
            device = "cpu"
        if arrays == "numpy" and device != "cpu":
            raise ValueError(f"NumPy's arrays are on the cpu. For {device}, give arrays= too.")
        narrow = as_tuple(narrow_floats)
        for dtype in narrow:
            check_choice("a narrower float", dtype, NARROW_FLOATS)
        return Backend(
            name=plain_str(name),
            domain=self,
            version=str(version or ""),
            arrays=arrays,
            device=device,
            narrow_floats=tuple(map(plain_str, narrow)),
            line=callers_line(),
        )
