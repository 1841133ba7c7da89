"""`tenor listen`, as a command where that matters and otherwise in this process, to share the models."""

import asyncio
import functools
import io
import json
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
from server.running import running

from tenor.audio.errors import AudioError
from tenor.stream import MeetingOptions, TenorError, capture, listening
from tenor.stream.listening import Remote, listen_here
from tenor.stream.server import listen as endpoint

TENOR = [str(Path(sys.executable).with_name("tenor")), "listen"]
TOKEN = "a-long-enough-token"


@pytest.fixture
def pcm(opening):
    return opening.read_bytes()[44:]


def words(events):
    return " ".join(event["text"] for event in events if event["type"] == "utterance")


def here(analyzer, tracks, shown):
    asyncio.run(listen_here(analyzer.meeting(), tracks, lambda event: shown.append(event.model_dump())))
    return shown


def test_ctrl_c_keeps_the_last_words_though_stdin_is_still_open(pcm):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    in_the_background = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
    command = [*in_the_background, *TENOR, "-", "--raw", "16000", "--json", "--speaker", "Ana"]
    with subprocess.Popen(command, **pipes) as process:
        # The write returns when all but a pipe's worth is read. No pause follows the last words.
        process.stdin.write(pcm[: 2 * 4 * 16_000] + pcm[2 * 16_000 :][: 2 * 3 * 16_000])
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        events = [json.loads(line) for line in process.stdout]
        assert (process.wait(), process.stderr.read()) == (0, b"Listening to the stream. Ctrl-C ends it.\n")
    assert "start with the" in words(events)
    assert (events[-1]["reason"], list(events[-1]["speakers"])) == ("finished", ["Ana"])


def test_a_stream_address(analyzer, opening):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=opening.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever).start()
        try:
            address = f"http://ana:secret@127.0.0.1:{site.server_port}"
            sound = capture.from_stream(f"{address}/{opening.name}")
            assert "mobile app" in words(here(analyzer, {None: sound}, []))
            with pytest.raises(AudioError, match="absent") as refusal:
                capture.from_stream(f"{address}/absent.wav")
            assert "secret" not in f"{sound.name} {refusal.value}"
        finally:
            site.shutdown()


def test_when_one_source_breaks_off_the_other_goes_on_and_nothing_is_lost(analyzer, pcm, demo):
    def unplugged():
        yield (demo[-6 * 16_000 :] * 32767).astype("<i2").tobytes()
        raise TenorError("unplugged")

    seconds = (pcm[at : at + 32_000] for at in range(0, len(pcm), 32_000))
    tracks = {"Ana": capture.Sound("a", 16_000, unplugged()), None: capture.Sound("b", 16_000, seconds)}
    with pytest.raises(TenorError, match="unplugged"):
        here(analyzer, tracks, events := [])
    assert "interview" in words(events)
    assert "build" in words(events)
    assert events[-1]["reason"] == "damaged"


def test_stdin_to_a_server_shows_what_the_server_stored(analyzer, opening, tmp_path):
    with running(analyzer, tmp_path, token=TOKEN) as server:
        command = [*TENOR, "-", "--server", server.url, "--json"]
        run = functools.partial(subprocess.run, command, input=opening.read_bytes(), capture_output=True)
        assert run().stderr == b"tenor: the server refused: the token is missing or wrong\n"
        result = run(env=os.environ | {"TENOR_TOKEN": TOKEN}, check=True)
        events = [json.loads(line) for line in result.stdout.splitlines()]
        assert events == server.events(events[0]["meeting"])
    assert "mobile app" in words(events)
    assert events[-1]["type"] == "summary"


def test_a_named_meeting_is_joined_and_left_open(server, pcm):
    server.say("m", "Before you came.")
    shown = []
    remote = Remote(server.url, None, "m", MeetingOptions())
    asyncio.run(remote.listen({"Ben": capture.Sound("b", 16_000, iter([pcm[:64_000]]))}, shown.append))
    assert {(event.speaker, "morning" in event.text) for event in shown if event.type == "turn"} >= {
        ("Ben", True)
    }
    assert not server.http.get("/v1/meetings/m").json()["finished"]
    server.finish("m")
    with pytest.raises(TenorError, match="has ended"):
        Remote(server.url, None, "m", MeetingOptions())


def test_listening_goes_on_through_a_restart_of_the_server(analyzer, pcm, tmp_path):
    shown, blocks = [], queue.SimpleQueue()
    sound = capture.Sound("a", 16_000, iter(blocks.get, None))
    with ThreadPoolExecutor() as pool:
        with running(analyzer, tmp_path) as server:
            remote = Remote(server.url, None, None, MeetingOptions())
            sending = pool.submit(asyncio.run, remote.listen({"Ana": sound}, shown.append))
            blocks.put(pcm[: 2 * 5 * 16_000])
            while not any(event.type == "utterance" for event in shown):
                time.sleep(0.05)
        with running(analyzer, tmp_path, port=server.http.base_url.port) as server:
            blocks.put(pcm[2 * 5 * 16_000 :])
            blocks.put(None)
            sending.result()
            stored = server.events(shown[0].meeting)
    assert [event.model_dump(mode="json") for event in shown if event.type != "caption"] == stored
    assert "morning" in words(stored)
    assert "build" in words(stored)


