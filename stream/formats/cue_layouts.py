"""Reading layouts whose cues follow `start --> end`: WebVTT, SRT and Teams' older text.

The caption libraries get meeting tools' files wrong: webvtt-py 0.6 reads older Teams times as decimals, and
pysubs2 1.8 takes Teams' cue ids for speech.
"""

import html
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from .cues import Cue
from .files import FileError, quoted, tidy
from .names import PREFIX, is_capitalised, is_short, speaker_names, split_name
from .times import CLOCK, clock_s

_TIMING = re.compile(
    rf"(?P<open>\[)?(?P<start>{CLOCK}) ?(?:-{{1,2}}|[\u2013\u2014])> ?(?P<end>{CLOCK})(?(open)\]|(?!\S))"
)
_SETTINGS = re.compile(r"(?:\w+:\S+(?: |$))*")  # where to show a cue: "X1:40 X2:600" or "align:start"
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)? ([^<>]*)>")
_TAG = re.compile(r"</?(?:[biucv]|font|lang|ruby|rt)(?:[ .][^<>]*)?>|<\d[\d:.]*>|\{\\[^{}]*\}", re.IGNORECASE)


def timed_cues(source: list[str]) -> list[Cue]:
    """The cues, or none if no line gives a start and an end."""
    lines = [tidy(line) for line in source]
    timings = {at: match for at, line in enumerate(lines) if (match := _TIMING.match(line))}
    for at, line in enumerate(lines):
        if at not in timings and re.match(r"-?\d[\d:.,]{0,20}:\S{0,20} ?-->", line):
            raise FileError(f"cannot read the times in {quoted(line)}", at + 1)
    if not timings:
        return []
    counts_ms = any(re.search(r":\d(?!\d)", match[0]) for match in timings.values())
    is_vtt = next(line for line in lines if line).startswith("WEBVTT")
    blocks: list[tuple[float, float, list[str]]] = []
    for at, following in pairwise([*timings, len(lines)]):
        timing = timings[at]
        start, end = (clock_s(timing[side], at + 1, counts_ms=counts_ms) for side in ("start", "end"))
        if end < start:
            raise FileError(f"the cue {quoted(timing[0])} ends before it starts", at + 1)
        rest = lines[at][timing.end() :].strip()
        is_speech = timing["open"] or not (is_vtt or _SETTINGS.fullmatch(rest))
        same_line = [rest] if is_speech else []
        body = _payload(same_line + lines[at + 1 : following], is_last=following == len(lines), is_vtt=is_vtt)
        if body:
            blocks.append((start, end, body))

    if any(_VOICE.search(line) for *_, body in blocks for line in body):
        return [cue for start, end, body in blocks for cue in _voices(" ".join(body), start, end)]
    if not is_vtt and _first_lines_are_names([body for *_, body in blocks]):
        return [
            Cue(" ".join(body[1:]), body[0], start, end) if body[1:] else Cue(body[0], None, start, end)
            for start, end, body in blocks
        ]
    plain = [(start, end, [_plain(line, is_vtt) for line in body]) for start, end, body in blocks]
    second_speakers = [line for *_, body in plain for line in body[1:] if line.startswith(("- ", ">>"))]
    names = speaker_names([" ".join(body) for *_, body in plain] + second_speakers)
    return _carry_names([cue for start, end, body in plain for cue in _prefixed(body, names, start, end)])


def _payload(lines: list[str], *, is_last: bool, is_vtt: bool) -> list[str]:
    """What is said between two timing lines: not the next cue's id, nor WebVTT's notes and styles."""
    if lines and not is_last:
        stands_apart = len(lines) > 1 and not lines[-2] and any(lines[:-2])
        is_id = re.fullmatch(r"[0-9a-f-]{36}\S*", lines[-1]) or (lines[-1].isdigit() and len(lines) > 1)
        if is_id or (is_vtt and stands_apart):
            lines = lines[:-1]
    body: list[str] = []
    in_note = False
    for before, line in pairwise(["-->", *lines]):
        if not before:
            in_note = is_vtt and bool(re.match(r"(NOTE|STYLE|REGION|WEBVTT)( |$)", line))
        if line and not in_note:
            body.append(line)
    return body


def _plain(marked_up: str, unescape: bool) -> str:
    text = _TAG.sub("", marked_up)
    return tidy(html.unescape(text) if unescape else text)


def _share(parts: list[tuple[str | None, str]], start: float, end: float) -> list[Cue]:
    """A cue for each speaker in one caption. When there are several, their times are estimates."""
    parts = [(speaker, text) for speaker, text in parts if text]
    total = sum(len(text) for _, text in parts)
    cues: list[Cue] = []
    done = 0
    for speaker, text in parts:
        times = [start + (end - start) * at / total for at in (done, done + len(text))]
        cues.append(Cue(text, speaker, times[0], times[1], timed=len(parts) == 1))
        done += len(text)
    return cues


def _voices(payload: str, start: float, end: float) -> list[Cue]:
    parts = [_plain(part, unescape=True) for part in ["", *_VOICE.split(payload)]]
    said = [(name or None, text) for name, text in zip(parts[::2], parts[1::2], strict=True)]
    return _share(said, start, end)


def _prefixed(body: list[str], names: set[str], start: float, end: float) -> list[Cue]:
    turns: list[list[str]] = []
    for line in body:
        if not turns or split_name(line, names)[0]:
            turns.append([])
        turns[-1].append(line)
    return _share([split_name(" ".join(turn), names) for turn in turns], start, end)


def _carry_names(cues: list[Cue]) -> list[Cue]:
    """Subtitles name a speaker only at a change. Where every cue is named, as in Zoom's, none is unknown."""
    repeats = sum(a.speaker is not None and a.speaker == b.speaker for a, b in pairwise(cues))
    if repeats > sum(cue.speaker is None for cue in cues):
        return cues
    carried: list[Cue] = []
    for cue in cues:
        carried.append(replace(cue, speaker=carried[-1].speaker) if carried and not cue.speaker else cue)
    return carried


def _first_lines_are_names(bodies: list[list[str]]) -> bool:
    firsts = Counter(body[0] for body in bodies if len(body) > 1 and not PREFIX.fullmatch(body[0]))
    named = sum(n for line, n in firsts.items() if is_short(line) and (n > 1 or is_capitalised(line)))
    return named > 0.7 * len(bodies)
