"""Dialogues as tensors, from a frozen encoder and the same feature code that runs live."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ..encoder import Reading
from ..features import WINDOW, Context
from .dialogues import Dialogue
from .targets import UNKNOWN, Targets, joined, targets_of


@dataclass
class Sequences:
    """Many dialogues end to end, with a row of each tensor per line."""

    dialogues: list[Dialogue]
    vector: Tensor
    meaning: Tensor
    turn: Tensor
    topic: Tensor
    measures: Tensor
    place: Tensor  # in its own dialogue
    targets: Targets

    def __len__(self) -> int:
        return len(self.place)

    @cached_property
    def texts(self) -> list[str]:
        return [line.row.text for dialogue in self.dialogues for line in dialogue.lines]

    def spans(self) -> Iterator[tuple[Dialogue, range]]:
        first = 0
        for dialogue in self.dialogues:
            yield dialogue, range(first, first := first + len(dialogue.lines))

    def windows(self, ends: Tensor) -> tuple[Tensor, Tensor]:
        """The rows of the windows that end at these rows, and which of them are inside the dialogue."""
        back = torch.arange(WINDOW - 1, -1, -1)
        return (ends[:, None] - back).clamp(min=0), back <= self.place[ends, None]

    def inputs(self, rows: Tensor, act_given: Tensor) -> list[Tensor]:
        """The arguments of `WindowNetwork.embed` that follow the text's vector."""
        act = (self.targets["act"][rows] + 1) * act_given
        return [self.turn[rows], act, self.topic[rows].float(), self.measures[rows]]


def sequences_of(dialogues: list[Dialogue], read: Callable[[str], Reading]) -> Sequences:
    vectors, meanings, turns, topics, measures = [], [], [], [], []
    for dialogue in dialogues:
        context = Context()
        for line in dialogue.lines:
            reading = read(line.row.text)
            features, _ = context.follow(line.row, reading.meaning)
            vectors.append(reading.vector.astype(np.float16))
            meanings.append(reading.meaning.astype(np.float16))
            turns.append(features.turn)
            topics.append(features.topic.astype(np.float16))
            measures.append(features.measures)
    return Sequences(
        dialogues,
        *(torch.from_numpy(np.stack(column)) for column in (vectors, meanings, turns, topics, measures)),
        place=torch.cat([torch.arange(len(dialogue.lines)) for dialogue in dialogues]),
        targets=joined([targets_of(dialogue) | _context_targets(dialogue) for dialogue in dialogues]),
    )


def _context_targets(dialogue: Dialogue) -> Targets:
    lines = dialogue.lines
    # The topic paper predicts whether the interviewer speaks. Here that is whoever opens the most topics.
    openers = [line.row.speaker for line in lines if line.opens]
    chair = max(openers, key=openers.count, default=None)
    successors = [line.row.speaker for line in (*lines[1:], lines[-1])]
    speaker = [
        [line.row.speaker == chair if chair else UNKNOWN, line.row.speaker != successor]
        for line, successor in zip(lines, successors, strict=True)
    ]
    return {
        "boundary": torch.tensor(dialogue.boundaries() if dialogue.has_topics else [UNKNOWN] * len(lines)),
        "speaker": torch.tensor(speaker, dtype=torch.float16),
    }
