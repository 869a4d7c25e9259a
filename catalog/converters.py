"""The parts of an address, for pages and routes alike."""

from django.urls import register_converter
from django.urls.converters import StringConverter


class Segment(StringConverter):
    """One part of a path, without slashes."""

    regex = r"[^/\x00]+"  # PostgreSQL refuses even to look for NUL


class OpName(StringConverter):
    """The name of an op, a capability or a model."""

    regex = r"[^\x00]+"  # may hold slashes


def register_converters() -> None:
    register_converter(Segment, "segment")
    register_converter(OpName, "op")
