"""Khronos's grammar and real devices' profiles, held against known answers."""

import codecs
import gzip
import json

import pytest
from django.db import transaction

from catalog.models import Backend
from tests.server.api import Api
from tests.support import sample

DEVICES = {
    "gpuinfo-nvidia-rtx5080": "vulkan-nvidia-geforce-rtx-5080",
    "gpuinfo-amd-rx9070xt": "vulkan-amd-radeon-rx-9070-xt",
    "gpuinfo-apple-m1-moltenvk": "vulkan-apple-m1",
    "vulkaninfo-adreno740-turnip": "vulkan-turnip-adreno-740",
}
RTX, RADEON, M1, ADRENO = DEVICES.values()


def imported(api, format_name, content, status=201):
    answer = api.post(f"imports/{format_name}", content)
    assert answer.status_code == status, answer.content
    return answer.json()


def ask(api, op, version=None, capabilities=(), extensions=(), **more):
    target = {"target": {"version": version, "capabilities": capabilities, "extensions": extensions}}
    return api.post("availability/", {"domain": "spirv", "ops": [op], **(more or target)}).json()


@pytest.mark.django_db
class TestSamples:
    @pytest.fixture(scope="class")
    @classmethod
    def api(cls, django_db_setup, django_db_blocker):
        grammar = sample("spirv/spirv.core.grammar.json").read_bytes()
        with django_db_blocker.unblock(), transaction.atomic():
            api = Api("upload", "edit")
            assert imported(api, "spirv-grammar/", grammar)["counts"] == {"ops": 876, "capabilities": 303}
            for file, slug in DEVICES.items():
                assert imported(api, "vulkan-profile/", sample(f"vulkan/{file}.json").read_bytes())[
                    "backends"
                ] == [slug]
            yield api
            transaction.set_rollback(True)

    @pytest.mark.parametrize(
        ("op", "version", "capabilities", "extensions", "unmet"),
        [
            ("OpAtomicCompareExchangeWeak", "1.1", ["Kernel"], [], []),
            ("OpAtomicCompareExchangeWeak", "1.4", ["Kernel"], [], ["1.3 or earlier"]),
            ("OpGroupNonUniformBallot", "1.4", ["GroupNonUniformBallot"], [], []),
            ("OpGroupNonUniformBallot", "1.1", ["GroupNonUniformBallot"], [], ["1.3 or later"]),
            ("OpBitReverse", "1.0", ["GeometryPointSize"], [], []),
            ("OpSubgroupBallotKHR", "1.4", [], [], ["capability SubgroupBallotKHR", "SPV_KHR_shader_ballot"]),
            ("OpSubgroupBallotKHR", "1.4", ["SubgroupBallotKHR"], ["SPV_KHR_shader_ballot"], []),
            ("OpSDot", "1.6", ["DotProduct"], [], []),
            ("OpSDot", "1.3", ["DotProduct"], [], ["SPV_KHR_integer_dot_product"]),
            ("OpSDotKHR", "1.3", ["DotProductKHR"], ["SPV_KHR_integer_dot_product"], []),
            (
                "OpCooperativeMatrixLoadKHR",
                "1.6",
                ["CooperativeMatrixKHR"],
                [],
                ["SPV_KHR_cooperative_matrix"],
            ),
        ],
    )
    def test_availability_is_as_mlir_decides_it(self, api, op, version, capabilities, extensions, unmet):
        answer = ask(api, op, version, capabilities, extensions)
        assert answer["available"] == (not unmet)
        assert all(words in sentence for words, sentence in zip(unmet, answer["unmet"], strict=True))

    @pytest.mark.parametrize(
        ("slug", "dtypes", "has_matrices"),
        [
            (RTX, ["float64", "int64", "float16", "int8"], True),
            (RADEON, ["float64", "int64", "float16", "int8"], True),
            (M1, ["int64", "float16", "int8"], False),
            (ADRENO, ["float16"], False),
        ],
    )
    def test_each_device_has_what_it_is_known_to_have(self, api, slug, dtypes, has_matrices):
        every = ("float64", "int64", "float16", "int8")
        assert [
            dtype for dtype in every if ask(api, "OpFAdd", backend=slug, dtypes=[dtype])["available"]
        ] == dtypes
        assert ask(api, "OpCooperativeMatrixMulAddKHR", backend=slug)["available"] == has_matrices
        assert api.cell("OpCooperativeMatrixMulAddKHR", slug)["declared"] == (
            "full" if has_matrices else "none"
        )
        assert api.get(f"backends/{slug}/declaration/").json()["target"]["versions"] == {"spirv": "1.6"}

    @pytest.mark.parametrize(
        ("op", "dtype", "lacking"),
        [
            ("OpAtomicIAdd", "int32", []),
            ("OpAtomicIAdd", "int64", ["the capability Int64Atomics"]),
            ("OpAtomicFAddEXT", "float32", []),
            ("OpAtomicFAddEXT", "float16", ["the capability AtomicFloat16AddEXT"]),
        ],
    )
    def test_an_atomic_needs_the_capability_for_its_width(self, api, op, dtype, lacking):
        unmet = ask(api, op, backend=M1, dtypes=[dtype])["unmet"]
        assert unmet == [f"{op} on {dtype} needs {capability}." for capability in lacking]
        assert api.cell(op, M1, dtype=dtype)["unavailable"] == lacking

    def test_onnxs_spelling_of_a_type_is_read_and_a_slip_is_warned_of(self, api):
        answer = ask(api, "OpFAdd", backend=M1, dtypes=["float8e4m3fn", "flaot64", "f32"])
        assert answer["unmet"] == ["float8_e4m3fn needs the capability Float8EXT."]
        assert answer["warnings"] == [
            "spirv has no type named flaot64, so nothing says what that type needs."
        ]

    def test_the_pages_say_what_runs_and_why_not(self, api, client):
        assert "needs the capability RayTracingKHR" in client.get("/?domain=spirv&q=OpTraceRayKHR").text
        assert "CooperativeMatrixKHR" in client.get("/capabilities/?differences=1").text
        assert "OpSUDotAccSat" in client.get("/capabilities/spirv/DotProductKHR/").text
        assert (
            "float64 needs the capability Float64." in client.get("/availability/?ops=OpFAdd&dtypes=f64").text
        )
        assert "Did you mean OpFAdd" in client.get("/availability/?ops=OpFAd").text

    def test_importing_again_keeps_an_edit(self, api):
        api.put("contracts/spirv/OpFAdd/", {"cost_hint": "Cheap"})
        before = api.get("domains/spirv/").json()
        imported(api, "spirv-grammar/", gzip.compress(sample("spirv/spirv.core.grammar.json").read_bytes()))
        assert api.get("domains/spirv/").json() == before

    def test_a_profile_saved_on_windows_is_the_same_device(self, api):
        clean = sample("vulkan/gpuinfo-apple-m1-moltenvk.json").read_bytes()
        imported(api, "vulkan-profile/?backend=copy", codecs.BOM_UTF8 + clean.replace(b"\n", b"\r\n"))
        assert api.get("backends/copy/declaration/").json() == api.get(f"backends/{M1}/declaration/").json()


