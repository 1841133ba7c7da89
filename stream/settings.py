"""What a user can set about the analysis itself. Each shell has its own settings besides."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

LONGEST_VOCABULARY = 600  # characters, which come to about the 223 tokens of Whisper's prompt


class Settings(BaseSettings):
    """Each is also read from the environment, as `TENOR_MODEL` and so on."""

    model_config = SettingsConfigDict(env_prefix="TENOR_", frozen=True)

    model: str | None = Field(default=None, description="A Whisper size, hub id or folder.")
    language: str = Field(default="en", description="The spoken language's code.")
    accurate: bool = Field(default=False, description="Spend more CPU on fewer word errors.")
    device: Literal["auto", "cpu", "cuda"] = "auto"
    voice_model: str | None = Field(default=None, description="A voice encoder's hub id or folder.")
    heads: list[Path] = Field(default=[], description="Extra heads: folders, or names of shipped heads.")
    turn_pause_s: float = Field(default=0.6, ge=0.1, le=10, description="The silence that ends a turn.")
    topic_sensitivity: float = Field(default=0.5, ge=0, le=1, description="Higher gives more topics.")


class MeetingOptions(BaseModel, frozen=True, extra="forbid"):
    """What may differ between meetings that share one set of models."""

    diarize: bool = Field(default=True, description="Tell voices apart on a track that has no name.")
    speakers: int | None = Field(default=None, ge=1, le=32, description="How many voices to expect there.")
    vocabulary: list[str] = Field(default=[], description="Names and jargon to expect.")
    endpoint_s: float = Field(default=0.45, ge=0.1, le=5, description="The silence that makes speech final.")

    @field_validator("vocabulary")
    @classmethod
    def _fits_the_prompt(cls, terms: list[str]) -> list[str]:
        terms = list(dict.fromkeys(filter(None, map(str.strip, terms))))
        if len(", ".join(terms)) > LONGEST_VOCABULARY:
            raise ValueError(f"Whisper can take in {LONGEST_VOCABULARY} characters: keep the rarest terms")
        return terms
