"""Opening a user's file as text, within a size limit."""

import re
import unicodedata
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from zipfile import ZipFile

import chardet

from ..errors import TenorError

MAX_BYTES = 50_000_000  # an hour of talk is about 0.1 MB as captions
MAX_UNPACKED_BYTES = 200_000_000

_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\ud800-\udfff]"  # colours, controls, surrogates
    r"|[\xad\u200b\u2060\ufeff]"  # hints on where to break a line
    r"|[\u200e\u200f\u202a-\u202e\u2066-\u2069]"  # marks of writing direction
)


class FileError(TenorError):
    """A fault in a file's content. `reading(path)` puts the file's name before the message."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause if line is None else f"line {line}: {cause}")


@contextmanager
def reading(path: Path) -> Generator[None]:
    """Refuse a file that is too large, and name the file in any fault found while the block reads it."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FileError(f"the file is larger than {MAX_BYTES // 1_000_000} MB; split it")
        yield
    except FileError as error:
        raise TenorError(f"{path.name}: {error}") from None
    except OSError as error:
        raise TenorError(f"{path}: {error.strerror}") from None


def read_lines(path: Path) -> list[str]:
    """The lines of a text file, whatever its encoding and line ends."""
    data = path.read_bytes()
    detected = chardet.detect(data, max_bytes=MAX_BYTES, prefer_superset=True, no_match_encoding=None)
    if (encoding := detected["encoding"]) is None:
        raise FileError("this is not a text file")
    try:
        return re.split(r"\r*\n|\r", data.decode(encoding))
    except UnicodeError:
        raise FileError(f"this is damaged {encoding} text; save it again as UTF-8") from None


@contextmanager
def office_file(path: Path) -> Generator[BinaryIO]:
    """Open a Word or Excel file for the block to parse."""
    with path.open("rb") as file:
        try:
            if sum(part.file_size for part in ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
                raise FileError(f"it unpacks to more than {MAX_UNPACKED_BYTES // 1_000_000} MB; split it")
            yield file
        except FileError:
            raise
        except Exception as error:  # zipfile, zlib and the XML parsers have no common error class
            raise FileError(f"this is not a {path.suffix} file, or it is damaged or encrypted") from error


def tidy(text: str) -> str:
    """One line with single spaces, in one spelling whichever editor or system it passed through."""
    words = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split()
    return " ".join(words).replace("\u2019", "'").replace(" \u2013 ", " - ")


def quoted(value: object) -> str:
    """A value as a message shows it."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:40] + "…")
