"""A hand-kept table is read as its author meant it, or refused with the line and the cause."""

import pytest

from runners.common.json_bytes import BadDocument
from tests.server.op_tables import claims, md, read

LONG = 100_000  # a search that backtracks would not get through this


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            f"## Supported\n{md('Op|Notes', 'Add|')}## Unsupported operators\n{md('Op|Notes', 'Det|')}",
            "Add yes; Det no",
        ),
        (
            f"## Not yet supported\n### Math\n{md('Op|Notes', 'Det|')}## Done\n{md('Op|Notes', 'Add|')}",
            "Det no; Add yes",
        ),
        (f"{md('Op|Notes', 'Add|')}## Unsupported\n|Det||\n", "Add yes; Det no"),
        (f"<summary>Unsupported ops</summary>\n\n{md('Op|Notes', 'Det|')}", "Det no"),
        (f"Ops not listed here are unsupported.\n{md('Op|Notes', 'Add|')}", "Add yes"),
        (f"## Planned\n{md('Op|Supported', 'Add|yes')}", "Add yes"),
        (f"**Unsupported**\n\nAsk us if you need one of these.\n\n{md('Op|Notes', 'Det|')}", "Det no"),
        (md("Op|Supported", "Add|yes") + "Det | no\n\nSee a | b.\n", "Add yes; Det no"),
        ("Unsupported operators,\nOp,Notes\nDet,\n", "Det no"),
        (md("Unsupported ops|Notes", "Det|"), "Det no"),
        (
            md("Op|Notes", "Det|Not supported.", "Conv|3-D is not supported", "Not|none"),
            "Det no; Conv partial; Not yes",
        ),
        (md("Op|Unsupported attributes", "Conv|dilations"), "Conv partial"),
        (
            md("Op|Supported|Unsupported types", "Add|yes|fp16", "Sin|yes|none"),
            "Add yes; Add float16 no; Sin yes",
        ),
        (md("Op|Types", "Add|all except fp16 and int8"), "Add yes; Add float16 int8 no"),
        (
            md("Op|Types", "Det|none", "Sin|❌", "Cos|not supported", "Add|q4_0"),
            "Det no; Sin no; Cos no; Add q4_0 yes",
        ),
        (md("Op|Supported|Types", "Add|yes|", "Add|no|fp16"), "Add yes; Add float16 no"),
        (md("Op|Output types|Input types", "Add|bool|fp32"), "Add float32 yes"),
        (md("Op|Op type|Supported", "Add|elementwise|yes"), "Add yes"),
        (md("Op|FP32 support|INT4 support", "Add|yes|no"), "Add float32 yes; Add int4 no"),
        (md("Op|Supported|FP32|FP16", "Add|partial|yes|no"), "Add float32 partial; Add float16 no"),
        (md("Op|Opset|Deprecated", "Add|7+|no"), "Add (7, None) yes"),
        (md("Op|Opset|Available", "Det|11+|Not yet"), "Det (11, None) no"),
        (md("Op|Opset", "**Math**|", "Add|13<sup>1</sup>", "Det|-", "Cos|❌"), "Add (13, 13) yes; Cos no"),
        (md("Op|Max opset", "Add|17"), "Add (None, 17) yes"),
        (
            md("Op|Supported", "Sin, Cos|*yes*", "*Add*|✅ Yes", "Det[^1]|❌ planned"),
            "Sin yes; Cos yes; Add yes; Det no",
        ),
        (md("Op|Supported", "Add|✅ 3/3", "Sin|🟡 1/3", "Det|❌ 0/3"), "Add yes; Sin partial; Det no"),
        (md("Op|Type|Supported", "Add|Elementwise|yes"), "Add yes"),
        (md("Op|Supported", "Add|yes (fp32 only)", "Sin|yes (since v1.2)"), "Add partial; Sin yes"),
        (md("Op|Supported", "Add|Y*", "Sin²|Y", "Det|N<sub>1</sub>"), "Add partial; Sin partial; Det no"),
        (md("Op|Supported", "Add\\*|Y") + "\n\\* Deprecated\n", "Add yes"),
        (
            md("Op|Limitations", "Add|None", "Sin|axis: Unlimited", "Conv|4-D"),
            "Add yes; Sin yes; Conv partial",
        ),
        (md("Op|Notes", "Add|Fast", "Conv|Weights must be constant"), "Add yes; Conv partial"),
        (md("Op|Supported or not", "Add|√", "Det|X"), "Add yes; Det no"),
        (md("Op|Inference support|Training support", "Add|yes|no"), "Add yes"),
        (md("Op|Supported|GPU", "Add|yes|no"), "Add yes"),
        (md("算子|是否支持", "Add|支持", "Det|不支持"), "Add yes; Det no"),
        (md("Kernel|Supported", "Add|yes", "Sin|yes", "Det|no"), "Add yes; Sin yes; Det no"),
        (md("#|Op|#|Op", "1|Add|2|Sin", "3|Cos||"), "Add yes; Sin yes; Cos yes"),
        (f"# Supported ops\n{md('Op|Maps to', 'Add|add', 'Det|-')}", "Add yes"),
        (f"# Supported ops\n{md('Op|default', 'Add-7|√', 'Add-6|')}", "Add (7, 7) yes"),
        (f"## Partially supported\n{md('Op|Notes', 'Add|')}", "Add partial"),
        (f"Unsupported\n---\nThese are not supported.\n{md('Op|Notes', 'Det|')}", "Det no"),
        (md("Op|Op Set|Notes", "Conv|11|With a maximum stride of 2"), "Conv (11, 11) partial"),
        (md("Op|Supported", "Add[(Acme)](add.h)[(ONNX)](add.html)|yes"), "Add yes"),
        (md("Op|BF16|A8W8", "Add|Y|", "Sin||Y"), "Add bfloat16 yes; Sin float32 partial"),
        (md("Op|FP32|A8W8", "Add|Y|Y"), "Add float32 yes"),
        (md("Supported ops|Unsupported ops", "Add|Det", "|Sin"), "Add yes; Det no; Sin no"),
        (md("Op|Acme op|Notes", "Add|add|", "Det|Not supported|", "Sin|sin|"), "Add yes; Det no; Sin yes"),
        (md("Op|Description", "Add|Shapes must match", "Conv|Supports only 2-D"), "Add yes; Conv partial"),
        (md("Op|Status", "Add|Native", "Det|Planned for 2.0", "Total|1"), "Add yes; Det no"),
        (md("Op|Status", "Add|✅", "Det|") + "\n✅ = supported, empty = not supported", "Add yes; Det no"),
        (md("Op|Min opset|Max opset", "Add|7|13"), "Add (7, 13) yes"),
        (md("Op|Supported version|Defined version", "Add|7|13, 7"), "Add (7, 7) yes"),
        (md("Op|Opset", "Add|7~12", "Sin|since opset 9"), "Add (7, 12) yes; Sin (9, None) yes"),
        (md("Op|1|2|3", "Add|❌|✅|"), "Add (1, 1) no; Add (2, 2) yes"),
        (
            md("Op|Supported", "Conv|yes", "Conv (3-D)|no", "Add|yes", "Add (int)|yes"),
            "Conv partial; Add yes",
        ),
        (md("Op|Attribute|Supported", "Conv|pads|yes", "Conv|group|no"), "Conv partial"),
        (md("Op|Notes", "Conv|Fast.", "|2-D only."), "Conv partial"),
        (md("Op|Supported", "Add|yes") + md("Op|Remarks", "Add|See only the FAQ"), "Add yes"),
        (md("TF Op|ONNX Op|Supported", "AddV2|Add|yes"), "Add yes"),
        (md("Op|Supported", "Add|yes") + "Old rows: <!--\n|Det|yes|\n-->\n", "Add yes"),
        (md("Op|Types", "Conv|fp32, fp16 (2-D only)"), "Conv float32 float16 partial"),
        (md("Acme op|ONNX op|CPU", "Relu6|Min|yes", "Least|Min|", "Plus|Add|yes"), "Min partial; Add yes"),
        (
            md("Op|Supported", "Add|yes", "Conv|yes") + "\n- Add: fast\n- Conv: 2-D only\n\n"
            f"## Caffe\n{md('Op|Supported', 'Add|yes')}\n- Add: 2-D only\n",
            "Add yes; Conv partial",
        ),
        (
            "*: deprecated\n\n" + md("Op|Supported", "Add|yes\\*") + "\n(*) Slow for odd sizes\n",
            "Add yes",
        ),
        (
            f"# Supported ops\n{md('Op|Offload', 'Add|Supported', 'Conv|Constrained', 'Sin|Restricted')}",
            "Add yes; Conv partial; Sin partial",
        ),
        (
            md("Op|Accepted form|Notes", "Add|Any|", "Conv|Weights must be constant|", "Sin|y = 1 * sin(x)|"),
            "Add yes; Conv partial; Sin yes",
        ),
        (md("Op|Done", "Add|O", "Det|X", "Conv|O without groups"), "Add yes; Det no; Conv partial"),
        (md("Op|Supported", "Add|○", "Det|×"), "Add yes; Det no"),
        (
            md("Op|Supported", "Add|yes", "Sin|yes", "Cos|yes", "Not|yes", "Mean|yes")
            + "\n1. Sin and Cos are only supported in fp32.\n2. Add is supported everywhere.\n"
            "\nNot supported means that the op is refused.\n\nMean is only a rough guide to speed.\n",
            "Add yes; Sin partial; Cos partial; Not yes; Mean yes",
        ),
        (md("Op|Supported", "Conv|yes") + "\nConv is supported.\n\n- Conv: 2-D only\n", "Conv partial"),
        (md("Op|Opset|Plan", "Add|7+|", "Det||Only on request"), "Add (7, None) yes"),
        (md("Op|Notes", "Conv|3D supported since 2.1", "Add|Supported types: all"), "Conv yes; Add yes"),
        (md("Op|Notes", "Conv|Supported padding modes: same, valid"), "Conv partial"),
        (md("Op|CPU|Notes", 'Det|<img src="a.svg" alt="no">|'), "Det no"),
        (md("Op|Supported", "Add|yes") + "<!--\n|Det|yes|\n-->\n```\n|Sin|yes|\n```\n", "Add yes"),
    ],
)
def test_a_table_says_what_its_author_meant(text, expected):
    assert claims(text) == expected


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (f"## Planned\n{md('Op|Notes', 'Det|')}", 2, "may not be supported"),
        (f"These don't work yet:\n{md('Op|Notes', 'Det|')}", 2, "may not be supported"),
        (f"These ops are not\nsupported:\n{md('Op|Notes', 'Det|')}", 3, "may not be supported"),
        ("Op,Notes\nAdd,\nUnsupported,\nDet,\n", 3, "is no op"),
        (md("Op|Unsupported", "Det|yes"), 1, "what is not supported"),
        (md("Op|Removed in version", "Det|13"), 1, "what is not supported"),
        (md("Op|Opset|Tested", "Add|7+|no"), 1, "may not be about support"),
        (md("Op|CPU|Notes", "Det|x|"), 3, "could mean either"),
        ("O: not supported\n\n" + md("Op|Supported", "Add|X", "Det|O"), 5, "could mean either"),
        (md("Op|Supported", "Add|x", "Det|o"), 3, "could mean either"),
        (md("Op|Supported", "Add|✓", "Sin|O", "Det|X"), 4, "could mean either"),
        (md("Op|Supported", "Add|●", "Sin|○", "Det|×"), 4, "could mean either"),
        (md("Op|Supported", "Add|no without a licence"), 3, "could mean either"),
        (
            f"# Supported ops\n{md('Op|Acme', 'Add|Supported', 'Sin|Host', 'Cos|Host')}",
            5,
            "could mean either",
        ),
        (md("Op|Acme|Notes", "Det|WIP|"), 3, "could mean either"),
        (md("Op|Acme|Notes", "Det|![](no.svg)|"), 3, "could mean either"),
        (md("Op|Supported", "Add|no (except fp32)"), 3, "could mean either"),
        (md("Op|Supported", "Add|✅ (planned for May)"), 3, "could mean either"),
        (md("Op|Supported", "Add|✅ ❌"), 3, "could mean either"),
        (md("Op|Supported", "Add|not supported on GPU"), 3, "could mean either"),
        (md("Op|Supported", "Add|✅ 0/5"), 3, "could mean either"),
        (md("Op|Supported", "Add|<del>yes</del>"), 3, "could mean either"),
        (md("Op|Supported", "Add|🚧"), 3, "could mean either"),
        (md("Op|Supported", "Add|🚧") + "\n🚧: will be supported\n", 3, "could mean either"),
        (md("Op|Supported", "Add|R") + "\nR: supported on request\n", 3, "could mean either"),
        (md("Op|Types", "Add|fp32, int", "Min|int"), 3, r"'int' could be several types.*line\(s\) 4"),
        (md("Op|Notes", "Det|planned"), 3, "could mean either"),
        (md("Op|Runs on|Notes", "Det|CPU fallback|"), 3, "could mean either"),
        (md("Op|Notes", "Det|Not supported in this release"), 3, "could mean either"),
        (md("Op|Supported", "~~Add~~|yes"), 3, "struck out"),
        (md("Op|Supported", "Reduce*|yes"), 3, "several ops"),
        (md("Op|Types", "Add|fp32 (no fp16)"), 3, "no list of types"),
        (md("Op|Supported", "ReduceMax/Min|yes"), 3, "word in common"),
        (md("Op|Supported", "Conv (depthwise)|no"), 3, "one form of Conv"),
        (md("Op|CPU types|GPU types", "Add|fp32|fp16"), 1, "several columns"),
        (md("Op|Opset", "Add|7-12 (13)"), 3, "not a version"),
        (md("Op|Opset", "Add|ai.onnx(7+) except 13"), 3, "not a version"),
        ("Op,Supported,Types\nAdd,yes,fp32,fp16\n", 2, "under no heading"),
        (md("Op|Supported|Opset", "Det|yes|none"), 3, "also says"),
        (md("Op|Supported", "Conv|yes", "Conv|no"), 4, "line 3 says otherwise"),
        (md("Op|CPU Support|GPU Support", "Add|yes|no"), 1, "several backends"),
    ],
)
def test_what_could_mean_two_things_is_refused(text, line, words):
    with pytest.raises(BadDocument, match=f"line {line}: .*{words}"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        md("Op|CPU Support|GPU Support", "Add|yes|no"),
        md("Op|Status|CPU|GPU", "Add|done|✅|❌"),
        md("Op|CPU|GPU|NPU", "Add|✅|❌|"),
    ],
)
def test_each_backend_has_its_own_column(text):
    assert [claims(text, column=column) for column in ("cpu", "gpu")] == ["Add yes", "Add no"]
    assert [claims(text, backend, backend=None) for backend in ("cpu", "gpu")] == ["Add yes", "Add no"]
    with pytest.raises(BadDocument, match="leave out the parameter backend, to import them all as cpu, gpu"):
        read(text)


