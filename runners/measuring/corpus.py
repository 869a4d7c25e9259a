"""A folder of failing cases, which later runs try first."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast
from urllib.parse import quote

from runners.cases.case import Case
from runners.documents import Result
from runners.errors import CannotDo
from runners.faults.fault import Tried, smallest
from runners.faults.grouping import faults_among
from runners.measuring.planning import RunPlan, is_wanted
from runners.suites.base import Hunter

_LARGEST_FILE = 2**22


def kept_cases(plan: RunPlan) -> list[Case]:
    """Returns the cases in the order's corpus that the order asks for."""
    order = plan.order
    suite = cast(Hunter, plan.suite)
    if order.corpus is None:
        return []
    paths = sorted(order.corpus.glob(f"[!.]*{suite.corpus_suffix}"))
    for path in paths:
        if path.stat().st_size > _LARGEST_FILE:
            raise CannotDo(f"{path} is larger than {_LARGEST_FILE // 2**20} MiB, which no kept case is.")
    cases = [case for path in paths if (case := suite.kept_case(path))]
    return [case for case in cases if is_wanted(case, order) or not (order.ops or order.cases)]


def make_corpus(folder: Path) -> None:
    """Makes the folder, and checks that it can be written. That comes first, so that no find is lost."""
    if folder.is_file():
        raise CannotDo(f"The corpus {folder} is a file, and must be a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise CannotDo(f"Cannot add to the corpus {folder}.")


def keep_new_failures(
    plan: RunPlan,
    folder: Path,
    results: Sequence[Result],
    failing: Mapping[str, Case],
    kept: Mapping[str, bool],
) -> None:
    """Adds the smallest case of each fault and op that no kept case shows, as `failing` has it.

    `kept` says of each kept case whether it still fails.
    """
    suite = cast(Hunter, plan.suite)
    all_tried = [Tried.of(plan.order.suite, plan.domain, result) for result in results]
    for fault in faults_among("", all_tried):
        for op in {tried.result.op for tried in fault.cases}:
            own = [tried for tried in fault.cases if tried.result.op == op]
            if not any(kept.get(tried.result.case) for tried in own):
                # A kept case that passes now guards its fix, so it is replaced only for want of another name.
                unkept = [tried for tried in own if tried.result.case not in kept]
                case = failing[smallest(unkept or own).result.case]
                file_name = quote(case.name, safe="+=,") + suite.corpus_suffix
                _write_whole(folder / file_name, suite.kept_bytes(case))


def _write_whole(path: Path, content: bytes) -> None:
    """Writes the file in one step, since another run may be reading the folder."""
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    temporary.write_bytes(content)
    temporary.replace(path)
