"""Where `tenor listen` sends its sound: to a meeting in this process, or to one on a server."""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidHandshake, InvalidStatus

from .capture import Sound
from .errors import USER_ERRORS, TenorError
from .events import EVENT, Event, StoredEvent, Summary
from .settings import MeetingOptions

if TYPE_CHECKING:
    from .meeting import Meeting

log = logging.getLogger(__name__)

Tracks = Mapping[str | None, Sound]
Show = Callable[[Event], None]

RECONNECT_S = 60.0
KEEP_ALIVE_S = 10.0
PASSING = (500, 502, 504)  # uvicorn answers 500 to a handshake while it stops, and a proxy the others
REFUSALS = (1000, 1003, 1007, 1008)
"""Close codes that mean the server wants no more of this track, so that reconnecting would not help."""


async def _hear(tracks: Tracks, send: Callable[[str | None, bytes], Awaitable[None]]) -> Exception | None:
    """Send until the sounds end or Ctrl-C. If one breaks off, the others go on, and its error is given."""

    async def pump(speaker: str | None, sound: Sound) -> Exception | None:
        try:
            await sound.pump(partial(send, speaker))
        except USER_ERRORS as error:
            if len(tracks) > 1:
                log.warning(error)
            return error

    with suppress(asyncio.CancelledError):  # asyncio.run turns the first Ctrl-C into this
        return next(filter(None, await asyncio.gather(*map(pump, tracks, tracks.values()))), None)


async def listen_here(meeting: "Meeting", tracks: Tracks, show: Show) -> None:
    """Analyse the tracks in this process, and finish the meeting when they end."""
    from .runner import Runner

    async def emit(events: list[StoredEvent]) -> None:
        for event in events:
            show(event)

    async def feed(speaker: str | None, pcm: bytes) -> None:
        await lane.call(lambda live: live.feed(pcm, tracks[speaker].sample_rate, speaker), emit)

    runner = Runner(threads=2)  # a meeting uses one, and the other is for its previews
    lane = runner.open(meeting, show)
    try:
        error = await _hear(tracks, feed)
        await lane.call(lambda live: live.finish("damaged" if error else "finished"), emit)
    finally:
        await runner.close()
    if error:
        raise error


