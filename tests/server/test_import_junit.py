"""A test counts for the op that it is about, or for none; and a session that was cut off is no whole run."""

import json
from xml.sax.saxutils import quoteattr

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from catalog.models import Run
from tests.support import opmatrix

PASSED = '<testcase classname="t" name="test_add_f32"/>'


def pytests(*cases):
    return f'<testsuites><testsuite name="pytest">{"".join(cases)}</testsuite></testsuites>'


def only_result(api, name, body="", owner="t", **options):
    case = f'<testcase classname="{owner}" name={quoteattr(name)}>{body}</testcase>'
    (found,) = api.results(api.send("junit", pytests(case), backend="acme", **options)).values()
    return found


def properties(*pairs):
    listed = "".join(f'<property name="{name}" value="{value}"/>' for name, value in pairs)
    return f"<properties>{listed}</properties>"


@pytest.mark.parametrize(
    ("name", "pattern", "op", "dtype"),
    [
        ("test_max_pool_2d_f32", "test_{op}_*_{dtype}", "MaxPool", "float32"),
        ("test_max_pool2d_f32", "test_{op}_*_{dtype}", None, None),
        ("test_conv_transpose_f32", "test_{op}_*_{dtype}", None, None),
        ("test_reduce_sum_f32", "test_*_{op}_{dtype}", None, None),
        ("test_gpu_reduce_sum_f32", "test_*_{op}_{dtype}", "ReduceSum", "float32"),
        ("test_sin_half", "test_{op}_{dtype}", "Sin", "float16"),
        ("test_add_relu", "*_{op}*", None, None),
        ("test_cast_f32_to_f16", "test_{op}_*_{dtype}", "Cast", None),
        ("test_add[torch.float16]", "test_{op}[{dtype}*]", "Add", "float16"),
        ("test_op[Cast-float8e4m3fn]", "test_op[{op}-{dtype}]", "Cast", "float8_e4m3fn"),
        ("test_add_" + "a_" * 440, "*_*_*{op}*_*_*{dtype}*x", None, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_pattern_does_not_guess(api, name, pattern, op, dtype):
    found = only_result(api, name, pattern=pattern)
    assert (found["op"], found["dtype"]) == (op, dtype)


@pytest.mark.parametrize(
    ("name", "pattern", "op", "dtype"),
    [
        ("test_warp_sum_complex64", "test_{op}_{dtype}", "warp_sum", "complex64"),
        ("BM_warp::sum/64", "BM_{op}", "warp::sum", None),
        ("suite.gpu.scan_int4[3]", "*.{op}_{dtype}", "scan", "int4"),
        ("test_warp_sum_big_f32", "test_{op}_*_{dtype}", None, None),
        ("test_add_" + "a_" * 440, "*_{op}_*_*_{dtype}", None, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_nor_in_a_domain_whose_ops_are_not_known(api, name, pattern, op, dtype):
    found = only_result(api, name, pattern=pattern, domain="mine")
    assert (found["op"], found["dtype"]) == (op, dtype)


def test_another_ops_class_does_not_hold_onnxs_case(api):
    ops = [only_result(api, "test_shape", owner=owner)["op"] for owner in ("t.TestConv", "t.TestShape")]
    assert ops == [None, "Shape"]


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([("op", "Conv"), ("op", "Relu")], (None, None, None)),
        ([("op", "Add"), ("dtype", "f16"), ("dtype", "f32")], ("Add", None, None)),
        ([("op", "Add"), ("dtype", "torch.float16"), ("version", "14")], ("Add", "float16", 14)),
        ([("op", "Add"), ("version", "9" * 5000)], ("Add", None, None)),
    ],
)
def test_properties(api, pairs, expected):
    found = only_result(api, "test_add", properties(*pairs))
    assert (found["op"], found["dtype"], found["version"]) == expected


def test_a_module_that_is_not_installed_is_no_refusal(api):
    body = '<skipped type="pytest.skip" message="could not import &apos;scipy&apos;"/>'
    assert only_result(api, "test_add", body, skips="unsupported")["outcome"] == "skipped"


@pytest.mark.parametrize(
    ("cases", "words", "kept"),
    [
        ([PASSED, '<testcase time="0.004"/>'], "interrupted", {"pass": 1}),
        (
            [
                PASSED,
                '<testcase classname="pytest" name="internal"><error message="internal error"/></testcase>',
            ],
            "internal error",
            {"pass": 1, "error": 1},
        ),
        (
            ['<testcase classname="" name="t"><error message="collection failure"/></testcase>'],
            "ran no test",
            {"error": 1},
        ),
    ],
)
def test_a_session_that_pytest_gave_up_is_taken_only_as_partial(api, cases, words, kept):
    assert words in api.send("junit", pytests(*cases), 400, backend="acme")["detail"]
    assert not Run.objects.exists()
    assert api.send("junit", pytests(*cases), backend="acme", partial=1)["counts"] == kept


def test_a_try_before_the_last_is_no_pass(api):
    failed = '<testcase classname="t" name="test_add_f32"><failure/></testcase>'
    teardown = '<testcase classname="t" name="test_add_f32"><error/></testcase>'
    results = api.results(api.send("junit", pytests(PASSED, PASSED, failed, teardown), backend="acme"))
    assert {case: result["outcome"] for case, result in results.items()} == {"t::test_add_f32": "fail"}


def encoded(codec, declared, bom=""):
    case = '<testcase name="test_add"><failure message="1 ± 2"/></testcase>'
    return f'{bom}<?xml version="1.0" encoding="{declared}"?><testsuite>{case}</testsuite>'.encode(codec)


UTF_16 = encoded("utf-16-le", "UTF-16", "\ufeff")


@pytest.mark.parametrize(
    "content",
    [
        UTF_16,
        encoded("utf-16-be", "UTF-16", "\ufeff"),
        encoded("utf-16-le", "UTF-16LE"),
        encoded("utf-16-be", "UTF-16BE"),
        encoded("cp1252", "windows-1252"),
        encoded("utf-8", "UTF-8").replace(b"testsuite", b"results"),
        encoded("utf-8", "UTF-8").replace(b"?>", b"?><!--" + b" " * 70_000 + b"-->"),
    ],
    ids=["LE", "BE", "LE without BOM", "BE without BOM", "cp1252", "another root", "a long comment"],
)
def test_auto_recognises_whatever_the_importer_reads(api, content):
    receipt = api.send("auto", content, backend="acme")
    assert (receipt["formats"], api.results(receipt)["test_add"]["message"]) == (["junit"], "1 ± 2")


def test_auto_says_what_is_wrong_with_a_damaged_file(api):
    assert "not XML" in api.send("auto", UTF_16[:-10], 400, backend="acme")["detail"]
    assert "not recognised" in api.send("auto", "<html><p/></html>", 400, backend="acme")["detail"]


def test_the_upload_page_reads_utf_16(admin_client):
    form = {"file": SimpleUploadedFile("junit.xml", UTF_16), "backend": "acme", "store": ""}
    admin_client.post("/upload/", form)
    assert Run.objects.get().counts == {"fail": 1}


@pytest.mark.thorough
def test_the_faults_command_reads_utf_16(tmp_path):
    file = tmp_path / "junit.xml"
    file.write_bytes(UTF_16)
    assert [fault["ops"] for fault in json.loads(opmatrix("faults", file, "--json").stdout)] == [["Add"]]


@pytest.mark.parametrize(("tag", "outcome"), [("error", "error"), ("failure", "fail")])
def test_a_suites_own_failure_is_a_case_and_fails_the_gate_while_it_is_new(api, tag, outcome):
    def send(inside):
        receipt = api.send("junit", f'<testsuite name="Gpu">{PASSED}{inside}</testsuite>', backend="acme")
        return api.results(receipt), api.get(f"runs/{receipt['runs'][0]}/diff/").json()["gate"]

    broken = f'<{tag} message="the device was lost"/>'
    send("")
    results, gate = send(broken)
    found = results["Gpu (outside its tests)"]
    assert (found["op"], found["outcome"], found["message"]) == (None, outcome, "the device was lost")
    assert (results["t::test_add_f32"]["outcome"], gate) == ("pass", "fail")
    assert [send(broken)[1], send("")[1]] == ["pass", "pass"]


def test_the_gates_summary_blames_the_suite_even_without_a_baseline(api):
    api.send("junit", f"<testsuite>{PASSED}<error/></testsuite>", backend="acme", key="build")
    assert "a suite failed outside its tests" in api.get("gate/", key="build").json()["markdown"]


def test_a_suite_that_failed_before_any_test_is_taken_only_as_partial(api):
    content = '<testsuites><error message="no driver"/></testsuites>'
    assert "ran no test: 'no driver'" in api.send("junit", content, 400, backend="acme")["detail"]
    assert api.send("junit", content, backend="acme", partial=1)["counts"] == {"error": 1}
