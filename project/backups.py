"""A backup: gzipped lines of JSON, a header and then batches of one table's rows.

It names its migrations, so that a later release restores it under its own schema and then migrates.
Django's `dumpdata` does not, and it rounds the times by which runs are ordered.
"""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from django.core.management.color import no_style
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import BinaryField, JSONField, Model

from runners.errors import CannotDo

_FORMAT = 1
_BATCH = 1000
_LEFT_OUT = ("sessions.session", "catalog.submission")


class _Header(msgspec.Struct):
    opmatrix_backup: int
    migrations: list[tuple[str, str]]


class _Batch(msgspec.Struct):
    table: str
    columns: list[str]
    rows: list[list[Any]]


def write_backup(file: Path) -> int:
    """The file appears whole or not at all, and only its owner can read it."""
    rows = 0
    with _one_snapshot(), tempfile.TemporaryDirectory(dir=file.absolute().parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(mode=0o600)
        applied = sorted(MigrationRecorder(connection).applied_migrations())
        if not applied:
            raise CannotDo("The database is empty. Check OPMATRIX_HOME and OPMATRIX_DATABASE_URL.")
        with gzip.open(draft, "wb", compresslevel=6) as out:
            out.write(msgspec.json.encode(_Header(_FORMAT, applied)) + b"\n")
            for batch in _batches(_models_after(applied)):
                out.write(msgspec.json.encode(batch) + b"\n")
                rows += len(batch.rows)
        draft.replace(file)
    return rows


def restore_backup(file: Path) -> int:
    if any(
        _has_rows(table) for table in connection.introspection.table_names() if table != "django_migrations"
    ):
        raise CannotDo("The database is not empty. Restore into a new one, before anything else has started.")
    try:
        with gzip.open(file) as lines:
            header = msgspec.json.decode(lines.readline(), type=_Header)
            executor = MigrationExecutor(connection)
            if (
                header.opmatrix_backup > _FORMAT
                or set(header.migrations) - executor.loader.graph.nodes.keys()
            ):
                raise CannotDo(f"{file} is from a later release. Upgrade Opmatrix.")
            newest = dict(sorted(header.migrations))
            executor.migrate(list(newest.items()))
            return _insert(_models_after(header.migrations), lines)
    except (msgspec.DecodeError, gzip.BadGzipFile, EOFError, zlib.error, DatabaseError) as error:
        raise CannotDo(f"Nothing was restored: {file} is not a whole backup. {error}") from error


@contextmanager
def _one_snapshot() -> Iterator[None]:
    """Uploads go on meanwhile."""
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


def _models_after(migrations: list[tuple[str, str]]) -> dict[str, type[Model]]:
    loader = MigrationLoader(connection)
    state = loader.project_state([each for each in migrations if each in loader.graph.nodes])
    models = state.apps.get_models(include_auto_created=True)
    return {
        model._meta.db_table: model
        for model in models
        if not model._meta.proxy and model._meta.label_lower not in _LEFT_OUT
    }


def _batches(models: dict[str, type[Model]]) -> Iterator[_Batch]:
    for table, model in sorted(models.items()):
        fields = model._meta.concrete_fields
        size = 1 if any(isinstance(field, BinaryField) for field in fields) else _BATCH
        rows = (
            model._base_manager.order_by("pk").values_list(*(each.attname for each in fields)).iterator(size)
        )
        while batch := list(islice(rows, size)):
            yield _Batch(table, [each.attname for each in fields], batch)


def _has_rows(table: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
        return cursor.fetchone() is not None


@transaction.atomic
def _insert(models: dict[str, type[Model]], lines: Iterator[bytes]) -> int:
    """By SQL, because saving a model would set its creation time anew."""
    quote, rows = connection.ops.quote_name, 0
    with connection.cursor() as cursor:
        for line in lines:
            batch = msgspec.json.decode(line, type=_Batch)
            by_name = {each.attname: each for each in models[batch.table]._meta.concrete_fields}
            fields = [by_name[name] for name in batch.columns]
            columns, marks = (
                ", ".join(quote(str(each.column)) for each in fields),
                ", ".join(["%s"] * len(fields)),
            )
            cursor.executemany(
                f"INSERT INTO {quote(batch.table)} ({columns}) VALUES ({marks})",
                [list(map(_stored, fields, row)) for row in batch.rows],
            )
            rows += len(batch.rows)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
    return rows


def _stored(field: Any, value: Any) -> Any:
    return field.get_db_prep_save(
        value if isinstance(field, JSONField) else field.to_python(value), connection
    )
