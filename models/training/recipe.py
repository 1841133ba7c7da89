"""The steps from the corpora to the files in `models/weights`."""

import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from ..encoder import Encoder, Reading
from .calibrating import calibrate
from .corpora import read_corpora
from .dialogues import Dialogue, Split
from .doubt import fit_voice
from .export import export_encoder
from .fitting import polish, predict
from .heard import mixed_styles
from .lending import lend_labels
from .network import export_window
from .sequences import Sequences, sequences_of
from .tunable import TunableEncoder
from .tuning import tune
from .written import read_written

log = logging.getLogger(__name__)

PASSES = 4  # one for each style of each meeting


def labelled_talk(ami: Path, icsi: Path) -> list[Dialogue]:
    """All that may be trained or chosen on."""
    meetings = read_corpora(ami, icsi, ("train", "dev"))
    lend_labels([meeting for meeting in meetings if meeting.split == "train"])
    return meetings + read_written()


def train(dialogues: list[Dialogue], folder: Path) -> None:
    encoder, talk = TunableEncoder(), _split(dialogues, "train")
    log.info("encoding with the untuned model")
    with TemporaryDirectory() as scratch:
        export_encoder(encoder, Path(scratch))
        untuned = cache(Encoder(Path(scratch)).read)
    network = tune(encoder, [sequences_of(mixed_styles(talk, turn), untuned) for turn in range(PASSES)])
    export_encoder(encoder, folder)
    log.info("encoding with the tuned model")
    read = cache(Encoder(folder).read)
    seen, unseen = encoded(dialogues, read)
    export_window(polish(network, seen), folder)
    calibration = calibrate(predict(network, unseen), unseen, read, fit_voice(talk))
    (folder / "calibration.json").write_text(calibration.model_dump_json(indent=1) + "\n")


def encoded(dialogues: list[Dialogue], read: Callable[[str], Reading]) -> tuple[Sequences, Sequences]:
    """The training and the development talk."""
    talk = mixed_styles(_split(dialogues, "train"), turn=0)
    return sequences_of(talk, read), sequences_of(_split(dialogues, "dev"), read)


def _split(dialogues: list[Dialogue], split: Split) -> list[Dialogue]:
    return [dialogue for dialogue in dialogues if dialogue.split == split]
