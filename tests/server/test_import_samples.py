"""Real files, held against their right answers."""

import gzip
import statistics
from collections import Counter

import pytest

from tests.support import sample

STATE_OF = {"✅": "full", "🟡": "partial", "❌": "none"}


def sent(api, name, **options):
    return api.send("auto", sample(name).read_bytes(), **options)


def entries(api, slug):
    opsets = api.get(f"backends/{slug}/declaration/").json()["opsets"]
    return [(opset["domain"], entry) for opset in opsets for entry in opset["ops"]]


@pytest.mark.thorough
@pytest.mark.one_database_is_enough
def test_llama_cpps_files_reproduce_its_published_table(api):
    folder = sample("ggml/2026-06-01")
    for file in folder.glob("*.csv.gz"):
        api.send("ggml-csv", file.read_bytes())
    header, _, *rows = (
        [cell.strip() for cell in line.strip("|").split("|")]
        for line in (folder / "ops.md").read_text().splitlines()
        if line.startswith("|")
    )
    published = {
        (op, f"ggml-{name.lower()}"): STATE_OF[mark]
        for op, *marks in rows
        for name, mark in zip(header[1:], marks, strict=True)
    }
    ours = {
        (name, slug): cell["declared"]
        for name, op in api.ops(domain="ggml").items()
        for slug, cell in op["cells"].items()
    }
    assert Counter(ours.values()) == {"full": 498, "partial": 179, "none": 466, "unknown": 23}
    assert {key: "none" if state == "unknown" else state for key, state in ours.items()} == published
    by_type = {
        dtype: api.cell("MUL_MAT", "ggml-blas", dtype=dtype)["declared"]
        for dtype in ("float32", "q4_K", "int8")
    }
    assert by_type == {"float32": "partial", "q4_K": "none", "int8": "unknown"}


def test_its_first_layout(api):
    receipt = sent(api, "ggml/2025-07-10/CUDA.csv.gz")
    assert (receipt["backends"], receipt["counts"]) == (["ggml-cuda"], {"full": 55, "partial": 25, "none": 4})
    assert api.matrix(domain="ggml")["backends"][0]["device"] == "NVIDIA GeForce RTX 3090"


def test_its_published_table_has_a_backend_in_each_column(api):
    receipt = sent(api, "ggml/2026-06-01/ops.md", domain="ggml")
    assert (len(receipt["backends"]), receipt["counts"]) == (11, {"full": 498, "partial": 179, "none": 489})


def test_onnx_runtimes_kernels(api):
    sent(api, "op-tables/ort-OperatorKernels.md")
    found = {}
    for provider in ("cpu", "cuda", "dml"):
        ops = {(domain, entry["name"]) for domain, entry in entries(api, f"onnxruntime-{provider}")}
        found[provider] = len(ops), sum(domain == "ai.onnx" for domain, _ in ops)
    assert found == {"cpu": (296, 197), "cuda": (236, 149), "dml": (205, 167)}
    ranges = [entry["versions"] for _, entry in entries(api, "onnxruntime-dml") if entry["name"] == "Relu"]
    assert ranges == [[14, None], [13, 13], [6, 12]]
    assert [
        api.cell("Relu", "onnxruntime-dml", dtype=dtype)["declared"] for dtype in ("int8", "float64")
    ] == [
        "full",
        "none",
    ]
    assert api.cell("Where", "onnxruntime-cpu", dtype="int64")["declared"] == "full"


@pytest.mark.parametrize(
    ("file", "counts", "op", "filters", "state"),
    [
        (
            "tensorrt-operators.md",
            {"full": 110, "partial": 40, "none": 46},
            "Acos",
            {"dtype": "float64"},
            "none",
        ),
        (
            "onnx-mlir-SupportedONNXOps-cpu.md",
            {"full": 94, "partial": 58, "none": 58},
            "Acosh",
            {"opset": 9},
            "full",
        ),
        ("burn-SUPPORTED-ONNX-OPS.md", {"full": 147, "none": 58}, "Conv1d", {}, "full"),
        ("ort-webgpu-operators.md", {"full": 114, "partial": 6}, "Add", {"opset": 6}, "none"),
    ],
)
def test_hand_kept_tables(api, file, counts, op, filters, state):
    receipt = sent(api, f"op-tables/{file}", backend="acme")
    assert (receipt["formats"], receipt["counts"]) == (["op-table"], counts)
    assert api.cell(op, **filters)["declared"] == state


