"""Labelled talk in one shape, whatever its source, and the split that it belongs to."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from ..labels import ROLES, Act, Role
from ..rows import Row

Split = Literal["train", "dev", "test", "audio"]

ROLE_CODES: dict[str, Role] = dict(zip(("INT", "II", "PI", "E", "SC", "PA", "NE", "X"), ROLES, strict=True))
# Only 8 of 11,500 acts are mixed, too few for a class. They show doubt, so they count as uncertain.
CERTAINNESS_CODES = {"C": "certain", "U": "uncertain", "M": "uncertain", "N": "neutral"}

_HELD_OUT: dict[Split, str] = {
    "dev": "ES2003 ES2011 IS1008 TS3004 TS3006 "
    "Bed003 Bed010 Bmr005 Bmr014 Bmr019 Bmr024 Bmr030 Bro004 Bro011 Bro018 Bro024",
    "test": "ES2004 ES2014 IS1009 TS3003 TS3007 "
    "Bed006 Bed012 Bed016 Bmr001 Bmr010 Bmr022 Bmr028 Bro008 Bro014 Bro021 Bro027",
    "audio": "ES2002a",  # the one long meeting on which the whole pipeline is scored
}


class Opens(IntEnum):
    """What an utterance opens."""

    NOTHING = 0
    SUBTOPIC = 1
    TOPIC = 2


@dataclass
class Line:
    """An utterance and what is known about it. A label is None where nobody gave one."""

    row: Row
    id: str = ""
    tags: tuple[str, ...] = ()  # the corpus's own act tags
    act: Act | None = None
    role: Role | None = None
    certainness: str | None = None
    reference: bool = False  # its role is from `roles.tsv`, which sets the standard
    opens: Opens | None = None
    pause_s: float = 0  # silences between its words
    filled_s: float = 0  # "uh" and "um"


@dataclass
class Dialogue:
    """A meeting or a lesson, in order of speech."""

    name: str
    source: Literal["ami", "icsi", "written"]
    split: Split
    lines: list[Line]

    @property
    def has_topics(self) -> bool:
        return self.lines[0].opens is not None

    def boundaries(self) -> list[int]:
        """Each line's place in `BOUNDARIES`, for breaks of any level."""
        opens = [bool(line.opens) for line in self.lines]
        return [2 if this else int(last) for last, this in zip([False, *opens], opens, strict=False)]

    def breaks(self) -> list[int]:
        """The lines that open a top-level topic."""
        return [at for at, line in enumerate(self.lines) if line.opens is Opens.TOPIC]


def split_of(meeting: str) -> Split:
    """The split of an AMI or ICSI meeting. AMI's are held out by team, four meetings at a time."""
    for split, names in _HELD_OUT.items():
        if meeting.startswith(tuple(names.split())):
            return split
    return "train"
