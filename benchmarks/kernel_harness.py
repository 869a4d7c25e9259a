"""The baseline of `benchmarks.kernel_speed`: a plain pytest file, with no sandbox and flat tolerances."""

import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from benchmarks.kernel_library import domain, fast

TOLERANCES = {"float16": 1e-2, "float32": 1e-3, "float64": 1e-9}
INPUTS: dict[str, list[Any]] = pickle.loads(Path(os.environ["KERNEL_INPUTS"]).read_bytes())  # by case


@pytest.mark.parametrize("case", INPUTS)
def test_case(case: str) -> None:
    op, dtype, *_ = case.split(".")
    actual = fast.kernels[op, dtype].function(*INPUTS[case])
    expected = domain.ops[op].reference(*(tensor.astype(np.float64) for tensor in INPUTS[case]))
    np.testing.assert_allclose(actual, expected, rtol=TOLERANCES[dtype], atol=TOLERANCES[dtype])


@pytest.mark.parametrize(("op", "dtype"), fast.kernels)
def test_pair(op: str, dtype: str) -> None:
    for case in INPUTS:
        if case.startswith(f"{op}.{dtype}."):
            test_case(case)
