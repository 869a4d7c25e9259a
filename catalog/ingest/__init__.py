"""The only code that writes results and declarations."""

from catalog.ingest.declare import declare, is_from_default_branch
from catalog.ingest.receive import Conflict, UploadReceipt, receive
from catalog.ingest.revise import rebuild, withdraw

__all__ = ["Conflict", "UploadReceipt", "declare", "is_from_default_branch", "rebuild", "receive", "withdraw"]
