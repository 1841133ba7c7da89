"""The seam between the server and whatever analyses its meetings: this process, or workers behind Kafka.

Inputs go in through an `Engine`. What comes of them is put in the server's `Log`.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from ...models import labels
from ..errors import MeetingFinishedError
from ..events import StoredEvent
from ..settings import MeetingOptions

if TYPE_CHECKING:
    from ..meeting import Meeting


@dataclass(frozen=True)
class Join:
    """A connection opened on this track."""

    speaker: str | None
    sample_rate: int


@dataclass(frozen=True)
class Audio:
    """At most a second of mono 16-bit little-endian sound, in whole samples."""

    speaker: str | None
    sample_rate: int
    pcm: bytes
    position: int | None = None  # the count of the track's earlier samples


@dataclass(frozen=True)
class Say:
    speaker: str
    text: str
    start: float | None = None
    end: float | None = None
    act: labels.Act | None = None
    timed: bool = True


@dataclass(frozen=True)
class Act:
    """The caller's system took an action, which heads that predict the next one want to know."""

    speaker: str
    action: str


@dataclass(frozen=True)
class Flush:
    speaker: str | None


@dataclass(frozen=True)
class Finish:
    reason: str


Input = Join | Audio | Say | Act | Flush | Finish


def apply(meeting: "Meeting", item: Input) -> list[StoredEvent]:
    match item:
        case Audio():
            return meeting.feed(item.pcm, item.sample_rate, item.speaker, item.position)
        case Join():
            return meeting.join(item.speaker, item.sample_rate)
        case Say():
            return meeting.say(item.text, item.speaker, item.start, item.end, item.act, item.timed)
        case Act():
            meeting.act(item.action, item.speaker)
            return []
        case Flush():
            return meeting.flush(item.speaker)
        case Finish():
            return meeting.finish(item.reason)


@dataclass(frozen=True)
class Progress:
    """How far a track has been analysed, in the meeting's time."""

    track: str | None
    now_s: float
    speaking_since: float | None


def progress_of(meeting: "Meeting") -> list[Progress]:
    return [Progress(name, track.now_s, track.speaking_since) for name, track in meeting.tracks.items()]


def ended(meeting: str) -> MeetingFinishedError:
    return MeetingFinishedError(f"meeting {meeting} has ended")


class Engine(Protocol):
    async def open(self, meeting: str, options: MeetingOptions) -> None:
        """Be ready for the meeting's input, or raise BusyError. Each new client calls it."""
        ...

    async def send(self, meeting: str, item: Input) -> None:
        """Take an input, in order. Wait only as back-pressure."""
        ...

    async def settle(self, meeting: str) -> float:
        """Wait until the events of all that was sent are in the log, and give the meeting's time."""
        ...

    async def forget(self, meeting: str) -> None:
        """Drop what is held for a meeting that has finished or was deleted."""
        ...
