"""Telling a speaker's name from speech, where a layout does not mark it."""

import re
from collections import Counter

from ..sentences import ends_sentence

PREFIX = re.compile(r"(?:>> ?|- )?(?P<speaker>[^:?!]{1,60}?) ?(?::(?: |$)|\uff1a)(?P<text>.*)")
_PARTICLES = {"al", "bin", "da", "de", "del", "der", "di", "la", "le", "van", "von"}
_FRONT_MATTER = {"attendees", "date", "duration", "participants", "speakers", "title"}


def is_short(name: str) -> bool:
    return len(name.split()) <= 8 and not name.endswith(("?", "!", ","))


def is_capitalised(name: str) -> bool:
    return not any(word[0].islower() and word not in _PARTICLES for word in name.split())


def could_be_name(line: str) -> bool:
    """Whether a whole line is short, and has none of the punctuation of speech."""
    return line[:1].isalpha() and is_short(line) and not (":" in line or ends_sentence(line, None))


def speaker_names(texts: list[str]) -> set[str]:
    """Which of the `Something:` that open these texts are speakers, and not words such as `Next item:`."""
    matches = [PREFIX.fullmatch(text) for text in texts]
    found = [
        match
        for match in matches
        if match and is_short(match["speaker"]) and match["speaker"].lower() not in _FRONT_MATTER
    ]
    if not any(matches[:3]) and len(found) < 0.1 * len(texts):
        return set()
    counts = Counter(match["speaker"] for match in found)
    is_the_rule = len(found) >= 0.8 * len(texts)
    return {
        name
        for name, text in (match.groups() for match in found)
        if is_the_rule + (counts[name] > 1) + is_capitalised(name) + (not text[:1].islower()) >= 2
    }


def split_name(text: str, names: set[str]) -> tuple[str | None, str]:
    match = PREFIX.fullmatch(text)
    return (match["speaker"], match["text"]) if match and match["speaker"] in names else (None, text)
