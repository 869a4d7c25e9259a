"""Neither another framework's ops nor an op's decoration get into a curated domain."""

import pytest

from catalog.models import Op
from runners.common.json_bytes import BadDocument
from tests.server.op_tables import claims, md, read
from tests.support import sample

OURS = md("Op|Supported", "Det|yes")
OVERLAPPING = md("Op|Supported", "Add|yes", "Relu|yes")


@pytest.mark.parametrize(
    "theirs",
    [
        f"## TensorFlow\n### Math\n{OVERLAPPING}",
        f"Caffe layers\n---\n{OVERLAPPING}",
        f"<summary>TFLite</summary>\n\n{OVERLAPPING}",
        f"## PyTorch to ONNX\n{OVERLAPPING}",
        f"## Converting to ONNX from PyTorch\n{OVERLAPPING}",
        f"## TensorFlow\nThese turn into ONNX ops.\n{OVERLAPPING}",
        f"## Export\n{OVERLAPPING}",
        f"\nThe converter can also read each of the following Paddle operators.\n\n{OVERLAPPING}",
        f"\n**TensorFlow**\n\n{OVERLAPPING}\n{OVERLAPPING}",
        md("TF op|Supported", "Add|yes", "Relu|yes"),
        f"## com.acme\n{md('TensorFlow op|Supported', 'Add|yes')}",
        "|**TensorFlow**||\n|Add|yes|\n",
        f"## Unheard of\n{md('Op|Supported', 'Add|yes', 'Eltwise|yes', 'Pooling|yes', 'Bias|yes')}",
        md("Name|Description", "verbose|Says more"),
        md("Framework|Op|Supported", "Keras|Add|yes", "|Relu|yes"),
    ],
)
def test_another_frameworks_section_is_left_out_with_a_warning(theirs):
    text = f"# ONNX support\n{OURS}{theirs}"
    assert claims(text) == "Det yes"
    assert read(text).warnings[0].startswith("Left out at line")


def test_an_unknown_framework_is_told_by_its_label():
    def sections(label):
        return f"* ONNX\n\n{OURS}\n* {label}\n\n{OVERLAPPING}"

    assert [claims(sections(label)) for label in ("MMCV", "Relay")] == ["Det yes", "Det yes"]
    assert claims(sections("Relay").replace("|Op|", "|ONNX operator|")) == "Det yes; Add yes; Relu yes"


@pytest.mark.parametrize("name", ["Others", "etc", "max_pool", "ReduceMins"])
def test_what_is_no_name_of_a_new_op_is_not_added(name):
    text = md("Op|Supported", "Det|yes", "Conv1d|yes", f"{name}|yes")
    assert claims(text) == "Det yes; Conv1d yes"
    assert read(text).warnings == [f"Left out, since the domain has no such op: {name}."]


def test_an_op_of_another_domain_is_not_judged_by_this_ones_names():
    text = md("Op|Opset", "Det|ai.onnx(11+)", "ReduceMins|com.acme(1+)")
    assert claims(text) == "Det (11, None) yes; ReduceMins (1, None) yes"


def test_an_unknown_name_among_several_is_not_added():
    text = md("Op|Supported", "Add/Plus|yes", "Sin, Cos, FastTan|yes")
    assert claims(text) == "Add yes; Sin yes; Cos yes"
    assert read(text).warnings == ["Left out, since the domain has no such op: Plus, FastTan."]


def test_a_framework_that_is_only_mentioned_keeps_nothing_out():
    assert claims(f"We compare each result with the one that PyTorch gives.\n\n{OURS}") == "Det yes"


def test_the_advice_on_another_frameworks_table_leads_to_an_import():
    theirs = f"## TensorFlow\n{OVERLAPPING}"
    with pytest.raises(BadDocument, match=r"line 2: .*domain to tensorflow.*column 'ONNX operator'"):
        read(theirs)
    assert claims(f"## ONNX\n{OURS}{theirs}", domain="tensorflow") == "Add yes; Relu yes"
    assert claims(theirs.replace("|Op|", "|ONNX operator|")) == "Add yes; Relu yes"


