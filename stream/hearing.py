"""From a segment of speech to remarks: its words, who spoke them, and how each sentence sounded."""

from itertools import pairwise

from pydantic import BaseModel

from ..audio.fillers import held_vowels
from ..audio.levels import normalised
from ..audio.measures import Word
from ..audio.prompts import Prompt, RecentWords
from ..audio.prosody import FRAME_S, Contour
from ..audio.track import Segment
from ..audio.voices import Voices
from ..models.rows import Row, Sound
from .echo import Echoes
from .engines import Engines
from .remarks import Remark
from .sentences import ends_sentence
from .settings import MeetingOptions


class HearingState(BaseModel):
    voices: Voices
    echoes: Echoes = Echoes()
    recent: dict[str, RecentWords] = {}  # by track


class Hearing:
    def __init__(self, state: HearingState, options: MeetingOptions, engines: Engines) -> None:
        self.state, self._options, self._engines = state, options, engines

    def speaker(self, track: str | None, voice: int | None = None) -> str:
        """A named track's name, or the name of a voice on the mixed track: by default the latest."""
        return track or f"Speaker {1 + ((self.state.voices.last or 0) if voice is None else voice)}"

    def remarks(self, segment: Segment, track: str | None) -> list[Remark]:
        """One remark for each sentence, split again where the voice changes."""
        engines = self._engines
        words = self._recognised(segment, track or "")
        if not words:
            return []
        with engines.stage("prosody"):
            contour = Contour.of(segment)
            words = contour.tightened(words, segment.tail_s)
        words = self.state.echoes.without(words, track or "")
        if not words:
            return []
        starts = [0] + [n for n, (a, b) in enumerate(pairwise(words), 1) if ends_sentence(a.word, b.word)]
        voices = self._voices(segment, words, starts) if track is None else [0] * len(words)
        cuts = {*starts, *(n for n, (a, b) in enumerate(pairwise(voices), 1) if a != b), len(words)}
        remarks: list[Remark] = []
        with engines.stage("prosody"):
            held = held_vowels(segment.samples, contour)
            for first, last in pairwise(sorted(cuts)):
                # A hesitation between two sentences belongs to the one that it delays.
                since = contour.frame(words[first - 1].end) if first else 0
                filled_s = round(float(held[since : contour.frame(words[last - 1].end)].sum()) * FRAME_S, 2)
                speaker = self.speaker(track, voices[first])
                remarks.append(self._remark(words[first:last], speaker, track, contour, filled_s))
        return remarks

    def _recognised(self, segment: Segment, track: str) -> list[Word]:
        recognizer, recent = self._engines.recognizer, self.state.recent.setdefault(track, RecentWords())
        prompt = Prompt(self._options.vocabulary, recent.before(segment.start))
        with self._engines.stage("recognition"):
            words = recognizer.transcribe(segment, prompt)
        recent.add(words)
        return words

    def _voices(self, segment: Segment, words: list[Word], sentence_starts: list[int]) -> list[int]:
        if not self._options.diarize or self._options.speakers == 1:
            return [0] * len(words)
        encoder = self._engines.voice_encoder
        with self._engines.stage("voices"):
            spans = [(word.start - segment.start, word.end - segment.start) for word in words]
            return self.state.voices.assign(encoder, normalised(segment.samples), spans, sentence_starts)

    def _remark(
        self, words: list[Word], speaker: str, track: str | None, contour: Contour, filled_s: float
    ) -> Remark:
        start, end = words[0].start, words[-1].end
        contour = contour.between(start, end)
        sound = Sound([(w.word, w.start, w.end) for w in words], contour.f0_hz, contour.rms, filled_s)
        text = self._engines.recognizer.separator.join(word.word for word in words)
        row = Row(text, speaker, start, end, sound=sound)
        return Remark(row, track, words, contour, contour.prosody(len(words), filled_s))
