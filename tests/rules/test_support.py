from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog.rules.cases import Cases
from catalog.rules.pairs import Pair
from catalog.rules.score import Score, scored_supports, scored_types
from catalog.rules.support import RUNNING, SUPPORTS, combined
from runners.documents import FAILURES, OUTCOMES, REASONS, narrowing_of

VERSIONS = (7, 13, 22)
TYPES = ("float32", "int64", "string", "")


def case(outcome, version=13, **facts):
    return Cases(outcome, version=version, op_versions=VERSIONS, **facts)


@st.composite
def any_case(draw):
    outcome = draw(st.sampled_from([*OUTCOMES, "pass", "fail"]))
    return case(
        outcome,
        draw(st.sampled_from([*VERSIONS, None])),
        opset=draw(st.sampled_from([None, 22, 29])),
        dtype=draw(st.sampled_from(TYPES)),
        reason=draw(st.sampled_from(REASONS)) if outcome == "unsupported" else "",
        narrowing=draw(st.sampled_from(["", "wide", "accuracy"])) if outcome == "fail" else "",
        constants=draw(st.sampled_from([(), ("axes",)])),
        lowered=draw(st.sampled_from([False, False, False, True])),
    )


evidence = st.lists(any_case(), max_size=8)
DOMAIN = {"Add": ("float32", "int64", "string"), "Concat": ("string",), "Relu": ("float32",)}
by_op = st.fixed_dictionaries(dict.fromkeys(DOMAIN, evidence))


def score(cases_by_op):
    counts = Counter()
    for op, listed in DOMAIN.items():
        supports = {
            dtype: Pair([cases for cases in cases_by_op[op] if cases.dtype == dtype]).support
            for dtype in TYPES
        }
        counts.update(scored_supports(scored_types(listed, (), is_onnx=True), supports))
    return Score.of(counts)


PASS = case("pass")
REFUSED = case("unsupported", reason="form")
WRONG = case("fail")
WIDE, ROUGH = case("fail", narrowing="wide"), case("fail", narrowing="accuracy")


@pytest.mark.parametrize(
    ("cases", "support", "catches"),
    [
        ([], "untested", []),
        ([case("skipped"), case("fail", lowered=True)], "untested", []),
        ([case("pass", computed_as="float32")], "works", ["as float32"]),
        ([PASS, REFUSED], "limited", ["some forms refused"]),
        ([PASS, case("fallback")], "limited", ["falls back in part"]),
        ([case("pass", constants=("axes",)), REFUSED], "limited", ["axes must be constant"]),
        ([case("pass", constants=("axes",))], "works", []),
        (
            [case("pass", constants=("axes",)), WRONG],
            "buggy",
            ["wrong results", "passes only with constant axes"],
        ),
        ([PASS, WIDE], "narrowed", ["large values wrong"]),
        ([case("pass", dtype="int64", computed_as="int32"), WIDE], "narrowed", ["as int32"]),
        (
            [case("pass", dtype="float16", computed_as="float32"), WIDE],
            "narrowed",
            ["large values wrong", "as float32"],
        ),
        ([ROUGH, WIDE, REFUSED], "narrowed", ["some forms refused", "less precise"]),
        ([PASS, WIDE, case("crash", 7)], "buggy", ["crashes", "large values wrong"]),
        ([ROUGH, WRONG], "buggy", ["wrong results", "less precise"]),
        ([WRONG, WIDE], "broken", ["wrong results"]),
        ([WIDE], "broken", ["wrong results"]),
        ([case("fail", computed_as="float32")], "broken", ["wrong results"]),
        ([case("error"), REFUSED], "broken", ["errors"]),
        ([REFUSED, case("fallback")], "unsupported", []),
        ([PASS, case("unsupported", 22, reason="version")], "works", ["up to version 13"]),
        ([PASS, case("unsupported", 7, reason="type")], "works", ["from version 13"]),
        ([case("pass", 7), REFUSED, case("pass", 22)], "works", ["not version 13"]),
        ([case("pass", 7), case("unsupported", 7), PASS], "works", []),
        ([PASS, case("unsupported", None)], "limited", ["some forms refused"]),
        ([PASS, case("unsupported", opset=29, reason="opset")], "works", []),
        ([PASS, case("unsupported", opset=19, reason="stamp")], "works", ["not under opset 19"]),
        ([case("unsupported", opset=29, reason="opset")], "untested", ["opset 29 refused"]),
    ],
)
def test_the_support_of_a_pair(cases, support, catches):
    pair = Pair(cases)
    assert (pair.support, [catch.words for catch in pair.catches]) == (support, catches)


def test_a_refusal_of_the_opset_counts_under_that_opset():
    assert (
        Pair([case("unsupported", opset=29, reason="opset")], opset_is_chosen=True).support == "unsupported"
    )


@pytest.mark.parametrize(
    ("outcome", "message", "features", "narrowing"),
    [
        ("fail", "Off. It is only as accurate as float32.", (), "accuracy"),
        ("fail", "Off.", ("axis", "wide"), "wide"),
        ("fail", "Off.", ("axis",), ""),
        ("crash", "", ("wide",), ""),
    ],
)
def test_a_narrower_type_explains_only_a_wrong_result(outcome, message, features, narrowing):
    assert narrowing_of(outcome, message, features) == narrowing


@given(by_op, by_op)
def test_more_cases_never_lower_the_headline(some, more):
    assert score({op: some[op] + more[op] for op in DOMAIN}).runs >= score(some).runs


@given(by_op)
def test_the_states_add_up_to_the_same_total_for_any_backend(cases_by_op):
    assert score(cases_by_op).total == 4  # string is no common type, and Concat counts once


@given(evidence, st.booleans())
def test_nothing_runs_without_a_result_that_is_right_at_some_precision(cases, opset_is_chosen):
    pair = Pair(cases, opset_is_chosen=opset_is_chosen)
    is_right = any(
        case.is_evidence and (case.outcome == "pass" or case.narrowing == "accuracy") for case in cases
    )
    assert (pair.support in RUNNING) == is_right


@given(evidence)
def test_a_pair_is_accused_exactly_when_a_case_fails_and_then_says_why(cases):
    pair = Pair(cases)
    fails = any(case.is_evidence and case.outcome in FAILURES for case in cases)
    assert (pair.support in ("narrowed", "buggy", "broken")) == fails
    assert pair.catches or pair.support in ("works", "unsupported", "untested")


@given(st.lists(st.sampled_from(SUPPORTS), max_size=4))
def test_a_group_of_types_works_only_if_all_that_were_tried_do(supports):
    assert (combined(supports) == "works") == (set(supports) - {"untested"} == {"works"})
    assert (combined(supports) in RUNNING) == any(support in RUNNING for support in supports)
