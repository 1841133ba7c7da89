"""Word errors and CPU time of the whole pipeline, beside stock faster-whisper with the same weights.

The systems take each recording in turn, on one thread, so that they meet the same machine.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

from faster_whisper import WhisperModel

from tenor.audio.prompts import Prompt, RecentWords
from tenor.audio.recognizer import FULL_WINDOW, Recognizer
from tenor.audio.track import Segment
from tenor.audio.whisper import locate
from tenor.stream import Analyzer, Settings

from . import command_line
from .recordings import segments, sets, spoken, word_errors

System = Callable[[Path, list[Segment]], str]


def tenor(accurate: bool = False) -> System:
    """Everything from the file to the events: decoding, VAD, Whisper, prosody, speakers and labels."""
    analyzer = Analyzer(Settings(device="cpu", accurate=accurate))
    analyzer.warm_up()
    return lambda path, _: spoken(analyzer.meeting(), path)


def stock(offline: bool = False) -> System:
    """Transcription alone: greedy on each segment, as live servers do, or the whole file with beam 5."""
    model = WhisperModel(str(locate("base.en")), "cpu", compute_type="int8", cpu_threads=1)

    def hear(path: Path, speech: list[Segment]) -> str:
        if offline:
            results = [model.transcribe(str(path), vad_filter=True)]
        else:
            results = [model.transcribe(segment.samples, beam_size=1, temperature=0) for segment in speech]
        return " ".join(piece.text for pieces, _ in results for piece in pieces)

    return hear


def full_window() -> System:
    """Tenor's recogniser and guards, with each segment padded to 30 s."""
    recognizer = Recognizer("base.en", effort=FULL_WINDOW, device="cpu")

    def hear(_: Path, speech: list[Segment]) -> str:
        recent, heard = RecentWords(), []
        for segment in speech:
            recent.add(words := recognizer.transcribe(segment, Prompt(before=recent.before(segment.start))))
            heard += words
        return " ".join(word.word for word in heard)

    return hear


SYSTEMS: dict[str, Callable[[], System]] = {
    "tenor": tenor,
    "stock": stock,
    "full-window": full_window,
    "accurate": lambda: tenor(accurate=True),
    "offline": lambda: stock(offline=True),
}


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=["tenor", "stock", "full-window"])
    parser.add_argument("--sets", nargs="+", help="by default, all")
    arguments = parser.parse_args()
    systems = {name: SYSTEMS[name]() for name in arguments.systems}
    print("| set | audio, s | system | word errors, % | CPU s per audio s |\n|---|---|---|---|---|")
    for title, clips in sets(arguments.data).items():
        if arguments.sets and title not in arguments.sets:
            continue
        heard, cpu_s, audio_s = defaultdict(list), Counter(), 0.0
        for clip in clips:
            speech, length_s = segments(clip.path)
            audio_s += length_s
            for name, hear in systems.items():
                began = time.process_time()
                heard[name].append(hear(clip.path, speech))
                cpu_s[name] += time.process_time() - began
        for name in systems:
            errors, cost = word_errors(clips, heard[name]), cpu_s[name] / audio_s
            print(f"| {title} | {audio_s:.0f} | {name} | {errors} | {cost:.3f} |", flush=True)


if __name__ == "__main__":
    main()
