"""The flags that `up` and `web` share."""

import argparse
import os

_EVERY_INTERFACE = ("0.0.0.0", "::")


def add_address_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
    parser.add_argument("--port", type=port, default=8000, help="default: %(default)s; 0 takes any free one")


def port(text: str) -> int:
    """Parses --port. argparse names this function in its message about a bad value."""
    if not 0 <= int(text) < 2**16:
        raise ValueError(text)
    return int(text)


def allow_host(host: str) -> None:
    """Lets Django answer requests for the host that we listen on. Call it before the settings are read."""
    if not os.environ.get("OPMATRIX_PUBLIC_URL"):
        in_urls = f"[{host}]" if ":" in host else host
        os.environ.setdefault("OPMATRIX_ALLOWED_HOSTS", "*" if host in _EVERY_INTERFACE else in_urls)
