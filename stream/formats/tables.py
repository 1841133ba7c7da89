"""Spreadsheets and JSON Lines as named cells, for transcripts and training data alike."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import time
from itertools import islice
from pathlib import Path
from typing import Any

from .files import FileError, office_file, quoted, read_lines, tidy

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")

HEADER_WITHIN_ROWS = 50

# Other headings that people give a column. Its own name wins when a table has both.
_HEADINGS = {
    "text": ["utterance", "transcript", "transcription", "sentence", "message", "content"],
    "speaker": ["speaker name", "speaker id", "participant", "name", "who"],
    "start": ["start time", "starttime", "begin", "begin time", "onset", "timestamp", "time"],
    "end": ["end time", "endtime", "stop", "stop time"],
    "conversation": ["conversation id", "dialogue", "dialog", "session", "meeting"],
    "label": ["labels"],
    "audio": ["audio path", "audio file", "recording"],
}

_Grid = Iterator[tuple[int, list[str]]]  # each row with its line number


@dataclass(frozen=True)
class Record:
    """A row. `cells` has an entry for each wanted column that the table has."""

    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


def read_table(path: Path, required: Sequence[str], optional: Sequence[str]) -> list[Record]:
    """The rows under the header. A time whose heading says `ms` has that unit added to its cell.

    In JSON Lines, every row needs the first required key, and the first row needs them all.
    """
    wanted = [*required, *optional]
    if path.suffix.lower() == ".jsonl":
        return _json_records(read_lines(path), required, wanted)
    grids = _sheets(path) if path.suffix.lower() == ".xlsx" else _ways_to_split(read_lines(path))
    best: tuple[dict[str, int], list[str], _Grid] | None = None
    for grid in grids:
        columns, header = _find_header(grid, required, wanted)
        if best is None or _fit(columns, required) > _fit(best[0], required):
            best = columns, header, grid
    if best is None or not any(best[1]):
        raise FileError("the file is empty")
    columns, header, grid = best
    _require(required, columns, header)
    return list(_records(grid, columns, header))


def headed_records(rows: list[list[str]], required: Sequence[str], optional: Sequence[str]) -> list[Record]:
    """The rows of a document's table, or none if no header names the required columns and another."""
    grid = enumerate(rows, 1)
    columns, header = _find_header(grid, required, [*required, *optional])
    return list(_records(grid, columns, header)) if columns.keys() > set(required) else []


def _ways_to_split(lines: list[str]) -> list[_Grid]:
    def rows(delimiter: str) -> _Grid:
        ended = (line + "\n" for line in lines)
        reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
        while True:
            number = reader.line_num + 1
            try:
                yield number, next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                cause = f'a cell\'s quotes do not pair up ({error}); write " in a cell as ""'
                raise FileError(cause, number) from None

    return [rows(delimiter) for delimiter in ",;\t|"]


def _sheets(path: Path) -> list[_Grid]:
    import openpyxl

    sheets: list[_Grid] = []
    with office_file(path) as file:
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # pyright: ignore[reportAttributeAccessIssue]  # the stated size is often wrong
            sheets.append(enumerate([[_as_shown(cell) for cell in row] for row in sheet.iter_rows()], 1))
    return sheets


def _as_shown(cell: Any) -> str:
    """Excel stores a typed `1:02` as an hour and two minutes. It is read as typed, as it is in CSV."""
    if isinstance(cell.value, time) and cell.number_format in ("h:mm", "hh:mm") and not cell.value.second:
        return f"{cell.value:%H:%M}"
    return _as_text(cell.value)


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.6f}".rstrip("0")
    return "" if value is None else str(value)


def _find_header(grid: _Grid, required: Sequence[str], wanted: list[str]) -> tuple[dict[str, int], list[str]]:
    """Read on to the first row that names every required column, or else give the nearest miss."""
    nearest: tuple[dict[str, int], list[str]] = {}, []
    try:
        for _, row in islice(grid, HEADER_WITHIN_ROWS):
            header = [tidy(cell) for cell in row]
            columns = _columns(header, wanted)
            # One known word in a row of others is more likely a note such as "Transcript, 5 January".
            if set(required) <= set(columns) and (len(columns) > 1 or not any(nearest[1])):
                return columns, header
            if not any(nearest[1]) or len(columns) > len(nearest[0]):
                nearest = columns, header
    except FileError:
        pass  # quotes that pair up only under another delimiter
    return {name: at for name, at in nearest[0].items() if not set(required) <= set(nearest[0])}, nearest[1]


