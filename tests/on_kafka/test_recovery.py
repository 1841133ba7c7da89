"""Workers die, come and go, and the events stay the same. benchmarks/kafka_crashes.py does this at length."""

import json

import numpy as np
import pytest
import soxr
from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource
from on_kafka.rig import PATIENCE_S, Rig, as_json, until
from server.running import served

from tenor.stream import TenorError
from tenor.stream.kafka.client import Producer, events
from tenor.stream.kafka.topics import partition_of

SECOND = 16_000


def untidy(speech):
    """Calls for a meeting with no positions, two tracks, text, a reconnection, a new rate and a hole."""
    slow = soxr.resample(speech, SECOND, 8000)
    yield "say", ("Shall we start?", "Tutor")
    for start in range(0, 3 * SECOND, 3000):
        yield "feed", (speech[start : start + 3000], SECOND, "Ana")
        yield "feed", (np.zeros(1500, np.int16), 8000, "Ben")
    yield "flush", ("Ana",)
    yield "feed", (speech[3 * SECOND : 4 * SECOND], SECOND, "Ben")
    for start in range(32_000, 64_000, 2000):
        yield "feed", (slow[start : start + 1900], 8000, "Ana", start + 20_000)
    yield "say", ("Thank you.", "Tutor")


def test_nothing_is_lost_or_changed(own_broker, tmp_path, analyzer, speech, expected):
    calls = list(untidy(speech))
    with (
        Rig(own_broker.address, tmp_path) as rig,
        served(tmp_path / "data", *rig.options) as gateway,
    ):
        spoken = analyzer.meeting("served")

        def send(until_s, some_calls):
            with Producer(rig.cluster, "resent", numbered=True) as producer:  # from the start, each time
                producer.feed(speech[: round(until_s * SECOND)])
            with Producer(rig.cluster, "untidy") as producer:
                for verb, arguments in some_calls:
                    getattr(producer, verb)(*arguments)
            rig.synced("resent", "untidy")
            line = {"text": f"We are at {until_s} seconds.", "speaker": "Ana", "start": until_s}
            assert gateway.say("served", **line) == as_json(spoken.say(**line))

        first, second = rig.worker(), rig.worker()
        rig.ready(first), rig.ready(second)
        send(3.3, calls[:20])

        second.terminate()
        assert second.wait() == 0, second.log.read_text()
        send(6.1, calls[20:34])

        own_broker.restart()
        send(9.7, calls[34:45])

        # Killed when it has read a meeting to its end, and no record follows. Putting back the first snapshot
        # makes this the worst moment, however far the worker had come.
        with Producer(rig.cluster, "ended") as producer:
            producer.feed(speech)
        end = rig.put("ended", mark="finish")
        until(
            lambda: any(c["offset"] > end.offset for c in rig.values("state", f"#{end.partition}")),
            "a checkpoint",
        )
        until(lambda: rig.records("events", "ended"), "a first event")
        first.kill()
        first.wait()
        oldest = rig.records("state", "ended")[0]
        rig.producer.send(oldest.topic, oldest.value, oldest.key).get()
        last = rig.worker()
        until(lambda: rig.values("state", "ended")[-1]["finished"], "the takeover")
        assert len(rig.records("events", "ended")) > len(expected("ended"))
        assert rig.events("ended") == expected("ended")

        send(len(speech) / SECOND, calls[45:])
        rig.put("resent", mark="finish")
        rig.put("untidy", mark="finish")
        assert rig.events("resent") == expected("resent")
        direct = analyzer.meeting("untidy")
        said = [event for verb, arguments in calls for event in getattr(direct, verb)(*arguments)]
        assert rig.events("untidy") == as_json(said + direct.finish())
        assert gateway.events("ended", follow=True) == expected("ended")
        assert rig.values("rejects") == []

        with own_broker.away():
            gateway.process.terminate()
            last.terminate()
            assert gateway.process.wait(PATIENCE_S) == 0
            last.wait(PATIENCE_S)  # raises if it waits for the broker instead


SKIP_ONCE = """
from faust.tables.recovery import Recovery

seek = Recovery._seek_offsets

async def past_the_end(self, consumer, places, offsets, title):
    Recovery._seek_offsets = seek
    await seek(self, consumer, places, {p: self.active_highwaters[p] + 1 for p in places}, title)

Recovery._seek_offsets = past_the_end
"""


def test_a_recovery_that_faust_leaves_waiting_starts_again(rig, tmp_path):
    worker = rig.ready(rig.worker())
    rig.put("stalled", receipt="true")
    until(lambda: rig.values("state", "stalled"), "a snapshot")
    worker.terminate()
    worker.wait()

    (tmp_path / "sitecustomize.py").write_text(SKIP_ONCE)
    rig.environment["PYTHONPATH"] = str(tmp_path)
    worker = rig.worker()
    rig.put("stalled", mark="finish")
    assert rig.events("stalled")[-1]["type"] == "summary"
    assert "has stalled" in worker.log.read_text()


def test_what_cannot_be_recovered_is_reported(rig, speech):
    worker = rig.ready(rig.worker())
    last = rig.put("cut", speech[: 2 * SECOND].tobytes(), speaker="Ana")  # in mid-sentence
    rig.put("newer", receipt="true")
    until(lambda: rig.values("state", "cut") and rig.values("state", "newer"), "the snapshots")
    worker.terminate()
    worker.wait()

    unread = rig.put("cut", speech[2 * SECOND : 3 * SECOND].tobytes(), speaker="Ana")
    with KafkaAdminClient(**rig.cluster.connection) as admin:
        admin.delete_records({TopicPartition(last.topic, last.partition): unread.offset + 1})
        admin.alter_configs(
            [ConfigResource("topic", rig.cluster.topic("events"), {"max.message.bytes": "20000"})]
        )
    with Producer(rig.cluster, "long") as producer:
        producer.say("And so on. " * 2000, "Ana")
        producer.finish()
    saved = rig.values("state", "newer")[-1] | {"snapshot": '{"format": 999}'}
    home = partition_of(b"newer", rig.cluster.partitions)
    rig.producer.send(rig.cluster.topic("state"), json.dumps(saved).encode(), b"newer", partition=home).get()
    rig.put("cut", mark="finish")
    rig.worker()

    gap, summary = rig.events("cut")
    assert (gap["type"], gap["speaker"], gap["end"], summary["type"]) == ("gap", "Ana", 2, "summary")
    assert "expired" in until(lambda: rig.values("rejects", "cut"), "a report")[0]["reason"]
    assert "upgrade" in until(lambda: rig.values("rejects", "newer"), "a report")[0]["reason"]
    assert rig.values("state", "newer")[-1] == saved
    assert "TooLarge" in until(lambda: rig.values("rejects", "long"), "a report")[0]["reason"]
    assert rig.values("events", "long") == []  # and not its later events, after a hole

    first = rig.records("events", "cut")[0]
    with KafkaAdminClient(**rig.cluster.connection) as admin:
        admin.delete_records({TopicPartition(first.topic, first.partition): first.offset + 1})
    with pytest.raises(TenorError, match="expired"):
        next(events(rig.cluster, "cut"))