def test_a_column_that_is_asked_for_is_never_replaced_by_another():
    with pytest.raises(BadDocument, match="line 1: no column"):
        read(md("Op|CPU", "Add|yes"), column="gpu")
    with pytest.raises(BadDocument, match="line 3: 'WIP'"):
        read(md("Op|CPU|GPU", "Add|✅|WIP", "Sin|✅|❌"), column="gpu")
    with pytest.raises(BadDocument, match="neither yes nor no"):
        read(md("Op|CPU|GPU", "Add|✅|"), backend="gpu")


def test_a_heading_may_name_the_domain():
    text = f"## ai.onnx\n{md('Op|Supported', 'Add|yes')}## com.acme\n{md('Op|Supported', 'Add|no')}"
    opsets = read(text).declarations["acme"].declaration.opsets
    assert [(opset.domain, opset.ops[0].supported) for opset in opsets] == [
        ("ai.onnx", True),
        ("com.acme", False),
    ]


def test_a_column_that_is_not_read_is_named():
    assert read(md("Op|Supported|In place", "Add|yes|no")).warnings == ["Line 1: not read: 'In place'."]


@pytest.mark.parametrize("column", ["Supported", "Opset", "Types", "Acme"])
@pytest.mark.parametrize("unit", ["(", " ", "-", "a", "1", "<a", "[^", "*", "a("])
def test_a_very_long_cell_is_refused(column, unit):
    with pytest.raises(BadDocument):
        read(md(f"Op|{column}", f"Add|?{unit * LONG}!") + f"|{'-' * LONG}x\n" + "||x|\n")


