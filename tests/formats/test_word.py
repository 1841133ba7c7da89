import random

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from tenor.stream.errors import TenorError
from tenor.stream.formats.reading import read_transcript

EXCHANGE = [("Ana Li", "Hello."), ("Ana Li", "Ready?"), ("Ben", "Yes."), ("Ana Li", "Good.")]
TURNS = [("0:03", "Ana Li", "Hello.\nReady?"), ("0:09", "Ben", "Yes."), ("1:00:04", "Ana Li", "Good.")]


@pytest.fixture
def read(tmp_path):
    def read(*blocks):
        """A block is a paragraph's text, a table's rows, or XML."""
        document = docx.Document()
        for block in blocks:
            if isinstance(block, list):
                for row, texts in zip(document.add_table(len(block), len(block[0])).rows, block, strict=True):
                    for cell, text in zip(row.cells, texts, strict=True):
                        cell.text = text
            elif block.startswith("<w:"):
                document.element.body[-1].addprevious(parse_xml(block.replace(">", f" {nsdecls('w')}>", 1)))
            else:
                document.add_paragraph(block)
        document.save(tmp_path / "a.docx")
        return read_transcript(tmp_path / "a.docx")

    return read


def said(lines):
    return [(line.speaker, line.text) for line in lines]


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


TIMED = {
    "teams": [
        *["5 January 2027, 10:25", "1m 7s", "Ana Li started transcription"],
        *(f"\n{name}   {time}\n{text}" for time, name, text in TURNS),
        "Ana Li stopped transcription",
    ],
    "teams, beside pictures": [[["", f"{name}   {time}\n{text}"] for time, name, text in TURNS]],
    "a table for each turn": [[[name, time, text]] for time, name, text in TURNS],
    "word's transcribe": ["Audio file", *(f"{time} {name}\n{text}" for time, name, text in TURNS)],
    "no header": [TURNS],
    "a header": [
        [["No.", "Time", "Speaker", "Text", "Code"], *(["1", t, f"{n}:", s, "x"] for t, n, s in TURNS)]
    ],
}


@pytest.mark.parametrize("layout", TIMED)
def test_turns_with_times(read, layout):
    lines = read("Weekly Sync", *TIMED[layout])
    assert said(lines) == EXCHANGE
    assert [lines[at].start for at in (0, 2, 3)] == [3, 9, 3604]


@pytest.mark.parametrize("colon", ["", ":"])
def test_a_table_of_names_and_words(read, colon):
    assert said(read("Weekly Sync", [[name + colon, text] for _, name, text in TURNS])) == EXCHANGE


def test_a_cover_sheet_is_not_speech(read):
    lines = read([["Name", "Content"], ["Length", "45:10"]], *(f"{name}: {text}" for _, name, text in TURNS))
    assert (said(lines), lines[0].start) == (EXCHANGE, 0)


def test_text_is_read_as_word_shows_it_with_changes_accepted(read):
    lines = read(
        f"<w:sdt><w:sdtContent><w:p>{run('Ana: Is it in ')}<w:smartTag>{run('Paris?')}</w:smartTag></w:p>"
        "</w:sdtContent></w:sdt>",
        f"<w:p>{run('Ben: I am ')}<w:ins>{run('not ')}</w:ins><w:moveFrom>{run('so ')}</w:moveFrom>"
        f"<w:del><w:r><w:delText>very</w:delText><w:noBreakHyphen/></w:r></w:del>{run('sure.')}"
        f"<w:r><w:pict><w:txbxContent><w:p>{run('Draft')}</w:p></w:txbxContent></w:pict></w:r></w:p>",
    )
    assert said(lines) == [("Ana", "Is it in Paris?"), ("Ben", "I am not sure.")]


def test_any_paragraphs_and_cells_give_sound_lines_or_a_message(read):
    rng, readable = random.Random(0), 0
    scraps = ["", "Ana", "Ben:", "0:03", "0:61", "Ana  0:09", "0:05 Ben", "Yes.", "so\nOK", "Text", "Time"]
    for _ in range(40):
        table = [rng.choices(scraps, k=3) for _ in range(rng.randint(1, 5))]
        try:
            lines = read(*rng.choices(scraps, k=rng.randrange(6)), table)
        except TenorError as error:
            assert "damaged" not in str(error)
            continue
        readable += 1
        assert all(line.text.strip() and line.speaker and 0 <= line.start <= line.end for line in lines)
    assert readable >= 10
