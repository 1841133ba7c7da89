"""From the last word of a short answer to its `turn` arriving at a webhook, with previews on.

The answers are AMI's remarks of up to twelve words between pauses, each with its own pause after it.
Those that end in digital silence are left out, since the end of speech is too easy to find there.
"""

import asyncio
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from websockets.asyncio.client import connect

from tests.server.running import Receiver, served

from . import command_line
from .live_race import QUERY, speak, spread
from .live_talk import RATE, Talk, clip

MOST_WORDS = 12
BEFORE_S, AFTER_S = 0.4, 1.0
BETWEEN_S = 0.3  # of added silence, so that a late turn is not run together with the next answer


def answers(data: Path) -> Iterator[Talk]:
    for path in sorted((data / "audio" / "ami").glob("*.flac")):
        whole, first = clip(data, path.stem), 0
        for last, word in enumerate(whole.words):
            if not whole.silent_after(word, BEFORE_S):
                continue
            start, end = whole.words[first].start - BEFORE_S, word.end + AFTER_S
            if last - first < MOST_WORDS and start > 0 and end < whole.duration_s:
                answer = whole.between(start, end)
                pause = answer.samples[-round(AFTER_S * RATE) :]
                if (
                    answer.words
                    and whole.silent_after(word, AFTER_S)
                    and pause.reshape(10, -1).any(axis=1).all()
                ):
                    yield answer + Talk(np.zeros(round(BETWEEN_S * RATE), np.int16), [])
            first = last + 1


async def teach(address: str, lesson: Talk) -> float:
    """Speak the lesson, and give the time when it began."""
    url = f"{address}/v1/listen?{QUERY}&interim_results=true&speaker=Student"
    async with connect(url, proxy=None, max_queue=None) as socket:
        began = time.monotonic()
        await speak(socket, lesson, began)
        await socket.wait_closed()
    return began


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--answers", type=int, default=30)
    args = parser.parse_args()
    chosen = list(answers(args.data))[: args.answers]
    with (
        TemporaryDirectory() as folder,
        Receiver() as receiver,
        served(Path(folder), "--webhook", f"{receiver.url}#type=turn,summary") as server,
    ):
        began = asyncio.run(teach(server.ws, sum(chosen[1:], chosen[0])))
        turns = []
        while (delivery := receiver.take(1)[0]).event["type"] == "turn":
            turns.append(delivery)
    late_s, start = list[float](), 0.0
    for answer in chosen:
        last = max(answer.words, key=lambda word: word.end)
        began_s, ended_s = start + last.start, start + last.end
        if own := [turn for turn in turns if turn.event["start"] < ended_s and turn.event["end"] > began_s]:
            late_s.append(own[-1].at - began - ended_s)
        start += answer.duration_s
    print(f"Seconds to the webhook, median / 95% (answers): {spread(late_s)}")
    print(f"The slowest: {', '.join(f'{s:.2f}' for s in sorted(late_s)[-4:])}")
    print(f"No turn held the last word in {len(chosen) - len(late_s)} of {len(chosen)} answers.")


if __name__ == "__main__":
    main()