def _fit(columns: dict[str, int], required: Sequence[str]) -> tuple[int, int]:
    return len(columns.keys() & required), len(columns)


def _heading(cell: str) -> tuple[str, str]:
    """A heading's name and unit: `Start_Time (ms)` gives `start time` and `ms`."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", cell).casefold())
    if len(words) > 1 and words[-1] in ("ms", "s", "sec", "secs", "seconds"):
        return " ".join(words[:-1]), words[-1]
    return " ".join(words), ""


def _columns(header: list[str], wanted: list[str]) -> dict[str, int]:
    names = [_heading(cell)[0] for cell in header]
    columns: dict[str, int] = {}
    for column in wanted:
        if name := next((name for name in [column, *_HEADINGS.get(column, [])] if name in names), None):
            columns[column] = names.index(name)
    return columns


def _require(
    required: Sequence[str], columns: dict[str, int], header: list[str], line: int | None = None
) -> None:
    if missing := [column for column in required if column not in columns]:
        found = ", ".join(quoted(cell) for cell in header[:8] if cell)
        raise FileError(
            f"no column is named {' or '.join(map(repr, missing))}; add or rename it (found {found})", line
        )
    names = [_heading(cell)[0] for cell in header]
    if twice := [column for column, at in columns.items() if names.count(names[at]) > 1]:
        raise FileError(f"two columns are named {twice[0]!r}; rename one", line)


def _records(grid: _Grid, columns: dict[str, int], header: list[str]) -> Iterator[Record]:
    for line, row in grid:
        cells = [tidy(cell) for cell in row]
        is_rule = all(re.fullmatch(r"[-=_:]*", cell) for cell in cells)
        is_comment = cells and cells[0].startswith("# ") and not any(cells[1:])
        if is_rule or is_comment or cells == header:
            continue
        if any(cells[len(header) :]):
            raise FileError(
                "there are more cells than headings; put quotes around text that has a separator", line
            )
        yield _record(line, row + [""] * len(header), columns, header)


def _record(line: int, cells: list[str], columns: dict[str, int], header: list[str]) -> Record:
    # An apostrophe before a formula's first character is how a CSV file marks the cell as text.
    named = {column: re.sub(r"^'(?=[=+\-@])", "", tidy(cells[at])) for column, at in columns.items()}
    if "speaker" in columns:
        named["speaker"] = named["speaker"].rstrip(": ")
    if "audio" in columns:  # a file's name has to keep its spelling
        named["audio"] = cells[columns["audio"]].strip()
    for column in named.keys() & {"start", "end"}:
        cell = unicodedata.normalize("NFKC", named[column])
        in_ms = cell[-1:].isdigit() and ":" not in cell and _heading(header[columns[column]])[1] == "ms"
        named[column] = f"{cell} ms" if in_ms else cell
    return Record(line, named)


def _json_records(lines: list[str], required: Sequence[str], wanted: list[str]) -> list[Record]:
    records: list[Record] = []
    for line, source in enumerate(lines, 1):
        if not source.strip():
            continue
        try:
            row = json.loads(source, strict=False)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise FileError(
                f"{quoted(source.strip())} is not JSON Lines; write one whole object on each line", line
            )
        if "seq" in row and row.get("type", "utterance") != "utterance":
            continue  # Tenor's own events: turns repeat the utterances' text
        header: list[str] = list(row)
        columns = _columns(header, wanted)
        _require(required if not records else required[:1], columns, header, line)
        records.append(_record(line, [_json_cell(value) for value in row.values()], columns, header))
    return records


def _json_cell(value: object) -> str:
    if isinstance(value, list):
        return ";".join(_as_text(item) for item in value)
    return "" if isinstance(value, dict) else _as_text(value)
