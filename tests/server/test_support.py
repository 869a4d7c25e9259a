"""Support and scores, from reports to the route, the exports, the badge and History."""

import csv
import gzip
import io
import json
import random
import re
from collections import Counter

import pytest
from django.core.management import call_command

from catalog.models import OpTurn, PackedCases
from catalog.queries.facts.findings import finding_table
from catalog.queries.facts.store import facts_of
from catalog.queries.facts.subjects import Subjects
from catalog.rules.findings import RULES
from catalog.rules.support import RUNNING, SUPPORTS
from runners.common.dtypes import SCORED_ONNX_DTYPES
from tests.server.api import derived_tables
from tests.support import declaration, report, result, sample

# Over the 1,479 pairs with a common type, in the order of SUPPORTS, as a separate script counted them.
KNOWN = {
    "conformance": {
        "onnxruntime-cpu": [302, 11, 0, 7, 0, 20, 1139],
        "openvino-cpu": [278, 9, 0, 28, 5, 54, 1105],
    },
    "sweep": {
        "onnxruntime-cpu": [1089, 29, 6, 8, 3, 295, 49],
        "openvino-cpu": [894, 48, 266, 78, 28, 147, 18],
    },
}


def scores(api, **filters):
    return {backend["slug"]: backend["score"] for backend in api.matrix(**filters)["backends"]}


def headline(score):
    return sum(score[support] for support in RUNNING)


@pytest.mark.thorough
def test_the_sample_reports_give_the_known_answers(api, client):
    headlines = []
    for suite, known in KNOWN.items():
        for slug in known:
            api.upload(json.loads(gzip.decompress(sample(f"reports/{slug}-{suite}.json.gz").read_bytes())))
        ops = api.ops(domain="ai.onnx")
        for slug, counts in known.items():
            cells = (op["cells"][slug] for op in ops.values())
            found = Counter(
                own for cell in cells for dtype, own in cell["types"].items() if dtype in SCORED_ONNX_DTYPES
            )
            assert [found[support] for support in SUPPORTS] == counts
        headlines.append(
            [(headline(score), score["total"]) for score in scores(api, domain="ai.onnx").values()]
        )
    # Ten more ops take no common type, and count once each.
    assert headlines == [[(325, 1489), (315, 1489)], [(1137, 1489), (1286, 1489)]]
    add, scan, unsqueeze = (ops[name]["cells"]["openvino-cpu"] for name in ("Add", "Scan", "Unsqueeze"))
    assert (add["measured"], add["types"]["float32"], add["types"]["int64"]) == (
        "failing",
        "works",
        "narrowed",
    )
    assert (scan["types"]["float32"], unsqueeze["catches"]["float32"]) == ("buggy", ["axes must be constant"])
    assert ops["Gemm"]["cells"]["onnxruntime-cpu"]["types"]["float32"] == "works"
    badge = "1,286 / 1,489 pairs run (48 limited, 266 narrowed, 78 buggy), 28 broken"
    assert badge in client.get("/badges/openvino-cpu.svg").text
    lines = client.get("/history/").context["figure"]["data"]
    assert [list(line["y"]) for line in lines] == [[325, 1137], [315, 1286]]


def random_report(draw, slug, domain, suite, **fields):
    def random_result(number):
        outcome = draw.choice(["pass", "pass", "pass", "fail", "fail", "unsupported", "error", "skipped"])
        return result(
            f"case {number}",
            outcome,
            draw.choice(["Add", "Relu", "StringConcat"]),
            dtype=draw.choice(["float32", "float32", "int64", "string", "FP32", None]),
            version=draw.choice([13, 14, 14, None]),
            opset=draw.choice([14, 21, None]),
            reason=draw.choice(["form", "opset"]) if outcome == "unsupported" else None,
            features=draw.choice([[], ["wide"]]),
            lowered=draw.random() < 0.1,
        )

    typed = result("typed", op="Abs", dtype="float32")
    return report(
        typed,
        *map(random_result, draw.sample(range(30), 14)),
        slug=slug,
        domain=domain,
        suite=suite,
        **fields,
    )


@pytest.mark.parametrize("domain", ["ai.onnx", "com.acme"])
def test_new_suites_never_lower_a_headline_and_every_backend_has_one_total(api, domain):
    draw = random.Random(1)
    before = {}
    for number in range(8):
        api.upload(random_report(draw, "ab"[number % 2], domain, f"suite {number}"))
        now = scores(api, domain=domain)
        assert all(headline(now[slug]) >= headline(score) for slug, score in before.items())
        assert len({sum(score[support] for support in SUPPORTS) for score in now.values()}) == 1
        before = now


