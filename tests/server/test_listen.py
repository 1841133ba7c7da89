"""/v1/listen: every form of sound, and every way that a connection goes wrong."""

import json
import socket as sockets

import av
import numpy as np
import pytest
import soxr
from server.running import Receiver, running, until
from server.talking import (
    BUILD,
    GREETING,
    analyses,
    close,
    finalize,
    heard,
    listen,
    numbered,
    pcm,
    read_until,
    rest,
    send,
    tell,
    text,
    transcribe,
)
from sounds import RATE, cut, silence, word_errors, write
from websockets.exceptions import InvalidStatus

from tenor.stream.server import listen as listening
from tenor.stream.server.serving import MAX_FRAME


def interleaved(*channels):
    length = max(map(len, channels))
    return np.stack([np.pad(channel, (0, length - len(channel))) for channel in channels], axis=1)


@pytest.mark.parametrize("size", [320, 32_000, 1001, 10**6])
def test_any_chunk_size_gives_the_events_that_python_gives(server, analyzer, meeting, greeting, size):
    transcribe(server, pcm(greeting), size, meeting=meeting, interim_results=True)
    server.finish(meeting)
    direct = analyzer.meeting(meeting)
    expected = direct.feed(pcm(greeting)) + direct.finish()
    assert server.events(meeting) == [event.model_dump(mode="json") for event in expected]


@pytest.mark.parametrize(
    ("rate", "mix"), [(8000, [1]), (44_100, [1, 0]), (48_000, [1, -1])], ids=["8k", "one-silent", "inverted"]
)
def test_rates_and_stereo(server, build, rate, mix):
    sound = soxr.resample(build, RATE, rate)[:, None] * np.float32(mix)
    messages = transcribe(server, pcm(sound), 4001, sample_rate=rate, channels=len(mix))
    assert word_errors(BUILD, heard(messages)) <= 0.2
    assert analyses(messages)[-1]["end"] == pytest.approx(3.8, abs=0.3)


@pytest.mark.parametrize(
    ("encoding", "codec", "rate"),
    [("mulaw", "pcm_mulaw", 8000), ("alaw", "pcm_alaw", 8000), ("linear32", "pcm_f32le", RATE)],
)
def test_other_raw_encodings(server, build, tmp_path, encoding, codec, rate):
    with av.open(write(tmp_path / "call.wav", build, codec, rate)) as file:
        data = b"".join(bytes(packet) for packet in file.demux())
    assert (
        word_errors(BUILD, heard(transcribe(server, data, 321, encoding=encoding, sample_rate=rate))) <= 0.2
    )


