"""The delay that Kafka adds: the same live talk to a single server, and to a gateway with one worker.

Both give the same final results, so each is compared with its twin. The difference includes however much the
analysis of that one result varied between the two runs. The broker runs on the same machine.
"""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.on_kafka.rig import Broker, Rig
from tests.server.running import Server, served

from . import command_line
from .live_race import Run, race
from .live_talk import Talk, talk

WARM_UP_S = 6
LINES = 100


@contextmanager
def on_kafka(folder: Path, *worker_options: str) -> Iterator[tuple[Server, Rig, dict[str, int]]]:
    """A gateway, its topics, and the process id of each part."""
    with Broker(folder) as broker, Rig(broker.address, folder, partitions=12) as rig:
        worker = rig.worker(*worker_options)
        with served(folder / "gateway", *rig.options) as gateway:
            rig.ready(worker)
            yield (
                gateway,
                rig,
                {"worker": worker.pid, "gateway": gateway.process.pid, "broker": broker.process.pid},
            )


def speak_all(server: Server, talks: list[Talk]) -> list[Run]:
    async def together() -> list[Run]:
        return await asyncio.gather(*(race(server.ws, one, n / len(talks)) for n, one in enumerate(talks)))

    runs = asyncio.run(together())
    assert all(run.outcome == "served" for run in runs)
    return runs


def timed(server: Server, talks: list[Talk]) -> tuple[list[tuple[float, str]], list[float]]:
    """When each final result came, with its text; and how long each line of text took to be answered."""
    speak_all(server, [talks[0].between(0, WARM_UP_S)])
    finals = [
        (at, text) for run in speak_all(server, talks) for at, text, final in run.results if final and text
    ]
    lines_s: list[float] = []
    for number in range(LINES):
        began = time.monotonic()
        server.say("text", f"I think that we need {number} of them.", start=number)
        lines_s.append(time.monotonic() - began)
    return finals, lines_s


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--meetings", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=55)
    args = parser.parse_args()
    talks = [talk(args.data, "ordinary", args.seconds, 2 * number) for number in range(args.meetings)]
    with TemporaryDirectory() as folder:
        with served(Path(folder, "single")) as single:
            finals, lines_s = timed(single, talks)
        with on_kafka(Path(folder)) as (gateway, _, _):
            twins, twin_lines_s = timed(gateway, talks)
    assert [text for _, text in finals] == [text for _, text in twins]
    added = {
        "a final result": np.subtract([at for at, _ in twins], [at for at, _ in finals]),
        "the answer to a line of text": np.subtract(twin_lines_s, lines_s),
    }
    print(f"| added to | median, ms | 95%, ms | most, ms | of |\n{'|---' * 5}|")
    for name, seconds in added.items():
        cells = " | ".join(f"{1000 * s:.0f}" for s in np.percentile(seconds, [50, 95, 100]))
        print(f"| {name} | {cells} | {len(seconds)} |")


if __name__ == "__main__":
    main()
