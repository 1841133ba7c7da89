"""Meetings over HTTP, and their events by subscription."""

import asyncio
import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from server.running import messages, running, until
from server.talking import BUILD, listen, numbered, open_socket, pcm, read_until, rest, text, transcribe
from sounds import cut, word_errors, write
from websockets.exceptions import InvalidStatus

from tenor.stream import Meeting, MeetingOptions
from tenor.stream.formats.exports import SUFFIXES
from tenor.stream.server import store, subscriptions


def test_an_answer_has_its_question_as_context(server, meeting):
    asked = server.say(meeting, "How many edges?", "Tutor", start=1, end=3, act="question")
    assert [event["type"] for event in asked] == ["utterance"]
    turn = server.say(meeting, "Maybe twelve?", "Ben", start=4.2, end=5, flush=True)[-1]
    assert (turn["type"], turn["speaker"], turn["response_delay"]) == ("turn", "Ben", 1.2)
    assert server.finish(meeting) == server.finish(meeting) == server.events(meeting)[-1]
    assert (
        server.http.post(f"/v1/meetings/{meeting}/say", json={"speaker": "A", "text": "Hi"}).status_code
        == 409
    )


@pytest.mark.parametrize(
    "fault",
    [
        {"text": " "},
        {"text": None},
        {"speaker": ""},
        {"start": -1},
        {"act": "shout"},
        {"txet": "x"},
        {"start": 2, "end": 1},
    ],
    ids=str,
)
def test_a_bad_remark_is_explained_and_begins_no_meeting(server, meeting, fault):
    answer = server.http.post(f"/v1/meetings/{meeting}/say", json={"speaker": "Ana", "text": "Hi"} | fault)
    assert answer.status_code == 422
    assert next(iter(fault)) in answer.json()["detail"]
    assert server.http.get(f"/v1/meetings/{meeting}").status_code == 404


def test_an_action_comes_before_its_words_and_needs_none(server, meeting, monkeypatch):
    acted = []
    monkeypatch.setattr(Meeting, "act", lambda self, action, _: acted.append((action, self.next_seq)))
    assert server.say(meeting, None, action="query") == []
    assert text(server.say(meeting, "Here it is.", action="show")) == "Here it is."
    assert acted == [("query", 0), ("show", 0)]


def test_meetings_are_listed_named_and_exported(server, meeting):
    created = server.http.post(
        "/v1/meetings", json={"id": meeting, "title": "Budget'); DROP TABLE events;--"}
    )
    assert server.http.post("/v1/meetings", json={"id": meeting}).status_code == 409
    assert server.http.get("/v1/meetings?limit=1").json() == {"meetings": [created.json()]}
    older = server.http.get("/v1/meetings", params={"before": created.json()["created"]}).json()
    assert created.json() not in older["meetings"]
    server.say(meeting, "We spent it all.")
    server.http.patch(f"/v1/meetings/{meeting}", json={"names": {"Ana": "Ana Silva"}}).raise_for_status()
    for suffix in SUFFIXES:
        answer = server.http.get(f"/v1/meetings/{meeting}/export", params={"format": suffix})
        assert answer.headers["content-disposition"] == f'attachment; filename="{meeting}{suffix}"'
        assert ("Ana Silva" in answer.text) == (suffix not in (".jsonl", ".chapters.vtt"))
    assert server.http.get(f"/v1/meetings/{meeting}/export?format=exe").status_code == 400


@pytest.mark.parametrize("transport", ["SSE", "WebSocket"])
def test_a_reader_that_keeps_reconnecting_sees_every_event_once(server, meeting, transport, monkeypatch):
    monkeypatch.setattr(store, "PAGE", 3)
    path, chance, seen = f"/v1/meetings/{meeting}/events", random.Random(1), []

    def read_some():
        after, count = seen[-1]["seq"] if seen else -1, chance.randint(1, 7)
        if transport == "SSE":
            with server.http.stream("GET", path, headers={"Last-Event-ID": str(after)}) as response:
                return [event for _, event in zip(range(count), messages(response), strict=False)]
        with open_socket(server, path, after=after) as socket:
            return [json.loads(event) for _, event in zip(range(count), socket, strict=False)]

    def talk():
        for number in range(25):
            server.say(meeting, f"This is remark {number}.", "AB"[number % 2])
        server.finish(meeting)

    with ThreadPoolExecutor() as pool:
        talking = pool.submit(talk)
        while not seen or seen[-1]["type"] != "summary":
            seen += read_some()
        talking.result()
    assert numbered(seen) and seen == server.events(meeting)
    assert server.http.get(path, params={"after": seen[-1]["seq"]}).status_code == 204


