"""The real settings, kept away from the data and the servers of whoever runs the tests."""

import os
import tempfile

_home = tempfile.TemporaryDirectory(prefix="opmatrix-tests-")
_OF_CI = ("GITHUB_", "GITLAB_", "CI_", "JENKINS_", "CHANGE_", "BUILDKITE", "CIRCLE", "TF_BUILD", "BUILD_")
for _name in [name for name in os.environ if name.startswith(("OPMATRIX_", *_OF_CI))]:
    del os.environ[_name]
os.environ["OPMATRIX_HOME"] = os.environ["OPMATRIX_LOCK_FOLDER"] = _home.name
# Or NumPy's idle threads spin for a tenth of a second in each of the many processes that the tests start.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
if _database := os.environ.get("TESTS_DATABASE_URL"):
    os.environ["OPMATRIX_DATABASE_URL"] = _database

from project.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # quick
