"""The history of contracts, and the admin's view of an op as its contract."""

import msgspec
from django.db import models

from catalog.models.ops import Op
from runners.contracts.contract import Contract


class OpContract(Op):
    """An op, as the admin's contract editors see it, with permissions of its own."""

    class Meta:
        proxy = True
        verbose_name = "contract"


class ContractEdit(models.Model):
    """A contract as one change left it."""

    op = models.ForeignKey(Op, models.CASCADE, related_name="contract_edits")
    content = models.JSONField()
    author = models.CharField(max_length=250)
    route = models.CharField(max_length=100)  # such as "admin" or "domain push"
    made_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.author} ({self.route}) at {self.made_at:%Y-%m-%d %H:%M} UTC"

    @property
    def contract(self) -> Contract:
        return msgspec.convert(self.content, Contract)
