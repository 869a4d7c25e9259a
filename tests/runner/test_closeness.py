"""When two values of a real model count as the same, above all beside a mask."""

import numpy as np
import pytest

from runners.real_models.closeness import agree_as_outputs, as_another_backend, difference, problem_with


@pytest.mark.parametrize("mask", [-1e9, 1e9, -3.4e38])
@pytest.mark.parametrize("largest", [0.5, 500, 2500, -2500])
def test_a_mask_hides_no_difference_whatever_the_size_of_the_others(mask, largest):
    trusted = np.float32([largest / 3, largest / 2, largest, mask, mask])
    assert not agree_as_outputs(trusted, trusted * np.float32([1, 1.05, 1, 1, 1]))


@pytest.mark.parametrize(
    ("dtype", "mask"), [(np.float32, -1e9), (np.float32, 3.4e38), (np.float16, -65504), (np.float16, 65504)]
)
def test_small_values_keep_their_own_scale_beside_what_is_surely_a_mask(dtype, mask):
    left, right = dtype([2e-4, 4e-4, mask]), dtype([2e-4, 5e-4, mask])
    assert not agree_as_outputs(left, right)
    assert problem_with(["y"], [as_another_backend(left)], [right])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("mask", [-1e4, -1e9, -np.inf, 1e9])
def test_a_mask_among_zeros_agrees_with_no_other(dtype, mask):
    limits = np.finfo(dtype)
    causal = np.triu(np.full((4, 4), np.clip(mask, float(limits.min), float(limits.max)), dtype), 1)
    assert agree_as_outputs(causal, causal.copy())
    for other in (causal.T, np.zeros_like(causal), causal * dtype(0.95)):
        assert 0.04 < difference(causal, other).share <= 1
        assert not agree_as_outputs(causal, other)
        assert not agree_as_outputs(other, causal)
        assert problem_with(["y"], [as_another_backend(causal)], [other])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_difference_is_a_number_whatever_the_values(dtype):
    limits = np.finfo(dtype)
    values = dtype([0, limits.tiny, 1, -1e4, 1e4, limits.min, limits.max, -np.inf, np.inf, np.nan])
    for left, right in np.random.default_rng(0).choice(values, (400, 2, 2)):
        is_same = np.array_equal(left, right, equal_nan=True)
        share = difference(left, right).share
        assert share == 0 if is_same else share >= 0, (left, right)


@pytest.mark.parametrize("peak", [2048, -2048, 2e5])
def test_the_noise_around_a_lone_peak_is_not_held_against_itself(peak):
    left, right = (np.float32([peak, *noise]) for noise in ([1e-4, -2e-4, 0], [-1e-4, 1e-5, 2e-4]))
    assert agree_as_outputs(left, right)
    assert problem_with(["y"], [as_another_backend(left)], [right]) is None


@pytest.mark.parametrize(
    ("left", "right", "agree"),
    [
        ([0.5, -1e9], [0.6, -1e9], False),
        ([0.5, -1e9], [0.5, -1e9 + 64], True),
        ([0, 2000], [1e-6, 2000], True),
        ([0.9, 300, 640], [0.4, 300, 640], False),
        ([0.9, 300, 640], [0.9001, 300.1, 640], True),
    ],
)
def test_large_elements_of_an_output_do_not_hide_the_small_ones(left, right, agree):
    assert agree_as_outputs(np.float32(left), np.float32(right)) == agree