def test_each_event_carries_its_seq_as_the_id_that_a_browser_resumes_from(server, meeting):
    events = server.say(meeting, "Hello.")
    lines = server.http.get(f"/v1/meetings/{meeting}/events?follow=false").text.splitlines()
    assert [line for line in lines if line.startswith("id:")] == [f"id: {e['seq']}" for e in events]


def test_subscriptions_take_filters(server, meeting):
    for speaker in ("Ana", "Ben", "Ana"):
        server.say(meeting, "Hello.", speaker)
    found = server.events(meeting, type="turn", speaker="Ben")
    assert [(event["type"], event["speaker"]) for event in found] == [("turn", "Ben")]
    answer = server.http.get(f"/v1/meetings/{meeting}/events?speeker=Ben")
    assert (answer.status_code, "speeker" in answer.json()["detail"]) == (400, True)


def test_a_subscriber_gets_captions_and_then_the_final_words(server, meeting, build):
    with (
        open_socket(server, f"/v1/meetings/{meeting}/events") as events,
        listen(server, meeting=meeting) as mic,
    ):
        until(lambda: server.metric("tenor_subscriptions"))
        mic.send(pcm(cut(build, 0, 3)))
        (caption,) = read_until(events, lambda _: True)
        assert (caption["type"], "seq" in caption, "build" in caption["text"]) == ("caption", False, True)
        mic.send(pcm(cut(build, 3, 6)))
        assert "Friday" in text(read_until(events, lambda event: event["type"] == "turn"))


@pytest.mark.parametrize("transport", ["SSE", "WebSocket"])
def test_a_reader_that_takes_nothing_is_dropped_and_holds_nobody_up(
    analyzer, tmp_path, monkeypatch, transport
):
    monkeypatch.setattr(subscriptions, "STALLED_S", 0.2)
    path = "/v1/meetings/m/events"
    with running(analyzer, tmp_path) as server:
        stalled = server.http.stream("GET", path)
        if transport == "WebSocket":
            stalled = open_socket(server, path, {"max_queue": 1, "close_timeout": 0})
        with stalled:
            until(lambda: server.metric("tenor_subscriptions"))
            until(lambda: server.say("m", "\U0001f600" * 80_000) and not server.metric("tenor_subscriptions"))
        assert numbered(server.events("m"))


def test_subscriptions_past_the_limit_are_refused(server, meeting, monkeypatch):
    until(lambda: not server.metric("tenor_subscriptions"))
    monkeypatch.setattr(subscriptions, "MAX_FOLLOWERS", 1)
    with open_socket(server, f"/v1/meetings/{meeting}/events"):
        until(lambda: server.metric("tenor_subscriptions"))
        with pytest.raises(InvalidStatus, match="503"):
            open_socket(server, f"/v1/meetings/{meeting}/events")


def test_the_on_air_address_shows_only_what_is_said_on_air(server, meeting):
    other = f"{meeting}-private"
    server.say(meeting, "Before the show.")
    with open_socket(server, "/v1/on-air/events", type="utterance") as air:
        assert read_until(air, lambda _: True) == [{"type": "air", "meeting": None}]
        server.http.put("/v1/on-air", json={"meeting": meeting}).raise_for_status()
        assert read_until(air, lambda _: True) == [{"type": "air", "meeting": meeting}]
        server.say(other, "Not for the viewers.")
        server.say(meeting, "Welcome.")
        assert text(read_until(air, lambda event: event["type"] == "utterance")) == "Welcome."
        server.http.delete(f"/v1/meetings/{meeting}").raise_for_status()
        server.say(other, "Still not.")
        assert not text(read_until(air, lambda event: event == {"type": "air", "meeting": None}))
    assert server.http.put("/v1/on-air", json={"meeting": meeting}).status_code == 404


