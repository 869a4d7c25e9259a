"""The routes that read and replace a domain's document, or one op's contract."""

import msgspec
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from catalog.api.conditions import author_of, etags_seen, tagged
from catalog.api.parsing import body_of, is_on
from catalog.api.schema import Error, PushPlan, reference
from catalog.editing.contracts import replace_contract
from catalog.editing.domains import push_domain
from catalog.formats.checking import check_domain, fingerprint, typed_and_printable
from catalog.formats.domain import DomainDocument, as_json, read_domain
from catalog.models import Domain, Op
from catalog.queries.domain_document import domain_document, etag_of
from catalog.queries.listing import op_named
from runners.common.json_bytes import BadDocument
from runners.contracts.contract import Contract

_IF_MATCH = OpenApiParameter(
    "If-Match", location="header", description="The ETag of the GET that this edits."
)
_DRY_RUN = OpenApiParameter("dry_run", bool, description="Answers what would change, and changes nothing.")
_REFUSALS = dict.fromkeys((400, 401, 403, 412), reference(Error))


class DomainView(APIView):
    scopes = {"PUT": "edit"}

    @extend_schema(responses={200: reference(DomainDocument), 404: reference(Error)})
    def get(self, request: Request, domain: str) -> Response:
        """The domain's ops, contracts, capabilities and floors."""
        stored = Domain.objects.filter(name=domain).first()
        if stored is None:
            raise NotFound(f"No domain is named {domain}.")
        document = domain_document(stored)
        return tagged(as_json(document), etag_of(document))

    @extend_schema(
        parameters=[_IF_MATCH, _DRY_RUN],
        request={"application/json": reference(DomainDocument)},
        responses={200: {"anyOf": [reference(DomainDocument), reference(PushPlan)]}, **_REFUSALS},
    )
    def put(self, request: Request, domain: str) -> Response:
        """Makes the domain match the document, and retires the ops that it lacks. Needs the scope `edit`."""
        check_domain("domain", domain)
        body = body_of(request)
        dry_run = _is_dry_run(request)
        pulled_at = str(body.pop("etag", None) or "")  # `opmatrix domain pull` keeps it in the file
        # A dry run lists what a stale file would undo, so it is not refused.
        seen = etags_seen(request)
        if not seen and pulled_at and not dry_run:
            seen = [pulled_at]
        author = author_of(request)._replace(route="domain push")
        push = push_domain(domain, read_domain(body), author, seen=seen, pulled_at=pulled_at, dry_run=dry_run)
        if dry_run:
            return Response(
                msgspec.to_builtins(PushPlan(push.changes, push.warnings, push.etag, push.edited))
            )
        return tagged(as_json(push.document), etag_of(push.document))


def _is_dry_run(request: Request) -> bool:
    """True if the request asks for a dry run. It refuses other parameters, so that a slip is no real push."""
    if stray := set(request.query_params) - {"dry_run"}:
        raise BadDocument(min(stray), "not a parameter here. The only one is dry_run.")
    return is_on(request, "dry_run")


class ContractView(APIView):
    scopes = {"PUT": "edit"}

    @extend_schema(responses={200: reference(Contract), 404: reference(Error)})
    def get(self, request: Request, domain: str, op: str) -> Response:
        """The four contract fields, unset ones as null."""
        return _answer(_op_named(domain, op).contract)

    @extend_schema(
        parameters=[_IF_MATCH],
        request={"application/json": reference(Contract)},
        responses={200: reference(Contract), 404: reference(Error), **_REFUSALS},
    )
    def put(self, request: Request, domain: str, op: str) -> Response:
        """Replaces the contract: a field that is left out becomes unset. Needs the scope `edit`."""
        found = _op_named(domain, op)
        contract = typed_and_printable(body_of(request), Contract)
        replace_contract(found, contract, author_of(request), etags_seen(request))
        return _answer(contract)


def _answer(contract: Contract) -> Response:
    return tagged(msgspec.to_builtins(contract), fingerprint(contract))


def _op_named(domain: str, name: str) -> Op:
    op = op_named(domain, name)
    if op is None:
        raise NotFound(f"The domain {domain} has no op named {name}.")
    return op
