import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call
from sounds import RATE, cut, silence

from tenor.audio.fillers import held_vowels
from tenor.audio.measures import Word
from tenor.audio.prosody import Contour
from tenor.audio.track import Segment


def tone(from_hz, to_hz, seconds, rms=0.1):
    phase = 2 * np.pi * np.cumsum(np.linspace(from_hz, to_hz, round(seconds * RATE))) / RATE
    wave = np.sin(phase) + 0.5 * np.sin(2 * phase)
    return (wave * rms / wave.std()).astype(np.float32)


def contour(*parts, start=0.0):
    return Contour.of(Segment(np.concatenate(parts), start))


def test_a_glide_has_the_pitch_and_loudness_that_it_was_made_with():
    measured = contour(tone(100, 220, 1.2)).between(0.1, 1.1).acoustics()
    f0_hz = measured.f0_min_hz, measured.f0_mean_hz, measured.f0_max_hz
    assert f0_hz == pytest.approx((110, 160, 210), abs=2)
    assert measured.f0_slope_hz_per_s == pytest.approx(100, abs=3)
    assert measured.f0_sd_hz == pytest.approx(100 / 12**0.5, abs=1)
    assert (measured.f0_min_at, measured.f0_max_at) == pytest.approx((0, 1), abs=0.02)
    assert measured.rms_mean == pytest.approx(0.1, rel=0.02)
    assert (measured.voiced_ratio, measured.duration_s) == (1, 1)


def test_speech_measures_as_it_does_in_praat(demo):
    samples = cut(demo, 0.4, 5)
    ours = contour(samples).acoustics()
    pitch = parselmouth.Sound(samples, RATE).to_pitch_ac(0.01, 70, pitch_ceiling=500)
    assert ours.f0_mean_hz == pytest.approx(call(pitch, "Get mean", 0, 0, "Hertz"), rel=0.03)
    assert ours.f0_sd_hz == pytest.approx(call(pitch, "Get standard deviation", 0, 0, "Hertz"), rel=0.15)
    assert ours.voiced_ratio == pytest.approx(pitch.count_voiced_frames() / pitch.n_frames, abs=0.06)


def test_pauses_divide_breath_groups_and_shorter_gaps_do_not():
    parts = tone(120, 120, 0.5), silence(0.1), tone(120, 120, 0.4), silence(0.5), tone(200, 200, 1, rms=0.2)
    prosody = contour(*parts, start=60).prosody(words=5, filled_pause_s=0)
    first, second = prosody.breath_groups
    assert (first.start, first.end, second.start, second.end) == pytest.approx((60, 61, 61.5, 62.5), abs=0.04)
    assert (first.f0_mean_hz, second.f0_mean_hz) == pytest.approx((120, 200), abs=2)
    assert (prosody.pauses, prosody.words_per_s) == (1, 2)
    assert prosody.pause_s == pytest.approx(0.5, abs=0.08)
    assert prosody.rms_max_at > 0.6


@pytest.mark.parametrize(
    "samples", [np.random.default_rng(0).normal(0, 0.1, RATE), silence(1), silence(0.05)]
)
def test_unvoiced_sound_has_null_pitch(samples):
    prosody = contour(samples.astype(np.float32)).prosody(words=1, filled_pause_s=0)
    assert (prosody.f0_mean_hz, prosody.f0_slope_hz_per_s, prosody.voiced_ratio) == (None, None, 0)


def test_a_word_does_not_include_the_pause_before_it():
    sound = contour(tone(120, 120, 0.4), silence(0.6), tone(120, 120, 0.4), silence(0.3))
    first, second = sound.tightened([Word(word="a", start=0, end=0.38), Word(word="b", start=0.38, end=1.7)])
    assert (first.end, second.start, second.end) == pytest.approx((0.38, 1.0, 1.4), abs=0.04)


def test_a_held_vowel_is_a_filled_pause_and_a_glide_is_not():
    held, glide = (np.sign(tone(120, to_hz, 0.5)) / 10 for to_hz in (118, 220))
    assert held_vowels(held, contour(held)).sum() == pytest.approx(50, abs=6)
    assert not held_vowels(glide, contour(glide)).any()
