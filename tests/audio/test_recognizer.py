import shutil

import pytest
from sounds import cut, word_errors

from tenor.audio.errors import AudioError
from tenor.audio.measures import Word
from tenor.audio.prompts import Prompt, RecentWords
from tenor.audio.recognizer import Recognizer, invented, without_loop
from tenor.audio.track import Segment
from tenor.audio.whisper import locate

OPENING = "Good morning, everyone. Let's start with the release date for the mobile app."


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer("base.en")


def test_words_come_with_times_inside_the_segment(recognizer, demo):
    segment = Segment(cut(demo, 0.2, 5.6), 100)
    words = recognizer.transcribe(segment)
    assert word_errors(OPENING, " ".join(word.word for word in words)) < 0.1
    times = [time for word in words for time in (word.start, word.end)]
    assert [100, *times, segment.end] == sorted([100, *times, segment.end])


def test_a_sentence_that_was_just_said_is_heard_again(recognizer, demo):
    words = recognizer.transcribe(Segment(cut(demo, 0.2, 5.6), 0), Prompt(before=OPENING.split()))
    assert word_errors(OPENING, " ".join(word.word for word in words)) < 0.1


def test_the_longest_prompt_leaves_room_for_the_speech(recognizer, demo):
    prompt = Prompt([f"Xq{n}" for n in range(100)], OPENING.split() * 20)
    assert "morning" in " ".join(
        w.word for w in recognizer.transcribe(Segment(cut(demo, 0.2, 12), 0), prompt)
    )


def test_only_the_latest_words_are_context():
    recent = RecentWords()
    recent.add([Word(word=str(n), start=n, end=n + 0.5) for n in range(100)])
    assert len(recent.said) == 30
    assert recent.before(112) == ["97", "98", "99"]


@pytest.mark.parametrize(
    ("tokens", "kept"),
    [
        ([1, 2, 3, 4, 5, 6], [1, 2, 3, 4, 5, 6]),
        ([9, 7, 7, 7, 7, 7, 7, 7], [9, 7, 7]),
        ([9, 8, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2], [9, 8, 1, 2, 3, 1, 2, 3]),
    ],
)
def test_a_loop_is_cut(tokens, kept):
    assert without_loop(tokens) == kept


@pytest.mark.parametrize(
    ("text", "log_p", "no_speech_p", "dropped"),
    [
        (" Thanks for watching!", -0.94, 0.87, True),  # jazz
        (" Thanks for watching!", -1.05, 0.48, True),  # a fire
        (" Hey!", -1.68, 0.58, True),  # traffic
        (" Thank you.", -0.7, 0.05, False),
        (" Mm-hmm", -0.78, 0.52, False),
        (" Hello!", -1.11, 0.02, False),
    ],
)
def test_words_put_to_noise_are_told_from_faint_real_ones(text, log_p, no_speech_p, dropped):
    assert invented(text, log_p, no_speech_p) == dropped


def test_a_folder_of_converted_weights_is_a_model(tmp_path, monkeypatch, demo):
    shutil.copytree(locate("base.en"), tmp_path / "mine", ignore=shutil.ignore_patterns("*.npy"))
    monkeypatch.setenv("TENOR_CACHE", str(tmp_path / "cache"))
    words = Recognizer(str(tmp_path / "mine")).transcribe(Segment(cut(demo, 0.2, 5.6), 0))
    assert words[1].word.startswith("morning")


def test_an_english_model_refuses_another_language():
    with pytest.raises(AudioError, match=r"without \.en"):
        Recognizer("base.en", language="de")
