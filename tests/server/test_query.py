"""The query language, through the route."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catalog.queries.language import QueryMistake, parse_query
from tests.server.test_timings import timing
from tests.support import declaration, report, result


def typed(op, outcome, dtype="float32", version=1):
    return result(f"{op} {dtype} {version}", outcome, op, dtype=dtype, version=version)


@pytest.fixture
def kept(api):
    ops = [
        {
            "name": "Add",
            "category": "Plain sums",
            "aliases": ["aten::add"],
            "contract": {"side_effect": "Pure"},
        },
        *({"name": name} for name in ("Conv", "Not", "Or")),
    ]
    api.put("domains/com.acme/", {"format": 1, "ops": ops})
    shared = typed("Not", "pass"), typed("Add", "pass"), typed("Conv", "pass")
    first = typed("Add", "fail", "float16"), typed("Conv", "fail", version=3), typed("Or", "unsupported")
    racing = [{"op": "Or", "class": "NonDeterministic"}]
    api.upload(report(*shared, *first, slug="torch-a", domain="com.acme", determinism=racing))
    second = typed("Add", "pass", "float16"), typed("Or", "pass")
    timings = [timing("Add", 1e-3), timing("Conv", 1)]
    api.upload(report(*shared, *second, slug="cost", domain="com.acme", timings=timings))
    api.declare(declaration("Add", "Conv", "Not", domain="com.acme", complete=True), "cost")
    return lambda query, **filters: " ".join(api.ops(domain="com.acme", query=query, **filters))


ANSWERS = {
    "": "Add Conv Not Or",
    "CON": "Conv",
    "aten::add": "Add",
    "torch-a:buggy": "Conv",
    "torch-*:works": "Add Not",
    "Torch-A:Buggy,broken": "Add Conv",
    "any:broken": "Add",
    "all:works": "Add Not",
    "not all:runs": "Or",
    "is:different": "Add Conv Or",
    "type:fp16 any:broken": "Add",
    "type:float32 any:broken": "",
    "opset:2 all:works": "Add Conv Not",
    "(opset:3 conv) torch-a:broken": "Conv",
    "category:sums": "Add",
    'category:"plain sums"': "Add",
    "effect:pure": "Add",
    "determinism:non-deterministic": "Or",
    "cost:expensive": "Conv",  # the prefix, and not the backend of that name
    "finding:undeclared": "Or",
    "declared:none": "Or",
    "add or conv any:buggy": "Add Conv",
    "(add OR conv) and any:buggy": "Conv",
    "add, conv,": "Add Conv",
    "any:buggy,torch-a:unsupported": "Conv Or",
    "not (add, conv)": "Not Or",
    "not": "Not",
    "Not, Or": "Not Or",
    'not "not" not “or”': "Add Conv",
}


def test_what_each_query_keeps(kept):
    assert {query: kept(query) for query in ANSWERS} == ANSWERS


MISTAKES = {
    "conv torch-a:bugy": ("bugy", "conv torch-a:buggy"),
    "torch-b:works": ("torch-b", "torch-a:works"),
    "is:broken": ("is", "any:broken"),
    "typ:float16": ("typ", "type:float16"),
    "type:flaot32": ("flaot32", "type:float32"),
    "category:sumz,x": ("sumz", None),
    "opset:new": ("new", None),
    "conv or type:float16": ("type:float16", None),
    "not opset:3": ("opset:3", None),
    "type:float16,float32": ("type:float16", None),
    "type:float16 type:float32": ("float32", None),
    "conv or": ("or", None),
    "(conv add": ("add", None),
    "conv)": (")", None),
    'add "conv': ('"', None),
    "any:": (" ", None),
    "not " * 200 + "a": ("not " * 200 + "a", None),
}


def test_a_mistake_is_pointed_at_with_the_nearest_word(kept, api, client):
    for query, (word, corrected) in MISTAKES.items():
        answer = api.get("matrix/", domain="com.acme", query=query)
        assert (answer.status_code, answer.json()["field"]) == (400, "query"), query
        page = client.get("/", {"domain": "com.acme", "query": query})
        mistake = page.context["mistake"]
        assert (page.status_code, mistake.word, mistake.corrected) == (400, word, corrected)
        assert f'value="{html.escape(query)}"' in page.text
    assert "Did you mean buggy? (At character 5.)" in api.get("matrix.csv", query="any:bugy").json()["detail"]


def test_a_word_that_names_no_op_gets_an_offer(kept, client):
    for query, meant in {"cnov": "Conv", "add buggy": "add any:buggy", "fp16": "type:float16"}.items():
        assert client.get("/", {"domain": "com.acme", "query": query}).context["query_meant"] == meant


def test_every_example_that_the_page_offers_is_a_query(kept, client):
    examples = client.get("/?domain=com.acme").context["examples"]
    assert len(examples) == 3 and all(map(kept, examples))


def test_names_narrow_the_score_and_supports_do_not(kept, api):
    totals = [
        api.matrix(domain="com.acme", query=query)["backends"][0]["score"]["total"]
        for query in ("", "add", "any:buggy")
    ]
    assert totals == [5, 2, 5]


@pytest.mark.parametrize(
    ("query", "ops"),
    [
        ("is:different", ["Add", "Conv", "Not", "Or"]),
        ('(add, "not", category:"plain sums") not conv type:float32 any:broken', ["Add", "Not"]),
    ],
)
def test_a_scores_links_lead_to_all_that_it_counts(kept, client, query, ops):
    page = client.get("/", {"domain": "com.acme", "query": query})
    link = html.unescape(re.search(r'class="headline"><a href="(.*?)"', page.text)[1])
    opened = client.get(link).context["matrix"]
    assert [row.op.name for row in opened.rows] == ops
    assert opened.columns[0].score == page.context["matrix"].columns[0].score


def test_an_empty_answer_names_the_columns_that_have_only_claims(kept, api, client):
    api.declare(declaration("Add", domain="com.acme"), "paper")
    assert "Nothing is measured on paper" in client.get("/?domain=com.acme&query=all:works").text


@given(st.lists(st.sampled_from([*'(),:"* ', "not ", "or ", "and ", "a", "type:", "any:"]), max_size=12))
def test_any_text_is_a_query_or_a_mistake_within_it(pieces):
    source = "".join(pieces)
    try:
        parse_query(source)
    except QueryMistake as mistake:
        assert 0 <= mistake.word.start <= mistake.word.end <= len(source)
