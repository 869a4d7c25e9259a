import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from runners.backends.packing import element_type_of, pack, unpack
from runners.cases.comparison import compare
from runners.cases.expected import Tolerance, within

USUAL = Tolerance(1e-3, 1e-7)


def compared(expected, actual):
    return compare([within(expected, USUAL)], [actual]).problem


@given(st.data())
def test_it_agrees_with_numpy_on_floats(data):
    shape = data.draw(arrays.array_shapes(min_dims=0, min_side=0, max_side=3))
    expected = data.draw(arrays.arrays(np.float64, shape))
    factor = data.draw(
        arrays.arrays(np.float64, shape, elements=st.sampled_from([1, 1.0009, 1.0011, 0, -1, np.nan]))
    )
    with np.errstate(all="ignore"):
        actual = np.asarray(expected * factor)
        agrees = np.allclose(actual, expected, USUAL.relative, USUAL.absolute, equal_nan=True)
    assert (compared(expected, actual) is None) == agrees


@given(st.integers(-(2**63), 2**63 - 2))
def test_an_integer_that_is_off_by_one_is_wrong(number):
    expected, actual = (np.array([0, value], np.int64) for value in (number, number + 1))
    assert (
        compared(expected, actual)
        == f"Output 0 at [1]: expected {number}, got {number + 1} (1 of 2 elements differ)"
    )


@pytest.mark.parametrize(
    ("expected", "actual", "words"),
    [
        (np.float32([1, 2, 3]), np.float32([1.5, 9, 3]), "at [1]: expected 2.0, got 9.0 (2 of 3"),
        (np.float32([np.inf]), np.float32([-np.inf]), "expected inf, got -inf"),
        (np.float32([np.nan, 1]), np.float32([0, 1e9]), "at [0]: expected nan, got 0.0"),
        (np.array(True), np.array(False), "Output 0: expected True, got False"),
        (np.array(["a"], object), np.array(["A"]), "expected 'a', got 'A'"),
        (np.array(["1"], object), np.array([1], object), "expected '1', got 1"),
        (np.ones(1, ml_dtypes.bfloat16), np.ones(1, np.float16), "expected type bfloat16, got float16"),
        (np.ones(1, ml_dtypes.int4), np.zeros(1, ml_dtypes.int4), "expected 1, got 0"),
        (np.ones((0, 2)), np.ones((2, 0)), "expected shape [0, 2], got [2, 0]"),
        ([np.ones(1)], [], "expected a sequence of 1, got one of 0"),
        ([np.ones(1)], [np.zeros(1)], "Output 0, item 0 at [0]"),
        (None, np.ones(1), "expected no value, got a tensor"),
        (np.array(1.0), 1.0, "got a Python float"),
    ],
)
def test_it_names_what_is_wrong(expected, actual, words):
    assert words in compared(expected, actual)


@pytest.mark.parametrize(
    "actual", [np.array(["é"]), np.array(["é".encode()]), np.array(["é".encode()], object)]
)
def test_a_string_is_right_in_any_container(actual):
    assert compared(np.array(["é"], object), actual) is None


def test_narrow_types_are_packed_low_bits_first():
    values = np.array([1, -2, 3], ml_dtypes.int4)
    assert pack(values) == b"\xe1\x03"
    assert unpack(b"\xe1\x03", element_type_of(values), [3]).tolist() == [1, -2, 3]
