import datetime
import json
import random
import unicodedata
from pathlib import Path

import openpyxl
import pytest

from tenor.stream.errors import TenorError
from tenor.stream.formats import files
from tenor.stream.formats.reading import is_transcript, read_transcript

FOLDER = Path(__file__).parent / "transcripts"
SAMPLES = sorted(FOLDER.iterdir())
TEXT_SAMPLES = [path for path in SAMPLES if path.suffix != ".docx"]
EXPECTED = [json.loads(line) for line in (FOLDER / "expected.jsonl").read_text("utf-8").splitlines()]
STARTS = {"otter.txt": [1, 4, 9, 10, 15, 62], "zoom-saved-captions.txt": [0, 3, 8, 9, 14, 61]}


@pytest.fixture
def read(tmp_path):
    def read(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_transcript(path)

    return read


def said(lines):
    return [(line.speaker, line.text) for line in lines]


def captions(*cues):
    return "".join(
        f"{n}\n00:00:{2 * n:02},000 --> 00:00:{2 * n + 2:02},000\n{c}\n\n" for n, c in enumerate(cues)
    )


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_every_layout_gives_the_same_exchange(path):
    lines = read_transcript(path)
    assert is_transcript(path)
    assert said(lines) == [(row["speaker"], row["text"]) for row in EXPECTED]
    if path.name == "meet.txt":
        assert (lines[0].start, lines[-1].start) == (0, 60)
    elif path.name in STARTS:
        assert [line.start for line in lines] == STARTS[path.name]
    else:
        assert [(line.start, line.end) for line in lines] == [(r["start"], r["end"]) for r in EXPECTED]
    assert {line.timed for line in lines} == {path.name not in ("meet.txt", *STARTS)}


SAVED_AS = {
    "windows-1252": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": lambda text: text.encode("utf-16"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "macos": lambda text: unicodedata.normalize("NFD", text).replace("\n", "\r").encode(),
    "word processor": lambda text: text.replace("'", "\u2019").replace("the ", "the\u00a0").encode(),
    "unseen marks": lambda text: text.replace("Tom", "\u200eTom").replace("budget", "bud\xadget").encode(),
    "trailing spaces": lambda text: text.replace("\n", " \n").rstrip().encode(),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_the_way_a_file_was_saved_changes_nothing(read, how):
    for path in TEXT_SAMPLES:
        assert read(path.name, SAVED_AS[how](path.read_text("utf-8-sig"))) == read_transcript(path)


def test_an_accent_far_into_a_long_file_is_decoded(read):
    text = "text\n" + "Plain words only for a long time\n" * 8000 + "The café is closed\n"
    assert read("a.csv", text.encode("cp1252"))[-1].text == "The café is closed"


def test_cues_are_joined_and_split_into_sentences(read):
    lines = read("a.srt", captions("Ana: Dr. Li said that we", "should wait. I agree.", "Ben: Fine."))
    assert said(lines) == [("Ana", "Dr. Li said that we should wait."), ("Ana", "I agree."), ("Ben", "Fine.")]
    assert [line.timed for line in lines] == [False, False, True]
    assert (lines[0].start, lines[0].end, lines[1].end) == (0, lines[1].start, 4)


def test_a_listener_does_not_cut_a_sentence(read):
    lines = read(
        "a.vtt",
        "WEBVTT\n\nNOTE edited\n\n00:01.000 --> 00:03.000 align:start\n<v.loud Ana>I think that we</v>\n\n"
        "NOTE\nan aside\n\nintro\n00:02.000 --> 00:02.500\n<v Ben><i>Yeah.</i></v>\n\n"
        "00:03.000 --> 00:04.000\n<v Ana>need x &lt; 3.</v>\n\n00:05.000 --> 00:06.000\nWho was that?\n",
    )
    assert said(lines) == [
        ("Ana", "I think that we need x < 3."),
        ("Ben", "Yeah."),
        ("Unknown", "Who was that?"),
    ]
    assert (lines[0].start, lines[0].end, lines[0].timed) == (1, 4, True)


def test_text_without_punctuation_is_cut_and_loses_no_word(read):
    lines = read("a.txt", "word " * 5000)
    assert max(len(line.text.split()) for line in lines) <= 100
    assert sum(len(line.text.split()) for line in lines) == 5000


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        (["Next item: the budget.", "Fine."], [("Unknown", "Next item: the budget."), ("Unknown", "Fine.")]),
        (["Ana: Hi.", "Note: late.", "So."], [("Ana", "Hi."), ("Ana", "Note: late."), ("Ana", "So.")]),
        (["Ana: Hello.", "iPhone: Hi."], [("Ana", "Hello."), ("iPhone", "Hi.")]),
        (["- Ana: Ready?\n- Ben: Yes."], [("Ana", "Ready?"), ("Ben", "Yes.")]),
        (
            ["Ana: How many?", "Ben: I count.", "12"],
            [("Ana", "How many?"), ("Ben", "I count."), ("Ben", "12")],
        ),
        (
            ["A: One.", "A: Two.", "A: Ten.", "Hm."],
            [("A", "One."), ("A", "Two."), ("A", "Ten."), ("Unknown", "Hm.")],
        ),
    ],
)
def test_names_are_told_from_speech(read, cues, expected):
    assert said(read("a.srt", captions(*cues))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Sync\nTue, Jan 5, 2027 10:25AM • 1:07\n\nSUMMARY KEYWORDS\nlaunch\n\nSPEAKERS\nAna, Ben\n\n"
        "Ana 00:01\nSee you at 10:30\n\nBen 00:04\nFine.\n\nTranscribed by https://otter.ai\n",
        "Ana (00:01):\nSee you at 10:30\n\nBen (00:04):\nFine.\n",
        "Ana: [00:01] See you at 10:30\nBen: [00:04] Fine.\n",
        "Ana - 0:01\nSee you at 10:30\nBen - 0:04\nFine.\n",
        "Ana\n0:01\nSee you at 10:30\n\nBen\n0:04\nFine.\n",
        "0:01\nAna\nSee you at 10:30\n\n0:04\nBen\nFine.\n",
        "[00:00:01] Ana\nSee you at 10:30\n[00:00:04] Ben\nFine.\n",
        "Weekly Sync 10:25\nRoom 2\nAna   0:01\vSee you at 10:30\nBen   0:04\u2028Fine.\n",
        "0:01.000 --> 0:02.000 Ana: See you at 10:30\n0:04.000 --> 0:05.000 X1:40 X2:600\nBen: Fine.\n",
        "[00:00:01] Ana: See you at 10:30\n[00:00:04] Ben: Fine.\n",
        "Sync\nAttendees\nAna, Ben\nTranscript\nThis editable transcript was computer generated.\n"
        "00:00:01\nAna: See you\nat 10:30\n00:00:04\nBen: Fine.\nMeeting ended after 00:00:09 👋\n",
    ],
)
def test_other_text_layouts(read, text):
    lines = read("a.txt", text)
    assert said(lines) == [("Ana", "See you at 10:30"), ("Ben", "Fine.")]
    assert [line.start for line in lines] == [1, 4]


