"""The filters of the admin's templates."""

from django import template
from django.utils.safestring import SafeString

from catalog.models import Capability
from catalog.queries.capability_uses import uses_of

register = template.Library()


@register.filter
def never_restored(html: SafeString) -> SafeString:
    """Turns off the browser's restoring of fields in Django's own forms, whose tags no block reaches.

    After Back, a browser loads the page anew and puts the old values into its fields by position. They
    would look like the user's edits of what is stored now, even of another row.
    """
    return SafeString(html.replace("<form ", '<form autocomplete="off" '))


@register.filter
def dependants(capability: Capability) -> list[str]:
    """Returns phrases that say what uses the capability."""
    return uses_of(capability.domain, capability.names)
