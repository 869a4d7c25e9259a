"""The declared state, floors, and the findings that follow from them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog.rules.declared import CatalogVersion, OpClaims
from catalog.rules.findings import Cases, FindingSubject, overclaim, undeclared
from catalog.rules.floors import standing
from runners.documents import OUTCOMES, DeclaredOp

TYPES = ["float32", "float16", "int8"]
FORMS = [CatalogVersion(since, TYPES) for since in (7, 13, 22)]


def claims(*entries, **more):
    return OpClaims([DeclaredOp("Op", **entry) for entry in entries], FORMS, **{"last_opset": 21, **more})


@pytest.mark.parametrize(
    ("entries", "dtype", "opset", "state"),
    [
        ([], None, None, "unknown"),
        ([{}], None, None, "full"),
        ([{}], None, 22, "none"),
        ([{"supported": False}], "int8", 13, "none"),
        ([{"supported": "partial"}], None, None, "partial"),
        ([{"dtypes": ["float32"]}], None, None, "partial"),
        ([{"dtypes": ["float32"]}], "float32", None, "full"),
        ([{"dtypes": ["float32"]}], "int8", None, "none"),
        ([{"dtypes": ["float32"]}, {"dtypes": ["float16", "int8"]}], None, None, "full"),
        ([{}, {"dtypes": ["int8"], "supported": False}], "int8", None, "none"),
        ([{}, {"dtypes": ["int8"], "supported": False}], "float32", None, "full"),
        ([{"versions": (13, None)}], None, 12, "none"),
        ([{"versions": (13, None)}], None, 18, "full"),
        ([{"versions": (7, 7)}], None, 12, "full"),
        ([{"versions": (7, 12)}], None, None, "partial"),
        ([{"dtypes": TYPES}, {"dtypes": ["int8"], "supported": False}], "int8", None, "none"),
        ([{"versions": (7, None)}, {"versions": (13, None), "supported": False}], None, 21, "none"),
        ([{"versions": (7, None)}, {"dtypes": ["int8"], "supported": False}], "int8", None, "none"),
        ([{}, {"versions": (1, None), "supported": False}], None, None, "none"),
        ([{}, {"versions": (1, 15), "supported": False}], None, None, "full"),
        ([{}, {"types": {"T2": ["string"]}, "supported": False}], "int8", None, "partial"),
        ([{"dtypes": ["int8"]}, {"dtypes": TYPES, "supported": False}], "int8", None, "full"),
    ],
)
def test_the_declared_state(entries, dtype, opset, state):
    assert claims(*entries).state(dtype, opset).state == state


def test_an_op_that_is_newer_than_the_target_is_not_claimed():
    assert claims({}, last_opset=6).state().state == "none"


def test_only_a_complete_declaration_denies_what_it_leaves_out():
    assert claims(complete=True).state().state == "none"


entries = st.fixed_dictionaries(
    {},
    optional={
        "versions": st.sampled_from([(7, 12), (13, None), (None, 21)]),
        "dtypes": st.lists(st.sampled_from(TYPES), min_size=1, unique=True),
        "supported": st.sampled_from([True, False, "partial"]),
    },
)
versions = st.sampled_from([7, 13, 22])
dtypes = st.sampled_from(TYPES)
tried = st.sampled_from([outcome for outcome in OUTCOMES if outcome != "skipped"])
facts = {
    "outcome": tried,
    "version": versions,
    "dtype": dtypes,
    "computed_as": st.sampled_from(["", "float64"]),
}
cases = st.fixed_dictionaries(facts).map(lambda fields: Cases(**fields))


@given(st.lists(entries, max_size=3), st.none() | dtypes, st.none() | versions)
def test_the_order_of_entries_does_not_matter(listed, dtype, opset):
    assert claims(*listed).state(dtype, opset) == claims(*reversed(listed)).state(dtype, opset)


@given(st.lists(entries, max_size=3), st.lists(cases, max_size=6))
def test_an_overclaim_has_a_claim_a_try_and_no_pass(listed, seen):
    subject = FindingSubject(claims(*listed), seen)
    found = {(finding.version, finding.dtype) for finding in overclaim(subject)}
    for key in {(case.version, case.dtype) for case in seen} | found:
        outcomes = {case.outcome for case in seen if (case.version, case.dtype) == key}
        state = subject.claims.state(key[1], key[0]).state
        if subject.claims.may_deny(key[1], key[0], None):
            assert key not in found
        elif state != "partial":
            assert (key in found) == (state == "full" and bool(outcomes) and "pass" not in outcomes)


@given(st.lists(entries, max_size=3), st.lists(cases, max_size=6), st.booleans())
def test_undeclared_has_a_denial_and_a_native_pass(listed, seen, complete):
    subject = FindingSubject(claims(*listed, complete=complete), seen)
    native = {(case.version, case.dtype) for case in seen if case.outcome == "pass" and not case.computed_as}
    denied = {key for key in native if subject.claims.state(key[1], key[0]).state == "none"}
    assert {(finding.version, finding.dtype) for finding in undeclared(subject)} == denied


@pytest.mark.parametrize(
    ("entry", "seen"),
    [
        ({"types": {"T2": ["float32"]}}, [Cases("unsupported", 1, 13, 13, "int8", {"T2": "int8"})]),
        ({"supported": "partial"}, [Cases("unsupported", 1, 13, 13, "int8")]),
        ({}, [Cases("unsupported", 1, 13, 29, "int8", reason="opset")]),
        ({"dtypes": ["float32"]}, [Cases("fail", 1, 13, 13)]),
        ({}, [Cases("fail", 1, 13, 13, "int8"), Cases("pass")]),
    ],
    ids=["another second type", "partial", "a newer stamp", "an unknown type", "an unplaced pass"],
)
def test_no_overclaim_on_evidence_that_may_lie_outside_the_claim(entry, seen):
    assert list(overclaim(FindingSubject(claims(entry), seen))) == []


@pytest.mark.parametrize(("target", "accused"), [("string", False), (None, False), ("int8", True)])
def test_a_denial_of_a_second_type_shields_only_the_cases_that_may_have_it(target, accused):
    declared = claims({}, {"types": {"T2": ["string"]}, "supported": False})
    seen = [Cases("error", 1, 13, 13, "float32", {"T2": target} if target else {})]
    assert bool(list(overclaim(FindingSubject(declared, seen)))) == accused


def test_a_type_that_the_version_does_not_allow_is_no_overclaim():
    declared = OpClaims([DeclaredOp("Op")], [CatalogVersion(7, ["float32"]), CatalogVersion(14, TYPES)])
    seen = [Cases("unsupported", 1, since, since, dtype) for since in (7, 14) for dtype in ("int8", "string")]
    assert [(finding.version, finding.dtype) for finding in overclaim(FindingSubject(declared, seen))] == [
        (14, "int8")
    ]


ops = st.lists(st.sampled_from("abcdef"), unique=True)


@given(ops, ops, ops, ops)
def test_a_floors_ops_are_missing_unverified_or_fine_in_its_order(floor, declared, passing, markers):
    found = standing(floor, declared=declared, passing=passing, markers=markers)
    assert found.missing == [op for op in floor if op not in declared + markers]
    assert found.unverified == [op for op in floor if op in declared and op not in passing + markers]
