"""The table of known issues, and which cases each covers."""

from functools import cached_property
from typing import Self

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator, URLValidator
from django.db import models
from django.utils import timezone

from catalog.common.wildcards import matches
from catalog.formats.checking import CONTROL
from runners.documents import DEFAULT_DOMAIN


def _pattern(length: int) -> "models.CharField[str, str]":
    printable = RegexValidator(CONTROL, "It holds a control character.", inverse_match=True)
    return models.CharField(
        max_length=length, default="*", validators=[printable], help_text="* is any text."
    )


class KnownIssueQuerySet(models.QuerySet["KnownIssue"]):
    def in_force(self) -> Self:
        return self.exclude(expires__lt=timezone.localdate())


class KnownIssue(models.Model):
    """Cases whose lost pass does not fail a gate. They stay failing in the matrix."""

    backend = _pattern(100)
    domain = _pattern(200)
    op = _pattern(200)
    case = _pattern(1000)
    literal = models.BooleanField(
        default=False, help_text="The op and the case are names with a * in them, and not patterns."
    )
    # The suite, op and name of each. Where there are any, the issue covers no other case.
    exact_cases = models.JSONField(default=list, editable=False)
    link = models.URLField(max_length=500, blank=True, validators=[URLValidator(["http", "https"])])
    note = models.TextField(blank=True, max_length=2000)
    expires = models.DateField(null=True, blank=True, help_text="Its last day.")
    author = models.CharField(max_length=250, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = KnownIssueQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Known issue {self.pk}"

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires < timezone.localdate()

    @property
    def covers_everything(self) -> bool:
        """True if it names no case in particular.

        Most servers have results in one domain only, so naming ONNX's narrows nothing.
        """
        domain = "*" if matches(self.domain, DEFAULT_DOMAIN) else self.domain
        patterns = (self.backend, domain, self.op, self.case)
        return not self.exact_cases and all(set(pattern) == {"*"} for pattern in patterns)

    def clean(self) -> None:
        if self.covers_everything and not self.expires:
            problem = "Name a backend, an op or a case. As it is, it would excuse every failure for ever."
            raise ValidationError({"case": problem})

    def twins(self) -> list["KnownIssue"]:
        """Returns the other issues in force that name the same cases."""
        patterns = {name: getattr(self, name) for name in ("backend", "domain", "op", "case", "literal")}
        alike = KnownIssue.objects.in_force().filter(**patterns).exclude(pk=self.pk)
        return [other for other in alike if other._exact_places == self._exact_places]

    def covers(self, slug: str, suite: str, domain: str, op: str | None, case: str) -> bool:
        if self.exact_cases and (suite, case) not in self._exact_places:
            return False
        return self._matches(slug, domain, op or "", case)

    def names_cell(self, slug: str, domain: str, op: str) -> bool:
        """True if this cell should show the issue.

        One that goes by cases' names alone shows on those cases, and not on every cell.
        """
        if self.exact_cases:
            names_op = op in self.exact_ops
        else:
            goes_by_case_alone = self.op == "*" and self.case != "*"
            names_op = not goes_by_case_alone
        return names_op and self._matches(slug, domain, op, self.case)

    @cached_property
    def exact_ops(self) -> list[str]:
        return sorted({op for _, op, _ in self.exact_cases if op})

    @cached_property
    def _exact_places(self) -> set[tuple[str, str]]:
        return {(suite, case) for suite, _, case in self.exact_cases}

    def _matches(self, slug: str, domain: str, op: str, case: str) -> bool:
        return (
            matches(self.backend, slug)
            and self._names(self.op, op)
            and self._names(self.case, case)
            and matches(self.domain, domain)
        )

    def _names(self, pattern: str, name: str) -> bool:
        return pattern in ("*", name) or (not self.literal and matches(pattern, name))
