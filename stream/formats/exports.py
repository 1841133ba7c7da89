"""Writing a meeting's events in the format that a file name asks for."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Any

from ...models.labels import Label
from ..errors import TenorError
from ..events import Chapter, Event, Stored, Utterance
from ..transcript import Transcript
from . import captions

MEDIA_TYPES = {
    ".vtt": "text/vtt",
    ".chapters.vtt": "text/vtt",
    ".srt": "application/x-subrip",
    ".csv": "text/csv",
    ".TextGrid": "text/plain",
    ".jsonl": "application/jsonl",
    ".html": "text/html",
}
SUFFIXES = tuple(MEDIA_TYPES)


def check_suffix(name: str) -> str:
    """The entry of `SUFFIXES` that a file name or a suffix ends with, in any case."""
    if known := [suffix for suffix in SUFFIXES if name.lower().endswith(suffix.lower())]:
        return max(known, key=len)
    raise TenorError(f"cannot write {name!r}: end the name with one of {', '.join(SUFFIXES)}")


def export(
    events: Iterable[Event],
    suffix: str,
    *,
    title: str,
    names: Mapping[str, str] = {},
    recording: str | None = None,
) -> str:
    """The file's text, to be saved as UTF-8 with its line ends untouched.

    `names` gives speakers their display names, except in JSON Lines, which holds the events as stored.
    `recording` is the address from which the HTML report plays the sound.
    """
    suffix = check_suffix(suffix)
    stored = [event for event in events if isinstance(event, Stored)]
    if suffix == ".jsonl":
        return "".join(event.model_dump_json() + "\n" for event in stored)
    if suffix == ".html":
        from ..web.report import render

        return render(stored, title=title, names=names, recording=recording)

    transcript = Transcript(stored)
    utterances = [
        u.model_copy(update={"speaker": names.get(u.speaker, u.speaker)}) for u in transcript.utterances
    ]
    match suffix:
        case ".vtt":
            return captions.webvtt(utterances, transcript.chapters, title)
        case ".chapters.vtt":
            return captions.webvtt_chapters(transcript.chapters, title)
        case ".srt":
            return captions.srt(utterances)
        case ".csv":
            return _csv(utterances, transcript.chapters)
        case _:
            from .textgrid import textgrid

            duration_s = transcript.summary.duration_s if transcript.summary else 0
            return textgrid(utterances, transcript.chapters, duration_s)


def _csv(utterances: list[Utterance], chapters: list[Chapter]) -> str:
    heads = list(dict.fromkeys(name for utterance in utterances for name in utterance.labels))
    labels = ["role", "act", "certainness", *(f"labels.{name}" for name in heads)]
    prosody = ["f0_mean_hz", "f0_sd_hz", "rms_mean", "words_per_s", "pause_s"]
    titles = {chapter.index: chapter.title for chapter in chapters}
    file = io.StringIO()
    file.write("\ufeff")  # without it Excel reads UTF-8 as the local code page
    # Quoted text survives a spreadsheet that splits at ";".
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    with_p = [name + end for name in labels for end in ("", "_p")]
    writer.writerow(["index", "start", "end", "timed", "speaker", "text", "topic", *with_p, *prosody])
    topic = ""
    for u in utterances:
        topic = titles.get(u.index, topic)
        given: list[Label | None] = [u.role, u.act, u.certainness, *(u.labels.get(name) for name in heads)]
        row: list[Any] = [u.index, u.start, u.end, str(u.timed).lower(), u.speaker, u.text, topic]
        row += [cell for label in given for cell in ((label.label, label.p) if label else ("", ""))]
        row += [getattr(u.prosody, name, None) for name in prosody]
        writer.writerow(_inert(cell) if isinstance(cell, str) else cell for cell in row)
    return file.getvalue()


def _inert(text: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
