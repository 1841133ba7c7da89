"""What Whisper is told before it listens."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from .measures import Word

# Earlier words steady the punctuation. 30 saved 0.3 to 1.6 points of word errors, and 12 about half that.
RECENT_WORDS, RECENT_S = 30, 15.0


class Prompt(NamedTuple):
    terms: Sequence[str] = ()  # names and jargon to expect
    before: Sequence[str] = ()  # the words that were just said


NO_PROMPT = Prompt()


class RecentWords(BaseModel):
    """A track's latest words, each with its end."""

    said: list[tuple[str, float]] = []

    def before(self, time: float) -> list[str]:
        return [word for word, end in self.said if time - end < RECENT_S]

    def add(self, words: list[Word]) -> None:
        self.said = (self.said + [(word.word, word.end) for word in words])[-RECENT_WORDS:]
