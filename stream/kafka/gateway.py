"""The server's engine when workers analyse: inputs go to the audio topic, and `relay` brings the results."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError
from aiokafka.structs import RecordMetadata

from ..admission import BusyError
from ..errors import TenorError
from ..server.engine import Audio, Input, ended
from ..server.log import Failed, Log
from ..settings import MeetingOptions
from .cluster import Cluster
from .outages import quieten_clients
from .outputs import Receipt
from .records import Record
from .relay import Relay
from .topics import ensure_topics

logger = logging.getLogger(__name__)

STORE_S = 30.0
"""How long a caller waits for Kafka to take a record."""
ANSWER_S = 30.0
"""How long a caller waits with no news of its meeting. Twice what a takeover may take."""
KEEP_ALIVE_S = 30.0
"""The server decides when its meetings are idle, so workers must not: a muted client sends no audio."""
BATCH_BYTES = 1 << 18
"""What aiokafka holds for a partition besides the batch in flight. After that, clients have to wait."""


@dataclass
class _Link:
    """An open meeting."""

    options: MeetingOptions
    sent_at: float = math.inf
    receipts: list[dict[int, Receipt]] = field(default_factory=list[dict[int, Receipt]])
    """One for each caller that waits, by offset. A receipt can come before Kafka has told us that offset."""
    news: asyncio.Event = field(default_factory=asyncio.Event)

    def wake(self) -> None:
        self.news.set()
        self.news = asyncio.Event()


class Gateway:
    def __init__(self, cluster: Cluster, producer: AIOKafkaProducer, log: Log) -> None:
        self._cluster, self._producer, self._log = cluster, producer, log
        self._links: dict[str, _Link] = {}

    async def open(self, meeting: str, options: MeetingOptions) -> None:
        self._links.setdefault(meeting, _Link(options)).options = options

    async def send(self, meeting: str, item: Input) -> None:
        if not isinstance(item, Audio):
            await self._ask(meeting, Record.of(item))
        elif item.pcm:
            stored = await self._put(meeting, Record.of(item))
            stored.add_done_callback(partial(self._check_stored, meeting))

    async def settle(self, meeting: str) -> float:
        return (await self._ask(meeting, Record(), settled=True)).now_s

    async def forget(self, meeting: str) -> None:
        if link := self._links.pop(meeting, None):
            link.wake()

    def hear(self, meeting: str, receipt: Receipt | None) -> None:
        """Note that a worker has written something of this meeting, and that the log has it."""
        if link := self._links.get(meeting):
            if receipt:
                for receipts in link.receipts:
                    receipts[receipt.offset] = receipt
            link.wake()

    async def keep_alive(self) -> None:
        while True:
            await asyncio.sleep(KEEP_ALIVE_S / 10)
            for meeting, link in list(self._links.items()):
                if time.monotonic() - link.sent_at > KEEP_ALIVE_S:
                    with suppress(TenorError):  # it has ended meanwhile, or Kafka is away
                        await self._put(meeting, Record(options=link.options))

    async def _ask(self, meeting: str, record: Record, settled: bool = False) -> Receipt:
        """Send a record, and wait until a worker has taken it and the log has the events up to there."""
        link, receipts = self._link(meeting), dict[int, Receipt]()
        record = record.model_copy(update={"receipt": True, "options": link.options})
        Record.decode(record.value, record.headers)  # a worker gives no receipt for what it cannot read
        link.receipts.append(receipts)
        try:
            stored = await self._put(meeting, record)
            try:
                offset = (await asyncio.wait_for(asyncio.shield(stored), STORE_S)).offset
            except (KafkaError, TimeoutError) as error:
                raise self._unreachable(error) from error
            while offset not in receipts:
                await self._news(meeting, self._link(meeting).news)
        finally:
            link.receipts = [other for other in link.receipts if other is not receipts]
        receipt = receipts[offset]
        await self._caught_up(meeting, receipt.next_seq)
        if receipt.late and not settled:
            raise ended(meeting)
        if receipt.refused:
            raise TenorError(receipt.refused)
        return receipt

    async def _caught_up(self, meeting: str, next_seq: int) -> None:
        while True:
            news, info = self._link(meeting).news, await self._log.store.info(meeting)
            if (info.next_seq if info else 0) >= next_seq:
                return
            await self._news(meeting, news)

    async def _news(self, meeting: str, news: asyncio.Event) -> None:
        try:
            await asyncio.wait_for(news.wait(), ANSWER_S)
        except TimeoutError:
            logger.warning("No worker has answered for meeting %s in %.0f s", meeting, ANSWER_S)
            raise BusyError(
                f"no worker answered in {ANSWER_S:.0f} s; what was sent waits in Kafka, and will be analysed"
            ) from None

    async def _put(self, meeting: str, record: Record) -> asyncio.Future[RecordMetadata]:
        self._link(meeting).sent_at = time.monotonic()
        try:
            return await self._producer.send(
                self._cluster.topic("audio"), record.value, meeting.encode(), headers=record.headers
            )
        except KafkaError as error:
            raise self._unreachable(error) from error

    def _check_stored(self, meeting: str, stored: asyncio.Future[RecordMetadata]) -> None:
        if not stored.cancelled() and (error := stored.exception()):
            self._log.tell(meeting, Failed(self._unreachable(error)))

    def _link(self, meeting: str) -> _Link:
        if meeting not in self._links:
            raise ended(meeting)
        return self._links[meeting]

    def _unreachable(self, error: BaseException) -> BusyError:
        logger.warning("Cannot write to Kafka at %s: %r", self._cluster.broker, error)
        return BusyError(f"Kafka has not confirmed the meeting's input ({type(error).__name__})")


@asynccontextmanager
async def gateway(cluster: Cluster, log: Log) -> AsyncGenerator[Gateway]:
    partitions = await asyncio.to_thread(ensure_topics, cluster, "audio", "events", "captions", "progress")
    quieten_clients()
    async with AsyncExitStack() as stack:
        # Idempotence keeps the order, and retries for as long as the brokers are away.
        producer = AIOKafkaProducer(
            **cluster.connection,
            enable_idempotence=True,
            max_batch_size=BATCH_BYTES,
            request_timeout_ms=round(STORE_S * 1000),
        )
        # Yet aiokafka drops a batch whose partition has no leader in that time, and spends its sequence
        # numbers, so that Kafka refuses all later ones for that partition (its issue 1017).
        producer._message_accumulator._batch_ttl = math.inf  # pyright: ignore[reportPrivateUsage]
        stack.push_async_callback(_stop, producer)
        await producer.start()
        engine = Gateway(cluster, producer, log)
        relay = Relay(cluster, log, engine.hear)
        stack.push_async_callback(relay.stop)
        await relay.start(partitions)
        for work in (relay.run(), engine.keep_alive()):
            stack.callback(asyncio.create_task(work).cancel)
        yield engine


async def _stop(producer: AIOKafkaProducer) -> None:
    try:
        await asyncio.wait_for(producer.stop(), STORE_S)
    except TimeoutError:
        logger.error("Kafka is away, and the last input could not be written to it")
