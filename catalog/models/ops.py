"""The tables of ops and their versions."""

from collections.abc import Collection
from typing import Self

import msgspec
from django.db import models
from django.urls import reverse

from catalog.models.domains import Domain
from catalog.rules.availability import Availability
from runners.contracts.contract import CHOICES, Contract

UNCATEGORISED = "Uncategorised"


def _one_of(field: str) -> "models.CharField[str, str]":
    return models.CharField(
        max_length=40, blank=True, choices=[(choice, choice) for choice in CHOICES[field]]
    )


class OpQuerySet(models.QuerySet["Op"]):
    def listed(self) -> Self:
        """Returns the ops that pages list.

        An op that an upload added, or a retired one, is listed while a run or a declaration names it.
        """
        settled = models.Q(added_by_upload=False, retired=False)
        mentioned = models.Q(pk__in=Op.objects.filter(mentions__isnull=False).values("pk"))
        declared = models.Q(pk__in=Op.objects.filter(declarers__isnull=False).values("pk"))
        return self.filter(settled | mentioned | declared)

    def current(self) -> Self:
        """Returns the ops of their domains' documents: listed, not retired, and not awaiting adoption."""
        is_guarded = models.Q(domain__curated=True) | models.Q(held_back=True)
        return self.listed().filter(retired=False).exclude(is_guarded, added_by_upload=True)


class Op(models.Model):
    """One op of a domain, with its contract."""

    domain = models.ForeignKey(Domain, models.PROTECT, related_name="ops")
    name = models.CharField(max_length=200)
    aliases = models.JSONField(default=list, blank=True)
    category = models.CharField(max_length=100, blank=True)
    description = models.TextField(blank=True, help_text="Markdown.")
    marker = models.BooleanField(default=False, help_text="It computes nothing: never counted or required.")
    availability = models.JSONField(null=True, blank=True)
    position = models.PositiveIntegerField(null=True, editable=False)  # in the domain's document
    added_by_upload = models.BooleanField(default=False)
    # A token that is limited to some backends added it to a domain that others share.
    held_back = models.BooleanField(default=False, editable=False)
    retired = models.BooleanField(default=False)

    # The contract. Only `catalog.editing.contracts` writes it, so that every change has its history.
    capability_requirements = models.JSONField(null=True, blank=True)
    determinism = _one_of("determinism")
    side_effect = _one_of("side_effect")
    cost_hint = _one_of("cost_hint")
    contract_is_default = models.BooleanField(default=False, editable=False)

    objects = OpQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["domain", "name"], name="one_op_a_name")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("op", args=[self.domain.name, self.name])

    @property
    def awaits_adoption(self) -> bool:
        return self.added_by_upload and (self.domain.curated or self.held_back)

    @property
    def counted(self) -> bool:
        """True if it is in the denominator of a backend's coverage."""
        return not (self.awaits_adoption or self.marker or self.retired)

    @property
    def category_name(self) -> str:
        return self.category or UNCATEGORISED

    @property
    def names(self) -> list[str]:
        return [self.name, *self.aliases]

    @property
    def contract(self) -> Contract:
        fields = {name: getattr(self, name) or None for name in CHOICES}
        return Contract(self.capability_requirements, **fields)

    @property
    def stated_availability(self) -> Availability | None:
        return None if self.availability is None else msgspec.convert(self.availability, Availability)


class OpVersion(models.Model):
    """An op as one opset introduced it, with the types that it takes."""

    op = models.ForeignKey(Op, models.CASCADE, related_name="versions")
    since = models.PositiveIntegerField(help_text="The opset that introduced this form of the op.")
    deprecated = models.BooleanField(default=False)
    dtypes = models.JSONField(default=list, help_text="The values that a case's dtype may take.")
    types = models.JSONField(default=dict, help_text="Each type variable, with the types that it allows.")
    signature = models.TextField(blank=True)  # only a version that the onnx package gave has one
    documentation = models.TextField(blank=True, help_text="Markdown.")

    class Meta:
        ordering = ["since"]
        constraints = [models.UniqueConstraint(fields=["op", "since"], name="one_version_an_opset")]

    def __str__(self) -> str:
        return f"{self.op}-{self.since}"


class HeldBackType(models.Model):
    """A type that a limited token added to a shared op. This backend's results alone do not make it count."""

    op = models.ForeignKey(Op, models.CASCADE, related_name="held_back_types")
    backend = models.ForeignKey("Backend", models.CASCADE, related_name="+")
    dtype = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["op", "backend", "dtype"], name="one_hold_a_type")]

    def __str__(self) -> str:
        return f"{self.op} in {self.dtype or 'no type'}"


def ops_by_name(ops: Collection[Op]) -> dict[tuple[str, str], Op]:
    """Returns the op that each domain and name means.

    An alias outranks an op of that name, which was merged into another, or renamed.
    """
    former = {(op.domain.name, alias): op for op in ops if op.retired for alias in op.aliases}
    aliases = {(op.domain.name, alias): op for op in ops if not op.retired for alias in op.aliases}
    return former | {(op.domain.name, op.name): op for op in ops} | aliases
