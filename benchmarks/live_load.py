"""Many live meetings at once on one `tenor serve` with its defaults: delay, CPU, memory and refusals.

Each load is COUNT:TALK. Every meeting speaks another stretch of that talk, and asks for previews. The clients
run on the same machine. Delays and errors are those of the meetings that were served to their end.
"""

import asyncio
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.server.running import served

from . import command_line
from .live_race import HEADER, measure
from .live_talk import talk

APART_S = 0.5  # between one client connecting and the next


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("loads", nargs="*", default=["4:ordinary", "16:ordinary", "16:dense", "48:dense"])
    parser.add_argument("--seconds", type=float, default=60)
    args = parser.parse_args()
    print(f"| meetings | talk | refused | dropped | {HEADER} | previews |\n{'|---' * 10}|")
    with TemporaryDirectory() as folder, served(Path(folder)) as server:
        for load in args.loads:
            count, kind = load.split(":")
            talks = [talk(args.data, kind, args.seconds, number) for number in range(int(count))]
            runs, cells = asyncio.run(measure(server.ws, server.process, talks, APART_S))
            ends = Counter(run.outcome for run in runs)
            previews = sum(not final for run in runs for *_, final in run.results)
            print(
                f"| {count} | {kind} | {ends['refused']} | {ends['dropped']} | {cells} | {previews} |",
                flush=True,
            )
        print(f"\nA newcomer was taken to need {server.metric('tenor_typical_load_cores'):.3f} cores.")


if __name__ == "__main__":
    main()
