"""Print a new token, or revoke those of a name."""

import argparse
from datetime import UTC, datetime, timedelta

from catalog.common.token_scopes import BACKEND_PATTERN, SCOPES
from project.bootstrap import open_database
from runners.commands import flags
from runners.common.terminal import warn
from runners.errors import CannotDo

_MOST_DAYS = 36_500


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", help="whose it is, such as nightly-ci")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--scope", choices=SCOPES, nargs="+", action="extend", help="what it may write")
    action.add_argument("--revoke", action="store_true", help="revoke every token of this name")
    parser.add_argument(
        "--backend", type=pattern, action="append", default=[], help="only for these; * is anything; repeats"
    )
    parser.add_argument("--expires-in", type=days, metavar="DAYS", help="default: never")


def pattern(text: str) -> str:
    """Parses --backend: a slug, in which * stands for anything."""
    if not BACKEND_PATTERN.fullmatch(text):
        raise argparse.ArgumentTypeError(f"no slug looks like {text!r}")
    return text


def days(text: str) -> timedelta:
    """Parses --expires-in. Anything longer than a century counts as a century."""
    return timedelta(days=min(flags.amount(text), _MOST_DAYS))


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
    token = Token(name=arguments.name, scopes=sorted(set(arguments.scope)), backends=arguments.backend)
    if arguments.expires_in:
        token.expires_at = datetime.now(UTC) + arguments.expires_in
    try:
        print(token.issue())
    except ValidationError as error:
        raise CannotDo(f"That name will not do. {' '.join(error.messages)}") from error
