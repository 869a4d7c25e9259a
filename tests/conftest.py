import gc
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


def pytest_configure():
    gc.set_threshold(200_000)  # as in the server. Django, pandas and onnx make each collection slow


def pytest_collection_finish():
    gc.freeze()  # what the tests have imported stays, so the collector need not walk it again


def pytest_collection_modifyitems(config, items):
    """On PostgreSQL, leaves out the tests that would only repeat what they showed on SQLite."""
    if os.environ.get("TESTS_DATABASE_URL"):
        config.hook.pytest_deselected(items=[test for test in items if not depends_on_the_database(test)])
        items[:] = filter(depends_on_the_database, items)


def depends_on_the_database(test):
    has_one = "db" in test.fixturenames or test.get_closest_marker("django_db")
    return has_one and not test.get_closest_marker("one_database_is_enough")
