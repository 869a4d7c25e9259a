"""The routes that list and edit known issues."""

from copy import copy
from functools import cached_property
from typing import Any

from rest_framework import generics, serializers

from catalog.api.parsing import AnyBodyAsJson
from catalog.editing.known_issues import add_unless_repeated
from catalog.models import KnownIssue
from catalog.queries.known_issues import IssueCoverage, coverages_of
from runners.documents import MAX_RESULTS


class KnownIssueSerializer(serializers.ModelSerializer[KnownIssue]):
    expired = serializers.BooleanField(source="has_expired", read_only=True)
    failures = serializers.SerializerMethodField(help_text="How many failing cases of the matrix it matches.")
    excused_runs = serializers.SerializerMethodField(
        help_text="If it matches none, the runs of recent pull requests in which it excuses a loss."
    )
    exact_cases = serializers.ListField(
        child=serializers.ListField(
            child=serializers.CharField(allow_blank=True, trim_whitespace=False, max_length=1000),
            min_length=3,
            max_length=3,
        ),
        required=False,
        max_length=MAX_RESULTS,
        help_text="The suite, op and name of each. If there are any, it covers no other case.",
    )

    class Meta:
        model = KnownIssue
        fields = [
            "id",
            "backend",
            "domain",
            "op",
            "case",
            "link",
            "note",
            "expires",
            "expired",
            "failures",
            "excused_runs",
            "literal",
            "exact_cases",
            "author",
            "created_at",
        ]

    @cached_property
    def _coverages(self) -> dict[KnownIssue, IssueCoverage]:
        """What each issue covers, worked out once for a whole page."""
        shown: Any = self.parent.instance if self.parent else [self.instance]
        return {coverage.issue: coverage for coverage in coverages_of(shown)}

    def get_failures(self, issue: KnownIssue) -> int:
        return self._coverages[issue].failures

    def get_excused_runs(self, issue: KnownIssue) -> list[int]:
        return [run.pk for run in self._coverages[issue].excused_runs]

    def create(self, validated_data: dict[str, Any]) -> KnownIssue:
        return add_unless_repeated(KnownIssue(**validated_data))

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Refuses stray fields, and an issue that names nothing.

        A pattern that is left out matches everything, so a slip would excuse far too much.
        """
        if stray := set(self.initial_data) - set(self.fields):
            writable = [name for name, field in self.fields.items() if not field.read_only]
            raise serializers.ValidationError({min(stray): f"not a field. Use: {', '.join(writable)}."})
        if not self.instance and not attrs.keys() & {"backend", "op", "case"}:
            raise serializers.ValidationError({"case": "name a backend, an op or a case."})
        if attrs.keys() - {"note", "link"}:
            changed = copy(self.instance) if isinstance(self.instance, KnownIssue) else KnownIssue()
            for name, value in attrs.items():
                setattr(changed, name, value)
            changed.clean()
        return attrs


class _Issues(generics.GenericAPIView[KnownIssue]):
    queryset = KnownIssue.objects.all()
    serializer_class = KnownIssueSerializer
    parser_classes = [AnyBodyAsJson]
    filter_backends = ()


class KnownIssueList(_Issues, generics.ListCreateAPIView[KnownIssue]):
    """Cases whose lost pass does not fail a gate. Adding one needs the scope `edit`."""

    scopes = {"POST": "edit"}

    def perform_create(self, serializer: serializers.BaseSerializer[KnownIssue]) -> None:
        serializer.save(author=f"token {self.request.auth}")


class KnownIssueDetail(_Issues, generics.RetrieveUpdateDestroyAPIView[KnownIssue]):
    scopes = dict.fromkeys(("PUT", "PATCH", "DELETE"), "edit")
