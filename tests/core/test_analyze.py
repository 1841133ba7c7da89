"""`tenor analyze`, run as a user runs it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sounds import cut, of_type, silence, spoken, write

from tenor.stream import DEMO
from tenor.stream.events import EVENT

TENOR = str(Path(sys.executable).with_name("tenor"))


def analyze(*arguments, **environment):
    command = [TENOR, "analyze", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=200)


def events(output):
    return [EVENT.validate_json(line) for line in output.splitlines()]


def transcript(folder, *rows):
    lines = [
        {"start": 2 * n, "end": 2 * n + 1, "speaker": who, "text": text} for n, (who, text) in enumerate(rows)
    ]
    (folder / "talk.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return folder / "talk.jsonl"


def assert_one_line(result, message):
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert message in result.stderr


def test_a_video_gives_events_and_files_without_torch(tmp_path, demo):
    video = write(tmp_path / "stand up.mp4", cut(demo, 0, 9.4), "aac", 48000, video=True)
    outputs = ["--out", tmp_path / "a.vtt", "--out", tmp_path / "a.html"]
    result = analyze(video, "--json", *outputs, PYTHONPROFILEIMPORTTIME="1")
    heard = events(result.stdout)
    assert (result.returncode, heard[0].id, heard[-1].reason) == (0, "stand-up:0", "finished")
    assert "on Friday" in spoken(heard)
    assert "Friday" in (tmp_path / "a.vtt").read_text()
    assert "stand%20up.mp4" in (tmp_path / "a.html").read_text()
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "ctranslate2" in imported
    assert not imported & {"torch", "transformers", "numba"}


def test_a_transcript_is_shown_as_text_and_loads_no_whisper(tmp_path):
    path = transcript(tmp_path, ("[red]Ana", "Which one?\x1b[2J"), ("Ben", "Maybe twelve, I'm not sure."))
    result = analyze(path, "--model", "never-loaded")
    question, answer, *_ = result.stdout.splitlines()
    assert question.startswith("00:00  [red]Ana  Which one?")
    assert "\x1b" not in result.stdout
    assert answer.endswith("? uncertain")


def test_letters_that_stdout_cannot_encode_do_not_stop_the_view(tmp_path):
    result = analyze(transcript(tmp_path, ("Łukasz", "Hello.")), PYTHONIOENCODING="cp1252")
    assert (result.returncode, result.stderr) == (0, "")
    assert "?ukasz  Hello." in result.stdout


def test_each_file_or_channel_is_a_participant(tmp_path, demo):
    nora = np.concatenate([cut(demo, 0, 5.3), silence(4.1)])
    john = np.concatenate([silence(5.3), cut(demo, 5.3, 9.4)])
    files = (
        write(tmp_path / "audioNora21234567890.m4a", nora, "aac", 32000),
        write(tmp_path / "john.flac", john, "flac"),
    )
    stereo = write(tmp_path / "both.flac", np.stack([nora, john], axis=1), "flac")
    for inputs, (first, second) in [(files, ("Nora", "john")), ([stereo], ("Channel 1", "Channel 2"))]:
        turns = of_type(events(analyze(*inputs, "--tracks", "--json").stdout), "turn")
        assert [turn.speaker for turn in turns] == [first, second]
        assert turns[1].start == pytest.approx(5.8, abs=0.1)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.mkdir(), "directory"),
        (lambda path: path.touch(), "is empty"),
        (lambda path: path.write_text("minutes of the meeting\n" * 99), "not audio"),
        (lambda path: write(path, silence(1), None, video=True), "no audio stream"),
        (lambda path: write(path, silence(1) * np.nan, "pcm_f32le"), "NaN"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, make, message):
    make(tmp_path / "a.mkv")
    result = analyze(tmp_path / "a.mkv", "--json")
    assert_one_line(result, message)
    assert result.stdout == ""


def test_bad_options_get_one_line_before_any_work(tmp_path):
    path = transcript(tmp_path, ("Ana", "Hello."))
    assert_one_line(analyze(DEMO, "--model", "bass.en"), "unknown model 'bass.en'")
    assert_one_line(analyze(path, "--out", path), "is an input")
    assert_one_line(analyze(path, "--out", tmp_path / "no" / "a.srt"), "cannot write")
    assert_one_line(analyze(path, "--topic-sensitivity", "7"), "topic_sensitivity")


def test_no_network_on_first_use_is_explained(tmp_path):
    result = analyze(DEMO, TENOR_CACHE=str(tmp_path), HF_HOME=str(tmp_path), HF_HUB_OFFLINE="1")
    assert_one_line(result, "check the network")
    assert not (tmp_path / "openai--whisper-base.en").exists()


def test_a_damaged_file_gives_what_came_before(tmp_path, demo):
    path = write(tmp_path / "a.flac", cut(demo, 0, 14), "flac")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result = analyze(path, "--json")
    assert_one_line(result, "a.flac")
    assert "mobile app" in spoken(events(result.stdout))
    assert events(result.stdout)[-1].reason == "damaged"


def test_ctrl_c_finishes_the_meeting(tmp_path):
    command = [TENOR, "analyze", DEMO, "--json", "--out", tmp_path / "a.srt"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        heard = events(first + process.stdout.read())
    assert (process.returncode, heard[-1].reason) == (130, "interrupted")
    assert len(of_type(heard, "revision")) == len(of_type(heard, "utterance"))
    assert "morning" in (tmp_path / "a.srt").read_text()


@pytest.mark.parametrize("options", [["--json"], []])
def test_a_closed_stdout_gets_one_line(tmp_path, options):
    reader, writer = os.pipe()
    os.close(reader)
    command = [TENOR, "analyze", transcript(tmp_path, ("Ana", "Hello.")), *options]
    assert_one_line(subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True), "stdout")
    os.close(writer)
