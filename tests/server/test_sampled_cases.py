"""Cases of many samples: those that are the reference, and those that go wrong only in part."""

import pytest

from runners.cases.case import Verdict
from runners.common.dtypes import SCORED_ONNX_DTYPES
from runners.documents import IS_THE_REFERENCE
from runners.sources.torch.summary import CaseFacts, SampleFacts, verdict_of_case
from tests.support import declaration, report, result

PASS = Verdict("pass")
WRONG = Verdict("fail", "Output 0: expected 1, got 2 (1 of 1 elements differ)")
REFERENCE = Verdict("skipped", f"{IS_THE_REFERENCE}: it runs.")
REFUSED = Verdict("unsupported", "no", "type")
RANDOM = Verdict("skipped", "It is random.")


def sampled(name, *verdicts, trivial=(), is_claimed=True, lacking=()):
    op, dtype, *form = name.split(".")
    samples = [SampleFacts(number, number not in trivial, f"{op}()") for number in range(len(verdicts))]
    facts = CaseFacts(samples, len(samples), is_claimed, not form, False, [], list(lacking))
    verdict = verdict_of_case(facts, verdicts)
    return result(
        name, verdict.outcome, op, version=1, dtype=dtype, message=verdict.message, reason=verdict.reason
    )


def uploaded(api, *results, **fields):
    api.upload(report(*results, domain="torch", suite="opinfo", **fields))


@pytest.mark.parametrize(
    ("cases", "support"),
    [
        ([sampled("mm.int8", PASS, WRONG)], "buggy"),
        ([sampled("mm.int8", WRONG, WRONG)], "broken"),
        ([sampled("mm.int8", PASS, REFUSED)], "limited"),
        ([sampled("mm.int8", REFERENCE, WRONG)], "buggy"),
        ([sampled("mm.int8", PASS, REFUSED, trivial=[0])], "unsupported"),
        ([sampled("mm.int8", PASS, REFUSED, is_claimed=False)], "unsupported"),
        ([sampled("mm.int8", Verdict("error", "ValueError: floats only"), is_claimed=False)], "unsupported"),
        ([sampled("mm.int8", Verdict("error", "ValueError: floats only"))], "broken"),
        ([sampled("mm.int8", REFERENCE), sampled("mm.int8.out", WRONG)], "buggy"),
        ([sampled("mm.int8", PASS), sampled("mm.int8.out", PASS, RANDOM, trivial=[0])], "works"),
    ],
)
def test_support_counts_the_samples_that_run(api, cases, support):
    uploaded(api, *cases)
    assert api.cell("mm", domain="torch")["types"] == {"int8": support}


def test_the_phrases_in_stored_reports_keep_their_meaning(api):
    stored = [
        result("mm.int8", "skipped", "mm", dtype="int8", message="It is the reference: it runs."),
        result("mm.bool", "fail", "mm", dtype="bool", message="Output 0\nThe op works in other samples."),
    ]
    uploaded(api, *stored)
    assert api.cell("mm", domain="torch")["types"] == {"int8": "untested", "bool": "buggy"}
    assert 'title="int8 reference"' in api.client.get("/", {"domain": "torch"}).text


def test_empty_tensors_alone_are_no_pass():
    assert sampled("mm.int8", PASS, RANDOM, trivial=[0])["outcome"] == "skipped"


def test_an_op_that_works_in_some_samples_or_is_the_reference_is_no_overclaim(api):
    api.declare(declaration("mm", "bmm", "dot", domain="torch", target="1"))
    uploaded(
        api,
        sampled("mm.int8", PASS, WRONG),
        sampled("bmm.int8", REFERENCE),
        sampled("bmm.int8.out", WRONG),
        sampled("dot.int8", WRONG),
    )
    assert api.findings(kind="overclaim") == [("overclaim", "dot", "int8")]


def test_pages_show_the_reference_and_the_score_does_not_count_it(api):
    ops = [{"name": "mm", "versions": [{"since": 1, "dtypes": ["float32", "float64", "int8"]}]}]
    api.put("domains/torch/", {"format": 1, "ops": ops})
    uploaded(api, sampled("mm.float32", PASS), sampled("mm.float64", REFERENCE))
    (backend,) = api.matrix(domain="torch")["backends"]
    assert (backend["score"]["works"], backend["score"]["untested"]) == (1, 2)
    page = api.client.get("/", {"domain": "torch"}).text
    assert "+1 as the reference" in page
    assert 'title="float64 reference"' in page
    assert 'title="int8 untested"' in page
    row = "| mm | ✓ works: float32<br>= reference: float64<br>? untested: int8 |"
    assert row in api.get("backends/acme/support.md").text
    assert "the reference" not in api.client.get("/").text


def test_refusing_a_type_that_the_op_does_not_take_limits_no_group(api):
    every_type = [{"since": 1, "dtypes": [*SCORED_ONNX_DTYPES, "complex64"]}]
    ops = [
        {"name": "add", "versions": every_type},
        {"name": "mm", "versions": [{"since": 1, "dtypes": ["uint8"]}]},
    ]
    api.put("domains/torch/", {"format": 1, "ops": ops})
    for slug in ("a", "b", "c", "d"):  # so many that the unsigned types share a mark
        uploaded(api, sampled("mm.uint8", PASS), sampled("mm.uint16", REFUSED, is_claimed=False), slug=slug)
    assert '<i class="works" role="img" title="uint8 works">' in api.client.get("/", {"domain": "torch"}).text


def test_a_case_that_lacks_two_kernels_is_named_under_both(api):
    def lacks(op):
        return Verdict("unsupported", f"It has no kernel for {op}.", "op")

    uploaded(
        api,
        sampled("mean.int8", lacks("aten::sum"), lacking=["aten::sum", "aten::div.out"]),
        sampled("div.int8", lacks("aten::div.out"), lacking=["aten::div.out"]),
    )
    faults = api.get("faults/", refusals=1).json()
    assert {fault["title"]: fault["cases"] for fault in faults} == {
        "aten::sum has no kernel, which blocks mean": 1,
        "aten::div.out has no kernel, which blocks div and mean": 1,
    }


def test_only_onnxs_ops_are_marked_as_going_through_our_mapping(api):
    backend = {"slug": "torch-cpu", "runner": "torch-cpu"}
    api.upload(report(result("add"), day=1) | {"backend": backend | {"mapped": True}})
    api.upload(report(sampled("mm.int8", PASS), domain="torch", suite="opinfo", day=2) | {"backend": backend})
    assert "through our mapping" in api.client.get("/").text
    assert "through our mapping" not in api.client.get("/", {"domain": "torch"}).text
