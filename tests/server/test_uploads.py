import gzip
import json
from datetime import timedelta

import pytest
from django.utils import timezone

from catalog.ingest import derive
from catalog.models import Backend, CaseResult, Domain, Op, Run, Upload
from runners.common import json_bytes
from tests.support import report, result

GOOD = report(result("a"), result("b", "fail", message="1 ≠ 2"))
AS_JSON = json.dumps(GOOD, ensure_ascii=False, indent=2)


def test_the_documented_report_is_stored_and_comes_back_whole(api):
    sent = {
        **report(day=1, key="build-4711", shard=1, shards=1, attempt=1, domain="ai.onnx", partial=False),
        "backend": {"slug": "acme", "version": "2.3.0", "device": "Acme N1", "options": {"tiles": 4}},
        "revision": "9f2c1ab",
        "branch": "main",
        "base_branch": None,
        "results": [
            result(
                "add", version=14, opset=14, dtype="float16", types={"T": "float16"}, computed_as="float32"
            )
        ],
        "determinism": [{"op": "Add", "dtype": "float32", "class": "Deterministic", "repeats": 10}],
        "fast_math": [{"flag": "AllowReciprocal", "op": "Div", "observed": True, "witness": "41/41"}],
        "timings": [{"case": "add_1m", "op": "Add", "dtype": "float32", "samples": [0.00031, 0.0003]}],
    }
    receipt = api.upload(sent)
    run = receipt["id"]
    assert receipt == {
        "overtaken": False,
        "id": run,
        "url": f"http://testserver/runs/{run}/",
        "counts": {"pass": 1},
        "warnings": [],
    }
    assert api.get(f"runs/{run}/report/").json() == sent
    listed = api.get("runs/", backend="acme", suite="nightly", key="build-4711").json()
    assert (listed["count"], listed["next"], listed["results"][0]["options"]) == (1, None, {"tiles": "4"})
    assert api.get("runs/", key="another").json()["results"] == []


@pytest.mark.parametrize(
    "body",
    [
        gzip.compress(AS_JSON.encode(), mtime=0),
        AS_JSON.encode("utf-8-sig"),
        AS_JSON.replace("\n", "\r\n").encode() + b"\r\n\r\n",
    ],
    ids=["gzip", "bom", "crlf"],
)
@pytest.mark.parametrize("content_type", ["application/json", "application/x-www-form-urlencoded"])
def test_a_report_reads_the_same_however_it_was_saved_or_sent(api, body, content_type):
    run = api.post("runs/", body, content_type).json()["id"]
    assert api.get(f"runs/{run}/report/").json() == GOOD


