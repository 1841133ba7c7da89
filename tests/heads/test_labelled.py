import random

import numpy as np
import openpyxl
import pytest
import soundfile

from tenor.models.errors import ModelError
from tenor.models.heads.evaluation import evaluate_head
from tenor.models.heads.examples import scheme_of
from tenor.models.heads.serving import Head
from tenor.models.heads.training import train_head
from tenor.stream.errors import TenorError
from tenor.stream.formats.labelled import read_labelled

HEADER = "conversation,speaker,text,label"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "a.csv").write_text(text, "utf-8")
        return read_labelled(tmp_path / "a.csv")

    return read


def tone(rising, seconds=0.6, hz=140, rate=22_050):
    """A voice-like sound with silence around it, whose pitch ends by rising or falling."""
    glide = np.interp(np.linspace(0, 1, int(seconds * rate)), [0, 0.5, 1], [1, 1, 1.5 if rising else 0.75])
    phase = 2 * np.pi * np.cumsum(hz * glide) / rate
    return np.pad(sum(np.sin(n * phase) / n for n in range(1, 6)) / 8, rate // 2)


def test_labels_and_conversations_as_people_type_them(read):
    conversations = read(
        "Conversation;Speaker;Text;Labels\n"
        '1;Tutor;A;hint\n;Pupil;B;\n2;tutor;C;"Hint; question"\n1.0;Tutor;D;question\n'
        "2;Tutor;E;question, hint\n2;Pupil;F;yes, but\n2;Pupil;G;N/A\nTotal;;;\n"
    )
    assert [(c.name, [(e.row.text, e.labels) for e in c.examples]) for c in conversations] == [
        ("1", [("A", ("hint",)), ("B", ()), ("D", ("question",))]),
        ("2", [("C", ("hint", "question")), ("E", ("question", "hint")), ("F", ("yes, but",)), ("G", ())]),
    ]


def test_a_speaker_has_one_spelling_in_all_conversations(read):
    conversations = read(
        f"{HEADER},start\n1,TUTOR.,A,x,\uff11\uff0e\uff15\n2,Tutor,B,x,\n2,Tutor,C,y,\n3,\uff34utor,D,y,\n"
    )
    assert {e.row.speaker for c in conversations for e in c.examples} == {"Tutor"}
    assert conversations[0].examples[0].row.start == 1.5


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_any_cells_give_sound_conversations_or_a_message(tmp_path, suffix):
    rng, path, readable = random.Random(suffix), tmp_path / f"a{suffix}", 0
    header = [*HEADER.split(","), "start", "end", "action"]
    odd = ["", "|;", "a;b", "a, b", "1e9", "-1", "1,500", "0:61", "N/A", "=A1", *' -;"\u200b9']
    for _ in range(300 if suffix == ".csv" else 30):
        rows = [[str(n // 3), "Ana", "Hi.", "ab"[n % 2], str(n), str(n + 1), ""] for n in range(6)]
        for _ in range(rng.randint(1, 6)):
            rng.choice(rows)[rng.randrange(len(header))] = rng.choice(odd)
        if suffix == ".csv":
            path.write_text("\n".join(",".join(row) for row in [header, *rows]), "utf-8")
        else:
            book = openpyxl.Workbook()
            for row in [header, *rows]:
                book.active.append(row)
            book.save(path)
        try:
            examples = [e for conversation in read_labelled(path) for e in conversation.examples]
        except TenorError as error:
            assert f"{path.name}: line " in str(error)
            continue
        readable += 1
        for e in examples:
            assert e.row.text or (e.action and not e.labels)
            assert e.row.speaker and 0 <= e.row.start <= e.row.end and all(map(str.strip, e.labels))
    assert readable >= 10


def test_rows_are_put_in_order_of_time(read):
    (conversation,) = read(
        f"{HEADER},start,end,action\n1,A,Late,x,9,10,\n1,S,,,5,5,search\n1,A,Early,y,1,2,\n"
    )
    assert [(e.row.text, e.action) for e in conversation.examples] == [
        ("Early", None),
        ("", "search"),
        ("Late", None),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("conversation,speaker,text\n1,A,Hi\n", "no column is named 'label'; add or rename"),
        (f"{HEADER}\n1,A,Hi,\n", "no row has a label"),
        (f"{HEADER}\n1,A,Hi,x\n1,A,Ho,x\n", "the only label is 'x'.*give other rows another"),
        (f"{HEADER}\n1,A,Hi,x\n1,A,Ho,x\n1,A,Ha,y\n", "only one example has the label 'y'.*add more"),
        (f"{HEADER}\n1,A,,x\n", "line 2: the label 'x' has no text"),
        (f"{HEADER}\n,A,Hi,x\n", "line 2: the 'conversation' cell is empty"),
        (f"{HEADER},audio\n1,A,Hi,x,gone.wav\n", "line 2: cannot read .*gone.wav"),
        (HEADER + "".join(f"\n1,A,Hi,{n}" for n in range(101)), "101 different values"),
    ],
)
def test_data_that_cannot_be_learned_says_what_to_do(read, text, message):
    with pytest.raises((TenorError, ModelError), match=message):
        scheme_of(read(text))


def test_rows_are_cut_from_a_shared_recording(read, tmp_path):
    name = "Ana\u2019s  talk.wav"
    soundfile.write(tmp_path / name, np.r_[tone(False, hz=120), tone(False, hz=240)], 22_050)
    rows = f"{HEADER},audio,start,end\n1,A,Low,x,{name},0,1.6\n1,A,High,y,{name},1.6,"
    low, high = (example.row for example in read(rows + "3.2\n")[0].examples)
    assert [np.median(row.sound.f0_hz[:25]) for row in (low, high)] == pytest.approx([120, 240], abs=3)
    assert (high.start, high.end) == pytest.approx((2.1, 2.7), abs=0.06)
    with pytest.raises(TenorError, match="line 3: the row ends at 60"):
        read(rows + "60\n")


def test_a_head_learns_what_only_the_sound_tells(read, tmp_path, encoder):
    rng = np.random.default_rng(0)
    lines = [f"{HEADER},audio"]
    for n in range(60):
        unsure = rng.random() < 0.5
        soundfile.write(
            tmp_path / f"{n}.wav", tone(unsure, rng.uniform(0.5, 0.8), rng.uniform(110, 220)), 22_050
        )
        lines.append(f"{n // 10},Student,Twelve.,{'unsure' if unsure else 'sure'},{n}.wav")
    conversations = read("\n".join(lines))
    train_head(conversations[:4], tmp_path / "doubt", encoder, "ce")
    (scores,) = evaluate_head(Head.load(tmp_path / "doubt", encoder), conversations[4:], encoder.encode)
    assert scores.accuracy >= 0.95
