"""Each parser, on a real file with a part of it changed, stores it or refuses it, and never fails."""

import gzip
import json
from functools import cache

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from catalog.formats.registry import FORMATS
from tests.support import ROOT, sample

SAMPLES = {
    "ggml-csv": "ggml/2026-06-01/BLAS.csv.gz",
    "onnxruntime-kernels": "op-tables/ort-OperatorKernels.md",
    "op-table": "op-tables/onnx-mlir-SupportedONNXOps-cpu.md",
    "onnx-scoreboard": "scoreboard/tract.json",
    "junit": "junit/surefire-flaky.xml",
    "google-benchmark": "google-benchmark/repetitions-error.json",
    "pytest-benchmark": "pytest-benchmark/several-units.json",
    "spirv-grammar": "spirv/spirv.core.grammar.json",
    "vulkan-profile": "vulkan/gpuinfo-apple-m1-moltenvk.json",
}
OURS = {
    "report": "POST runs/",
    "declaration": "PUT backends/acme/declaration/",
    "domain": "PUT domains/com.acme/",
}
ODD_VALUES = st.sampled_from(
    [None, True, -1, 0, 2**70, 1e308, "", "\0", "x" * 2000, "../", [], [None], {}, {"": 1}]
)
ODD_BYTES = st.sampled_from(
    [b"", b"\0", b"\xff", b"\n", b'"', b"|", b",", b"<", b"-1", b"9" * 5000, b"nan", b"&#0;"]
)


def shortened(value):
    if isinstance(value, dict):
        return {key: shortened(child) for key, child in list(value.items())[:14]}
    return list(map(shortened, value[:4])) if isinstance(value, list) else value


@cache
def original(name):
    file = ROOT / f"tests/released/0.1/{name}.json" if name in OURS else sample(SAMPLES[name])
    content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    if file.suffix == ".json":
        return json.loads(content) if name in OURS else shortened(json.loads(content))
    return content if file.suffix == ".xml" else b"".join(content.splitlines(keepends=True)[:40])


def places(value, path=()):
    if not isinstance(value, dict | list):
        return []
    children = value.items() if isinstance(value, dict) else enumerate(value)
    return [found for key, child in children for found in [(*path, key), *places(child, (*path, key))]]


def damaged(content, draw):
    if isinstance(content, bytes):
        at = draw(st.sampled_from(range(len(content))))
        return content[:at] + draw(ODD_BYTES) + content[at + draw(st.sampled_from([0, 1, 9, 10**6])) :]
    document = inner = json.loads(json.dumps(content))
    *path, last = draw(st.sampled_from(places(document)))
    for key in path:
        inner = inner[key]
    inner[last] = draw(ODD_VALUES)
    return json.dumps(document).encode()


@pytest.mark.thorough
@pytest.mark.parametrize("name", [*FORMATS, *OURS])
@settings(max_examples=30, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_a_damaged_file_is_stored_or_refused(api, name, data):
    method, route = OURS.get(name, f"POST imports/{name}/?backend=cpu").split()
    with transaction.atomic():
        answer = api.client.generic(method, f"/api/v1/{route}", damaged(original(name), data.draw))
        assert answer.status_code in (200, 201) or answer.json()["field"]
        transaction.set_rollback(True)
