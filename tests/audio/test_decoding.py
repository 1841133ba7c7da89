import io
import os
import threading
import wave
from types import SimpleNamespace

import av
import numpy as np
import pytest
import soxr
from sounds import RATE, cut, write

from tenor.audio.channels import to_float, to_mono, to_pcm16
from tenor.audio.decoding import Recording, g711_samples
from tenor.audio.errors import AudioError


def read(source):
    with Recording(source) as recording:
        samples = np.concatenate(list(recording.pcm16())) / 32768
        return soxr.resample(samples, recording.sample_rate, RATE), recording.damage


def likeness(a, b):
    """The correlation of two sounds' envelopes, which lossy codecs keep."""
    count = min(len(a), len(b)) // 1600
    return np.corrcoef([x[: count * 1600].reshape(count, -1).std(axis=1) for x in (a, b)])[0, 1]


@pytest.mark.parametrize(
    ("name", "codec", "rate", "channels"),
    [
        ("a.wav", "pcm_mulaw", 8000, [1]),
        ("a.wav", "pcm_u8", 11025, [1]),
        ("a.wav", "pcm_s24le", 96000, [1, -1]),
        ("a.flac", "flac", 44100, [0, 1]),
        ("10:30 café.mp3", "libmp3lame", 22050, [1, 1]),
        ("a.webm", "libopus", 48000, [1, -1]),
        ("a.mp4", "aac", 48000, [0, 0, 1, 0, 0, 0]),
        ("a.aac", "aac", 44100, [1]),
    ],
)
def test_any_format_gives_the_same_sound(tmp_path, demo, name, codec, rate, channels):
    speech = cut(demo, 0, 5)
    path = write(tmp_path / name, speech[:, None] * np.float32(channels), codec, rate, video=name == "a.mp4")
    samples, damage = read(path)
    assert damage is None
    assert len(samples) == pytest.approx(len(speech), abs=0.1 * RATE)
    assert likeness(samples, speech) > 0.9
    assert samples.std() > speech.std() / 8


def test_a_pipe_is_decoded_before_it_ends(tmp_path, demo):
    data = write(tmp_path / "a.webm", cut(demo, 0, 10), "libopus", 48000).read_bytes()
    reader, writer = os.pipe()
    threading.Thread(target=os.write, args=(writer, data[: len(data) // 3])).start()
    with io.FileIO(reader) as pipe, Recording(pipe) as recording:
        assert len(next(recording.blocks())) > 0
    os.close(writer)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.flac", "flac"), ("a.mp3", "libmp3lame"), ("a.webm", "libopus"), ("a.wav", "pcm_s16le")],
)
def test_a_cut_file_gives_its_beginning_and_says_so(tmp_path, demo, name, codec):
    path = write(tmp_path / name, cut(demo, 0, 20), codec, 48000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    samples, damage = read(path)
    assert 7 < len(samples) / RATE < 13
    assert likeness(samples, demo) > 0.9
    assert name in damage


def test_joined_mp3s_are_not_damaged(tmp_path, demo):
    path = write(tmp_path / "a.mp3", cut(demo, 0, 5), "libmp3lame")
    path.write_bytes(path.read_bytes() * 2)
    samples, damage = read(path)
    assert (round(len(samples) / RATE), damage) == (10, None)


def test_a_broadcast_may_gain_a_stream_part_way(tmp_path, demo):
    radio = write(tmp_path / "a.ts", cut(demo, 0, 2), "aac").read_bytes()
    with av.open(later := io.BytesIO(), "w", "mpegts", options={"mpegts_start_pid": "300"}) as container:
        picture = container.add_stream("mpeg2video", 25, width=32, height=32)
        container.mux([*picture.encode(av.VideoFrame(32, 32, "yuv420p")), *picture.encode(None)])
    samples, damage = read(SimpleNamespace(read=io.BytesIO(radio + later.getvalue()).read))  # as a pipe
    assert (round(len(samples) / RATE), damage) == (2, None)


def test_too_many_channels_are_refused_by_their_number(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "w") as file:
        file.setparams((65, 2, RATE, 0, "NONE", ""))
        file.writeframes(bytes(65 * 3200))
    with pytest.raises(AudioError, match="65 channels"):
        read(tmp_path / "a.wav")


def test_a_hole_in_the_timeline_is_silence(tmp_path, demo):
    with av.open(str(tmp_path / "muted.mkv"), "w") as container:
        stream = container.add_stream("pcm_s16le", RATE, layout="mono")
        for at_s in (0, 10):
            frame = av.AudioFrame.from_ndarray(to_pcm16(cut(demo, 1, 2))[None], "s16", "mono")
            frame.sample_rate, frame.pts = RATE, at_s * RATE
            container.mux(stream.encode(frame))
    samples, _ = read(tmp_path / "muted.mkv")
    assert len(samples) == 11 * RATE
    assert not cut(samples, 1.1, 9.9).any()


def test_a_wav_with_only_a_header_is_refused(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "w") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
    with pytest.raises(AudioError, match=r"a\.wav"):
        read(tmp_path / "a.wav")


def test_telephone_sound_follows_g711():
    assert g711_samples("mulaw")[[0xFF, 0x80, 0x00, 0xEF]].tolist() == [0, 32124, -32124, 132]
    assert g711_samples("alaw")[[0xD5, 0x55, 0xAA, 0x2A]].tolist() == [8, -8, 32256, -32256]


def test_16_bit_sound_survives_the_trip_through_floats():
    every = np.arange(-32768, 32768).astype(np.int16)
    assert (to_pcm16(to_mono(to_float(every))) == every).all()
