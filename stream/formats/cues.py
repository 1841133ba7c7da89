"""From a file's stretches of speech to the utterances that a meeting is told."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from ...models.labels import Act
from ..sentences import ends_sentence

UNKNOWN = "Unknown"

WORD_S = 0.4  # 150 words a minute, for speech that no later time bounds
SLOWEST_WORD_S = 0.6  # where more time than this passes per word, the rest is taken as silence
JOIN_WITHIN_S = 2.0
JOIN_OVER_OTHERS_WITHIN_S = 0.5  # Teams puts a listener's "Yeah." between the halves of a sentence
LONG_SENTENCE_WORDS = 50  # text without punctuation is cut at the next cue after this many words
MAX_SENTENCE_WORDS = 100


@dataclass(frozen=True)
class Cue:
    """Speech as the file gives it, with whatever it says of the speaker and the times."""

    text: str
    speaker: str | None = None
    start: float | None = None
    end: float | None = None
    timed: bool = True
    act: Act | None = None


@dataclass(frozen=True)
class Line:
    """One utterance, with the arguments of `Meeting.say`. `timed` is false if either time is an estimate."""

    text: str
    speaker: str
    start: float
    end: float
    timed: bool = True
    act: Act | None = None


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """Each name's commonest spelling among those that differ only in case, width or a closing full stop."""
    usual: dict[str, str] = {}
    return {
        name: usual.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        for name, _ in Counter(names).most_common()
    }


def complete(cues: list[Cue]) -> list[Line]:
    """One line per cue, in the same order, with missing speakers marked and missing times estimated."""
    names = usual_spellings(cue.speaker for cue in cues if cue.speaker)
    # A run is a cue with a start time and the cues without one that follow it.
    runs = [at for at, cue in enumerate(cues) if at == 0 or cue.start is not None]
    lines: list[Line] = []
    for first, following in pairwise([*runs, len(cues)]):
        run, now = cues[first:following], cues[first].start or 0.0
        limit = cues[following].start if following < len(cues) else None
        words = [max(1, len(cue.text.split())) for cue in run]
        word_s = WORD_S if limit is None or limit <= now else min((limit - now) / sum(words), SLOWEST_WORD_S)
        for cue, count in zip(run, words, strict=True):
            end = now + count * word_s if cue.end is None else cue.end
            has_only_end = cue.start is None and cue.end is not None
            start = max(min(now, end), end - count * word_s) if has_only_end else now
            timed = cue.timed and cue.start is not None and cue.end is not None
            speaker = names[cue.speaker] if cue.speaker else UNKNOWN
            lines.append(Line(cue.text, speaker, round(start, 3), round(end, 3), timed, cue.act))
            now = end
    return lines


def sentences(lines: Iterable[Line]) -> list[Line]:
    """Split lines into sentences, and join a sentence that runs over several."""
    result: list[Line] = []
    latest: dict[str, int] = {}
    previous_speaker = None
    for line in lines:
        for number, piece in enumerate(_pieces(line)):
            at = latest.get(line.speaker)
            adjacent = previous_speaker == line.speaker
            if number == 0 and at is not None and _goes_on(result[at], piece, adjacent):
                head = result[at]
                end, timed = max(head.end, piece.end), head.timed and piece.timed
                result[at] = replace(head, text=f"{head.text} {piece.text}", end=end, timed=timed)
            else:
                latest[line.speaker] = len(result)
                result.append(piece)
        previous_speaker = line.speaker
    return result


def _pieces(line: Line) -> Iterator[Line]:
    """A line's sentences, which share its time in proportion to their length."""
    words = line.text.split()
    char_s = (line.end - line.start) / (len(line.text) + 1)
    first, chars = 0, 0
    for after, word in enumerate(words, 1):
        if after == len(words) or after - first == MAX_SENTENCE_WORDS or ends_sentence(word, words[after]):
            text = " ".join(words[first:after])
            start, end = (round(line.start + at * char_s, 3) for at in (chars, chars + len(text) + 1))
            yield line if text == line.text else replace(line, text=text, start=start, end=end, timed=False)
            first, chars = after, chars + len(text) + 1


def _goes_on(head: Line, tail: Line, adjacent: bool) -> bool:
    words = head.text.split()
    if len(words) >= LONG_SENTENCE_WORDS:
        return False
    if tail.start < head.start or ends_sentence(words[-1], tail.text.split()[0]):
        return False
    if adjacent:
        return tail.start - head.end <= JOIN_WITHIN_S
    return tail.timed and tail.start - head.end <= JOIN_OVER_OTHERS_WITHIN_S and tail.text[0].islower()
