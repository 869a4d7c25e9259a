"""The route that lists the current timings."""

import django_filters
from rest_framework import generics, serializers

from catalog.models import TimingPoint


class TimingSerializer(serializers.ModelSerializer[TimingPoint]):
    backend = serializers.CharField(source="state.backend.slug")
    suite = serializers.CharField(source="state.suite")
    domain = serializers.CharField(source="op.domain.name", allow_null=True)
    op = serializers.CharField(source="op.name", allow_null=True)

    class Meta:
        model = TimingPoint
        fields = [
            "backend",
            "suite",
            "run",
            "case",
            "domain",
            "op",
            "dtype",
            "size",
            "bytes",
            "flops",
            "low",
            "median",
            "high",
            "samples",
            "cpu_starved",
            "computed_as",
        ]


class TimingFilter(django_filters.FilterSet):  # type: ignore[misc]
    backend = django_filters.CharFilter("state__backend__slug")
    suite = django_filters.CharFilter("state__suite")
    domain = django_filters.CharFilter("op__domain__name")
    op = django_filters.CharFilter("op__name")

    class Meta:
        model = TimingPoint
        fields = ["backend", "suite", "domain", "op", "dtype", "case"]


class TimingList(generics.ListAPIView[TimingPoint]):
    """The default branch's timings, as quartiles in seconds. A run's report has the samples."""

    queryset = (
        TimingPoint.objects.filter(is_current=True)
        .select_related("state__backend", "op__domain")
        .order_by("state__backend__slug", "state__suite", "case")
    )
    serializer_class = TimingSerializer
    filterset_class = TimingFilter
