"""A hand-kept table is read as its author meant it, or refused with the line and the cause."""

import pytest

from catalog.formats.assembly import assemble
from catalog.formats.imported import DomainNames, ImportOptions
from runners.json_bytes import BadDocument

NAMES = DomainNames({op: op for op in ("Add", "Det", "Sin", "Cos", "Conv", "Not")}, curated=True)
LONG = 100_000  # a search that backtracks would not get through this


def md(header, *rows):
    return "\n".join(f"|{line}|" for line in (header, "-|-", *rows)) + "\n"


def read(text, **options):
    options = ImportOptions(**{"backend": "acme", **options})
    return assemble([("", text.encode())], "op-table", options, lambda domain: NAMES, None)


def claims(text, slug="acme", **options):
    words = {True: "yes", False: "no", "partial": "partial"}
    return "; ".join(
        " ".join(map(str, filter(None, (op.name, op.versions, *(op.dtypes or ()), words[op.supported]))))
        for opset in read(text, **options).declarations[slug].declaration.opsets
        for op in opset.entries()
    )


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
            "Det no; Conv yes; Not yes",
        ),
        (md("Op|Unsupported attributes", "Conv|dilations"), "Conv yes"),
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
        (md("TF Op|ONNX Op|Supported", "AddV2|Add|yes"), "Add yes"),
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
        (md("Op|Acme|Notes", "Det|WIP|"), 3, "could mean either"),
        (md("Op|Acme|Notes", "Det|![](no.svg)|"), 3, "could mean either"),
        (md("Op|Supported", "Add|yes (fp32 only)"), 3, "could mean either"),
        (md("Op|Supported", "Add|✅ 0/5"), 3, "could mean either"),
        (md("Op|Supported", "Add|<del>yes</del>"), 3, "could mean either"),
        (md("Op|Supported", "Add|🚧"), 3, "could mean either"),
        (md("Op|Notes", "Det|planned"), 3, "could mean either"),
        (md("Op|Supported", "~~Add~~|yes"), 3, "struck out"),
        (md("Op|Supported", "Reduce*|yes"), 3, "several ops"),
        (md("Op|Types", "Add|fp32 (no fp16)"), 3, "no list of types"),
        (md("Op|Type|Supported", "Add|Elementwise|yes"), 3, "no list of types"),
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
    assert [claims(text, column=each) for each in ("cpu", "gpu")] == ["Add yes", "Add no"]
    assert [claims(text, each, backend=None) for each in ("cpu", "gpu")] == ["Add yes", "Add no"]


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
    assert [(each.domain, each.ops[0].supported) for each in opsets] == [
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
