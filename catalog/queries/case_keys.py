"""Short keys for cases, so that one link can name several. They outlive a new run, as a row's id does not."""

import hashlib
from collections.abc import Iterable

from django.urls import reverse


def case_key(suite: str, case: str) -> str:
    return hashlib.blake2b(f"{suite}\0{case}".encode(), digest_size=5).hexdigest()


def cases_url(slug: str, keys: Iterable[str]) -> str:
    """Returns the address of a page with only these cases."""
    return f"{reverse('backend-cases', args=[slug])}?only={'.'.join(keys)}"


def keys_in(text: str) -> frozenset[str]:
    """Returns the keys in a link's `only`. A damaged key stays, and matches no case."""
    return frozenset(filter(None, text.split(".")))