@pytest.mark.parametrize(
    ("file", "counts", "relu"),
    [
        ("ort", {"pass": 1571, "fail": 281, "skipped": 62}, "full"),
        ("onnx-reference", {"pass": 1882, "fail": 32}, "full"),
        ("tract", {"skipped": 1914}, "untested"),
    ],
)
def test_the_scoreboard(api, file, counts, relu):
    receipt = sent(api, f"scoreboard/{file}.json", backend="acme")
    assert (receipt["counts"], api.score("Relu", domain="ai.onnx")[0]) == (counts, relu)
    results = api.results(receipt)
    assert sum("::" in case for case in results) == 149 <= receipt["unmapped"] < 200
    assert (results["test_relu_expanded_ver18"]["lowered"], results["test_abs"]["version"]) == (True, None)
    assert api.get("runs/").json()["results"][0]["started_at"].startswith("2026-07-02")


@pytest.mark.parametrize(
    ("file", "passed", "failed", "skipped"),
    [
        ("catch2", 0, 1, 0),
        ("ctest", 2, 2, 3),
        ("gtest-parameterised", 17, 4, 3),  # one has status="run" and result="skipped", which is no pass
        ("nextest-retries", 2, 1, 0),
        ("pytest-xfail", 6, 2, 2),
        ("surefire-flaky", 1, 0, 0),
        ("surefire-pulsar", 0, 1, 1),
    ],
)
def test_junit(api, file, passed, failed, skipped):
    receipt = sent(api, f"junit/{file}.xml", backend="acme")
    counts = Counter(receipt["counts"])
    assert (counts["pass"], counts["fail"] + counts["error"], counts["skipped"]) == (passed, failed, skipped)
    assert receipt["unmapped"] == len(api.results(receipt)) == passed + failed + skipped
    assert sum(result["flaky"] for result in api.results(receipt).values()) == (
        file in ("surefire-flaky", "nextest-retries")
    )


def test_only_a_test_that_chose_to_skip_is_unsupported(api):
    receipt = sent(
        api, "junit/ctest.xml", backend="acme", pattern=["op.{op}.{dtype}", "op.{op}.*"], skips="unsupported"
    )
    found = {
        case: (result["op"], result["dtype"], result["outcome"])
        for case, result in api.results(receipt).items()
    }
    assert found["op.matmul.bf16"] == ("MatMul", "bfloat16", "unsupported")
    assert (found["op.conv.disabled"], found["op.gather.missing_exe"][2]) == (
        ("Conv", None, "skipped"),
        "skipped",
    )
    assert "max abs err" in api.results(receipt)["op.add.f16"]["message"]


@pytest.mark.parametrize(
    ("file", "cases", "samples", "case", "median"),
    [
        ("google-benchmark/cuda-thrust-segmented-reduction", 313, 1, 0, 30238.6e-9),
        ("google-benchmark/cuda-um-latency-repetitions", 31, 5, 0, None),
        ("google-benchmark/repetitions-error", 2, 3, 0, None),
        ("pytest-benchmark/several-units", 4, None, 3, 2.00512),
        ("pytest-benchmark/storage-2015", 1, 1, 0, 2.2017e-07),
    ],
)
def test_timings(api, client, file, cases, samples, case, median):
    receipt = api.send("auto", gzip.compress(sample(f"{file}.json").read_bytes()), backend="acme")
    timings = api.get(f"runs/{receipt['runs'][0]}/report/").json()["timings"]
    assert receipt["counts"] == {"timings": cases, **({"error": 1} if "error" in file else {})}
    assert samples is None or {len(timing["samples"]) for timing in timings} == {samples}
    assert median is None or statistics.median(timings[case]["samples"]) == pytest.approx(median, rel=1e-4)
    assert f"{cases} timing" in client.get(f"/runs/{receipt['runs'][0]}/").text
