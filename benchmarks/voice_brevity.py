"""Measure `voice_encoder.BREVITY`: how the prints of a clip's thirds differ from that of the whole."""

import textwrap

import numpy as np

from tenor.audio.measures import RATE
from tenor.audio.voice_encoder import VoiceEncoder
from tenor.audio.voice_phrases import sounding

from . import command_line
from .recordings import segments, sets

CLIP = round(1.8 * RATE)


def main() -> None:
    parser = command_line(__doc__)
    openings = sets(parser.parse_args().data)["openings"]
    speech = [sounding(segment.samples) for opening in openings for segment in segments(opening.path)[0]]
    clips = [sound[at : at + CLIP] for sound in speech for at in range(0, len(sound) - CLIP + 1, CLIP // 2)]
    prints = VoiceEncoder().raw_prints
    shift = sum(prints(np.split(clip, 3)).mean(axis=0) - prints([clip])[0] for clip in clips)
    numbers = np.round(99 * shift / abs(shift).max()).astype(int)
    print(textwrap.fill(" ".join(map(str, numbers)), 108, break_on_hyphens=False))


if __name__ == "__main__":
    main()
