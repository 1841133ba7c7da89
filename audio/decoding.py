"""Any audio or video that FFmpeg reads, decoded a block at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, Literal, Self

import av
import numpy as np
from av.audio.codeccontext import AudioCodecContext
from av.audio.frame import AudioFrame
from av.audio.resampler import AudioResampler
from av.error import ExitError, FFmpegError
from numpy.typing import NDArray

from .channels import MAX_CHANNELS, to_float, to_mono, to_pcm16
from .errors import AudioError
from .measures import Samples

NETWORK_TIMEOUT_S = 15.0
TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICS")  # reach the decoder from joined or retagged MP3s
LONGEST_HOLE_S = 4 * 3600  # a larger jump in timestamps is a fault in them, not a silence


class Recording:
    """The sound of a file, an address or a pipe, at its own rate and with its own channels."""

    def __init__(self, source: Path | str | IO[bytes]) -> None:
        self.name = str(source) if isinstance(source, Path | str) else "the stream"
        self._source = source
        self.damage: str | None = None
        """Set when the sound broke off early or had unreadable parts."""
        if isinstance(source, Path) and source.is_file() and not source.stat().st_size:
            raise AudioError(f"{source} is empty")
        try:
            if isinstance(source, Path):  # FFmpeg would take "10:30 sync.mp3" for an address
                self._container = av.open(f"file:{source}", metadata_errors="replace")
            elif isinstance(source, str):
                self._container = av.open(source, metadata_errors="replace", timeout=NETWORK_TIMEOUT_S)
            else:  # probing reads up to 5 s by default, which would delay a live stream's first words
                probe = {"probesize": "4096", "analyzeduration": "1"}
                probe["protocol_whitelist"] = "none"  # a playlist must not make FFmpeg open anything
                self._container = av.open(source, "r", metadata_errors="replace", options=probe)
        except FFmpegError as error:
            raise AudioError(f"cannot read {self.name}: {_reason(error)}") from error
        streams = [stream for stream in self._container.streams.audio if stream.codec_context]
        if not streams or not streams[0].sample_rate or not streams[0].layout.nb_channels:
            self._container.close()
            raise AudioError(f"{self.name} has no audio stream")
        self._stream = streams[0]
        self.sample_rate: int = self._stream.sample_rate
        self.channels: int = self._stream.layout.nb_channels
        if self.channels > MAX_CHANNELS:
            self._container.close()
            raise AudioError(f"{self.name} has {self.channels} channels; at most {MAX_CHANNELS} can be read")
        duration = self._container.duration
        self.duration_s: float | None = duration / av.time_base if duration else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def blocks(self) -> Iterator[Samples]:
        """Frames by channels. Holes in the timeline, as a muted call leaves, come as silence."""
        layout = self._stream.layout
        resampler, shape = None, None
        given, origin = 0, None
        for frame in self._frames():
            if frame.time is not None:
                origin = frame.time - given / self.sample_rate if origin is None else origin
                hole = round((frame.time - origin) * self.sample_rate) - given
                if hole > LONGEST_HOLE_S * self.sample_rate:
                    origin = None
                elif hole > 0.2 * self.sample_rate:  # less is the rounding of timestamps
                    for done in range(0, hole, self.sample_rate):
                        yield np.zeros((min(self.sample_rate, hole - done), self.channels), np.float32)
                    given += hole
            # Broadcasts and joined files change format part-way, and a resampler takes only one.
            if resampler is None or shape != (frame.format.name, frame.layout.name, frame.sample_rate):
                shape = (frame.format.name, frame.layout.name, frame.sample_rate)
                resampler = AudioResampler("flt", layout, self.sample_rate, threads=1)
            for packed in resampler.resample(frame):
                given += packed.samples
                yield to_float(packed.to_ndarray().reshape(-1, self.channels))
        if not given:
            raise AudioError(f"{self.name} holds no sound that can be decoded")
        # A file cut at a packet's end decodes cleanly, and only its header tells that there was more.
        length_s, stated_s = given / self.sample_rate, self._stated_s()
        if length_s < 0.98 * stated_s - 1:
            self.damage = f"{self.name} breaks off at {length_s:.1f} s of {stated_s:.1f} s"

    def pcm16(self) -> Iterator[NDArray[np.int16]]:
        """Mono 16-bit blocks. Every shell analyses a file in this form, so all give the same events."""
        return (to_pcm16(to_mono(block)) for block in self.blocks())

    def _stated_s(self) -> float:
        """The sound's length by the file's header, or 0 where FFmpeg has only guessed it from a bit rate."""
        stream, kind = self._stream, self._container.format.name
        if kind == "aac" or (kind == "mp3" and not stream.start_time):  # an MP3's header also gives its start
            return 0
        if kind == "wav" and isinstance(self._source, Path) and self._source.is_file():
            # FFmpeg quietly replaces a size that the file falls short of.
            with self._source.open("rb") as file:
                size = int.from_bytes(file.read(8)[4:], "little")
            known = size < 0x7FFF0000  # programs that write to a pipe put the largest number here
            return known * (self.duration_s or 0) * size / self._source.stat().st_size
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        return (self.duration_s or 0) if len(self._container.streams) == 1 else 0

    def _frames(self) -> Iterator[AudioFrame]:
        """Every frame that can be decoded: a bad packet is skipped, and a bad container ends the sound."""
        reached_s = 0.0
        try:
            for packet in self._container.demux(self._stream):
                try:
                    frames = packet.decode()
                except FFmpegError:
                    if not bytes(packet).startswith(TAGS):
                        self.damage = self.damage or f"{self.name} is damaged at {reached_s:.1f} s"
                    continue
                for frame in frames:
                    reached_s += frame.samples / frame.sample_rate
                    yield frame
        except FFmpegError as error:
            self.damage = f"{self.name} breaks off at {reached_s:.1f} s: {_reason(error)}"
        except IndexError:
            pass  # after the last frame, PyAV flushes streams that began part-way, which it never listed


def _reason(error: FFmpegError) -> str:
    if isinstance(error, ExitError):
        return f"nothing came for {NETWORK_TIMEOUT_S:.0f} s"
    if isinstance(error, EOFError | ValueError):
        return "it is not audio or video, or it is damaged"
    return error.strerror or str(error)


def g711_samples(law: Literal["mulaw", "alaw"]) -> NDArray[np.int16]:
    """The 16-bit sample that each byte of telephone sound stands for."""
    codec = av.CodecContext.create(f"pcm_{law}", "r")
    assert isinstance(codec, AudioCodecContext)
    codec.sample_rate, codec.layout = 8000, "mono"  # the codec wants both, and neither changes the values
    [frame] = codec.decode(av.Packet(bytes(range(256))))
    return frame.to_ndarray()[0].astype(np.int16)
