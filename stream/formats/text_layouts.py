"""Reading layouts that give at most a start time: Otter, Meet, Teams, Zoom's captions, typed dialogue."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from ..sentences import ends_sentence
from .cues import Cue
from .files import tidy
from .names import PREFIX, could_be_name, is_capitalised, speaker_names, split_name
from .times import CLOCK, clock_s

_ZOOM_HEADING = re.compile(rf"\[(?P<speaker>.{{1,80}})\] (?P<start>{CLOCK})(?P<text>)")
_HEADINGS = [
    _ZOOM_HEADING,
    # Ana (0:04): ...
    re.compile(rf"(?P<speaker>[^:]{{1,80}}?) [(\[](?P<start>{CLOCK})[)\]](?::|$) ?(?P<text>.*)"),
    # Ana: [0:04] ...
    re.compile(rf"(?P<speaker>[^:]{{1,80}}): [(\[](?P<start>{CLOCK})[)\]] ?(?P<text>.*)"),
    re.compile(rf"(?P<speaker>[^:]{{1,80}}?)(?::| -)? (?P<start>{CLOCK})(?P<text>)"),  # Otter and Teams
]
_LEADING_TIME = re.compile(rf"[(\[]?(?P<start>{CLOCK})[)\]]?(?: (?:- )?(?P<text>.*))?")
_NOTICE = re.compile(
    r"(Transcription|Meeting) ended after [\d:]+\W*|Transcribed by https://otter\.ai"
    r"|.{1,80} (started|stopped) transcription|This editable transcript was computer generated.*"
)
_DAY_S = 24 * 3600
_TITLE_LATE_S = 60  # people who talk at once can be a few seconds out of order


def text_cues(source: list[str]) -> list[Cue]:
    """The cues, without the title and the notices that the tool put around them."""
    lines = ["" if _NOTICE.fullmatch(line) else line for line in map(tidy, source)]
    return _headed_cues(_with_headings(lines), source) or _dialogue_cues(_with_colons(lines))


def _with_headings(lines: list[str]) -> list[str]:
    """Where most times have a name above, after or below them, write each pair as `Name (0:04):`."""
    filled = [at for at, line in enumerate(lines) if line]
    times = {n: match for n, at in enumerate(filled) if (match := _LEADING_TIME.fullmatch(lines[at]))}
    for step in (0, -1, 1):
        names: dict[int, str] = {}
        for n, following in pairwise([*times, len(filled) - min(step, 0)]):
            has_speech = following - n > 1 + abs(step)
            if has_speech and n + step >= 0 and bool(times[n]["text"]) == (step == 0):
                names[n] = times[n]["text"] or lines[filled[n + step]]
        names = {n: name for n, name in names.items() if could_be_name(name)}
        counts = Counter(names.values())
        likely = sum(is_capitalised(name) or counts[name] > 1 for name in names.values())
        if likely >= max(2, 0.8 * len(times)) and len(counts) <= 2 + len(names) / 2:  # names recur
            rewritten = {filled[n + step]: "" for n in names}
            rewritten |= {filled[n]: f"{name} ({times[n]['start']}):" for n, name in names.items()}
            return [rewritten.get(at, line) for at, line in enumerate(lines)]
    return lines


def _with_colons(lines: list[str]) -> list[str]:
    """Where names stand alone on their lines, above what was said, write each as `Name:`."""
    filled = [line for line in lines if line]
    alone = [pair for pair in pairwise(filled) if could_be_name(pair[0]) and is_capitalised(pair[0])]
    counts = Counter(name for name, _ in alone)
    recurring = sum(count for count in counts.values() if count > 1)
    if recurring < 0.2 * len(filled) or recurring <= _count_named(lines):
        return lines
    names = {name for name, said in alone if counts[name] > 1 or ends_sentence(said, None)}
    return [f"{line}:" if line in names else line for line in lines]


def _headed_cues(lines: list[str], source: list[str]) -> list[Cue]:
    """Otter, Teams and Zoom's saved captions: a line with the speaker and a time, then what they said."""
    pattern = max(_HEADINGS, key=lambda pattern: sum(bool(pattern.fullmatch(line)) for line in lines))
    found = {at: match for at, line in enumerate(lines) if (match := pattern.fullmatch(line))}
    # Speech can end in a time too ("See you at 10:30"), so a heading needs a second sign.
    counts = Counter(match["speaker"] for match in found.values())
    headings = {
        at: match
        for at, match in found.items()
        if pattern is not _HEADINGS[-1]
        or re.search(r"(\s\s|\t)\d[\d:.]*$", source[at].rstrip()[-20:])
        or (
            not _is_date(match["speaker"])
            and (is_capitalised(match["speaker"]) or counts[match["speaker"]] > 2)
        )
    }
    if not headings or len(headings) < _count_named(lines):
        return []
    # Otter leaves out the name of a speaker that it could not tell.
    bare = {
        at: match
        for at, line in enumerate(lines)
        if (match := re.fullmatch(rf"(?P<start>{CLOCK})", line))
        and at > min(headings)
        and at - 1 not in headings
    }
    starts = dict(sorted((headings | bare).items()))
    cues: list[Cue] = []
    for at, following in pairwise([*starts, len(lines)]):
        heading = starts[at].groupdict()
        text = tidy(" ".join([heading.get("text", ""), *lines[at + 1 : following]]))
        cues.append(Cue(text, heading.get("speaker"), clock_s(heading["start"], at + 1)))
    if pattern is _ZOOM_HEADING:
        return _from_time_of_day(cues)
    # A title such as "Weekly Sync 10:25" passes for a heading, but its time is out of order.
    first, *rest = cues
    is_late = bool(rest) and (first.start or 0) > (rest[0].start or 0) + _TITLE_LATE_S
    return rest if is_late and pattern is _HEADINGS[-1] and counts[first.speaker or ""] == 1 else cues


