"""The only code that writes results."""

from catalog.ingest.receive import Conflict, Receipt, receive
from catalog.ingest.revise import rebuild, withdraw

__all__ = ["Conflict", "Receipt", "rebuild", "receive", "withdraw"]