@pytest.mark.parametrize(
    "text",
    [
        md("Acme|Caffe|TensorFlow|ONNX", "Add|√|√|√", "Mean||√|", "Convolution|√|Conv2D|Conv", "Swap|√||√"),
        "# Supported\n" + md("Caffe|ONNX|TensorFlow", "Relu|Add|Mean", "Bias|Conv|Conv2D", "Scale||Tan"),
    ],
)
def test_of_frameworks_side_by_side_only_the_domains_is_read(text):
    assert claims(text, backend="ours", slug="ours") == "Add yes; Conv yes"
    with pytest.raises(BadDocument, match="no column of marks"):
        read(text, column="tensorflow")


@pytest.mark.parametrize(
    "name", ["Reduce*", "Foo (custom)", "Add + Relu", "aten::add", "Min/AvgPool", "Foo 2D"]
)
def test_a_decorated_name_is_never_added(name):
    text = md("Op|Supported", *(f"{op}|yes" for op in (name, "Det", "Sin", "Cos", "Tan")))
    assert claims(text) == "Det yes; Sin yes; Cos yes; Tan yes"
    assert name in read(text).warnings[0]


@pytest.mark.parametrize("header", ["Op|onnx-reference|torch", "ONNX op|TensorFlow|torch"])
def test_a_backend_may_have_a_frameworks_name(header):
    assert claims(md(header, "Add|yes|no"), column="torch") == "Add no"


def test_a_name_may_give_its_domain():
    text = md("Op|Notes", "ai.onnx:Add|", "com.acme:Fused|", "**Activations**|")
    opsets = read(text).declarations["acme"].declaration.opsets
    assert {opset.domain: [op.name for op in opset.ops] for opset in opsets} == {
        "ai.onnx": ["Add"],
        "com.acme": ["Fused"],
    }


STATES = {True: "full", "partial": "partial", False: "none"}
SMALL = {
    "serial-number.md": {"Relu": "full", "Conv": "partial"},
    "side-column-with-not.md": {"Relu": "full", "Tanh": "full"},
    "second-supported-column.md": {"Relu": "full", "Sigmoid": "full", "Tanh": "full"},
    "deprecated-suffix.md": {"Relu": "full", "Upsample": "none"},
    "qualified-tick.md": {"Relu": "full", "Concat": "partial"},
    "footnotes.md": {"Relu": "full", "Conv": "partial"},
    "footnote-on-name.md": {"Relu": "full", "Conv": "partial"},
    "yes-with-restriction.md": {"Relu": "full", "DepthToSpace": "partial"},
    "other-framework.md": {"Relu": "full", "Mean": "none"},
    "other-framework-silent.md": {"Relu": "full"},
    "grid.rst": {"Relu": "full", "Det": "none"},
    "blank-header-opset-columns.md": {"Relu": "full", "Tanh": "none"},
}


def test_the_small_samples(api):
    def send(file, **options):
        return api.send("auto", sample(f"op-tables/small/{file}").read_bytes(), **options)

    def entries(file):
        return api.get(f"backends/{slugs[file]}/declaration/").json()["opsets"][0]["ops"]

    slugs = {file: file.partition(".")[0] for file in SMALL}
    receipts = {file: send(file, backend=slug) for file, slug in slugs.items()}
    for file, states in SMALL.items():
        assert {entry["name"]: STATES[entry.get("supported", True)] for entry in entries(file)} == states, (
            file
        )
    notes = [
        entries(file)[1]["note"] for file in ("qualified-tick.md", "footnotes.md", "footnote-on-name.md")
    ]
    assert notes == ["last axis", "Square kernels alone.", "Square kernels alone."]
    assert "TensorFlow" in receipts["other-framework-silent.md"]["warnings"][0]
    assert entries("grid.rst")[0]["dtypes"] == ["float16", "float32", "float64"]
    by_opset = [api.cell("Tanh", "blank-header-opset-columns", opset=opset)["declared"] for opset in (12, 13)]
    assert by_opset == ["full", "none"]
    assert api.cell("Relu", "blank-header-opset-columns")["declared"] == "full"
    assert send("node-heading.md")["backends"] == ["a100x", "b200x"]
    assert not Op.objects.filter(added_by_upload=True).exists()
