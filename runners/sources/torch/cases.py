"""The cases of `opinfo`: an op, a variant, a type and a form."""

import re
from typing import NamedTuple

import msgspec

from runners.backends.torch_calls.forms import Form
from runners.cases.case import Case
from runners.documents import TORCH_DOMAIN

OP_VERSION = 1  # PyTorch's ops have no versions of their own
FORM_FEATURES: dict[Form, str] = {
    "noncontiguous": "noncontiguous inputs",
    "out": "an out= argument",
    "inplace": "an inplace call",
    "gradient": "a gradient",
}


class CaseKey(NamedTuple):
    """All that a child needs to make a case's samples."""

    op: str
    entry: str  # the op, with its variant after a dot
    dtype: str
    form: Form
    place: int = 0  # once it has been tried: which of its samples decided its verdict


def case_of(key: CaseKey) -> Case:
    is_given = key.form == "given"
    return Case(
        name=f"{key.entry}.{key.dtype}" if is_given else f"{key.entry}.{key.dtype}.{key.form}",
        op=key.op,
        domain=TORCH_DOMAIN,
        version=OP_VERSION,
        dtype=key.dtype,
        features=[] if is_given else [FORM_FEATURES[key.form]],
        payload=msgspec.msgpack.encode(key),
    )


def release_of(version: str) -> str:
    """Returns a version's three numbers: 2.13.0 for 2.13.0a0."""
    return ".".join(re.findall(r"\d+", version)[:3])


def key_of(case: Case) -> CaseKey:
    return msgspec.msgpack.decode(case.payload, type=CaseKey)
