"""Derived tolerances let any order of summation pass, and catch what a wrong kernel does."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import opmatrix
from runners.cases.case import CaseEnded
from runners.cases.comparison import compare
from runners.sources.kernels.draw import Draw
from runners.sources.kernels.forms import Form
from runners.sources.kernels.growth import form_of_size
from runners.sources.kernels.survey import conformance_forms, small_forms
from runners.sources.kernels.trials import make_trial

FLOATS = ["float32", "float16", "bfloat16", "float64"]


def op_of(reference, inputs=None, low=-1, high=1, **options):
    domain = opmatrix.Domain("test")
    inputs = inputs or (lambda draw: [draw.tensor(draw.shape(2), low, high)])
    domain.op(name="op", inputs=inputs, dtypes=FLOATS, **options)(reference)
    return domain.ops["op"]


def forms_of(op):
    return [form for small in small_forms(op) for form in conformance_forms(op, small, has_views=False)]


def passes(trial, kernel):
    with np.errstate(all="ignore"):
        return compare(trial.expected, [kernel(*trial.inputs)]).problem is None


def failing(op, dtype, kernel):
    return [form.name for form in forms_of(op) if not passes(make_trial(op, dtype, form), kernel)]


def summed(x):
    """From left to right, in float32 at least."""
    return x.astype(np.float64 if x.itemsize == 8 else np.float32).cumsum(-1)[:, -1].astype(x.dtype)


def in_a_tree(x):
    while x.shape[-1] > 1:
        x = np.pad(x, [(0, 0), (0, x.shape[-1] % 2)])
        x = x[:, ::2] + x[:, 1::2]
    return x[:, 0]


ROW_SUM = op_of(lambda x: x.sum(-1))
ORDERS = {
    "forwards": summed,
    "backwards": lambda x: summed(x[:, ::-1]),
    "sorted": lambda x: summed(np.sort(x.astype(np.float64)).astype(x.dtype)),
    "sorted downwards": lambda x: summed(np.sort(x.astype(np.float64)).astype(x.dtype)[:, ::-1]),
    "a tree in its own type": in_a_tree,
}


@pytest.mark.parametrize("dtype", FLOATS)
def test_any_order_of_summation_passes(dtype):
    trials = [make_trial(ROW_SUM, dtype, form) for form in forms_of(ROW_SUM)]
    assert [name for name, order in ORDERS.items() if not all(passes(trial, order) for trial in trials)] == []


@pytest.mark.parametrize("reference", [lambda x: x.sum(-1), lambda x: (x * x).sum(-1)])
def test_so_does_a_million_terms_from_left_to_right(reference):
    trial = make_trial(op_of(reference), "float32", Form((1, 2**20)))
    assert passes(trial, lambda x: summed(reference(x[..., None])))
    assert not passes(trial, lambda x: np.zeros(1, x.dtype))


@pytest.mark.parametrize(("low", "high", "terms"), [(0.1, 0.1, 10007), (100, 101, 2**18), (1, 1.3, 2**20)])
def test_so_do_terms_so_alike_that_their_roundings_lean_one_way(low, high, terms):
    assert passes(
        make_trial(op_of(lambda x: x.sum(-1), low=low, high=high), "float32", Form((1, terms))), summed
    )


def test_the_last_element_is_an_extreme():
    for seed in "abcd":
        values = Draw(Form(), "float32", seed).tensor((3, 33))
        assert values[-1, -1] in (values.min(), values.max())


@pytest.mark.parametrize(
    ("dtype", "hidden_by_rounding"),
    [
        ("float32", set()),
        ("float64", set()),
        ("float16", {"3x10007.one-sided"}),
        ("bfloat16", {"3x10007.one-sided", "3x10007", "3x1025"}),
    ],
)
def test_a_dropped_last_element_fails(dtype, hidden_by_rounding):
    def kernel(x):
        return summed(np.pad(x[:, :-1], [(0, 0), (0, 1)]))

    assert {form.name for form in forms_of(ROW_SUM)} - set(
        failing(ROW_SUM, dtype, kernel)
    ) <= hidden_by_rounding


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_narrow_accumulator_fails_along_whichever_axis_is_summed(dtype, axis):
    found = failing(op_of(lambda x: x.sum(axis)), dtype, lambda x: x.cumsum(axis).take(-1, axis))
    assert ("10007x5.one-sided", "3x10007.one-sided")[axis] in found


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize(
    "reference",
    [lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True), lambda x: x * 1e-3, lambda x: x.mean(-1)],
)
def test_zeros_fail_every_case_however_small_the_results(reference, dtype):
    op = op_of(reference)
    assert failing(op, dtype, lambda x: np.zeros_like(reference(x))) == [form.name for form in forms_of(op)]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("formula", "bound"),
    [
        (lambda x: x * (1 + np.tanh(x)), 10),  # cancels inside
        (lambda x: x - np.log(np.exp(x).sum(-1, keepdims=True, dtype=np.float64).astype(x.dtype)), 1),
        (lambda x: np.floor(x * x.dtype.type(3)), 10),  # has steps
        (lambda x: np.tan(x * x.dtype.type(3)), 0.5),  # has a pole nearby
    ],
)
def test_a_formula_may_be_computed_step_by_step_in_its_type(formula, bound, dtype):
    assert failing(op_of(formula, low=-bound, high=bound), dtype, formula) == []


def test_a_sum_that_is_rounded_on_the_way_passes():
    op = op_of(lambda x: np.sin(x.sum(-1) / 64) + 2, low=0)
    assert failing(op, "float16", lambda x: np.sin(summed(x) / 64) + 2) == []


def test_float16_inside_a_float32_kernel_fails():
    assert failing(op_of(np.exp), "float32", lambda x: np.exp(x.astype(np.float16)).astype(x.dtype))


def test_a_mask_is_not_nudged():
    op = op_of(
        lambda x, mask: np.where(mask == 1, x, 0), lambda draw: [draw.tensor(40), np.ones(40, draw.dtype)]
    )
    assert not passes(make_trial(op, "float32", Form()), lambda x, mask: x * np.float32(1.001))


def test_infinities_must_be_where_the_reference_has_them():
    trial = make_trial(op_of(lambda x: np.where(x > 0, x, -np.inf)), "float32", Form((3, 5)))
    assert passes(trial, lambda x: np.where(x > 0, x, -np.inf))
    assert not passes(trial, lambda x: np.where(x > 0, x, -1e30))


@pytest.mark.parametrize(
    ("dtype", "ulps", "within", "beyond"),
    [
        ("float32", None, 100, 300),
        ("float16", None, 3, 9),
        ("float32", 2, 2, 3),
        ("float32", {"fp16": 8}, 100, 300),
        ("float32", 5000, 4900, 11000),
    ],
)
def test_the_number_of_ulps(dtype, ulps, within, beyond):
    trial = make_trial(op_of(lambda x: x, low=1, high=1.5, ulps=ulps), dtype, Form((3, 5)))
    step = np.finfo(dtype).eps
    assert [passes(trial, lambda x, off=off: x + off * step) for off in (within, beyond)] == [True, False]


def outcome(trial, *outputs):
    return trial.verdict(outputs, None).outcome


def test_a_result_beyond_its_type_makes_no_case():
    with pytest.raises(CaseEnded, match="beyond the range"):
        make_trial(op_of(np.exp, low=20, high=30), "float16", Form((3, 5)))


@pytest.mark.parametrize("reference", [lambda x: np.sin(x * 1e6), lambda x: x * (1 + 1e-4)])
def test_where_zeros_or_the_input_would_pass_nothing_does_and_a_wrong_result_still_fails(reference):
    trial = make_trial(op_of(reference), "float16", Form((3, 5)))
    right = reference(trial.inputs[0].astype(np.float64)).astype(np.float16)
    assert (outcome(trial, right), outcome(trial, right + np.inf)) == ("skipped", "fail")


def test_an_integer_that_a_rounding_can_tip_stays_near():
    trial = make_trial(op_of(lambda x: np.rint(x * 100).astype(np.int8)), "bfloat16", Form((3, 129)))
    rounded_twice = np.rint((trial.inputs[0] * ml_dtypes.bfloat16(100)).astype(np.float32)).astype(np.int8)
    flipped = np.where(np.abs(rounded_twice) > 70, -rounded_twice, rounded_twice)
    assert (outcome(trial, rounded_twice), outcome(trial, flipped)) == ("pass", "fail")


def test_any_of_a_tie_is_an_argmax():
    def last_argmax(x):
        return x.shape[-1] - 1 - x[:, ::-1].argmax(-1)

    op = op_of(lambda x: x.argmax(-1))
    trials = [make_trial(op, "bfloat16", form) for form in forms_of(op)]
    assert {outcome(trial, last_argmax(trial.inputs[0])) for trial in trials} == {"pass", "skipped"}
    assert {outcome(trial, np.full(len(trial.inputs[0]), -7)) for trial in trials} == {"fail"}


def test_a_huge_mask_widens_no_tolerance_elsewhere():
    def inputs(draw):
        shape = draw.shape(2)
        return [draw.tensor(shape), np.triu(np.full(shape, -1e9, draw.dtype), 1)]

    trial = make_trial(op_of(lambda x, mask: x / 8 + mask, inputs), "float32", Form((3, 129)))
    assert [passes(trial, kernel) for kernel in (lambda x, mask: x / 8 + mask, lambda x, mask: mask)] == [
        True,
        False,
    ]


def test_results_just_above_the_subnormal_ones_are_held_to_their_own_last_place():
    trial = make_trial(op_of(lambda x: np.exp(x) * 1e-4), "float16", Form((3, 33)))
    right = np.exp(trial.inputs[0].astype(np.float64)) * 1e-4
    flushed = np.where(right < np.finfo(np.float16).tiny, 0, right)
    assert [outcome(trial, output.astype(np.float16)) for output in (flushed, right * 1.1)] == [
        "pass",
        "fail",
    ]


def test_an_angle_may_be_computed_from_a_position_in_float32():
    def rotated(x):
        return x * np.cos(np.arange(x.shape[-1], dtype=x.dtype) * x.dtype.type(0.7498942))

    assert failing(op_of(rotated), "float32", rotated) == []


def test_an_op_without_positions_gets_no_allowance_for_them():
    assert not passes(
        make_trial(op_of(np.exp), "float32", Form((3, 10007))), lambda x: np.exp(x) * np.float32(1.0001)
    )


def test_a_shape_that_a_rounding_can_change_is_held_against_nobody():
    trial = make_trial(op_of(lambda x: x[x > 0.3]), "float16", Form((3, 10007)))
    assert outcome(trial, trial.inputs[0][trial.inputs[0] > np.float16(0.3)]) == "skipped"


def test_a_quadratic_reference_gets_no_axis_that_would_not_fit():
    op = op_of(lambda x: np.abs(x[:, None] - x).sum(-1), lambda draw: [draw.tensor(draw.shape(1))])
    assert max(form.sizes[0] for form in forms_of(op)) in (1025, 2053)


@pytest.mark.parametrize(
    ("inputs", "reference", "side"),
    [
        (lambda draw: [draw.tensor(draw.shape(1))], np.exp, 2**16),
        (lambda draw: [draw.tensor(draw.shape(4))], np.exp, 16),
        (lambda draw: [draw.tensor(draw.shape(1)), draw.tensor(draw.shape(1))], np.outer, 256),
        (lambda draw: [draw.tensor((*draw.shape(1), 512))], np.exp, 128),
    ],
)
def test_the_largest_tensor_grows_to_the_size(inputs, reference, side):
    op = op_of(reference, inputs)
    assert set(form_of_size(op, "float32", small_forms(op)[0], 2**16).sizes) == {side}


def test_every_option_is_tried_even_of_a_choice_that_another_brings():
    def inputs(draw):
        mode = draw.choice(["plain", "scaled"])
        return [draw.tensor(draw.shape(1)), draw.choice(range(1, 12)) if mode == "scaled" else 1]

    names = {form.choices for form in small_forms(op_of(np.multiply, inputs))}
    assert "choice=plain" in names and len(names) == 12


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from(FLOATS), st.integers(-50, 50), st.integers(1, 50))
def test_floats_stay_inside_their_bounds_and_are_never_subnormal(dtype, low, width):
    values = Draw(Form(), dtype, "seed").tensor(2000, low, low + width).astype(np.float64)
    assert low < values.min() and values.max() < low + width
    assert np.abs(values).min() >= ml_dtypes.finfo(np.dtype(dtype)).tiny
