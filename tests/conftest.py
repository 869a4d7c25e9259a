import os
import signal

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support", "tests.live.server", "tests.server.api")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],  # the machine may be busy with other tests
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def children_hear_signals():
    """Keeps the processes that tests start from inheriting an ignored signal.

    `nohup` ignores SIGHUP, and a script's `&` ignores SIGINT and SIGQUIT. A handler that does nothing
    protects this process just as well, and is not inherited.
    """
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN and os.getpgrp() != os.getpid():
        os.setpgid(0, 0)  # a closing terminal hangs up on the job's group, and the children would now hear it
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
