"""Collects what is in doubt in a file, and decides between leaving it out and refusing the file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from catalog.formats.checking import some
from runners.common.json_bytes import BadDocument

_ONE_DOUBTFUL_ROW_IN = 5  # with more, the file's layout was probably misunderstood
_MOST_LISTED = 30


@dataclass
class Problems:
    """The doubts, skips and warnings of one file."""

    warnings: list[str] = field(default_factory=list)
    _doubts: dict[str, list[int]] = field(default_factory=dict)  # each with its lines
    _skips: dict[str, list[int]] = field(default_factory=dict)
    _doubtful_rows: set[int] = field(default_factory=set)
    _is_fatal: bool = False

    def doubt(self, line: int, problem: str, rows: Iterable[int] | None = None) -> None:
        """Records why rows of our ops are left out. `rows` are their lines, if not just this one."""
        self._doubts.setdefault(problem, []).append(line)
        self._doubtful_rows.update([line] if rows is None else rows)

    def skip(self, line: int, problem: str) -> None:
        """Records why something is left out that is not about our ops."""
        self._skips.setdefault(problem, []).append(line)

    def refuse(self, line: int, problem: str) -> None:
        """Records a problem that refuses the whole file."""
        self.doubt(line, problem)
        self._is_fatal = True

    def refusal(self, rows_read: set[int], *, is_complete: bool) -> BadDocument | None:
        """Lists all the problems, if the file cannot be imported without the rows that they are about."""
        all_rows = rows_read | self._doubtful_rows
        has_too_many = len(self._doubtful_rows) * _ONE_DOUBTFUL_ROW_IN > len(all_rows)
        would_deny = is_complete and bool(self._doubts)
        if rows_read and not (self._is_fatal or has_too_many or would_deny):
            return None
        causes = self._doubts if rows_read else self._doubts | self._skips
        if not causes:
            return None
        listed = [f"line {line}: {problem}" for line, problem in _by_line(causes)]
        place, _, text = "\n".join(_capped(listed, "problems")).partition(": ")
        if would_deny:
            text += "\nWith the parameter complete no row can be left out, since its op would be denied."
        return BadDocument(place, text)

    def all_warnings(self) -> list[str]:
        left_out = [
            f"Left out at line {line}: {problem}" for line, problem in _by_line(self._doubts | self._skips)
        ]
        return _capped([*left_out, *self.warnings], "warnings")


def _by_line(lines_by_problem: dict[str, list[int]]) -> list[tuple[int, str]]:
    found = []
    for problem, lines in lines_by_problem.items():
        first, *others = sorted(set(lines))
        repeats = f" The same on line(s) {examples(others)}." if others else ""
        found.append((first, problem + repeats))
    return sorted(found, key=lambda entry: entry[0])


def quoted(text: str) -> str:
    return repr(text[:50].replace("\n", " "))


def examples(values: Sequence[object]) -> str:
    return some([str(value)[:60] for value in values])


def _capped(texts: list[str], noun: str) -> list[str]:
    hidden = len(texts) - _MOST_LISTED
    return [*texts[:_MOST_LISTED], f"And {hidden:,} more {noun}."] if hidden > 0 else texts
