"""What a limited token, or a build of another branch, may not change for everyone."""

import pytest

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


def score(api, slug):
    (backend,) = api.matrix(domain=DOMAIN, backend=slug)["backends"]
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


@pytest.mark.parametrize(
    ("query", "is_stored"),
    [("", True), ("branch=main", True), ("branch=feature/x", False), ("branch=main&base_branch=main", False)],
)
def test_only_the_default_branch_declares(api, query, is_stored):
    answer = api.put(f"backends/acme/declaration/?{query}", declaration("Add")).json()
    assert answer.get("stored", True) == is_stored
    assert (api.get("backends/acme/declaration/").status_code == 200) == is_stored
    assert api.declare(answer)["opsets"] == answer["opsets"]
