"""Seconds from giving a file to having its summary, through each interface, as fast as it goes.

The command's time includes its start-up. The others have their models loaded.
"""

import argparse
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from websockets.sync.client import connect

from tenor.audio.decoding import Recording
from tenor.stream import DEMO, Analyzer
from tenor.stream.formats.reading import is_transcript
from tests.server.running import TENOR, Server, served

from .recordings import spoken


def command(file: Path, *options: str) -> None:
    subprocess.run([TENOR, "analyze", file, *options], check=True, stdout=subprocess.DEVNULL)


def upload(server: Server, file: Path) -> None:
    meeting = uuid4().hex
    address = f"/v1/meetings/{meeting}/upload"
    server.http.post(address, params={"filename": file.name}, content=file.read_bytes()).raise_for_status()
    assert server.events(meeting, follow=True)[-1]["type"] == "summary"


def websocket(server: Server, file: Path) -> None:
    with Recording(file) as recording:
        address = f"{server.ws}/v1/listen?encoding=linear16&sample_rate={recording.sample_rate}"
        with connect(address, proxy=None, max_queue=None, ping_interval=None) as socket:
            for block in recording.pcm16():
                socket.send(block.tobytes())
            socket.send('{"type": "CloseStream"}')
            assert '"Metadata"' in list(socket)[-1]


def seconds(work: Callable[[Path], object], file: Path) -> str:
    began = time.monotonic()
    work(file)
    return f"{time.monotonic() - began:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=[DEMO])
    files, analyzer = parser.parse_args().files, Analyzer()
    analyzer.warm_up()
    with TemporaryDirectory() as folder, served(Path(folder)) as server:
        ways: dict[str, Callable[[Path], object]] = {
            "Python": lambda file: spoken(analyzer.meeting(), file),
            "command, with a report": lambda file: command(file, "--out", f"{folder}/report.html"),
            "upload": partial(upload, server),
            "WebSocket": partial(websocket, server),
        }
        print(f"| file | {' | '.join(ways)} |\n{'|---' * (1 + len(ways))}|")
        for file in files:
            usable = [work for name, work in ways.items() if name != "WebSocket" or not is_transcript(file)]
            print(f"| {file.name} |", " | ".join(seconds(work, file) for work in usable), "|", flush=True)


if __name__ == "__main__":
    main()
