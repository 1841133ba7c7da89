"""The text of a Word document, as it reads with its tracked changes accepted."""

from pathlib import Path
from typing import Any

from .files import office_file

# python-docx's own `paragraphs` and `text` leave out tables, content controls and tracked insertions.
# Word stores each text box twice, and out of the order of reading.
_SHOWN = "[not(ancestor::w:del | ancestor::w:moveFrom | ancestor::w:txbxContent)]"


def read_word(path: Path) -> tuple[list[str], list[list[str]]]:
    """The document's lines, which go cell after cell through its tables, and those tables' rows.

    Tables that hold less than half of the text are an agenda or a cover sheet, and are left out of both.
    """
    import docx

    with office_file(path) as file:
        root = docx.Document(file).element
        whole, outside_tables = _text(root), _text(root, "[not(ancestor::w:tbl)]")
        if len(whole) < 2 * len(outside_tables):
            return outside_tables.split("\n"), []
        return whole.split("\n"), [_cells(row) for row in root.xpath(f".//w:tr[not(.//w:tbl)]{_SHOWN}")]


def _cells(row: Any) -> list[str]:
    """A cell that is merged over several columns counts as the first of them."""
    return [text for cell in row.xpath(".//w:tc") for text in [_text(cell), *[""] * (cell.grid_span - 1)]]


def _text(element: Any, condition: str = "") -> str:
    paragraphs = element.xpath(f".//w:p{_SHOWN}{condition}")
    return "\n".join("".join(run.text for run in p.xpath(f".//w:r{_SHOWN}")) for p in paragraphs)
