"""The tables of domains, with their capabilities and floors."""

from django.core.validators import MaxValueValidator
from django.db import models
from django.urls import reverse

from catalog.formats.domain import DomainCapability


class Domain(models.Model):
    """A set of ops, such as `ai.onnx` or a team's own."""

    class Source(models.TextChoices):
        ONNX = "onnx", "The onnx package"
        IMPORT = "import", "An imported grammar"

    name = models.CharField(max_length=200, unique=True)
    curated = models.BooleanField(
        default=False,
        help_text="In a curated domain, an op that an upload added counts only once it is adopted.",
    )
    source = models.CharField(max_length=20, choices=Source, blank=True, editable=False)
    type_capabilities = models.JSONField(default=dict, blank=True)
    version_extensions = models.JSONField(default=dict, blank=True)
    # The etags that pushes alone have taken it through, ending as the last one left it.
    pushed_etags = models.JSONField(default=list, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Capability(models.Model):
    """A feature that a target may have, and that an op or a type may need."""

    domain = models.ForeignKey(Domain, models.CASCADE, related_name="capabilities")
    name = models.CharField(max_length=200)
    implies = models.JSONField(default=list, blank=True)
    aliases = models.JSONField(default=list, blank=True)

    class Meta:
        ordering = ["pk"]  # as in the domain's document
        verbose_name_plural = "capabilities"
        constraints = [models.UniqueConstraint(fields=["domain", "name"], name="one_capability_a_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("capability", args=[self.domain.name, self.name])

    @property
    def names(self) -> list[str]:
        return [self.name, *self.aliases]

    def as_entry(self) -> DomainCapability:
        return DomainCapability(self.name, self.implies, self.aliases)


class Floor(models.Model):
    """A list of primitive ops that backends must have."""

    domain = models.ForeignKey(Domain, models.CASCADE, related_name="floors")
    name = models.CharField(max_length=200)
    version = models.PositiveIntegerField(
        default=1,
        validators=[MaxValueValidator(2**31 - 1)],
        help_text="Its own number. The highest is in force.",
    )
    ops = models.JSONField(default=list)
    backends = models.JSONField(default=list, blank=True)  # slugs; empty: those that declare in its domain
    built_in = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["domain", "name", "version"], name="one_floor_a_version")
        ]

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"
