"""Writes a small model, a bfloat16 copy of it and its inputs, for docs/tutorials/model.md.

The model gives four scores to a sentence of eight tokens.
"""

import ml_dtypes
import numpy as np
import onnx
import onnx.parser

GRAPH = """
    <ir_version: 8, opset_import: ["" : 17]>
    scorer (int64[8] tokens) => (FLOAT[4] scores) <int64 offset = {2}> {
        [shift]     ids = Add(tokens, offset)
        [embed]     rows = Gather(table, ids)
        [flip]      columns = Transpose<perm = [1, 0]>(rows)
        [pool]      pooled = MatMul(columns, attention)
        [classify]  scores = MatMul(pooled, classes)
    }
"""
WEIGHT_SHAPES = {"table": (100, 16), "attention": (8,), "classes": (16, 4)}


def write_model(path, onnx_type, numpy_type):
    model = onnx.parser.parse_model(GRAPH.replace("FLOAT", onnx_type))
    random = np.random.default_rng(0)
    for name, shape in WEIGHT_SHAPES.items():
        weights = random.uniform(-1, 1, shape).astype(numpy_type)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)


write_model("model.onnx", "float", np.float32)
write_model("model-bf16.onnx", "bfloat16", ml_dtypes.bfloat16)
np.savez("inputs.npz", tokens=np.array([17, 4, 62, 9, 31, 80, 4, 55], np.int64))
print("Wrote model.onnx, model-bf16.onnx and inputs.npz")
