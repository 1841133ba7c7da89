"""Reading a transcript, whichever tool wrote it."""

import re
from pathlib import Path
from statistics import median
from typing import get_args

from ...models.labels import Act
from . import tables
from .cue_layouts import timed_cues
from .cues import Cue, Line, complete, sentences
from .files import FileError, quoted, read_lines, reading
from .tables import Record, headed_records, read_table
from .text_layouts import text_cues
from .times import cell_s, decimal_mark
from .typed import retyped
from .word import read_word

__all__ = ["SUFFIXES", "Line", "is_transcript", "read_transcript", "row_cues"]

SUFFIXES = (".vtt", ".srt", ".txt", ".md", ".docx", *tables.SUFFIXES)

_ACTS: dict[str, Act] = {act: act for act in get_args(Act)}
_HEADING_OR_RULE = re.compile(r"#{1,6} |[-*_=]{3,}\s*$")


def is_transcript(path: Path) -> bool:
    """Whether the file's suffix is that of a transcript, and not of a recording."""
    return path.suffix.lower() in SUFFIXES


def read_transcript(path: Path) -> list[Line]:
    """The utterances in order of their start: a table's rows as they are, and anything else as sentences."""
    with reading(path):
        if path.suffix.lower() in tables.SUFFIXES:
            records = read_table(path, ["text"], ["speaker", "start", "end", "timed", "act"])
            lines = complete(row_cues([record for record in records if record["text"]]))
        else:
            lines = sentences(complete([cue for cue in _document_cues(path) if cue.text]))
        if not lines:
            raise FileError("nothing is said in this file")
    return sorted(lines, key=lambda line: line.start)


def _document_cues(path: Path) -> list[Cue]:
    suffix = path.suffix.lower()
    if suffix == ".docx":
        source, rows = read_word(path)
        if records := headed_records(rows, ["text"], ["speaker", "start", "end"]):
            return row_cues(records)
    else:
        # Text that was pasted from a word processor has its soft line breaks as characters of their own.
        source = [part for line in read_lines(path) for part in re.split("[\v\u2028\u2029]", line)]
    if suffix == ".md":
        source = ["" if _HEADING_OR_RULE.match(line) else line for line in source]
    if suffix not in (".vtt", ".srt"):
        source = retyped(source)
    cues = timed_cues(source)
    if not cues and suffix in (".vtt", ".srt"):
        raise FileError("found no cue: a line such as '00:00:01.200 --> 00:00:04.050' with words under it")
    return cues or text_cues(source)


def row_cues(records: list[Record]) -> list[Cue]:
    """A cue for each row of a table."""
    mark = decimal_mark(record[side] for record in records for side in ("start", "end"))
    # A column of some other scheme's acts is just an extra column.
    has_acts = any(record["act"].lower() in _ACTS for record in records)
    cues: list[Cue] = []
    for record in records:
        start, end = (cell_s(record[side], record.line, mark=mark) for side in ("start", "end"))
        if start is not None and end is not None and end < start:
            cause = f"the end {quoted(record['end'])} is before the start {quoted(record['start'])}"
            raise FileError(cause, record.line)
        act = _ACTS.get(record["act"].lower())
        if has_acts and record["act"] and not act:
            cause = f"{quoted(record['act'])} is not an act ({', '.join(_ACTS)}); rename it or the column"
            raise FileError(cause, record.line)
        timed = record["timed"].lower() != "false"
        cues.append(Cue(record["text"], record["speaker"], start, end, timed, act))
    _refuse_milliseconds(cues)
    return cues


def _refuse_milliseconds(cues: list[Cue]) -> None:
    word_s = [
        (cue.end - cue.start) / len(cue.text.split())
        for cue in cues
        if cue.text and cue.start is not None and cue.end is not None
    ]
    if len(word_s) >= 3 and median(word_s) > 60:
        raise FileError(
            f"by these times a word takes {median(word_s):.0f} s; if they are milliseconds, "
            "name the columns 'start (ms)' and 'end (ms)'"
        )
