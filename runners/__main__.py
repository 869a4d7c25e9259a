"""`python -m runners`: the runner's commands, which work in a bare checkout too."""

import sys

from runners.commands import RUNNER_COMMANDS, dispatch

sys.exit(dispatch("python -m runners", RUNNER_COMMANDS))
