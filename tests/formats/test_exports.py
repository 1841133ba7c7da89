import csv
import io
import random

import parselmouth
import pytest
import srt
import webvtt
from parselmouth.praat import call

from tenor.audio.measures import Word
from tenor.models.labels import Label
from tenor.stream.errors import TenorError
from tenor.stream.events import EVENT, Revision, Topic, Utterance
from tenor.stream.formats.exports import check_suffix, export
from tenor.stream.formats.reading import read_transcript


def label(name):
    return Label(label=name, p=1, scores={name: 1})


def meeting(*said):
    """Events for (speaker, start, end, text) tuples: the first is revised, and the last opens a topic."""
    stored = {"id": "m:0", "meeting": "m", "seq": 0}
    events = [
        Utterance(
            **stored,
            index=n,
            speaker=who,
            start=start,
            end=end,
            text=text,
            words=[],
            prosody=None,
            role=label("none"),
        )
        for n, (who, start, end, text) in enumerate(said)
    ]
    revision = Revision(**stored, index=0, role=label("new_topic"), labels={"mine": label("=x")})
    return [
        *events,
        revision,
        Topic(**stored, index=len(said) - 1, start=said[-1][1], title="A --> <b>", p=1),
    ]


AWKWARD = meeting(
    ("Renée", 1.2, 4.05, 'Is "x" < 3 & <b>bold</b> --> true?'),
    ("=Li, Wei", 4.6, 6.0, "=HYPERLINK(A1); -1 is fine."),
    ("Renée", 3700.0, 3702.5, "Next item: the café."),
)


def random_meeting(seed):
    rng = random.Random(seed)
    said, now = [], 0.0
    for _ in range(30):
        words = [
            "".join(rng.choices("abc", k=rng.choice([1, 3, 5, 9, 20]))) for _ in range(rng.randint(1, 50))
        ]
        now = max(0, now + rng.uniform(-1, 3))
        end = now + len(words) * rng.choice([0, 0.1, 0.4, 1.5])
        speaker = rng.choice(["Ana", "Bartholomew Featherstonehaugh"])
        said.append((speaker, round(now, 3), round(end, 3), " ".join(words)))
        now = end
    return meeting(*said)


def test_webvtt_has_voices_and_keeps_text_as_text(tmp_path):
    text = export(AWKWARD, ".vtt", title="T", names={"Renée": "R <1>"})
    cues = webvtt.from_string(text)
    assert [(cue.start, cue.end, cue.voice) for cue in cues] == [
        ("00:00:01.200", "00:00:04.050", "R <1>"),
        ("00:00:04.600", "00:00:06.000", "=Li, Wei"),
        ("01:01:40.000", "01:01:42.500", "R <1>"),
    ]
    assert "<b>" not in text and "NOTE Chapter 2 at 01:01:40.000" in text
    (tmp_path / "a.vtt").write_text(text, "utf-8")
    first = read_transcript(tmp_path / "a.vtt")[0]
    assert (first.speaker, first.text) == ("R <1>", AWKWARD[0].text)


def test_the_chapter_track():
    cues = webvtt.from_string(export(AWKWARD, "sync.chapters.vtt", title="T"))
    assert [(cue.start, cue.end) for cue in cues] == [
        ("00:00:01.200", "01:01:40.000"),
        ("01:01:40.000", "01:01:42.500"),
    ]


def test_srt_names_speakers_and_has_no_markup():
    cues = list(srt.parse(export(AWKWARD, ".srt", title="T")))
    assert [cue.start.total_seconds() for cue in cues] == [1.2, 4.6, 3700]
    assert cues[2].content == "Renée: Next item: the café."
    assert "<b>" not in cues[0].content and "-->" not in cues[0].content


