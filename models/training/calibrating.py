"""Fit the heads' scalings and the break decision on unseen meetings."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.metrics import f1_score

from ..calibration import Calibration, Regression, Scaling, VoiceModel
from ..discourse import cues_of
from ..encoder import Reading
from ..topics import Candidate, Evidence, TopicMemory, break_probability
from ..voice import Pacing
from .dialogues import Dialogue
from .fitting import settled
from .metrics import Break
from .regression import fit_regression
from .sequences import Sequences
from .targets import UNKNOWN

Outputs = dict[str, NDArray[np.float32]]
Timeline = list[tuple[float, Candidate]]
"""Each time at which a candidate was ready to be judged."""

# In fitting, a candidate this close to a true break counts as one. Written talk marks its breaks exactly.
_NEAR_S, _WRITTEN_NEAR_S = 20.0, 5.0
_RARE = 0.15  # a class's share of the labels
_WRITTEN_WEIGHT = 10  # there is little of it, and it is the only talk with short, plainly announced topics


def calibrate(
    outputs: Outputs, dev: Sequences, read: Callable[[str], Reading], voice: VoiceModel
) -> Calibration:
    heads = {head: _scaling(head, outputs, dev) for head in ("role", "act", "certainness", "boundary")}
    timelines = list(timelines_of(outputs, dev, read))
    breaks = _fit_breaks(timelines)
    options = [
        Calibration(heads=heads, voice=voice, breaks=breaks, break_threshold=round(float(threshold), 2))
        for threshold in np.arange(0.2, 0.7, 0.05)
    ]
    corpora = [(dialogue, timeline) for dialogue, timeline in timelines if dialogue.source != "written"]
    marked = sum(len(dialogue.breaks()) for dialogue, _ in corpora)
    # F1 and Pk are nearly flat over the thresholds, so it announces as many topics as people marked.
    return min(options, key=lambda o: abs(sum(len(announced(*pair, o)) for pair in corpora) - marked))


def timelines_of(
    outputs: Outputs, data: Sequences, read: Callable[[str], Reading]
) -> Iterator[tuple[Dialogue, Timeline]]:
    """Candidates do not depend on earlier decisions, so one pass serves for every threshold."""
    for dialogue, span in data.spans():
        if not dialogue.has_topics:
            continue
        memory, pacing, timeline = TopicMemory(), Pacing(), Timeline()
        for index, (line, at) in enumerate(zip(dialogue.lines, span, strict=True)):
            cues = cues_of({head: logits[at] for head, logits in outputs.items()})
            memory.add(index, line.row, pacing.gap_s(line.row), read(line.row.text).meaning, cues)
            pacing.delivery(line.row)
            if candidate := memory.candidate(wait=at < span[-1]):
                timeline.append((memory.now, candidate))
        yield dialogue, timeline


def announced(dialogue: Dialogue, timeline: Timeline, calibration: Calibration) -> list[Break]:
    found, topic_start = list[Break](), dialogue.lines[0].row.start
    for now, candidate in timeline:
        if break_probability(candidate, topic_start, calibration, 0.5) is not None:
            found.append(Break(candidate.index, topic_start := candidate.start, now))
    return found


def _fit_breaks(timelines: list[tuple[Dialogue, Timeline]]) -> Regression:
    evidence, truth = list[Evidence](), list[bool]()
    for dialogue, timeline in timelines:
        starts = [dialogue.lines[at].row.start for at in dialogue.breaks()]
        near_s, weight = (_WRITTEN_NEAR_S, _WRITTEN_WEIGHT) if dialogue.source == "written" else (_NEAR_S, 1)
        for _, candidate in timeline * weight:
            if candidate.start - dialogue.lines[0].row.start > _NEAR_S:
                evidence.append(candidate.evidence)
                truth.append(any(abs(start - candidate.start) <= near_s for start in starts))
    return fit_regression(Evidence._fields, np.array(evidence), np.array(truth))


def _scaling(head: str, outputs: Outputs, dev: Sequences) -> Scaling:
    labels = dev.targets[head].numpy()
    logits, truth = settled(outputs[head], dev)[labels != UNKNOWN].astype(float), labels[labels != UNKNOWN]
    shares = (np.bincount(truth, minlength=logits.shape[1]) + 1) / len(truth)

    def surprise(scaled: NDArray[np.float64], weights: NDArray[np.float64] | None = None) -> float:
        return -float(np.average(log_softmax(scaled, 1)[np.arange(len(truth)), truth], weights=weights))

    if head == "boundary":  # as in the topic paper, the three classes count as equally common
        sharpness, *offsets = minimize(
            lambda x: surprise(logits * x[0] + x[1:], 1 / shares[truth]), [1, 0, 0, 0]
        ).x
    else:
        lean = _leaning(logits, truth, shares)
        (sharpness,) = minimize(lambda x: surprise((logits + lean) * x), [1], bounds=[(0.25, 4)]).x
        offsets = lean * sharpness
    return Scaling(temperature=round(1 / sharpness, 3), offsets=np.round(offsets, 3).tolist())


def _leaning(
    logits: NDArray[np.float64], truth: NDArray[np.int64], shares: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Offsets that favour each rare class as far as that helps macro-F1."""
    lean = np.zeros(len(shares))
    for rare in np.flatnonzero(shares < _RARE):
        options = [lean + offset * (np.arange(len(lean)) == rare) for offset in np.arange(0, 2.1, 0.25)]
        lean = max(options, key=lambda o: float(f1_score(truth, (logits + o).argmax(1), average="macro")))
    return lean
