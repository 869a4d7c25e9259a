"""The suites that `opmatrix run` knows. Each is a module that follows `base.Suite`."""

import importlib
from typing import cast

from runners.errors import CannotDo
from runners.suites.base import Suite

DEFAULT_SUITE = "conformance"
SUITES = {"conformance": "runners.suites.conformance"}


def suite_named(name: str) -> Suite:
    if name not in SUITES:
        raise CannotDo(f"No suite is named {name!r}. Choose {', '.join(SUITES)}.")
    return cast(Suite, importlib.import_module(SUITES[name]))