@pytest.mark.parametrize(
    "cell",
    [
        "Sin/Cos",
        "Sin / Cos",
        "sin and cos",
        "Sin<br>Cos",
        '<a href="sin.html"><code>Sin</code></a>&nbsp;/&nbsp;<b>Cos</b>',
        "<ul><li>Sin</li><li>Cos</li></ul>",
        "ai.onnx:Sin, onnx.Cos (deprecated)",
    ],
)
def test_a_cell_may_name_several_ops(cell):
    assert (
        claims(md("Op|Supported", f'{cell}|<span style="color:green">&#10004;</span>')) == "Sin yes; Cos yes"
    )


def test_a_table_may_be_html_with_merged_cells():
    text = """<table>
      <tr><th rowspan="2">Op</th><th colspan="2">Supported</th></tr>
      <tr><th>CPU</th><th>GPU</th></tr>
      <tr><td>Add</td><td colspan="2">yes</td></tr>
      <tr><td colspan="3">Algebra</td></tr>
      <tr><td>Det</td><td>yes</td><td>no</td></tr>
    </table>"""
    assert [claims(text, slug, backend=None) for slug in ("cpu", "gpu")] == [
        "Add yes; Det yes",
        "Add yes; Det no",
    ]


@pytest.mark.parametrize(
    "legend",
    [
        ":heavy_check_mark:: Supported :white_check_mark:: Partial support 🔺 = not supported yet\n",
        "Supported: ✔ Partially supported: ✅ Not supported: 🔺\n",
        "Ops are fully supported (✔), partially supported (✅) or not supported (🔺) here.\n",
        "- ✔ supported\n- ✅ supported with limitations\n- 🔺 unsupported\n",
        md("Sign|Meaning", "✅|Partially implemented", "🔺|Not implemented"),
    ],
)
def test_a_legend_gives_the_marks_their_meaning(legend):
    table = md("Op|Status", "Add|✔️", "Conv|:white_check_mark:", "Det|🔺")
    assert claims(f"{legend}\n{table}") == "Add yes; Conv partial; Det no"


