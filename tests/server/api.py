import json
from urllib.parse import urlencode

from django.test import Client

from catalog.formats.packed_cases import unpack
from catalog.models import (
    Backend,
    CaseResult,
    Op,
    OpMention,
    OpTurn,
    OutcomeChange,
    PackedCases,
    Run,
    SuiteState,
    Tally,
    TimingPoint,
    Token,
)


class Api:
    """The API as a holder of a token with these scopes sees it."""

    def __init__(self, *scopes):
        self.secret = Token(name="tests", scopes=list(scopes)).issue() if scopes else None
        self.client = Client(headers={"Authorization": f"Bearer {self.secret}"} if scopes else {})

    def get(self, route, **query):
        return self.client.get(f"/api/v1/{route}", query)

    def post(self, route, body, content_type="application/json", **more):
        content = body if isinstance(body, bytes) else json.dumps(body)
        return self.client.generic("POST", f"/api/v1/{route}", content, content_type, **more)

    def put(self, route, body, status=200, **headers):
        answer = self.client.put(f"/api/v1/{route}", json.dumps(body), "application/json", headers=headers)
        assert answer.status_code == status, answer.content
        return answer

    def send(self, format_name, content, status=201, **options):
        """An import. The content is bytes, text or a JSON document."""
        body = content.encode() if isinstance(content, str) else content
        answer = self.post(f"imports/{format_name}/?{urlencode(options, doseq=True)}", body)
        assert answer.status_code == status, answer.content
        return answer.json()

    def results(self, receipt):
        return {
            result["case"]: result
            for result in self.get(f"runs/{receipt['runs'][0]}/report/").json()["results"]
        }

    def declare(self, declaration, slug="acme", status=200):
        return self.put(f"backends/{slug}/declaration/", declaration, status).json()

    def findings(self, **filters):
        return [
            (finding["kind"], finding["op"], finding["dtype"])
            for finding in self.get("findings/", **filters).json()["results"]
        ]

    def delete(self, route):
        return self.client.delete(f"/api/v1/{route}")

    def upload(self, report, status=201):
        answer = self.post("runs/", report)
        assert answer.status_code == status, answer.content
        return answer.json()

    def matrix(self, **filters):
        answer = self.get("matrix/", **filters)
        assert answer.status_code == 200, answer.content
        return answer.json()

    def ops(self, **filters):
        return {op["name"]: op for op in self.matrix(**filters)["ops"]}

    def cell(self, op="Add", slug="acme", **filters):
        return self.ops(q=op, backend=slug, **filters)[op]["cells"][slug]

    def score(self, op="Add", **filters):
        cell = self.cell(op, **filters)
        return cell["measured"], cell["passed"], cell["total"]


def derived_tables():
    """Everything derived, free of the ids that depend on the order of arrival."""
    state = ("state__backend__slug", "state__suite")
    facets = (*state, "op__name", "version", "dtype", "outcome", "lowered", "partial_run__key")
    queries = {
        "backends": Backend.objects.exclude(latest_run=None).values_list("slug", "latest_run__key"),
        "states": SuiteState.objects.values_list("backend__slug", "suite", "base_run__key"),
        "cases": CaseResult.objects.values_list(*facets, "case", "message"),
        "tallies": Tally.objects.values_list(*facets, "count"),
        "changes": OutcomeChange.objects.values_list(*state, "run__key", "case", "before", "after"),
        "turns": OpTurn.objects.values_list(*state, "run__key", "op__name", "outcomes", "signs"),
        "timings": TimingPoint.objects.values_list(*state, "run__key", "case", "median", "is_current"),
        "mentions": OpMention.objects.values_list(*state, "run__key", "op__name"),
    }
    names, keys = dict(Op.objects.values_list("pk", "name")), dict(Run.objects.values_list("pk", "key"))
    queries["packed"] = [
        (slug, suite, names[op], keys.get(run), kind, count)
        for slug, suite, content in PackedCases.objects.values_list(*state, "content")
        for (op, run, kind), count in unpack(bytes(content)).counts().items()
    ]
    return {name: sorted(rows, key=repr) for name, rows in queries.items()}
