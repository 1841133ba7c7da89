"""A meeting: audio and text go in, and events come out.

It has no clock, socket, file or thread. Its time is the count of samples, so the same inputs in the same
order give the same stored events, however they are chunked or paced.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..audio.bleed import without_bleed
from ..audio.channels import to_float
from ..audio.measures import RATE, Samples
from ..audio.track import Segment, Track, TrackState
from ..models.labels import Act
from ..models.rows import Row
from .engines import Engines
from .errors import MeetingFinishedError, TenorError
from .events import StoredEvent
from .hearing import Hearing
from .inputs import MAX_JUMP_S, MAX_SPEAKERS, MAX_TRACKS, SoundInput, TextInput, checked
from .minutes import Minutes
from .preview import EVERY_S, FIRST_AFTER_S, Draft, Preview
from .remarks import Remark
from .settings import MeetingOptions
from .snapshot import Snapshot

STALLED_S = 2.0  # a track further behind the others than this has stopped, and is not merely late
BRIDGED_S = 1.0  # a shorter hole in a track is lost packets, and does not end a sentence
WORD_S = 0.36  # an average word with its share of pauses, for text that comes without times


class Meeting:
    """Made by `Analyzer.meeting` or `Analyzer.restore`. Use it from one thread at a time."""

    def __init__(self, state: Snapshot, engines: Engines) -> None:
        self.id: str = state.id
        self.options: MeetingOptions = state.options
        self._state, self._engines = state, engines
        self._hearing = Hearing(state.hearing, state.options, engines)
        self._minutes = Minutes(state.id, state.minutes, engines)
        self._tracks = {name: Track(track, state.options.endpoint_s) for name, track in state.tracks}
        self._odd_bytes: dict[str | None, bytes] = {}
        self._drafts: dict[str | None, Draft] = {}

    @property
    def finished(self) -> bool:
        return self._state.finished

    @property
    def next_seq(self) -> int:
        return self._state.minutes.seq

    @property
    def now_s(self) -> float:
        """The time of the foremost track or, before any sound, of the latest text."""
        return max((track.now_s for track in self.tracks.values()), default=self._state.said[0])

    @property
    def tracks(self) -> dict[str | None, TrackState]:
        """Where each track stands, to read only. None names the mixed track."""
        return dict(self._state.tracks)

    def track(self, speaker: str | None) -> TrackState | None:
        return self.tracks.get(speaker)

    def feed(
        self,
        samples: NDArray[Any] | bytes,
        sample_rate: int = RATE,
        speaker: str | None = None,
        position: int | None = None,
    ) -> list[StoredEvent]:
        """Take a track's next sound: an array (mono, or frames by channels), or mono 16-bit bytes.

        A track with a `speaker` is that person's. On the one without, speakers are told apart by voice.
        `position` counts the track's earlier samples: with it, repeats are ignored and holes move the clock.
        """
        self._check_open()
        given = checked(SoundInput, speaker=speaker, sample_rate=sample_rate, position=position)
        known = self.track(speaker)
        if (given.position or 0) - (known.received if known else 0) > MAX_JUMP_S * given.sample_rate:
            raise TenorError(f"position {position} is more than 24 hours ahead of the track")
        block = self._block(samples, speaker, aligned=position is not None)
        track = self._track(speaker, given.sample_rate)
        state = track.state
        at = track.filled if given.position is None else given.position
        if at + len(block) > state.received:
            if given.sample_rate != state.sample_rate:
                self._restart(speaker, state.now_s, state.received, given.sample_rate)
            if self.now_s - state.now_s > STALLED_S:
                self._restart(speaker, self.now_s, max(at, state.received), state.sample_rate)
        if at - state.received > BRIDGED_S * state.sample_rate:
            self._restart(
                speaker, state.now_s + (at - state.received) / state.sample_rate, at, state.sample_rate
            )
        hole = np.zeros((max(0, at - track.filled), block.shape[1]), np.float32)
        for sound in (hole, block[max(0, track.filled - at) :]):
            for segment in track.feed(sound):
                self._hear(segment, speaker)
                self._minutes.silent_until(speaker, state.silent_until_s, self._speaking())
        return self._minutes.take()

    def say(
        self,
        text: str,
        speaker: str,
        start: float | None = None,
        end: float | None = None,
        act: Act | None = None,
        timed: bool = True,
    ) -> list[StoredEvent]:
        """Take one utterance as text. Without times it starts now, and its length is an estimate."""
        self._check_open()
        said = checked(TextInput, text=text.strip(), speaker=speaker, start=start, end=end, act=act)
        speakers = self._state.minutes.contributions.speakers
        if speaker not in speakers and len(speakers) >= MAX_SPEAKERS:
            raise TenorError(f"a meeting has at most {MAX_SPEAKERS} speakers")
        timed = timed and said.start is not None and said.end is not None
        length_s = WORD_S * len(text.split())
        start, end = said.start, said.end
        if start is None:
            start = round(max(self.now_s, self._state.said[1]) if end is None else max(0, end - length_s), 3)
        if end is None:
            end = round(start + length_s, 3)
        if end < start:
            raise TenorError(f"an utterance cannot end at {end} s, before its start at {start} s")
        self._state.said = (start, end)
        self._hearing.state.echoes.expect(said.text, start, end, timed)
        self._minutes.add(Remark(Row(said.text, speaker, start, end, timed, said.act)), self._speaking())
        return self._minutes.take()

    def act(self, action: str, speaker: str) -> None:
        """Report what a system did, for heads that predict its next action."""
        self._check_open()
        self._minutes.act(action, speaker)

    def join(self, speaker: str | None = None, sample_rate: int = RATE) -> list[StoredEvent]:
        """Start a track, or start it again, at exactly the meeting's present time."""
        self._check_open()
        rate = checked(SoundInput, speaker=speaker, sample_rate=sample_rate).sample_rate
        now_s = self.now_s
        self._restart(speaker, now_s, self._track(speaker, rate).state.received, rate)
        self._odd_bytes.pop(speaker, None)
        return self._minutes.take()

    def flush(self, speaker: str | None = None) -> list[StoredEvent]:
        """Make one track's speech final now, and end its turn."""
        self._check_open()
        self._flush(speaker)
        return self._minutes.take()

    def finish(self, reason: str = "finished") -> list[StoredEvent]:
        """End the meeting: the last words, every outstanding revision, and the summary."""
        self._check_open()
        for name in self._tracks:
            self._flush(name)
        self._minutes.finish(reason, self.now_s)
        self._state.finished = True
        return self._minutes.take()

    def previews(self) -> list[Preview]:
        """A caption to compute for each track with enough new speech that is not final yet."""
        previews: list[Preview] = []
        for name, track in self._tracks.items():
            state, draft = track.state, self._drafts.get(name)
            if state.speaking_since is None:
                continue
            if draft is None or draft.start != state.final_s:
                draft = self._drafts[name] = Draft(
                    state.final_s, state.speaking_since + FIRST_AFTER_S - EVERY_S
                )
            if state.speech_end_s - draft.heard_s < EVERY_S:
                continue
            draft.heard_s = state.speech_end_s
            if segment := self._own(track.pending(), name):
                hearing = self._hearing
                echoes, speaker = hearing.state.echoes.model_copy(deep=True), hearing.speaker(name)
                terms = self.options.vocabulary
                previews.append(Preview(self.id, name, speaker, segment, draft, echoes, terms, self._engines))
        return previews

    def snapshot(self) -> bytes:
        """The whole state, without audio. After a restore, feed each track again from its `resume_from`."""
        self._state.minutes = self._minutes.state
        return self._state.model_dump_json().encode()

    def drop_pending(self) -> list[StoredEvent]:
        """After a restore, go on without feeding the tracks again. Unfinished speech becomes a gap."""
        self._check_open()
        for name, track in self._tracks.items():
            if track.filled < track.state.received:
                self._flush(name)
        return self._minutes.take()

    def _check_open(self) -> None:
        if self.finished:
            raise MeetingFinishedError(f"meeting {self.id} has finished")

    def _block(self, samples: NDArray[Any] | bytes, speaker: str | None, aligned: bool) -> Samples:
        if not isinstance(samples, bytes | bytearray | memoryview):
            return to_float(np.asarray(samples))
        data = (b"" if aligned else self._odd_bytes.get(speaker, b"")) + bytes(samples)
        self._odd_bytes[speaker] = data[len(data) // 2 * 2 :]
        return to_float(np.frombuffer(data, "<i2", len(data) // 2))

    def _track(self, name: str | None, sample_rate: int) -> Track:
        if name not in self._tracks:
            if len(self._tracks) >= MAX_TRACKS:
                raise TenorError(f"a meeting has at most {MAX_TRACKS} tracks")
            # Tracks that are fed in turn from the start belong together, though one's first chunk came first.
            state = TrackState(sample_rate=sample_rate, base_s=self.now_s if self.now_s > STALLED_S else 0)
            self._state.tracks.append((name, state))
            self._tracks[name] = Track(state, self.options.endpoint_s)
        return self._tracks[name]

    def _restart(self, name: str | None, at_s: float, position: int, sample_rate: int) -> None:
        self._flush(name)
        self._tracks[name].restart(at_s, position, sample_rate)

    def _flush(self, name: str | None) -> None:
        if track := self._tracks.get(name):
            state = track.state
            if track.filled < state.received and state.speaking_since is not None:
                self._minutes.gap(name, state.speaking_since, state.now_s)
            self._hear(track.flush(), name)
        self._minutes.close_turns(lambda turn: name == (turn.track if turn.contour else turn.speaker))

    def _hear(self, segment: Segment | None, name: str | None) -> None:
        if segment := self._own(segment, name):
            for remark in self._hearing.remarks(segment, name):
                self._minutes.add(remark, self._speaking())

    def _own(self, segment: Segment | None, name: str | None) -> Segment | None:
        """The segment without what other tracks heard better."""
        levels = [track.state.levels for track in self._tracks.values()]
        return segment and without_bleed(segment, levels, list(self._tracks).index(name))

    def _speaking(self) -> set[str | None]:
        return {name for name, track in self.tracks.items() if track.speaking_since is not None}
