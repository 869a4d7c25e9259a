import pytest
from onnx import defs, helper

from runners.cases.case import Wanted
from runners.common.node_features import node_features
from runners.suites import suite_named


@pytest.mark.parametrize(
    ("node", "features"),
    [
        (helper.make_node("Softmax", ["x"], ["y"], axis=-1), []),
        (helper.make_node("Concat", ["x"], ["y"], axis=-1), ["axis=-1", "negative axis"]),
        (helper.make_node("Cast", ["x"], ["y"], to=9), ["to=bool"]),
        (helper.make_node("Resize", ["x", "", "s"], ["y"], mode="cubic"), ["mode", "scales", "mode=cubic"]),
        (
            helper.make_node("MaxPool", ["x"], ["y", "i"], kernel_shape=[2, 3], strides=[1, 1]),
            ["kernel_shape=[2,3]", "the output Indices"],
        ),
        (helper.make_node("Constant", [], ["y"], value_ints=[4, 2]), ["value_ints"]),
    ],
)
def test_a_node_has_its_names_values_and_phrases(node, features):
    assert node_features(defs.get_schema(node.op_type, 21), node) == features


def test_without_a_schema_every_attribute_counts_and_no_float_is_told():
    node = helper.make_node("Odd", ["x", "", "b"], ["y"], domain="acme", heads=4, scale=0.5, mode="a, b")
    assert node_features(None, node) == ["heads", "mode", "scale", "heads=4", "mode=a,b", "input 2"]


def test_a_custom_ops_free_text_is_not_told():
    node = helper.make_node("EPContext", ["x"], ["y"], ep_cache_context="/secret/ctx.bin", mode="fast")
    assert node_features(None, node) == ["ep_cache_context", "mode", "mode=fast"]


def test_an_explored_constant_says_when_its_values_are_wide():
    cases = suite_named("explore").cases(Wanted(["Constant"]))
    assert {"wide" in case.features for case in cases if case.dtype == "int64"} == {True, False}
