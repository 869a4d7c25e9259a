"""Keeps a model's needs under a name."""

from importlib.metadata import version

from catalog.formats.checking import fingerprint
from catalog.formats.watched_needs import stored_needs
from catalog.models import WatchedModel
from runners.common.json_bytes import BadDocument
from runners.common.watched_names import watched_name_problem
from runners.model_check.documents import Structure

RELEASE = version("opmatrix")
MAX_WATCHED_MODELS = 200
MAX_WATCHED_NEEDS = 1000  # a page judges every model, so this is below the limit of a single check


def check_name_and_room(name: str) -> None:
    """Refuses a bad name, or a model too many. It is cheap enough to call before the model is read."""
    if problem := watched_name_problem(name):
        raise BadDocument("name", problem)
    if WatchedModel.objects.exclude(name=name).count() >= MAX_WATCHED_MODELS:
        raise BadDocument(
            "name", f"the limit is {MAX_WATCHED_MODELS} watched models. Stop watching one, or reuse its name."
        )


def watch(name: str, structure: Structure, author: str) -> tuple[WatchedModel, bool]:
    """Stores the model's needs in place of any of that name, and also returns whether the name is new."""
    check_name_and_room(name)
    if len(structure.needs) > MAX_WATCHED_NEEDS:
        raise BadDocument(
            "model",
            f"it has {len(structure.needs):,} needs, and the limit for watching is {MAX_WATCHED_NEEDS:,}.",
        )
    document = stored_needs(structure)
    fields = {"document": document, "digest": fingerprint(document), "release": RELEASE, "author": author}
    return WatchedModel.objects.update_or_create(name=name, defaults=fields)