@pytest.mark.thorough
@pytest.mark.parametrize("domain", ["ai.onnx", "com.acme"])
def test_history_ends_at_todays_score_and_an_upgrade_derives_the_same(api, client, domain):
    draw = random.Random(2)
    for day in range(1, 10):
        api.upload(
            random_report(draw, "acme", domain, draw.choice("xy"), day=day, partial=draw.random() < 0.3)
        )
        for filters in ({}, {"dtype": "float32"}):
            _, newest = client.get("/history/", {"domain": domain, **filters}).context["page"][0]
            today = scores(api, domain=domain, **filters)["acme"]
            assert {**newest.score.counts, "total": newest.score.total} == today
    derived = derived_tables()
    PackedCases.objects.all().delete()
    OpTurn.objects.update(signs=[])
    call_command("migrate", verbosity=0)
    assert derived_tables() == derived


@pytest.mark.parametrize("seed", range(3))
def test_the_table_of_findings_has_what_the_rules_find_cell_by_cell(api, seed):
    draw = random.Random(seed)
    for slug in "abc":
        api.upload(random_report(draw, slug, "ai.onnx", "nightly"))
        entries = [
            {
                "name": name,
                "dtypes": draw.choice([["float32"], ["int64"], None]),
                "versions": [draw.choice([13, 14]), None],
            }
            for name in draw.sample(["Add", "Relu", "StringConcat", "Abs"], 3)
        ]
        api.declare(declaration(*entries, complete=draw.random() < 0.5), slug)
    facts = facts_of("ai.onnx")
    subjects, table = Subjects(facts), finding_table(facts)
    cells = {*zip(facts.frame["op"], facts.frame["backend"], strict=True), *subjects.observed_cells()}
    expected = []
    for op, backend in cells:
        subject = subjects.whole(op, backend, facts.cases_in(op, backend))
        expected += [found.detail for rule in RULES.values() for found in rule(subject)]
    assert len(set(table.rows["kind"])) == 3
    assert sorted(table.sentences(table.rows)) == sorted(expected)


def test_a_backend_whose_cases_name_no_type_is_scored_by_ops(api, client):
    api.upload(report(result("a"), result("b", "fail", "Sub"), slug="junit"))
    api.upload(report(result("a", dtype="int8"), result("b", op="Sub")))
    typed, untyped = api.matrix(domain="ai.onnx")["backends"]
    assert (typed["scored_by"], headline(typed["score"]), typed["score"]["total"]) == ("pairs", 1, 1489)
    assert (untyped["scored_by"], headline(untyped["score"]), untyped["score"]["total"]) == ("ops", 1, 211)
    assert (api.cell("Sub", "junit")["types"], api.cell("Sub")["types"]["untyped"]) == (
        {"untyped": "broken"},
        "works",
    )
    assert "scored by ops" in client.get("/").text


def test_a_domain_without_types_has_the_pairs_that_any_backends_results_name(api):
    api.upload(report(result("a", op="Dot", dtype="q4_K"), domain="com.acme"))
    api.upload(
        report(
            result("a", op="Dot", dtype="int8"),
            result("b", op="Sum", dtype="int8"),
            slug="b",
            domain="com.acme",
        )
    )
    assert scores(api, domain="com.acme", backend="acme")["acme"]["total"] == 3
    assert api.cell("Dot")["types"] == {"int8": "untested", "q4_K": "works"}
    assert scores(api, domain="com.acme", query="type:Q4_k")["b"]["untested"] == 1


def test_an_opset_judges_the_version_that_it_selects(api):
    old = result("old", "fail", dtype="float32", version=13)
    api.upload(report(old, result("new", dtype="float32", version=14)))
    found = [
        api.cell(**filters)["types"]["float32"]
        for filters in ({}, {"opset": 13}, {"opset": 17}, {"opset": 7})
    ]
    assert found == ["buggy", "broken", "works", "untested"]
    assert "int8" not in api.cell(opset=13)["types"]


def test_the_exports_gain_the_types_after_their_old_columns(api):
    api.upload(
        report(
            result("a", op="Dot", dtype="int8"), result("b", "fail", "Dot", dtype="a;=b"), domain="com.acme"
        )
    )
    header, row = csv.reader(
        io.StringIO(api.get("matrix.csv", domain="com.acme").content.decode("utf-8-sig"))
    )
    assert header[3:] == [
        f"acme {name}" for name in ("measured", "passed", "total", "skipped", "declared", "types")
    ]
    assert row[3:] == ["failing", "1", "2", "0", "unknown", "works: int8; broken: a;'=b"]


