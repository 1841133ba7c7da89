"""The voice model: how much each sign of hesitation raises the odds of doubt.

No audio that is labelled for certainness may be shipped with, so it learns from what the corpora record of
the sound: ICSI's rising-tone tags, and both corpora's word times and fillers.
"""

import numpy as np
from scipy.special import logit

from ..calibration import VoiceModel
from ..voice import Delivery, Hesitation, Pacing
from .dialogues import Dialogue
from .regression import fit_regression


def fit_voice(dialogues: list[Dialogue]) -> VoiceModel:
    """Tell uncertain statements from certain ones of the same length and corpus.

    Neutral remarks only set the level. Questions are left out, since they rise with or without doubt.
    """
    deliveries, controls, labels = [], [], []
    for dialogue in (d for d in dialogues if d.source != "written"):
        pacing = Pacing()
        for line in dialogue.lines:
            delivery = pacing.delivery(line.row, Hesitation("rt" in line.tags, line.pause_s, line.filled_s))
            if line.certainness and line.act != "question":
                words = len(line.row.text.split())
                deliveries.append(delivery._replace(slowness=0))
                controls.append([np.log(words), 1 / words, dialogue.source == "ami"])
                labels.append(line.certainness)
    values, names = np.array(deliveries), np.array(labels)
    doubt, marked = names == "uncertain", names != "neutral"
    fitted = fit_regression(Delivery._fields, values[marked], doubt[marked], np.array(controls)[marked])
    # Labels that were given from text show no effect of pace. Time taken over the words counts as pauses do.
    weights = fitted.weights | {"slowness": fitted.weights["pauses"]}
    usual = float(logit(doubt.mean()))
    bias = usual - values.mean(0) @ list(weights.values())
    return VoiceModel(weights=weights, bias=round(bias, 3), usual=round(usual, 3))
