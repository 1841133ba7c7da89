"""Deepgram's live protocol: what a client asks for in its address, and the messages it expects back."""

import hashlib
import re
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from statistics import fmean
from typing import Any, Literal, Self

from pydantic import BaseModel, Field
from starlette.datastructures import QueryParams

from ...audio.measures import Word
from ..errors import TenorError
from ..events import Caption, StoredEvent, Utterance
from ..inputs import Name
from ..settings import MeetingOptions
from .engine import Progress

Json = dict[str, Any]

MAX_CHANNELS = 20
_MODEL = {"name": "tenor", "version": version("tenor"), "arch": "whisper"}
_MODEL_UUID = str(uuid.uuid5(uuid.NAMESPACE_OID, f"tenor {_MODEL['version']}"))


class Request(BaseModel, frozen=True):
    """The parameters that Tenor acts on. Clients send many more, which are ignored."""

    meeting: str | None = None
    speaker: list[Name] = []
    encoding: Literal["linear16", "linear32", "mulaw", "alaw", "flac", "opus", "ogg-opus"] | None = None
    sample_rate: int = Field(default=16_000, ge=4000, le=384_000)
    channels: int = Field(default=1, ge=1, le=MAX_CHANNELS)
    multichannel: bool = False
    language: str | None = None
    interim_results: bool = False
    vad_events: bool = False
    utterance_end_ms: int | None = Field(default=None, ge=0)
    endpointing: int | bool = True
    diarize: bool | None = None
    diarize_model: str | None = None
    speakers: int | None = None
    keyterm: list[str] = []
    keywords: list[str] = []
    redact: list[str] = []

    @classmethod
    def read(cls, query: QueryParams, language: str) -> Self:
        """`language` is the one that the server's model is set to."""
        given = {
            name: values if isinstance(field.default, list) else values[-1]
            for name, field in cls.model_fields.items()
            if (values := [value for value in query.getlist(name) if value.strip()])
        }
        request = cls.model_validate(given)
        # To ignore either of these would give the client something other than it believes it has.
        if (request.language or "multi").lower().partition("-")[0] not in (language, "multi"):
            raise TenorError(f"language: this server transcribes '{language}'; start one with --language")
        if {value.lower() for value in request.redact} - {"false"}:
            raise TenorError("redact: Tenor does not redact")
        return request

    @property
    def options(self) -> MeetingOptions:
        boosted = [re.sub(r":-?[\d.]+$", "", term) for term in self.keywords if ":-" not in term]
        options = MeetingOptions(
            diarize=self.diarize is not False, speakers=self.speakers, vocabulary=self.keyterm + boosted
        )
        if self.endpointing is True:
            return options
        endpoint_s = 5 if self.endpointing is False else min(max(self.endpointing / 1000, 0.1), 5)
        return options.model_copy(update={"endpoint_s": endpoint_s})

    def tracks(self, channels: int) -> list[str | None]:
        """The tracks that sound with so many channels feeds."""
        count = channels if self.multichannel else 1
        if count > MAX_CHANNELS:
            raise TenorError(f"multichannel takes at most {MAX_CHANNELS} channels, not {count}")
        if not self.speaker:
            return [f"Channel {n + 1}" for n in range(count)] if count > 1 else [None]
        if not len(self.speaker) == len(set(self.speaker)) == count:
            raise TenorError(f"speaker: give one name for each track ({count}), all different, or none")
        return list(self.speaker)


def error_message(variant: str, description: str) -> Json:
    return {"type": "Error", "variant": variant, "description": description}


@dataclass
class _Channel:
    index: int
    speaking: bool = False
    announced: bool = False  # SpeechStarted was sent for the present speech
    last_word_s: float | None = None  # while an UtteranceEnd is owed
    final_s: float = 0


