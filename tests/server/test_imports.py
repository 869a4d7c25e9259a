"""Files as people write and save them."""

import codecs
import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from catalog.models import Backend, Run

GGML = """"backend_name","op_name","op_params","test_mode","supported","error_message","backend_reg_name"
"CUDA0","ADD","type=f16,ne=[1,2]","support","1","yes","CUDA"
"CUDA0","ADD","type=q4_K,ne=[1,2]","support","1","no","CUDA"
"""
TABLE = """Op,Supported,Opset,Types,Notes
Add,yes,7+,"float32, float16",
Conv,partial,11-21,float32,2-D only
Det,no,,,
"""
MARKDOWN = """# Ops of Acme

| Mark | Means |
|---|---|
| ✅ | works |

| Op | Supported | Opset | Types | Notes |
|:---|:---:|---|---|---|
| [Add](add.md) | ✅ | 7+ | FP32, FP16 |

| **Conv** | 🟡 | [11, 21] | f32 | 2-D only |
| `Det` | ❌ |
"""
SAVED = {
    "a BOM and CRLF": lambda text: codecs.BOM_UTF8.decode() + text.replace("\n", "\r\n"),
    "a title": lambda text: "Our ops, as of May\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n,,,,\n\n"),
    "semicolons": lambda text: "".join(
        part if n % 2 else part.replace(",", ";") for n, part in enumerate(_quoted(text))
    ),
    "padding": lambda text: "".join(
        part if n % 2 else part.replace(",", " , ") for n, part in enumerate(_quoted(text))
    ),
    "capitals": lambda text: text.upper().replace("2-D ONLY", "2-D only"),
}


def _quoted(text):
    return [f'"{part}"' if n % 2 else part for n, part in enumerate(text.split('"'))]


def junit(*tests):
    cases = (
        f'<testcase classname="t" name="{test}"/>' if isinstance(test, str) else test[0] for test in tests
    )
    return f"<testsuite>{''.join(cases)}</testsuite>"


def declared(api, content, slug):
    api.send("auto", content, backend=slug)
    return api.get(f"backends/{slug}/declaration/").json()


@pytest.mark.parametrize("clean", [GGML, TABLE], ids=["ggml", "table"])
@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_is_the_same_file(api, clean, how):
    assert declared(api, SAVED[how](clean), "saved") == declared(api, clean, "clean")


def test_markdown_says_the_same_as_csv(api):
    assert declared(api, MARKDOWN, "markdown") == declared(api, TABLE, "csv")
    assert [api.cell(op, "csv", dtype="float32", opset=13)["declared"] for op in ("Add", "Conv", "Det")] == [
        "full",
        "partial",
        "none",
    ]


def test_a_table_may_have_a_column_for_each_type(api):
    api.send("op-table", "Operator;FP32;INT8\nadd;Y;N\n", backend="acme")
    assert [api.cell(dtype=dtype)["declared"] for dtype in ("float32", "int8")] == ["full", "none"]


@pytest.mark.parametrize(
    ("format_name", "content", "place", "words"),
    [
        ("op-table", TABLE + "Relu,x,,,\n", "line 5", "could mean either"),
        ("op-table", TABLE + "Relu,yes,new,,\n", "line 5", "not a version"),
        ("op-table", TABLE + 'Relu,yes,,"f32,\nTanh,yes,,,\n', "line 5", "never closed"),
        ("op-table", "Op,Owner\nAdd,Ann\n", "line 1", "no column says"),
        ("op-table", TABLE.encode("utf-16"), "line 1", "not UTF-8"),
        ("ggml-csv", GGML + '"CUDA0","SUB"\n', "line 4", "cut short"),
        ("ggml-csv", GGML.replace('"no"', '"maybe"'), "line 3", "yes or no"),
        ("ggml-csv", GGML.replace('"support"', '"perf"'), "body", "no timings"),
        ("junit", "<testsuite>\n<testcase>", "line 2", "not XML"),
        ("junit", "<testsuite tests='3'/>", "body", "no <testcase>"),
        ("junit", '<testcase name="a" status="odd"/>', "testcase a", "no status"),
        ("junit", '<!DOCTYPE a [<!ENTITY b "c">]><testcase name="&b;"/>', "body", "does not read"),
        ("auto", "Dear all,\nsee attached.", "format", "junit, google-benchmark"),
    ],
)
def test_a_broken_file_names_the_line_and_the_cause_and_stores_nothing(
    api, format_name, content, place, words
):
    answer = api.send(format_name, content, 400, backend="acme")
    assert (answer["field"], words in answer["detail"], Backend.objects.exists()) == (place, True, False), (
        answer
    )


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({}, "backend"),
        ({"backend": "acme", "brnch": "x"}, "brnch"),
        ({"backend": "acme", "shard": "0/2"}, "shard"),
        ({"backend": "acme", "pattern": "test_{name}"}, "pattern"),
    ],
)
def test_a_bad_parameter_is_named(api, options, field):
    assert api.send("junit", junit("a"), 400, **options)["field"] == field