@pytest.mark.parametrize(
    "text",
    [
        "0:01\nWelcome\n0:04\nOK\n0:07\nOK\n",
        "0:01\nso this is\nwhere we are\n0:04\nand that is\nwhere we go\n",
        "".join(f"0:0{n}\nPART {n} OF\nTHE NEWS {n}\n" for n in range(8)),
        "Part One\nWe met.\nPart Two\nWe left.\n",
    ],
)
def test_short_lines_of_speech_are_not_names(read, text):
    lines = read("a.txt", text)
    assert {line.speaker for line in lines} == {"Unknown"}
    assert " ".join(line.text for line in lines).split() == [word for word in text.split() if ":" not in word]


@pytest.mark.parametrize("clocks", [("23:59:58", "00:00:03"), ("12:59:58", "01:00:03")])
def test_zoom_time_of_day_wraps(read, clocks):
    lines = read("a.txt", f"[Ana] {clocks[0]}\nHello.\n\n[Ben] {clocks[1]}\nHi.\n")
    assert [line.start for line in lines] == [0, 5]


@pytest.mark.parametrize(
    "text",
    [
        'start,end,speaker,text\n1.5,1062.25,Ana,"Yes. No, wait."\n',
        "sep=;\nWeekly sync\n\nText;Speaker;End (s);Start (s)\nYes. No, wait.;Ana;1.062,25;1,5\n;;;\n",
        "Transcript, 5 May\nStart Time\tEnd\tName\tUtterance\n0:01.5\t00:17:42,250\tAna\tYes. No, wait.\n",
        'start_ms, end_ms, speaker, text\n1500, 1062250, Ana, "Yes.\nNo, wait."\n',
    ],
)
def test_a_row_stays_one_utterance_however_the_table_is_laid_out(read, text):
    (line,) = read("a.csv", text)
    assert (line.start, line.end, line.speaker, line.text) == (1.5, 1062.25, "Ana", "Yes. No, wait.")


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [list(EXPECTED[0]), *(list(row.values()) for row in EXPECTED)]:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_transcript(tmp_path / "a.xlsx") == read_transcript(FOLDER / "expected.jsonl")


