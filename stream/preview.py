"""Captions for speech that is still going on. Nothing here changes a stored event."""

from dataclasses import dataclass, field

from ..audio.measures import Word
from ..audio.prompts import Prompt
from ..audio.track import Segment
from .echo import Echoes
from .engines import Engines
from .events import Caption

FIRST_AFTER_S = 0.4  # of speech: less seldom holds a whole word
EVERY_S = 0.65  # at 0.55, dense talk cost 0.39 of a core
UNSETTLED_S = 1.6  # more sound often corrects these words: 1.0 left 40% unlike the final, and this 34%
CONTEXT_WORDS = 6


@dataclass
class Draft:
    """What the previews of one segment have read so far.

    Whisper's cost follows the words that it writes, so settled words are its prompt and are not read again.
    """

    start: float
    heard_s: float = 0  # the end of the speech in the latest preview
    settled: list[Word] = field(default_factory=list[Word])


@dataclass(frozen=True)
class Preview:
    """The work of making one caption. It holds its own copies, so any thread may do it, or none."""

    meeting: str
    track: str | None
    speaker: str
    segment: Segment
    draft: Draft
    echoes: Echoes
    terms: list[str]
    engines: Engines

    @property
    def start(self) -> float:
        return self.segment.start

    def compute(self) -> Caption | None:
        recognizer, settled, end = self.engines.recognizer, self.draft.settled, self.segment.end
        prompt = Prompt(self.terms, [word.word for word in settled[-CONTEXT_WORDS:]])
        with self.engines.stage("previews"):
            fresh = recognizer.draft(self.segment.since(settled[-1].end if settled else self.start), prompt)
        self.draft.settled = settled + [word for word in fresh[:-2] if word.end < end - UNSETTLED_S]
        words = self.echoes.without(settled + fresh, self.track or "")
        if not words:
            return None
        return Caption(
            meeting=self.meeting,
            track=self.track,
            speaker=self.speaker,
            start=round(self.start, 3),
            end=round(end, 3),
            text=recognizer.separator.join(word.word for word in words).rstrip(".-…\ufffd"),
            words=words,
        )
