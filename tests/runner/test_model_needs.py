import json
from contextlib import suppress

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper, numpy_helper

from benchmarks.model_copies import light_models
from runners.errors import CannotDo
from runners.model_check.needs import structure_from
from runners.model_check.reading import read_structure
from runners.model_check.stripping import without_weights
from runners.model_check.trial import compared
from tests.models import model, one_op, saved
from tests.support import opmatrix, require_backend

SQUEEZENET = light_models()["squeezenet"].read_bytes()


def needs(proto):
    found = structure_from(proto.SerializeToString()).needs
    return {(need.label, need.types_text, need.constants): need.nodes for need in found}


def test_needs_go_through_subgraphs_and_functions_with_their_types_and_constants():
    proto = model(
        """g (float16[2] x, bool c) => (float[1, 2] y) <int64[1] axes = {0}> {
            h = my.Twice(x)
            y = If(c) <then_branch = a () => (float[1, 2] t) { f = Cast<to = 1>(h) t = Unsqueeze(f, axes) },
                       else_branch = b () => (float[1, 2] e) { e = Constant<value = float[1, 2] {1, 2}>() }>
        }
        <domain: "my", opset_import: ["": 17]> Twice (a) => (c) { b = Neg(a) c = Neg(b) }""",
        my=1,
    )
    assert needs(proto) == {
        ("Neg-13", "float16", ()): 2,
        ("Cast-13", "T1=float16, T2=float32", ()): 1,
        ("Unsqueeze-13", "float32", ("axes",)): 1,
        ("Constant-13", "float32", ()): 1,
        ("If-16", "V=float32, B=bool", ()): 1,
    }


def test_a_type_that_cannot_be_inferred_is_unknown():
    proto = model(
        "g (float[2] x) => (float[2] y) { a = com.acme.Odd(x) b = Neg(a) y = Cast<to = 1>(b) }", com_acme=1
    )
    assert set(needs(proto)) >= {("Odd", "float32", ()), ("Neg-13", "unknown type", ())}


@pytest.mark.parametrize(
    "graph",
    [
        "g (float[2] x, int64[2] n) => (float[2] y) { y = Add(x, n) }",
        "g () => (float[2] y) { y = Neg(lost) }",
    ],
)
def test_an_invalid_model_is_known_as_one(graph):
    assert structure_from(model(graph).SerializeToString()).fault


def test_weights_are_left_out_and_external_data_is_never_opened(tmp_path):
    proto = model("g (float[1, 300] x) => (float[1, 300] y) { h = MatMul(x, w) y = MatMul(h, v) }")
    weights = np.ones((300, 300), np.float32)
    proto.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    proto.graph.node.insert(
        0, helper.make_node("Constant", [], ["v"], value=numpy_helper.from_array(weights))
    )
    file = saved(tmp_path, proto)
    whole = read_structure(file)
    assert len(without_weights(file)) < 300 and not whole.fault
    onnx.save(proto, file, save_as_external_data=True, location="weights")
    (tmp_path / "weights").unlink()
    assert read_structure(file) == whole


def test_a_model_past_protobufs_two_gigabytes_gives_its_structure(tmp_path):
    def header(field, size):
        """Protobuf's tag, and the size in groups of seven bits. A high bit says that another follows."""
        *leading, last = ((size >> shift) & 0x7F for shift in range(0, 35, 7))
        return bytes([field << 3 | 2, *(group | 0x80 for group in leading), last])

    size = 3 * 2**30
    tensor = onnx.TensorProto(name="w", data_type=1, dims=[3 * 2**28]).SerializeToString()
    inner = tensor + header(9, size)
    graph = header(5, len(inner) + size) + inner
    with (tmp_path / "huge.onnx").open("wb") as file:
        file.write(one_op().SerializeToString() + header(7, len(graph) + size) + graph)
        file.truncate(file.tell() + size)  # a hole, which takes no disk
    assert (
        onnx.ModelProto.FromString(without_weights(tmp_path / "huge.onnx")).graph.initializer[0].name == "w"
    )


def functions_that_double(times):
    calls = ["b = Neg(a) c = Neg(b)", *(f"b = my.F{n}(a) c = my.F{n}(b)" for n in range(times))]
    head = '<domain: "my", opset_import: ["": 17, "my": 1]>'
    bodies = "".join(f"{head} F{n} (a) => (c) {{ {body} }}" for n, body in enumerate(calls))
    return model(
        f"g (float[2] x) => (float[2] y) {{ y = my.F{times}(x) }} {bodies}", my=1
    ).SerializeToString()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"op,supported\nAdd,yes\n", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (SQUEEZENET[:9000], "cut short"),
        (functions_that_double(18), "500,000 nodes"),
        (functions_that_double(30), "20 deep"),
    ],
    ids=lambda parameter: parameter if isinstance(parameter, str) else "",
)
def test_what_is_no_model_or_past_a_limit_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(CannotDo, match=cause):
        read_structure(tmp_path / "m")


@given(st.integers(0, len(SQUEEZENET)), st.binary(max_size=4))
def test_stripping_a_damaged_model_gives_bytes_or_a_refusal(tmp_path_factory, at, junk):
    file = tmp_path_factory.getbasetemp() / "damaged.onnx"
    file.write_bytes(SQUEEZENET[:at] + junk + SQUEEZENET[at + 2 :])
    with suppress(CannotDo):
        assert len(without_weights(file)) <= len(SQUEEZENET) + 8


def test_outputs_agree_within_their_types_rounding_and_not_on_nan():
    x = np.array([100, 1], np.float32)
    assert [compared([x], [other])[1] for other in (x + 0.01, x + 1, x * np.nan, x[:1])] == [
        True,
        False,
        False,
        False,
    ]


@pytest.mark.thorough
def test_run_settles_it_without_a_server(tmp_path):
    require_backend("onnxruntime-cpu")
    both = ("--run", "--json", "--backend=onnxruntime-cpu", "--backend=reference")
    finished = opmatrix("check", saved(tmp_path, one_op("Exp")), *both, "--dim=N=100")
    trial = json.loads(finished.stdout)["trials"]["onnxruntime-cpu"]
    assert (finished.returncode, trial["repeatable"], trial["agrees_with"]) == (0, True, ["reference"])
    finished = opmatrix("check", saved(tmp_path, one_op("Relu", "int16")), *both)
    outcomes = [trial["outcome"] for trial in json.loads(finished.stdout)["trials"].values()]
    assert (finished.returncode, outcomes) == (1, ["unsupported", "ran"])


def test_a_nodes_name_does_not_make_its_fault_that_of_an_unread_weight():
    proto = model("g (float[4] x) => (int8[4] y) { [external_relu] y = Relu(x) }")
    assert "external_relu" in structure_from(proto.SerializeToString()).fault


def test_an_op_whose_name_is_no_utf_8_is_still_a_need():
    content = one_op("Relu").SerializeToString().replace(b"Relu", b"Re\xffu")
    assert [need.nodes for need in structure_from(content).needs] == [1]
