"""Train the sentence encoder and the window network together, on stretches of talk.

A window network trained afterwards meets lines that the encoder knows by heart, and trusts it blindly.
"""

import logging
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from ..encoder import token_ids
from ..features import LOOK_AHEAD
from .fitting import window_loss
from .network import Design, WindowNetwork
from .sequences import Sequences
from .targets import descend
from .tunable import TunableEncoder, base_tokenizer

log = logging.getLogger(__name__)

_STRETCH, _STRETCHES = 16, 6  # lines, and stretches in a batch
_RATE, _WINDOW_RATE = 2e-4, 1.5e-3
_WARMING_STEPS = 150
_ANCHOR_WEIGHT = 1.5
_WRITTEN_REPEATS = 2  # it is 3% of the lines, and the only talk of today's kind
_UNPUNCTUATED = 0.06  # automatic captions and chat often come that way


def tune(encoder: TunableEncoder, passes: list[Sequences], seed: int = 0) -> WindowNetwork:
    """Go through each pass's lines once. Their vectors and meanings are the untuned encoder's."""
    torch.manual_seed(seed)
    random, tokenizer, network = Random(seed), base_tokenizer(), WindowNetwork(Design())
    batches = [(data, ends) for data in passes for ends in _stretch_ends(data, random).split(_STRETCHES)]
    groups = {encoder.bert: _RATE, encoder.meaning: 2 * _RATE, network: _WINDOW_RATE}
    optimiser = torch.optim.AdamW(
        [{"params": part.parameters(), "lr": rate} for part, rate in groups.items()], fused=True
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / _WARMING_STEPS, 1 - step / len(batches))
    )
    encoder.train()
    recent = 0.0
    for step, (data, ends) in enumerate(batches):
        rows, inside = _windows(data, ends)
        lines, places = rows[inside].unique(return_inverse=True)
        texts = [data.texts[at] for at in lines.tolist()]
        if random.random() < _UNPUNCTUATED:
            texts = [text.translate(str.maketrans("", "", ",.?!")) for text in texts]
        vectors = encoder.vectors([token_ids(tokenizer, text) for text in texts])
        windows = vectors[torch.zeros_like(rows).masked_scatter(inside, places)]
        loss = window_loss(network, data, rows, inside, windows)
        recent += 0.02 * (loss.item() - recent)
        drift = 1 - functional.cosine_similarity(encoder.meaning(vectors), data.meaning[lines].float())
        descend(loss + _ANCHOR_WEIGHT * drift.mean(), schedule, longest=2.0)
        if step % 100 == 99:
            log.info("step %d of %d: loss %.3f", step + 1, len(batches), recent)
    encoder.eval()
    return network.eval()


def _stretch_ends(data: Sequences, random: Random) -> Tensor:
    """The last rows of stretches that cover every dialogue, shuffled."""
    ends = [
        end
        for dialogue, span in data.spans()
        for _ in range(_WRITTEN_REPEATS if dialogue.source == "written" else 1)
        for end in span[random.randrange(_STRETCH) :: _STRETCH]
    ]
    return torch.tensor(random.sample(ends, len(ends)))


def _windows(data: Sequences, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Windows that score each line of these stretches once, and see nothing before their stretch."""
    back = torch.arange(0, _STRETCH, 1 + LOOK_AHEAD)
    exists = back <= data.place[ends, None]
    rows, inside = data.windows((ends[:, None] - back)[exists])
    return rows, inside & (rows > ends[:, None].expand_as(exists)[exists][:, None] - _STRETCH)
