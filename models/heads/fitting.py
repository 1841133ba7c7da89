"""Fitting one network to some of the steps, and reading others with it."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from .card import Loss
from .channels import Floats
from .losses import auc_margin, cross_entropy
from .network import Network
from .steps import Indexes, Steps

# Chosen on CIMA's training exercises, AMI's development meetings and CONVEX's first 15 participants.
# Halving the rate, doubling the epochs or moving one scale lowered the mean accuracy by 0.5 to 1.7 points.
BATCH = 128
EPOCHS = 10
MIN_UPDATES, MAX_UPDATES = 30, 1500
LEARNING_RATE = 0.02
WEIGHT_DECAY = 1.0
GUESS_WEIGHT = 0.5
SEMANTIC_SCALE = 0.07
WORDING_SCALE = 1.5
METADATA_SCALE = 0.5

TEXT_CHANNELS = ("semantic", "wording")
# Live, there may be other names, no times or no sound. In each batch some conversations go without.
OPTIONAL_CHANNELS = ("role", "timing", "voice")
HIDDEN_SHARE = 0.15


def fit(steps: Steps, train: Indexes, *, loss: Loss, several: bool, seed: int = 0) -> Network:
    """A network that has learned the labels and next actions of the steps in `train`."""
    train = train[steps.labels[train].any(1) | steps.next_action[train].any(1)]
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = _untrained(steps, train)
    if loss != "dam":  # the AUC margin weighs all classes alike
        counts = [torch.from_numpy(truth[train].sum(0)) for truth in (steps.labels, steps.next_action)]
        network.expect(*counts)
    updates = int(np.clip(EPOCHS * len(train) // BATCH, MIN_UPDATES, MAX_UPDATES))
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, updates)
    for update, batch in enumerate(islice(_batches(train, rng), updates)):
        guess, labels, actions = _run(network, steps, batch, rng)
        # COMAUC takes a cross-entropy step, then an AUC step from where that one led.
        by_auc = loss == "dam" or (loss == "comauc" and update % 2 == 1)
        # The AUC losses score each class by itself, so COMAUC's cross-entropy does too.
        apart = loss != "ce"
        total = (
            _loss(labels, steps.labels[batch], by_auc, several or apart)
            + GUESS_WEIGHT * _loss(guess, steps.labels[batch], by_auc, several or apart)
            + _loss(actions, steps.next_action[batch], by_auc, apart)
        )
        optimiser.zero_grad()
        total.backward()
        optimiser.step()
        schedule.step()
    return network.eval()


@torch.no_grad()
def logits_of(network: Network, steps: Steps, wanted: Indexes) -> tuple[Floats, Floats]:
    """The logits of the label and of the next action at each wanted step."""
    parts = [_run(network, steps, batch) for batch in np.array_split(wanted, len(wanted) // 1024 + 1)]
    return torch.cat([part[1] for part in parts]).numpy(), torch.cat([part[2] for part in parts]).numpy()


def _untrained(steps: Steps, train: Indexes) -> Network:
    seen = np.unique(steps.windows[train])
    inputs = steps.inputs[seen[seen >= 0]]
    mean, spread = inputs.mean(0), inputs.std(0)
    scale = METADATA_SCALE / np.maximum(spread, 0.25)
    is_metadata = np.ones(len(mean), bool)
    for name in steps.sizes.keys() & TEXT_CHANNELS:
        columns = steps.columns(name)
        is_metadata[columns] = False
        scale[columns] = (
            WORDING_SCALE if name == "wording" else SEMANTIC_SCALE / (spread[columns].mean() + 1e-6)
        )
    # A live meeting may be far longer or slower than any in training. That must not outweigh its words.
    lowest = np.where(is_metadata, inputs.min(0, initial=0), -np.inf)
    highest = np.where(is_metadata, inputs.max(0, initial=0), np.inf)
    standard = np.array([lowest, highest, mean, scale], np.float32)
    tensors = torch.from_numpy(standard), torch.from_numpy(np.flatnonzero(is_metadata))
    return Network(*tensors, classes=steps.labels.shape[1], actions=steps.next_action.shape[1])


def _batches(train: Indexes, rng: np.random.Generator) -> Iterator[Indexes]:
    while True:
        yield from np.array_split(rng.permutation(train), max(1, len(train) // BATCH))


def _run(
    network: Network, steps: Steps, batch: Indexes, hider: np.random.Generator | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """The logits of the first guess, the label and the next action. `hider` picks channels to leave out."""
    needed, places = np.unique(steps.windows[batch], return_inverse=True)
    inputs = steps.inputs[needed]
    groups = steps.groups[needed]
    for name in OPTIONAL_CHANNELS:
        if hider and name in steps.sizes:
            inputs[hider.random(groups.max() + 1)[groups] < HIDDEN_SHARE, steps.columns(name)] = 0
    vectors, guesses = network.read(torch.from_numpy(inputs))
    guess = guesses[places[:, -1]]
    vectors = vectors * torch.from_numpy(needed >= 0)[:, None]
    return guess, *network.decide(vectors[torch.from_numpy(places)], guess)


def _loss(logits: Tensor, truth: Floats, by_auc: bool, several: bool) -> Tensor:
    """The loss over the rows that have a truth."""
    known = np.flatnonzero(truth.any(1))
    if not len(known):
        return logits.sum() * 0
    logits, target = logits[torch.from_numpy(known)], torch.from_numpy(truth[known])
    return auc_margin(logits, target) if by_auc else cross_entropy(logits, target, several=several)