def test_deleting_a_meeting_leaves_no_byte_of_it(analyzer, tmp_path, build):
    def on_disk(needle):
        return any(needle in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())

    with running(analyzer, tmp_path) as server, open_socket(server, "/v1/meetings/merger/events") as events:
        server.say("kept", "This one stays.")
        transcribe(server, pcm(build), meeting="merger")
        server.http.patch("/v1/meetings/merger", json={"title": "Takeover", "names": {"Speaker 1": "Zelda"}})
        traces = [b"merger", b"Friday", b"Takeover", b"Zelda", b'"speech_end"']
        assert all(map(on_disk, traces))
        assert server.http.delete("/v1/meetings/merger").status_code == 204
        assert list(filter(on_disk, traces)) == []
        assert rest(events)[-1] == {"type": "deleted"}
        for path in ("", "/events", "/export"):
            assert server.http.get(f"/v1/meetings/merger{path}").status_code == 404
        assert server.http.post("/v1/meetings", json={"id": "merger"}).status_code == 409
        assert text(server.events("kept")) == "This one stays."


def test_a_meeting_that_nobody_comes_back_to_ends(analyzer, tmp_path):
    with running(analyzer, tmp_path, idle_s=0.2) as server, listen(server, meeting="attended"):
        server.http.post("/v1/meetings", json={"id": "left"}).raise_for_status()
        assert server.events("left", follow=True)[-1]["reason"] == "idle"
        assert not server.http.get("/v1/meetings/attended").json()["finished"]


def upload(server, meeting, name, content):
    return server.http.post(f"/v1/meetings/{meeting}/upload", params={"filename": name}, content=content)


def test_an_uploaded_recording_or_transcript_becomes_a_meeting(server, meeting, build, tmp_path):
    sound = write(tmp_path / "any.mp4", build, "aac", 44_100, video=True).read_bytes()
    table = f"start,end,speaker,text\n0,3,John,{BUILD}\n".encode()
    for number, (name, content) in enumerate([("Stand-up.mp4", sound), ("../Stand-up.csv", table)]):
        assert upload(server, f"{meeting}{number}", name, content).json()["title"] == "Stand-up"
        events = server.events(f"{meeting}{number}", follow=True)
        assert word_errors(BUILD, text(events)) <= 0.2
        assert events[-1]["reason"] == "finished"
        assert upload(server, f"{meeting}{number}", name, content).status_code == 409


@pytest.mark.parametrize(
    ("name", "content"), [("a.mp3", b""), ("b.wav", b"RIFF...."), ("c.csv", b"x,y\n1,2")]
)
def test_an_upload_that_cannot_be_read_is_named_and_begins_no_meeting(server, meeting, name, content):
    answer = upload(server, meeting, name, content)
    assert answer.status_code == 400
    assert name in answer.json()["detail"] and "tenor-uploads" not in answer.text
    assert server.http.get(f"/v1/meetings/{meeting}").status_code == 404


def test_health_and_metrics(server, build):
    assert server.http.get("/healthz").json()["status"] == "ok"
    stage = 'tenor_stage_seconds_total{stage="recognition"}'
    before_s = server.metric(stage)
    with listen(server) as socket:
        socket.send(pcm(build))
        read_until(socket, lambda message: "analysis" in message)
        assert server.metric(stage) > before_s
        assert min(map(server.metric, ["tenor_meetings", "tenor_connections"])) >= 1
        assert min(map(server.metric, ["tenor_lag_seconds", "tenor_previews_dropped_total"])) >= 0


def test_a_meeting_from_kafka_keeps_its_title_when_a_client_joins_it(tmp_path):
    async def title(stored):
        await stored.append("m", [], None)
        await stored.describe("m", "Standup", {})
        await stored.create("m", MeetingOptions(), "")
        return (await stored.info("m")).title

    with closing(store.Store(tmp_path / "tenor.db")) as stored:
        assert asyncio.run(title(stored)) == "Standup"