def test_a_sections_legend_is_not_overruled_by_anothers():
    first = "## Math\n🔺: supported\n\n" + md("Op|Status", "Add|🔺", "Sin|")
    second = "## Algebra\n🔺: not supported\n\nEmpty: not supported\n\n" + md("Op|Status", "Det|🔺", "Min|")
    assert claims(first + second) == "Add yes; Det no; Min no"


@pytest.mark.parametrize(
    "note",
    ["NPU limit: see below", "width: [1, 64]", "batch: 1", "rank <= 4", "4D input", "No bias", "Falls back"],
)
def test_a_note_may_state_a_limit_in_few_words(note):
    assert claims(md("Op|Notes", f"Conv|{note}")) == "Conv partial"


@pytest.mark.parametrize("remark", ["all types", "via Sin and Cos", "Implemented as two kernels"])
def test_a_harmless_remark_leaves_a_yes_wherever_it_stands(remark):
    rows = f"Add|yes ({remark})|", "Sin|yes[^1]|", f"Cos|yes|{remark}"
    assert claims(md("Op|Supported|Limits", *rows) + f"\n[^1]: {remark}.") == "Add yes; Sin yes; Cos yes"


def test_a_note_that_was_not_taken_for_a_limit_is_named():
    text = md("Op|Notes", "Add|Does not require padding", "Sin|No limitations", "Conv|NCHW layout")
    assert claims(text) == "Add yes; Sin yes; Conv yes"
    assert "no word of limit: Add, Conv." in read(text).warnings[0]


