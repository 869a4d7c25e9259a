"""The route that lists findings."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import generics, serializers

from catalog.queries.choices import misspelt_type
from catalog.queries.facts.store import facts_of
from catalog.queries.filters import read_filters, read_finding_filters
from catalog.queries.findings import Finding
from catalog.queries.matrix import Matrix
from catalog.rules.findings import KINDS
from runners.common.json_bytes import BadDocument


class FindingSerializer(serializers.Serializer[Finding]):
    kind = serializers.ChoiceField(KINDS)
    backend = serializers.CharField(source="backend.slug")
    domain = serializers.CharField(source="op.domain.name", allow_null=True)
    op = serializers.CharField(source="op.name", allow_null=True)
    version = serializers.IntegerField(allow_null=True)
    dtype = serializers.SerializerMethodField()
    detail = serializers.CharField()
    url = serializers.SerializerMethodField(help_text="The page with its evidence.")

    def get_dtype(self, finding: Finding) -> str | None:
        return finding.dtype or None

    def get_url(self, finding: Finding) -> str:
        return str(self.context["request"].build_absolute_uri(finding.evidence_url))


@extend_schema(
    parameters=[
        OpenApiParameter("backend", many=True),
        OpenApiParameter("domain"),
        OpenApiParameter("op", description="An op's whole name or alias, in any letter case."),
        OpenApiParameter("q", description="Part of an op's name. Commas part alternatives."),
        OpenApiParameter("dtype", description="Keeps those that hold for this type."),
        OpenApiParameter("opset", int, description="Keeps those that hold under this opset."),
        OpenApiParameter("kind", enum=KINDS),
    ]
)
class FindingList(generics.ListAPIView[Any]):
    """Where a contract, a declaration and the measurements disagree."""

    serializer_class = FindingSerializer
    filter_backends = ()

    def get_queryset(self) -> Any:
        filters = read_filters(self.request.query_params)
        asked = read_finding_filters(self.request.query_params)
        facts = facts_of(filters.domain)
        if warning := misspelt_type(filters.dtype, facts):
            raise BadDocument("dtype", warning)
        matrix = Matrix(filters, facts.backends_among(filters.backends), facts=facts)
        return matrix.findings.of_kind(asked.kind).of_op(asked.op)
