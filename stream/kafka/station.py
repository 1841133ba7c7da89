"""What all the meetings of one worker share: the models, the threads, and the ways out to Kafka."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast

import faust
from faust.tables import TableManager
from faust.tables.recovery import Recovery
from faust.types import TP, TableT

from ..analyzer import Analyzer
from ..events import Caption
from ..runner import Runner
from .cluster import Cluster, Kind
from .outages import patiently
from .outputs import Output, Receipt, Reject, headers_of
from .records import Headers
from .state import Entry


@dataclass
class Station:
    cluster: Cluster
    partitions: int
    app: faust.App
    table: TableT[bytes, bytes]
    analyzer: Analyzer
    runner: Runner
    idle_s: float
    captions: bool
    _showing: set[asyncio.Task[int]] = field(default_factory=set[asyncio.Task[int]])

    @property
    def recovery(self) -> Recovery:
        """Faust's reading of the Table after a rebalance."""
        return cast(TableManager, self.app.tables).recovery

    def fetched(self, partition: int) -> int:
        """The end of a partition of the audio topic, as of Faust's latest fetch."""
        place = TP(self.cluster.topic("audio"), partition)
        # aiokafka asserts that the partition is assigned, and its thread may take it away at any moment.
        with suppress(AssertionError, AttributeError):
            return self.app.consumer.highwater(place) or 0
        return 0

    async def send(
        self, kind: Kind, key: bytes | None, value: bytes, headers: Headers, partition: int | None = None
    ) -> int:
        """Give the record's offset, once Kafka has it. A retry may repeat it, which readers allow for."""
        topic, producer = self.cluster.topic(kind), self.app.producer
        stored = await patiently(lambda: producer.send_and_wait(topic, key, value, partition, None, headers))
        return stored.offset

    async def publish(self, kind: Kind, output: Output, **headers: int) -> int:
        key = output.meeting.encode() if output.meeting else None
        return await self.send(kind, key, output.model_dump_json().encode(), headers_of(output, **headers))

    async def answer(self, answer: Reject | Receipt) -> None:
        await self.publish("rejects" if isinstance(answer, Reject) else "progress", answer)

    def show(self, caption: Caption, next_seq: int) -> None:
        """Publish a preview, without waiting. `next_seq` lets a reader tell that events have overtaken it."""
        task = asyncio.create_task(self.publish("captions", caption, next_seq=next_seq))
        self._showing.add(task)
        task.add_done_callback(self._showing.discard)

    async def store(self, partition: int, key: bytes, entry: Entry) -> None:
        """Set a key of the Table, and return when its changelog has it.

        `table[key] = value` would only queue the write, and a failure of it would be logged and dropped.
        """
        self.table.data[key] = value = entry.model_dump_json(exclude_none=True).encode()
        await self.send("state", key, value, [], partition)
