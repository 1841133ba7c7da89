"""Rewriting the ways people type `Name: words` into those that the layouts read."""

import re
from collections import Counter

from .files import tidy
from .names import could_be_name, is_capitalised, speaker_names

_CLOCK = r"\d{1,4}(?::\d\d){1,2}(?:[.,]\d{1,9})?"  # stricter than `CLOCK`: 3:1 is a ratio
_TIMES = rf"(?P<times>[(\[]?{_CLOCK}[\d\s:.,>\u2013\u2014-]{{0,30}}[)\]]?\s|)"
_NAME = r"(?P<speaker>[^\W\d][^:\t]{0,59}?)"
_BOLD = re.compile(r"^([\W\d]{0,40}?)(?<!\d)\*\*([^\s*][^*]{0,80})(?<!\s)\*\*")
# A tab, or a bare colon that is not part of a time, a ratio, a URL, a path or a smiley.
_TIGHT = re.compile(rf"{_TIMES}{_NAME}(?:\t|(?!(?<=\d):\d):(?![\s/\\:)]))(?P<text>.+)")
_TIME_AFTER = re.compile(
    rf"{_NAME}(?: -)?\s[(\[]?(?P<start>{_CLOCK})[)\]]?\s(?:- )?(?![AP]M\b|[ap]\.?m\b)(?P<text>.+)"
)
_RANGE = re.compile(
    rf"[(\[]?(?P<start>{_CLOCK}) ?(?:-{{1,2}}>?|[\u2013\u2014]) ?(?P<end>{_CLOCK})[)\]]?:?\s(?:- )?"
    rf"(?P<said>(?:{_NAME}:\s)?(?P<text>.+))"
)
_BEFORE_A_TIME = {"about", "after", "around", "at", "before", "by", "from", "since", "till", "to", "until"}


def retyped(source: list[str]) -> list[str]:
    """The same lines, with each turn as `Name: words` after any times."""
    tabbed = ["\t".join(filter(None, map(tidy, line.split("\t")))) for line in source]
    lines = [_BOLD.sub(r"\1\2", line) for line in tabbed]
    if _is_the_layout(found := _matches(_TIME_AFTER, lines), lines):
        lines = _rewritten(lines, found, _names(found), r"[\g<start>] \g<speaker>: \g<text>")
    else:
        found = _matches(_TIGHT, lines)
        # In any other layout, only someone who speaks elsewhere can have had their space left out.
        names = _names(found) if _is_the_layout(found, lines) else speaker_names([*filter(None, lines)])
        lines = _rewritten(lines, found, names, r"\g<times>\g<speaker>: \g<text>")
    if _is_the_layout(found := _matches(_RANGE, lines), lines):
        for at, match in found.items():
            lines[at] = match.expand(r"[\g<start> --> \g<end>] \g<said>")
    # Other lines keep their spacing, by which Otter's headings are told from speech.
    return [raw if new == old else new for raw, old, new in zip(source, tabbed, lines, strict=True)]


def _matches(pattern: re.Pattern[str], lines: list[str]) -> dict[int, re.Match[str]]:
    return {at: match for at, line in enumerate(lines) if (match := pattern.fullmatch(line))}


def _rewritten(lines: list[str], found: dict[int, re.Match[str]], names: set[str], form: str) -> list[str]:
    turns = {at: match.expand(form) for at, match in found.items() if match["speaker"] in names}
    return [turns.get(at, line) for at, line in enumerate(lines)]


def _names(found: dict[int, re.Match[str]]) -> set[str]:
    texts = [f"{match['speaker']}: {match['text']}" for match in found.values() if _is_named(match)]
    return speaker_names(texts)


def _is_named(match: re.Match[str]) -> bool:
    name = match["speaker"]
    return bool(name) and could_be_name(name) and name.split()[-1].lower() not in _BEFORE_A_TIME


def _is_the_layout(found: dict[int, re.Match[str]], lines: list[str]) -> bool:
    """Whether these lines are the file's turns, and not prose that happens to look like them."""
    named = [match for match in found.values() if _is_named(match) and re.search(r"[^\W\d]", match["text"])]
    recurring = {name for name, count in Counter(match["speaker"] for match in named).items() if count > 1}
    turns = sum(
        (is_capitalised(match["speaker"]) and not match["text"][0].islower())
        or (match["speaker"] in recurring and len(recurring) > 1)
        for match in named
    )
    # Every other layout has a colon in each turn, after the name or in the time.
    rivals = sum(":" in line for at, line in enumerate(lines) if at not in found)
    filled = sum(bool(line) for line in lines)
    return turns > rivals and turns > (0.1 if recurring else 0.5) * filled
