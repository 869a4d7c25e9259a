"""The table of watched models."""

from functools import cached_property

from django.db import models
from django.urls import reverse

from catalog.formats.watched_needs import read_stored_needs
from runners.common.watched_names import MAX_WATCHED_NAME
from runners.model_check.documents import Structure


class WatchedModel(models.Model):
    """A model whose needs are kept, so that its verdicts can follow the evidence."""

    name = models.CharField(max_length=MAX_WATCHED_NAME, unique=True, editable=False)
    # As `formats.watched_needs` writes it. Text, because PostgreSQL's JSON would reorder a need's types.
    document = models.TextField(editable=False)
    digest = models.CharField(max_length=64, editable=False)  # of the document
    release = models.CharField(
        max_length=50, editable=False, help_text="Of the Opmatrix that read the model."
    )
    author = models.CharField(max_length=250, editable=False)
    sent_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("watched-model", args=[self.name])

    @cached_property
    def structure(self) -> Structure | None:
        """Its needs, or None if this release cannot read them."""
        return read_stored_needs(self.document)