@pytest.mark.parametrize("route", ["matrix.csv", "matrix.md"])
def test_another_spelling_of_a_type_is_that_type_and_a_misspelling_is_refused(api, client, route):
    api.upload(report(result("a", dtype="float16")))
    assert api.get(route, dtype="FP16").content == api.get(route, dtype="float16").content
    assert "Did you mean float32?" in api.get(route, dtype="flaot32").json()["detail"]
    assert api.matrix(dtype="flaot32")["warnings"] == ["No type is named flaot32. Did you mean float32?"]
    assert "No type is named flaot32" in client.get("/badges/acme.svg?dtype=flaot32").text


def test_an_ops_badge_gives_its_types_or_its_support_in_one(api, client):
    api.upload(report(result("a", dtype="int64"), result("b", "fail", dtype="int64", features=["wide"])))
    assert "1 / 12 types run (1 narrowed), 11 untested" in client.get("/badges/acme.svg?op=Add").text
    assert "acme Add int64: narrowed" in client.get("/badges/acme.svg?op=Add&dtype=int64").text


def test_an_ops_badge_is_not_flawless_while_a_case_outside_its_score_fails(api, client):
    floats = [result(dtype, op="Celu", dtype=dtype) for dtype in SCORED_ONNX_DTYPES[:4]]
    api.upload(report(*floats, result("untyped", "fail", "Celu")))
    assert "4 / 4 types run, fails in other cases" in client.get("/badges/acme.svg?op=Celu").text


def test_a_card_counts_the_ops_that_run_only_without_a_type(api, client):
    untyped = result("a"), result("b", op="Sub"), result("c", op="Mul"), result("d", "fail", "Div")
    api.upload(report(*untyped, result("typed", dtype="int8")))
    assert "and 2 ops that run in cases without a type" in client.get("/").text


def test_the_chart_names_a_backend_that_is_mostly_untested(api, client):
    api.upload(report(result("a", dtype="int8")))
    assert client.get("/").context["figure"]["layout"]["xaxis"]["ticktext"] == ["acme (mostly untested)"]


def test_a_markdown_export_with_types_imports_as_an_op_table(api, client):
    for slug, outcome in (("one", "pass"), ("two", "unsupported")):
        api.upload(report(result("a", outcome, "Dot", dtype="int8"), slug=slug, domain="com.acme"))
    table = client.get("/api/v1/matrix.md?domain=com.acme").text
    assert "works: int8" in table
    api.send("op-table", table, backend="copy", column="two")
    (row,) = client.get("/api/v1/matrix.csv?domain=com.acme&backend=copy").text.splitlines()[1:]
    assert row.startswith("com.acme,Dot,") and ",none" in row


def test_one_mark_for_many_types_says_how_few_run(api, client):
    many = [result(str(number), op="Dot", dtype=f"quant{number}") for number in range(60)]
    api.upload(report(*many, slug="thorough", domain="com.acme"))
    api.upload(report(many[0], domain="com.acme"))
    page = client.get("/?domain=com.acme").text
    assert page.count("works gaps") == 1 and "runs in 1 of 60 types" in page


def test_among_many_backends_a_cell_still_points_to_a_failure_in_a_rare_type(api, client):
    for number in range(12):
        rare = result("rare", "pass" if number else "fail", "Cast", dtype="float8_e5m2")
        common = [result(dtype, op="Cast", dtype=dtype) for dtype in ("float32", "int8")]
        api.upload(report(*common, rare, slug=f"b{number}"))
    titles = re.findall(r'class="asterisk" title="(.*?)"', client.get("/?q=Cast").text)
    assert titles == ["float8_e5m2: Some cases give wrong results."]


def test_a_cell_tells_new_evidence_from_a_change_of_the_backend(api, client):
    def answer():
        return client.get("/cells/acme/ai.onnx/Add/?dtype=int8").text

    refused = result("old", "unsupported", dtype="int8", version=13)
    api.upload(report(result("a", dtype="int8", version=14), refused, suite="quick", day=1))
    assert "do not count against a type" in answer() and ": all cases pass" not in answer()
    api.upload(report(result("b", "fail", dtype="int8"), suite="deep", day=2))
    assert "when deep first tried it" in answer()
    api.upload(report(result("b", dtype="int8"), suite="deep", day=3))
    assert "first tried it" not in answer()


def test_a_filter_that_cannot_be_applied_is_never_dropped_in_silence(api, client):
    api.upload(report(result("a", dtype="float32")))
    assert "Did you mean float32?" in api.get("findings/", dtype="flaot32").json()["detail"]
    assert "History takes no opset" in client.get("/history/?opset=13").text
