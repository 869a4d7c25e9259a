from typing import Self

from django.db import models
from django.urls import reverse

UNCATEGORISED = "Uncategorised"


class Domain(models.Model):
    name = models.CharField(max_length=200, unique=True)
    curated = models.BooleanField(
        default=False,
        help_text="In a curated domain, an op that an upload added counts only once it is adopted.",
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class OpQuerySet(models.QuerySet["Op"]):
    def listed(self) -> Self:
        """An op that an upload added leaves the catalog when the last run that names it is withdrawn."""
        mentioned = Op.objects.filter(mentions__isnull=False).values("pk")
        return self.filter(models.Q(added_by_upload=False) | models.Q(pk__in=mentioned))


class Op(models.Model):
    domain = models.ForeignKey(Domain, models.PROTECT, related_name="ops")
    name = models.CharField(max_length=200)
    category = models.CharField(max_length=100, blank=True)
    added_by_upload = models.BooleanField(default=False)

    objects = OpQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["domain", "name"], name="one_op_a_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("op", args=[self.domain.name, self.name])

    @property
    def counted(self) -> bool:
        """Whether it is in the denominator of a backend's coverage."""
        return not (self.added_by_upload and self.domain.curated)

    @property
    def category_name(self) -> str:
        return self.category or UNCATEGORISED


class OpVersion(models.Model):
    op = models.ForeignKey(Op, models.CASCADE, related_name="versions")
    since = models.PositiveIntegerField(help_text="The opset that introduced this form of the op.")
    deprecated = models.BooleanField(default=False)
    dtypes = models.JSONField(default=list, help_text="The values that a case's dtype may take.")
    types = models.JSONField(default=dict, help_text="Each type variable, with the types that it allows.")
    signature = models.TextField(blank=True)
    documentation = models.TextField(blank=True, help_text="Markdown.")

    class Meta:
        ordering = ["since"]
        constraints = [models.UniqueConstraint(fields=["op", "since"], name="one_version_an_opset")]

    def __str__(self) -> str:
        return f"{self.op}-{self.since}"
