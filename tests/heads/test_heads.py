import json
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tenor.models.errors import ModelError
from tenor.models.heads import training
from tenor.models.heads.evaluation import evaluate_head
from tenor.models.heads.examples import Conversation, Example, scheme_of
from tenor.models.heads.fitting import fit, logits_of
from tenor.models.heads.scores import Scores
from tenor.models.heads.serving import Head, HeadState
from tenor.models.heads.steps import steps_of
from tenor.models.heads.validation import calibrated, cross_validate, folds_of
from tenor.models.rows import Row
from tenor.stream import Analyzer, Settings, cli
from tenor.stream.formats.labelled import read_labelled


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_head_reads_context_and_predicts_the_next_action(trained, tables, encoder):
    labels, actions = evaluate_head(Head.load(trained, encoder), read_labelled(tables[1]), encoder.encode)
    assert labels.accuracy >= 0.95 and actions.accuracy >= 0.95
    assert "majority baseline" in (trained / "report.md").read_text()
    assert (trained / "confusion.png").read_bytes().startswith(b"\x89PNG")


def test_serving_gives_what_training_computed(trained, tables, encoder):
    head, conversations = Head.load(trained, encoder), read_labelled(tables[0])
    steps = steps_of(conversations, head.card.scheme, encoder.encode)
    network = fit(steps, np.arange(len(steps.labels)), loss=head.card.loss, several=False)
    logits, _ = logits_of(network, steps, np.flatnonzero(steps.labels.any(1)))
    served = evaluate_head(head, conversations, encoder.encode)[0].probabilities
    assert served == pytest.approx(head.card.labels.probabilities(logits), abs=2e-3)


@pytest.mark.parametrize("loss", ["ce", "dam", "comauc"])
def test_each_loss_learns(tables, encoder, loss):
    conversations = read_labelled(tables[0])
    steps = steps_of(conversations, scheme_of(conversations), encoder.encode)
    network = fit(steps, np.flatnonzero(steps.groups < 12), loss=loss, several=False)
    held = np.flatnonzero((steps.groups >= 12) & steps.labels.any(1))
    ranked = Scores("", tuple("abcd"), logits_of(network, steps, held)[0], steps.labels[held] > 0)
    assert ranked.overall()[1] > 0.85  # the mean AUC


def test_labels_that_belong_to_the_conversation_do_not_leak_into_its_score(encoder):
    rng = np.random.default_rng(0)
    conversations = [
        Conversation(str(n), [Example(Row(f"{word}.", "A", 0, 0, timed=False), ("ab"[n % 2],))] * 6)
        for n, word in enumerate("".join(rng.choice(list("bcdfgklmnprstv"), 7)) for _ in range(30))
    ]
    steps = steps_of(conversations, scheme_of(conversations), encoder.encode)
    folds, by_conversation = folds_of(steps)
    held, _ = cross_validate(steps, folds, loss="ce", several=False)
    assert by_conversation
    assert held.scores("", ("a", "b")).accuracy < 0.8


def test_the_smallest_table_trains_with_several_labels_a_row(tmp_path, encoder):
    said = [("Why? Look again.", ("a", "$b|")), ("Why?", ("a",)), ("Look.", ("$b|",)), ("Hm.", ())]
    only = Conversation("1", [Example(Row(text, "A", 0, 0, timed=False), labels) for text, labels in said])
    assert "only labelled conversation" in training.train_head([only], tmp_path / "h", encoder)
    (scores,) = evaluate_head(Head.load(tmp_path / "h", encoder), [only], encoder.encode)
    assert scores.several and scores.probabilities[0].sum() > 1


def test_calibration_finds_the_true_temperature():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 3)).astype(np.float32)
    truth = np.eye(3, dtype=np.float32)[(logits + rng.gumbel(size=logits.shape)).argmax(1)]
    assert calibrated(3 * logits, truth, several=False).temperature == pytest.approx(3, rel=0.07)


def test_scores_by_hand():
    truth = np.eye(2, dtype=bool)[[0, 0, 0, 1]]
    chosen = np.array([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7], [0.4, 0.6]])
    scores = Scores("", ("a", "b"), chosen, truth)
    assert scores.of_class(1) == pytest.approx((2 / 3, 2 / 3, 0.5))
    assert scores.confusion().tolist() == [[2, 1], [0, 1]]
    assert scores.majority.overall() == pytest.approx((3 / 7, 0.5, 0))


def test_auc_compares_only_rows_that_one_head_scored():
    p = np.array([0.1, 0.2, 0.8, 0.9])
    scores = Scores("", ("a", "b"), np.c_[1 - p, p], np.eye(2, dtype=bool)[[0, 1, 0, 1]])
    assert scores.of_class(1)[1] == 0.75
    assert replace(scores, folds=np.array([0, 0, 1, 1])).of_class(1)[1] == 1


