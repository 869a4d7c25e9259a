"""The ways in which an op is called. Free of torch, which the parent never loads."""

from typing import Literal, NamedTuple, get_args

Form = Literal["given", "noncontiguous", "out", "inplace", "gradient"]
FORMS: tuple[Form, ...] = get_args(Form)


class Expression(NamedTuple):
    """The program of a large case."""

    source: str  # of a lambda, which may use `torch` and `F`
    is_gradient: bool = False  # with respect to its first input