class Remote:
    """A meeting on a Tenor server."""

    def __init__(self, server: str, token: str | None, meeting: str | None, options: MeetingOptions) -> None:
        """Create the meeting, or find it if it is named and under way."""
        try:
            address = httpx.URL(server if "://" in server else f"http://{server}")
        except httpx.InvalidURL as error:
            raise TenorError(f"{server} is not a server's address: {error}") from error
        if address.scheme not in ("http", "https"):
            raise TenorError(f"{server} is not a server's address: use http:// or https://")
        self._address = address.copy_with(query=None, fragment=None, path="/")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._named = meeting is not None
        wanted = {"options": options.model_dump(), **({"id": meeting} if self._named else {})}
        created = self._call("POST", "v1/meetings", wanted, allow=409)
        info = created or self._call("GET", f"v1/meetings/{meeting}")
        if info["finished"]:
            raise TenorError(f"meeting {meeting} has ended")
        self._path = f"v1/meetings/{info['id']}"
        self._id: str = info["id"]
        self._next_seq: int = info["next_seq"]
        self.dashboard = str(self._address.join(f"meetings/{self._id}"))

    async def listen(self, tracks: Tracks, show: Show) -> None:
        """Send the tracks and show the meeting's events. A named meeting stays open for others."""
        links = {speaker: _Link(partial(self._connect_track, speaker, tracks[speaker])) for speaker in tracks}
        hearing = asyncio.ensure_future(_hear(tracks, lambda speaker, pcm: links[speaker].send(pcm)))
        following = asyncio.create_task(self._follow(show))
        with suppress(asyncio.CancelledError):
            await asyncio.wait([hearing, following], return_when=asyncio.FIRST_COMPLETED)
        hearing.cancel()
        error = await hearing
        if following.done():  # someone else ended the meeting, or it can no longer be shown
            return following.result()
        for link in links.values():
            await link.close()
        following.cancel()
        if not self._named:
            self._call("POST", f"{self._path}/finish")
        await self._follow(show, follow="false")
        if error:
            raise error
        return None

    async def _follow(self, show: Show, **query: str) -> None:
        while True:
            after = {"after": self._next_seq - 1} if self._next_seq else {}
            with suppress(ConnectionClosed):
                async with await self._connect(f"{self._path}/events", {**query, **after}) as socket:
                    async for message in socket:
                        if (kind := json.loads(message)["type"]) == "deleted":
                            raise TenorError(f"meeting {self._id} was deleted")
                        if kind != "names":
                            event = EVENT.validate_json(message)
                            self._next_seq += event.type != "caption"
                            show(event)
                            if isinstance(event, Summary):
                                return
                    if query:
                        return

    async def _connect_track(self, speaker: str | None, sound: Sound) -> ClientConnection:
        who = {"speaker": speaker} if speaker else {"diarize": "true"}
        query = {"meeting": self._id, "encoding": "linear16", "sample_rate": sound.sample_rate, **who}
        return await self._connect("v1/listen", query)

    async def _connect(self, path: str, query: Mapping[str, Any]) -> ClientConnection:
        address = str(self._address.join(path).copy_merge_params(query)).replace("http", "ws", 1)
        deadline = time.monotonic() + RECONNECT_S
        while True:
            try:
                # A ping may wait long behind sound that the server is holding back, and a turn or a summary
                # can be over the default limit of 1 MiB.
                return await connect(
                    address, additional_headers=self._headers, ping_timeout=None, max_size=None
                )
            except (OSError, InvalidHandshake) as error:
                if isinstance(error, InvalidStatus) and error.response.status_code not in PASSING:
                    raise _refusal(error.response.status_code, bytes(error.response.body)) from error
                if time.monotonic() > deadline:
                    raise TenorError(f"lost the server at {self._address}: {error}") from error
            await asyncio.sleep(1)

    def _call(self, method: str, path: str, body: object = None, allow: int | None = None) -> Any:
        try:
            answer = httpx.request(
                method, self._address.join(path), json=body, headers=self._headers, timeout=60
            )
        except httpx.HTTPError as error:
            raise TenorError(f"cannot reach {self._address}: {error}") from error
        if answer.status_code == allow:
            return None
        if not answer.is_success:
            raise _refusal(answer.status_code, answer.content)
        return answer.json()


def _refusal(status: int, body: bytes) -> TenorError:
    with suppress(ValueError, KeyError, TypeError):  # a proxy's answer is not Tenor's JSON
        return TenorError(f"the server refused: {json.loads(body)['detail']}")
    return TenorError(f"the server refused with HTTP status {status}")


class _Link:
    """One track's connection, opened again whenever it drops. The sound waits meanwhile."""

    def __init__(self, open_socket: Callable[[], Awaitable[ClientConnection]]) -> None:
        self._open_socket = open_socket
        self._socket: ClientConnection | None = None
        self._reading: asyncio.Task[None] | None = None

    async def send(self, message: bytes | str) -> None:
        while True:
            if not self._socket:
                self._socket = await self._open_socket()
                self._reading = asyncio.create_task(_tend(self._socket))
            try:
                return await self._socket.send(message)
            except ConnectionClosed as closed:
                self._socket = None
                if closed.rcvd and closed.rcvd.code in REFUSALS:
                    raise TenorError(closed.rcvd.reason or "the server closed the connection") from closed
                log.warning("the connection to the server dropped; reconnecting")

    async def close(self) -> None:
        """Return when the server has analysed the last words."""
        if self._socket and self._reading:
            with suppress(ConnectionClosed):
                await self._socket.send(json.dumps({"type": "CloseStream"}))
            await self._reading


async def _tend(socket: ClientConnection) -> None:
    """Keep the server from dropping a track: as a slow reader, or as gone while its source pauses."""
    with suppress(ConnectionClosed):
        while True:
            try:
                async with asyncio.timeout(KEEP_ALIVE_S):
                    await socket.recv()  # a result, which the meeting's events repeat
            except TimeoutError:
                await socket.send(json.dumps({"type": "KeepAlive"}))