def test_a_wait_longer_than_any_in_training_counts_as_the_longest(encoder):
    said = [Example(Row("Twelve.", "A", 9 * n, 9 * n + 1 + n % 2), ("ab"[n % 2],)) for n in range(20)]
    lessons = [Conversation("1", said)]
    steps = steps_of(lessons, scheme_of(lessons), encoder.encode)
    network, every = fit(steps, np.arange(20), loss="ce", several=False), np.arange(20)
    results = []
    for extra in (0, 50):
        steps.inputs[:, steps.columns("timing")] = steps.inputs[:, steps.columns("timing")].max(0) + extra
        results.append(logits_of(network, steps, every)[0])
    assert results[0] == pytest.approx(results[1])


def test_state_is_bounded_and_survives_json(trained, encoder):
    head, rng = Head.load(trained, encoder), np.random.default_rng(0)
    kept, restored = HeadState(), HeadState()
    for n in range(200):
        row = Row(
            " ".join(f"w{chr(97 + c)}" for c in rng.integers(26, size=n + 1)), f"Speaker {n}", n, n + 0.7
        )
        vector = rng.normal(size=encoder.size).astype(np.float32)
        if n % 7 == 0:
            head.observe(kept, "search", "Agent")
            head.observe(restored, "search", "Agent")
        assert head.label(kept, row, vector) == head.label(restored, row, vector)
        restored = HeadState.model_validate_json(restored.model_dump_json())
    assert len(kept.model_dump_json()) < 4000


def test_times_change_nothing_for_a_head_that_was_trained_without_them(trained, encoder):
    head, row = Head.load(trained, encoder), Row("Where is it?", "User", 50, 59)
    vector = encoder.encode(row.text)
    assert head.label(HeadState(), row, vector) == head.label(HeadState(), replace(row, timed=False), vector)


def test_the_example_in_the_docs_reports_the_predicted_action(trained, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "heads.md").read_text()
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(trained.parent)
    exec(code, names := {})
    assert b'"search"' in names["meeting"].snapshot()


def test_a_meeting_carries_the_labels(trained):
    meeting = Analyzer(Settings(heads=[trained])).meeting()
    (asked,) = [e for e in meeting.say("Where can I find a hotel?", "User") if e.type == "utterance"]
    assert {key: label.label for key, label in asked.labels.items()} == {
        "intent": "ask",
        "next_action": "search",
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 2}, "format 2.*upgrade"), ({"encoder": "x"}, "needs encoder x"), ({"scheme": 1}, "damaged")],
)
def test_a_head_that_does_not_fit_is_refused(trained, tmp_path, encoder, change, message):
    card = shutil.copytree(trained, tmp_path / "h") / "head.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | change))
    with pytest.raises(ModelError, match=message):
        Head.load(card.parent, encoder)


def test_a_damaged_network_and_a_wrong_folder_are_refused(trained, tmp_path, encoder):
    next(shutil.copytree(trained, tmp_path / "h").glob("*.onnx")).write_bytes(b"cut")
    with pytest.raises(ModelError, match="missing or damaged"):
        Head.load(tmp_path / "h", encoder)
    with pytest.raises(ModelError, match="is not a head"):
        Head.load(tmp_path, encoder)


def test_only_a_run_that_succeeds_replaces_a_head(trained, tables, tmp_path, encoder, monkeypatch):
    out, conversations = shutil.copytree(trained, tmp_path / "h"), read_labelled(tables[1])[:2]

    def full_disk(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(training, "plot_confusion", full_disk)
        training.train_head(conversations, out, encoder)
    assert files_of(out) == files_of(trained)
    training.train_head(conversations, out, encoder, "dam")
    assert Head.load(out, encoder).card.loss == "dam" and len(files_of(out)) == 4


def test_a_folder_of_other_files_is_left_alone(tables, encoder):
    with pytest.raises(ModelError, match="not a head"):
        training.train_head(read_labelled(tables[0]), tables[0].parent, encoder)


def test_the_commands(tables, tmp_path, monkeypatch, capsys):
    def tenor(*arguments):
        monkeypatch.setattr(sys, "argv", ["tenor", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code or capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    assert "majority baseline" in tenor("train", tables[1], "--out", "new/intent", "--loss", "dam")
    assert "Next action" in tenor("evaluate", tables[1], "--head", "new/intent", "--plot", "a.png")
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert tenor("evaluate", tables[1]).startswith("tenor: give either DATA.csv with --head")
    assert tenor("train", "gone.csv", "--out", "x") == "tenor: gone.csv: No such file or directory"


def test_the_shipped_head_knows_a_lesson(encoder):
    head, state = Head.load(Path("tutoring"), encoder), HeadState()
    lesson = [
        ("Tutor", "Please translate the sentence into Italian.", None),
        ("Student", "How do I say window?", "question"),
        ("Tutor", "Window is finestra.", "hint"),
        ("Student", "il gatto e vicino alla finestra", "guess"),
        ("Tutor", "That's correct, well done!", "confirmation"),
    ]
    for speaker, text, expected in lesson:
        label = head.label(state, Row(text, speaker, 0, 1), encoder.encode(text))["tutoring"].label
        assert expected in (None, label)
