"""Reading a spreadsheet of labelled conversations, for `tenor train` and `tenor evaluate`."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...models.heads.examples import Conversation, Example
from ...models.rows import Row
from .cues import Cue, complete, usual_spellings
from .files import FileError, quoted, reading
from .reading import row_cues
from .tables import SUFFIXES, Record, read_table

_NO_LABEL = {"", "-", "n/a", "#n/a", "nan", "null"}


def read_labelled(path: Path) -> list[Conversation]:
    """The conversations, with the sound of their rows measured if the table names recordings."""
    with reading(path):
        if path.suffix.lower() not in SUFFIXES:
            raise FileError(f"save the table as one of {', '.join(SUFFIXES)}")
        table = read_table(
            path, ["conversation", "speaker", "text", "label"], ["start", "end", "action", "audio"]
        )
        labels, actions = _classes(table, "label"), _classes(table, "action")
        for record in table:
            if labels[record.line] and not record["text"]:
                raise FileError(
                    f"the label {quoted(record['label'])} has no text; add the words or empty the cell",
                    record.line,
                )
            if len(actions[record.line]) > 1:
                raise FileError(
                    f"{quoted(record['action'])} is more than one action; give each its own row", record.line
                )
        speakers = usual_spellings(record["speaker"] for record in table)
        cues = {
            record.line: replace(cue, speaker=speakers[record["speaker"]])
            for record, cue in zip(table, row_cues(table), strict=True)
        }

        conversations: list[Conversation] = []
        for name, everything in _by_conversation(table).items():
            records = [record for record in everything if record["text"] or actions[record.line]]
            if all(cues[record.line].start is not None for record in records):
                records.sort(key=lambda record: cues[record.line].start or 0)
            rows = _rows(records, [cues[record.line] for record in records], path.parent)
            examples = [
                Example(row, labels[record.line], next(iter(actions[record.line]), None))
                for record, row in zip(records, rows, strict=True)
            ]
            conversations += [Conversation(name, examples)] if examples else []
        if not conversations:
            raise FileError("no row has any text")
    return conversations


def _rows(records: list[Record], cues: list[Cue], folder: Path) -> list[Row]:
    rows = [Row(line.text, line.speaker, line.start, line.end, line.timed) for line in complete(cues)]
    if not any(record["audio"] for record in records):
        return rows
    from .clips import with_sound

    return with_sound(rows, records, folder)


def _by_conversation(table: list[Record]) -> dict[str, list[Record]]:
    """An empty cell goes on with the conversation above it, as under merged cells."""
    names = usual_spellings(_name(record["conversation"]) for record in table)
    conversations: dict[str, list[Record]] = {}
    current = ""
    for record in table:
        current = names[_name(record["conversation"])] or current
        if not current and record["text"]:
            raise FileError(
                "the 'conversation' cell is empty; give each conversation a name or a number", record.line
            )
        conversations.setdefault(current, []).append(record)
    return conversations


def _name(cell: str) -> str:
    return re.sub(r"^(\d+)[.,]0$", r"\1", cell.strip())  # a spreadsheet may write 3 as 3.0


def _classes(table: list[Record], column: str) -> dict[int, tuple[str, ...]]:
    """The classes in each line's cell, each in its usual spelling."""
    cells = {record.line: _named(re.split(r"[;|]", record[column])) for record in table}
    alone = {name.casefold() for names in cells.values() for name in names}

    def pieces(name: str) -> list[str]:
        # "hint, question" is two classes if both stand alone somewhere; "yes, but" is one.
        parts = _named(re.split(r"[,+]", name))
        return parts if len(parts) > 1 and all(part.casefold() in alone for part in parts) else [name]

    cells = {line: [piece for name in names for piece in pieces(name)] for line, names in cells.items()}
    usual = usual_spellings(name for names in cells.values() for name in names)
    return {line: tuple(dict.fromkeys(usual[name] for name in names)) for line, names in cells.items()}


def _named(cells: Iterable[str]) -> list[str]:
    return [name for name in map(_name, cells) if name.lower() not in _NO_LABEL]
