"""The only code that writes results and declarations."""

from catalog.ingest.declare import declare
from catalog.ingest.receive import Conflict, Receipt, receive
from catalog.ingest.revise import rebuild, withdraw

__all__ = ["Conflict", "Receipt", "declare", "rebuild", "receive", "withdraw"]
