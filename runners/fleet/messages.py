"""What a worker and the server tell each other."""

from typing import Annotated

from msgspec import Meta, Struct

from runners.documents import MAX_RESULTS, CaseName, Label, Name

MAX_LOG = 16_000  # characters
_Cases = Annotated[int, Meta(ge=0, le=MAX_RESULTS)]


class Offered(Struct, frozen=True, kw_only=True):
    """A backend that a worker can run, as it tells the server in its heartbeat.

    `place` is the device's name on its host, such as cpu. A job may name the `alias` for the slug.
    """

    slug: Name
    suites: Annotated[list[Name], Meta(min_length=1, max_length=100)]
    place: Name
    alias: Label = ""
    version: Label = ""
    device: Label = ""
    driver: Label = ""
    is_command: bool = False


class Heartbeat(Struct, frozen=True, kw_only=True):
    """A worker's regular message that it is still there, with what it offers.

    `identity` outlives the process, and tells a restart from another worker of the same name.
    """

    name: Name
    host: Name
    identity: Name
    offers: Annotated[list[Offered], Meta(max_length=200)]
    starting: bool = False
    stopping: bool = False
    measure_new_versions: bool = True


class Welcome(Struct, frozen=True):
    """The server's answer to a heartbeat.

    `refused` are the offers that the token is not for. `broker` identifies the server's broker, as
    `broker.kind()` gives it there.
    """

    lease_seconds: float
    broker: str
    refused: list[str]


class JobClaim(Struct, frozen=True):
    """A worker's request to take a job.

    With `oldest_first`, it asks for the oldest job that the worker can run, whichever the route names.
    """

    worker: Name
    oldest_first: bool = False


class JobOrder(Struct, frozen=True, omit_defaults=True):
    """The server's answer to a claim: what the worker is to measure.

    `job` is there if the claim was for the oldest job.

    `first_case` is there if the last job like it ran out of time, and is the case that it had come to.
    """

    backend: str
    suite: str
    ops: list[str]
    attempt: int
    job: int | None = None
    first_case: str = ""


class JobProgress(Struct, frozen=True):
    """How many of a job's cases are done, and the end of its log."""

    done: _Cases
    total: _Cases
    log: Annotated[str, Meta(max_length=MAX_LOG)] = ""


class OutOfTime(Struct, frozen=True):
    """The parameters that come with the partial report of a job that passed its deadline."""

    cases_total: _Cases
    next_case: CaseName  # the first that it did not finish


class JobFailure(Struct, frozen=True):
    """Why a job could not be done."""

    error: Annotated[str, Meta(min_length=1)]