OLD_GRAMMAR = {
    "magic_number": "0x07230203",
    "instructions": [
        {"opname": "OpPlain", "opcode": 1},
        {
            "opname": "OpMixKHR",
            "opcode": 2,
            "capabilities": ["MixKHR"],
            "extensions": ["SPV_mix"],
            "version": "1.5",
        },
        {"opname": "OpMix", "opcode": 2, "capabilities": ["Mix"], "version": "1.5"},
        {"opname": "OpVendor", "opcode": 3, "extensions": ["SPV_vendor"]},
    ],
    "operand_kinds": [
        {
            "kind": "Capability",
            "enumerants": [
                {"enumerant": "Mix", "value": 7, "version": "1.5"},
                {"enumerant": "MixKHR", "value": 7, "version": "1.5", "extensions": ["SPV_mix"]},
            ],
        }
    ],
}


def test_an_older_grammar_omits_versions_and_repeats_aliases(api):
    assert imported(api, "spirv-grammar/", OLD_GRAMMAR)["counts"] == {"ops": 3, "capabilities": 1}
    assert ask(api, "OpPlain", "1.0")["available"]
    assert ask(api, "OpMixKHR", "1.5", ["Mix"])["available"]
    assert ask(api, "OpMix", "1.2", ["MixKHR"], ["SPV_mix"])["available"]
    assert not ask(api, "OpMix", "1.2", ["Mix"])["available"]
    assert not ask(api, "OpVendor", "1.6")["available"]


