import sys
from importlib.metadata import version

from project.commands import manage, token, up
from runners.commands import RUNNER_COMMANDS, dispatch


def main() -> int:
    words = sys.argv[1:]
    if words == ["--version"]:
        print(f"opmatrix {version('opmatrix')}")
        return 0
    if words[:1] == ["manage"]:
        words.insert(1, "--")  # the rest is Django's to parse, --help too
    return dispatch("opmatrix", {"up": up, **RUNNER_COMMANDS, "token": token, "manage": manage}, words)


if __name__ == "__main__":
    sys.exit(main())