@pytest.mark.parametrize("seed", range(10))
def test_cues_keep_broadcast_limits_and_every_word(seed):
    events = random_meeting(seed)
    words = sorted(word for event in events[:-2] for word in event.text.split())
    vtt = webvtt.from_string(export(events, ".vtt", title="T"))
    subtitles = list(srt.parse(export(events, ".srt", title="T")))
    assert sorted(word for cue in vtt for word in cue.text.split()) == words
    assert sorted(word for cue in subtitles for word in cue.content.split(":")[-1].split()) == words
    for text in [cue.text for cue in vtt] + [cue.content for cue in subtitles]:
        assert len(text.splitlines()) <= 2 and max(map(len, text.splitlines())) <= 42
    assert all(0 < (cue.end - cue.start).total_seconds() <= 7.001 for cue in subtitles)
    assert [cue.start for cue in subtitles] == sorted(cue.start for cue in subtitles)


def test_cues_follow_the_times_of_recognised_words():
    words = [Word(word="Well,", start=0, end=0.2), Word(word="yes.", start=9, end=9.5)]
    utterance = meeting(("Ana", 0, 9.5, "Well, yes."))[0].model_copy(update={"words": words})
    cues = webvtt.from_string(export([utterance], ".vtt", title="T"))
    assert [(cue.start, cue.end) for cue in cues] == [
        ("00:00:00.000", "00:00:00.833"),
        ("00:00:09.000", "00:00:09.833"),
    ]


def test_csv_has_settled_labels_and_no_formula():
    text = export(AWKWARD, ".csv", title="T")
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"), newline="")))
    assert [row["role"] for row in rows] == ["new_topic", "none", "none"]
    assert [row["topic"] for row in rows] == ["Opening", "Opening", "A --> <b>"]
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_tables_read_back_as_the_same_utterances(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    path.write_text(export(AWKWARD, suffix, title="T"), "utf-8", newline="")
    assert [(u.speaker, u.start, u.end, u.text) for u in read_transcript(path)] == [
        (u.speaker, u.start, u.end, u.text) for u in AWKWARD[:3]
    ]


@pytest.mark.parametrize("suffix", [".vtt", ".csv", ".jsonl"])
def test_any_words_survive_writing_and_reading(tmp_path, suffix):
    rng, path = random.Random(suffix), tmp_path / f"a{suffix}"
    scraps = ["-->", "<v", "X>", "&amp;", "NOTE", "12", "00:01.000", "=1", "Note:", "<i>", *'";,é#']
    for _ in range(40):
        said = [
            (
                rng.choice(["Ana", "Li, Wei", "R&D <2>"]),
                9 * n,
                9 * n + 8,
                " ".join(rng.choices(scraps, k=count)),
            )
            for n, count in enumerate(rng.choices(range(1, 30), k=4))
        ]
        path.write_text(export(meeting(*said), suffix, title="T"), "utf-8", newline="")
        assert [(line.speaker, word) for line in read_transcript(path) for word in line.text.split()] == [
            (speaker, word) for speaker, _, _, text in said for word in text.split()
        ]


def test_json_lines_are_the_events():
    lines = export(AWKWARD, ".jsonl", title="T").splitlines()
    assert [EVENT.validate_json(line) for line in lines] == AWKWARD


@pytest.mark.parametrize("events", [AWKWARD, *map(random_meeting, range(5))])
def test_praat_reads_the_textgrid(tmp_path, events):
    path = tmp_path / "a.TextGrid"
    path.write_text(export(events, ".textgrid", title="T"), "utf-8")
    grid = parselmouth.read(str(path))
    tiers = {call(grid, "Get tier name", n): n for n in range(1, call(grid, "Get number of tiers") + 1)}
    for speaker in {event.speaker for event in events[:-2]}:
        tier = tiers[f"{speaker} - text"]
        count = call(grid, "Get number of intervals", tier)
        texts = [call(grid, "Get label of interval", tier, n) for n in range(1, count + 1)]
        assert sorted(filter(None, texts)) == sorted(e.text for e in events[:-2] if e.speaker == speaker)


@pytest.mark.parametrize(
    ("suffix", "start"), [(".vtt", "WEBVTT"), (".csv", '\ufeff"index"'), (".TextGrid", "File type")]
)
def test_a_meeting_without_speech_exports(suffix, start):
    assert export([], suffix, title="T").startswith(start)


def test_an_unknown_suffix_is_refused():
    with pytest.raises(TenorError, match="end the name with"):
        check_suffix("notes.pdf")
