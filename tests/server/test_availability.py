"""Availability by an op's own versions and types, and the reason that a floor's finding gives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog.rules.capabilities import Vocabulary
from catalog.rules.op_versions import TypedVersion, version_needs
from tests.support import declaration


def ask(api, op, dtype, version, domain="ai.onnx"):
    question = {
        "domain": domain,
        "ops": [op],
        "dtypes": [dtype] if dtype else [],
        "target": {"version": version},
    }
    return api.post("availability/", question).json()


@pytest.mark.parametrize(
    ("op", "dtype", "version", "unmet"),
    [
        ("Conv", "f32", 21, None),
        (
            "Conv",
            "string",
            22,
            "Conv on string needs a type that the op takes: float32, float16, bfloat16, float64.",
        ),
        ("Conv", "bfloat16", 21, "Conv on bfloat16 needs version 22 or later."),
        ("Conv", "bfloat16", 22, None),
        ("Upsample", None, 9, None),
        ("Upsample", None, 10, "Upsample needs version 9 or earlier."),
        ("Scatter", "float32", 21, "Scatter needs version 10 or earlier."),
        ("GroupNormalization", None, 18, "GroupNormalization needs version 21 or later."),
        ("GroupNormalization", None, 21, None),
        ("QuantizeLinear", "int8", 21, None),
        ("NonMaxSuppression", "float32", 21, None),
        ("SequenceAt", "float32", 21, None),
        ("HannWindow", "float32", 21, None),
        ("MatMulInteger", "int32", 21, None),
        ("Identity", "seq(tensor(float))", 21, None),
    ],
)
def test_the_route_and_the_page_hold_an_op_to_its_own_versions(api, client, op, dtype, version, unmet):
    answer = ask(api, op, dtype, version)
    assert (answer["available"], answer["unmet"]) == (not unmet, [unmet] if unmet else [])
    page = client.get("/availability/", {"ops": op, "dtypes": dtype or "", "version": version}).text
    assert (f"<p>{unmet}</p>" if unmet else "<b>Available</b>") in page


def test_a_type_is_judged_for_the_ops_that_take_it(api):
    def answer(*dtypes):
        question = {"ops": ["Conv", "Add"], "dtypes": dtypes, "target": {"version": 21}}
        return api.post("availability/", question).json()

    model = answer("float32", "int64")
    assert (model["available"], model["warnings"][0][:24]) == (True, "Conv does not take int64")
    assert not answer("float32", "string")["available"]


def test_one_targets_scale_does_not_change_anothers_verdict(api, client):
    versions = [{"since": 1}, {"since": 3, "deprecated": True}]
    api.put("domains/com.acme/", {"format": 1, "ops": [{"name": "Old", "versions": versions}]})
    api.declare(declaration("Old", domain="com.acme", target=None), slug="a")
    api.declare(declaration("Old", domain="com.acme", target="4"), slug="b")
    page = client.get("/availability/", {"domain": "com.acme", "ops": "Old"})
    assert [verdict.unmet for verdict in page.context["answer"].verdicts] == [
        [],
        ["Old needs version 2 or earlier."],
    ]
    assert [met for _, _, met in page.context["rows"]] == [[None, True], [None, False]]


def test_deprecation_and_a_further_inputs_type_are_told_even_where_available(api):
    assert ask(api, "Upsample", None, 9)["warnings"] == ["Upsample is deprecated from version 10 on."]
    assert "not as its main type" in ask(api, "QuantizeLinear", "int8", 21)["warnings"][0]


def test_a_domain_of_ones_own_is_held_to_versions_only_on_their_scale(api):
    versions = [{"since": 2, "dtypes": ["float32"]}, {"since": 4, "deprecated": True}]
    api.put("domains/com.acme/", {"format": 1, "ops": [{"name": "Old", "versions": versions}]})
    available = {
        version: ask(api, "Old", "float32", version, "com.acme")["available"]
        for version in (1, 3, 4, "1.6", None)
    }
    assert available == {1: False, 3: True, 4: False, "1.6": True, None: True}
    assert not ask(api, "Old", "int8", None, "com.acme")["available"]


@given(
    st.lists(st.tuples(st.booleans(), st.sampled_from(["a", "b"])), min_size=1, max_size=6),
    st.integers(1, 14),
)
def test_the_needs_are_met_exactly_where_the_version_in_force_is_usable(history, opset):
    versions = [
        TypedVersion(2 * (i + 1), deprecated, [dtype]) for i, (deprecated, dtype) in enumerate(history)
    ]
    in_force = [version for version in versions if version.since <= opset][-1:]
    is_usable = any(not version.deprecated and "a" in version.main_types for version in in_force)
    offer = Vocabulary().offer(str(opset), [], ["a", "b"])
    assert all(need.is_met_by(offer) for need in version_needs(versions, "a")) == is_usable


def test_the_page_judges_a_typed_target_beside_the_chosen_backend(api, client):
    api.declare(declaration("Gelu"))
    answer = client.get("/availability/", {"ops": "Gelu", "backend": "acme", "version": "17"}).context[
        "answer"
    ]
    assert [(str(verdict.backend), verdict.unmet) for verdict in answer.verdicts] == [
        ("None", ["Gelu needs version 20 or later."]),
        ("acme", []),
    ]
    both = api.post("availability/", {"ops": ["Gelu"], "backend": "acme", "target": {"version": 17}})
    assert (both.status_code, both.json()["field"]) == (400, "target")


def test_a_floors_finding_gives_the_true_reason(api, client):
    ops = [{"name": name} for name in ("Absent", "Beyond")]
    ops += [{"name": name, "availability": {"capabilities": [["sm_90"]]}} for name in ("Gated", "Both")]
    floor = {"name": "core", "version": 1, "ops": [op["name"] for op in ops]}
    domain = {
        "format": 1,
        "capabilities": [{"name": "sm_90"}],
        "ops": ops,
        "floors": [floor],
    }
    api.put("domains/com.acme/", domain)
    declared = declaration("Gated", domain="com.acme")
    declared["opsets"].append({"domain": "com.acme", "role": "extension", "ops": ["Beyond"]})
    api.declare(declared)
    findings = api.get("findings/", kind="floor", domain="com.acme").json()["results"]
    unavailable = "it is unavailable on the declared target, because it needs the capability sm_90"
    assert {finding["op"]: finding["detail"].partition("requires it, and ")[2] for finding in findings} == {
        "Absent": "the atomic opset does not offer it.",
        "Beyond": "it is declared only outside the atomic opset.",
        "Gated": f"{unavailable}.",
        "Both": f"the atomic opset does not offer it; also, {unavailable}.",
    }
    assert f'Gated</a> <span class="quiet">({unavailable})' in " ".join(
        client.get("/backends/acme/").text.split()
    )
