"""Sound on which live transcribers are known to fail."""

import csv
import re

import numpy as np
import pytest
import soxr
from sounds import RATE, cut, normalise, of_type, silence, spoken, word_errors

from tenor.audio.channels import to_pcm16
from tenor.audio.decoding import Recording
from tenor.stream import DEMO
from tenor.stream.playback import Playback


def hear(analyzer, samples, rate=RATE):
    meeting = analyzer.meeting()
    return meeting.feed(samples, rate, speaker="A") + meeting.finish()


@pytest.fixture(scope="module")
def clip(demo):
    return cut(demo, 0, 9.4)


@pytest.fixture(scope="module")
def clean(analyzer, clip):
    return hear(analyzer, clip)


@pytest.fixture(scope="module")
def whole(analyzer, demo):
    meeting = analyzer.meeting()
    return meeting.feed(demo) + meeting.finish()


@pytest.fixture(scope="module")
def script():
    with DEMO.with_name("script.tsv").open(encoding="utf-8") as file:
        return " ".join(row["text"] for row in csv.DictReader(file, delimiter="\t"))


def test_the_demo_has_its_words_speakers_doubt_and_topics(whole, script):
    assert word_errors(script, spoken(whole)) < 0.08
    assert len(whole[-1].speakers) == 3
    assert any(turn.certainness.label == "uncertain" for turn in of_type(whole, "turn"))
    assert any("budget" in topic.title.lower() for topic in of_type(whole, "topic"))


def test_silence_noise_and_hum_give_no_words(analyzer):
    noise = np.random.default_rng(0).normal(0, 1, 5 * RATE)
    hum = 0.3 * np.sin(2 * np.pi * 50 * np.arange(5 * RATE) / RATE)
    sound = np.concatenate([silence(5), 1e-4 * noise, 0.2 * noise, hum, np.ones(RATE)])
    assert spoken(hear(analyzer, sound)) == ""


@pytest.mark.parametrize("after_speech", [False, True])
def test_music_rain_and_applause_give_no_words(analyzer, shared, demo, after_speech):
    paths = [path for path in (shared / "audio" / "non-speech").iterdir() if path.suffix != ".tsv"]
    assert paths
    for path in paths:
        meeting = analyzer.meeting()
        if after_speech:  # whose words are then Whisper's prompt
            assert spoken(meeting.feed(cut(demo, 0, 2)) + meeting.flush())
        with Playback([path]) as playback:
            events = [event for step in playback.into(meeting) for event in step] + meeting.finish()
        assert spoken(events) == "", path.name


@pytest.mark.parametrize(
    ("change", "rate"),
    [
        pytest.param(lambda x: to_pcm16(x * 1e-3 / x.std()), RATE, id="-60 dBFS"),
        pytest.param(lambda x: np.clip(x * 20, -1, 1), RATE, id="clipped"),
        pytest.param(lambda x: 0.1 * x + 0.4, RATE, id="offset"),
        pytest.param(lambda x: soxr.resample(x, RATE, 8000), 8000, id="8 kHz"),
        pytest.param(lambda x: soxr.resample(x, RATE, 48000)[:, None] * [1, -1], 48000, id="inverted"),
        pytest.param(lambda x: soxr.resample(x, RATE, 44100)[:, None] * [0, 1], 44100, id="one channel"),
    ],
)
def test_level_rate_and_wiring_do_not_change_the_words(analyzer, clip, clean, change, rate):
    assert word_errors(spoken(clean), spoken(hear(analyzer, change(clip), rate))) < 0.1


def test_times_are_right_after_ten_minutes_of_silence(analyzer, clip, clean):
    late = hear(analyzer, np.concatenate([silence(600), clip]))
    assert word_errors(spoken(clean), spoken(late)) < 0.1
    assert late[0].start == pytest.approx(600 + clean[0].start, abs=0.1)


def test_the_last_words_arrive_when_sound_stops_in_mid_sentence(analyzer, clip, clean):
    end_s = next(word.end for word in clean[1].words if word.word == "mobile")
    assert "for the mobile" in spoken(hear(analyzer, cut(clip, 0, end_s + 0.05)))


def test_talk_without_pauses_loses_no_word_at_a_cut(analyzer, demo, whole):
    utterances = [u for u in of_type(whole, "utterance") if u.speaker == "Speaker 1"]
    run_on = np.concatenate([cut(demo, u.start - 0.04, u.end + 0.08) for u in utterances])
    assert len(run_on) > 30 * RATE
    assert word_errors(spoken(utterances), spoken(hear(analyzer, run_on))) < 0.05


@pytest.mark.parametrize("times", [1, 4])
def test_a_lone_okay_and_its_real_repeats_are_kept(analyzer, demo, whole, times):
    okay = next(u for u in of_type(whole, "utterance") if normalise(u.text) in ("okay", "ok"))
    word = cut(demo, okay.start - 0.1, okay.end + 0.15)
    heard = spoken(hear(analyzer, np.concatenate([silence(1), *[word] * times, silence(1)])))
    assert normalise(heard).replace("okay", "ok").split() == ["ok"] * times


@pytest.mark.parametrize(
    ("word", "start_s", "end_s", "times"),
    [("yes", 31.172, 31.472, 1), ("no", 63.952, 64.472, 1), ("20000", 65.022, 65.942, 4)],
)
def test_a_lone_answer_and_a_repeated_number_are_kept(analyzer, demo, word, start_s, end_s, times):
    sound = [cut(demo, start_s, end_s), silence(0.2)] * times
    heard = spoken(hear(analyzer, np.concatenate([silence(1), *sound, silence(1)])))
    assert [re.sub(r"\W", "", each) for each in heard.lower().split()] == [word] * times


def test_an_uh_that_whisper_does_not_write_is_kept_as_a_filled_pause(analyzer, demo):
    uh = sum(np.sin(2 * np.pi * 110 * n * np.arange(RATE // 2) / RATE) / n for n in range(1, 36)) / 20
    before, after = cut(demo, 5.6, 6.6), cut(demo, 6.6, 9.4)
    fluent, hesitant = (
        sum(u.prosody.filled_pause_s for u in of_type(hear(analyzer, np.concatenate(parts)), "utterance"))
        for parts in ([before, after], [before, uh, after])
    )
    assert hesitant - fluent == pytest.approx(0.5, abs=0.15)


def test_a_scrap_of_speech_gives_no_invented_repeats(analyzer, shared):
    with Recording(shared / "audio" / "ami" / "EN2009b_0000.flac") as recording:
        sound = np.concatenate(list(recording.blocks()))[:, 0]
    for start_s in range(2, 26, 2):
        words = normalise(spoken(hear(analyzer, cut(sound, start_s, start_s + 0.8)))).split()
        assert len(words) - len(set(words)) <= 1
