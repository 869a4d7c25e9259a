import pytest
from onnx import defs

from catalog.models import Op, OpVersion
from catalog.onnx.loader import load_onnx_catalog
from tests.support import report, result

pytestmark = pytest.mark.django_db

COMMON = {"float16", "float32", "float64", "bfloat16", "bool"} | {
    f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def test_it_has_every_version_of_every_op():
    schemas = {(s.domain or "ai.onnx", s.name, s.since_version) for s in defs.get_all_schemas_with_history()}
    assert set(OpVersion.objects.values_list("op__domain__name", "op__name", "since")) == schemas
    assert not Op.objects.filter(category__in=["", "Other"])


def test_a_version_has_its_types_and_documentation():
    where = OpVersion.objects.get(op__name="Where", since=9)
    assert where.types["B"] == ["bool"]
    assert {"float64", "string"} <= set(where.dtypes) and "bfloat16" not in where.dtypes
    assert where.signature == "(condition: B, X: T, Y: T) → output: T"
    assert "](https://github.com/onnx/onnx/blob/main/docs/Broadcasting.md)" in where.documentation


def test_versions_and_types_add_up_to_the_known_number_of_triples():
    triples = 0
    for op in Op.objects.filter(domain__name="ai.onnx").prefetch_related("versions"):
        versions = list(op.versions.all())
        oldest = max((version.since for version in versions if version.since <= 7), default=0)
        triples += sum(
            len(COMMON & set(v.dtypes)) for v in versions if v.since >= oldest and not v.deprecated
        )
    assert triples == 4528


def test_loading_after_an_upgrade_adds_and_loses_nothing(api):
    before = OpVersion.objects.count()
    OpVersion.objects.filter(op__name="Add", since=14).delete()
    Op.objects.filter(name="Gelu").delete()
    Op.objects.filter(name="Add").update(category="Mine")
    api.upload(report(result("a"), result("g", op="Gelu")))
    assert api.ops()["Gelu"]["added_by_upload"]

    assert load_onnx_catalog() == 2
    assert load_onnx_catalog([defs.get_schema("Abs")]) == 0  # an older package, which knows less

    assert OpVersion.objects.count() == before
    ops = api.ops()
    assert (ops["Gelu"]["added_by_upload"], ops["Gelu"]["category"]) == (False, "Activations")
    assert ops["Add"]["category"] == "Mine"
    assert api.score("Gelu") == api.score("Add") == ("full", 1, 1)
