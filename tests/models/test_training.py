"""The corpora's readers, the scores, and a small run of each stage."""

import csv
import shutil
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch

from tenor.models.discourse import DiscourseModel
from tenor.models.errors import ModelError
from tenor.models.rows import Row
from tenor.models.runtime import WEIGHTS
from tenor.models.training import fitting, recipe
from tenor.models.training.calibrating import calibrate
from tenor.models.training.corpora import DATA, read_corpora
from tenor.models.training.dialogues import Dialogue, Line, Opens, split_of
from tenor.models.training.doubt import fit_voice
from tenor.models.training.evaluation import scores
from tenor.models.training.fitting import fit, predict, settled
from tenor.models.training.heard import as_heard, as_misheard
from tenor.models.training.lending import lend_labels
from tenor.models.training.metrics import Break, calibration_error, hits, pk
from tenor.models.training.network import Design, export_window
from tenor.models.training.replay import replay
from tenor.models.training.sequences import sequences_of
from tenor.models.training.written import read_written

NXT = {
    "ami/ontologies/da-types.xml": '<da-type nite:id="t1" name="el.inf"/><da-type nite:id="t2" name="inf"/>',
    "ami/words/ES2005a.A.words.xml": """
        <w nite:id="a1" starttime="1" endtime="2">Price</w><w nite:id="a2" punc="true">?</w>""",
    "ami/words/ES2005a.B.words.xml": """
        <w nite:id="b1" starttime="3" endtime="3.5">Um</w><vocalsound nite:id="b2"/>
        <w nite:id="b3" starttime="4" endtime="5">ten</w>""",
    "ami/dialogueActs/ES2005a.A.dialog-act.xml": """
        <dact nite:id="q"><nite:pointer href="#id(t1)"/><nite:child href="#id(a1)..id(a2)"/></dact>""",
    "ami/dialogueActs/ES2005a.B.dialog-act.xml": """
        <dact nite:id="r"><nite:pointer href="#id(t2)"/><nite:child href="#id(b1)..id(b3)"/></dact>""",
    "ami/dialogueActs/ES2005a.adjacency-pairs.xml": """
        <pair><nite:pointer role="source" href="#id(q)"/>
        <nite:pointer role="target" href="#id(r)"/></pair>""",
    "ami/topics/ES2005a.topic.xml": """
        <topic><nite:child href="#id(a1)"/></topic><topic><nite:child href="#id(b1)..id(b3)"/></topic>""",
    "ami/dialogueActs/ES2004a.A.dialog-act.xml": "<a test meeting, which must not even be opened",
    "icsi/Words/Bed002.B.words.xml": '<w nite:id="w1" starttime="1" endtime="2">Maybe</w>',
    "icsi/DialogueActs/Bed002.B.dialogue-acts.xml": """
        <dialogueact nite:id="Bed002.B.dialogueact312" type="s^cs^rt">
        <nite:child href="#id(w1)"/></dialogueact>""",
}


def test_the_corpora_are_read_with_acts_topics_and_roles(tmp_path):
    for name, content in NXT.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'<root xmlns:nite="http://nite.sourceforge.net/">{content}</root>')
    ami, icsi = read_corpora(tmp_path / "ami", tmp_path / "icsi", ["train"])
    assert [(line.row, line.act, line.opens) for line in ami.lines] == [
        (Row("Price?", "A", 1, 2), "question", Opens.NOTHING),
        (Row("Um ten", "B", 3, 5), "answer", Opens.TOPIC),
    ]
    assert (ami.lines[1].pause_s, ami.lines[1].filled_s) == (0.5, 0.5)
    [line] = icsi.lines
    assert (line.tags, line.act, line.role) == (("s", "cs", "rt"), "suggestion", "evaluation")
    with pytest.raises(ModelError, match=r"cannot read .*ES2004a"):
        read_corpora(tmp_path / "ami", tmp_path / "icsi", ["test"])
    with pytest.raises(ModelError, match="no dialogue acts"):
        read_corpora(tmp_path, tmp_path, ["train"])


def test_no_act_is_labelled_twice_or_in_the_wrong_split():
    files = [path.read_text(encoding="utf-8").splitlines() for path in DATA.glob("roles*.tsv")]
    records = [record for lines in files for record in csv.DictReader(lines, delimiter="\t")]
    assert len({record["act_id"] for record in records}) == len(records) > 100_000
    for record in records:  # only roles.tsv names a split, and only it may hold test meetings
        allowed = [record["split"]] if "split" in record else ["train", "dev"]
        assert split_of(record["act_id"].split(".")[0]) in [*allowed, "audio"]
    assert split_of("ES2002a") != "train"


