"""Writing a Praat TextGrid: a tier of topics, and tiers of text, words and labels for each speaker."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from praatio.data_classes.interval_tier import IntervalTier
from praatio.data_classes.textgrid import Textgrid
from praatio.utilities.constants import Interval

from ..events import Chapter, Utterance

SHORTEST_S = 0.001


def textgrid(utterances: list[Utterance], chapters: list[Chapter], duration_s: float) -> str:
    """The grid in Praat's long text format."""
    tiers = {"topics": _intervals((c.start, c.end, c.title) for c in chapters)}
    for speaker in dict.fromkeys(utterance.speaker for utterance in utterances):
        own = [utterance for utterance in utterances if utterance.speaker == speaker]
        tiers[f"{speaker} - text"] = _intervals((u.start, u.end, u.text) for u in own)
        tiers[f"{speaker} - words"] = _intervals((w.start, w.end, w.word) for u in own for w in u.words)
        for name in ("role", "act", "certainness"):
            spans = [(u.start, u.end, label.label) for u in own if (label := getattr(u, name))]
            tiers[f"{speaker} - {name}"] = _intervals(spans)
        for name in dict.fromkeys(name for u in own for name in u.labels):
            spans = [(u.start, u.end, u.labels[name].label) for u in own if name in u.labels]
            tiers[f"{speaker} - labels.{name}"] = _intervals(spans)

    end = max([duration_s, SHORTEST_S, *(tier[-1].end for tier in tiers.values() if tier)])
    grid = Textgrid(0, end)
    for name, intervals in tiers.items():
        if intervals or name == "topics":
            grid.addTier(IntervalTier(name, intervals, 0, end))
    with TemporaryDirectory() as folder:  # praatio writes only to files
        path = Path(folder, "meeting.TextGrid")
        grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
        return path.read_text(encoding="utf-8")


def _intervals(spans: Iterable[tuple[float, float, str]]) -> list[Interval]:
    """Praat allows neither overlap nor zero length in a tier, so a span ends where the next one starts."""
    ordered = sorted(spans, key=lambda span: span[0])
    intervals: list[Interval] = []
    for at, (start, end, text) in enumerate(ordered):
        start = max(start, intervals[-1].end if intervals else 0)
        end = min(end, ordered[at + 1][0]) if at + 1 < len(ordered) else end
        intervals.append(Interval(round(start, 3), round(max(end, round(start, 3) + SHORTEST_S), 3), text))
    return intervals
