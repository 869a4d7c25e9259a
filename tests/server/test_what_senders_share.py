"""What a limited token, or a build of another branch, may not change for everyone."""

import pytest

from catalog.editing.aliases import merge_into
from catalog.models import Op, Token
from tests.server.api import Api
from tests.support import declaration, report, result

DOMAIN = "com.acme"


@pytest.fixture
def limited(db):
    api = Api("upload")
    Token.objects.filter(pk=Token.objects.with_secret(api.secret).pk).update(backends=["mine*"])
    return api


def run(slug, *ops, **fields):
    return report(*(result(op, op=op) for op in ops), slug=slug, domain=DOMAIN, **fields)


def score(api, slug, **filters):
    (backend,) = api.matrix(domain=DOMAIN, backend=slug, **filters)["backends"]
    return backend["score"]["works"], backend["score"]["total"]


def by_report(api):
    return api.upload(run("mine", "A", "C", "D"))["warnings"]


def by_shards(api):
    api.upload(run("mine", "C", "D", key="k", shards=2))
    return api.upload(run("mine", "A", key="k", shards=2, shard=2))["warnings"]


def by_declaration(api):
    return api.declare(declaration("C", "D", domain=DOMAIN), "mine")["warnings"]


def by_import(api):
    tests = '<testsuite><testcase name="test_C"/><testcase name="test_D"/></testsuite>'
    return api.send("junit", tests, backend="mine", domain=DOMAIN, pattern="test_{op}")["warnings"]


@pytest.mark.parametrize("send", [by_report, by_shards, by_declaration, by_import])
def test_a_limited_token_adds_no_op_to_another_backends_score(api, limited, send):
    api.upload(run("theirs", "A", "B"))
    assert "until an editor adopts them: C, D." in send(limited)[-1]
    assert score(api, "theirs") == (2, 2)
    assert "C" in api.ops(domain=DOMAIN)


def test_such_an_op_counts_once_it_is_adopted_or_sent_without_a_limit(api, limited):
    api.upload(run("theirs", "A", "B"))
    by_report(limited)
    api.put(f"contracts/{DOMAIN}/C/", {"side_effect": "Pure"})
    assert score(api, "theirs") == (2, 3)
    api.upload(run("theirs", "A", "B", "D"))
    assert score(api, "theirs") == (3, 4)


def test_a_limited_token_may_fill_a_domain_of_its_own(limited):
    limited.upload(run("mine-too", "A"))
    by_report(limited)
    assert (score(limited, "mine"), Op.objects.filter(held_back=True).exists()) == ((3, 3), False)


def typed_run(slug, *dtypes, outcome="pass"):
    results = [result(f"{op} {dtype}", outcome, op, dtype=dtype) for op in "AB" for dtype in dtypes]
    return report(*results, slug=slug, domain=DOMAIN)


@pytest.mark.parametrize(("added", "named"), [("float16", "float16"), (None, "no type")])
def test_a_limited_token_adds_no_type_to_another_backends_score(api, limited, client, added, named):
    api.upload(typed_run("theirs", "float32"))
    for _ in range(2):
        warnings = limited.upload(typed_run("mine", "float32", added))["warnings"]
        assert f"until an editor adopts their ops: A in {named}, B in {named}." in warnings[-1]
        assert (score(api, "theirs"), score(api, "mine")) == ((2, 2), (2, 2))
    assert f"Its cases in {named} stay out of the totals" in client.get(f"/ops/{DOMAIN}/A/").text


def test_a_first_typed_case_brings_no_earlier_untyped_one_into_another_score(api, limited):
    api.upload(typed_run("theirs", "float32"))
    limited.upload(run("mine", "A", "B"))
    limited.upload(typed_run("mine", "float32") | {"suite": "typed"})
    assert score(api, "theirs") == (2, 2)