@pytest.mark.parametrize(
    ("name", "pattern", "op", "dtype"),
    [
        ("test_reduce_sum_square_FP16", "test_{op}_{dtype}", "ReduceSumSquare", "float16"),
        ("test_reduce_sum_f32[3-4]", "test_{op}_{dtype}", "ReduceSum", "float32"),
        ("test_matmul[big-bf16]", "test_{op}[*-{dtype}]", "MatMul", "bfloat16"),
        ("test_addmm_f32", "test_{op}*", None, None),
        ("test_login_f32", "test_{op}_{dtype}", None, None),
        ("test_add_broadcast", "test_{op}_{dtype}", None, None),
        ("test_add_uint8_cpu", "", "Add", "uint8"),
        ("test_add", "", "Add", None),
    ],
)
def test_a_test_is_mapped_to_its_op_or_to_none(api, name, pattern, op, dtype):
    (found,) = api.results(api.send("junit", junit(name), backend="acme", pattern=pattern)).values()
    assert (found["op"], found["dtype"]) == (op, dtype)


def test_a_property_outranks_the_name(api):
    properties = (
        '<properties><property name="op" value="relu"/><property name="dtype" value="f16"/></properties>'
    )
    api.send("junit", junit([f'<testcase name="test_add_cpu">{properties}</testcase>']), backend="acme")
    assert (api.score("Relu", dtype="float16"), api.score("Add")[0]) == (("full", 1, 1), "untested")


def test_an_import_takes_the_reports_own_fields_and_may_be_retried(api):
    fields = {
        "backend": "acme",
        "key": "7",
        "shard": "1/2",
        "attempt": 2,
        "revision": "9f2c",
        "version": "2.3",
    }
    first = api.send("junit", junit("a"), **fields)
    assert api.send("junit", junit("a"), 200, **fields)["runs"] == first["runs"]
    run = Run.objects.get()
    assert (run.shards, run.revision, run.backend_version, run.uploads.get().attempt) == (2, "9f2c", "2.3", 2)


def test_a_pull_request_cannot_replace_a_declaration(api):
    receipt = api.send("ggml-csv", GGML, branch="fix")
    assert (receipt["backends"], "not stored" in receipt["warnings"][0]) == ([], True)


def test_several_files_make_one_run_whole_or_not_at_all(api):
    def post(*contents):
        files = [SimpleUploadedFile(f"{n}.xml", content.encode()) for n, content in enumerate(contents)]
        return api.client.post("/api/v1/imports/auto/?backend=acme", {"file": files}).json()

    assert post(junit("a"), "<testsuite><")["field"] == "1.xml: line 1"
    assert list(api.results(post(junit("a"), junit("a", "b")))) == ["t::a", "t::a #2", "t::b"]


def test_the_page_previews_and_then_imports(db, client, admin_client):
    def post(**more):
        file = io.BytesIO(junit("test_relu_f16", "&lt;b>").encode())
        form = {"file": file, "backend": "acme", "pattern": "test_{op}_{dtype}\r\n", **more}
        return admin_client.post("/upload/", form).text

    preview = post()
    assert "Relu" in preview and "t::&lt;b&gt;" in preview and not Backend.objects.exists()
    assert "Imported." in post(store="") and Run.objects.get().counts == {"pass": 2}
    assert client.post("/upload/").status_code == 302


def test_a_column_that_the_file_lacks_is_refused(api):
    assert api.send("ggml-csv", GGML, 400, backend="acme", column="vulkan")["field"] == "column"


def test_ggmls_headings_may_be_written_as_words(api):
    header, rows = GGML.split("\n", 1)
    assert declared(api, f"{header.replace('_', ' ').title()}\n{rows}", "words") == declared(
        api, GGML, "clean"
    )


BENCHMARK = {"name": "BM_Add", "iterations": 9, "real_time": 5, "cpu_time": 5, "time_unit": "ns"}


@pytest.mark.parametrize(
    ("format_name", "content", "released_digest"),
    [
        ("junit", '<testsuite><testcase name="test_add"/></testsuite>', "22d2c6420d541404"),
        ("google-benchmark", {"context": {}, "benchmarks": [BENCHMARK]}, "c3f147886b8111c8"),
    ],
)
def test_a_file_that_an_earlier_release_imported_is_known_again(api, format_name, content, released_digest):
    """With another digest, a build that sends it again after an upgrade would get 409."""
    api.send(format_name, content, backend="acme", key="k")
    assert Run.objects.get().uploads.get().digest.startswith(released_digest)
