from typing import Self

from django.core.validators import RegexValidator, URLValidator
from django.db import models
from django.utils import timezone

from catalog.formats.checking import CONTROL
from catalog.rules.wildcards import matches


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

    def covers(self, slug: str, domain: str, op: str | None, case: str) -> bool:
        pairs = ((self.backend, slug), (self.domain, domain), (self.op, op or ""), (self.case, case))
        return all(matches(*pair) for pair in pairs)

    def names_cell(self, slug: str, domain: str, op: str) -> bool:
        """One that goes by cases' names alone shows on those cases, and not on every cell."""
        return (self.op != "*" or self.case == "*") and self.covers(slug, domain, op, self.case)
