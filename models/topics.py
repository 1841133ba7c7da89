"""Topic breaks: the long memory, the evidence that it gives, and the decision.

The network says how much each utterance sounds like an opening. That alone is often wrong, so the likeliest
opening of the last half minute stays a candidate while what follows it is compared with what came before.
"""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from .calibration import Calibration, sigmoid
from .features import faded, unit
from .packed import Packed, rounded
from .rows import Row
from .titles import content_words
from .voice import MAX_SPEAKERS

ANNOUNCE_WITHIN_S = 30.0
_WAIT_S = 12.0  # for the words that confirm a break and name it
_WAIT_UTTERANCES = 12
_MAX_RECENT = 28
_MAX_CHARACTERS = 240
_MEMORY_WORDS = 250
_MAX_KNOWN_WORDS = 200
_FOLDED = 96  # meanings are summed down to this size, to keep the state small
_SHORTEST_TOPIC_S = 20.0
_ECHO_S = 30.0  # one change of topic often takes several remarks, so the next break needs more evidence
_ECHO_PENALTY = 4.0


class Cues(NamedTuple):
    """The network's probabilities that an utterance..."""

    opens_any: float = 0  # opens a topic or subtopic
    opens_top: float = 0  # opens a topic
    follows_any: float = 0  # is among the first four lines of one
    follows_top: float = 0
    new_topic: float = 0  # has that role


class Moment(BaseModel):
    """A recent utterance."""

    index: int
    speaker: str
    start: float
    gap_s: float
    text: str
    meaning: Packed  # scaled by the count of its content words
    cues: Cues = Cues()

    @property
    def strength(self) -> float:
        return self.cues.opens_top + 0.1 * self.cues.new_topic


class Evidence(NamedTuple):
    """For a break at one candidate. The last three are scaled by how much has been said since."""

    opens: float
    top_level: float  # how much more like a topic than a subtopic it sounds
    announced: float  # near 1 only for the plainest "Next is the budget."
    openings_nearby: float
    openings_earlier: float
    pause: float
    meaning_change: float
    new_words: float
    floor_change: float


@dataclass(frozen=True)
class Candidate:
    """A place where a topic may have begun."""

    index: int
    start: float
    evidence: Evidence
    texts: list[str]  # from there on


class TopicMemory(BaseModel):
    """The last half minute utterance by utterance, and the minutes before it in summary."""

    recent: list[Moment] = []
    now: float = 0
    meaning: Packed = Field(default_factory=lambda: rounded(np.zeros(_FOLDED)))
    words: dict[str, float] = {}
    floor: dict[str, float] = {}
    openings: float = 0

    def add(self, index: int, row: Row, gap_s: float, meaning: NDArray[np.float32], cues: list[Cues]) -> None:
        """Take the next row. `cues` are the network's present view of the last few rows, ending with it."""
        judged_until, self.now = self.now - _WAIT_S, max(self.now, row.end)
        # A candidate is never dropped unjudged, however long the utterances after it are.
        while self.recent and (
            len(self.recent) >= _MAX_RECENT
            or self.recent[0].start < min(self.now - ANNOUNCE_WITHIN_S, judged_until)
        ):
            self._summarise(self.recent.pop(0))
        text = row.text if len(row.text) <= _MAX_CHARACTERS else row.text[:_MAX_CHARACTERS].rpartition(" ")[0]
        folded = rounded(meaning.reshape(-1, _FOLDED).sum(0) * len(content_words(text)))
        self.recent.append(
            Moment(index=index, speaker=row.speaker, start=row.start, gap_s=gap_s, text=text, meaning=folded)
        )
        for moment, latest in zip(reversed(self.recent), reversed(cues), strict=False):
            moment.cues = latest

    def candidate(self, *, wait: bool) -> Candidate | None:
        """The likeliest recent opening. With `wait`, only once enough has followed it."""
        places = [at for at, moment in enumerate(self.recent) if moment.index > 0]
        if not places:
            return None
        at = max(places, key=lambda at: self.recent[at].strength)
        before, after = self.recent[:at], self.recent[at:]
        if wait and self.now - after[0].start < _WAIT_S and len(after) < _WAIT_UTTERANCES:
            return None
        return Candidate(
            after[0].index, after[0].start, self._evidence(before, after), [m.text for m in after]
        )

    def _evidence(self, before: list[Moment], after: list[Moment]) -> Evidence:
        known = {*self.words, *(word for moment in before for word in content_words(moment.text))}
        words = [word for moment in after for word in content_words(moment.text)]
        compared = math.tanh(len(words) / 12) * math.tanh(len(known) / 12)
        likeness = unit(sum((m.meaning for m in before), self.meaning)) @ unit(
            np.sum([m.meaning for m in after], 0)
        )
        old_floor, new_floor = (
            _shares(faded(self.floor, 1, _floor(before), MAX_SPEAKERS)),
            _shares(_floor(after)),
        )
        return Evidence(
            opens=_log(after[0].cues.opens_top),
            top_level=_log(after[0].cues.opens_top) - _log(after[0].cues.opens_any),
            announced=max(moment.cues.new_topic for moment in after[:4]) ** 8,
            openings_nearby=_log(sum(moment.cues.follows_top for moment in self.recent) / 4),
            openings_earlier=_log(self.openings / 4),
            pause=math.log1p(min(max(0, *(moment.gap_s for moment in (*before[-3:], *after[:4]))), 20)),
            meaning_change=compared * (0.6 - float(likeness)),
            new_words=compared * (sum(word not in known for word in words) / max(len(words), 1) - 0.6),
            floor_change=compared
            * sum(max(0, share - old_floor.get(s, 0)) for s, share in new_floor.items()),
        )

    def _summarise(self, moment: Moment) -> None:
        kept = math.exp(-len(moment.text.split()) / _MEMORY_WORDS)
        self.meaning = rounded(kept * self.meaning + moment.meaning)
        if words := content_words(moment.text):
            self.words = faded(self.words, kept, dict(Counter(words)), _MAX_KNOWN_WORDS)
        self.floor = faded(self.floor, kept, _floor([moment]), MAX_SPEAKERS)
        self.openings = round(kept**3 * self.openings + moment.cues.follows_top, 4)


def break_probability(
    candidate: Candidate, topic_start: float, calibration: Calibration, sensitivity: float
) -> float | None:
    """The probability of a break at the candidate if it is to be announced, else None."""
    since_s = candidate.start - topic_start
    if since_s < _SHORTEST_TOPIC_S:
        return None
    logit = calibration.breaks.logit(candidate.evidence) - _ECHO_PENALTY * math.exp(-since_s / _ECHO_S)
    # From one end of its range to the other, the sensitivity scales the odds by e^6.
    announced = sigmoid(logit + 6 * (sensitivity - 0.5)) >= calibration.break_threshold
    return round(float(sigmoid(logit)), 4) if announced else None


def _log(p: float) -> float:
    return math.log(p + 0.003)


def _floor(moments: list[Moment]) -> dict[str, float]:
    words: dict[str, float] = {}
    for moment in moments:
        words[moment.speaker] = words.get(moment.speaker, 0) + len(moment.text.split())
    return words


def _shares(counts: dict[str, float]) -> dict[str, float]:
    total = max(sum(counts.values()), 1)
    return {key: count / total for key, count in counts.items()}
