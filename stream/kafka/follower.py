"""One meeting on a worker: its records go into a `Meeting`, and its events and snapshots go out.

Nothing here needs to survive. The same records give the same events, so whoever has the partition next
restores the last snapshot, reads on from its offset, and at worst repeats some events exactly.
"""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Iterator
from functools import partial

from ..errors import USER_ERRORS, TenorError
from ..events import Caption, StoredEvent
from ..meeting import Meeting
from ..runner import Lane
from ..server.engine import Audio, Progress, apply, progress_of
from .history import History, Raw
from .inbox import Inbox
from .outages import RefusedError
from .outputs import Receipt, Reject, Step
from .pending import Pending
from .records import Record
from .state import Saved
from .station import Station

log = logging.getLogger(__name__)

SAVE_EVERY_S = 10.0
"""Without events, or while records wait. It bounds what the next worker must analyse again."""
LONGEST_JUMP_S = 3600
"""How far a position may run ahead of the meeting, besides the time that has really passed. Were a wrong one
accepted, all the track's later audio would pass for repeats."""
BEHIND_MS = 1000
"""With more than this waiting, a preview would be out of date before it was shown."""
REPORT_EVERY_S = 0.25


def expired(offsets: range) -> str:
    return f"offsets {offsets.start} to {offsets.stop - 1} expired before they were analysed"


def too_late(
    partition: int, meeting: str, saved: Saved, raw: Raw, record: Record
) -> Iterator[Reject | Receipt]:
    """The answers to a record that follows the meeting's end."""
    if record.receipt:
        yield _receipt(meeting, raw, saved).model_copy(update={"late": True})
    # A worker's own idle mark may lose the race with the real end, and a mere question loses nothing.
    if record.after is None and (record.value or record.mark):
        yield Reject(
            meeting=meeting, partition=partition, offset=raw.offset, reason="the meeting has finished"
        )