def test_such_a_type_counts_once_it_is_adopted_or_sent_without_a_limit(api, limited, admin_client):
    api.upload(typed_run("theirs", "float32"))
    limited.upload(typed_run("mine", "float32", "float16", "int8"))
    api.upload(typed_run("theirs", "float32", "int8"))
    assert score(api, "theirs") == (4, 4)
    chosen = Op.objects.get(domain__name=DOMAIN, name="A").pk
    listed = admin_client.get("/admin/catalog/op/?standing=has_held_back_types").context["cl"].result_list
    assert [op.name for op in listed] == ["A", "B"]
    admin_client.post("/admin/catalog/op/", {"action": "adopt", "_selected_action": chosen})
    warnings = limited.upload(typed_run("mine", "float32", "float16", "int8"))["warnings"]
    assert (score(api, "theirs"), warnings[-1].endswith("their ops: B in float16.")) == ((4, 5), True)


def test_a_type_that_counted_still_does_after_a_night_of_skips(api, limited):
    limited.upload(typed_run("mine", "float32", "float16"))
    api.upload(typed_run("theirs", "float32"))
    limited.upload(typed_run("mine", "float32", "float16", outcome="skipped"))
    assert limited.upload(typed_run("mine", "float32", "float16"))["warnings"] == []
    assert (score(api, "theirs"), score(api, "mine")) == ((2, 4), (4, 4))


def test_a_held_back_type_is_in_no_score_when_it_is_chosen(api, limited):
    api.upload(typed_run("theirs", "float32"))
    limited.upload(typed_run("mine", "float32", "float16"))
    assert score(api, "theirs", dtype="float16") == (0, 0)


def test_skipping_a_type_first_does_not_get_it_in(api, limited):
    api.upload(typed_run("theirs", "float32"))
    assert "types" not in str(limited.upload(typed_run("mine", "float16", outcome="skipped"))["warnings"])
    limited.upload(typed_run("mine", "float16"))
    assert score(api, "theirs") == (2, 2)


def test_a_held_back_op_brings_no_types_when_another_backend_frees_it(api, limited):
    api.upload(report(result("a", op="A", dtype="float32"), slug="theirs", domain=DOMAIN))
    limited.upload(typed_run("mine", "float32", "float16"))
    api.upload(typed_run("theirs", "float32"))
    assert score(api, "theirs") == (2, 2)


def test_a_type_that_a_withdrawal_brings_back_counts(api, limited):
    api.upload(typed_run("theirs", "float32", "float16", outcome="fail"))
    later = api.upload(typed_run("theirs", "float32"))["id"]
    limited.upload(typed_run("mine", "float32", "float16"))
    api.delete(f"runs/{later}/")
    assert score(api, "theirs") == (0, 4)


def test_a_type_that_a_merge_brings_counts(api, limited):
    results = result("a", op="A", dtype="float32"), result("half", "fail", "a_half", dtype="float16")
    api.upload(report(*results, slug="theirs", domain=DOMAIN))
    limited.upload(report(results[0], slug="mine", domain=DOMAIN))
    merge_into(Op.objects.get(name="A"), [Op.objects.get(name="a_half")])
    assert score(api, "theirs") == (1, 2)


def test_a_limited_token_may_use_every_type_that_an_op_lists(api, limited):
    api.upload(report(result("a", dtype="float32"), slug="theirs"))
    assert limited.upload(report(result("a", dtype="float16"), slug="mine"))["warnings"] == []


@pytest.mark.parametrize(
    ("query", "is_stored"),
    [("", True), ("branch=main", True), ("branch=feature/x", False), ("branch=main&base_branch=main", False)],
)
def test_only_the_default_branch_declares(api, query, is_stored):
    answer = api.put(f"backends/acme/declaration/?{query}", declaration("Add")).json()
    assert answer.get("stored", True) == is_stored
    assert (api.get("backends/acme/declaration/").status_code == 200) == is_stored
    assert api.declare(answer)["opsets"] == answer["opsets"]
