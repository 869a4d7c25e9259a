"""Run any Django management command."""

import argparse

from project.bootstrap import manage


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*")


def execute(arguments: argparse.Namespace) -> None:
    manage(["opmatrix manage", *arguments.words])
