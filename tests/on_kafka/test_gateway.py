"""`tenor serve --broker`: the server's clients cannot tell that workers do the analysis."""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
from aiokafka.cluster import ClusterMetadata
from on_kafka.rig import as_json, until
from server.running import Server, running
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tenor.stream import MeetingOptions
from tenor.stream.inputs import MAX_TRACKS
from tenor.stream.kafka import gateway as gateway_module
from tenor.stream.kafka.client import Producer
from tenor.stream.kafka.topics import partition_of
from tenor.stream.server.engine import Audio
from tenor.stream.server.log import Log
from tenor.stream.server.store import Store

TOKEN = {"Authorization": "Bearer for-tests"}
CLIENT = {"additional_headers": TOKEN, "open_timeout": 120, "proxy": None}
LISTEN = "/v1/listen?encoding=linear16&sample_rate=16000"


@pytest.fixture(scope="module")
def gateway(working, compose):
    """Started by the command in docker-compose.yml, but on loopback."""
    here = {"kafka:19092": working.cluster.broker, "0.0.0.0": "127.0.0.1", "8000": 0}
    here["/data"] = working.folder / "data"
    command = (here.get(word, word) for word in compose["gateway"]["command"])
    process = working.start(*command, TENOR_TOKEN="for-tests")

    def address():
        assert process.poll() is None, process.log.read_text()
        return re.search(r"http://127\.0\.0\.1:\d+", process.log.read_text())

    url = until(address, "the gateway")[0]
    with httpx.Client(base_url=url, headers=TOKEN, timeout=120, trust_env=False) as http:
        yield Server(url, http)
    process.terminate()
    assert process.wait() == 0, process.log.read_text()
    assert "Traceback" not in process.log.read_text()


def test_the_health_checks_of_compose_pass(gateway, working, compose):
    *_, program = compose["gateway"]["healthcheck"]["test"]
    subprocess.run([sys.executable, "-c", program.replace("http://127.0.0.1:8000", gateway.url)], check=True)
    _, check = compose["worker"]["healthcheck"]["test"]
    for name, status in [("healthy", 0), ("absent", 1)]:
        ran = subprocess.run(check.replace("/tmp/healthy", name), shell=True, cwd=working.folder)
        assert ran.returncode == status


def test_a_deepgram_client_gets_what_a_single_server_gives(gateway, analyzer, speech, tmp_path):
    def call(server):
        with connect(f"{server.ws}{LISTEN}&meeting=call&speaker=Ana", **CLIENT) as socket:
            for start in range(0, 160_000, 1600):
                socket.send(speech[start : start + 1600].tobytes())
            socket.send('{"type": "CloseStream"}')
            messages = [json.loads(message) for message in socket]
        server.finish("call")
        results = [message | {"metadata": None} for message in messages if message["type"] == "Results"]
        return [message["type"] for message in messages], results, server.events("call")

    with running(analyzer, tmp_path) as single:
        expected = call(single)
    assert any(result["speech_final"] for result in expected[1])
    assert call(gateway) == expected


def test_captions_come_back(gateway, working, speech):
    address = f"{gateway.ws}{LISTEN}&meeting=shown&interim_results=true"
    with connect(address, **CLIENT) as socket:
        for start in range(0, 32_000, 8000):
            socket.send(speech[start : start + 8000].tobytes())
            working.synced("shown")  # a worker that is behind makes none
        result = json.loads(socket.recv(120))
    assert not result["is_final"]
    assert result["channel"]["alternatives"][0]["transcript"]


def test_text_is_answered_as_by_a_single_server(gateway, analyzer):
    direct = analyzer.meeting("text")
    assert gateway.say("text", "Maybe twelve?") == as_json(
        direct.say("Maybe twelve?", "Ana") + direct.flush("Ana")
    )
    assert gateway.finish("text") == as_json(direct.finish())[-1]
    late = gateway.http.post("/v1/meetings/text/say", json={"speaker": "Ana", "text": "Too late."})
    assert late.status_code == 409


def test_a_workers_refusal_reaches_the_caller(gateway, working):
    for number in range(MAX_TRACKS):
        working.put("crowd", mark="join", speaker=f"Guest {number}")
    with pytest.raises(InvalidStatus) as refusal:
        connect(f"{gateway.ws}{LISTEN}&meeting=crowd&speaker=Ana", **CLIENT)
    assert f"at most {MAX_TRACKS} tracks" in refusal.value.response.body.decode()


def test_without_workers_callers_are_told_and_their_words_wait(rig, analyzer, tmp_path, monkeypatch):
    monkeypatch.setattr(gateway_module, "ANSWER_S", 0.2)
    monkeypatch.setattr(gateway_module, "KEEP_ALIVE_S", 0.2)
    with running(analyzer, tmp_path / "data", rig.cluster) as gateway:
        answer = gateway.http.post("/v1/meetings/alone/say", json={"speaker": "Ana", "text": "Anyone?"})
        assert (answer.status_code, "no worker answered" in answer.text) == (503, True)
        until(lambda: len(rig.records("audio", "alone")) > 1, "a sign that the meeting is not idle")
    line, alive, *_ = rig.records("audio", "alone")
    assert (json.loads(line.value)["text"], alive.value) == ("Anyone?", b"")


def test_sound_outlasts_a_partition_that_has_no_leader_for_long(rig, tmp_path, monkeypatch):
    monkeypatch.setattr(gateway_module, "STORE_S", 2)

    async def speak(log):
        async with gateway_module.gateway(rig.cluster, log) as engine:
            await engine.open("m", MeetingOptions())
            await engine.send("m", Audio(None, 16_000, b"before"))
            await asyncio.to_thread(until, lambda: rig.records("audio"), "the first record")
            with monkeypatch.context() as outage:
                outage.setattr(ClusterMetadata, "leader_for_partition", lambda *_: -1)
                await engine.send("m", Audio(None, 16_000, b"during"))
                await asyncio.sleep(gateway_module.STORE_S + 1)
            await engine.send("m", Audio(None, 16_000, b"afterwards"))

    with closing(Store(tmp_path / "tenor.db")) as store:
        asyncio.run(speak(Log(store)))
    assert [record.value for record in rig.records("audio")] == [b"before", b"during", b"afterwards"]


def test_what_happened_while_the_gateway_was_away_arrives_once(working, analyzer, tmp_path):
    def said(text, finish=False):
        with Producer(working.cluster, "away") as producer:
            producer.say(text, "Ana")
            if finish:
                producer.finish()

    with running(analyzer, tmp_path, working.cluster) as gateway:
        said("Before.")
        until(lambda: gateway.http.get("/v1/meetings/away").is_success, "the meeting")
    home, stranger = partition_of(b"away", working.cluster.partitions), {"meeting": "other", "seq": -1}
    working.producer.send(
        working.cluster.topic("events"), json.dumps(stranger).encode(), partition=home
    ).get()
    said("After.", finish=True)
    events = working.events("away")
    with running(analyzer, tmp_path, working.cluster) as gateway:
        assert gateway.events("away", follow=True) == events
