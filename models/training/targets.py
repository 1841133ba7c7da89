"""What is asked of an utterance in training, and the loss on it."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils import clip_grad_norm_
from torch.optim.lr_scheduler import LRScheduler

from ..labels import ACTS, CERTAINNESS, ROLES
from .dialogues import Dialogue, Opens

UNKNOWN = -1

# The corpora's own tags are finer than the eight acts, so they are kept as a further task.
_AMI_TAGS = "bck stl fra inf sug ass el.inf el.sug el.ass el.und off und be.pos oth neg unc"
_ICSI_TAGS = (
    "s b fh fg h % %- %-- qy qw qr qrr qo qh bk aa aap ar arp am na ng nd no rt d g f df e cs co cc ba bu br "
    "j 2 m r tc t t1 fe bd fa ft"
)
TAGS = [("ami", tag) for tag in _AMI_TAGS.split()] + [("icsi", tag) for tag in _ICSI_TAGS.split()]
_LEAD_IN = 3  # the marked opening is often a bare "Okay.", and the new subject is named this many lines later

Targets = dict[str, Tensor]
"""By task, a row per line: a class's index or 0/1 flags (`UNKNOWN` for no label)."""


def targets_of(dialogue: Dialogue) -> Targets:
    lines = dialogue.lines
    opens = [line.opens for line in lines]
    tags = [
        [tag in line.tags if line.tags and source == dialogue.source else UNKNOWN for source, tag in TAGS]
        for line in lines
    ]
    cues = [
        [
            bool(level),
            level is Opens.TOPIC,
            any(opens[max(0, at - _LEAD_IN) : at + 1]),
            Opens.TOPIC in opens[max(0, at - _LEAD_IN) : at + 1],
        ]
        for at, level in enumerate(opens)
    ]
    return {
        "role": _indexes(ROLES, [line.role for line in lines]),
        "certainness": _indexes(CERTAINNESS, [line.certainness for line in lines]),
        "act": _indexes(ACTS, [line.act for line in lines]),
        "tags": torch.tensor(tags, dtype=torch.float16),
        "cues": torch.tensor(cues, dtype=torch.float16) if dialogue.has_topics else _unknown(len(lines), 4),
    }


def joined(parts: Sequence[Targets]) -> Targets:
    return {task: torch.cat([part[task] for part in parts]) for task in parts[0]}


def task_loss(logits: Tensor, target: Tensor) -> Tensor:
    """The summed loss over the rows that have a label."""
    if target.is_floating_point():
        losses = functional.binary_cross_entropy_with_logits(logits, target.float(), reduction="none")
        return losses[target != UNKNOWN].sum()
    return functional.cross_entropy(logits, target, ignore_index=UNKNOWN, reduction="sum")


def descend(loss: Tensor, schedule: LRScheduler, longest: float) -> None:
    """One step of the schedule's optimiser, with the gradient cut to the `longest` norm."""
    optimiser = schedule.optimizer
    optimiser.zero_grad()
    loss.backward()
    clip_grad_norm_([weight for group in optimiser.param_groups for weight in group["params"]], longest)
    optimiser.step()
    schedule.step()


def _indexes(classes: Sequence[str], labels: Sequence[str | None]) -> Tensor:
    return torch.tensor([UNKNOWN if label is None else classes.index(label) for label in labels])


def _unknown(*shape: int) -> Tensor:
    return torch.full(shape, UNKNOWN, dtype=torch.float16)
