"""Small ONNX models, from ONNX's text form."""

import onnx
from onnx import parser


def model(graph, opset=17, **domains):
    imports = ", ".join(f'"{name.replace("_", ".")}": {n}' for name, n in {"": opset, **domains}.items())
    return parser.parse_model(f"<ir_version: 8, opset_import: [{imports}]> {graph}")


def one_op(op="Relu", dtype="float", opset=17):
    return model(f"g ({dtype}[N] x) => ({dtype}[N] y) {{ y = {op}(x) }}", opset)


def saved(folder, proto):
    onnx.save(proto, folder / "model.onnx")
    return folder / "model.onnx"
