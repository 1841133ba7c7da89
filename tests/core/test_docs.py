import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import get_args

import pytest

from tenor.audio.measures import Prosody
from tenor.stream import MeetingOptions, Settings, cli
from tenor.stream.events import Event, Profile

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples_run(page, capsys):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    exec("\n".join(blocks), {})
    assert capsys.readouterr().out


def test_the_example_on_formats_turns_a_transcript_into_subtitles(tmp_path, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "formats.md").read_text(), re.DOTALL)
    shutil.copy(ROOT / "tests" / "formats" / "transcripts" / "zoom.vtt", tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert "Renée Okafor: Okay." in Path("sync.srt").read_text("utf-8")


def test_the_shell_examples_use_commands_and_options_that_exist(monkeypatch):
    blocks = re.findall(r"```sh\n(.*?)```", "".join(page.read_text() for page in PAGES), re.DOTALL)
    commands = re.findall(r"(?<!\S)tenor .*", "".join(blocks))
    assert len(commands) > 30
    for command in commands:
        # The whole line is parsed before --help takes effect.
        monkeypatch.setattr(sys, "argv", [*shlex.split(command, comments=True), "--help"])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        assert stop.value.code == 0, command


@pytest.mark.parametrize(
    ("page", "classes"),
    [
        ("events.md", [*get_args(get_args(Event)[0]), Prosody, Profile]),
        ("python.md", [Settings, MeetingOptions]),
    ],
)
def test_every_field_is_documented(page, classes):
    text = (ROOT / "docs" / page).read_text()
    assert [name for kind in classes for name in kind.model_fields if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
