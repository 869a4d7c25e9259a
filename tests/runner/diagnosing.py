"""What the tests of `opmatrix diagnose` share."""

import numpy as np

from runners.diagnosis.diagnose import Question, diagnose
from runners.diagnosis.progress import DiagnosisProgress
from runners.real_models.inputs import InputChoice
from tests.models import model, saved

ORT, OPENVINO, PLANTED = "onnxruntime-cpu", "openvino-cpu", "module:tests.doubles.rewriting"


def diagnosed(folder, proto, backend=PLANTED, inputs=None, **others):
    if inputs:
        np.savez(folder / "inputs.npz", **inputs)
    choice = InputChoice(folder / "inputs.npz" if inputs else None)
    return diagnose(
        Question(saved(folder, proto), backend, inputs=choice, **others), DiagnosisProgress()
    ).diagnosis


def named(diagnosis):
    return diagnosis.verdict, sorted((culprit.kind, *culprit.ops) for culprit in diagnosis.culprits)


def chain(*ops, shape="4, 8", **domains):
    """Each op reads the one before it."""
    nodes = "  ".join(f"v{index + 1} = {op}(v{index})" for index, op in enumerate(ops))
    return model(f"g (float[{shape}] v0) => (float[?, ?] v{len(ops)}) {{ {nodes} }}", **domains)


BODIES = {
    "then_branch of If y": """g (float[8] x) => (float[8] y) <bool c = {1}> {
        y = If(c) <then_branch = t () => (float[8] r) { a = Neg(x)  %s  r = Exp(b) },
                   else_branch = e () => (float[8] s) { s = Neg(x) }> }""",
    "body of Loop y": """g (float[8] x) => (float[8] y) <int64 n = {3}, bool go = {1}> {
        y = Loop(n, go, x) <body = t (int64 i, bool c, float[8] v) => (bool d, float[8] r) {
            d = Identity(c)  a = Neg(v)  %s  r = Exp(b) }> }""",
    "function f, as y calls it": """g (float[8] x) => (float[8] y) { y = local.f(x) }
        <domain: "local", opset_import: ["": 17]> f (v) => (r) { a = Neg(v)  %s  r = Exp(b) }""",
}
