"""Sending meetings to Kafka and reading their events, from ordinary blocking code."""

from collections import deque
from collections.abc import Iterator
from contextlib import closing
from typing import Any, Self

import numpy as np
from kafka import KafkaConsumer, KafkaProducer
from kafka.errors import KafkaTimeoutError
from kafka.producer.future import FutureRecordMetadata
from kafka.structs import TopicPartition
from numpy.typing import NDArray

from ...models import labels
from ..errors import MeetingFinishedError, TenorError
from ..events import EVENT, Caption, Event, Summary
from ..inputs import SoundInput, TextInput, check_id, checked
from ..server.engine import Act, Finish, Flush, Input, Say
from ..settings import MeetingOptions
from .cluster import Cluster, Kind
from .outputs import check_readable, number
from .records import Record
from .state import Saved
from .topics import ensure_topics, explained, partition_of

UNACKNOWLEDGED = 64
"""Records on their way at once. kafka-python itself buffers without limit while a broker is away."""

PATIENCE_S = 120.0

# Its default of 30 s between attempts would leave a client idle long after a restarted broker is back.
RECONNECT: dict[str, Any] = {"reconnect_backoff_max_ms": 1000}


class Producer:
    """One meeting's input, with the verbs of `Meeting`. Use it in a `with` block, from one thread.

    What it sends is added to the meeting. With `numbered`, it is instead counted from the meeting's start:
    a program that failed part-way can send a recording again, and the workers skip what they already have.
    """

    def __init__(
        self, cluster: Cluster, meeting: str, options: MeetingOptions | None = None, *, numbered: bool = False
    ) -> None:
        check_id(meeting)
        partitions = ensure_topics(cluster, "audio")
        self._cluster, self._key, self._options = cluster, meeting.encode(), options
        self._numbered = numbered
        self._positions: dict[str | None, int] = {}
        self._serial = 0
        self._sent: deque[FutureRecordMetadata] = deque()
        with explained(cluster):
            if "state" in partitions and _has_finished(cluster, self._key, partitions):
                raise MeetingFinishedError(f"meeting {meeting} has finished; an id is never used twice")
            # Were a record to time out and its successors not, there would be a hole that no resend can fill.
            self._producer = KafkaProducer(
                **cluster.connection, **RECONNECT, enable_idempotence=True, delivery_timeout_ms=2**31 - 1
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if not failure:
                self.wait()
        finally:
            try:
                self._producer.close(timeout=5)
            except KafkaTimeoutError:
                # `close` gives up before it has stopped its thread, which retries for ever.
                self._producer._sender.force_close()  # pyright: ignore[reportAttributeAccessIssue]

    def feed(
        self,
        samples: NDArray[np.int16] | bytes,
        sample_rate: int = 16000,
        speaker: str | None = None,
        position: int | None = None,
    ) -> None:
        """Send mono 16-bit sound. With `position`, repeats are ignored and gaps move the clock."""
        if not isinstance(samples, bytes) and (samples.dtype != np.int16 or samples.ndim != 1):
            raise TenorError("Kafka takes mono int16 samples: convert with tenor.audio.channels.to_pcm16")
        pcm = samples if isinstance(samples, bytes) else samples.astype("<i2").tobytes()
        if len(pcm) % 2:
            raise TenorError(f"{len(pcm)} bytes are not whole 16-bit samples")
        checked(SoundInput, speaker=speaker, sample_rate=sample_rate, position=position)
        if position is None and self._numbered:
            position = self._positions.get(speaker, 0)
        for sound in Record(content=pcm, rate=sample_rate, speaker=speaker).sounds():
            self._send(sound, position=position)
            if position is not None:
                position = self._positions[speaker] = position + len(sound.pcm) // 2

    def say(
        self,
        text: str,
        speaker: str,
        start: float | None = None,
        end: float | None = None,
        act: labels.Act | None = None,
        timed: bool = True,
    ) -> None:
        checked(TextInput, text=text.strip(), speaker=speaker, start=start, end=end, act=act)
        self._send_counted(Say(speaker, text, start, end, act, timed))

    def act(self, action: str, speaker: str) -> None:
        self._send_counted(Act(speaker, action))

    def flush(self, speaker: str | None = None) -> None:
        self._send_counted(Flush(speaker))

    def finish(self, reason: str = "finished") -> None:
        self.wait()  # were a record lost, the meeting must stay open for it to be sent again
        self._send(Finish(reason))
        self.wait()

    def wait(self, unacknowledged: int = 0) -> None:
        """Return when Kafka has stored what was sent. Raises TenorError if it could not in two minutes."""
        with explained(self._cluster):
            while self._sent and (len(self._sent) > unacknowledged or self._sent[0].is_done):
                self._sent[0].get(PATIENCE_S)
                self._sent.popleft()

    def _send_counted(self, item: Input) -> None:
        self._send(item, serial=self._serial if self._numbered else None)
        self._serial += 1

    def _send(self, item: Input, **headers: Any) -> None:
        self.wait(UNACKNOWLEDGED)
        record = Record.of(item, options=self._options, **headers)
        self._options = None  # only a meeting's first record needs them
        with explained(self._cluster):
            topic = self._cluster.topic("audio")
            self._sent.append(self._producer.send(topic, record.value, self._key, record.headers))


def events(cluster: Cluster, meeting: str, *, captions: bool = False) -> Iterator[Event]:
    """Wait for a meeting's events, and give them from its start, once each, until its summary."""
    check_id(meeting)
    kinds: list[Kind] = ["events", "captions"] if captions else ["events"]
    partitions, key, next_seq = ensure_topics(cluster, *kinds), meeting.encode(), 0
    with explained(cluster), _consumer(cluster) as consumer:
        places = [_place(cluster, kind, key, partitions) for kind in kinds]
        consumer.assign(places)
        if captions:
            consumer.seek_to_end(places[1])
        for record in consumer:
            if record.key != key:
                continue
            check_readable(record.headers)
            event = EVENT.validate_json(record.value)
            if isinstance(event, Caption):
                if number(record.headers, "next_seq") == next_seq:  # else it is out of step with the events
                    yield event
            elif event.seq > next_seq:
                raise TenorError(f"the events of meeting {meeting} before seq {event.seq} have expired")
            elif event.seq == next_seq:
                next_seq += 1
                yield event
                if isinstance(event, Summary):
                    return


def _consumer(cluster: Cluster) -> closing[KafkaConsumer]:
    consumer = KafkaConsumer(
        **cluster.connection, **RECONNECT, auto_offset_reset="earliest", enable_auto_commit=False
    )
    return closing(consumer)


def _place(cluster: Cluster, kind: Kind, key: bytes, partitions: dict[Kind, int]) -> TopicPartition:
    return TopicPartition(cluster.topic(kind), partition_of(key, partitions[kind]))


def _has_finished(cluster: Cluster, key: bytes, partitions: dict[Kind, int]) -> bool:
    """Whether the workers would reject everything that is sent for this meeting."""
    place = _place(cluster, "state", key, partitions)
    with _consumer(cluster) as consumer:
        consumer.assign([place])
        end = consumer.end_offsets([place])[place]
        while (consumer.position(place) or 0) < end:
            for record in consumer.poll(timeout_ms=1000).get(place, []):
                if record.key == key and record.value and Saved.decode(record.value).finished:
                    return True
    return False
