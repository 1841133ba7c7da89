"""The wire format, the settings and the schema. None of it needs a broker."""

import asyncio
import json
import socket

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from on_kafka.rig import ROOT, Rig, as_json
from pydantic import ValidationError

from tenor.stream import MeetingOptions, TenorError
from tenor.stream.kafka import worker
from tenor.stream.kafka.cluster import Cluster
from tenor.stream.kafka.records import Record
from tenor.stream.kafka.schema import schema
from tenor.stream.kafka.state import Saved
from tenor.stream.server.engine import Act, Audio, Finish, Flush, Join, Say

names = st.text(min_size=1, max_size=20).filter(lambda name: name.isprintable() and name.strip())
tracks = st.none() | names
rates = st.sampled_from([8000, 16000, 44100])
times = st.none() | st.floats(0, 1e6)
inputs = st.one_of(
    st.builds(Audio, tracks, rates, st.binary(min_size=1).map(lambda pcm: pcm * 2)),
    st.builds(Say, names, names, times, times, st.none() | st.just("question"), st.booleans()),
    st.builds(Act, names, names),
    st.builds(Join, tracks, rates),
    st.builds(Flush, tracks),
    st.builds(Finish, names),
)


@given(inputs, st.none() | st.builds(MeetingOptions, vocabulary=st.lists(names, max_size=3)))
def test_every_input_survives_the_wire(item, options):
    sent = Record.of(item, options=options)
    read = Record.decode(sent.value, sent.headers)
    assert [*read.sounds(), *read.others()] == [item]
    assert read.options == options


def test_headers_are_optional_and_those_of_others_are_ignored():
    record = Record.decode(b"\x01\x00", [("traceparent", b"\xff\xfe"), ("content", b"x"), ("speaker", None)])
    assert [*record.sounds(), *record.others()] == [Audio(None, 16000, b"\x01\x00")]


@pytest.mark.parametrize(
    ("value", "headers", "cause"),
    [
        (b"abc", {}, "whole 16-bit samples"),
        (b"", {"rate": b"fast"}, "rate"),
        (b"", {"rate": b"0"}, "rate"),
        (b"", {"position": b"-1"}, "position"),
        (b"", {"mark": b"stop"}, "mark"),
        (b"", {"speaker": b"\xff"}, "header"),
        (b"", {"options": b'{"speekers": 2}'}, "speekers"),
        (b"{", {"type": b"line"}, "JSON"),
        (b'{"text": "Hello"}', {"type": b"line"}, "speaker"),
        (b"", {"version": b"2", "mark": b"new"}, "upgrade"),
    ],
)
def test_a_bad_record_is_refused_with_its_cause(value, headers, cause):
    with pytest.raises(TenorError, match=cause):
        Record.decode(value, headers.items())


header_values = st.binary(max_size=8) | st.sampled_from(
    [b"line", b"action", b"{}", b"9" * 5000, b"nan", b"1"]
)


@given(
    st.none() | st.binary(), st.lists(st.tuples(st.sampled_from(list(Record.model_fields)), header_values))
)
def test_any_record_is_read_whole_or_refused_in_one_line(value, headers):
    try:
        record = Record.decode(value, headers)
    except TenorError as error:
        assert len(str(error).splitlines()) == 1
    else:
        assert b"".join(sound.pcm for sound in record.sounds()) == (value or b"")


def test_state_from_a_newer_release_is_refused():
    with pytest.raises(TenorError, match="upgrade"):
        Saved.decode(b'{"version": 2, "snapshot": []}')


def test_brokers_may_be_typed_in_the_usual_ways():
    assert Cluster(broker="kafka://a:1, b,PLAINTEXT://[::1]:2").broker == "a:1,b:9092,[::1]:2"
    for typed in ("", "a:b", "a:99999", "http://a:1"):
        with pytest.raises(ValidationError, match="HOST:PORT"):
            Cluster(broker=typed)


def test_variables_meant_for_other_programs_do_not_reach_faust(monkeypatch, tmp_path):
    async def settings():
        return worker._app(Cluster(broker="127.0.0.1:1"), 4, str(tmp_path)).conf

    monkeypatch.setenv("APP_VERSION", "1.4.2")
    monkeypatch.setenv("BROKER_URL", "redis://127.0.0.1:2")
    found = asyncio.run(settings())
    assert (found.id, list(map(str, found.broker_consumer))) == ("tenor.workers", ["kafka://127.0.0.1:1"])


def test_an_unreachable_broker_is_one_line_from_every_command(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"start": 0, "end": 1, "speaker": "Ana", "text": "Hello."}')
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held, so that nobody else can be listening there
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        rig = Rig(address, tmp_path)
        serve = ["serve", "--port", 0, "--data", tmp_path]
        for command in (["worker"], ["send", tmp_path / "a.jsonl"], ["tail", "--meeting", "a"], serve):
            rig.start(*command, "--broker", address)
        for process in rig.processes:
            assert process.wait() == 1
            (line,) = process.log.read_text().splitlines()
            assert line.startswith(f"tenor: cannot reach Kafka at {address}")


def test_every_header_and_setting_is_documented():
    page = (ROOT / "docs" / "kafka.md").read_text()
    names = [
        *Record.model_fields.keys() - {"content"},
        *(f"TENOR_KAFKA_{n.upper()}" for n in Cluster.model_fields),
    ]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_the_schema_is_current_and_fits_real_events(analyzer, speech):
    published = (ROOT / "docs" / "events.schema.json").read_text()
    assert published == schema(), "run: make schema"
    validator = jsonschema.Draft202012Validator(json.loads(published))
    meeting = analyzer.meeting()
    events = as_json(meeting.feed(speech[:80_000]) + meeting.say("Maybe twelve?", "Ben") + meeting.finish())
    assert {event["type"] for event in events} >= {"utterance", "revision", "turn", "summary"}
    for event in events:
        validator.validate(event)
    assert not validator.is_valid(events[0] | {"seq": "first"})
