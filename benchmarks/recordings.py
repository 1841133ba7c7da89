"""The recordings that the speech benchmarks use, with what was said in them."""

import csv
from dataclasses import dataclass
from pathlib import Path

import jiwer
from whisper_normalizer.english import EnglishTextNormalizer

from tenor.audio.channels import to_float
from tenor.audio.decoding import Recording
from tenor.audio.track import Segment, Track, TrackState
from tenor.stream import Meeting, MeetingOptions
from tenor.stream.playback import Playback

normalise = EnglishTextNormalizer()


@dataclass(frozen=True)
class Clip:
    path: Path
    text: str


def table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def sets(data: Path) -> dict[str, list[Clip]]:
    def spoken(pattern: str, suffix: str, column: str) -> list[Clip]:
        paths = sorted((data / "audio").glob(pattern))
        return [
            Clip(path, " ".join(row[column] for row in table(path.with_suffix(suffix)))) for path in paths
        ]

    def listed(name: str) -> list[Clip]:
        folder = data / "audio" / name
        return [Clip(folder / row["file"], row.get("text", "")) for row in table(folder / "labels.tsv")]

    return {
        "ES2002a": spoken("ami/ES2002a*.flac", ".words.tsv", "word"),
        "openings": spoken("ami/*_0000.flac", ".words.tsv", "word"),
        "interviews": spoken("interviews/*.mp3", ".turns.tsv", "text"),
        "librispeech": listed("librispeech"),
        "non-speech": listed("non-speech"),
    }


def segments(path: Path) -> tuple[list[Segment], float]:
    """The stretches of speech that Tenor finds in a recording, and its length."""
    with Recording(path) as recording:
        track = Track(TrackState(sample_rate=recording.sample_rate), MeetingOptions().endpoint_s)
        found = [segment for block in recording.pcm16() for segment in track.feed(to_float(block))]
    return list(filter(None, [*found, track.flush()])), track.state.now_s


def spoken(meeting: Meeting, path: Path) -> str:
    """What a meeting hears in a recording."""
    with Playback([path]) as playback:
        events = [event for step in playback.into(meeting) for event in step] + meeting.finish()
    return " ".join(event.text for event in events if event.type == "utterance")


def word_errors(clips: list[Clip], heard: list[str]) -> str:
    """The word error rate or, where nothing was said, the number of words invented."""
    if not clips[0].text:
        return f"{len(' '.join(heard).split())} words"
    return f"{100 * jiwer.wer([normalise(clip.text) for clip in clips], list(map(normalise, heard))):.1f}"
