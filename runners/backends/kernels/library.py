"""A team's ops and kernels, as `opmatrix.Domain` collects them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from runners.contracts.contract import Contract

OP_VERSION = 1  # a team's ops have no others


@dataclass(frozen=True, kw_only=True)
class KernelOp:
    """One of a team's ops: its reference, its input function and its contract."""

    name: str
    reference: Callable[..., Any]
    inputs: Callable[[Any], Any]  # gets a Draw
    dtypes: tuple[str, ...]
    contract: Contract = field(default_factory=Contract)
    writes: tuple[int | str, ...] = ()
    empty: bool = False
    ulps: dict[str, float] = field(default_factory=dict)  # by type, where its author gives them
    category: str = ""
    line: str = ""  # where it is defined


@dataclass(frozen=True)
class Kernel:
    """A function that implements an op, and the line that defines it."""

    function: Callable[..., Any]
    line: str


@dataclass(eq=False)
class OpSet:
    """A team's domain."""

    name: str
    ops: dict[str, KernelOp] = field(default_factory=dict, repr=False)


@dataclass(eq=False, kw_only=True)
class KernelSet:
    """A team's backend: its kernels for one domain, and how tensors reach its device."""

    name: str
    domain: OpSet
    version: str
    arrays: Any
    device: str
    narrow_floats: tuple[str, ...]
    line: str
    kernels: dict[tuple[str, str], Kernel] = field(default_factory=dict, repr=False)  # by op and type
