"""Loads PyTorch's OpInfo database, and makes sure of the other private names that we use."""

import importlib
import pkgutil
import sys
import unittest
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import torch

from runners.common.user_code import in_words
from runners.errors import CannotDo

TRIED_VERSIONS = "2.9, 2.13 and 2.14"

_DATABASE = "torch.testing._internal.common_methods_invocations"
_NAMES = (
    f"{_DATABASE}:op_db",
    f"{_DATABASE}:wrapper_set_seed",
    "torch.testing._internal.common_device_type:onlyCUDA",
    "torch.utils._python_dispatch:TorchDispatchMode",
    "torch._decomp:decomposition_table",
    "torch._C:_dispatch_dump_table",
    "torch._C:_dispatch_has_backend_fallback",
    "torch._C:_dispatch_key_for_device",
    "torch._C:_parse_dispatch_key",
    "torch:ops.aten.neg.default._op_dk",
)
_OF_AN_ENTRY = (
    "name variant_test_name op ref inplace_variant sample_inputs_func supports_out decorators dtypesIf "
    "supported_dtypes supported_backward_dtypes promotes_int_to_float aten_name"
)


def load_database() -> list[Any]:
    """Returns OpInfo's entries. Raises CannotDo if a private name that we use has moved."""
    if not find_spec("expecttest"):  # it is wanted only as the base class of PyTorch's own tests
        sys.modules["expecttest"] = SimpleNamespace(TestCase=unittest.TestCase)  # type: ignore[assignment]
    try:
        for name in _NAMES:
            pkgutil.resolve_name(name)
        database: Any = importlib.import_module(_DATABASE)
        for attribute in _OF_AN_ENTRY.split():
            getattr(database.op_db[0], attribute)
    except Exception as error:
        raise CannotDo(
            f"Opmatrix cannot read the OpInfo database of PyTorch {torch.__version__}, whose private API "
            f"may have moved. It was tried with {TRIED_VERSIONS}. {in_words(error)}"
        ) from error
    database.wrapper_set_seed = without_a_seed
    return list(database.op_db)


def without_a_seed(op: Any, *args: Any, **kwargs: Any) -> Any:
    """Calls the op, in place of the database's own wrapper.

    That would give every call the same draws, and break a compiler's graph.
    """
    return op(*args, **kwargs)
