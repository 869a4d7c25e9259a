"""Faults of cases that have been shrunk to their conditions."""

from runners.documents import SHRUNK_TO, Result
from runners.faults.fault import Tried
from runners.faults.grouping import faults_among


def titles(*cases):
    """Each case is an op, a type and features, with "!" first if it is not shrunk."""
    results = []
    for number, (op, dtype, *words) in enumerate(cases):
        message = "Output 0: expected 1, got 2" + ("" if "!" in words else f"{SHRUNK_TO} {number}:")
        features = tuple(word for word in words if word != "!")
        results.append(
            Result(case=str(number), op=op, dtype=dtype, features=features, outcome="fail", message=message)
        )
    faults = faults_among("acme", [Tried.of("explore", "ai.onnx", result) for result in results])
    return {fault.title: len(fault.cases) for fault in faults}


def test_a_case_that_was_not_shrunk_joins_the_conditions_that_it_meets():
    assert titles(
        ("Resize", "float32", "antialias"),
        ("Resize", "float32", "mode", "mode=cubic", "exclude_outside"),
        ("Resize", "float16", "!", "antialias", "axes", "mode", "mode=cubic"),
    ) == {
        "Resize gives wrong results with antialias set": 2,
        "Resize gives wrong results with exclude_outside set and mode=cubic": 1,
    }


def test_a_fault_without_conditions_swallows_none_that_has_some():
    found = titles(
        ("Ceil", "float32"), ("Ceil", "float32", "a size above 15"), ("Ceil", "float32", "!", "a scalar")
    )
    assert found == {"Ceil gives wrong results": 2, "Ceil gives wrong results with a size above 15": 1}


def test_one_bug_is_one_fault_through_several_shapes_and_ops_of_a_kind():
    assert titles(
        ("Einsum", "float32", "an empty tensor", "a diagonal"),
        ("Einsum", "float32", "an empty tensor", "an ellipsis"),
        ("ReduceMax", "float32", "an empty tensor"),
        ("ReduceMin", "float32", "an empty tensor"),
    ) == {
        "Einsum gives wrong results with an empty tensor": 2,
        "ReduceMax and ReduceMin give wrong results with an empty tensor": 2,
    }


def test_a_graph_is_not_put_down_to_a_smaller_one_that_it_holds():
    assert titles(
        (None, "float32", "Div → Mul"), (None, "float32", "Sqrt → Div", "Div → Mul", "another axis")
    ) == {
        "Div → Mul gives wrong results": 1,
        "Sqrt → Div → Mul gives wrong results with another axis": 1,
    }


def test_a_graph_of_one_op_is_named_as_a_graph():
    assert titles((None, "float32", "Cast → Cast")) == {"Cast → Cast gives wrong results": 1}