class Follower:
    def __init__(
        self, station: Station, partition: int, history: History, key: bytes, saved: Saved, stop: int
    ) -> None:
        """Go on from `saved`. Records before `stop` are read from `history`; put later ones in the inbox."""
        self.inbox = Inbox(history, key, range(saved.offset + 1, stop), self._report_expired)
        self.unsaved_from = None if saved.snapshot else saved.offset + 1
        """Until the Table knows of the meeting, the offset that the partition's checkpoint must not pass."""
        self.done = False
        self._station, self._partition, self._history = station, partition, history
        self._key, self._id, self._saved = key, key.decode(), saved
        self._pending = Pending()
        self._lane: Lane | None = None
        self._reported: list[Progress] = []
        self._stored, self._stored_at = saved.model_copy(), -math.inf
        self._heard_at = time.monotonic()

    @property
    def offset(self) -> int:
        """Of the latest record that the meeting has taken."""
        return self._saved.offset

    async def run(self) -> None:
        try:
            if self._saved.snapshot:
                await self._restore(self._saved.snapshot.encode())
            while self.inbox or not self._saved.finished:
                if raw := await self.inbox.get(timeout_s=1):
                    await self._take(raw)
                    self._heard_at = time.monotonic()
                elif time.monotonic() - self._heard_at > self._station.idle_s:
                    await self._mark_idle()
                await self._save_if_due()
            self.done = True
            ended = self._saved.model_dump(include={"offset", "next_seq", "now_s", "finished"})
            await self._station.store(self._partition, self._key, Saved(**ended))
        finally:
            if self._lane:
                self._lane.close()

    async def _restore(self, snapshot: bytes) -> None:
        meeting = await asyncio.to_thread(self._station.analyzer.restore, snapshot)
        lane = self._lane = self._station.runner.open(meeting)
        for positions in self._saved.pending:
            await self._refill(lane, positions)
        await self._emit(lane, Meeting.drop_pending)  # a track that could not be refilled gets a gap event

    async def _refill(self, lane: Lane, positions: dict[int, int]) -> None:
        """Give a restored track the audio that it had not finished with, as far as that has not expired."""
        start, stop = min(positions), max(positions) + 1
        while start < stop:
            page = await self._history.page(start, stop, self._key)
            if page.start > start:
                return
            for raw in page.records:
                if (position := positions.get(raw.offset)) is not None:
                    record = Record.decode(raw.value, raw.headers)
                    sound = Audio(record.speaker, record.rate, record.value, position)
                    await lane.call(partial(apply, item=sound))
                    self._pending.add(raw.offset, record, position)
            start = page.stop

    async def _take(self, raw: Raw) -> None:
        saved = self._saved
        if raw.offset <= saved.offset:
            return
        try:
            record = Record.decode(raw.value, raw.headers)
        except TenorError:
            return  # the partition has rejected it; it comes here only when Kafka is read again
        if saved.finished:
            for answer in too_late(self._partition, self._id, saved, raw, record):
                await self._station.answer(answer)
            return
        lane = self._lane = self._lane or self._station.runner.open(
            self._station.analyzer.meeting(self._id, record.options)
        )
        meeting = lane.meeting
        previews = self._station.captions and self.inbox.waiting_ms < BEHIND_MS
        lane.show = partial(self._show, meeting) if previews else None
        refused = await self._attempt(lane, raw, record) if record.after in (None, saved.offset) else None
        saved.offset, saved.timestamp_ms = raw.offset, raw.timestamp_ms
        saved.next_seq, saved.now_s, saved.finished = meeting.next_seq, meeting.now_s, meeting.finished
        if refused:
            await self._reject(raw.offset, refused)
        if record.receipt:
            await self._station.answer(_receipt(self._id, raw, saved).model_copy(update={"refused": refused}))

    async def _attempt(self, lane: Lane, raw: Raw, record: Record) -> str | None:
        """Apply a record, or give the reason why it cannot be used."""
        try:
            if record.samples:
                await self._hear(lane, raw, record)
            await self._obey(lane, record)
        except RefusedError:
            raise  # an event could not be written, and to go on would leave a hole
        except USER_ERRORS as error:
            return str(error)
        except Exception as error:  # it would fail again on every worker, and the meeting never get past it
            log.exception("Meeting %s failed at offset %d", self._id, raw.offset)
            return f"internal error: {error!r}"
        return None

    async def _hear(self, lane: Lane, raw: Raw, record: Record) -> None:
        self._check_jump(lane.meeting, raw, record)
        before = lane.meeting.track(record.speaker)
        received = before.received if before else 0
        for sound in record.sounds():
            await self._emit(lane, partial(apply, item=sound))
        if (track := lane.meeting.track(record.speaker)) and track.received > received:
            self._pending.add(raw.offset, record, track.received - record.samples)

    async def _obey(self, lane: Lane, record: Record) -> None:
        serials, speaker = self._saved.serials, record.speaker or ""
        if record.serial is None or record.serial > serials.get(speaker, -1):
            self._saved.joined |= record.mark == "join"
            for item in record.others():
                await self._emit(lane, partial(apply, item=item))
            if record.serial is not None:
                serials[speaker] = record.serial

    def _check_jump(self, meeting: Meeting, raw: Raw, record: Record) -> None:
        if record.position is None:
            return
        track = meeting.track(record.speaker)
        received, now_s = (track.received, track.now_s) if track else (0, meeting.now_s)
        ahead_s = now_s + (record.position - received) / record.rate - meeting.now_s
        passed_s = max(raw.timestamp_ms - (self._saved.timestamp_ms or raw.timestamp_ms), 0) / 1000
        if ahead_s > LONGEST_JUMP_S + passed_s:
            raise TenorError(f"position {record.position} is {ahead_s / 3600:.1f} hours ahead of the meeting")

    async def _emit(self, lane: Lane, work: Callable[[Meeting], list[StoredEvent]]) -> None:
        events = await lane.call(work)
        headers = await self._report(lane.meeting, events) if self._saved.joined else {}
        # One at a time, so that even with retries the first copy of each event is in order.
        for event in events:
            await self._station.publish("events", event, **headers)

    async def _save_if_due(self) -> None:
        """Only after the events are acknowledged: a snapshot ahead of them would lose them in a crash.

        And soon after, since a worker with other models or another processor might not repeat them exactly.
        """
        saved = self._saved
        due = saved.next_seq > self._stored.next_seq and not self.inbox
        due = due or time.monotonic() - self._stored_at > SAVE_EVERY_S
        if due and self._lane and not saved.finished and saved.offset > self._stored.offset:
            saved.snapshot = (await self._lane.call(Meeting.snapshot)).decode()
            saved.pending = self._pending.positions(self._lane.meeting)
            await self._station.store(self._partition, self._key, saved)
            self._stored, self._stored_at, self.unsaved_from = saved.model_copy(), time.monotonic(), None

    async def _mark_idle(self) -> None:
        """End the meeting by way of the audio topic, so that a replay ends it at the same place.

        `after` voids the mark if any record precedes it that this worker has yet to see: lag is not idleness.
        """
        mark = Record(mark="finish", reason="idle", after=self._saved.offset)
        await self._station.send("audio", self._key, b"", mark.headers, self._partition)
        self._heard_at = time.monotonic()

    async def _report(self, meeting: Meeting, events: list[StoredEvent]) -> dict[str, int]:
        """Tell the gateway of a step. Gives the header that points from the step's events to it."""
        progress = progress_of(meeting)
        news = len(progress) != len(self._reported) or any(
            now.speaking_since != last.speaking_since or now.now_s >= last.now_s + REPORT_EVERY_S
            for now, last in zip(progress, self._reported, strict=True)
        )
        if not (events or news):
            return {}
        self._reported, step = progress, Step(meeting=self._id, progress=progress, events=events)
        return {"step": await self._station.publish("progress", step)}

    def _show(self, meeting: Meeting, caption: Caption) -> None:
        self._station.show(caption, meeting.next_seq)

    async def _report_expired(self, offsets: range) -> None:
        await self._reject(offsets.start, expired(offsets))

    async def _reject(self, offset: int, reason: str) -> None:
        await self._station.answer(
            Reject(meeting=self._id, partition=self._partition, offset=offset, reason=reason)
        )


def _receipt(meeting: str, raw: Raw, saved: Saved) -> Receipt:
    return Receipt(meeting=meeting, offset=raw.offset, next_seq=saved.next_seq, now_s=saved.now_s)
