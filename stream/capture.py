"""Live sound from a device, a stream address or stdin, delivered to the event loop."""

import asyncio
import logging
import queue
import re
import threading
from collections.abc import Awaitable, Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..audio.channels import to_mono, to_pcm16
from ..audio.decoding import Recording
from ..audio.errors import AudioError
from ..audio.measures import Samples
from .errors import TenorError

log = logging.getLogger(__name__)

BLOCK_S = 0.05
STALL_S = 5.0
"""A device that gives nothing for this long has been unplugged."""
BACKLOG_S = 600.0
"""A device cannot be made to wait, so its sound queues. This much is 230 MB in stereo at 48 kHz."""
MUTE_S = 10.0
"""Exact zeros for this long from the start are a wrong device or a missing permission, not a quiet room."""


@dataclass(frozen=True)
class Sound:
    """An opened source. Reading `pcm` blocks, and raises at the end if the sound broke off."""

    name: str
    sample_rate: int
    pcm: Iterator[bytes]  # mono, 16 bits, little-endian

    async def pump(self, send: Callable[[bytes], Awaitable[None]]) -> None:
        """Await `send` with each block, until the sound ends or this is cancelled."""
        loop = asyncio.get_running_loop()
        blocks: asyncio.Queue[bytes | None] = asyncio.Queue(1)
        outcome: Future[None] = Future()

        def read() -> None:
            def put(block: bytes | None) -> None:
                asyncio.run_coroutine_threadsafe(blocks.put(block), loop).result()

            try:
                for block in self.pcm:
                    put(block)
                outcome.set_result(None)
            except Exception as error:
                outcome.set_exception(error)
            if not loop.is_closed():
                with suppress(Exception):  # the loop may close meanwhile
                    put(None)

        # A daemon, because nothing can interrupt a read from a silent pipe or socket at Ctrl-C.
        threading.Thread(target=read, daemon=True).start()
        while (block := await blocks.get()) is not None:
            await send(block)
        outcome.result()


@dataclass(frozen=True)
class Device:
    number: int
    name: str
    system: str  # such as ALSA or Windows WASAPI
    channels: int
    sample_rate: int
    default: bool


def _portaudio() -> Any:
    try:
        import sounddevice  # fails where PortAudio is missing, which streams and stdin do not need
    except OSError as error:
        raise TenorError(f"{error}; on Debian or Ubuntu, install libportaudio2") from error
    return sounddevice


def devices() -> list[Device]:
    """The devices that can record."""
    portaudio = _portaudio()
    return [
        Device(
            number=found["index"],
            name=found["name"],
            system=portaudio.query_hostapis(found["hostapi"])["name"],
            channels=found["max_input_channels"],
            sample_rate=int(found["default_samplerate"]),
            default=found["index"] == portaudio.default.device["input"],
        )
        for found in portaudio.query_devices()
        if found["max_input_channels"]
    ]


def choose(wanted: str | None, among: list[Device]) -> Device:
    """The device with this number, name or part of a name; with None, the system's default."""
    if wanted is None:
        found = [device for device in among if device.default]
    elif wanted.isdecimal():
        found = [device for device in among if device.number == int(wanted)]
    else:
        found = [device for device in among if wanted.casefold() in device.name.casefold()]
        found = [device for device in found if wanted.casefold() == device.name.casefold()] or found
    if not found:
        problem = "there is no default input device" if wanted is None else f"no input device is {wanted!r}"
        raise TenorError(f"{problem}; see tenor listen --list-devices")
    # Windows lists each device once for each of its sound systems.
    if len(rivals := [device for device in found if device.system == found[0].system]) > 1:
        raise TenorError(f"{wanted!r} could be {' or '.join(f'{d.number} ({d.name})' for d in rivals)}")
    return found[0]


def from_device(wanted: str | None) -> Sound:
    """It starts to record at the first read."""
    portaudio, device = _portaudio(), choose(wanted, devices())
    heard: queue.SimpleQueue[tuple[Samples, bool]] = queue.SimpleQueue()

    def keep(block: Samples, _frames: int, _time: object, status: Any) -> None:
        if heard.qsize() > BACKLOG_S / BLOCK_S:
            raise portaudio.CallbackStop
        heard.put((block.copy(), status.input_overflow))

    @contextmanager
    def explained() -> Generator[None]:
        try:
            yield
        except portaudio.PortAudioError as error:
            raise TenorError(f"cannot record from {device.name}: {error}") from error

    def read() -> Iterator[bytes]:
        zeros = 0
        with explained(), stream:
            for count, (block, overflowed) in enumerate(_until_stalled(heard), 1):
                zeros += not block.any()
                if zeros == count == MUTE_S // BLOCK_S:
                    log.warning("%s is silent: is it muted, or is recording not allowed?", device.name)
                if overflowed:
                    log.warning("%s lost some sound, because the machine was too busy", device.name)
                yield to_pcm16(to_mono(block)).tobytes()
        raise TenorError(
            f"{device.name} was disconnected, or its analysis fell {BACKLOG_S / 60:.0f} minutes behind"
        )

    with explained():
        stream = portaudio.InputStream(
            device=device.number,
            samplerate=device.sample_rate,
            channels=min(device.channels, 2),  # sound servers claim 32 or more, which are copies or silence
            blocksize=round(BLOCK_S * device.sample_rate),
            callback=keep,
        )
    return Sound(device.name, device.sample_rate, read())


def _until_stalled(heard: queue.SimpleQueue[tuple[Samples, bool]]) -> Iterator[tuple[Samples, bool]]:
    with suppress(queue.Empty):
        while True:
            yield heard.get(timeout=STALL_S)


def from_stream(source: str | Path | IO[bytes]) -> Sound:
    """An address, a file or a pipe, in any format that FFmpeg reads."""
    try:
        recording = Recording(source)
    except AudioError as error:
        raise AudioError(_without_login(str(error))) from None

    def read() -> Iterator[bytes]:
        with recording:  # closed by the thread that reads it, never under it
            yield from map(np.ndarray.tobytes, recording.pcm16())
        if recording.damage:
            raise TenorError(_without_login(recording.damage))

    return Sound(_without_login(recording.name), recording.sample_rate, read())


def _without_login(text: str) -> str:
    """A camera's address holds its password, and messages end up in logs."""
    return re.sub(r"://[^/\s]*@", "://", text)


def from_raw(pipe: IO[bytes], sample_rate: int) -> Sound:
    """Mono 16-bit little-endian samples with no header."""
    size = 2 * round(BLOCK_S * sample_rate)
    blocks = iter(lambda: pipe.read(size), b"")
    # Whole samples only: after a lost connection, half of one would turn all later sound into noise.
    return Sound("the stream", sample_rate, (block + pipe.read(len(block) % 2) for block in blocks))