@pytest.mark.parametrize(("suffix", "codec"), [("webm", "libopus"), ("ogg", "libopus"), ("wav", "pcm_s16le")])
def test_a_container_is_heard_while_it_arrives(server, build, tmp_path, suffix, codec):
    data = write(
        tmp_path / f"sound.{suffix}", np.concatenate([build, silence(4)]), codec, 48_000
    ).read_bytes()
    with listen(server, encoding=None) as socket:
        send(socket, data[:-100], len(data) // 61)
        messages = read_until(socket, lambda message: message["speech_final"])
        socket.send(data[-100:])
        assert close(socket)[-1]["duration"] == pytest.approx(9.4, abs=0.05)
    assert word_errors(BUILD, heard(messages)) <= 0.2


def test_raw_sound_without_its_encoding_is_explained(server, build):
    error, _ = transcribe(server, pcm(build), encoding=None)
    assert "raw samples need encoding=" in error["description"]


def test_a_playlist_does_not_make_the_server_read_its_own_files(server, build, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "private.wav", build, "pcm_s16le")
    messages = transcribe(server, b"ffconcat version 1.0\nfile private.wav\n", encoding=None)
    assert [message["type"] for message in messages] == ["Error", "Metadata"]


def test_each_channel_is_a_speaker(server, greeting, build):
    sound = interleaved(greeting, np.concatenate([silence(5), build]))
    messages = transcribe(server, pcm(sound), channels=2, multichannel=True, speaker=["Nora", "John"])
    for place, name, said in [([0, 2], "Nora", GREETING), ([1, 2], "John", BUILD)]:
        own = [message for message in messages if message.get("channel_index") == place]
        assert {utterance["speaker"] for utterance in analyses(own)} == {name}
        assert word_errors(said, heard(own)) <= 0.2


def test_two_microphones_that_hear_one_voice_give_one_utterance(server, build):
    messages = transcribe(server, pcm(interleaved(0.2 * build, build)), channels=2, multichannel=True)
    assert [utterance["speaker"] for utterance in analyses(messages)] == ["Channel 2"]


def test_connections_share_a_meeting_and_each_gets_its_own_words_and_times(server, meeting, greeting, build):
    with listen(server, meeting=meeting, speaker="Nora") as nora:
        send(nora, pcm(greeting))
        first = finalize(nora)
        second = transcribe(server, pcm(build), meeting=meeting, speaker="John")
        assert not analyses(close(nora))
    assert word_errors(GREETING, heard(first)) <= 0.2
    assert word_errors(BUILD, heard(second)) <= 0.2
    assert second[0]["start"] == pytest.approx(second[0]["analysis"]["start"] - 4.8, abs=0.002)
    assert list(server.finish(meeting)["speakers"]) == ["Nora", "John"]


def test_ten_minutes_of_silence_give_no_words_and_leave_the_times_right(server, build):
    sound = np.concatenate([np.zeros(600 * 8000), soxr.resample(build, RATE, 8000)])
    (utterance,) = analyses(transcribe(server, pcm(sound), 2**20, sample_rate=8000))
    assert utterance["start"] == pytest.approx(600.4, abs=0.3)


@pytest.mark.parametrize("how", ["CloseStream", "close frame", "dropped"])
def test_last_words_survive_any_end_in_mid_sentence(server, meeting, build, how):
    with listen(server, meeting=meeting, interim_results=True) as socket:
        socket.send(pcm(cut(build, 0, 2.6)))
        read_until(socket, lambda message: message["type"] == "Results")
        if how == "CloseStream":
            assert "build" in heard(close(socket))
        elif how == "dropped":
            socket.socket.shutdown(sockets.SHUT_RDWR)
    assert "build" in until(lambda: text(server.events(meeting)))
    assert not server.http.get(f"/v1/meetings/{meeting}").json()["finished"]


def test_an_unnamed_meeting_ends_with_its_connection(server, build):
    meeting = transcribe(server, pcm(build))[-1]["meeting"]
    assert server.events(meeting)[-1]["type"] == "summary"
    with pytest.raises(InvalidStatus, match="409"):
        listen(server, meeting=meeting)


def test_a_client_that_reconnects_takes_over_and_goes_on(server, meeting, greeting, build):
    with listen(server, meeting=meeting, speaker="Ana") as stale:
        stale.send(pcm(greeting))
        transcribe(server, pcm(build), meeting=meeting, speaker="Ana")
        assert "took over" in rest(stale)[-2]["description"]
    server.finish(meeting)
    events = server.events(meeting)
    assert numbered(events)
    assert word_errors(f"{GREETING} {BUILD}", text(events)) <= 0.15


def test_a_muted_client_stays_connected_and_its_last_sentence_is_final(server, build):
    with listen(server, utterance_end_ms=1000) as socket:
        send(socket, pcm(cut(build, 0, 3.9)))
        tell(socket, "KeepAlive")
        assert "Friday" in heard(read_until(socket, lambda message: message["type"] == "UtteranceEnd"))
        send(socket, pcm(build))
        assert "Friday" in heard(close(socket))


def test_a_client_that_sends_nothing_is_told_and_dropped(server, monkeypatch):
    monkeypatch.setattr(listening, "SILENT_S", 0.1)
    with listen(server) as socket:
        assert "send KeepAlive" in rest(socket)[0]["description"]
        assert socket.close_code == 1008


def test_a_client_with_too_many_unread_results_is_told_where_they_are(server, meeting, build, monkeypatch):
    monkeypatch.setattr(listening, "MAX_UNREAD", 0)
    error, _ = transcribe(server, pcm(build), 10**6, meeting=meeting)
    assert "stored events" in error["description"]
    assert "Friday" in text(server.events(meeting))


def test_finishing_or_deleting_a_meeting_closes_its_connections(server, meeting):
    with listen(server, meeting=meeting) as ended, listen(server, meeting=f"{meeting}-2") as deleted:
        server.finish(meeting)
        server.http.delete(f"/v1/meetings/{meeting}-2").raise_for_status()
        assert [message["type"] for message in rest(ended)] == ["Metadata"]
        assert rest(deleted)[0]["description"] == "the meeting was deleted"
        assert (ended.close_code, deleted.close_code) == (1000, 1008)


def test_the_tutors_own_words_are_not_heard_back(server, meeting, greeting, build):
    with listen(server, meeting=meeting, speaker="Student") as socket:
        server.say(meeting, BUILD, speaker="Tutor")
        send(socket, pcm(np.concatenate([build, greeting])))
        assert word_errors(GREETING, heard(close(socket))) <= 0.2


def test_others_are_served_beside_an_idle_a_deaf_and_a_flooding_client(server, meeting, demo, build):
    with (
        listen(server),
        listen(server, {"max_queue": 1}, interim_results=True) as deaf,
        listen(server, meeting=meeting) as flooding,
    ):
        for _ in range(50):
            tell(deaf, "Finalize")
        flooding.send(pcm(np.tile(demo, 4)))
        assert word_errors(BUILD, heard(transcribe(server, pcm(build)))) <= 0.2
        assert server.http.get(f"/v1/meetings/{meeting}").json()["duration_s"] < 200
        server.http.delete(f"/v1/meetings/{meeting}").raise_for_status()
        close(deaf)


def test_a_full_server_refuses_clearly_until_there_is_room(analyzer, tmp_path):
    with running(analyzer, tmp_path, max_meetings=1) as server:
        with listen(server, meeting="first", speaker="Ana") as first:
            with pytest.raises(InvalidStatus) as refused:
                listen(server, meeting="second")
            answer = refused.value.response
            assert (answer.status_code, answer.headers["Retry-After"]) == (503, "10")
            assert "full" in json.loads(answer.body)["detail"]
            with listen(server, {"origin": server.url}) as page:  # which cannot read a status
                assert not rest(page)
                assert (page.close_code, "full" in page.close_reason) == (1013, True)
            assert [info["id"] for info in server.http.get("/v1/meetings").json()["meetings"]] == ["first"]
            assert server.metric("tenor_meetings_refused_total") == 2
            transcribe(server, b"", meeting="first", speaker="Ben")  # one more track is not one more meeting
            close(first)
        assert transcribe(server, b"", meeting="second")[-1]["type"] == "Metadata"


def test_no_previews_are_made_while_nobody_reads_them(analyzer, tmp_path, build):
    with running(analyzer, tmp_path) as server:
        with listen(server, vad_events=True) as socket:
            socket.send(pcm(cut(build, 0, 2)))
            read_until(socket, lambda message: message["type"] == "SpeechStarted")
            socket.send(pcm(cut(build, 2, 4)))
            assert heard(close(socket))
        assert [server.metric(f"tenor_previews_{what}_total") for what in ("shown", "dropped")] == [0, 0]


@pytest.mark.parametrize(
    ("query", "says"),
    [
        ({"sample_rate": 0}, "sample_rate"),
        ({"encoding": "g729"}, "encoding"),
        ({"channels": 21}, "channels"),
        ({"language": "de"}, "--language"),
        ({"redact": "pci"}, "does not redact"),
        ({"meeting": "../up"}, "cannot be a meeting's id"),
        ({"speaker": ["Ana", "Ben"]}, "one name for each track"),
        ({"speaker": "x" * 201}, "speaker"),
        ({"keyterm": ["k" * 400, "t" * 400]}, "600"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused_and_leaves_nothing(server, meeting, query, says):
    with pytest.raises(InvalidStatus, match="400") as refused:
        listen(server, **{"meeting": meeting} | query)
    assert says in json.loads(refused.value.response.body)["detail"]
    assert server.http.get(f"/v1/meetings/{meeting}").status_code == 404


def test_a_frame_past_the_limit_closes_the_connection(server):
    with listen(server) as socket:
        socket.socket.sendall(b"\x82\xff" + (MAX_FRAME + 1).to_bytes(8) + bytes(4))  # its header is enough
        rest(socket)
        assert socket.close_code == 1009


def test_a_client_cannot_name_a_webhook(server, build):
    with Receiver() as receiver:
        assert heard(transcribe(server, pcm(build), callback=receiver.url))
    assert receiver.deliveries.empty()
