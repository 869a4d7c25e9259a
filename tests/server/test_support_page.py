"""A backend's support page, in Markdown and as HTML."""

import gzip

import pytest
from markdown_it import MarkdownIt

from tests.support import declaration, report, result, sample


def rows(api, op, slug="acme", **query):
    answer = api.get(f"backends/{slug}/support.md", **query)
    assert (answer.status_code, answer["Content-Type"]) == (200, "text/markdown; charset=utf-8")
    lines = (line for line in answer.text.splitlines() if line.startswith(f"| {op} |"))
    return [[cell.strip() for cell in line.split("|")[2:-1]] for line in lines]


def case(op, version, outcome="pass", dtype="float32", name="", **fields):
    fields.setdefault("opset", version)
    return result(f"{op}-{version}.{dtype}.{name}", outcome, op, version=version, dtype=dtype, **fields)


def test_versions_that_agree_share_a_row_and_an_untested_one_says_so(api):
    api.upload(report(*(case("Acos", version) for version in (7, 22)), case("Add", 7), case("Add", 14)))
    assert rows(api, "Acos") == [
        ["7+", "✓ works: float32<br>? untested: float16, bfloat16 (22+), float64", ""]
    ]
    assert [row[0] for row in rows(api, "Add")] == ["14+", "13", "7–12", "1–6"]
    assert rows(api, "Add")[1][1] == "? untested"


def test_a_range_ends_where_models_stop_loading(api):
    stops = case("Acos", 7, "unsupported", name="late", opset=19, reason="stamp")
    api.upload(
        report(
            case("Acos", 7), stops, case("Abs", 13), case("Add", 14, "unsupported", opset=27, reason="opset")
        )
    )
    assert [(row[0], row[1].split("<")[0]) for row in rows(api, "Acos")] == [
        ("22–26", "? untested"),
        ("19–21", "– unsupported: float32"),
        ("7–18", "✓ works: float32"),
    ]
    assert rows(api, "Abs")[0][0] == "13–26"


def test_limits_are_named(api):
    api.upload(
        report(
            case("Expand", 13, constants=["shape"]),
            case("Expand", 13, "unsupported", name="fed", reason="form"),
            case("Conv", 22),
            case("Conv", 22, "unsupported", name="p", features=["pads"], message="No zero point"),
            case("Pow", 15, types={"T": "float32", "T1": "int32"}),
            case("Pow", 15, "unsupported", name="i8", types={"T": "float32", "T1": "int8"}),
        )
    )
    assert rows(api, "Expand")[0][2] == "shape must be constant"
    assert rows(api, "Conv")[0][2] == "refusal “No zero point”"
    assert rows(api, "Pow")[0][2] == "refused where T1 is int8"


def test_an_op_that_was_only_fed_is_not_simply_unsupported(api):
    refused = case("Squeeze", 25, "unsupported", reason="op", message="Need axes to be a constant")
    api.upload(report(refused, suite="conformance"))
    api.upload(report(case("Add", 14), suite="sweep", partial=True))
    limits = "tried only with no constant inputs<br>refusal “Need axes to be a constant”"
    assert rows(api, "Squeeze")[0][2] == limits
    assert "Measured by: conformance, part of sweep." in api.get("backends/acme/support.md").text
    assert [fault["title"] for fault in api.get("faults/", refusals=1).json()] == [
        "Squeeze is refused: Need axes to be a constant"
    ]


def test_a_claim_is_never_shown_as_measured(api, client):
    entry = {"name": "Conv", "versions": [11, None], "dtypes": ["float32"], "note": "No <b>dilations</b>"}
    api.declare(declaration(entry, "Acos"))
    api.upload(report(case("Acos", 7, "unsupported")))
    assert rows(api, "Conv") == [["11–21", "? untested", "", "Declared: float32<br>No `<b>dilations</b>`"]]
    acos = rows(api, "Acos")[-1]
    assert (acos[1].split("<")[0], acos[3]) == ("– unsupported: float32", "Declared")
    assert "<b>" not in MarkdownIt().enable("table").render(api.get("backends/acme/support.md").text)
    assert "No &lt;b&gt;dilations" in client.get("/backends/acme/support/").text


def test_it_has_only_the_backends_own_domains(api, client):
    api.upload(report(result("t", op="softmax", dtype="f32"), domain="com.acme"))
    api.upload(report(result("t"), slug="other"))
    whole = api.get("backends/acme/support.md").text
    assert "| softmax | ✓ works: f32 |" in whole and "ai.onnx" not in whole
    assert api.get("backends/acme/support.md", domain="ai.onnx").status_code == 404
    assert client.get("/backends/acme/support/?domain=ai.onnx").status_code == 404


@pytest.mark.thorough
@pytest.mark.one_database_is_enough
def test_onnx_runtimes_page_has_what_its_own_table_lacks(api):
    api.upload(gzip.decompress(sample("reports/onnxruntime-cpu-sweep.json.gz").read_bytes()))
    api.send(
        "onnxruntime-kernels",
        sample("op-tables/ort-OperatorKernels.md").read_bytes(),
        backend="onnxruntime-cpu",
        column="cpu",
    )
    measured = {row[0]: row[1] for row in rows(api, "LeakyRelu", "onnxruntime-cpu")}
    assert "works: float32, float16, float64" in measured["16–18"]
    assert "unsupported: bfloat16, float64" in measured["19–27"]
    _, types, limits, claim = next(row for row in rows(api, "LSTM", "onnxruntime-cpu") if row[0] == "7–27")
    assert "float64" in claim and "float64" in types.partition("unsupported")[2]
    assert limits == "float16: computed as float32"
