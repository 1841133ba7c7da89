"""The share of transcribed words on a mixed track that get the right speaker, and what that costs.

Each recording goes through the whole pipeline. Tenor's speakers are then paired one to one with the true
ones, in the way that gets most words right, so the words of a speaker too many all count as wrong.
"""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import jiwer
import numpy as np
from faster_whisper import decode_audio
from scipy.optimize import linear_sum_assignment
from scipy.signal import butter, fftconvolve, lfilter, sosfilt
from sklearn.metrics.cluster import contingency_matrix

from tenor.audio.measures import RATE, Samples, Word
from tenor.stream import Analyzer, MeetingOptions, Settings

from . import command_line
from .recordings import table

Rows = list[dict[str, str]]


@dataclass(frozen=True)
class Case:
    name: str
    samples: Samples
    truth: Rows
    who_said: Callable[[Rows, list[Word]], list[str | None]]


def bare(word: str) -> str:
    return re.sub(r"\W", "", word.lower()) or "_"


def by_time(truth: Rows, words: list[Word]) -> list[str | None]:
    """The speaker of the same word within half a second, or else of whatever overlaps most or is nearest."""
    starts, ends = (np.array([float(row[edge]) for row in truth]) for edge in ("start", "end"))
    spelled = np.array([bare(row.get("word", "")) for row in truth])
    speakers: list[str | None] = []
    for word in words:
        overlap = np.minimum(ends, word.end) - np.maximum(starts, word.start)
        same = (spelled == bare(word.word)) & (overlap > -0.5)
        speakers.append(truth[np.lexsort((overlap, same))[-1]]["speaker"])
    return speakers


def by_text(truth: Rows, words: list[Word]) -> list[str | None]:
    """The speaker of the word that it is aligned with. An inserted word has none, and is not scored."""
    said = [(bare(word), row["speaker"]) for row in truth for word in row["text"].split()]
    aligned = jiwer.process_words(" ".join(word for word, _ in said), " ".join(bare(w.word) for w in words))
    speakers: list[str | None] = [None] * len(words)
    for run in aligned.alignments[0]:
        if run.type in {"equal", "substitute"}:
            speakers[run.hyp_start_idx : run.hyp_end_idx] = [
                speaker for _, speaker in said[run.ref_start_idx : run.ref_end_idx]
            ]
    return speakers


def ami(audio: Path, pattern: str) -> Iterator[Case]:
    for path in sorted(audio.glob(pattern)):
        yield Case(path.stem, decode_audio(str(path)), table(path.with_suffix(".words.tsv")), by_time)


def interviews(audio: Path) -> Iterator[Case]:
    for path in sorted(audio.glob("interviews/*.mp3")):
        yield Case(path.stem, decode_audio(str(path)), table(path.with_suffix(".turns.tsv")), by_text)


def readers(audio: Path, sizes: list[int]) -> Iterator[Case]:
    """LibriSpeech's readers, dealt into groups of these sizes, speaking their clips in random order."""
    random, clips = np.random.default_rng(0), table(audio / "librispeech" / "labels.tsv")
    everyone = random.permutation(sorted({clip["speaker"] for clip in clips}))
    for group in np.split(everyone, np.cumsum(sizes))[:-1]:
        sounds, truth, now_s = [], [], 0.0
        for clip in random.permutation([clip for clip in clips if clip["speaker"] in group]):
            sound = decode_audio(str(audio / "librispeech" / clip["file"]))
            sounds.append(sound[RATE * 3 // 10 : -RATE * 3 // 10])  # so that many changes have no real pause
            start_s, now_s = now_s, now_s + len(sounds[-1]) / RATE
            truth.append({"start": str(start_s), "end": str(now_s), "speaker": clip["speaker"]})
        yield Case("+".join(group), np.concatenate(sounds), truth, by_time)


SETS: dict[str, Callable[[Path], Iterator[Case]]] = {
    "ES2002a": partial(ami, pattern="ami/ES2002a*.flac"),
    "interviews": interviews,
    "openings": partial(ami, pattern="ami/*_0000.flac"),
    "readers": partial(readers, sizes=[2, 3, 5]),
    "alone": partial(readers, sizes=[1] * 10),
}


def noisy(samples: Samples, below_db: float) -> Samples:
    rumble = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=len(samples)))
    return (samples + rumble / rumble.std() * samples.std() * 10 ** (-below_db / 20)).astype(np.float32)


def phone(samples: Samples) -> Samples:
    return sosfilt(butter(6, [300, 3400], "band", fs=RATE, output="sos"), noisy(samples, 25)).astype(
        np.float32
    )


def room(samples: Samples) -> Samples:
    """One microphone on the table, in a room that rings for half a second."""
    echoes = np.random.default_rng(0).normal(size=RATE // 2) * np.logspace(0, -3, RATE // 2)
    response = np.append(1.2, echoes / np.linalg.norm(echoes))
    return noisy(fftconvolve(samples, response)[: len(samples)] / 2, 18)


CHANNELS: dict[str, Callable[[Samples], Samples]] = {
    "clean": lambda sound: sound,
    "phone": phone,
    "room": room,
}


def tally(analyzer: Analyzer, case: Case, samples: Samples, hint: bool) -> dict[str, float]:
    people = len({row["speaker"] for row in case.truth})
    meeting = analyzer.meeting(options=MeetingOptions(speakers=people if hint else None))
    before_s = analyzer.stage_seconds.get("voices", 0)
    with patch("time.perf_counter", time.thread_time):  # stages count CPU time, whatever else is running
        said = [event for event in meeting.feed(samples) + meeting.finish() if event.type == "utterance"]
    given = [event.speaker for event in said for _ in event.words]
    true = case.who_said(case.truth, [word for event in said for word in event.words])
    counts = contingency_matrix(
        *zip(*((a, b) for a, b in zip(true, given, strict=True) if b and a), strict=True)
    )
    return {
        "words": counts.sum(),
        "right": counts[linear_sum_assignment(counts, maximize=True)].sum(),
        "main": counts.sum(axis=1).max(),
        "people": people,
        "found": len(set(given)),
        "cost_s": analyzer.stage_seconds["voices"] - before_s,
        "audio_s": len(samples) / RATE,
    }


def show(name: str, total: dict[str, float]) -> None:
    right, main = (100 * total[key] / total["words"] for key in ("right", "main"))
    print(
        f"| {name} | {total['words']:.0f} | {right:.1f} | {main:.1f} | {total['found']:.0f} of "
        f"{total['people']:.0f} | {total['cost_s'] / total['audio_s']:.4f} |",
        flush=True,
    )


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--channel", choices=CHANNELS, default="clean")
    parser.add_argument("--hint", action="store_true", help="give the true number of speakers")
    parser.add_argument("--voice-model", help="an ONNX model's file, folder or hub id")
    arguments = parser.parse_args()
    analyzer = Analyzer(Settings(device="cpu", voice_model=arguments.voice_model))
    analyzer.warm_up()
    print(
        "| recording | words | right, % | main speaker, % | speakers | CPU s per audio s |",
        "|---" * 6 + "|",
        sep="\n",
    )
    for title in arguments.sets:
        total: dict[str, float] = defaultdict(float)
        for case in SETS[title](arguments.data / "audio"):
            counts = tally(analyzer, case, CHANNELS[arguments.channel](case.samples), arguments.hint)
            show(case.name, counts)
            for key, count in counts.items():
                total[key] += count
        show(f"**{title}**", total)


if __name__ == "__main__":
    main()
