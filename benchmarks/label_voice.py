"""Change real utterances with Praat, and see through the whole pipeline if `certainness.voice` follows."""

from collections.abc import Callable, Iterator
from random import Random

import numpy as np
from parselmouth import Sound
from parselmouth.praat import call

from tenor.audio.measures import RATE
from tenor.stream import Analyzer
from tenor.stream.events import Utterance

from . import command_line
from .recordings import Clip, segments, sets

MARGIN_S = 0.5
SHORTEST_S, LONGEST_S = 1.0, 5.0
RISE_ST, RISE_S = 7, 0.4
SLOWER = 1.4
PAUSE_S = 0.35

Change = Callable[[Sound, list[float]], Sound]
"""Given a clip and the times at which its words end."""


def sentences(analyzer: Analyzer, clips: list[Clip], count: int) -> Iterator[tuple[Sound, list[float]]]:
    """Stretches of speech in which one sentence of three words or more is heard, spread over the clips."""
    found = [segment for clip in clips for segment in segments(clip.path)[0]]
    sounds = [
        Sound(s.samples.astype(float), RATE) for s in found if SHORTEST_S <= s.end - s.start <= LONGEST_S
    ]
    for sound in Random(0).sample(sounds, len(sounds)):
        heard = hear(analyzer, sound)
        if len(heard) == 1 and len(heard[0].words) >= 3:
            yield sound, [word.end - MARGIN_S for word in heard[0].words]
            if not (count := count - 1):
                return


def rising(sound: Sound, _: list[float]) -> Sound:
    """A ramp is added to the end of its own tune."""
    manipulation = call(sound, "To Manipulation", 0.01, 70, 500)
    tier = call(manipulation, "Extract pitch tier")
    if points := call(tier, "Get number of points"):
        end = call(tier, "Get time from index", points)
        call(tier, "Formula", f"self * 2 ^ ({RISE_ST} / 12 * max(0, 1 - ({end} - x) / {RISE_S}))")
    call([tier, manipulation], "Replace pitch tier")
    return call(manipulation, "Get resynthesis (overlap-add)")


def slower(sound: Sound, _: list[float]) -> Sound:
    return sound.lengthen(70, 500, SLOWER)


def with_pauses(sound: Sound, ends: list[float]) -> Sound:
    """After a third and two thirds of the words."""
    cuts = sorted({round(ends[(len(ends) - 1) * third // 3] * RATE) for third in (1, 2)})
    return Sound(np.insert(sound.values[0], np.repeat(cuts, round(PAUSE_S * RATE)), 0), RATE)


def doubtful(sound: Sound, ends: list[float]) -> Sound:
    return with_pauses(slower(rising(sound, ends), ends), [end * SLOWER for end in ends])


def quieter(sound: Sound, _: list[float]) -> Sound:
    return Sound(sound.values / 10, RATE)


CHANGES: dict[str, Change] = {
    "final rise": rising,
    "slower": slower,
    "added pauses": with_pauses,
    "all three": doubtful,
    "20 dB quieter": quieter,
}


def hear(analyzer: Analyzer, sound: Sound) -> list[Utterance]:
    """As the first words of a meeting."""
    meeting = analyzer.meeting()
    samples = np.pad(sound.values[0], round(MARGIN_S * RATE)).astype(np.float32)
    return [e for e in meeting.feed(samples, speaker="A") + meeting.finish() if isinstance(e, Utterance)]


def voice(analyzer: Analyzer, sound: Sound) -> float:
    """NaN if nothing was heard."""
    heard = hear(analyzer, sound)
    if not heard:
        return np.nan
    return np.average([u.certainness.voice for u in heard], weights=[len(u.words) for u in heard])


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--each", type=int, default=25, help="utterances from each source")
    options, analyzer = parser.parse_args(), Analyzer()
    sources = sets(options.data)
    chosen = (sources["ES2002a"], sources["interviews"][:1], sources["librispeech"][::2])
    clips = [clip for source in chosen for clip in sentences(analyzer, source, options.each)]
    plain = np.array([voice(analyzer, sound) for sound, _ in clips])
    print(f"Unchanged, the median voice is {np.nanmedian(plain):.3f}.\n")
    print("| change | pairs | voice rises | median shift | largest shift |\n|---|---|---|---|---|")
    for name, change in CHANGES.items():
        shifts = np.array([voice(analyzer, change(*clip)) for clip in clips]) - plain
        shifts = shifts[~np.isnan(shifts)]
        figures = f"{np.mean(shifts > 0):.0%} | {np.median(shifts):+.3f} | {abs(shifts).max():.3f}"
        print(f"| {name} | {len(shifts)} | {figures} |")


if __name__ == "__main__":
    main()
