"""The scheduler's loop, for `opmatrix up` and `opmatrix scheduler`."""

import logging
import time
from collections.abc import Callable

from django.db import Error, close_old_connections

from catalog.jobs.scheduling import make_round

log = logging.getLogger(__name__)

_ROUND_SECONDS = 1


def keep_making_rounds(before_each: Callable[[], None] = lambda: None) -> None:
    while True:
        try:
            before_each()
            make_round()
        except Error as error:
            log.warning("The database did not answer: %s", error)
        close_old_connections()
        time.sleep(_ROUND_SECONDS)
