"""The scheduler's loop, for `opmatrix up` and `opmatrix scheduler`."""

import logging
import time
from collections.abc import Callable

from django.db import Error, close_old_connections

from catalog.jobs.scheduling import make_round
from catalog.outages import outage_behind

log = logging.getLogger(__name__)

_ROUND_SECONDS = 1


def keep_making_rounds(before_round: Callable[[], None] = lambda: None) -> None:
    """Runs a round of the scheduler every second, for ever. A database error that lasts is logged once."""
    last_message = ""
    while True:
        try:
            before_round()
            make_round()
            last_message = ""
        except Error as error:
            outage = outage_behind(error)
            message = outage.value if outage else str(error)
            if message != last_message:
                log.warning("The scheduler's round failed. %s", message, exc_info=not outage)
            last_message = message
        close_old_connections()
        time.sleep(_ROUND_SECONDS)
