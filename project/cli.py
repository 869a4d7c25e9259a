"""The `opmatrix` command of both distributions. The server's commands are there only if the server is."""

import sys
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec

from project.commands import faults
from runners.commands import COULD_NOT, RUNNER_COMMANDS, Command, dispatch
from runners.common.terminal import warn

SERVER_COMMAND_NAMES = ("up", "site", "web", "scheduler", "token", "backup", "restore", "manage")


def _installed_commands() -> dict[str, Command]:
    """Returns the commands by name, in the order of `--help`."""
    without_server: dict[str, Command] = {**RUNNER_COMMANDS, "faults": faults}
    if not (find_spec("project.settings") and find_spec("django")):
        return without_server
    from project.commands import backup, manage, restore, scheduler, site, token, up, web

    return {
        "up": up,
        **without_server,
        "site": site,
        "web": web,
        "scheduler": scheduler,
        "token": token,
        "backup": backup,
        "restore": restore,
        "manage": manage,
    }


COMMANDS = _installed_commands()


def _installed_release() -> str:
    """Returns the distribution's name and version."""
    try:
        return f"opmatrix {version('opmatrix')}"
    except PackageNotFoundError:
        return f"opmatrix-runner {version('opmatrix-runner')}"


def main() -> int:
    """Runs the command on the command line, and returns its exit status."""
    words = sys.argv[1:]
    name = words[0] if words else None
    if words == ["--version"]:
        print(_installed_release())
        return 0
    if name in SERVER_COMMAND_NAMES and name not in COMMANDS:
        warn(
            f"error: `opmatrix {name}` needs the full install: run `pip uninstall opmatrix-runner`, "
            "and then `pip install .` in a checkout of Opmatrix."
        )
        return COULD_NOT
    if name == "manage":
        words.insert(1, "--")  # the rest is Django's to parse, --help too
    return dispatch("opmatrix", COMMANDS, words)


if __name__ == "__main__":
    sys.exit(main())
