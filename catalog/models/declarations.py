"""The table of backends' declarations."""

from django.db import models

from catalog.models.backends import Backend


class StoredDeclaration(models.Model):
    """A declaration as it was sent. A backend's newest is in force, and the earlier ones are kept."""

    backend = models.ForeignKey(Backend, models.PROTECT, related_name="declarations")
    version = models.CharField(max_length=200, blank=True)
    device = models.CharField(max_length=200, blank=True)
    digest = models.CharField(max_length=64)
    sender = models.CharField(max_length=250, blank=True)
    received_at = models.DateTimeField(auto_now_add=True)
    document = models.BinaryField()  # gzipped JSON

    class Meta:
        ordering = ["-pk"]
        verbose_name = "declaration"

    def __str__(self) -> str:
        return f"Declaration {self.pk}"
