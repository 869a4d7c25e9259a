"""List the backends, and for each one that cannot start here, why."""

import argparse

from runners.common.terminal import say
from runners.errors import CannotDo
from runners.measuring.probing import probe_backends


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def execute(arguments: argparse.Namespace) -> None:
    for name, state in probe_backends().items():
        if isinstance(state, CannotDo):
            say(f"{name:<20} {str(state).removeprefix(name).strip().splitlines()[0]}")
        else:
            say(f"{name:<20} ready: version {state.version} on {state.device.name}")
    say(f"{'torch-DEVICE':<20} any other device of PyTorch, with --option import=MODULE if it needs one")
    say(f"{'torch-compile-DEVICE':<20} that device under torch.compile, with --option compiler=NAME")
    say(f"{'module:PKG.MODULE':<20} any importable module with ONNX's backend API")
    say(f"{'kernels:MODULE:NAME':<20} your own kernels, for the ops of an opmatrix.Domain")
