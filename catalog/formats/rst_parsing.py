"""Runs docutils on an upload: without other files, without output, and within limits."""

from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Directive, Parser, directives, states

from runners.common.json_bytes import BadDocument

MAX_CHARACTERS = 1_000_000
MAX_LINES = 10_000
MAX_AREA = 100_000  # the file's lines times the columns of its widest table
MAX_TEXTS = 20_000  # filled cells and paragraphs

# Docutils' time grows with the square of a text's length. One of this length takes as long as two short ones.
_LONG_TEXT = 100
_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "syntax_highlight": "none",
    "report_level": 5,  # print nothing
    "halt_level": 5,
    "warning_stream": False,
    "line_length_limit": MAX_CHARACTERS,
}


class _Ignored(Directive):
    has_content = True

    def run(self) -> list[nodes.Node]:
        return []


# These two would change how docutils reads every later upload.
directives.register_directive("role", _Ignored)
directives.register_directive("default-role", _Ignored)


class RstParser:
    """Parses one upload, and any parts of it that need parsing again, on one budget."""

    def __init__(self, upload: str) -> None:
        if len(upload) > MAX_CHARACTERS:
            raise _too_large(f"{MAX_CHARACTERS:,} characters")
        lines = upload.splitlines()
        if len(lines) > MAX_LINES:
            raise _too_large(f"{MAX_LINES:,} lines")
        column_ends = ["-+", "= ", ","] if "csv-table" in upload else ["-+", "= "]
        widest = max((line.count(end) for line in lines for end in column_ends), default=0)
        if widest * len(lines) > MAX_AREA:
            raise _too_large(f"{MAX_AREA:,} for its lines times the columns of its widest table")
        self._texts = 0.0

    def parse(self, text: str) -> nodes.document:
        settings = frontend.get_default_settings(Parser)  # which reads no configuration file
        vars(settings).update(_SETTINGS)
        document = utils.new_document("upload", settings)
        Parser(inliner=self._counting_inliner()).parse(text, document)
        return document

    def _counting_inliner(self) -> states.Inliner:
        inliner = states.Inliner()
        parse_inline = inliner.parse

        def counted(text: str, *context: Any) -> Any:
            self._texts += 1 + (len(text) / _LONG_TEXT) ** 2
            if self._texts > MAX_TEXTS:
                raise _too_large(f"{MAX_TEXTS:,} cells and paragraphs, of which a long one counts as many")
            return parse_inline(text, *context)

        # Inliner builds its patterns from its own class's attributes, so it cannot be subclassed.
        vars(inliner)["parse"] = counted
        return inliner


def _too_large(limit: str) -> BadDocument:
    advice = "Send only the table, or save it as CSV."
    return BadDocument("body", f"more than the limit for reStructuredText, which is {limit}. {advice}")