@pytest.mark.parametrize(("shown_as", "start"), [("h:mm", 62), ("h:mm:ss", 3720)])
def test_a_workbooks_time_is_read_as_it_is_shown(tmp_path, shown_as, start):
    book = openpyxl.Workbook()
    book.active.append(["start", "text"])
    book.active.append([datetime.time(1, 2), "Hello."])
    book.active["A2"].number_format = shown_as
    book.save(tmp_path / "a.xlsx")
    assert read_transcript(tmp_path / "a.xlsx")[0].start == start


def test_missing_times_and_speakers_are_marked(read):
    lines = read("a.csv", "speaker,text,act\nAna,Why?,Question\n,Because.,\nana,I see.,\n")
    assert [(line.speaker, line.timed, line.act) for line in lines] == [
        ("Ana", False, "question"),
        ("Unknown", False, None),
        ("Ana", False, None),
    ]
    assert 0 == lines[0].start < lines[0].end == lines[1].start


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "start,speaker\n1,Ana\n", "no column is named 'text'"),
        ("a.csv", "text,speaker,text\na,b,c\n", "two columns"),
        ("a.csv", "speaker,text\nAna,Yes\nBen,No, never\n", "line 3: there are more cells"),
        ("a.csv", 'speaker,text\nAna,"Yes\nBen,No\n', "line 2: a cell's quotes"),
        ("a.csv", "start,text\nsoon,Yes\n", "line 2: 'soon' is not a time"),
        ("a.csv", "start;text\n1,234;Yes\n", "decimals or thousands"),
        ("a.csv", "start,end,text\n5,4,Yes\n", "line 2: the end '4' is before"),
        ("a.csv", "start,text\n1767225600,Yes\n", "over a week"),
        ("a.tsv", "start\tend\ttext\n0\t900\tA\n900\t1800\tB\n1800\t2500\tC\n", "milliseconds"),
        ("a.csv", "text,act\nA,question\nB,quesiton\n", "line 3: 'quesiton' is not an act"),
        ("a.jsonl", '{"text": "A"}\n{"text": \n', "line 2"),
        ("a.srt", captions("A.") + "00:00:0x,000 --> 00:00:09,000\nB.\n", "line 5: cannot read the times"),
        ("a.srt", "00:00:09,000 --> 00:00:01,000\nA.\n", "line 1: .* ends before it starts"),
        ("a.vtt", "WEBVTT\n", "no cue"),
        ("a.docx", "not a zip", "not a .docx"),
        ("a.txt", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not a text file"),
    ],
)
def test_a_fault_is_named(read, name, content, message):
    with pytest.raises(TenorError, match=f"^{name}: .*{message}"):
        read(name, content)


def test_size_limits(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(TenorError, match="unpacks to more"):
        read_transcript(FOLDER / "teams-older.docx")
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    with pytest.raises(TenorError, match="larger than"):
        read("a.txt", "Ana: Hello there.")


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_damaged_files_give_sound_lines_or_a_message(read, path):
    rng = random.Random(path.name)
    scraps = [b"\n", b"\n\n", b" --> ", b"<v ", b"99", b"NOTE ", *(bytes([c]) for c in b'":>;-[\0\xff')]
    readable = 0
    for _ in range(150):
        data = bytearray(path.read_bytes())
        for _ in range(rng.randint(1, 5)):
            at, source = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
            data[at : at + rng.choice([0, 1, 8, 80])] = rng.choice(
                [b"", rng.choice(scraps), data[source : source + 40]]
            )
        try:
            lines = read(path.name, bytes(data))
        except TenorError as error:
            assert "\n" not in str(error)
            continue
        readable += 1
        assert all(
            line.text.strip() and line.speaker.strip() and 0 <= line.start <= line.end for line in lines
        )
        assert [line.start for line in lines] == sorted(line.start for line in lines)
    assert readable or path.suffix == ".docx"