def test_a_source_may_pause_for_longer_than_the_server_waits(server, monkeypatch):
    monkeypatch.setattr(endpoint, "SILENT_S", 1)
    monkeypatch.setattr(listening, "KEEP_ALIVE_S", 0.05)

    def paused():
        yield bytes(32_000)
        time.sleep(2 * endpoint.SILENT_S)
        yield bytes(32_000)

    shown = []
    remote = Remote(server.url, None, None, MeetingOptions())
    asyncio.run(remote.listen({"Ana": capture.Sound("a", 16_000, paused())}, shown.append))
    assert shown[-1].duration_s == pytest.approx(2, abs=0.1)


def test_an_event_of_any_size_is_shown(server):
    shown = []
    remote = Remote(server.url, None, None, MeetingOptions())
    for start in range(3):
        server.say(remote.dashboard.split("/")[-1], "🙂" * 100_000, start=start, end=start + 1)
    listened = remote.listen({"Ben": capture.Sound("a", 16_000, iter([]))}, shown.append)
    asyncio.run(asyncio.wait_for(listened, 20))
    assert max(len(event.model_dump_json().encode()) for event in shown) > 2**20
    assert shown[-1].type == "summary"


def test_raw_blocks_hold_whole_samples_since_any_may_begin_a_connection():
    reader, writer = os.pipe()
    with io.FileIO(reader) as pipe, io.FileIO(writer, "w") as source:
        source.write(b"abc")
        late = threading.Timer(0.2, source.write, [b"d"])
        late.start()
        block = next(capture.from_raw(pipe, 16_000).pcm)
        late.join()
    assert block == b"abcd"


def test_a_device_that_opens_but_will_not_start_is_named(monkeypatch):
    portaudio = MagicMock(PortAudioError=RuntimeError)
    portaudio.InputStream().__enter__.side_effect = RuntimeError("Error starting stream")
    monkeypatch.setattr(capture, "_portaudio", lambda: portaudio)
    monkeypatch.setattr(capture, "devices", lambda: [capture.Device(0, "USB Mic", "MME", 1, 48_000, True)])
    with pytest.raises(TenorError, match="cannot record from USB Mic: Error starting"):
        next(capture.from_device(None).pcm)


def test_listening_stops_when_someone_else_ends_the_meeting(server):
    def endless():
        yield bytes(3200)
        server.finish("m")
        threading.Event().wait()

    shown = []
    remote = Remote(server.url, None, "m", MeetingOptions())
    asyncio.run(remote.listen({None: capture.Sound("a", 16_000, endless())}, shown.append))
    assert [event.type for event in shown] == ["summary"]


def test_a_server_that_is_not_there_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(TenorError, match=r"cannot reach http://127\.0\.0\.1"):
            Remote(f"127.0.0.1:{closed.getsockname()[1]}", None, None, MeetingOptions())


@pytest.mark.skipif(sys.platform != "linux", reason="the device is made with ALSA")
def test_a_sound_device(tmp_path):
    """ALSA's file plugin makes a real PortAudio device. It skips blocks, so it plays a tone, not speech."""
    tone = 10_000 * np.sin(2 * np.pi * 400 * np.arange(160_000) / 16_000)
    np.stack([0 * tone, tone], axis=1).astype("<i2").tofile(tmp_path / "sound.raw")
    (tmp_path / ".asoundrc").write_text(f"""
        pcm.studio {{
            type plug
            slave {{ format S16_LE rate 16000 channels 2
                pcm {{ type file slave.pcm null file /dev/null infile "{tmp_path}/sound.raw" }} }}
        }}""")
    run = functools.partial(subprocess.run, env=os.environ | {"HOME": str(tmp_path)}, capture_output=True)
    listed = run([*TENOR, "--list-devices"], text=True)
    if "install libportaudio2" in listed.stderr:
        pytest.skip("PortAudio is not installed")
    assert "studio" in listed.stdout
    record = (
        "import os, tenor.stream.capture as c; sound = c.from_device('stud'); os.write(1, next(sound.pcm))"
    )
    block = np.frombuffer(run([sys.executable, "-c", record], check=True).stdout, "<i2")
    assert np.abs(np.fft.rfft(block)).argmax() == 400 * capture.BLOCK_S


def test_a_device_is_chosen_by_number_or_name():
    listed = [("USB Mic", "MME"), ("USB Mic 2", "MME"), ("Stereo Mix", "MME"), ("Stereo Mix", "WASAPI")]
    among = [capture.Device(at, *device, 2, 48_000, default=at == 1) for at, device in enumerate(listed)]
    assert [capture.choose(wanted, among).number for wanted in (None, "3", "usb mic", "mix")] == [1, 3, 0, 2]
    for wanted, message in [("usb", r"could be 0 \(USB Mic\) or 1"), ("9", "--list-devices")]:
        with pytest.raises(TenorError, match=message):
            capture.choose(wanted, among)
