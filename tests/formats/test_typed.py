import pytest

from tenor.stream.formats.reading import read_transcript

TURNS = [
    ("Ana Li", "See you at 10:30, then."),
    ("Speaker 2", "10:30 suits me."),
    ("Dr. Okafor", "Yes."),
    ("Ana Li", "it is at https://example.org/a, mixed 3:1."),
    ("Speaker 2", "Am I late?"),
]
PLAIN, STARTED, TIMED = "{name}: {words}", "[{start}] {name}: {words}", "{start} --> {end}\n{name}: {words}"
LAYOUTS = {
    "{name}\t{words}": PLAIN,
    "{name} \t\t{words}\t": PLAIN,
    "**{name}:** {words}": PLAIN,
    "**{name}**: {words}": PLAIN,
    "- **{name}:** {words}": PLAIN,
    "{name} {start} {words}": STARTED,
    "{name} ({start}) {words}": STARTED,
    "{name} - {start} - {words}": STARTED,
    "{name}\t{start}\t{words}": STARTED,
    "{start}\t{name}\t{words}": STARTED,
    "[{start}] **{name}:** {words}": STARTED,
    "**{name}** ({start}): {words}": STARTED,
    "{start} - {end} {name}: {words}": TIMED,
    "({start}\u2013{end}) {name}: {words}": TIMED,
    "[{start} --> {end}] {name}: {words}": TIMED,
    "[{start} - {end}] **{name}**: {words}": TIMED,
    "{start} - {end}\t{name}\t{words}": TIMED,
}
TIGHT = {
    "{name}:{words}": PLAIN,
    "**{name}:**{words}": PLAIN,
    "[{start}] {name}:{words}": STARTED,
    "{start} --> {end} {name}:{words}": TIMED,
}


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.txt"):
        (tmp_path / name).write_text(text, "utf-8")
        return read_transcript(tmp_path / name)

    return read


def typed(layout, turns):
    return "".join(
        layout.format(name=name, words=words, start=f"00:{5 * n + 3:02}", end=f"00:{5 * n + 5:02}") + "\n"
        for n, (name, words) in enumerate(turns)
    )


def said(lines):
    return [(line.speaker, line.text) for line in lines]


@pytest.mark.parametrize("title", ["", "Weekly sync\nDate: 5 January\n\n"])
@pytest.mark.parametrize(("layout", "usual"), [*LAYOUTS.items(), *TIGHT.items()])
def test_a_typed_layout_reads_as_the_usual_one(read, layout, usual, title):
    # `Speaker 2:10:30` is a time.
    turns = [(name.replace("2", "B") if layout in TIGHT else name, words) for name, words in TURNS]
    lines = read(title + typed(layout, turns))
    assert said(lines) == turns
    assert lines == read(typed(usual, turns))


def test_a_range_keeps_both_times(read):
    lines = read("00:03 - 00:05 Ana: Hi.\n00:06 - 00:07 Ready?\n00:08 - 1:00:09 Ben: Yes.\n")
    assert [(line.speaker, line.start, line.end, line.timed) for line in lines] == [
        ("Ana", 3, 5, True),
        ("Ana", 6, 7, True),
        ("Ben", 8, 3609, True),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "https://example.org/a\nhttps://example.org/b\nmailto:ana@example.org\n",
        "C:\\Users\\Ana\nC:\\Users\\Ben\n",
        "At 10:30 I left.\nBy 11:00 Ana came.\nAt 11:30 Ben did.\n",
        "Lunch 12:00 sharp.\nMeeting 2:30 tomorrow.\n",
        "Monday 10:30 AM suits me.\nTuesday 11:30 AM does not.\n",
        "Mix 3:1 Sand to lime.\nMix 2:1 Lime to water.\n",
        "Dilute 1:10 in water.\nDilute 1:20 in oil.\n",
        "10:30 - 11:00 suits me.\n11:00 - 11:30 does not.\n",
        "\tWe met.\n\tWe left.\n",
        "We met.\tThen we left.\nWe ate.\tThen we slept.\n",
        "We met.\nNote:Bring it.\nWe left.\n",
        "2**3 is less than 3**2.\n",
    ],
)
def test_prose_names_nobody(read, text):
    lines = read(text)
    assert {line.speaker for line in lines} == {"Unknown"}
    assert " ".join(line.text for line in lines).split() == text.split()


@pytest.mark.parametrize("layout", [PLAIN, "{name}\t{words}", "{name}:{words}", "{name} {start} {words}"])
@pytest.mark.parametrize("wrapped", ["https://example.org", "10:30 - 11:00 today", "At 10:30 I can"])
def test_a_wrapped_line_stays_speech(read, layout, wrapped):
    turns = [("Ana", f"Try\n{wrapped}"), ("Ben", "Fine."), ("Ana", "Good.")]
    assert said(read(typed(layout, turns))) == [("Ana", f"Try {wrapped}"), *turns[1:]]


@pytest.mark.parametrize("slip", ["Ben:Bye.", "Ben\tBye."])
def test_one_turn_may_be_typed_differently(read, slip):
    assert said(read(f"Ana: Hi.\nBen: Hello.\nAna: Bye.\n{slip}\n"))[-1] == ("Ben", "Bye.")


def test_markdown_headings_and_rules_are_not_speech(read):
    lines = read("# Sync: Monday\n\n**Ana:** Hi.\n\n---\n\n## Budget\n\n**Ben:** Fine.\n", "a.md")
    assert said(lines) == [("Ana", "Hi."), ("Ben", "Fine.")]


def test_a_colour_code_does_not_hide_a_bold_name(read):
    text = typed("**{name}:** {words}", TURNS * 3)
    assert said(read("\x1b[32m" + text)) == TURNS * 3
