"""One partition of the audio topic on a worker: every record, once and in order, to its meeting.

Around a rebalance Faust may repeat records, or skip and still commit them. So the partition keeps its own
cursor, reads from Kafka whatever Faust left out, and resumes from its own checkpoint, not the group's offset.
"""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress

from faust.types import TP

from ..errors import USER_ERRORS, TenorError
from ..inputs import check_id
from .follower import Follower, expired, too_late
from .history import History, Raw
from .outputs import Receipt, Reject
from .records import Record
from .state import Checkpoint, Saved
from .station import Station
from .topics import partition_of

log = logging.getLogger(__name__)

CHECKPOINT_EVERY_S = 2.0


class Partition:
    def __init__(self, station: Station, number: int) -> None:
        self._station, self._number = station, number
        self._history = History(station.cluster, number)
        self._followers: dict[bytes, Follower] = {}
        self._tasks = asyncio.TaskGroup()
        self._answers: deque[Reject | Receipt] = deque()
        self._next: int | None = None  # the offset to route next; None until the Table is recovered
        self._end = 0  # the records before this offset are known to exist
        self._wake = asyncio.Event()

    def offer(self, raw: Raw) -> None:
        """Take a record from Faust, without ever making it wait."""
        self._end = max(self._end, raw.offset + 1)
        if raw.offset == self._next:
            self._route(raw)
        if self._answers or (self._next or 0) < self._end:
            self._wake.set()

    async def run(self) -> None:
        """Analyse the partition's meetings until cancelled."""
        await self._recovered()
        value = self._station.table.data.get(Checkpoint.key(self._number))
        stored = (Checkpoint.decode(value) if value else Checkpoint()).offset
        end = await self._history.end()
        if stored > end:
            state, audio = self._station.cluster.topic("state"), self._station.cluster.topic("audio")
            raise TenorError(f"{state} is ahead of {audio}, which has been made anew: delete {state} too")
        async with self._tasks:
            self._next, self._end, stored_at = stored, max(self._end, end), 0.0
            self._resume_meetings(stored)
            while True:
                self._wake.clear()
                if self._next < self._end:
                    await self._read_missed(self._next)
                unsaved = (follower.unsaved_from for follower in self._followers.values())
                safe = min([self._next, *(offset for offset in unsaved if offset is not None)])
                # Answers to the records before `safe` go first: nobody will read those records again.
                for _ in range(len(self._answers)):
                    await self._station.answer(self._answers.popleft())
                if safe > stored and time.monotonic() - stored_at > CHECKPOINT_EVERY_S:
                    await self._station.store(
                        self._number, Checkpoint.key(self._number), Checkpoint(offset=safe)
                    )
                    stored, stored_at = safe, time.monotonic()
                if self._next >= self._end and not self._answers:
                    await self._pause()

    async def _recovered(self) -> None:
        """Wait until the Table holds this partition. Faust's signal also fires for a broken-off recovery."""
        recovery = self._station.recovery
        place = TP(self._station.cluster.topic("state"), self._number)
        while True:
            read, last = recovery.active_offsets.get(place), recovery.active_highwaters.get(place)
            if read is not None and last is not None and read >= last and not self._station.app.rebalancing:
                return recovery.flush_buffers()
            await asyncio.sleep(0.05)

    async def _pause(self) -> None:
        """Wait for work. A record that Faust has fetched and a second later not delivered was skipped."""
        fetched = self._station.fetched(self._number)
        with suppress(TimeoutError):
            async with asyncio.timeout(1):
                await self._wake.wait()
                return
        self._end = max(self._end, fetched)

    def _resume_meetings(self, stop: int) -> None:
        """Those that get no further record must go on too: their end may lie before the checkpoint."""
        for key, value in list(self._station.table.data.items()):
            # Most entries are of finished meetings, and are not worth parsing.
            if b'"snapshot"' in value and partition_of(key, self._station.partitions) == self._number:
                self._follow(key, Saved.decode(value), stop)

    async def _read_missed(self, start: int) -> None:
        page = await self._history.page(start, self._end)
        if self._next != start:
            return  # Faust has delivered them meanwhile
        if page.start > start:
            # Whose they were cannot be known: any meeting that was under way, or one that no worker has seen.
            for key in (None, *self._followers):
                self._reject(key, start, expired(range(start, page.start)))
        for raw in page.records:
            self._route(raw)
        self._next = page.stop

    def _route(self, raw: Raw) -> None:
        self._next = raw.offset + 1
        try:
            key = self._checked_key(raw)
            record = Record.decode(raw.value, raw.headers)
        except TenorError as error:
            return self._reject(raw.key, raw.offset, str(error))
        follower = self._followers.get(key)
        if not follower or follower.done:
            value = self._station.table.data.get(key)
            saved = Saved.decode(value) if value else Saved(offset=raw.offset - 1)
            if saved.finished:
                if raw.offset > saved.offset:
                    self._answers += too_late(self._number, key.decode(), saved, raw, record)
                return None
            follower = self._follow(key, saved, raw.offset)
        return follower.inbox.put(raw)

    def _checked_key(self, raw: Raw) -> bytes:
        if not raw.key:
            raise TenorError("the record has no key; it must be the meeting's id")
        if raw.key not in self._followers:
            check_id(raw.key.decode(errors="replace"))
            if (home := partition_of(raw.key, self._station.partitions)) != self._number:
                raise TenorError(
                    f"this key belongs on partition {home}: use Java's default partitioner "
                    "(in librdkafka, partitioner=murmur2_random)"
                )
        return raw.key

    def _follow(self, key: bytes, saved: Saved, stop: int) -> Follower:
        follower = Follower(self._station, self._number, self._history, key, saved, stop)
        self._followers[key] = follower
        self._tasks.create_task(self._see_through(key, follower))
        return follower

    async def _see_through(self, key: bytes, follower: Follower) -> None:
        try:
            await follower.run()
        except USER_ERRORS as error:
            # Its snapshot is from a newer release, or Kafka refuses what it writes. It and its records stay
            # in Kafka for a worker that fares better, and the other meetings go on.
            log.error("Meeting %s is set aside: %s", key.decode(), error)
            self._reject(key, follower.offset, f"the meeting waits for another worker: {error}")
        else:
            if self._followers[key] is follower:
                del self._followers[key]

    def _reject(self, key: bytes | None, offset: int, reason: str) -> None:
        meeting = key[:200].decode(errors="replace") if key else None
        self._answers.append(
            Reject(meeting=meeting, partition=self._number, offset=offset, reason=reason[:1000])
        )
        self._wake.set()
