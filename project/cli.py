import sys
from importlib.metadata import version

from project.commands import backup, faults, manage, restore, scheduler, site, token, up, web
from runners.commands import RUNNER_COMMANDS, Command, dispatch

COMMANDS: dict[str, Command] = {
    "up": up,
    **RUNNER_COMMANDS,
    "faults": faults,
    "site": site,
    "web": web,
    "scheduler": scheduler,
    "token": token,
    "backup": backup,
    "restore": restore,
    "manage": manage,
}


def main() -> int:
    words = sys.argv[1:]
    if words == ["--version"]:
        print(f"opmatrix {version('opmatrix')}")
        return 0
    if words[:1] == ["manage"]:
        words.insert(1, "--")  # the rest is Django's to parse, --help too
    return dispatch("opmatrix", COMMANDS, words)


if __name__ == "__main__":
    sys.exit(main())
