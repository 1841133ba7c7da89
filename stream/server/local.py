"""The engine that analyses meetings in the server's own process."""

import asyncio
import logging
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from .. import DEMO
from ..analyzer import Analyzer
from ..errors import USER_ERRORS, MeetingFinishedError
from ..events import StoredEvent
from ..meeting import Meeting
from ..playback import Playback
from ..runner import LaneClosedError, Runner
from ..settings import MeetingOptions
from .engine import Audio, Flush, Input, Join, Progress, apply, ended, progress_of
from .errors import AnalysisError, StorageError
from .log import Failed, Log
from .sound import PIECE_S

logger = logging.getLogger(__name__)

SAVE_EVERY_S = 2.0
"""During speech the state is saved this often, so that a crash leaves a gap of about the right length."""
REHEARSAL_S = 12
DENSE_TALK = 1.2
"""A live meeting's cost over the rehearsal's. Dense AMI talk costs 0.92 of it, and its frames 0.25 more."""


@dataclass(frozen=True)
class _Step:
    """What one input led to."""

    events: list[StoredEvent]
    snapshot: bytes | None
    progress: list[Progress]


class _Running:
    """A meeting in memory, kept no further ahead of the database than its unfinished speech."""

    def __init__(self, meeting: Meeting, runner: Runner, log: Log) -> None:
        self.lane = runner.open(meeting)
        self.failure: Exception | None = None
        self._log = log
        self._saved_s = -SAVE_EVERY_S
        self._last: tuple[Audio, bytearray] | None = None  # the latest call's sound, and what joined it

    async def hear(self, audio: Audio) -> None:
        """Sound that would wait in line anyway joins the sound before it, since each call has its cost."""
        if self._last and self.lane.behind and not self.lane.closed:
            first, pcm = self._last
            fits = len(pcm) + len(audio.pcm) <= 2 * PIECE_S * audio.sample_rate
            if fits and (audio.speaker, audio.sample_rate) == (first.speaker, first.sample_rate):
                pcm += audio.pcm
                return
        whole = bytearray(audio.pcm)
        await self.submit(lambda meeting: apply(meeting, replace(audio, pcm=bytes(whole))), save=False)
        self._last = audio, whole

    async def now_s(self) -> float:
        """The meeting's time, once all that was submitted is done."""
        time_s = await self.lane.submit(lambda meeting: meeting.now_s)
        self._last = None
        return await time_s

    async def submit(
        self, work: Callable[[Meeting], list[StoredEvent]], save: bool
    ) -> asyncio.Future[_Step | Exception]:
        step = await self.lane.submit(lambda meeting: self._step(meeting, work, save), self._commit)
        self._last = None
        return step

    def _step(
        self, meeting: Meeting, work: Callable[[Meeting], list[StoredEvent]], save: bool
    ) -> _Step | Exception:
        try:
            events = work(meeting)
        except USER_ERRORS as error:
            if save or isinstance(error, MeetingFinishedError):
                raise  # it changed nothing, and its sender is waiting to hear
            return error
        except Exception:
            logger.exception("Meeting %s failed", meeting.id)
            return AnalysisError("the analysis failed; connect again to go on from the last stored event")
        progress = progress_of(meeting)
        speaking = any(track.speaking_since is not None for track in progress)
        save = save or bool(events) or (speaking and meeting.now_s >= self._saved_s + SAVE_EVERY_S)
        if not speaking:
            self._saved_s = -SAVE_EVERY_S  # the next speech is saved as it begins
        elif save:
            self._saved_s = meeting.now_s
        return _Step(events, meeting.snapshot() if save and not meeting.finished else None, progress)

    async def _commit(self, step: _Step | Exception) -> None:
        meeting = self.lane.meeting.id
        try:
            if isinstance(step, Exception):
                raise step
            await self._log.commit(meeting, step.events, step.snapshot, step.progress)
        except Exception as error:
            # Memory is now ahead of the database. Dropping it makes this the same as a crash, which is
            # safe: nothing of this step was sent, and the next client starts from the stored snapshot.
            if isinstance(error, StorageError):
                logger.error("Meeting %s is paused: %s", meeting, error)
            self.failure = error
            self.lane.close()
            self._log.tell(meeting, Failed(error))
            raise


def rehearse(analyzer: Analyzer) -> float:
    """Run every stage once, so that no client waits for a model. Give the cores that a meeting needs here.

    It counts CPU time, which other programs' work at this moment leaves about the same. The first run is a
    quarter slower, while the libraries fill their caches.
    """
    return DENSE_TALK * min(_cost(analyzer) for _ in range(2))


def _cost(analyzer: Analyzer) -> float:
    meeting = analyzer.meeting()
    with Playback([DEMO]) as playback:
        times = (meeting.now_s for events in playback.into(meeting) if events)
        began_s, began = next(times), time.process_time()
        ended_s = next(now_s for now_s in times if now_s > began_s + REHEARSAL_S)
    return (time.process_time() - began) / (ended_s - began_s)


class LocalEngine:
    def __init__(self, analyzer: Analyzer, runner: Runner, log: Log) -> None:
        self._analyzer, self._runner, self._log = analyzer, runner, log
        self._running: dict[str, _Running] = {}

    async def open(self, meeting: str, options: MeetingOptions) -> None:
        if meeting in self._running and not self._running[meeting].failure:
            return
        if snapshot := await self._log.store.snapshot(meeting):
            state = await asyncio.to_thread(self._analyzer.restore, snapshot)
        else:
            state = await asyncio.to_thread(self._analyzer.meeting, meeting, options)
        running = self._running[meeting] = _Running(state, self._runner, self._log)
        if snapshot:  # audio is not kept, so speech that was not final becomes a gap
            await (await running.submit(Meeting.drop_pending, save=True))

    async def send(self, meeting: str, item: Input) -> None:
        with self._found(meeting) as running:
            lane, admission = running.lane, self._runner.admission
            if isinstance(item, Audio):
                admission.keep(lane.demand)
                lane.show = self._log.show if meeting in self._log.captioned else None
                await running.hear(item)
                return
            if isinstance(item, Join):
                admission.admit(lane.demand)
            await (await running.submit(lambda state: apply(state, item), save=True))
            if isinstance(item, Flush) and item.speaker in lane.final_s:
                admission.release(lane.demand)

    async def settle(self, meeting: str) -> float:
        with self._found(meeting) as running:
            return await running.now_s()

    async def forget(self, meeting: str) -> None:
        if running := self._running.pop(meeting, None):
            running.lane.close()

    @contextmanager
    def _found(self, meeting: str) -> Generator[_Running]:
        """The running meeting. If it is set aside meanwhile, the caller learns why."""
        if not (running := self._running.get(meeting)):
            raise ended(meeting)
        try:
            yield running
        except LaneClosedError as error:
            raise running.failure or ended(meeting) from error