@pytest.mark.parametrize(
    ("body", "place", "words"),
    [
        (
            report(result("a"), result("b", "passed")),
            "results[1].outcome",
            "Use one of: crash, error, fail, fallback, pass",
        ),
        (report(result("a"), result("b"), result("a", "fail")), "results[2].case", "results[0] has it too"),
        (report(), "results", "nothing in it"),
        ({**GOOD, "format": 2, "results": "reshaped"}, "format", "newer than this server"),
        ({**GOOD, "format": True}, "format", "must be the number 1"),
        (report({"case": "a", "outcome": "pass"}), "results[0].op", "required"),
        ({"format": 1, "backend": {"slug": "acme"}}, "suite", "required"),
        (report(result("a"), slug="Acme NPU"), "backend.slug", "lower-case"),
        (report(result("a"), slug="acme\n"), "backend.slug", "lower-case"),
        (report(result("a\0")), "results[0].case", "control character"),
        (report(result("a", types={"T": "\0"})), "results[0].types", "control character"),
        (report(result("a"), result("b", domain="a/b")), "results[1].domain", "com.acme"),
        (report(result("a", version=2**40)), "results[0].version", "<="),
        (report(result("a" * 1001)), "results[0].case", "length <= 1000"),
        (report(result("a"), shard=3, shards=2, key="k"), "shard", "more than shards"),
        (report(result("a"), shards=2), "key", "required when"),
        (report(result("a"), started_at="2024-03-01T10:00:00"), "started_at", "timezone"),
        (report(result("a"), started_at="0001-01-01T00:00:00+01:00"), "started_at", "before 1970"),
        (report(determinism=[{"op": "Add", "class": "Mostly"}]), "determinism[0].class", "NonDeterministic"),
        (b"", "body", "empty"),
        (b"[]", "body", "not a JSON object"),
        (b'{\n"format": 1,\n}', "line ", "malformed"),
        (b'{"format": NaN}', "body", "holds NaN"),
        (b'{"format": 1e999}', "body", "out of range"),
        (b'{"a":' + b"[" * 100_000, "body", "nested too deeply"),
        (AS_JSON.encode("utf-16"), "line 1", "not UTF-8"),
        (gzip.compress(AS_JSON.encode())[:-20], "body", "broken gzip"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_report_gets_a_400_that_names_the_place_and_stores_nothing(api, body, place, words):
    answer = api.post("runs/", body)
    assert answer.status_code == 400
    assert answer.json()["field"].startswith(place)
    assert answer.json()["detail"].startswith(place)
    assert words in answer.json()["detail"]
    assert not Backend.objects.exists()


def test_a_start_may_be_ahead_by_an_hour_at_most(api):
    soon, later = (timezone.now() + timedelta(minutes=minutes) for minutes in (59, 61))
    api.upload(report(result("a"), started_at=soon.isoformat()))
    assert api.upload(report(result("a"), started_at=later.isoformat()), 400)["field"] == "started_at"


def test_a_body_that_unzips_past_the_limit_is_refused(api):
    megabyte = gzip.compress(bytes(2**20))
    answer = api.post("runs/", megabyte * (json_bytes.MAX_BYTES // 2**20 + 1))
    assert (answer.status_code, "128 MiB" in answer.json()["detail"]) == (413, True)


def test_a_form_upload_and_a_missing_slash_are_explained(api):
    assert "--data-binary" in api.post("runs/", b"--x", "multipart/form-data; boundary=x").json()["detail"]
    answer = api.post("runs", GOOD)
    assert (answer.status_code, "end with a slash" in answer.json()["detail"]) == (404, True)


def test_an_upload_that_breaks_halfway_leaves_nothing(api, monkeypatch):
    def break_down(*arguments):
        raise OSError("disk full")

    monkeypatch.setattr(derive, "write_observations", break_down)
    api.client.raise_request_exception = False
    answer = api.post("runs/", report(result("a", op="Fused"), domain="com.acme"))
    assert (answer.status_code, "detail" in answer.json()) == (500, True)
    assert not (Upload.objects.exists() or Run.objects.exists() or Backend.objects.exists())
    assert not Domain.objects.filter(name="com.acme").exists()


def test_a_message_with_nul_is_shown_and_kept(api):
    run = api.upload(report(result("a", "error", message="bad \0 byte")))["id"]
    assert CaseResult.objects.get().message == "bad ␀ byte"
    assert api.get(f"runs/{run}/report/").json()["results"][0]["message"] == "bad \0 byte"


def test_a_misspelt_field_is_named(api):
    (warning,) = api.upload(report(result("a", lowerd=True), parital=True))["warnings"]
    assert "parital, results[].lowerd" in warning


def test_an_unknown_op_is_added_marked_and_kept_out_of_the_totals(api):
    receipt = api.upload(report(result("a"), result("b", op="matmul"), result("c", op=None)))
    assert receipt["warnings"] == [
        "Not in the catalog of ai.onnx (added and marked as such): matmul (did you mean MatMul?)."
    ]
    matrix = api.matrix(domain="ai.onnx")
    added = next(op for op in matrix["ops"] if op["name"] == "matmul")
    assert (added["added_by_upload"], added["counted"]) == (True, False)
    states = matrix["backends"][0]["states"]
    assert (states["full"], sum(states.values())) == (1, len(matrix["ops"]) - 1)


def test_a_teams_own_domain_is_named_once_and_its_ops_count(api):
    sent = report(result("a", op="warp::reduce"), result("b", domain="ai.onnx"), domain="com.acme")
    domain, ops = api.upload(sent)["warnings"]
    assert ("com.acme is not in the catalog" in domain, "warp::reduce" in ops) == (True, True)
    assert api.upload(sent)["warnings"] == []
    assert api.matrix(domain="com.acme")["backends"][0]["states"]["full"] == 1
    assert Op.objects.get(name="Add").domain.name == "ai.onnx"


@pytest.mark.parametrize(
    ("later", "words"),
    [
        (report(result("a"), day=3, branch="refs/heads/main", partial=True), "does not change it"),
        (report(result("a"), day=1), "enters the history and not the matrix"),
        (report(result("a"), day=3), "replace all 20 that this suite had"),
        (report(result("a"), day=3, key="k", shard=2, shards=3), "after shard 1, 3"),
        (report(result("a", dtype="FP16"), day=3, partial=True), "FP16 (did you mean float16?)"),
        (report(result("a", version=17), day=3, partial=True), "catalog lacks: Add-17"),
    ],
)
def test_an_upload_that_may_not_do_what_was_meant_says_so(api, later, words):
    assert api.upload(report(*(result(f"case {n}") for n in range(20)), day=2))["warnings"] == []
    (warning,) = api.upload(later)["warnings"]
    assert words in warning
