"""Writes and restores backups.

A backup is gzipped lines of JSON: a header, and then batches that each hold rows of one table.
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
_ROWS_IN_A_BATCH = 1000
_MODELS_LEFT_OUT = ("sessions.session", "catalog.submission")


class _Header(msgspec.Struct):
    """A backup's first line."""

    opmatrix_backup: int  # the number of its format
    migrations: list[tuple[str, str]]


class _TableRows(msgspec.Struct):
    """Each later line: a batch of one table's rows."""

    table: str
    columns: list[str]
    rows: list[list[Any]]


def write_backup(file: Path) -> int:
    """Writes the database to the file, and returns the number of rows.

    The file appears whole or not at all, and only its owner can read it.
    """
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
    """Fills an empty database under the backup's own schema, and returns the number of rows."""
    tables = connection.introspection.table_names()
    if any(_has_rows(table) for table in tables if table != "django_migrations"):
        raise CannotDo("The database is not empty. Restore into a new one, before anything else has started.")
    try:
        with gzip.open(file) as lines:
            header = msgspec.json.decode(lines.readline(), type=_Header)
            executor = MigrationExecutor(connection)
            unknown_migrations = set(header.migrations) - executor.loader.graph.nodes.keys()
            if header.opmatrix_backup > _FORMAT or unknown_migrations:
                raise CannotDo(f"{file} is from a later release. Upgrade Opmatrix.")
            newest_by_app = dict(sorted(header.migrations))
            executor.migrate(list(newest_by_app.items()))
            return _insert(_models_after(header.migrations), lines)
    except (msgspec.DecodeError, gzip.BadGzipFile, EOFError, zlib.error, DatabaseError) as error:
        raise CannotDo(f"Nothing was restored: {file} is not a whole backup. {error}") from error


@contextmanager
def _one_snapshot() -> Iterator[None]:
    """Makes all reads inside it see one state of the database, without holding up uploads."""
    connection.ensure_connection()
    if connection.vendor == "sqlite":
        connection.transaction_mode = "DEFERRED"  # type: ignore[attr-defined]
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


def _models_after(migrations: list[tuple[str, str]]) -> dict[str, type[Model]]:
    """Returns the models to back up, by table, as they were after these migrations."""
    loader = MigrationLoader(connection)
    state = loader.project_state([migration for migration in migrations if migration in loader.graph.nodes])
    models = state.apps.get_models(include_auto_created=True)
    return {
        model._meta.db_table: model
        for model in models
        if not model._meta.proxy and model._meta.label_lower not in _MODELS_LEFT_OUT
    }


def _batches(models: dict[str, type[Model]]) -> Iterator[_TableRows]:
    """Yields all rows in batches. A row with binary data, such as a report, is a batch by itself."""
    for table, model in sorted(models.items()):
        fields = model._meta.concrete_fields
        size = 1 if any(isinstance(field, BinaryField) for field in fields) else _ROWS_IN_A_BATCH
        columns = [field.attname for field in fields]
        rows = model._base_manager.order_by("pk").values_list(*columns).iterator(size)
        while batch := list(islice(rows, size)):
            yield _TableRows(table, columns, batch)


def _has_rows(table: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
        return cursor.fetchone() is not None


@transaction.atomic
def _insert(models: dict[str, type[Model]], lines: Iterator[bytes]) -> int:
    """Inserts the lines' rows, and returns their number.

    It uses SQL, because saving a model would set its creation time anew.
    """
    quote = connection.ops.quote_name
    rows = 0
    with connection.cursor() as cursor:
        for line in lines:
            batch = msgspec.json.decode(line, type=_TableRows)
            by_name = {field.attname: field for field in models[batch.table]._meta.concrete_fields}
            fields = [by_name[name] for name in batch.columns]
            columns = ", ".join(quote(str(field.column)) for field in fields)
            placeholders = ", ".join(["%s"] * len(fields))
            cursor.executemany(
                f"INSERT INTO {quote(batch.table)} ({columns}) VALUES ({placeholders})",
                [list(map(_database_value, fields, row)) for row in batch.rows],
            )
            rows += len(batch.rows)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
    return rows


def _database_value(field: Any, value: Any) -> Any:
    """Converts a value from the backup's JSON to what the database's driver takes for this field."""
    if not isinstance(field, JSONField):
        value = field.to_python(value)
    return field.get_db_prep_save(value, connection)
