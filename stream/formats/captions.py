"""Writing WebVTT and SRT, in cues that a viewer can read in time."""

import html
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from ..events import Chapter, Utterance

# The usual broadcast limits: two lines of 42 characters, shown for 5/6 s to 7 s.
LINE_CHARS = 42
MIN_CUE_S = 5 / 6
MAX_CUE_S = 7.0


@dataclass(frozen=True)
class _Caption:
    speaker: str
    start: float
    end: float
    lines: list[str]


def webvtt(utterances: list[Utterance], chapters: list[Chapter], title: str) -> str:
    """Captions with voice tags. Players take chapters from a track of their own, so here they are notes."""
    notes = [
        (c.start, f"NOTE Chapter {n} at {_clock(c.start)}: {_escaped(c.title)}")
        for n, c in enumerate(chapters, 1)
    ]
    cues = [(cue.start, _voiced(cue)) for cue in _captions(utterances, name_in_text=False)]
    return _vtt_file(title, [block for _, block in sorted(notes + cues, key=lambda timed: timed[0])])


def webvtt_chapters(chapters: list[Chapter], title: str) -> str:
    """The file for a player's `<track kind="chapters">`."""
    cues = [f"{_timing(c.start, c.end)}\n{_escaped(c.title)}" for c in chapters if c.end > c.start]
    return _vtt_file(title, cues)


def srt(utterances: list[Utterance]) -> str:
    """Subtitles that name the speaker at each change."""
    blocks: list[str] = []
    for number, cue in enumerate(_captions(utterances, name_in_text=True), 1):
        # SRT has no escapes, so what a player would take for markup or a timing gets a look-alike character.
        text = (
            re.sub(r"<(?=[/a-zA-Z])", "\u2039", "\n".join(cue.lines))
            .replace("-->", "--\u203a")
            .replace("{\\", "(\\")
        )
        blocks.append(f"{number}\n{_timing(cue.start, cue.end).replace('.', ',')}\n{text}\n\n")
    return "".join(blocks)


def _voiced(cue: _Caption) -> str:
    text = "\n".join(map(_escaped, cue.lines))
    return f"{_timing(cue.start, cue.end)}\n<v {_escaped(cue.speaker)}>{text}</v>"


def _vtt_file(title: str, blocks: list[str]) -> str:
    return "\n\n".join([f"WEBVTT - {_escaped(title)}", *blocks]) + "\n"


def _escaped(text: str) -> str:
    return html.escape(" ".join(text.split()), quote=False)


def _clock(seconds: float) -> str:
    ms = round(seconds * 1000)
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}.{ms % 1000:03}"


def _timing(start: float, end: float) -> str:
    return f"{_clock(start)} --> {_clock(end)}"


def _captions(utterances: list[Utterance], *, name_in_text: bool) -> list[_Caption]:
    # Every cue leaves room for the name: which cues follow another speaker's is known only once sorted.
    cues = [
        cue
        for utterance in utterances
        for cue in _cut(utterance, _label(utterance.speaker) if name_in_text else "")
    ]
    cues.sort(key=lambda cue: cue.start)
    shown: list[_Caption] = []
    for at, cue in enumerate(cues):
        following = cues[at + 1].start if at + 1 < len(cues) else float("inf")
        end = max(cue.end, min(cue.start + MIN_CUE_S, following), cue.start + 0.01)
        is_change = name_in_text and (at == 0 or cues[at - 1].speaker != cue.speaker)
        text = (_label(cue.speaker) if is_change else "") + cue.lines[0]
        shown.append(replace(cue, end=min(end, cue.start + MAX_CUE_S), lines=_balanced(text)))
    return shown


def _label(speaker: str) -> str:
    return " ".join(speaker.split())[: LINE_CHARS - 2] + ": "


def _wrapped(text: str, width: int = LINE_CHARS) -> list[str]:
    return textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False)


def _balanced(text: str) -> list[str]:
    """One line if it fits, or else two of about the same length."""
    if len(text) <= LINE_CHARS:
        return [text]
    return next(
        lines for width in range(len(text) // 2, len(text) + 1) if len(lines := _wrapped(text, width)) <= 2
    )


def _timed_words(utterance: Utterance) -> list[tuple[str, float, float]]:
    """Recognised words with their times, or else text spread over the utterance by length."""
    words = [
        word[at : at + LINE_CHARS]
        for word in utterance.text.split()
        for at in range(0, len(word), LINE_CHARS)
    ]
    if len(words) == len(utterance.words):
        return [(word, heard.start, heard.end) for word, heard in zip(words, utterance.words, strict=True)]
    chars = [0, *accumulate(len(word) + 1 for word in words)]
    times = [utterance.start + (utterance.end - utterance.start) * at / max(1, chars[-1]) for at in chars]
    return list(zip(words, times, times[1:], strict=False))


def _cut(utterance: Utterance, label: str) -> Iterator[_Caption]:
    """Cut an utterance into cues of similar length, at a comma where one is near."""
    words = _timed_words(utterance)
    first = 0
    while first < len(words):
        after = first + 1
        while after < len(words) and _fits(label, words[first : after + 1]):
            after += 1
        if after < len(words):
            after = min(after, max(first + 1, len(words) - 3))  # leave no word or two alone in the last cue
            commas = [
                at for at in range((first + after) // 2 + 1, after + 1) if words[at - 1][0][-1] in ",;:"
            ]
            after = max(commas, default=after)
        text = " ".join(word for word, *_ in words[first:after])
        yield _Caption(utterance.speaker, words[first][1], words[after - 1][2], [text])
        first = after


def _fits(label: str, words: list[tuple[str, float, float]]) -> bool:
    text = label + " ".join(word for word, *_ in words)
    return words[-1][2] - words[0][1] <= MAX_CUE_S and len(_wrapped(text)) <= 2
