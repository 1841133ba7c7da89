"""Bringing what the workers write into the server's log: every meeting's, whoever sent its audio."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TypeVar

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from pydantic import Field, TypeAdapter

from ..errors import TenorError
from ..events import EVENT, Caption, StoredEvent
from ..server.engine import Progress
from ..server.log import Log
from .cluster import Cluster, Kind
from .outages import close, patiently
from .outputs import REPORT, Receipt, check_readable, number
from .records import NewerFormatError
from .state import Entry
from .topics import partition_of

logger = logging.getLogger(__name__)
T = TypeVar("T")
Records = list[ConsumerRecord[bytes, bytes]]

REMEMBER_EVERY_S = 5.0


class Bookmark(Entry):
    """Where to go on in each partition of the events topic. It may lag, as the log ignores repeats."""

    offsets: dict[int, int] = Field(default_factory=dict[int, int])


class Relay:
    """It is in no consumer group: each gateway has a log of its own, and keeps its place in that."""

    def __init__(self, cluster: Cluster, log: Log, heard: Callable[[str, Receipt | None], None]) -> None:
        self._cluster, self._log, self._heard = cluster, log, heard
        self._consumer = AIOKafkaConsumer(**cluster.connection, auto_offset_reset="earliest")
        self._setting = f"kafka:{cluster.topic('events')}"
        self._bookmark, self._remembered = Bookmark(), Bookmark()
        self._reports_read: dict[TopicPartition, int] = {}  # the offset to read next
        self._next_seq: dict[str, int] = {}  # of meetings that are under way

    async def start(self, partitions: dict[Kind, int]) -> None:
        def places(kind: Kind) -> list[TopicPartition]:
            return [TopicPartition(self._cluster.topic(kind), number) for number in range(partitions[kind])]

        if stored := await self._log.store.setting(self._setting):
            self._bookmark = Bookmark.decode(stored.encode())
        await self._consumer.start()
        fleeting = places("progress") + places("captions")
        # Before `assign`: a request would wait behind the first fetch.
        starts = await self._consumer.end_offsets(fleeting) | {
            place: self._bookmark.offsets.get(place.partition, 0) for place in places("events")
        }
        self._reports_read = {place: starts[place] for place in places("progress")}
        self._consumer.assign(list(starts))
        for place, offset in starts.items():
            self._consumer.seek(place, offset)

    async def stop(self) -> None:
        await close(self._consumer)

    async def run(self) -> None:
        remember_at = 0.0
        while True:
            batch: dict[TopicPartition, Records] = {}
            try:
                batch = await patiently(lambda: self._consumer.getmany(timeout_ms=1000, max_records=500))
                await self._take(batch)
                if self._bookmark != self._remembered and time.monotonic() > remember_at:
                    await self._log.store.set_setting(self._setting, self._bookmark.model_dump_json())
                    self._remembered = self._bookmark.model_copy(deep=True)
                    remember_at = time.monotonic() + REMEMBER_EVERY_S
            except Exception as error:
                # Such as a full disk: the events stay in Kafka until that is put right.
                known = isinstance(error, TenorError)
                logger.error("Events wait in Kafka: %s", error, exc_info=not known)
                for place, records in batch.items():
                    self._consumer.seek(place, records[0].offset)
                for place, offset in self._reports_read.items():
                    self._consumer.seek(place, offset)
                await asyncio.sleep(5)

    async def _take(self, batch: dict[TopicPartition, Records]) -> None:
        def of(kind: Kind) -> list[tuple[TopicPartition, Records]]:
            return [item for item in batch.items() if item[0].topic == self._cluster.topic(kind)]

        for place, records in of("progress"):
            await self._take_reports(place, records)
        for place, records in of("events"):
            await self._take_events(records)
            self._bookmark.offsets[place.partition] = records[-1].offset + 1
        for _, records in of("captions"):
            for caption, record in _read(records, EVENT):
                # One that the events have overtaken would bring back words that are final.
                fresh = number(record.headers, "next_seq") >= self._next_seq.get(caption.meeting, 0)
                if isinstance(caption, Caption) and fresh:
                    self._log.show(caption)

    async def _take_reports(self, place: TopicPartition, records: Records) -> None:
        for report, _ in _read(records, REPORT):
            if isinstance(report, Receipt):
                self._heard(report.meeting, report)
            else:
                await self._commit(report.meeting, report.events, report.progress)
        self._reports_read[place] = records[-1].offset + 1

    async def _take_events(self, records: Records) -> None:
        for _, run in groupby(_read(records, EVENT), key=lambda pair: pair[0].meeting):
            pairs = list(run)
            await self._await_step(pairs[-1][1])
            await self._commit(pairs[0][0].meeting, [event for event, _ in pairs if event.type != "caption"])

    async def _await_step(self, record: ConsumerRecord[bytes, bytes]) -> None:
        """An event's step goes first: from it, a Deepgram client learns whether the speaker has paused."""
        if step := number(record.headers, "step"):
            home = partition_of(record.key or b"", len(self._reports_read))
            place = TopicPartition(self._cluster.topic("progress"), home)
            while self._reports_read[place] <= step and (
                more := await self._consumer.getmany(place, timeout_ms=1000)
            ):
                await self._take_reports(place, more[place])

    async def _commit(
        self, meeting: str, events: list[StoredEvent], progress: Sequence[Progress] = ()
    ) -> None:
        await self._log.commit(meeting, events, progress=progress)
        self._heard(meeting, None)
        for event in events:
            self._next_seq[meeting] = max(event.seq + 1, self._next_seq.get(meeting, 0))
            if event.type == "summary":
                del self._next_seq[meeting]


def _read(records: Records, kind: TypeAdapter[T]) -> list[tuple[T, ConsumerRecord[bytes, bytes]]]:
    """What a newer release wrote is an error. What Tenor did not write at all is passed over."""
    found: list[tuple[T, ConsumerRecord[bytes, bytes]]] = []
    for record in records:
        try:
            check_readable(record.headers)
            found.append((kind.validate_json(record.value or b""), record))
        except NewerFormatError:
            raise
        except ValueError:
            logger.warning("Offset %d of %s-%d is not Tenor's", record.offset, record.topic, record.partition)
    return found
