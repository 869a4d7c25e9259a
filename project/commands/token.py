"""Print a new token, or revoke those of a name."""

import argparse

from catalog.rules.scopes import SCOPES
from project.bootstrap import open_database
from runners.errors import CannotDo
from runners.terminal import warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", help="whose it is, such as nightly-ci")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--scope", choices=SCOPES, nargs="+", action="extend", help="what it may write")
    action.add_argument("--revoke", action="store_true", help="revoke every token of this name")


def execute(arguments: argparse.Namespace) -> None:
    open_database()
    from django.core.exceptions import ValidationError

    from catalog.models import Token

    if arguments.revoke:
        revoked = Token.objects.filter(name=arguments.name).revoke()
        if not revoked:
            raise CannotDo(f"No token in use is named {arguments.name!r}.")
        warn(f"Revoked {revoked} token(s).")
        return
    try:
        print(Token(name=arguments.name, scopes=sorted(set(arguments.scope))).issue())
    except ValidationError as error:
        raise CannotDo(f"That name will not do. {' '.join(error.messages)}") from error
