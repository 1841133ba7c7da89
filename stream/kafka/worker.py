"""The worker. Faust shares the partitions among workers, delivers their records and recovers the Table."""

import asyncio
import logging
import os
import signal
import tempfile
from collections.abc import Set
from pathlib import Path
from typing import Any

import faust
from faust.types import TP

from ..analyzer import Analyzer
from ..errors import USER_ERRORS, TenorError
from ..runner import Runner
from .cluster import Cluster
from .history import Raw
from .outages import quieten_clients
from .partition import Partition
from .station import Station
from .topics import MAX_BYTES

log = logging.getLogger(__name__)

LEAVE_S = 8.0
"""Less than the ten seconds that Docker allows."""
STALLED_S = 8.0


def _app(cluster: Cluster, partitions: int, scratch: str) -> faust.App:
    credentials = None
    if cluster.username and cluster.password:
        credentials = faust.SASLCredentials(
            username=cluster.username,
            password=cluster.password.get_secret_value(),
            mechanism=cluster.sasl_mechanism,
            ssl_context=cluster.ssl_context,
        )
    elif cluster.ssl_context:
        credentials = faust.SSLCredentials(cluster.ssl_context)
    return faust.App(
        f"{cluster.topic_prefix.rstrip('.')}.workers",
        broker=[f"kafka://{address}" for address in cluster.broker.split(",")],
        broker_credentials=credentials,
        datadir=scratch,  # Faust makes folders there even for a Table in memory
        env={},  # or APP_VERSION, BROKER_URL and many more common names would override these settings
        web_enabled=False,
        key_serializer="raw",
        value_serializer="raw",
        topic_partitions=partitions,
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        # The shortest session that brokers allow by default. Faust's 60 s made a takeover last 68 s.
        broker_session_timeout=6,
        broker_heartbeat_interval=1,
        producer_request_timeout=30,  # Faust would wait 20 minutes on a connection that has gone dead
        producer_max_request_size=MAX_BYTES,
        stream_buffer_maxsize=256,
    )


class Worker:
    """Make it on the running event loop."""

    def __init__(
        self,
        cluster: Cluster,
        partitions: int,
        analyzer: Analyzer,
        runner: Runner,
        idle_s: float,
        captions: bool,
    ) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="tenor-worker-")
        app = _app(cluster, partitions, self._scratch.name)
        raw: dict[str, Any] = {"key_type": bytes, "value_type": bytes}
        changelog = app.topic(cluster.topic("state"), acks=False, allow_empty=True, maxsize=131072, **raw)
        table = app.Table("meetings", changelog_topic=changelog, **raw)
        app.agent(app.topic(cluster.topic("audio"), allow_empty=True, **raw), name="analyse")(self._analyse)
        app.on_partitions_assigned.connect(self._assigned)  # pyright: ignore[reportArgumentType]
        self._station = Station(cluster, partitions, app, table, analyzer, runner, idle_s, captions)
        self._partitions: dict[int, tuple[Partition, asyncio.Task[None]]] = {}
        self._generation = 0
        self._ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def run(self, health_file: Path | None = None) -> None:
        """Work until SIGINT or SIGTERM, then leave the group, so that others take over at once."""
        quieten_clients()
        app = self._station.app
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, self._end)
        starting = asyncio.create_task(app.start())
        starting.add_done_callback(self._end_if_failed)
        watching = asyncio.create_task(self._restart_stalled_recovery())
        try:
            while not self._ended.done():
                if app.crashed:
                    raise TenorError(f"the worker has lost Kafka: {app.crash_reason!r}")
                if health_file and self._generation and not app.rebalancing:
                    health_file.touch()
                await asyncio.wait([self._ended], timeout=1)
            self._ended.result()
        finally:
            watching.cancel()
            self._release(set(self._partitions))
            left, _ = await asyncio.wait([asyncio.create_task(app.stop())], timeout=LEAVE_S)
            self._scratch.cleanup()
            if not left:
                # Faust's thread would try for ever to commit, and keep the process alive. Nothing needs that.
                log.error("Kafka does not answer, so this worker stops without leaving its group")
                os._exit(1)
            starting.cancel()
            await self._station.runner.close()

    async def _restart_stalled_recovery(self) -> None:
        """Faust can wait for ever for Table records that are there. This signal is a rebalance's own."""
        recovery, before = self._station.recovery, None
        while True:
            await asyncio.sleep(STALLED_S)
            now = (self._generation, dict(recovery.active_offsets)) if recovery.in_recovery else None
            if now and now == before:
                log.warning("Reading the meetings' state has stalled, and starts again")
                recovery.signal_recovery_start.set()
                now = None
            before = now

    async def _analyse(self, stream: Any) -> None:
        async for event in stream.events():
            message = event.message
            if owned := self._partitions.get(message.partition):
                timestamp_ms = round(message.timestamp * 1000)
                owned[0].offer(
                    Raw(message.offset, timestamp_ms, message.key, message.value, message.headers or ())
                )

    async def _assigned(self, app: faust.App, assigned: Set[TP], **_: object) -> None:
        ours = {place.partition for place in assigned if place.topic == self._station.cluster.topic("audio")}
        # Every rebalance revokes every partition. Meetings on those that come straight back just go on,
        # unless we missed a generation of the group, in which another worker may have had them.
        kept = ours if app.consumer_generation_id == self._generation + 1 else set[int]()
        self._generation = app.consumer_generation_id
        self._release(set(self._partitions) - kept)
        for number in ours - set(self._partitions):
            partition = Partition(self._station, number)
            task = asyncio.create_task(partition.run())
            task.add_done_callback(self._end_if_failed)
            self._partitions[number] = partition, task
        log.info("Working on %d of %d partitions: %s", len(ours), self._station.partitions, sorted(ours))

    def _release(self, numbers: set[int]) -> None:
        for number in numbers:
            self._partitions.pop(number)[1].cancel()

    def _end_if_failed(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            while isinstance(error, ExceptionGroup) and isinstance(error.exceptions[0], USER_ERRORS):
                error = error.exceptions[0]
            self._end(error)

    def _end(self, error: BaseException | None = None) -> None:
        if not self._ended.done():
            self._ended.set_exception(error) if error else self._ended.set_result(None)
