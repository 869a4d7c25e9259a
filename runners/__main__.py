import sys

from runners.commands import RUNNER_COMMANDS, dispatch

sys.exit(dispatch("python -m runners", RUNNER_COMMANDS))