def _count_named(lines: list[str]) -> int:
    names = speaker_names([line for line in lines if line])
    return sum(all(split_name(line, names)) for line in lines)


def _is_date(text: str) -> bool:
    return bool(re.search(r"\b(19|20)\d\d\b|\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun), ", text))


def _from_time_of_day(cues: list[Cue]) -> list[Cue]:
    """Count from the first cue, over midnight, and over one o'clock on a twelve-hour clock."""
    shifted: list[Cue] = []
    elapsed = 0.0
    for before, cue in pairwise([cues[0], *cues]):
        step = (cue.start or 0) - (before.start or 0)
        elapsed += step % (_DAY_S / 2) if step < -_DAY_S / 4 else step
        shifted.append(replace(cue, start=max(0.0, elapsed)))
    return shifted


def _dialogue_cues(lines: list[str]) -> list[Cue]:
    """Meet and typed dialogue: `Name: words`, with a time now and then. Text without names is read whole."""
    said: list[tuple[float | None, str]] = []
    start: float | None = None
    for number, line in enumerate(lines, 1):
        match = _LEADING_TIME.fullmatch(line)
        # "10:30 suits me" is speech.
        if match and (
            not match["text"]
            or line[0] in "(["
            or match["start"].count(":") == 2
            or PREFIX.fullmatch(match["text"])
        ):
            start, line = clock_s(match["start"], number), match["text"] or ""
        if line:
            said.append((start, line))
            start = None
    names = speaker_names([text for _, text in said])
    turns: list[tuple[float | None, str | None, list[str]]] = []
    for start, line in said:
        speaker, text = split_name(line, names)
        if speaker or not names or (turns and start is not None):
            turns.append((start, speaker or (turns[-1][1] if turns else None), [text]))
        elif turns:
            turns[-1][2].append(text)  # a wrapped line; those before the first name are the title
    return [Cue(tidy(" ".join(texts)), speaker, start) for start, speaker, texts in turns]
