import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support", "tests.live.server", "tests.server.api")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")
