"""The wire format of the audio topic: a value and text headers, which any Kafka client can write."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from ..errors import TenorError
from ..inputs import SoundInput, first_problem
from ..server.engine import Act, Audio, Finish, Flush, Input, Join, Say
from ..settings import MeetingOptions

VERSION = 1
"""Of everything that Tenor puts on Kafka."""

Headers = list[tuple[str, bytes]]

_LINE, _ACTION = TypeAdapter(Say), TypeAdapter(Act)


class NewerFormatError(TenorError):
    """A later release of Tenor wrote this."""


def check_version(version: int) -> None:
    if version > VERSION:
        raise NewerFormatError(
            f"format version {version} is newer than this release reads ({VERSION}): upgrade"
        )


class Record(BaseModel, frozen=True):
    """One record of the audio topic. Every field but `content` is the header of its name."""

    version: int = VERSION
    type: Literal["audio", "line", "action"] = "audio"
    rate: int = 16000
    speaker: str | None = None
    position: int | None = Field(default=None, ge=0, lt=2**63)
    serial: int | None = Field(default=None, ge=0)  # does for lines, actions and marks what position does
    mark: Literal["flush", "finish", "join"] | None = None
    reason: str = Field(default="finished", max_length=100)
    after: int | None = None  # the record counts only if the meeting's previous one has this offset
    receipt: bool = False  # asks for an answer on the progress topic
    options: MeetingOptions | None = None
    content: bytes | Say | Act = Field(default=b"", exclude=True)

    @classmethod
    def of(cls, item: Input, **headers: Any) -> Self:
        match item:
            case Audio():
                return cls(content=item.pcm, rate=item.sample_rate, speaker=item.speaker, **headers)
            case Say():
                return cls(content=item, type="line", speaker=item.speaker, **headers)
            case Act():
                return cls(content=item, type="action", speaker=item.speaker, **headers)
            case Join():
                return cls(mark="join", rate=item.sample_rate, speaker=item.speaker, **headers)
            case Flush():
                return cls(mark="flush", speaker=item.speaker, **headers)
            case Finish():
                return cls(mark="finish", reason=item.reason, **headers)

    @classmethod
    def decode(cls, value: bytes | None, headers: Iterable[tuple[str, bytes | None]]) -> Self:
        """Read a record, or raise TenorError with the reason. Unknown headers are ignored."""
        try:
            fields: dict[str, Any] = {
                name: raw.decode() for name, raw in headers if raw and name in cls.model_fields
            }
            check_version(int(fields.get("version", VERSION)))
            if "options" in fields:
                fields["options"] = MeetingOptions.model_validate_json(fields["options"])
            fields["content"] = value = value or b""
            if parser := {"line": _LINE, "action": _ACTION}.get(fields.get("type", "")):
                fields["content"] = content = parser.validate_json(value)
                fields["speaker"] = content.speaker
            elif len(value) % 2:
                raise TenorError(f"{len(value)} bytes are not whole 16-bit samples")
            record = cls.model_validate(fields)
            SoundInput(speaker=record.speaker, sample_rate=record.rate)
            return record
        except ValidationError as error:
            raise TenorError(first_problem(error)) from error
        except TenorError:
            raise
        except ValueError as error:
            raise TenorError(f"a header cannot be read: {error}") from error

    @property
    def value(self) -> bytes:
        match self.content:
            case Say():
                return _LINE.dump_json(self.content)
            case Act():
                return _ACTION.dump_json(self.content)
            case _:
                return self.content

    @property
    def headers(self) -> Headers:
        fields = {"version": VERSION} | self.model_dump(exclude_defaults=True, exclude={"options"})
        if self.options:
            fields["options"] = self.options.model_dump_json(exclude_defaults=True)
        return [(name, b"true" if field is True else str(field).encode()) for name, field in fields.items()]

    @property
    def samples(self) -> int:
        return len(self.content) // 2 if isinstance(self.content, bytes) else 0

    def sounds(self) -> Iterator[Audio]:
        """Its audio, a second at a time, so that a long record does not keep a thread from other meetings."""
        if isinstance(self.content, bytes):
            for start in range(0, len(self.content), 2 * self.rate):
                position = None if self.position is None else self.position + start // 2
                yield Audio(self.speaker, self.rate, self.content[start : start + 2 * self.rate], position)

    def others(self) -> Iterator[Input]:
        """Its line or action, and then its mark."""
        if not isinstance(self.content, bytes):
            yield self.content
        if self.mark == "flush":
            yield Flush(self.speaker)
        elif self.mark == "finish":
            yield Finish(self.reason)
        elif self.mark == "join":
            yield Join(self.speaker, self.rate)
