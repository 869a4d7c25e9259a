"""Describe your own ops and kernels, for `opmatrix run kernels:MODULE:NAME`. See docs/kernels.md."""

from opmatrix.backend import Backend
from opmatrix.domain import Domain
from runners.errors import Unsupported
from runners.sources.kernels.draw import Draw

__all__ = ["Backend", "Domain", "Draw", "Unsupported"]
