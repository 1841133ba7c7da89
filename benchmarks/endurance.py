"""One meeting of several hours, fed as fast as it goes: memory, cost and times should stay as they began."""

import time

import numpy as np
import psutil

from tenor.audio.decoding import Recording
from tenor.stream import Analyzer

from . import command_line
from .recordings import sets


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--hours", type=float, default=4)
    arguments = parser.parse_args()
    with Recording(sets(arguments.data)["ES2002a"][0].path) as recording:
        lap, rate = np.concatenate(list(recording.pcm16())), recording.sample_rate
    lap_s = len(lap) / rate
    meeting, first_ends = Analyzer().meeting(), {}
    print("| minutes | resident MB | CPU ms per utterance | snapshot kB | speakers | drift, ms |")
    print("|---|---|---|---|---|---|")
    for number in range(round(arguments.hours * 3600 / lap_s)):
        began = time.process_time()
        events = [
            event for at in range(0, len(lap), rate) for event in meeting.feed(lap[at : at + rate], rate)
        ]
        utterances = [event for event in events if event.type == "utterance"]
        cost_ms = 1000 * (time.process_time() - began) / len(utterances)
        # Drift is how far the same sentences have moved since the first lap.
        ends = {utterance.text: utterance.end - number * lap_s for utterance in utterances}
        first_ends = first_ends or ends
        drift_s = np.median([ends[text] - first_ends[text] for text in ends.keys() & first_ends.keys()])
        print(
            f"| {meeting.now_s / 60:.0f} | {psutil.Process().memory_info().rss / 1e6:.0f} | {cost_ms:.0f}",
            f"| {len(meeting.snapshot()) / 1e3:.0f} | {len({utterance.speaker for utterance in utterances})}",
            f"| {1000 * drift_s:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
