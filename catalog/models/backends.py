"""The table of backends."""

from typing import Self

from django.db import models
from django.urls import reverse

from catalog.models.domains import Domain
from catalog.models.ops import Op
from runners.documents import MAX_SLUG


class BackendQuerySet(models.QuerySet["Backend"]):
    def with_versions(self) -> Self:
        return self.select_related("latest_run", "declaration").defer("declaration__document")


class Backend(models.Model):
    """One column of the matrix: a runtime on a kind of device."""

    slug = models.CharField(max_length=MAX_SLUG, unique=True)
    default_branch = models.CharField(
        max_length=200, blank=True, help_text="The branch that the matrix shows. Empty means main or master."
    )
    # Derived: the newest run in the matrix, which says what the backend's version and device are.
    latest_run = models.ForeignKey("Run", models.SET_NULL, null=True, editable=False, related_name="+")
    # Derived: its newest declaration, and the domains and ops that this names.
    declaration = models.ForeignKey(
        "StoredDeclaration", models.SET_NULL, null=True, editable=False, related_name="+"
    )
    declared_domains = models.ManyToManyField(Domain, editable=False, related_name="declarers")
    declared_ops = models.ManyToManyField(Op, editable=False, related_name="declarers")

    objects = BackendQuerySet.as_manager()

    class Meta:
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return reverse("backend", args=[self.slug])

    @property
    def version(self) -> str:
        if self.latest_run:
            return self.latest_run.backend_version
        return self.declaration.version if self.declaration else ""

    @property
    def device(self) -> str:
        described = self.latest_run or self.declaration
        return described.device if described else ""
