from django.db import models
from django.urls import reverse

from runners.backends import BACKENDS
from runners.documents import MAX_SLUG


class Backend(models.Model):
    slug = models.CharField(max_length=MAX_SLUG, unique=True)
    default_branch = models.CharField(
        max_length=200, blank=True, help_text="The branch that the matrix shows. Empty means main or master."
    )
    # Derived: the newest run in the matrix, which says what the backend's version and device are.
    latest_run = models.ForeignKey("Run", models.SET_NULL, null=True, editable=False, related_name="+")

    class Meta:
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return reverse("backend", args=[self.slug])

    @property
    def version(self) -> str:
        return self.latest_run.backend_version if self.latest_run else ""

    @property
    def takes_jobs(self) -> bool:
        return self.slug in BACKENDS
