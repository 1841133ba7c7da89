"""Events in the terminal: a readable transcript, or JSON Lines."""

import os
import re
import sys
from collections.abc import Generator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column, Table
from rich.text import Text

from ..errors import TenorError
from ..events import Caption, Event, Gap, Summary, Topic, Utterance

COLOURS = ("cyan", "magenta", "green", "blue", "yellow", "red")
CERTAINNESS = {"uncertain": Text("? uncertain", "yellow"), "certain": Text("! certain", "green")}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit without a word


def _plain(text: str, style: str = "") -> Text:
    """Users' text, with nothing left in it that a terminal would obey."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text), style)


def _clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes:02}:{second:02}"


class View:
    """Call it with each event. Below the transcript stands a progress bar or the latest caption."""

    def __init__(self, as_json: bool, total_s: float | None) -> None:
        self._as_json = as_json
        self._out = _Console(highlight=False)
        self._colours: dict[str, str] = {}
        errors = Console(stderr=True)
        bar = [BarColumn(), TaskProgressColumn(), TimeRemainingColumn()] if total_s else []
        # On one terminal both must go through one console, which then keeps the bar under the text.
        self.status = Progress(
            TextColumn("{task.description}", style="dim", markup=False),
            *bar,
            console=self._out if errors.is_terminal and self._out.is_terminal else errors,
            disable=not errors.is_terminal,
            transient=True,
            redirect_stdout=self._out.is_terminal,
            refresh_per_second=5,
        )
        self._task = self.status.add_task("", total=total_s)

    def reached(self, time: float) -> None:
        self.status.update(self._task, completed=time, description=_clock(time))

    def __call__(self, event: Event) -> None:
        if self._as_json:
            if not isinstance(event, Caption):
                print(event.model_dump_json(ensure_ascii=True), flush=True)
            return
        match event:
            case Caption():
                tail = _plain(f"{event.speaker}: {event.text}").plain[2 - self._out.width :]
                self.status.update(self._task, description=tail)
            case Utterance():
                self.status.update(self._task, description="")
                self._utterance(event)
            case Topic():
                self._out.rule(_plain(f"{event.title} (from {_clock(event.start)})", "bold"), style="dim")
            case Gap():
                lost_s = event.end - event.start
                self._out.print(f"{_clock(event.start)}  {lost_s:.1f} s were lost", style="red")
            case Summary():
                self._summary(event)
            case _:
                pass

    def _speaker(self, name: str) -> Text:
        colour = self._colours.setdefault(name, COLOURS[len(self._colours) % len(COLOURS)])
        return _plain(name, f"bold {colour}")

    def _utterance(self, utterance: Utterance) -> None:
        marks = [Text(utterance.role.label.replace("_", " "), "dim")] if utterance.role else []
        if utterance.certainness and utterance.certainness.label in CERTAINNESS:
            marks.append(CERTAINNESS[utterance.certainness.label])
        marks += [_plain(f"{head}: {label.label}", "dim") for head, label in utterance.labels.items()]
        time = _clock(utterance.start)
        speaker, text = self._speaker(utterance.speaker), _plain(utterance.text)
        if self._out.is_terminal:
            row = Table.grid(Column(), Column(width=14), Column(ratio=1, overflow="fold"), Column(width=16))
            row.expand, row.padding = True, (0, 1)
            row.add_row(Text(time, "dim"), speaker, text, Text("\n").join(marks))
            self._out.print(row)
        else:  # one line each, for grep
            self._out.print(time, speaker, text, *marks, soft_wrap=True, sep="  ")

    def _summary(self, summary: Summary) -> None:
        if not summary.speakers:
            self._out.print("No speech was heard.")
            return
        speakers = Table("Speaker", "Talk", "Turns", "Doubtful", "Mostly", box=None, pad_edge=False)
        for name, profile in summary.speakers.items():
            roles = sorted(profile.roles, key=profile.roles.__getitem__, reverse=True)[:2]
            doubtful = str(profile.certainness.get("uncertain", 0)) if profile.certainness else ""
            mostly = ", ".join(roles).replace("_", " ")
            talk = _clock(profile.talk_s)
            speakers.add_row(self._speaker(name), talk, str(profile.turns), doubtful, mostly)
        topics = Table("From", "Topic", box=None, pad_edge=False)
        for chapter in summary.topics:
            topics.add_row(_clock(chapter.start), _plain(chapter.title))
        self._out.print("", speakers, "", topics)


@contextmanager
def printer(as_json: bool, total_s: float | None = None) -> Generator[View]:
    """A view on stdout, with a progress bar on stderr if the length is known."""
    if not sys.stdout:
        raise TenorError("stdout is closed")
    view = View(as_json, total_s)
    try:
        with view.status:
            yield view
    except BrokenPipeError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again as it exits
        raise TenorError("stdout was closed before the meeting ended") from error