def test_importing_again_lists_what_it_overwrites_and_revives_no_op(api):
    assert imported(api, "spirv-grammar/", OLD_GRAMMAR)["warnings"] == []
    edited = api.get("domains/spirv/").json()
    edited["ops"].pop()
    edited["ops"][0]["availability"]["min_version"] = "1.2"
    edited["capabilities"][0]["implies"] = ["Other"]
    api.put("domains/spirv/", edited)
    assert imported(api, "spirv-grammar/", OLD_GRAMMAR)["warnings"] == [
        'Overwritten in spirv: change capability Mix: implies ["Other"] → []',
        'Overwritten in spirv: change op OpPlain: availability.min_version "1.2" → "1.0"',
    ]
    assert [op["name"] for op in api.get("domains/spirv/").json()["ops"]] == ["OpPlain", "OpMix"]


@pytest.mark.parametrize(
    ("vulkan", "spirv"), [("1.0.9", "1.0"), ("1.1.0", "1.3"), ("1.2.1", "1.5"), ("1.4.3", "1.6")]
)
def test_the_vulkan_version_sets_spirvs(api, vulkan, spirv):
    profile = {
        "profiles": {"p": {"api-version": vulkan, "label": "Acme G1", "capabilities": ["device"]}},
        "capabilities": {"device": {"features": {"VkPhysicalDeviceFeatures": {"shaderInt64": True}}}},
    }
    assert "has no ops yet" in imported(api, "vulkan-profile/", profile)["warnings"][0]
    target = api.get("backends/vulkan-acme-g1/declaration/").json()["target"]
    assert (target["versions"]["spirv"], "Int64" in target["capabilities"]) == (spirv, True)


def test_a_portability_devices_two_profiles_are_one_device(api):
    plain = {"api-version": "1.2.0", "label": "Acme G1 driver 1.2", "capabilities": ["device"]}
    subset = plain | {"label": "Acme G1 driver 1.2 subset", "capabilities": ["device", "macos-specific"]}
    blocks = {"device": {"features": {"VkPhysicalDeviceFeatures": {}}}, "macos-specific": {}}
    file = {"profiles": {"p": plain, "p_portability_subset": subset}, "capabilities": blocks}
    assert imported(api, "vulkan-profile/", file)["backends"] == ["vulkan-acme-g1"]
    assert api.get("backends/vulkan-acme-g1/declaration/").json()["version"] == "1.2"
    assert (
        imported(api, "vulkan-profile/", file | {"profiles": {"p": plain, "q": plain}}, 400)["field"]
        == "profiles"
    )


def test_a_wrong_file_or_place_is_refused_by_name(api):
    assert imported(api, "vulkan-profile/", OLD_GRAMMAR, 400)["field"] == "profiles"
    assert imported(api, "spirv-grammar/", json.dumps(OLD_GRAMMAR).encode()[:-9], 400)["detail"]
    assert imported(api, "spirv-grammar/?domain=ai.onnx", OLD_GRAMMAR, 409)["field"] == "domain"
    assert "spirv-grammar" in imported(api, "spirv/", OLD_GRAMMAR, 404)["detail"]
    assert not Backend.objects.exists()


@pytest.mark.parametrize(
    ("question", "field"),
    [
        ({"ops": ["Add"]}, "target"),
        ({"ops": ["Addd"], "target": {}}, "ops[0]"),
        ({"ops": ["Add"], "backend": "nobody"}, "backend"),
        ({"ops": ["Add"], "domain": "nowhere", "target": {}}, "domain"),
        ({"ops": ["Add"], "target": {"version": 1.10}}, "target.version"),
    ],
)
def test_a_bad_question_names_the_field(db, question, field):
    answer = Api().post("availability/", question)
    assert (answer.status_code, answer.json()["field"]) == (400, field)
