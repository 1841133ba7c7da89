"""A client's bytes as samples: raw encodings, and containers that arrive in fragments."""

import asyncio
import queue
from collections.abc import AsyncGenerator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from io import RawIOBase
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from ...audio.channels import to_float
from ...audio.decoding import Recording, g711_samples
from ...audio.errors import AudioError
from ...audio.measures import Samples

Block = tuple[Samples, int]
"""Frames by channels, and their rate."""

PIECE_S = 0.25
"""The most sound given at once, so that channels keep in step and meetings take turns."""

_MULAW, _ALAW = g711_samples("mulaw"), g711_samples("alaw")
RAW: dict[str, tuple[int, Callable[[bytes], NDArray[Any]]]] = {
    "linear16": (2, lambda data: np.frombuffer(data, "<i2")),
    "linear32": (4, lambda data: np.frombuffer(data, "<f4")),
    "mulaw": (1, lambda data: _MULAW[np.frombuffer(data, np.uint8)]),
    "alaw": (1, lambda data: _ALAW[np.frombuffer(data, np.uint8)]),
}
"""Bytes per sample, and how to read them."""


class RawSound:
    """Samples with no header, cut anywhere."""

    def __init__(self, encoding: str, sample_rate: int, channels: int) -> None:
        width, self._read = RAW[encoding]
        self._rate, self._channels, self._frame = sample_rate, channels, width * channels
        self._rest = b""

    async def decode(self, data: bytes) -> AsyncGenerator[Block]:
        data = self._rest + data
        whole = len(data) - len(data) % self._frame
        self._rest = data[whole:]
        step = self._frame * int(self._rate * PIECE_S)
        for start in range(0, whole, step):
            samples = self._read(data[start : min(start + step, whole)])
            yield to_float(samples.reshape(-1, self._channels)), self._rate

    def close(self) -> None:
        pass


class ContainedSound(RawIOBase):
    """WebM, Ogg and the like. FFmpeg pulls its input, so it reads this object as a file on its own thread.

    `decode` ends only when FFmpeg asks for more, so a mark that follows the bytes also follows their sound.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="decoder")
        self._fragments: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._unread: memoryview | None = None
        self._ended = False
        self._hungry: asyncio.Future[None] = self._loop.create_future()
        self._steps = self._decoding()
        self._step: asyncio.Future[bool] | None = None
        # The thread adds to these. The loop takes them only while it waits, between steps or for bytes.
        self._decoded: list[Samples] = []
        self._rate = 0

    async def decode(self, data: bytes) -> AsyncGenerator[Block]:
        """The sound that these bytes complete. Empty bytes end the stream."""
        if not data and not self._step:
            return
        if data and self._step and self._step.done():
            raise AudioError("more bytes came after the end of the container; connect again for a new one")
        self._hungry = self._loop.create_future()
        self._fragments.put(data)
        while True:
            self._step = self._step or self._loop.run_in_executor(self._thread, next, self._steps, False)
            await asyncio.wait([self._step, self._hungry], return_when=asyncio.FIRST_COMPLETED)
            more = self._step.done() and self._step.result()
            decoded, self._decoded = self._decoded, []
            if more:
                self._step = None
            if decoded:
                block, size = np.concatenate(decoded), max(1, int(self._rate * PIECE_S))
                for start in range(0, len(block), size):
                    yield block[start : start + size], self._rate
            if not more:
                return

    def close(self) -> None:
        if not self.closed:
            super().close()
            if self._step:
                self._step.cancel()
            self._fragments.put(b"")
            self._thread.submit(self._steps.close)
            self._thread.shutdown(wait=False)

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        if not self._unread and not self._ended:
            if self._unread is not None:
                self._loop.call_soon_threadsafe(self._hungry.set_result, None)
            self._unread = memoryview(self._fragments.get())
            self._ended = not self._unread
        unread = self._unread or memoryview(b"")
        self._unread = unread[size:]
        return bytes(unread[:size])

    def _decoding(self) -> Generator[bool]:
        """Pauses after each piece, so that a few bytes that hold hours of silence take no memory."""
        try:
            recording = Recording(cast(IO[bytes], self))
        except AudioError as error:
            raise AudioError(f"{error}; raw samples need encoding= and sample_rate=") from error
        with recording:
            self._rate = recording.sample_rate
            for block in recording.blocks():
                self._decoded.append(block)
                if sum(map(len, self._decoded)) >= PIECE_S * self._rate:
                    yield True