def test_acts_are_joined_into_sentences_across_a_backchannel():
    lines = [
        Line(Row("We could go go re-", "A", 0, 1), role="none", certainness="neutral"),
        Line(Row("Yeah.", "B", 0.8, 1), role="acceptance", certainness="neutral"),
        Line(Row("for rubber, maybe.", "A", 1.1, 2), role="inference", certainness="uncertain"),
    ]
    sentence, backchannel = as_heard(Dialogue("meeting", "ami", "train", lines)).lines
    assert sentence.row == Row("We could go for rubber, maybe.", "A", 0, 2)
    assert (sentence.role, sentence.certainness, backchannel.role) == ("inference", "uncertain", "acceptance")


def test_the_pieces_of_a_cut_sentence_keep_its_labels_and_open_one_topic():
    sentence = Line(Row("word " * 200, "A", 0, 60), role="inference", opens=Opens.TOPIC)
    overlap = Line(Row("Yeah.", "B", 5, 6), role="acceptance", opens=Opens.NOTHING)
    first, *rest = pieces = as_misheard(Dialogue("meeting", "ami", "train", [sentence, overlap])).lines
    assert sum(len(piece.row.text.split()) for piece in pieces) == 200
    assert {piece.role for piece in pieces} == {"inference"}
    assert (first.opens, {piece.opens for piece in rest}) == (Opens.TOPIC, {Opens.NOTHING})
    assert all(a.row.start < a.row.end < b.row.start for a, b in pairwise(pieces))


def test_only_short_lines_borrow_labels():
    def line(text, act, role=None):
        return Line(Row(text, "A", 0, 1), act=act, role=role, certainness=role and "neutral")

    known = [line("Yeah.", "feedback", "acceptance"), line("Um", "filler", "none")]
    others = [line("yeah,", "feedback"), line("Th-", "filler"), line("Yeah?", "feedback")]
    others.append(line("So the the the", "filler"))
    lend_labels([Dialogue("meeting", "ami", "train", known + others)])
    assert [line.role for line in others] == ["acceptance", "none", None, None]


def test_the_scores_on_known_cases():
    assert pk([5], [5], 10) == 0
    assert pk([5], [], 10) == 2 / 8
    assert calibration_error([0.9] * 10, [True] * 7 + [False] * 3) == pytest.approx(0.2)
    assert hits([100, 110], [Break(1, 105, 120)]) == 1  # one found break serves one true break
    assert hits([100], [Break(1, 131, 140)]) == 0
    assert hits([100], [Break(1, 100, 131)]) == 0  # announced too late


@pytest.fixture(scope="module")
def trained(model, unseen, tmp_path_factory):
    """A window network trained for a moment on the shipped encoder, with written talk standing in for AMI."""
    talk = [replace(dialogue, source="ami") for dialogue in read_written() if dialogue.split == "train"][::5]
    few = [replace(dialogue, source="ami") for dialogue in unseen]
    train, dev = (sequences_of(dialogues, model.encoder.read) for dialogues in (talk, few))
    torch.set_num_threads(1)
    network = fit(train, Design(), steps=40)
    outputs = predict(network, dev)
    folder = tmp_path_factory.mktemp("weights")
    for name in ("encoder.onnx", "tokenizer.json"):
        shutil.copy(WEIGHTS / name, folder)
    export_window(network, folder)
    calibration = calibrate(outputs, dev, model.encoder.read, fit_voice(talk))
    (folder / "calibration.json").write_text(calibration.model_dump_json())
    served = DiscourseModel(folder)
    served.encoder = model.encoder
    return served, talk, dev, outputs


def test_the_labeller_gives_what_training_saw(trained):
    served, _, dev, outputs = trained
    revised = [labels for dialogue in dev.dialogues for labels in replay(served, dialogue).revised]
    expected = served.calibration.heads["role"].probabilities(settled(outputs["role"], dev))
    assert np.array([list(labels.role.scores.values()) for labels in revised]) == pytest.approx(
        expected, abs=0.01
    )


def test_the_evaluation_shows_that_something_was_learnt(trained):
    served, talk, dev, _ = trained
    roles, *others = scores(served, talk, dev.dialogues)
    accuracy = {method: row[0] for method, row in roles.rows.items()}
    assert accuracy["commonest class"] + 0.2 < min(accuracy["TF-IDF"], accuracy["Tenor, revised"])
    assert "| TextTiling |" in "".join(table.markdown() for table in others)


def test_the_whole_recipe_gives_weights_that_serve(unseen, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_POLISH_STEPS", 30)
    talk = [dialogue for dialogue in read_written() if dialogue.split == "train"][:3]
    for line in talk[0].lines:
        line.reference = True
    torch.set_num_threads(1)
    recipe.train([replace(dialogue, source="ami") for dialogue in talk + unseen], tmp_path)
    served = DiscourseModel(tmp_path)
    assert served.encoder.id != DiscourseModel().encoder.id
    assert len(replay(served, unseen[0]).revised) == len(unseen[0].lines)
