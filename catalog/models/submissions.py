"""The table by which a form that is sent twice is carried out once."""

from django.db import models


class Submission(models.Model):
    """A form that was sent and carried out, with the answer to give if it is sent again."""

    digest = models.CharField(max_length=64, unique=True)
    answer = models.JSONField(default=dict)
    sent_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Submission {self.pk}"
