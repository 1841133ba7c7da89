"""The window network's loss on windows of the live shape, and its outputs in bulk."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..features import LOOK_AHEAD, OUTPUTS, SPEAKER, TIMING, WINDOW
from .network import Design, WindowNetwork
from .sequences import Sequences
from .targets import descend, task_loss

_BATCH = 64
_SERVED_WEIGHTS = {"role": 1.0, "certainness": 1.0, "boundary": 1.0, "cues": 0.7}
_JOINT_WEIGHTS = {"act": 0.5, "tags": 0.2, "speaker": 0.1}
_POLISH_STEPS = 600


def fit(data: Sequences, design: Design, steps: int, seed: int = 0) -> WindowNetwork:
    """A new network on the vectors of a finished encoder, which is quick enough to compare designs."""
    torch.manual_seed(seed)
    near_opening = data.targets["cues"][:, 2] == 1
    ends = _drawn(steps, favoured=near_opening | near_opening.roll(2), share=0.2)
    return _train(WindowNetwork(design), data, ends, rate=3e-3)


def polish(network: WindowNetwork, data: Sequences) -> WindowNetwork:
    """End on the reference labels, whose reading of the guide the other labels follow less closely."""
    torch.manual_seed(0)
    reference = torch.tensor([line.reference for dialogue in data.dialogues for line in dialogue.lines])
    return _train(network, data, _drawn(_POLISH_STEPS, favoured=reference, share=0.7), rate=3e-4)


def _drawn(steps: int, favoured: Tensor, share: float) -> Tensor:
    """A batch of rows for each step. That share of them is drawn from the favoured ones."""
    chances = share * favoured / favoured.sum() + (1 - share) / len(favoured)
    return torch.multinomial(chances, steps * _BATCH, replacement=True).view(steps, _BATCH)


def _train(network: WindowNetwork, data: Sequences, batches: Tensor, rate: float) -> WindowNetwork:
    optimiser = torch.optim.AdamW(network.train().parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=len(batches), pct_start=0.1)
    for ends in batches:
        rows, inside = data.windows(ends)
        descend(window_loss(network, data, rows, inside, data.vector[rows].float()), schedule, longest=1.0)
    return network.eval()


def window_loss(
    network: WindowNetwork, data: Sequences, rows: Tensor, inside: Tensor, vectors: Tensor
) -> Tensor:
    """The mean loss on each window's last four rows, which have as much after them as they do live."""

    def sometimes(chance: float) -> Tensor:
        return torch.rand(len(rows), 1) < chance

    # Any stretch may be the start of a meeting, with every act given, or only some, as a tutor's are.
    inside = inside & ~(sometimes(0.1) & (torch.arange(WINDOW) < torch.randint(WINDOW, (len(rows), 1))))
    act_given = sometimes(0.12) | (sometimes(0.1) & (torch.rand(rows.shape) < 0.5))
    turn, act, topic, measures = data.inputs(rows, act_given)
    # Transcripts come without times, and lectures with one speaker.
    measures[..., TIMING] *= ~sometimes(0.2)[..., None]
    alone = sometimes(0.07)
    measures[..., SPEAKER] *= ~alone[..., None]
    logits = network.read(network.embed(vectors, turn * ~alone, act, topic, measures) * inside[..., None])

    last = slice(-1 - LOOK_AHEAD, None)
    weights = _SERVED_WEIGHTS | (_JOINT_WEIGHTS if network.design.joint else {})
    scored = dict.fromkeys(weights, inside[:, last]) | {"act": (inside & ~act_given)[:, last]}
    losses = [
        weight * task_loss(logits[task][scored[task]], data.targets[task][rows[:, last][scored[task]]])
        for task, weight in weights.items()
    ]
    return torch.stack(losses).sum() / rows[:, last].numel()


@torch.no_grad()
def predict(
    network: WindowNetwork, data: Sequences, *, act_given: bool = False
) -> dict[str, NDArray[np.float32]]:
    """By head, the logits after each row for the last four rows: `DiscourseModel.slide`, in bulk."""
    batches = torch.arange(len(data)).split(1024)
    given = torch.tensor(act_given)
    embedded = torch.cat(
        [network.embed(data.vector[rows].float(), *data.inputs(rows, given)) for rows in batches]
    )
    outputs = [
        network.read(embedded[rows] * inside[..., None]) for rows, inside in map(data.windows, batches)
    ]
    return {task: torch.cat([output[task] for output in outputs]).numpy() for task in OUTPUTS}


def settled(logits: NDArray[np.float32], data: Sequences) -> NDArray[np.float32]:
    """From `predict`'s logits, each row's own after three more rows or the end of its dialogue."""
    rows = np.arange(len(data))
    ends = np.concatenate([np.minimum(np.array(span) + LOOK_AHEAD, span[-1]) for _, span in data.spans()])
    return logits[ends, LOOK_AHEAD - (ends - rows)]
