"""How often a word of ES2002a gets the same labels from audio as from its reference text, and their cost."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from tenor.audio.decoding import Recording
from tenor.audio.measures import Word
from tenor.models.discourse import DiscourseModel, Labeller
from tenor.models.training.corpora import read_corpora
from tenor.models.training.dialogues import Dialogue
from tenor.models.training.heard import as_heard
from tenor.models.training.replay import replay
from tenor.stream import Analyzer
from tenor.stream.events import Utterance
from tenor.stream.transcript import Transcript

from . import command_line

STARTS_AT_S, LENGTH_S = 120, 600
SLACK_S = 0.3


def from_audio(path: Path) -> list[Utterance]:
    meeting = Analyzer().meeting()
    with Recording(path) as recording:
        events = [e for block in recording.blocks() for e in meeting.feed(block, recording.sample_rate)]
    return Transcript(events + meeting.finish()).utterances


def line_of(word: Word, reference: Dialogue) -> int | None:
    """The line during which it was said. Where people talk at once, the shortest line that has the word."""
    at = STARTS_AT_S + (word.start + word.end) / 2
    rows = {n: line.row for n, line in enumerate(reference.lines)}
    near = [n for n, row in rows.items() if row.start - SLACK_S <= at <= row.end + SLACK_S]
    spelling = word.word.lower().strip(".,?!")

    def distance(n: int) -> tuple[bool, bool, int]:
        return spelling not in rows[n].text.lower(), not rows[n].start <= at <= rows[n].end, len(rows[n].text)

    return min(near, key=distance, default=None)


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--ami", type=Path, required=True)
    parser.add_argument("--icsi", type=Path, required=True)
    options, model = parser.parse_args(), DiscourseModel()
    (whole,) = read_corpora(options.ami, options.icsi, ["audio"])
    acts = replace(whole, lines=[x for x in whole.lines if 0 <= x.row.end - STARTS_AT_S <= LENGTH_S])
    heard = from_audio(options.data / "audio/ami/ES2002a_0120.flac")

    print("| reference | words | same role | same certainness |\n|---|---|---|---|")
    for name, reference in (("dialogue acts", acts), ("joined into sentences", as_heard(acts))):
        labels = replay(model, reference).revised
        pairs = [(u, labels[n]) for u in heard for w in u.words if (n := line_of(w, reference)) is not None]
        roles = np.mean([a.role.label == b.role.label for a, b in pairs])
        doubts = np.mean([a.certainness.label == b.certainness.label for a, b in pairs])
        print(f"| {name} | {len(pairs)} | {roles:.1%} | {doubts:.1%} |")

    labeller, costs_ms = Labeller(model), []
    for line in as_heard(whole).lines:
        began = time.thread_time()
        labeller.add(line.row)
        costs_ms.append(1000 * (time.thread_time() - began))
    print(f"\nCPU per line: mean {np.mean(costs_ms):.1f} ms, 99% under {np.percentile(costs_ms, 99):.1f} ms")


if __name__ == "__main__":
    main()
