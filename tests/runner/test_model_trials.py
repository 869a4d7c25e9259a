"""The inputs with which a model is run, and `check --run`."""

import argparse
import json

import numpy as np
import pytest

from runners.commands.model_flags import shape
from runners.errors import CannotDo
from runners.real_models.inputs import InputChoice, inputs_of
from runners.real_models.randomness import random_outputs
from tests.models import model, one_op, saved
from tests.support import opmatrix, require_backend

TWO_INPUTS = model("g (float[N, ?] x, int32[N] k) => (float[N, ?] y) { y = Identity(x) }")
ORT, PLANTED = "--backend=onnxruntime-cpu", "--backend=module:tests.doubles.rewriting"


def given(folder, *unnamed, **arrays):
    np.savez(folder / "inputs.npz", *unnamed, **arrays)
    return inputs_of(TWO_INPUTS, InputChoice(folder / "inputs.npz"))


def test_arrays_are_taken_as_numpy_saves_them(tmp_path):
    x = np.arange(6.0).reshape(2, 3).T
    k = np.array([7, 8, 9])
    for inputs in (given(tmp_path, k=k, x=x), given(tmp_path, x, k)):
        assert [(name, array.dtype.name) for name, array in inputs.values.items()] == [
            ("x", "float32"),
            ("k", "int32"),
        ]
        assert (inputs.values["x"].tolist(), inputs.hint) == (x.tolist(), "")


def test_an_input_that_is_left_out_is_made_up_to_fit_the_others(tmp_path):
    inputs = given(tmp_path, x=np.ones((5, 2)))
    assert "made-up inputs (k [5])" in inputs.hint
    inputs = inputs_of(TWO_INPUTS, InputChoice(shapes={"x": (4, 9)}))
    assert [array.shape for array in inputs.values.values()] == [(4, 9), (4,)]


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"X": np.ones((1, 1))}, "no input named X. It has: x, k"),
        ({"x": np.ones(3)}, r"needs the shape \[\?, \?\], and not \[3\]"),
        ({"k": np.array([0.5])}, "int32, which cannot hold"),
        ({"k": np.array([2**40])}, "int32, which cannot hold"),
        ({"x": np.array([[1e300]])}, "float32, which cannot hold"),
        ({"x": np.array([["1"]])}, "float32, which cannot hold"),
        ({"x": np.array([[None]])}, "not a file of plain arrays"),
        ({}, "holds no array"),
    ],
)
def test_inputs_that_do_not_fit_are_refused(tmp_path, arrays, words):
    with pytest.raises(CannotDo, match=words):
        given(tmp_path, **arrays)


def test_a_shape_as_people_type_it():
    assert {shape(text) for text in ("x:0=1,3", "x:0=1x3", "x:0=[1, 3]", "x:0=(1,3,)")} == {("x:0", (1, 3))}
    assert shape("rate=") == ("rate", ())
    for text in ("1,3", "x=1,-1", "x=1,N"):
        with pytest.raises(argparse.ArgumentTypeError):
            shape(text)
    with pytest.raises(CannotDo, match="past the limit"):
        inputs_of(TWO_INPUTS, InputChoice(shapes={"x": (10**6, 10**6)}))


def test_only_outputs_that_follow_from_draws_are_random():
    text = """g (float[4] x) => (float[4] a, float[4] b, float[4] c, float[4] d)
        <float r = {0.5}, bool off = {0}, bool on = {1}> {
        n = RandomNormalLike(x)  a = Add(x, n)  b = Neg(x)  c = Dropout(x, r, off)  d = Dropout(x, r, on) }"""
    assert random_outputs(model(text)) == ["a", "d"]


def run(folder, proto, *words, **variables):
    require_backend("onnxruntime-cpu")
    return opmatrix("check", saved(folder, proto), "--run", *words, **variables)


@pytest.mark.thorough
def test_agree_exits_with_1_and_names_the_output_and_both_shapes(tmp_path):
    proto = model(
        "g (float[N, 3] x) => (float[N, 3] a, float[?, ?] b) { a = Neg(x)  b = ReduceMax<axes=[1]>(x) }"
    )
    assert run(tmp_path, proto, ORT, PLANTED).returncode == 0
    finished = run(tmp_path, proto, ORT, PLANTED, "--agree", "--shape=x=5,3")
    assert finished.returncode == 1
    assert "The output b is float32 [5, 1] on onnxruntime-cpu and float32 [5] on " in finished.stdout


@pytest.mark.thorough
def test_a_random_model_is_not_said_to_differ(tmp_path):
    finished = run(tmp_path, one_op("RandomNormalLike"), ORT, "--backend=reference", "--agree", "--dim=N=9")
    assert (finished.returncode, "differ" in finished.stdout) == (0, False)
    assert "follow from random numbers: y" in finished.stdout


@pytest.mark.thorough
def test_an_error_says_when_made_up_inputs_may_be_its_cause(tmp_path):
    proto = model("g (float[?] x) => (float[2, ?] y) <int64[2] s = {2, -1}> { y = Reshape(x, s) }")
    assert "may come from the made-up inputs (x [1])" in run(tmp_path, proto, ORT).stdout
    np.savez(tmp_path / "odd.npz", x=np.ones(3))
    finished = run(tmp_path, proto, ORT, "--inputs", tmp_path / "odd.npz")
    assert (finished.returncode, "made-up" in finished.stdout) == (1, False)
    assert run(tmp_path, proto, ORT, "--shape", "x=4").returncode == 0


@pytest.mark.thorough
def test_a_module_is_run_without_asking_the_server(tmp_path):
    finished = run(tmp_path, one_op(), PLANTED, "--json", OPMATRIX_URL="not a URL")
    assert [trial["outcome"] for trial in json.loads(finished.stdout)["trials"].values()] == ["ran"]
