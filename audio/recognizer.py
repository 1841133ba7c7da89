"""Speech to words with times, guarded against the things that Whisper invents."""

import re
from dataclasses import dataclass
from typing import Any

from ctranslate2 import StorageView
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import merge_punctuations

from .errors import AudioError
from .levels import normalised
from .measures import RATE, Word
from .prompts import NO_PROMPT, Prompt
from .track import Segment
from .whisper import load
from .window import FULL_S

SIGN_OFF = re.compile(r"\W*(thanks?( you)?( for watching)?|you)\W*", re.IGNORECASE)
BEAM_ABOVE_S = 1.5  # on 4 of 71 scraps of speech a beam invented repeats, and greedy search did not
DRAFT_PADDING_S = 1.0
POSITIONS, MOST_BEFORE = 448, 64  # tokens: all that Whisper's decoder holds, and those for earlier words
OPENING_MARKS, CLOSING_MARKS = "\"'“¿¡([{-", "\"'.。,，!！?？:：”)]}、%"  # noqa: RUF001
EARLY_S = 0.06  # the median by which Whisper's alignment precedes AMI's word times


@dataclass(frozen=True)
class Effort:
    """How much CPU to spend on each segment."""

    padding_s: float
    beam: int


# On the AMI openings, 3 s and greedy had 3.4 points more word errors than this, for a sixth less CPU.
# A beam is cheap, as most of a decoding step goes into reading the weights.
FAST = Effort(padding_s=6, beam=3)
ACCURATE = Effort(padding_s=10, beam=5)
FULL_WINDOW = Effort(padding_s=FULL_S, beam=1)


class Recognizer:
    """One Whisper model, shared by any number of threads."""

    def __init__(
        self, model: str, language: str = "en", effort: Effort = FAST, device: str = "auto", workers: int = 1
    ) -> None:
        self._whisper, self._window = load(model, device, workers)
        self.effort = effort
        multilingual = self._whisper.model.is_multilingual
        if language not in self._whisper.supported_languages:
            advice = "give a code such as de or ja" if multilingual else "choose a model without .en"
            raise AudioError(f"{model} does not know the language {language!r}: {advice}")
        self._tokenizer = Tokenizer(self._whisper.hf_tokenizer, multilingual, "transcribe", language)
        # Fast English takes 7 tokens a second. Other scripts take several tokens for a letter.
        self._tokens_per_s = 8 if language == "en" else 24

    def transcribe(self, segment: Segment, prompt: Prompt = NO_PROMPT) -> list[Word]:
        samples = normalised(segment.samples)
        length_s = len(samples) / RATE
        encoded = self._window.encode(samples, length_s + self.effort.padding_s)
        beam = self.effort.beam if length_s > BEAM_ABOVE_S else 1
        tokens, looped = self._decode(encoded, length_s, prompt, beam)
        if looped:
            encoded = self._window.encode(samples)
            tokens, looped = self._decode(encoded, length_s, NO_PROMPT, beam=1)
        return self._timed(without_loop(tokens) if looped else tokens, encoded, segment)

    def draft(self, segment: Segment, prompt: Prompt) -> list[Word]:
        """The same at the least cost, for speech that is still going on. A loop is not worth a second try."""
        length_s = len(segment.samples) / RATE
        encoded = self._window.encode(normalised(segment.samples), length_s + DRAFT_PADDING_S)
        tokens, looped = self._decode(encoded, length_s, prompt, beam=1)
        return self._timed(without_loop(tokens) if looped else tokens, encoded, segment)

    def _decode(
        self, encoded: StorageView, length_s: float, prompt: Prompt, beam: int
    ) -> tuple[list[int], bool]:
        """The text's tokens, and whether they ran on for longer than anyone can speak in the time."""
        tokenizer = self._tokenizer
        before = tokenizer.encode(f" {self.separator.join(prompt.before)}") if prompt.before else []
        terms = f"{', '.join(prompt.terms)}." if prompt.terms else None
        start = self._whisper.get_prompt(tokenizer, before[-MOST_BEFORE:], hotwords=terms)
        limit = min(round(12 + self._tokens_per_s * length_s), POSITIONS // 2, POSITIONS - len(start))
        (result,) = self._whisper.model.generate(
            encoded,
            [start],
            beam_size=beam,
            max_length=max(2 * limit, len(start) + limit),  # CTranslate2 generates at most half of this
            return_scores=True,
            return_no_speech_prob=True,
        )
        generated: list[int] = result.sequences_ids[0]
        if invented(tokenizer.decode(generated), result.scores[0], result.no_speech_prob):
            return [], False
        tokens: list[int] = []
        for token in generated:
            if token < tokenizer.eot:
                tokens.append(token)
            elif (token - tokenizer.timestamp_begin) * 0.02 > length_s and tokens:
                return tokens, False  # whatever follows was placed in the padding
        return tokens, len(generated) >= limit - 1

    def _timed(self, tokens: list[int], encoded: StorageView, segment: Segment) -> list[Word]:
        if not tokens:
            return []
        # It takes and gives a batch, though its hints say otherwise.
        align: Any = self._whisper.find_alignment
        (found,) = align(self._tokenizer, [tokens], encoded, len(segment.samples) // 160)
        merge_punctuations(found, OPENING_MARKS, CLOSING_MARKS)
        words: list[Word] = []
        for piece in found:
            text = piece["word"]
            start, end = (
                round(min(segment.start + piece[t] + EARLY_S, segment.end), 3) for t in ("start", "end")
            )
            if words and text and not text[0].isspace() and self.separator:  # "follow" "-up", "10" ".5"
                words[-1] = words[-1].model_copy(update={"word": words[-1].word + text, "end": end})
            elif any(letter.isalnum() for letter in text):
                words.append(Word(word=text.strip(), start=start, end=end, p=round(piece["probability"], 3)))
        return words

    @property
    def separator(self) -> str:
        """What stands between two words in the language."""
        return "" if self._tokenizer.language_code in {"zh", "ja", "th", "lo", "my", "yue"} else " "


def invented(text: str, log_p: float, no_speech_p: float) -> bool:
    """Whether Whisper has put words to a sound that had none. `log_p` is the mean for a token.

    Its own test is `no_speech_p` over 0.6 with `log_p` under -1, and music gets past that corner. This is a
    line through it. To music it mostly writes a video's last words, so those have to be heard more clearly.
    """
    return log_p - 2 * no_speech_p < (-1.7 if SIGN_OFF.fullmatch(text) else -2.2)


def without_loop(tokens: list[int]) -> list[int]:
    """Cut a phrase that repeats to the end of the tokens down to its first two times."""
    shortest = tokens
    for period in range(1, len(tokens) // 3 + 1):
        start = len(tokens) - period
        while start and tokens[start - 1] == tokens[start - 1 + period]:
            start -= 1
        shortest = min(shortest, tokens[: start + 2 * period], key=len)
    return shortest
