"""Transcribers' dialogue acts, rewritten as a recogniser would give them.

People marked acts inside sentences, and wrote down every filler and false start. Whisper writes whole, tidy
sentences. A model that had seen only the first would lean on marks that live text does not have.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from random import Random

from ..labels import Role
from ..text import FILLERS
from .dialogues import Dialogue, Line, Opens

_JOIN_S = 0.6  # a longer pause ends the turn, and so the sentence
_LONGEST_WORDS = 35
_CUTS_PER_WORD, _WRONG_WORDS = 0.035, 0.06  # roughly as base.en gives a meeting
# The labelling guide's order for a line that does two things.
_PRECEDENCE: list[Role | None] = [
    "new_topic",
    "clarification",
    "inference",
    "evaluation",
    "information",
    "non_exploratory",
    "acceptance",
    "none",
]
_BROKEN_OFF = re.compile(r"\S+-(?!\w)[,.]?")
_FILLER = re.compile(rf"(, )?\b({'|'.join(sorted(FILLERS))})\b(?!-),?", re.IGNORECASE)
_REPEAT = re.compile(r"\b([\w']+(?: [\w']+)?)(?: \1(?![\w']))+", re.IGNORECASE)


def as_heard(dialogue: Dialogue) -> Dialogue:
    """The same talk in whole sentences, most of them without fillers."""
    random = Random(dialogue.name)
    sentences: list[list[Line]] = []
    latest: dict[str, list[Line]] = {}
    for line in dialogue.lines:
        parts = latest.get(line.row.speaker)
        if parts and _runs_on(parts, line, random):
            parts.append(line)
        else:
            sentences.append([line])
            latest[line.row.speaker] = sentences[-1]
    return replace(dialogue, lines=[_sentence(parts, random) for parts in sentences])


def _runs_on(parts: list[Line], line: Line, random: Random) -> bool:
    last = parts[-1].row
    words = sum(len(part.row.text.split()) for part in (*parts, line))
    if line.row.start - last.end > _JOIN_S or words > _LONGEST_WORDS or last.text.endswith("?"):
        return False
    # "Okay. So the budget." is as often written "Okay, so the budget."
    return not last.text.endswith((".", "!")) or (len(last.text.split()) == 1 and random.random() < 0.5)


def _sentence(parts: list[Line], random: Random) -> Line:
    spoken = " ".join([*(re.sub(r"[.!]$", ",", part.row.text) for part in parts[:-1]), parts[-1].row.text])
    text = _BROKEN_OFF.sub("", spoken)
    if random.random() < 0.8:
        text = _REPEAT.sub(r"\1", " ".join(_FILLER.sub("", text).split()))
    text = " ".join(text.split()).lstrip(",.?! ").rstrip(", ") or spoken.rstrip(",- ")
    if not text.endswith((".", "?", "!")):
        text += "." if len(text.split()) > 3 else random.choice([".", "...", ""])

    longest = max(parts, key=lambda part: len(part.row.text))
    labelled = all(part.role for part in parts)
    marked = {part.certainness for part in parts}
    return replace(
        longest,
        row=replace(parts[0].row, text=text[0].upper() + text[1:], end=max(part.row.end for part in parts)),
        role=min(parts, key=lambda part: _PRECEDENCE.index(part.role)).role if labelled else longest.role,
        certainness=next(
            (c for c in ("uncertain", "certain") if c in marked), "neutral" if labelled else None
        ),
        opens=max((part.opens for part in parts if part.opens is not None), default=None),
        pause_s=sum(part.pause_s for part in parts),
        filled_s=sum(part.filled_s for part in parts),
    )


def as_misheard(dialogue: Dialogue) -> Dialogue:
    """Sentences as they come from one microphone: cut at pauses, with wrong words, and without overlaps.

    Each piece keeps its sentence's labels, so the network learns to carry them across the pause.
    """
    random = Random(dialogue.name)
    said = [word for line in dialogue.lines for word in re.findall(r"[a-z']+", line.row.text.lower())]
    lines, busy_until = list[Line](), 0.0
    for line in dialogue.lines:
        words = [random.choice(said) if random.random() < _WRONG_WORDS else w for w in line.row.text.split()]
        if len(words) > 2 or line.row.end > busy_until or line.opens:
            lines += _pieces(line, words if len(words) > 2 else line.row.text.split(), random)
        busy_until = max(busy_until, line.row.end)
    return replace(dialogue, lines=lines)


def _pieces(line: Line, words: list[str], random: Random) -> Iterator[Line]:
    row = line.row
    cuts = [0, *(at for at in range(1, len(words)) if random.random() < _CUTS_PER_WORD), len(words)]
    word_s = (row.end - row.start) / len(words)
    for first, last in pairwise(cuts):
        text = " ".join(words[first:last])
        start, end = row.start + first * word_s, row.start + last * word_s
        if last < len(words):
            text = text.rstrip(",.") + random.choice(["...", "...", ".", ".", ""])
            end -= min(random.uniform(0.5, 1.2), 0.7 * (end - start))
        opens = Opens.NOTHING if first and line.opens else line.opens
        yield replace(line, row=replace(row, text=text, start=start, end=end), opens=opens)


def mixed_styles(dialogues: list[Dialogue], turn: int) -> list[Dialogue]:
    """Half of the meetings as transcribed, a quarter as heard and a quarter as misheard, in `turn`."""

    def styled(dialogue: Dialogue, style: int) -> Dialogue:
        if style % 2 and dialogue.source != "written":  # which is in sentences already
            dialogue = as_heard(dialogue)
        return as_misheard(dialogue) if style == 3 else dialogue

    return [styled(dialogue, (at + turn) % 4) for at, dialogue in enumerate(dialogues)]