class Replies:
    """Turns a meeting's updates into one connection's messages. Times count from the connection's start."""

    def __init__(self, request: Request, meeting: str) -> None:
        self.request_id = str(uuid.uuid4())
        self.heard_s = 0.0
        self.digest = hashlib.sha256()  # of the bytes that came
        self.finalizing = False
        self._request, self._meeting = request, meeting
        self._created = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self._channels: dict[str | None, _Channel] = {}
        self._origin_s = 0.0
        self._answered: set[int] = set()

    def begin(self, tracks: list[str | None], origin_s: float) -> None:
        self._channels = {track: _Channel(index) for index, track in enumerate(tracks)}
        self._origin_s = origin_s

    def progress(self, progress: Progress) -> list[Json]:
        if not (channel := self._channels.get(progress.track)):
            return []
        was_speaking, channel.speaking = channel.speaking, progress.speaking_since is not None
        if progress.speaking_since is not None:
            return self._speech_started(channel, progress.speaking_since)
        if was_speaking:  # the words that just ended are still to come
            channel.announced = False
            return []
        return self._utterance_end(channel, self._time(progress.now_s))

    def caption(self, caption: Caption) -> list[Json]:
        if not (channel := self._channels.get(caption.track)):
            return []
        messages = self._speech_started(channel, caption.start) if caption.text else []
        if not self._request.interim_results:
            return messages
        start, end = self._time(caption.start), self._time(caption.end)
        result = self._result(channel, start, end, caption.text, caption.words, caption.speaker)
        # A preview that came to nothing is closed by an empty final result.
        return [*messages, result | {"is_final": not caption.text}]

    def events(self, events: list[StoredEvent]) -> list[Json]:
        messages: list[Json] = []
        for track, channel in self._channels.items():
            spoken = [e for e in events if isinstance(e, Utterance) and e.words and e.track == track]
            for utterance in spoken:
                start, end, last = self._time(utterance.start), self._time(utterance.end), spoken[-1]
                if utterance is spoken[0] and not channel.speaking:
                    messages += self._utterance_end(channel, start)
                result = self._result(channel, start, end, utterance.text, utterance.words, utterance.speaker)
                result["is_final"] = True
                result["speech_final"] = utterance is last and not channel.speaking
                result["from_finalize"] = utterance is last and self.finalizing
                messages.append(result | {"analysis": utterance.model_dump(mode="json")})
                channel.final_s = channel.last_word_s = end
            if spoken:
                channel.announced = channel.speaking
                self._answered |= {channel.index} if self.finalizing else set()
        return messages

    def finalized(self) -> list[Json]:
        """Empty results for the channels that had nothing to say, since clients wait for an answer."""
        silent = [channel for channel in self._channels.values() if channel.index not in self._answered]
        self.finalizing, self._answered = False, set()
        flags = {"is_final": True, "from_finalize": True}
        return [self._result(c, c.final_s, self.heard_s, "", [], "") | flags for c in silent]

    def fell_silent(self) -> list[Json]:
        """The sound has stopped coming, so every gap counts as long enough."""
        return [m for channel in self._channels.values() for m in self._utterance_end(channel, float("inf"))]

    def metadata(self) -> Json:
        return {
            "type": "Metadata",
            "transaction_key": "deprecated",
            "request_id": self.request_id,
            "sha256": self.digest.hexdigest(),
            "created": self._created,
            "duration": round(self.heard_s, 3),
            "channels": len(self._channels),
            "meeting": self._meeting,
        }

    def not_configured(self) -> Json:
        return {
            "type": "ConfigureFailure",
            "request_id": self.request_id,
            "code": "CONFIGURE_KEYTERMS_NOT_SUPPORTED",
            "description": "a meeting keeps the settings that it began with; give keyterm= in the address",
        }

    def _time(self, meeting_s: float) -> float:
        return round(max(meeting_s - self._origin_s, 0), 3)

    def _place(self, channel: _Channel) -> list[int]:
        return [channel.index, len(self._channels)]

    def _speech_started(self, channel: _Channel, at_s: float) -> list[Json]:
        if channel.announced or not self._request.vad_events:
            return []
        channel.announced = True
        return [{"type": "SpeechStarted", "channel": self._place(channel), "timestamp": self._time(at_s)}]

    def _utterance_end(self, channel: _Channel, now_s: float) -> list[Json]:
        gap_ms, last_s = self._request.utterance_end_ms, channel.last_word_s
        if gap_ms is None or last_s is None or now_s < last_s + gap_ms / 1000:
            return []
        channel.last_word_s = None
        return [{"type": "UtteranceEnd", "channel": self._place(channel), "last_word_end": last_s}]

    def _result(
        self, channel: _Channel, start: float, end: float, text: str, words: list[Word], speaker: str
    ) -> Json:
        voice: Json = {}
        if self._request.diarize or self._request.diarize_model:
            numbered = re.fullmatch(r"Speaker ([1-9]\d?)", speaker)
            voice = {"speaker": int(numbered[1]) - 1 if numbered else channel.index}
        alternative = {
            "transcript": text,
            "confidence": round(fmean(word.p for word in words), 3) if words else 0.0,
            "words": [
                {
                    "word": re.sub(r"^\W+|\W+$", "", word.word).lower(),
                    "punctuated_word": word.word,
                    "start": self._time(word.start),
                    "end": self._time(word.end),
                    "confidence": word.p,
                    **voice,
                }
                for word in words
            ],
        }
        return {
            "type": "Results",
            "channel_index": self._place(channel),
            "start": start,
            "duration": round(max(end - start, 0), 3),
            "is_final": False,
            "speech_final": False,
            "from_finalize": False,
            "channel": {"alternatives": [alternative]},
            "metadata": {
                "request_id": self.request_id,
                "model_info": _MODEL,
                "model_uuid": _MODEL_UUID,
                "extra": {"meeting": self._meeting},
            },
        }