def test_lists_and_tables_that_were_not_read_are_named():
    text = md("Op|Supported", "Add|yes") + "\n- Sin\n- Cos\n- Tan\n\n" + md("Acme function|Done", "Plus|yes")
    assert read(text).warnings == [
        "Line 5: 3 ops in a list were not read. Put them in a table.",
        "No column of ops was found in the table(s) on line(s) 9.",
    ]


def test_a_lone_version_is_said_to_deny_the_later_ones():
    text = md("Op|Opset", "Add|7, 13", "Sin|7, 13+", "Cos|7-12", "Det|none")
    assert "newer versions count as unsupported: Add." in read(text).warnings[0]
    assert not read(text.replace("Opset", "Since opset")).warnings


def test_a_legend_settles_a_mark_that_could_mean_either():
    assert (
        claims("Rebuilt from others: partially supported\nOp,Status\nAdd,Rebuilt from others")
        == "Add partial"
    )
    assert claims("x: supported\n\n" + md("Op|CPU", "Add|x")) == "Add yes"


def test_a_backends_column_may_give_versions_or_types():
    versions = md("Op|CPU|GPU", "Add|7+|13+", "Det|11|")
    types = md("Op|CPU types|GPU types", "Add|fp32|none")
    assert [claims(text, column="gpu") for text in (versions, types)] == ["Add (13, None) yes", "Add no"]


def test_a_note_about_one_backend_does_not_limit_another():
    text = md("Op|CPU|GPU|Notes", "Conv|yes|yes|The GPU only does 2-D")
    assert [claims(text, column=column) for column in ("cpu", "gpu")] == ["Conv yes", "Conv partial"]
    inside_a_word = md("Op|Arm|GPU|Notes", "Conv|yes|yes|Only after a warm start")
    assert claims(inside_a_word, column="gpu") == "Conv partial"
    falls_back = md("Op|CPU|GPU|Notes", "Conv|yes|yes|3-D falls back to the CPU")
    assert claims(falls_back, column="gpu") == "Conv partial"
