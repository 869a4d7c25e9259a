"""Stores known issues, so that marking the same cases twice gives one."""

from django.db import transaction

from catalog.editing.locking import lock_domains
from catalog.models import Domain, KnownIssue


@transaction.atomic
def mark_known(issue: KnownIssue) -> KnownIssue:
    """Saves the issue, unless one in force names the same cases.

    Then that one takes its note, link and last day, and is returned in its place.
    """
    _take_turns()
    twin = next(iter(issue.twins()), None)
    if twin is None:
        issue.save()
        return issue
    twin.link = twin.link or issue.link
    additions = (text for text in (issue.note, issue.link) if text not in twin.note and text != twin.link)
    twin.note = "\n".join(filter(None, (twin.note, *additions)))
    if issue.expires and not issue.has_expired:
        twin.expires = issue.expires
    twin.save()
    return twin


@transaction.atomic
def add_unless_repeated(issue: KnownIssue) -> KnownIssue:
    """Saves the issue, or returns one that is the same in every field.

    It is for programs, whose issues may differ on purpose.
    """
    _take_turns()
    for twin in issue.twins():
        if (twin.note, twin.link, twin.expires) == (issue.note, issue.link, issue.expires):
            return twin
    issue.save()
    return issue


def _take_turns() -> None:
    """Makes writers of known issues take turns.

    A new issue has no row to lock, and may be of any domain, so the first domain's stands for all.
    """
    lock_domains(Domain.objects.order_by("pk").values_list("pk", flat=True)[:1])
