"""A thousand short meetings in a row on one `tenor serve`: its memory, threads, files and time for each.

Each has a subscriber and a webhook. They take turns at raw sound and WebM, at having a name, and at ending
with CloseStream or a dropped socket.
"""

import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from websockets.sync.client import connect

from tenor.audio.channels import to_float
from tests.server.running import Receiver, Server, served, until
from tests.sounds import write

from . import command_line
from .live_race import QUERY
from .live_talk import talk


def meet(server: Server, number: int, raw: bytes, webm: bytes) -> None:
    name, (query, sound) = f"m{number}", [(QUERY, raw), ("", webm)][number % 2]
    named = number % 3 > 0
    with connect(f"{server.ws}/v1/meetings/{name}/events", proxy=None) as events:
        url = f"{server.ws}/v1/listen?interim_results=true&{query}{f'&meeting={name}' * named}"
        with connect(url, proxy=None, max_queue=None) as socket:
            socket.send(sound)
            if number % 5:
                socket.send('{"type": "CloseStream"}')
                list(socket)
        if named:
            until(lambda: not server.metric("tenor_connections"))
            server.finish(name)
            assert [json.loads(text)["type"] for text in events][-1] == "summary"


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--meetings", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=1.5)
    args = parser.parse_args()
    samples, block = talk(args.data, "dense", args.seconds, number=1).samples, args.meetings // 10
    print(f"| meetings | MB | threads | files and sockets | CPU ms each | wall ms each |\n{'|---' * 6}|")
    with TemporaryDirectory() as folder, Receiver() as receiver:
        webm = write(Path(folder, "talk.webm"), to_float(samples), "libopus", 48_000).read_bytes()
        with served(Path(folder), "--webhook", f"{receiver.url}#type=summary") as server:
            process = server.process
            for first in range(0, args.meetings, block):
                began, cpu_s = time.monotonic(), sum(process.cpu_times()[:2])
                for number in range(first, first + block):
                    meet(server, number, samples.tobytes(), webm)
                assert all(summary.event["speakers"] for summary in receiver.take(block))
                cpu_s, wall_s = sum(process.cpu_times()[:2]) - cpu_s, time.monotonic() - began
                held = (
                    f"{process.memory_info().rss / 1e6:.0f} | {process.num_threads()} | {process.num_fds()}"
                )
                each = f"{1000 * cpu_s / block:.0f} | {1000 * wall_s / block:.0f}"
                print(f"| {first + block} | {held} | {each} |", flush=True)


if __name__ == "__main__":
    main()
