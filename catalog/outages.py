"""Tells the faults that pass, such as a busy database or a full disk, from the server's own mistakes."""

import errno
import shutil
import sqlite3
import tempfile
from enum import Enum
from pathlib import Path

from django.conf import settings
from django.core.cache import cache
from django.db import connection

RETRY_SECONDS = 2
_LEAST_FREE_BYTES = 16 * 2**20
_DISK_FAULT_SECONDS = 30  # for which a failed write is remembered
_DISK_FAULT = "disk-fault"


class Outage(Enum):
    """A fault that passes. Its value is the sentence that a user reads."""

    BUSY = "The database is busy with another change."
    AWAY = "The database does not answer."
    DISK = "The server's disk is full, or cannot be written to."


_BY_SQLITE_CODE = {
    sqlite3.SQLITE_BUSY: Outage.BUSY,
    sqlite3.SQLITE_LOCKED: Outage.BUSY,
    sqlite3.SQLITE_PROTOCOL: Outage.BUSY,
    sqlite3.SQLITE_CANTOPEN: Outage.AWAY,
    sqlite3.SQLITE_FULL: Outage.DISK,
    sqlite3.SQLITE_IOERR: Outage.DISK,
    sqlite3.SQLITE_READONLY: Outage.DISK,
}
# PostgreSQL's codes, or their first two characters, which name a class of them.
_BY_SQLSTATE = {
    "08": Outage.AWAY,  # the connection
    "25006": Outage.AWAY,  # read-only, as during a failover
    "40": Outage.BUSY,  # a deadlock
    "53": Outage.BUSY,  # out of memory or connections
    "53100": Outage.DISK,
    "55P03": Outage.BUSY,  # a lock's timeout
    "57": Outage.AWAY,  # stopping or starting
}


def outage_behind(error: BaseException | None) -> Outage | None:
    """Returns the outage that caused the error, if one did.

    It looks at the earlier errors too, since Django wraps a driver's, and a rollback may fail in turn.
    """
    while error:
        if outage := _outage_of(error):
            if outage is Outage.DISK:
                cache.set(_DISK_FAULT, True, _DISK_FAULT_SECONDS)
            return outage
        error = error.__cause__ or error.__context__
    return None


def disk_has_room() -> bool:
    """True if the disks have room, and no write has failed lately.

    A quota, or the disk of a PostgreSQL elsewhere, shows only when a write fails.
    """
    if cache.get(_DISK_FAULT):
        return False
    try:
        folders = [settings.HOME, Path(tempfile.gettempdir())]  # large bodies wait in the second
        if connection.vendor == "sqlite":
            folders.append(Path(settings.DATABASES["default"]["NAME"]).resolve().parent)
        return all(shutil.disk_usage(folder).free >= _LEAST_FREE_BYTES for folder in folders)
    except OSError:
        return False


def _outage_of(error: BaseException) -> Outage | None:
    if isinstance(error, OSError):
        return Outage.DISK if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else None
    if isinstance(error, sqlite3.Error):
        extended_code = getattr(error, "sqlite_errorcode", 0)
        return _BY_SQLITE_CODE.get(extended_code & 0xFF)
    if sqlstate := getattr(error, "sqlstate", None):
        return _BY_SQLSTATE.get(sqlstate) or _BY_SQLSTATE.get(sqlstate[:2])
    # Without a connection there is no server to give a code.
    driver = connection.Database  # type: ignore[attr-defined]
    return Outage.AWAY if isinstance(error, driver.OperationalError) else None
