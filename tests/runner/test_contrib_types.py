import pytest
from onnx import helper

from runners.backends import silence_telemetry
from runners.model_check.contrib_types import MICROSOFT, OUTPUT_TYPES
from runners.model_check.needs import structure_from
from tests.models import model
from tests.support import require_backend


def types(proto):
    structure = structure_from(proto.SerializeToString())
    assert not structure.fault
    return {need.op: need.types_text for need in structure.needs}


def test_types_pass_through_contrib_ops_in_subgraphs_too():
    proto = model(
        """g (int32[1, 4] ids, float16[9, 2] table, bool c) => (float[N] y) {
            e, index = com.microsoft.EmbedLayerNormalization(ids, ids, table, table, table, table, table)
            n = Neg(index)
            norm = LayerNormalization(e, table)
            b = If(c) <then_branch = a () => (t) { g = com.microsoft.Gelu(norm)  t = Abs(g) },
                       else_branch = b () => (f) { f = Identity(norm) }>
            x = Exp(b)
            y = Cast<to = 1>(x)
        }""",
        opset=13,
        com_microsoft=1,
    )
    found = types(proto)
    assert [found[op] for op in ("Neg", "Gelu", "Abs", "Exp")] == ["int32", "float16", "float16", "float16"]


@pytest.mark.parametrize(("zero_point", "dtype"), [(["zero"], "int8"), ([], "uint8")])
def test_an_input_that_is_left_out_has_its_default_type(zero_point, dtype):
    proto = model(
        "g (float[2] x, float s, int8 zero) => (float[2] y) { a = Abs(q)  y = Cast<to = 1>(a) }",
        com_microsoft=1,
    )
    proto.graph.node.insert(
        0, helper.make_node("QuantizeLinear", ["x", "s", *zero_point], ["q"], domain=MICROSOFT)
    )
    assert types(proto)["Abs"] == dtype


def test_the_table_agrees_with_onnx_runtimes_schemas():
    require_backend("onnxruntime-cpu")
    silence_telemetry()
    from onnxruntime.capi._pybind_state import get_all_operator_schema

    schemas = {schema.name: schema for schema in get_all_operator_schema() if schema.domain == MICROSOFT}
    left_to_inference = {"QGemm", "GridSample"}  # their outputs have type variables of their own
    for (domain, op), sources in OUTPUT_TYPES.items():
        if domain != MICROSOFT or op in left_to_inference:
            continue
        schema = schemas[op]
        for output, source in zip(schema.outputs, sources, strict=False):
            if isinstance(source, int):
                assert output.typeStr == schema.inputs[source].typeStr, op
            else:
                assert output.types == {f"tensor({source.lower()})"}, op
