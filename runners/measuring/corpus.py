"""A folder of failing cases, which later runs try first."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import cast
from urllib.parse import quote

from runners.cases.case import Case
from runners.documents import Report
from runners.errors import CannotDo
from runners.faults.fault import smallest, tried_in
from runners.faults.grouping import faults_among
from runners.measuring.planning import RunPlan, is_wanted
from runners.suites.base import Hunter

_LARGEST_FILE = 2**22


def kept_cases(plan: RunPlan) -> list[Case]:
    """Those that the order asks for."""
    order, suite = plan.order, cast(Hunter, plan.suite)
    if order.corpus is None:
        return []
    paths = sorted(order.corpus.glob(f"[!.]*{suite.corpus_suffix}"))
    for path in paths:
        if path.stat().st_size > _LARGEST_FILE:
            raise CannotDo(f"{path} is larger than {_LARGEST_FILE // 2**20} MiB, which no kept case is.")
    cases = filter(None, map(suite.kept_case, paths))
    return [case for case in cases if is_wanted(case, order) or not (order.ops or order.cases)]


def make_corpus(folder: Path) -> None:
    """Before the work, so that nothing which it finds is lost."""
    if folder.is_file():
        raise CannotDo(f"The corpus {folder} is a file, and must be a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise CannotDo(f"Cannot add to the corpus {folder}.")


def keep_new_failures(
    plan: RunPlan, folder: Path, report: Report, failing: Mapping[str, Case], kept: Collection[str]
) -> None:
    """Adds the smallest case of each fault and op that no kept case shows, as `failing` has it."""
    suite = cast(Hunter, plan.suite)
    for fault in faults_among(report.backend.slug, tried_in(report)):
        for op in {tried.result.op for tried in fault.cases}:
            own = [tried for tried in fault.cases if tried.result.op == op]
            if not any(tried.result.case in kept for tried in own):
                case = failing[smallest(own).result.case]
                _write_whole(
                    folder / f"{quote(case.name, safe='+=,')}{suite.corpus_suffix}", suite.kept_bytes(case)
                )


def _write_whole(path: Path, content: bytes) -> None:
    """Another run may be reading the folder."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_bytes(content)
    draft.replace(path)
