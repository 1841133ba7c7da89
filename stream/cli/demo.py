"""`tenor demo`."""

import asyncio
import json
import time
import webbrowser
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option, echo

from ..settings import Settings
from . import options

MEETING = "demo"
STEP_S = 0.1


def demo(
    browser: Annotated[
        bool, Option(description="Open the dashboard, and keep serving it afterwards.")
    ] = True,
    realtime: Annotated[
        bool | None,
        Option("--realtime/--fast", description="The pace.", show_default="--realtime with a browser"),
    ] = None,
    port: Annotated[int, Option(show_default="a free one")] = 0,
    as_json: options.Json = False,
) -> None:
    """Play a short meeting through the live server, and show what Tenor makes of it."""
    with TemporaryDirectory() as data:
        asyncio.run(_demo(Path(data), port, browser, browser if realtime is None else realtime, as_json))


async def _demo(data: Path, port: int, browser: bool, realtime: bool, as_json: bool) -> None:
    from ..server.serving import interrupted, serving
    from ..server.settings import ServerSettings

    async def show(url: str) -> None:
        dashboard, overlay = f"{url}/meetings/{MEETING}", f"{url}/overlay/{MEETING}"
        echo(f"The dashboard is at {dashboard} and the overlay at {overlay}", err=True)
        await _play(url, browser, realtime, as_json)
        if browser:
            echo("The recording has ended. The dashboard stays up until Ctrl-C.", err=True)
            await asyncio.Event().wait()

    # Nothing is taken from the environment, where a real server's token or webhooks may be set.
    settings = ServerSettings.model_construct(port=port, data=data)
    async with serving(settings, Settings()) as url:
        tasks = [asyncio.create_task(work) for work in (show(url), interrupted())]
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        await asyncio.wait(tasks)
    for task in done:
        task.result()


async def _play(url: str, browser: bool, realtime: bool, as_json: bool) -> None:
    """Do what any client would: send the sound, read the events, and end the meeting."""
    import httpx
    import numpy as np
    from websockets.asyncio.client import connect

    from ...audio.decoding import Recording
    from .. import DEMO
    from ..events import EVENT
    from .view import printer

    with Recording(DEMO) as recording:
        rate, samples = recording.sample_rate, np.concatenate(list(recording.pcm16()))
    address = url.replace("http", "ws", 1)
    open_socket = partial(connect, proxy=None, ping_interval=None)

    async def speak(client: httpx.AsyncClient) -> None:
        query = f"meeting={MEETING}&encoding=linear16&sample_rate={rate}"
        async with open_socket(f"{address}/v1/listen?{query}", max_queue=None) as socket:
            began, step = time.monotonic(), int(rate * STEP_S)
            for start in range(0, len(samples), step):
                await asyncio.sleep(began + (start + step) / rate - time.monotonic() if realtime else 0)
                await socket.send(samples[start : start + step].tobytes())
            await socket.send(json.dumps({"type": "CloseStream"}))
            await socket.wait_closed()
        (await client.post(f"/v1/meetings/{MEETING}/finish")).raise_for_status()

    async def read() -> None:
        async with open_socket(f"{address}/v1/meetings/{MEETING}/events") as events:
            with printer(as_json) as show:
                async for message in events:
                    if json.loads(message)["type"] not in ("names", "deleted"):
                        show(EVENT.validate_json(message))

    async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=None) as client:
        (await client.post("/v1/meetings", json={"id": MEETING, "title": "Demo"})).raise_for_status()
        if browser:
            # A console browser would hold the terminal until it quits.
            asyncio.get_running_loop().run_in_executor(None, webbrowser.open, f"{url}/meetings/{MEETING}")
        await asyncio.gather(speak(client), read())
