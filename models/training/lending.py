"""Labels for the bare backchannels and fillers, which were left out in labelling the training meetings."""

import re
from collections import Counter, defaultdict

from ..labels import Role
from ..text import tidy
from .dialogues import Dialogue, Line

_SHORT_WORDS = 3


def lend_labels(dialogues: list[Dialogue]) -> None:
    """Give a short line the labels that its words most often have with its act.

    A scrap that nobody else said takes those of the other fillers.
    """
    short = [line for d in dialogues for line in d.lines if len(line.row.text.split()) <= _SHORT_WORDS]
    given = defaultdict[str, Counter[tuple[Role, str | None]]](Counter)
    for line in short:
        for kind in _kinds(line):
            given[kind].update([(line.role, line.certainness)] if line.role else [])
    for line in short:
        if not line.role and (votes := next(filter(None, map(given.get, _kinds(line))), None)):
            [((line.role, line.certainness), _)] = votes.most_common(1)


def _kinds(line: Line) -> list[str]:
    """The closest first."""
    words = re.findall(r"[\w']+|\?", tidy(line.row.text))
    return [f"{line.act} {words}", *(["filler"] if line.act == "filler" else [])]
