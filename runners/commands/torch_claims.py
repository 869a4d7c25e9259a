"""Sends what PyTorch claims for a backend along with a run of `opinfo`."""

from typing import TYPE_CHECKING, Any

import msgspec

from runners.commands.sending import send_declaration, warn_of
from runners.documents import TORCH_DOMAIN, Report
from runners.errors import CannotDo
from runners.measuring.planning import Order
from runners.measuring.probing import read_own_declaration
from runners.sources.torch.cases import release_of

if TYPE_CHECKING:
    from runners.fleet.client import Client


def send_torch_claims(client: "Client", order: Order, report: Report) -> None:
    """Declares the backend from PyTorch's own claims, unless someone else has declared it.

    The run is stored already, so trouble here is only a warning.
    """
    if report.base_branch or report.shard > 1:
        return
    slug = report.backend.slug
    try:
        if _is_someone_elses(client.declaration(slug)):
            return
        _, declaration = read_own_declaration(order.backend, order.options)
        send_declaration(client, slug, msgspec.json.encode(declaration), {"branch": report.branch})
    except CannotDo as problem:
        warn_of([f"Its claims were not sent. {problem}"])


def _is_someone_elses(declaration: Any) -> bool:
    """True if the declaration was not read from PyTorch.

    One that was has a single opset, whose version is PyTorch's.
    """
    if declaration is None:
        return False
    opsets = [(opset.get("domain"), opset.get("version")) for opset in declaration.get("opsets", [])]
    return opsets != [(TORCH_DOMAIN, release_of(declaration.get("version") or ""))]
